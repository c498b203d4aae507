/* Fitting columns into a width. */
#include "check.h"
#include "tui/widgets/table.h"

#define COLUMNS 6

/* A name, a number and a bar for each direction, and one more number. */
static void fit(struct column_fit fits[COLUMNS], int width)
{
	static const struct column_fit columns[COLUMNS] = {
		{ .priority = 1, .least = 8, .most = 8 },  { .priority = 1, .least = 7, .most = 7 },
		{ .priority = 3, .least = 5, .most = 20 }, { .priority = 1, .least = 7, .most = 7 },
		{ .priority = 3, .least = 5, .most = 20 }, { .priority = 2, .least = 6, .most = 6 },
	};

	memcpy(fits, columns, sizeof(columns));
	layout_fit(fits, COLUMNS, width);
}

static void whole_columns_drop_by_priority(void **state)
{
	static const struct {
		int width, widths[COLUMNS];
	} cases[] = {
		{ 0, { 0 } },
		{ 23, { 8, 7 } },
		{ 24, { 8, 7, 0, 7 } },
		{ 31, { 8, 7, 0, 7, 0, 6 } },
		{ 42, { 8, 7, 0, 7, 0, 6 } },
		{ 43, { 8, 7, 5, 7, 5, 6 } },
		{ 250, { 8, 7, 20, 7, 20, 6 } },
	};

	array_each (c, cases) {
		struct column_fit fits[COLUMNS];

		fit(fits, c->width);
		for (int i = 0; i < COLUMNS; i++)
			check(fits[i].width == c->widths[i], "column %d of %d wide", i, c->width);
	}
}

static void at_any_width_columns_fit_apart_and_twins_are_equal(void **state)
{
	for (int width = 0; width <= 300; width++) {
		struct column_fit fits[COLUMNS];
		int end = -1;

		fit(fits, width);
		array_each (span, fits) {
			if (!span->width)
				continue;
			assert_in_range(span->width, span->least, span->most);
			check(span->x > end && span->x + span->width <= width, "%d wide", width);
			end = span->x + span->width;
		}
		assert_int_equal(fits[2].width, fits[4].width);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_columns_drop_by_priority),
		cmocka_unit_test(at_any_width_columns_fit_apart_and_twins_are_equal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
