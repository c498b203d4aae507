#include "output/columns/port_line.h"
#include "tui/views/views.h"
#include "tui/widgets/table.h"
#include "util/text.h"

#include <stdio.h>

#define MOST_PREVIEW_ROWS 6
#define MOST_OFFERS 4096
#define USUAL_ORDER "(usual)"

struct offer {
	const char *name, *help;
	char title[64];
};

typedef const struct offer *row;

static const struct table *table_of(const struct ui *ui)
{
	return ui->views[ui->view]->table;
}

static struct cell get_text(const void *data, int which)
{
	const char *const texts[] = { ((row)data)->title, ((row)data)->name, ((row)data)->help };

	return cell_text(texts[which] ? texts[which] : "");
}

static enum style style_quiet(const void *data, int unused)
{
	return STYLE_DIM;
}

static const struct field fields[] = {
	{ OWN("title", "COLUMN", NULL, UNIT_TEXT, get_text, 0), 1, 24, 40 },
	{ OWN("name", "NAME", NULL, UNIT_TEXT, get_text, 1), 2, 18, 48, .style = style_quiet },
	{ OWN("help", "MEANING", NULL, UNIT_TEXT, get_text, 2), 3, 16, 200 },
};

static const struct table table = { TABLE_COUNT, FIELDS_OF(fields) };

/* Of the usual columns, only those that there is room for count. */
static bool is_chosen(const struct ui *ui, const char *name)
{
	const struct field *field = arrangement_field(&ui->arrangements[table_of(ui)->id], name);

	return strings_contain(&ui_choice(ui)->columns, name) ||
	       (field && !field->joins && table_shows(ui, name));
}

static void offer(struct ui *ui, const char *name)
{
	const struct field *field = table_field(table_of(ui), name);
	strings *names = &ui->picker.names;
	bool is_unfit =
		field && (ui->picker.view == VIEW_SORT ? field->draw != NULL
						       : field->joins && !is_chosen(ui, name));

	if (!is_unfit && names->count < MOST_OFFERS && !strings_contain(names, name))
		strings_add(names, name);
}

static void offer_counters(struct ui *ui)
{
	const struct entity *last = NULL;

	vec_each (port, &ui_host(ui)->sample.ports) {
		if (last && last->counters.items == port->entity->counters.items)
			continue;
		last = port->entity;
		vec_each (counter, &last->counters) {
			char name[COLUMN_NAME_SIZE];

			if (strpbrk(counter->key, ", \t#") ||
			    (size_t)snprintf(name, sizeof(name), COUNTER_PREFIX "%s" TOTAL_SUFFIX,
					     counter->key) >= sizeof(name))
				continue;
			*strrchr(name, ':') = '\0';
			if (!(counter->flags & COUNTER_GAUGE))
				offer(ui, name);
			name[strlen(name)] = ':';
			offer(ui, name);
		}
	}
}

/* As state is of condition: the scripts' form of a column that the view has under that title. */
static bool is_twin(const struct table *own, const struct column *column)
{
	for (size_t i = 0; !column->title && i < own->count; i++)
		if (own->fields[i].column != column &&
		    text_same(own->fields[i].column->title, column_title(column).text))
			return true;
	return false;
}

/* The list keeps this order while it is open, so that no row moves from under the selection. */
static void gather_names(struct ui *ui)
{
	const struct table *own = table_of(ui);

	if (ui->picker.view == VIEW_SORT)
		offer(ui, USUAL_ORDER);
	vec_each (field, &ui->arrangements[own->id].fields)
		if (is_chosen(ui, field->column->name))
			offer(ui, field->column->name);
	vec_each (name, &ui_choice(ui)->columns)
		offer(ui, *name);
	for (size_t i = 0; i < own->count; i++)
		offer(ui, own->fields[i].column->name);
	for (size_t list = ARRAY_SIZE(tables->columns); list--;)
		for (size_t i = 0;
		     tables[own->id].columns[list] && i < tables[own->id].columns[list]->count; i++)
			if (tables[own->id].columns[list]->items[i].get &&
			    !is_twin(own, &tables[own->id].columns[list]->items[i]))
				offer(ui, tables[own->id].columns[list]->items[i].name);
	if (own->id == TABLE_PORTS)
		offer_counters(ui);
}

void picker_open(struct ui *ui, int view)
{
	struct list *list = &ui->lists[view];

	strings_free(&ui->picker.names);
	ui->picker.view = view;
	gather_names(ui);
	list_reset(list);
	list->key = text_hash(TEXT_HASH_START, ui_choice(ui)->sort);
	list->anchored = view == VIEW_SORT;
}

void picker_close(struct ui *ui, int unused)
{
	ui->picker.view = NO_PICKER;
}

static const char *mark_of(const struct ui *ui, const char *name)
{
	const char *sort = ui->arrangements[table_of(ui)->id].sort.name;

	if (ui->picker.view == VIEW_SORT)
		return strcmp(name, sort ? sort : USUAL_ORDER) != 0 ? "( )" : "(*)";
	return !is_chosen(ui, name) ? "[ ]" : table_shows(ui, name) ? "[x]" : "[>]";
}

static const char *help_of(const struct ui *ui, const struct column *column)
{
	for (size_t i = 0; column->unit == UNIT_COUNT && column->get_counter &&
			   i < ui_host(ui)->sample.ports.count;
	     i++) {
		const struct entity *port = ui_host(ui)->sample.ports.items[i].entity;
		uint32_t index = counter_column_index(column, port);

		if (index != NO_COUNTER)
			return port->counters.items[index].def->help
				       ? port->counters.items[index].def->help
				       : column->help;
	}
	return column->help;
}

static void update(struct ui *ui)
{
	const strings *names = &ui->picker.names;
	struct offer *offers = rows_begin(&ui->picker.rows, names->count, sizeof(*offers));

	for (size_t i = 0; offers && i < names->count; i++) {
		struct column column = { names->items[i], "" };
		struct number_text title;

		if (!table_column(table_of(ui), names->items[i], &column))
			column =
				(struct column){ names->items[i], "",
						 i || ui->picker.view != VIEW_SORT
							 ? "This release has no such column"
							 : "The order that this view begins with" };
		/* A bar has an empty title, and so goes by its name, as TX_BAR. */
		if (text_same(column.title, "") && strstr(column.name, "_bar"))
			column.title = NULL;
		title = column_title_in(&column, ui_unit(ui));
		if (!*title.text)
			text_copy(title.text, sizeof(title.text), column.name);
		offers[i] = (struct offer){ column.name, help_of(ui, &column) };
		snprintf(offers[i].title, sizeof(offers[i].title), "%s %.50s",
			 mark_of(ui, column.name), title.text);
		rows_add(&ui->picker.rows, text_hash(TEXT_HASH_START, column.name), &offers[i],
			 SEVERITY_NONE);
	}
	table_settle_picker(ui);
}

static struct viewport draw(const struct ui *ui, struct area area)
{
	int preview = MIN((int)MIN(ui->rows.list.count, MOST_PREVIEW_ROWS) + 1, area.height / 3);
	struct area top = area_take_top(&area, preview);

	/* At the view's own width, so that the same columns fit. */
	top.width = CLAMP(ui_list(ui)->viewport.body.width, UI_LEAST_WIDTH, area.width);
	if (ui->rows.list.count)
		table_draw_side(ui, ui->view, &ui->rows, top);
	if (ui->picker.view == VIEW_SORT)
		draw_heading(&ui->theme, &area, "Sort by", "choosing it again reverses it");
	else
		draw_heading(&ui->theme, &area, "Columns", "[>] is chosen, but has no room");
	return table_draw_picker(ui, area);
}

/* Or NULL. */
static const char *selected_name(const struct ui *ui)
{
	const struct list *list = ui_focus(ui);

	return list->count ? ((row)ui->picker.rows.list.items[list->index].data)->name : NULL;
}

/* A usual column of bursts is not fixed along with the rest: it would turn them on in every run. */
static bool stays(const struct ui *ui, const char *name, bool keeps_usual)
{
	bool holds_bursts = table_of(ui)->id == TABLE_PORTS && port_line_wants(name) & WANT_BURSTS;

	if (keeps_usual || (holds_bursts && !text_same(name, selected_name(ui))))
		return strings_contain(&ui_choice(ui)->columns, name);
	return is_chosen(ui, name);
}

/* Choose the marked columns in the list's order, with the mark of one reversed if it is named. */
static void choose(struct ui *ui, const char *toggled, bool keeps_usual)
{
	struct choice *choice = ui_choice(ui);
	strings chosen = { 0 };
	int err = 0;

	vec_each (name, &ui->picker.names)
		if (!err && stays(ui, *name, keeps_usual) != text_same(*name, toggled))
			err = strings_add(&chosen, *name);
	if (err || chosen.count > CHOICE_MOST_COLUMNS || (!chosen.count && !keeps_usual)) {
		ui_notify(ui, "A table has from 1 to %d columns", CHOICE_MOST_COLUMNS);
		strings_free(&chosen);
		return;
	}
	if (choice_keeps_usual(choice) && !keeps_usual)
		ui_notify(ui, "These are now the columns, whatever the width; d undoes that");
	strings_free(&choice->columns);
	choice->columns = chosen;
	choice->adds = keeps_usual && chosen.count;
}

/* The usual columns suit themselves to the width, so they stay while the user only adds. */
static void toggle(struct ui *ui)
{
	const char *name = selected_name(ui);
	bool removes_usual;

	if (!name)
		return;
	removes_usual = is_chosen(ui, name) && !strings_contain(&ui_choice(ui)->columns, name);
	choose(ui, name, choice_keeps_usual(ui_choice(ui)) && !removes_usual);
}

static void sort_by_selected(struct ui *ui)
{
	const char *name = selected_name(ui);

	if (!name)
		return;
	table_sort_by(ui, strcmp(name, USUAL_ORDER) != 0 ? name : NULL);
	picker_close(ui, 0);
}

void picker_shift(struct ui *ui, int direction)
{
	const char *name = selected_name(ui);
	char **names = ui->picker.names.items;
	long at = 0, to;

	if (!name || !is_chosen(ui, name)) {
		ui_notify(ui, "Choose a column with Space, and then move it");
		return;
	}
	while (strcmp(names[at], name) != 0)
		at++;
	for (to = at + direction; to >= 0 && to < (long)ui->picker.names.count; to += direction)
		if (is_chosen(ui, names[to]))
			break;
	if (to < 0 || to == (long)ui->picker.names.count)
		return;
	for (char *moved = names[at]; at != to; at += direction) {
		names[at] = names[at + direction];
		names[at + direction] = moved;
	}
	ui_focus(ui)->anchored = true;
	choose(ui, NULL, false);
}

void picker_reset(struct ui *ui, int unused)
{
	strings_free(&ui_choice(ui)->columns);
	ui_choice(ui)->adds = false;
	table_settle(ui);
	picker_open(ui, VIEW_COLUMNS);
}

const struct view view_columns = { "Columns", VIEW_COLUMNS, 0, &table, update, draw, toggle };
const struct view view_sort = { "Sort", VIEW_SORT, 0, &table, update, draw, sort_by_selected };
