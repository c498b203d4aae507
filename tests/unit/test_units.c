/* Numbers as text, and durations from text. */
#include "check.h"
#include "util/units.h"

static void each_unit_rounds_and_carries(void **state)
{
	static const struct {
		struct number_text (*show)(double value);
		double value;
		const char *text;
	} cases[] = {
		{ units_count, 0, "0" },
		{ units_count, 0.001, "<0.01" },
		{ units_count, 0.25, "0.25" },
		{ units_count, 100, "100" },
		{ units_count, 999.6, "1.00k" },
		{ units_count, 12340, "12.3k" },
		{ units_count, 99960, "100k" },
		{ units_count, 4.1e6, "4.10M" },
		{ units_count, INFINITY, "-" },
		{ units_rate, 0, "0" },
		{ units_rate, 0.001, "<0.01" },
		{ units_rate, 9.996, "10.0" },
		{ units_rate, 391.24, "391.2" },
		{ units_rate, 25600, "25600" },
		{ units_bytes, 512, "512 B" },
		{ units_bytes, 1.5e9, "1.50 GB" },
		{ units_percent, 0.005, "0.5%" },
		{ units_percent, 1, "100%" },
		{ units_precise, 320.0123456, "320.0123" },
		{ units_precise, 1e7, "10000000" },
		{ units_precise, 8e-9, "0.000000008" },
		{ units_precise, -2.5, "-2.5" },
		{ units_precise, -0.0, "0" },
		{ units_duration, 0, "0s" },
		{ units_duration, 250e-6, "250us" },
		{ units_duration, 0.9999, "1s" },
		{ units_duration, 1.5, "1.5s" },
		{ units_duration, 59.7, "1m" },
		{ units_duration, 250, "4m10s" },
		{ units_duration, 7500, "2h05m" },
		{ units_duration, -1, "-" },
	};

	array_each (c, cases) {
		assert_string_equal(c->show(c->value).text, c->text);
		assert_string_equal(c->show(UNKNOWN).text, "-");
	}
}

static void a_count_never_needs_more_than_five_columns(void **state)
{
	for (int step = -6000; step < 20000; step++) {
		struct number_text count = units_count(pow(10, step / 1000.0));

		check(strlen(count.text) <= 5, "%s", count.text);
	}
}

static void integers_and_times_are_exact(void **state)
{
	const int64_t wall_ns = 1798192800 * NS_PER_S + 123999;

	assert_string_equal(units_integer(0).text, "0");
	assert_string_equal(units_integer((wide_count)UINT64_MAX * 8).text,
			    "147573952589676412920");
	assert_string_equal(units_timestamp(wall_ns, true).text, "2026-12-25T10:00:00.000123Z");
	assert_string_equal(units_timestamp(wall_ns, false).text, "2026-12-25T10:00:00Z");
}

static void a_duration_is_a_number_and_a_unit(void **state)
{
	static const struct {
		const char *text;
		int64_t ns;
	} good[] = { { "0.5", 500 * NS_PER_MS },	{ "2s", 2 * NS_PER_S },
		     { "100ms", 100 * NS_PER_MS },	{ "250us", 250 * NS_PER_US },
		     { "1m", 60 * NS_PER_S },		{ "1h", 3600 * NS_PER_S },
		     { "1h30m", 5400 * NS_PER_S },	{ "1w", 604800 * NS_PER_S },
		     { "500 ms", 500 * NS_PER_MS },	{ "1sec", NS_PER_S },
		     { "24H", 86400 * NS_PER_S },	{ " 1 hour 30 Minutes ", 5400 * NS_PER_S },
		     { "250\u00b5s", 250 * NS_PER_US }, { "2 days", 172800 * NS_PER_S } };
	static const char *const bad[] = { "",	   "s",	    "nan",	    "inf",  "-1",
					   "1e3",  "1M",    "1 month",	    "1 2",  "1,5s",
					   "1s x", "0x10",  "99999999999h", "1h30", "30m1h",
					   "1m1m", "1.2.3s" };
	int64_t ns;

	array_each (c, good)
		check(!units_parse_duration(c->text, &ns) && ns == c->ns, "%s", c->text);
	array_each (text, bad)
		check(units_parse_duration(*text, &ns) == -EINVAL, "\"%s\"", *text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_unit_rounds_and_carries),
		cmocka_unit_test(a_count_never_needs_more_than_five_columns),
		cmocka_unit_test(integers_and_times_are_exact),
		cmocka_unit_test(a_duration_is_a_number_and_a_unit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
