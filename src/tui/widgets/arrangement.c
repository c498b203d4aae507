#include "tui/widgets/table.h"

/* Among chosen columns, pictures give way first. */
#define PICTURE_PRIORITY 2

static const struct field *find(const struct field *fields, size_t count, const char *name)
{
	for (size_t i = 0; name && i < count; i++)
		if (!strcmp(fields[i].column->name, name))
			return &fields[i];
	return NULL;
}

const struct field *table_field(const struct table *table, const char *name)
{
	return find(table->fields, table->count, name);
}

const struct field *arrangement_field(const struct arrangement *arrangement, const char *name)
{
	return find(arrangement->fields.items, arrangement->fields.count, name);
}

bool table_column(const struct table *table, const char *name, struct column *column)
{
	const struct field *field = table_field(table, name);

	if (field)
		*column = *field->column;
	return field || (table->id < TABLE_COUNT && column_find(table->id, name, column));
}

static void add_chosen(const struct table *table, struct arrangement *arrangement, const char *name)
{
	const struct field *declared = table_field(table, name);
	struct column *column = &arrangement->columns.items[arrangement->columns.count];
	struct field field = declared ? *declared : (struct field){ column };

	if (!table_column(table, name, column))
		return;
	arrangement->columns.count++;
	field.priority =
		field.draw && !field.content && !arrangement->choice->adds ? PICTURE_PRIORITY : 1;
	field.shown = NULL;
	field.joins = false;
	arrangement->fields.items[arrangement->fields.count++] = field;
}

/* After the nearest field that comes before it in the declaration. */
static void join(const struct table *table, struct arrangement *arrangement,
		 const struct field *field)
{
	struct field *fields = arrangement->fields.items;
	const struct field *before = NULL;
	size_t at;

	for (const struct field *other = field; !before && other > table->fields;)
		before = arrangement_field(arrangement, (--other)->column->name);
	at = before ? (size_t)(before - fields) + 1 : 0;
	memmove(fields + at + 1, fields + at, (arrangement->fields.count++ - at) * sizeof(*fields));
	fields[at] = *field;
	fields[at].priority = 1;
}

static bool is_usual(const struct ui *ui, const struct field *field, const struct choice *choice)
{
	return field->priority && (!field->shown || field->shown(ui)) &&
	       !strings_contain(&choice->columns, field->column->name);
}

void arrange(const struct ui *ui, const struct table *table, struct arrangement *arrangement)
{
	static const struct choice none;
	const struct choice *choice =
		table->id < TABLE_COUNT ? &ui->settings->choices[table->id] : &none;
	const struct field *end = table->fields + table->count, *sorted;
	bool keeps_usual = true;
	struct column known;

	arrangement->choice = choice;
	arrangement->fields.count = arrangement->columns.count = 0;
	sorted = table_field(table, choice->sort);
	if (!table_column(table, choice->sort, &arrangement->sort) || (sorted && sorted->draw))
		arrangement->sort.name = NULL;
	if (vec_reserve(&arrangement->fields, table->count + choice->columns.count) ||
	    vec_reserve(&arrangement->columns, choice->columns.count + 1))
		return;
	vec_each (name, &choice->columns)
		keeps_usual &= choice->adds || !table_column(table, *name, &known);
	for (const struct field *field = table->fields; keeps_usual && field < end; field++)
		if (is_usual(ui, field, choice))
			arrangement->fields.items[arrangement->fields.count++] = *field;
	vec_each (name, &choice->columns)
		add_chosen(table, arrangement, *name);
	for (const struct field *field = table->fields; !keeps_usual && field < end; field++)
		if (field->joins && is_usual(ui, field, choice))
			join(table, arrangement, field);
}
