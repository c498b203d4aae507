#include "tui/widgets/plot.h"

#define DOTS_A_ROW 4

/* A clock may be set back, so the log is only nearly in order of time. */
#define LOG_DISORDER_NS (60 * NS_PER_S)

struct plot plot_of(const struct ui *ui, const struct history *history, struct area area)
{
	int width = CLAMP(area.width, 0, HISTORY_BUCKETS);

	return (struct plot){
		ui,    history,	    area.x,
		width, ui_zoom(ui), !ui->theme.ascii && width * 2 <= HISTORY_BUCKETS ? 2 : 1
	};
}

double plot_span_s(const struct plot *plot)
{
	return seconds(history_bucket_ns[plot->level]) * plot->width * plot->buckets_a_cell;
}

double plot_round_up(double value)
{
	static const double steps[] = { 1, 1.2, 1.6, 2, 2.4, 3.2, 4, 5, 6, 8, 10 };
	double decade = pow(10, floor(log10(value)));

	array_each (step, steps)
		if (*step * decade >= value * 0.99)
			return *step * decade;
	return value;
}

double plot_peak(const struct plot *plot)
{
	const struct bucket *bucket;
	double peak = UNKNOWN;

	for (int age = 0; age < plot->width * plot->buckets_a_cell &&
			  (bucket = history_at(plot->history, plot->level, age));
	     age++)
		peak = fmax(peak, fmaxf(bucket->peak[0], bucket->peak[1]));
	return peak;
}

/* How many of a row's dots a share of all its rows fills, where row 0 is next to the axis. */
static int dots_in_row(double share, int row, int rows)
{
	double dots = share * rows * DOTS_A_ROW;

	if (!(dots > 0.02))
		return 0;
	return CLAMP((int)MAX(lround(MIN(dots, 1e6)), 1) - row * DOTS_A_ROW, 0, DOTS_A_ROW);
}

static void spell_braille(char *text, const int dots[2], bool downwards)
{
	static const unsigned int from_top[2][DOTS_A_ROW] = { { 0x01, 0x02, 0x04, 0x40 },
							      { 0x08, 0x10, 0x20, 0x80 } };
	unsigned int bits = 0;

	for (int side = 0; side < 2; side++)
		for (int i = 0; i < dots[side]; i++)
			bits |= from_top[side][downwards ? i : DOTS_A_ROW - 1 - i];
	text[0] = (char)0xe2;
	text[1] = (char)(0xa0 | bits >> 6);
	text[2] = (char)(0x80 | (bits & 0x3f));
}

static void draw_cell(const struct plot *plot, struct pen *pen, int age,
		      enum plot_direction direction, int row, int rows)
{
	static const enum style peak_styles[] = { STYLE_TX_PEAK, STYLE_RX_PEAK };
	bool is_gap = false, hangs = direction == PLOT_RECEIVED, received = hangs, only_peak;
	int means[2] = { 0, 0 }, peaks[2] = { 0, 0 };
	char text[4] = "";

	for (int side = 0; side < plot->buckets_a_cell; side++) {
		const struct bucket *bucket = history_at(plot->history, plot->level,
							 age + plot->buckets_a_cell - 1 - side);
		float mean, peak;

		if (!bucket)
			continue;
		mean = direction == PLOT_BUSIER ? fmaxf(bucket->mean[0], bucket->mean[1])
						: bucket->mean[direction];
		peak = direction == PLOT_BUSIER ? fmaxf(bucket->peak[0], bucket->peak[1])
						: bucket->peak[direction];
		received |= direction == PLOT_BUSIER && bucket_is_received(bucket);
		is_gap |= isnan(mean);
		means[side] = dots_in_row(mean / plot->full, row, rows);
		peaks[side] = dots_in_row(peak / plot->full, row, rows);
	}
	only_peak = !means[0] && !means[1];
	if (!peaks[0] && !peaks[1]) {
		if (is_gap)
			pen_glyph(pen, STYLE_DIM, GLYPH_GAP, 1);
		return;
	}
	if (!pen->theme->ascii)
		spell_braille(text, only_peak ? peaks : means, hangs);
	else if (only_peak)
		text[0] = ':';
	else
		text[0] = (char)(means[0] > DOTS_A_ROW / 2 ? '#' : hangs ? '"' : '.');
	pen_text(pen, only_peak ? peak_styles[received] : theme_direction_style(received), text);
}

void plot_draw(const struct plot *plot, struct area rows, enum plot_direction direction)
{
	for (int cell = 0; cell < plot->width; cell++) {
		if (!history_at(plot->history, plot->level, cell * plot->buckets_a_cell))
			return;
		for (int row = 0; row < rows.height; row++) {
			struct pen pen =
				pen_at(&plot->ui->theme, rows,
				       direction == PLOT_RECEIVED ? row : rows.height - 1 - row);

			pen.x = plot->x + plot->width - 1 - cell;
			draw_cell(plot, &pen, cell * plot->buckets_a_cell, direction, row,
				  rows.height);
		}
	}
}

/* By cell from the left: 1 + the worst severity that was raised or noted there; 1 for a clearing.
 */
static void find_events(const struct plot *plot, const struct entity *entity,
			uint8_t marks[HISTORY_BUCKETS])
{
	const struct cluster_state *state = &plot->ui->state;
	int64_t end_ns = ui_host(plot->ui)->sample.end_wall_ns;
	int64_t cell_ns = history_bucket_ns[plot->level] * plot->buckets_a_cell;

	memset(marks, 0, HISTORY_BUCKETS);
	for (size_t age = 0; age < state->log.count; age++) {
		const struct event *event = cluster_state_event(state, age);
		const struct entity *its = event->finding.entity;
		int64_t cell = plot->width - 1 - MAX(end_ns - event->wall_ns, 0) / cell_ns;
		int mark = 1 + (event->change == CHANGE_CLEARED
					? 0
					: MAX((int)event->finding.severity, SEVERITY_INFO));

		if (event->host != plot->ui->host)
			continue;
		if (cell * cell_ns < -LOG_DISORDER_NS - cell_ns)
			return;
		if (cell >= 0 && (!entity || (its && !strcmp(its->label, entity->label))))
			marks[cell] = (uint8_t)MAX(marks[cell], mark);
	}
}

void plot_draw_events(const struct plot *plot, struct pen pen, const struct entity *entity)
{
	uint8_t marks[HISTORY_BUCKETS];

	find_events(plot, entity, marks);
	for (int cell = 0; cell < plot->width; cell++) {
		pen.x = plot->x + cell;
		if (marks[cell] > 1)
			pen_text(&pen, theme_severity_style(marks[cell] - 1),
				 theme_severity_mark(marks[cell] - 1));
		else if (marks[cell])
			pen_text(&pen, STYLE_GOOD, "o");
	}
}

bool plot_has_events(const struct plot *plot, const struct entity *entity, int x, int width)
{
	uint8_t marks[HISTORY_BUCKETS];

	find_events(plot, entity, marks);
	for (int cell = MAX(x - plot->x, 0); cell < MIN(x + width - plot->x, plot->width); cell++)
		if (marks[cell])
			return true;
	return false;
}
