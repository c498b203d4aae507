/* How often each tier is read, and how failures back off. */
#include "check.h"
#include "source/ports/schedule.h"

struct run {
	double interval_s, span_s, phase;
	int64_t period_ns;
	double fails_until_s;
};

struct reads {
	int count;
	double at_s[3], last_s, longest_gap_s;
};

static struct reads reads_of(struct run run)
{
	struct pass pass = { .interval_ns = ns_of(run.interval_s) };
	struct schedule schedule = { 0 };
	struct reads reads = { 0 };

	for (int64_t i = 0; i * pass.interval_ns < ns_of(run.span_s); i++) {
		double at_s = seconds(i * pass.interval_ns);

		/* Passes never come exactly on time. */
		pass.now_ns = ns_of(100 + at_s) + i * 7 % 5 * 20 * NS_PER_US;
		if (!schedule_due(&schedule, run.period_ns, &pass))
			continue;
		schedule_note(&schedule, run.period_ns, run.phase, &pass,
			      at_s >= run.fails_until_s);
		if (reads.count < 3)
			reads.at_s[reads.count] = at_s;
		reads.count++;
		reads.longest_gap_s = MAX(reads.longest_gap_s, at_s - reads.last_s);
		reads.last_s = at_s;
	}
	return reads;
}

static void each_tier_keeps_its_pace_at_any_interval(void **state)
{
	static const struct {
		double interval_s;
		int64_t period_ns;
		int least, most; /* reads in 120 s */
	} cases[] = {
		{ 0.01, PERIOD_TRAFFIC, 12000, 12000 },
		{ 0.01, PERIOD_STATE, 119, 122 },
		{ 0.3, PERIOD_STATE, 119, 123 },
		{ 1, PERIOD_STATE, 120, 120 },
		{ 10, PERIOD_STATE, 12, 12 },
		{ 0.01, PERIOD_SLOW, 30, 33 },
		{ 1, PERIOD_SLOW, 30, 33 },
		{ 10, PERIOD_SLOW, 12, 12 },
		{ 1, PERIOD_ETHTOOL, 15, 18 },
		{ 1, PERIOD_ONCE, 1, 1 },
	};
	static const double phases[] = { 0, 0.5, 0.99 };

	array_each (c, cases) {
		array_each (phase, phases) {
			struct run run = { .interval_s = c->interval_s,
					   .span_s = 120,
					   .phase = *phase,
					   .period_ns = c->period_ns };

			assert_in_range(reads_of(run).count, c->least, c->most);
		}
	}
}

static void a_slow_rate_is_known_within_a_second_and_then_staggered(void **state)
{
	struct run run = { .interval_s = 0.01, .span_s = 10, .period_ns = PERIOD_SLOW };
	struct reads early = reads_of(run), late;

	run.phase = 0.5;
	late = reads_of(run);
	check_equal("second read", early.at_s[1], 1);
	check_equal("second read", late.at_s[1], 1);
	check_near("stagger", late.at_s[2] - early.at_s[2], 1.6, 0.02);
}

static void a_failing_file_is_retried_rarely_and_recovers(void **state)
{
	struct run run = {
		.interval_s = 0.01, .span_s = 600, .period_ns = PERIOD_TRAFFIC, .fails_until_s = 600
	};
	struct reads reads = reads_of(run);

	assert_in_range(reads.count, 12, 25);
	check_near("longest gap", reads.longest_gap_s, seconds(LONGEST_BACKOFF_NS), 0.01);

	run.span_s = 20;
	run.fails_until_s = 0.015;
	check_equal("reads after two failures", reads_of(run).count, 2000);
	run.fails_until_s = 5;
	assert_in_range(reads_of(run).count, 1000, 1500);
}

static void a_last_pass_reads_all_but_what_never_changes(void **state)
{
	struct pass pass = { .now_ns = NS_PER_S, .interval_ns = NS_PER_MS };
	struct schedule slow = { 0 }, once = { 0 };

	schedule_note(&slow, PERIOD_SLOW, 0, &pass, true);
	schedule_note(&once, PERIOD_ONCE, 0, &pass, true);
	assert_false(schedule_due(&slow, PERIOD_SLOW, &pass));
	pass.everything = true;
	assert_true(schedule_due(&slow, PERIOD_SLOW, &pass));
	assert_false(schedule_due(&once, PERIOD_ONCE, &pass));
}

static void only_an_erratic_call_is_untimed(void **state)
{
	static const struct {
		double first_s, gap_s, second_s;
		enum reading_status status;
	} cases[] = { { 0.001, 1, 0.001, READING_OK },
		      { 0.3, 0.7, 0.3, READING_OK },
		      { 0.001, 1, 0.05, READING_OK },
		      { 0.001, 1, 0.9, READING_UNTIMED },
		      { 10, 1, 0.001, READING_UNTIMED } };

	array_each (c, cases) {
		double again_s = c->first_s + c->gap_s;
		struct schedule schedule = { 0 };

		assert_int_equal(schedule_time(&schedule, 0, ns_of(c->first_s)), READING_OK);
		assert_int_equal(
			schedule_time(&schedule, ns_of(again_s), ns_of(again_s + c->second_s)),
			c->status);
	}
}

static void a_span_puts_up_with_a_longer_delay_than_a_rate(void **state)
{
	const struct schedule schedule = { .took_ns = NS_PER_MS };
	const struct pass rate = { .interval_ns = NS_PER_S },
			  span = { .interval_ns = NS_PER_S, .only_counters = true };

	assert_true(schedule_was_delayed(&schedule, 10 * NS_PER_MS, &rate));
	assert_false(schedule_was_delayed(&schedule, 30 * NS_PER_MS, &span));
	assert_true(schedule_was_delayed(&schedule, 60 * NS_PER_MS, &span));
}

/* A switch sends its QoS settings, and a script sets them, some seconds after the link is up. */
static void settings_are_read_again_soon_after_a_change_and_then_ever_more_seldom(void **state)
{
	static const int expected_s[] = { 0, 300, 400, 404, 416, 464, 656, 956 };
	struct pass pass = { .interval_ns = NS_PER_S };
	struct schedule schedule = { 0 };
	size_t count = 0;

	for (int at_s = 0; at_s < 1000; at_s++) {
		pass.now_ns = ns_of(100 + at_s);
		if (at_s == 400)
			schedule.due_ns = 0;
		if (!schedule_due(&schedule, PERIOD_FACTS, &pass))
			continue;
		schedule_note(&schedule, PERIOD_FACTS, 0, &pass, true);
		assert_true(count < ARRAY_SIZE(expected_s));
		assert_int_equal(at_s, expected_s[count++]);
	}
	assert_int_equal(count, ARRAY_SIZE(expected_s));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_tier_keeps_its_pace_at_any_interval),
		cmocka_unit_test(a_slow_rate_is_known_within_a_second_and_then_staggered),
		cmocka_unit_test(a_failing_file_is_retried_rarely_and_recovers),
		cmocka_unit_test(a_last_pass_reads_all_but_what_never_changes),
		cmocka_unit_test(
			settings_are_read_again_soon_after_a_change_and_then_ever_more_seldom),
		cmocka_unit_test(only_an_erratic_call_is_untimed),
		cmocka_unit_test(a_span_puts_up_with_a_longer_delay_than_a_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
