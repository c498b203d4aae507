#include "data/filter.h"
#include "tui/widgets/table.h"
#include "util/text.h"

#define NO_PORT UINT32_MAX

struct row_filter {
	const struct ui *ui;
	const char *typed;
	struct filter names; /* empty while the text is no list of them */
};

const char *cell_on_screen(const struct ui *ui, const struct column *column, const void *data,
			   struct cell *cell, struct number_text *room)
{
	*cell = column_get(column, data);
	if (column->unit == UNIT_GBPS)
		cell->number = ui_rate(ui, cell->number * 1e9 / 8);
	return cell_show(cell, column->unit, room);
}

static bool is_named(struct row_filter *filter, const char *text)
{
	const char *slash = strrchr(text, '/'), *end = NULL;
	uint64_t port = NO_PORT;
	char device[HOST_NAME_SIZE];

	if (!filter->names.items.count)
		return false;
	if (slash && slash - text < HOST_NAME_SIZE)
		end = text_scan_u64(slash + 1, &port);
	if (!end || *end)
		return filter_admits(&filter->names, text, NO_PORT, NULL);
	text_copy(device, slash - text + 1, text);
	return filter_admits(&filter->names, device, (uint32_t)port, NULL);
}

/* A digit or two would match nearly any rate, so a measure must be typed whole. */
static bool matches(struct row_filter *filter, const struct field *field, const struct row *row)
{
	enum unit unit = field->column->unit;
	struct number_text room;
	struct cell cell;
	const char *text;

	if (field->draw)
		return false;
	text = cell_on_screen(filter->ui, field->column, row->data, &cell, &room);
	if (cell.kind == CELL_UNKNOWN)
		return false;
	if (unit > UNIT_PLAIN)
		return (cell.number != 0 || unit == UNIT_LINK) && !strcasecmp(text, filter->typed);
	return strcasestr(text, filter->typed) || is_named(filter, text);
}

static bool passes(struct row_filter *filter, const struct table *table, const struct row *row)
{
	/* A row shows only its worst, which must not hide it from a search for less. */
	for (enum severity severity = SEVERITY_INFO; severity <= row->severity; severity++)
		if (!strcasecmp(severity_name(severity), filter->typed))
			return true;
	for (size_t i = 0; i < table->count; i++)
		if (matches(filter, &table->fields[i], row))
			return true;
	vec_each (column, &filter->ui->arrangements[table->id].columns)
		if (!table_field(table, column->name) &&
		    matches(filter, &(struct field){ column }, row))
			return true;
	return false;
}

void row_filter_apply(const struct ui *ui, const char *typed, const struct table *table,
		      struct rows *rows)
{
	struct row_filter filter = { ui, typed };
	size_t count = 0;

	if (!*typed)
		return;
	/* A list that is still being typed has the names before its last comma. */
	filter_add(&filter.names, typed, false, NULL);
	vec_each (row, &rows->list)
		if (passes(&filter, table, row))
			rows->list.items[count++] = *row;
	rows->list.count = count;
	filter_free(&filter.names);
}
