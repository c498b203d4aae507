#include "tui/widgets/table.h"

/* Two values are alike within a share of the larger, or within the least that matters. */
static const struct noise {
	double share, least;
} noises[] = {
	[UNIT_GBPS] = { 0.05, 0.01 },
	[UNIT_COUNT] = { 0.05 },
	[UNIT_SHARE] = { 0.05 },
	[UNIT_WHOLE] = { 0.02 }, /* about a degree */
};

static int by_value(const void *left, const void *right, void *choice)
{
	const struct row *a = left, *b = right;
	int order = choice_compare(choice, &a->order, &b->order);

	return order ? order : COMPARE(a->place, b->place);
}

static int by_place(const void *a, const void *b)
{
	return COMPARE(((const struct row *)a)->place, ((const struct row *)b)->place);
}

static int by_key(const void *a, const void *b)
{
	return COMPARE(((const struct place *)a)->key, ((const struct place *)b)->key);
}

static bool are_alike(const struct cell *a, const struct cell *b, enum unit unit)
{
	const struct noise *noise = &noises[unit];
	double apart = fabs(a->number - b->number);

	if (a->kind == CELL_UNKNOWN || b->kind == CELL_UNKNOWN)
		return false;
	/* A total has no noise. */
	if (a->kind == CELL_INTEGER && unit == UNIT_COUNT)
		return apart == 0;
	return apart <= fmax(noise->share * fmax(a->number, b->number), noise->least);
}

/* Within each run of rows that are like its first, the last order holds, or else the usual one. */
static void steady(struct list *list, struct row *rows, size_t count, enum unit unit)
{
	for (size_t i = 0; i < count; i++) {
		const struct place *last =
			list->places.count
				? bsearch(&(struct place){ rows[i].key }, list->places.items,
					  list->places.count, sizeof(*last), by_key)
				: NULL;

		rows[i].place = last ? last->place : list->places.count + rows[i].place;
	}
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && are_alike(&rows[first].order, &rows[end].order, unit))
			end++;
		qsort(rows + first, end - first, sizeof(*rows), by_place);
	}
}

static void remember(struct list *list, const struct row *rows, size_t count)
{
	list->places.count = 0;
	for (size_t i = 0; i < count; i++)
		if (rows[i].order.kind != CELL_UNKNOWN)
			(void)vec_push(&list->places, (struct place){ rows[i].key, i });
	vec_sort(&list->places, by_key);
}

void order_rows(struct list *list, struct rows *rows, const struct column *column,
		const struct choice *choice)
{
	if (!rows->list.count || (!column && !choice->downward))
		return;
	vec_each (row, &rows->list)
		row->order = column ? column_get(column, row->data) : cell_integer(row->place);
	qsort_r(rows->list.items, rows->list.count, sizeof(struct row), by_value, (void *)choice);
	if (!column || column->unit >= ARRAY_SIZE(noises) || noises[column->unit].share == 0)
		return;
	/* A sort that was just asked for is exact. */
	if (list->places.count || !*choice->sort)
		steady(list, rows->list.items, rows->list.count, column->unit);
	remember(list, rows->list.items, rows->list.count);
}
