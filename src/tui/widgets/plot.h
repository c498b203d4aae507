/* What all graphs are made of: rates as dots, and a time axis with the events on it. */
#pragma once

#include "tui/ui.h"

/* Its newest bucket is at the right. */
struct plot {
	const struct ui *ui;
	const struct history *history;
	int x, width; /* in cells */
	int level, buckets_a_cell;
	double full; /* the rate at the far edge, in the history's unit */
};

enum plot_direction { PLOT_SENT, PLOT_RECEIVED, PLOT_BUSIER };

/* Over the area's columns, at the screen's zoom. full is yet to be set. */
struct plot plot_of(const struct ui *ui, const struct history *history, struct area area);

double plot_span_s(const struct plot *plot);
double plot_peak(const struct plot *plot);

/* The next round number at or above value. */
double plot_round_up(double value);

/* Fill those rows. What is received hangs from their top, and the others stand on their bottom. */
void plot_draw(const struct plot *plot, struct area rows, enum plot_direction direction);

/* Put the marks of the entity's events, or with NULL of all its host's, on the pen's row. */
void plot_draw_events(const struct plot *plot, struct pen pen, const struct entity *entity);

/* Whether any of those marks is in the cells from x on. */
bool plot_has_events(const struct plot *plot, const struct entity *entity, int x, int width);

/* rail_graphs.c. A small graph for each rail, all on one scale, so that the odd one stands out. */
struct rail_graph {
	const struct entity_sample *port;
	const struct history *history;
	size_t row; /* its index in the view's list */
};

/* If not all fit, the page that has the selected row. */
void rail_graphs_draw(const struct ui *ui, struct area area, const char *title,
		      const struct rail_graph *graphs, size_t count);

/* timeline.c. A whole recording on one row: its gaps, its warnings and faults, and the place that
 * is shown. */

/* It needs the survey. */
void timeline_draw(const struct ui *ui, struct area area);
