#include "tui/widgets/plot.h"

#include <stdio.h>

#define GAP 2
#define LEAST_WIDTH 17
#define LEAST_HEIGHT 2	/* its name, and one row */
#define BEST_ASPECT 6.0 /* cells across for each one down */

struct tiling {
	int across, down;
};

/* Of those that hold most, the one with the fewest empty places and the best shape. */
static struct tiling tiling_for(struct area area, size_t count)
{
	int most_across = MAX((area.width + GAP) / (LEAST_WIDTH + GAP), 1);
	int most_down = MAX(area.height / LEAST_HEIGHT, 1);
	struct tiling best = { most_across, most_down };
	double least_cost = INFINITY;

	for (int across = 1; across <= most_across; across++) {
		size_t down = (count + across - 1) / across;
		double aspect = (double)area.width / across / ((double)area.height / (double)down);
		double cost = fabs(log(aspect / BEST_ASPECT)) +
			      4 * (1 - (double)count / (double)(down * across));

		if (down <= (size_t)most_down && cost < least_cost) {
			best = (struct tiling){ across, (int)down };
			least_cost = cost;
		}
	}
	return best;
}

static void draw_one(const struct ui *ui, struct area area, const struct rail_graph *graph,
		     double full)
{
	const struct entity_sample *port = graph->port;
	enum severity severity = port_severity(port);
	struct plot plot = plot_of(ui, graph->history, area);
	struct pen axis = pen_at(&ui->theme, area, 0), pen = axis;

	ui_add_target(ui, area, TARGET_ROW, (int)graph->row);
	plot.full = full;
	area_take_top(&area, 1);
	plot_draw(&plot, area, PLOT_BUSIER);
	pen_text(&pen,
		 graph->row == ui_list(ui)->index ? STYLE_SELECTED
		 : severity > SEVERITY_INFO	  ? theme_severity_style(severity)
						  : STYLE_TITLE,
		 port->entity->label);
	pen_whole(&pen, STYLE_PLAIN, " %s ",
		  units_rate(ui_rate(ui, fmax(port->flows[FLOW_TX_BYTES].per_s,
					      port->flows[FLOW_RX_BYTES].per_s)))
			  .text);
	/* Marks keep off the name, by taking the graph's top row there. */
	if (plot_has_events(&plot, port->entity, plot.x, pen.x - plot.x)) {
		struct pen top = pen_at(&ui->theme, area, 0);

		top.end = MIN(top.end, pen.x);
		plot_draw_events(&plot, top, port->entity);
	}
	plot.width -= MIN(pen.x - plot.x, plot.width);
	plot.x = pen.x;
	pen_glyph(&pen, STYLE_DIM, GLYPH_RULE, pen_room(&pen));
	plot_draw_events(&plot, axis, port->entity);
}

void rail_graphs_draw(const struct ui *ui, struct area area, const char *title,
		      const struct rail_graph *graphs, size_t count)
{
	struct area heading = area_take_top(&area, 1), tile = area;
	struct tiling tiling = tiling_for(area, MAX(count, 1));
	size_t page = (size_t)tiling.across * tiling.down, first = 0;
	double peak = UNKNOWN, top;
	struct plot plot;
	char note[160];
	int length;

	tile.width = (area.width + GAP) / tiling.across - GAP;
	tile.height = area.height / tiling.down;
	plot = plot_of(ui, NULL, tile);
	for (size_t i = 0; i < count; i++) {
		plot.history = graphs[i].history;
		peak = fmax(peak, plot_peak(&plot));
		first = graphs[i].row <= ui_list(ui)->index ? i - i % page : first;
	}
	top = plot_round_up(fmax(ui_rate(ui, peak), peak > 0 ? 0.01 : 1));
	length = snprintf(note, sizeof(note), "0 to %s %s, busier way, last %s",
			  units_trimmed(top, 3).text, ui_unit(ui),
			  units_duration(plot_span_s(&plot)).text);
	if (count > page)
		snprintf(note + length, sizeof(note) - length, "; %zu to %zu of %zu", first + 1,
			 MIN(first + page, count), count);
	draw_heading(&ui->theme, &heading, title, note);
	for (int i = 0; first + i < MIN(first + page, count); i++) {
		tile.x = area.x + i % tiling.across * (tile.width + GAP);
		tile.y = area.y + i / tiling.across * tile.height;
		draw_one(ui, tile, &graphs[first + i], top / ui_rate(ui, 1));
	}
}
