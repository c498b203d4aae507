#include "tui/widgets/graph.h"
#include "tui/widgets/plot.h"

#include <stdio.h>
#include <time.h>

#define LABEL_WIDTH 6
#define CLOCK_SPACING 12 /* cells from one time to the next, at least */

/* A label of the time axis gives way to the marks of events. */
static void draw_time_label(const struct plot *plot, const struct graph *graph, struct pen *pen,
			    const char *text)
{
	int width = (int)strlen(text);

	if (plot_has_events(plot, graph->entity, pen->x, width))
		pen_glyph(pen, STYLE_DIM, GLYPH_RULE, width);
	else
		pen_whole(pen, STYLE_DIM, "%s", text);
}

static void draw_axes(const struct plot *plot, const struct graph *graph, struct area area,
		      int half, const char *top)
{
	char span[64];

	snprintf(span, sizeof(span), " %s ago ", units_duration(plot_span_s(plot)).text);
	for (int row = 0; row <= 2 * half; row++) {
		struct pen pen = pen_at(&plot->ui->theme, area, row);
		bool edge = row == 0 || row == 2 * half;

		pen_right(&pen, STYLE_DIM, LABEL_WIDTH - 1, edge ? top : row == half ? "0" : "");
		pen.x = plot->x - 1;
		pen_glyph(&pen, STYLE_DIM,
			  row == half ? GLYPH_ORIGIN
			  : edge      ? GLYPH_TICK
				      : GLYPH_AXIS,
			  1);
		if (row != half)
			continue;
		pen_glyph(&pen, STYLE_DIM, GLYPH_RULE,
			  plot->ui->feed->recorded ? pen_room(&pen) : 1);
		draw_time_label(plot, graph, &pen, span);
		pen_glyph(&pen, STYLE_DIM, GLYPH_RULE, pen_room(&pen) - (int)strlen(" now"));
		draw_time_label(plot, graph, &pen, " now");
	}
}

/* Round times of the local clock, each beginning at its own cell. */
static void draw_clock_times(const struct plot *plot, struct pen pen)
{
	static const int steps_s[] = { 1,   2,	 5,    10,   15,   30,	  60,	 120,	300,
				       600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400 };
	double cell_s = seconds(history_bucket_ns[plot->level]) * plot->buckets_a_cell;
	int64_t end_ns = ui_host(plot->ui)->sample.end_wall_ns;
	time_t end = end_ns / NS_PER_S;
	const int *step = steps_s;
	struct tm local;

	while (*step < cell_s * CLOCK_SPACING && step + 1 < steps_s + ARRAY_SIZE(steps_s))
		step++;
	if (!end_ns || !localtime_r(&end, &local))
		return;
	for (time_t at = end - (end + local.tm_gmtoff) % *step; at > 0; at -= *step) {
		pen.x = plot->x + plot->width - 1 - (int)(seconds(end_ns - at * NS_PER_S) / cell_s);
		if (pen.x < plot->x)
			break;
		pen_whole(&pen, STYLE_DIM, "%s%.*s", theme_glyph(pen.theme, GLYPH_AXIS),
			  *step < 60 ? 8 : 5, units_time_of_day(at * NS_PER_S).text);
	}
}

static struct number_text spell(const struct ui *ui, double per_s, bool in_packets)
{
	return in_packets ? units_count(per_s) : units_rate(ui_rate(ui, per_s));
}

static void draw_title(const struct ui *ui, struct area area, const struct graph *graph,
		       double peak)
{
	struct pen pen = pen_at(&ui->theme, area, 0);

	pen_glyph(&pen, STYLE_DIM, GLYPH_RULE, 1);
	pen_printf(&pen, STYLE_TITLE, " %s ", graph->title);
	for (int i = 0; i < 2; i++)
		pen_whole(&pen, theme_direction_style(i), " %s %s",
			  theme_glyph(&ui->theme, i ? GLYPH_RX : GLYPH_TX),
			  spell(ui, graph->now_per_s[i], graph->in_packets).text);
	pen_whole(&pen, STYLE_DIM, " %s ", graph->in_packets ? "pps" : ui_unit(ui));
	pen_whole(&pen, STYLE_DIM, " peak %s ", spell(ui, peak, graph->in_packets).text);
	pen_glyph(&pen, STYLE_DIM, GLYPH_RULE, pen_room(&pen));
}

void graph_draw(const struct ui *ui, struct area area, const struct graph *graph)
{
	struct area heading = area_take_top(&area, 1), rows = area;
	/* Without a row to spare, the times go on the axis. */
	bool has_clock_row = ui->feed->recorded && area.height > 3;
	int half = (area.height - has_clock_row - 1) / 2;
	struct plot plot = plot_of(ui, graph->history,
				   (struct area){ .x = area.x + LABEL_WIDTH + 1,
						  .width = area.width - LABEL_WIDTH - 1 });
	double unit = graph->in_packets ? 1 : ui_rate(ui, 1), peak = plot_peak(&plot);
	double top = plot_round_up(fmax(peak * unit, graph->in_packets ? 10 : peak > 0 ? 0.01 : 1));

	plot.full = top / unit;
	draw_title(ui, heading, graph, peak);
	draw_axes(&plot, graph, area, half,
		  graph->in_packets || top >= 1e4 ? units_count(top).text
						  : units_trimmed(top, 3).text);
	plot_draw(&plot, area_take_top(&rows, half), PLOT_SENT);
	area_take_top(&rows, 1);
	plot_draw(&plot, area_take_top(&rows, half), PLOT_RECEIVED);
	if (ui->feed->recorded)
		draw_clock_times(&plot,
				 pen_at(&ui->theme, area, has_clock_row ? 2 * half + 1 : half));
	plot_draw_events(&plot, pen_at(&ui->theme, area, half), graph->entity);
}

void graph_draw_port(const struct ui *ui, struct area area, const struct entity_sample *port,
		     const struct port_history *history)
{
	bool in_packets = history->second && port->bytes_source != BYTES_RDMA;
	const struct flow_value *flows = &port->flows[in_packets ? FLOW_TX_PACKETS : FLOW_TX_BYTES];

	graph_draw(ui, area,
		   &(struct graph){ port->entity->label, port->entity,
				    in_packets ? history->second : &history->bytes,
				    (double[]){ flows[0].per_s, flows[1].per_s }, in_packets });
}

void graph_draw_sparkline(const struct ui *ui, struct pen *pen, const struct history *history,
			  double full_per_s)
{
	int level = ui_zoom(ui), width = pen_room(pen), end = pen->end;

	full_per_s = fmax(full_per_s, plot_peak(&(struct plot){ ui, history, 0, width, level, 1 }));
	for (int age = 0; age < width; age++) {
		const struct bucket *bucket = history_at(history, level, age);
		double value = bucket ? fmaxf(bucket->mean[0], bucket->mean[1]) : UNKNOWN;

		pen->x = end - 1 - age;
		if (bucket && value > 0)
			pen_text(pen, theme_direction_style(bucket_is_received(bucket)),
				 theme_level(pen->theme, value / full_per_s));
		else if (bucket)
			pen_text(pen, STYLE_DIM,
				 isnan(value) ? theme_glyph(pen->theme, GLYPH_GAP)
					      : theme_level(pen->theme, 0));
	}
}
