#include "tui/widgets/table.h"
#include "util/text.h"

#include <stdio.h>

#define GUTTER 2
#define WIDEST_TEXT 64
#define ROWS_TO_MEASURE 1024

/* A table as it is being drawn. */
struct drawing {
	const struct ui *ui;
	const struct arrangement *arrangement;
	const struct rows *rows;
	const struct list *list; /* NULL without a selection */
	size_t top;
};

static const struct arrangement *arrangement_of(const struct ui *ui, enum view_id view)
{
	return &ui->arrangements[ui->views[view]->table->id];
}

static void sort_rows(struct ui *ui, enum view_id view, struct rows *rows)
{
	const struct table *table = ui->views[view]->table;
	const struct arrangement *arrangement = arrangement_of(ui, view);

	if (arrangement->sort.name || !table->load)
		order_rows(&ui->lists[view], rows,
			   arrangement->sort.name ? &arrangement->sort : NULL, arrangement->choice);
	else
		order_rows(&ui->lists[view], rows, table->load,
			   &(struct choice){ .downward = !arrangement->choice->downward });
}

void table_settle_side(struct ui *ui, enum view_id view, struct rows *rows)
{
	const struct table *table = ui->views[view]->table;
	struct arrangement *arrangement = &ui->arrangements[table->id];

	arrange(ui, table, arrangement);
	/* Only its first rows are seen, so they must be the busiest or the latest. */
	arrangement->sort.name = NULL;
	if (table->load)
		order_rows(&ui->lists[view], rows, table->load,
			   &(struct choice){ .downward = true });
}

static void settle(struct ui *ui, enum view_id view, struct rows *rows)
{
	const struct table *table = ui->views[view]->table;
	struct list *list = &ui->lists[view];

	arrange(ui, table, &ui->arrangements[table->id]);
	row_filter_apply(ui, list->filter, table, rows);
	list->count = rows->list.count;
	if (!list->count)
		return;
	sort_rows(ui, view, rows);
	for (size_t i = 0; list->anchored && i < list->count; i++)
		if (rows->list.items[i].key == list->key)
			list->index = i;
	list->index = MIN(list->index, list->count - 1);
	list->key = rows->list.items[list->index].key;
	/* Until the user moves it, the selection stays on top of a list that is still settling. */
	list->anchored = list->anchored || list->index > 0;
}

void table_settle(struct ui *ui)
{
	settle(ui, ui->view, &ui->rows);
}

void table_settle_picker(struct ui *ui)
{
	settle(ui, ui->picker.view, &ui->picker.rows);
}

static bool is_sorted_by(const struct arrangement *arrangement, const char *name)
{
	return text_same(arrangement->sort.name, name);
}

void table_reverse(struct ui *ui)
{
	ui_list(ui)->anchored = ui_list(ui)->count > 0;
	ui_list(ui)->places.count = 0;
	ui_choice(ui)->downward = !ui_choice(ui)->downward;
}

/* Names go upward at first, and amounts and severities downward. */
static bool begins_downward(const struct ui *ui, const struct column *column)
{
	vec_each (row, &ui->rows.list) {
		struct cell cell = column_get(column, row->data);

		if (cell.kind != CELL_UNKNOWN)
			return cell_is_ranked(&cell);
	}
	return column->unit != UNIT_TEXT;
}

void table_sort_by(struct ui *ui, const char *name)
{
	struct choice *choice = ui_choice(ui);
	struct column column = { NULL };

	if (name && !table_column(ui->views[ui->view]->table, name, &column))
		return;
	table_reverse(ui);
	if (!name || !is_sorted_by(arrangement_of(ui, ui->view), name)) {
		choice->downward = name && begins_downward(ui, &column);
		text_copy(choice->sort, sizeof(choice->sort), name ? name : "");
	}
	ui_notify(ui, "Sorted by %s",
		  name ? column_title_in(&column, ui_unit(ui)).text : "the usual order");
}

void table_step_sort(struct ui *ui, int step)
{
	const struct arrangement *arrangement = arrangement_of(ui, ui->view);
	const struct field *field = arrangement_field(arrangement, arrangement->sort.name);
	size_t count = arrangement->fields.count;
	size_t at = field ? (size_t)(field - arrangement->fields.items) + 1 : 0;

	do {
		at = (at + count + 1 + step) % (count + 1);
		field = at ? &arrangement->fields.items[at - 1] : NULL;
	} while (field && field->draw);
	table_sort_by(ui, field ? field->column->name : NULL);
}

static struct number_text title_of(const struct drawing *drawing, const struct column *column)
{
	const char *arrow = theme_glyph(&drawing->ui->theme, drawing->arrangement->choice->downward
								     ? GLYPH_SORT_DOWN
								     : GLYPH_SORT_UP);
	/* No mean is kept of a raw counter. */
	bool lacks_mean = drawing->ui->mean_s && column->get_counter && column->unit == UNIT_COUNT;
	struct number_text title;

	snprintf(title.text, sizeof(title.text), "%.39s%s%.3s",
		 column_title_in(column, ui_unit(drawing->ui)).text, lacks_mean ? " now" : "",
		 is_sorted_by(drawing->arrangement, column->name) ? arrow : "");
	return title;
}

/* The width of a field's widest value near the rows in view, or 0 if none is known. */
static int measure(const struct drawing *drawing, const struct column *column)
{
	const struct ui *ui = drawing->ui;
	size_t count = drawing->rows->list.count;
	size_t first = count > ROWS_TO_MEASURE ? drawing->top : 0;
	int width = 0;

	for (size_t i = first; i < MIN(count, first + ROWS_TO_MEASURE); i++) {
		struct number_text room;
		struct cell cell;
		const char *text =
			cell_on_screen(ui, column, drawing->rows->list.items[i].data, &cell, &room);

		if (cell.kind != CELL_UNKNOWN)
			width = MAX(width, draw_width(&ui->theme, text));
	}
	return width;
}

static bool shows_trouble(const struct drawing *drawing, const struct field *field)
{
	int argument = field->column->argument;

	for (size_t i = 0; (field->style || field->shows_trouble) &&
			   i < MIN(drawing->rows->list.count, ROWS_TO_MEASURE);
	     i++) {
		const void *row = drawing->rows->list.items[i].data;
		enum style style = field->style ? field->style(row, argument) : STYLE_PLAIN;

		if (style == STYLE_WARNING || style == STYLE_FAULT ||
		    (field->shows_trouble && field->shows_trouble(row, argument)))
			return true;
	}
	return false;
}

/* The first column, the sorted one and those that show trouble are the last to be dropped. */
static struct column_fit fit_of(const struct drawing *drawing, const struct field *field, int width)
{
	bool is_text = field->column->unit == UNIT_TEXT && !field->draw;
	int content = field->content ? field->content(drawing->ui)
		      : field->draw  ? 0
				     : measure(drawing, field->column);
	bool is_kept = is_sorted_by(drawing->arrangement, field->column->name) ||
		       shows_trouble(drawing, field);
	struct column_fit fit = {
		is_kept ? 1 : field->priority,
		MAX(field->least,
		    draw_width(&drawing->ui->theme, title_of(drawing, field->column).text)),
		field->most, .yields = !is_kept && field != drawing->arrangement->fields.items
	};

	if (!field->most)
		fit.least = MAX(fit.least,
				is_text ? MIN(content, MIN(WIDEST_TEXT, width / 2)) : content);
	else if (is_text || field->content)
		fit.most = MIN(field->most, content);
	if (field->content)
		fit.least = MAX(fit.least, MIN(content, field->most / 2));
	if (is_text && !content && drawing->rows->list.count && fit.priority > 2)
		fit.priority = 0;
	return fit;
}

static void fit_columns(const struct drawing *drawing, int width, struct column_fit *fits)
{
	const struct arrangement *arrangement = drawing->arrangement;

	for (size_t i = 0; i < arrangement->fields.count; i++)
		fits[i] = fit_of(drawing, &arrangement->fields.items[i], width - GUTTER);
	layout_fit(fits, arrangement->fields.count, width - GUTTER);
}

bool table_shows(const struct ui *ui, const char *name)
{
	const struct arrangement *arrangement = arrangement_of(ui, ui->view);
	const struct field *field = arrangement_field(arrangement, name);
	const struct viewport *viewport = &ui_list(ui)->viewport;
	struct column_fit fits[arrangement->fields.count + 1];

	if (!field)
		return false;
	fit_columns(&(struct drawing){ ui, arrangement, &ui->rows, .top = viewport->top },
		    viewport->body.width, fits);
	return fits[field - arrangement->fields.items].width > 0;
}

static void draw_cell(const struct ui *ui, struct pen *pen, const struct field *field,
		      const struct row *row, bool selected)
{
	const struct column *column = field->column;
	enum style style = STYLE_PLAIN;
	struct number_text room;
	struct cell cell;
	const char *text;

	if (field->draw) {
		field->draw(ui, pen, row->data, column->argument);
		return;
	}
	text = cell_on_screen(ui, column, row->data, &cell, &room);
	if (field->style)
		style = field->style(row->data, column->argument);
	if (cell.kind == CELL_UNKNOWN || (column->unit > UNIT_PLAIN && cell.number == 0))
		style = STYLE_DIM;
	if (selected)
		style = STYLE_SELECTED;
	if (column->unit == UNIT_TEXT)
		pen_left(pen, style, pen_room(pen), text);
	else
		pen_right(pen, style, pen_room(pen), text);
}

static struct area area_of(struct area area, const struct column_fit *fit)
{
	return (struct area){ area.y, area.x + GUTTER + fit->x, area.height, fit->width };
}

static void draw_titles(const struct drawing *drawing, struct area area,
			const struct column_fit *fits)
{
	const struct ui *ui = drawing->ui;
	bool lacks_room = false;

	for (size_t i = 0; i < drawing->arrangement->fields.count; i++) {
		const struct field *field = &drawing->arrangement->fields.items[i];
		struct area own = area_of(area, &fits[i]);
		struct pen pen = pen_at(&ui->theme, own, 0);

		(field->column->unit == UNIT_TEXT ? pen_left : pen_right)(
			&pen, STYLE_TITLE, fits[i].width, title_of(drawing, field->column).text);
		lacks_room |=
			!fits[i].width && strings_contain(&drawing->arrangement->choice->columns,
							  field->column->name);
		if (drawing->list == ui_list(ui) && !field->draw)
			ui_add_target(ui, area_take_top(&own, 1), TARGET_TITLE, (int)i);
	}
	if (lacks_room) {
		struct pen gutter = pen_at(&ui->theme, area, 0);

		pen_glyph(&gutter, STYLE_WARNING, GLYPH_OVER, 1);
	}
}

static void draw_rows(const struct drawing *drawing, struct area area)
{
	const struct field *fields = drawing->arrangement->fields.items;
	size_t count = drawing->arrangement->fields.count;
	const struct ui *ui = drawing->ui;
	struct column_fit fits[count + 1];

	fit_columns(drawing, area.width, fits);
	draw_titles(drawing, area, fits);
	for (int y = 1; y < area.height && drawing->top + y - 1 < drawing->rows->list.count; y++) {
		const struct row *row = &drawing->rows->list.items[drawing->top + y - 1];
		struct pen gutter = pen_at(&ui->theme, area, y);
		bool selected = drawing->list && drawing->top + y - 1 == drawing->list->index;

		pen_text(&gutter, theme_severity_style(row->severity),
			 theme_severity_mark(row->severity));
		for (size_t i = 0; i < count; i++) {
			struct pen pen = pen_at(&ui->theme, area_of(area, &fits[i]), y);

			if (!fits[i].width)
				continue;
			draw_cell(ui, &pen, &fields[i], row, selected);
			selected &= fields[i].draw != NULL;
		}
	}
}

static struct viewport draw_list(const struct ui *ui, enum view_id view, const struct rows *rows,
				 struct area area, const char *empty)
{
	const struct list *list = &ui->lists[view];
	size_t page = (size_t)MAX(area.height - 1, 1);
	size_t top = MIN(list->viewport.top, list->count - MIN(list->count, page));
	struct viewport viewport = {
		CLAMP(top, list->index - MIN(list->index, page - 1), list->index), area
	};

	area_take_top(&viewport.body, 1);
	if (list->count)
		draw_rows(
			&(struct drawing){ ui, arrangement_of(ui, view), rows, list, viewport.top },
			area);
	else
		ui_draw_empty(ui, area,
			      *list->filter ? "Nothing matches the filter. Esc clears it." : empty);
	return viewport;
}

struct viewport table_draw(const struct ui *ui, struct area area, const char *empty)
{
	return draw_list(ui, ui->view, &ui->rows, area, empty);
}

struct viewport table_draw_picker(const struct ui *ui, struct area area)
{
	return draw_list(ui, ui->picker.view, &ui->picker.rows, area, "");
}

void table_draw_side(const struct ui *ui, enum view_id view, const struct rows *rows,
		     struct area area)
{
	draw_rows(&(struct drawing){ ui, arrangement_of(ui, view), rows }, area);
}
