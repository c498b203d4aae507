#include "tui/widgets/plot.h"

#define DAY_NS (86400 * NS_PER_S)

static struct number_text label_of(struct period span, int64_t wall_ns)
{
	struct number_text label = units_local_time(wall_ns);

	if (span.to_ns - span.from_ns < DAY_NS)
		return units_time_of_day(wall_ns);
	label.text[strlen("2026-12-25 03:00")] = '\0';
	return label;
}

static struct overview_cell column_of(const struct overview *overview, int column, int width)
{
	int first = column * OVERVIEW_CELLS / width,
	    end = MAX((column + 1) * OVERVIEW_CELLS / width, first + 1);
	struct overview_cell sum = { false };

	for (const struct overview_cell *cell = overview->cells + first;
	     cell < overview->cells + end; cell++)
		sum = (struct overview_cell){ sum.is_recorded || cell->is_recorded,
					      MAX(sum.standing, cell->standing),
					      MAX(sum.raised, cell->raised) };
	return sum;
}

static void draw_column(struct pen *pen, struct overview_cell cell, bool is_surveyed)
{
	if (cell.raised)
		pen_text(pen, theme_severity_style(cell.raised), theme_severity_mark(cell.raised));
	else if (cell.standing > SEVERITY_INFO)
		pen_glyph(pen, theme_severity_style(cell.standing), GLYPH_BAR, 1);
	else
		pen_glyph(pen, STYLE_DIM,
			  cell.is_recorded ? GLYPH_RULE
			  : is_surveyed	   ? GLYPH_GAP
					   : GLYPH_TRACK,
			  1);
}

void timeline_draw(const struct ui *ui, struct area area)
{
	struct pen pen = pen_at(&ui->theme, area, 0);
	struct overview overview;
	struct number_text end;
	int width, place, surveyed;

	survey_overview(ui->survey, &overview);
	if (!overview.span.to_ns)
		return;
	end = label_of(overview.span, overview.span.to_ns);
	pen_printf(&pen, STYLE_DIM, "%s ", label_of(overview.span, overview.span.from_ns).text);
	width = MAX(pen_room(&pen) - (int)strlen(end.text) - 2, 1);
	ui_add_target(ui, (struct area){ pen.y, pen.x, 1, width }, TARGET_TIMELINE, 0);
	place = overview_part(overview.span, ui_wall_ns(ui), width);
	surveyed = overview.reached_wall_ns == NEVER
			   ? width
			   : overview_part(overview.span, overview.reached_wall_ns, width);
	for (int column = 0; column < width; column++)
		if (column == place)
			pen_glyph(&pen, STYLE_STRONG, GLYPH_PLACE, 1);
		else
			draw_column(&pen, column_of(&overview, column, width), column < surveyed);
	pen_printf(&pen, STYLE_DIM, " %s", end.text);
}
