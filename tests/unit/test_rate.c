/* One counter's readings become its rate. */
#include "check.h"
#include "model/rate.h"

#define LINK_MBPS 400000
#define TOP(bits) ((UINT64_C(1) << (bits)) - 1)
#define STEP 40000000000.0 /* what firmware adds to a stepped counter each second */

static const struct counter bytes_64 = { .role = ROLE_TX_BYTES, .bits = 64, .scale = 1 };
static const struct counter packets_32 = { .role = ROLE_TX_PACKETS, .bits = 32, .scale = 1 };
static const struct counter words_32 = { .role = ROLE_TX_BYTES, .bits = 32, .scale = 4 };
static const struct counter errors_32 = { .role = ROLE_RETRANSMITS, .bits = 32, .scale = 1 };
static const struct counter sticky_16 = {
	.role = ROLE_LINK_ERRORS, .bits = 16, .scale = 1, .flags = COUNTER_SATURATES
};
static const struct counter narrow_pma = { .role = ROLE_TX_BYTES,
					   .bits = 32,
					   .scale = 4,
					   .flags = COUNTER_SATURATES | COUNTER_MAYBE_WIDER };
static const struct counter stepped_48 = {
	.role = ROLE_TX_BYTES, .bits = 48, .scale = 1, .flags = COUNTER_STEPPED
};

struct followed {
	const struct counter *counter;
	int link_mbps;
	struct rate_state state;
	struct motion motion;
	struct counter_value value;
};

static struct followed follow(const struct counter *counter)
{
	struct followed followed = { .counter = counter, .link_mbps = LINK_MBPS };

	rate_init(&followed.state, NULL, &followed.value);
	return followed;
}

static enum rate_outcome feed_as(struct followed *followed, double at_s, uint64_t value,
				 enum reading_status status)
{
	struct reading reading = { .value = value, .time_ns = ns_of(100 + at_s), .status = status };

	followed->state.motion = counter_has_motion(followed->counter) ? &followed->motion : NULL;
	return rate_update(followed->counter, &followed->state, &followed->value, &reading,
			   followed->link_mbps);
}

static enum rate_outcome feed(struct followed *followed, double at_s, uint64_t value)
{
	return feed_as(followed, at_s, value, READING_OK);
}

static void a_change_is_a_rise_a_wrap_or_a_reset(void **state)
{
	static const struct {
		const char *label;
		const struct counter *counter;
		uint64_t from, to;
		double span_s;
		uint64_t rise;
		enum rate_outcome outcome;
		int link_mbps;
	} cases[] = {
		{ "a rise", &bytes_64, 1000, 4000, 0.25, 3000, RATE_COUNTED },
		{ "no change", &bytes_64, 1000, 1000, 1, 0, RATE_COUNTED },
		{ "a small rise near the top", &bytes_64, UINT64_MAX - 9, UINT64_MAX - 2, 1, 7,
		  RATE_COUNTED },
		{ "a 64-bit wrap", &bytes_64, UINT64_MAX - 99, 400, 1, 500, RATE_COUNTED },
		{ "a 48-bit wrap", &stepped_48, TOP(48) - 99, 400, 1, 500, RATE_COUNTED },
		{ "a 32-bit wrap of packets", &packets_32, TOP(32) - 99, 400, 1, 500,
		  RATE_COUNTED },
		{ "a 32-bit wrap at line rate", &words_32, 4000000000, 955032704, 1, 1250000000,
		  RATE_COUNTED, 40000 },
		{ "a 32-bit wrap of errors", &errors_32, TOP(32) - 9, 40, 1, 50, RATE_COUNTED },
		{ "a wrap inside a sum of 32-bit counters", &errors_32, TOP(32) + 991, 1040, 1, 50,
		  RATE_COUNTED },
		{ "time for two wraps", &words_32, 0, 1000, 10, 1000, RATE_LOST, 40000 },
		{ "a 64-bit reset", &bytes_64, 5000000000000, 10, 1, 0, RATE_RESET },
		{ "a 48-bit reset", &stepped_48, 5000000000000, 10, 1, 0, RATE_RESET },
		{ "a reset of a few errors", &errors_32, 5000, 0, 1, 0, RATE_RESET },
		{ "a reset of many errors", &errors_32, 4000000000, 0, 1, 0, RATE_RESET },
		{ "a reset of errors within an hour", &errors_32, 5000, 3, 3600, 0, RATE_RESET },
		{ "a reset of errors at an unknown speed", &errors_32, 3000000000, 0, 60, 0,
		  RATE_RESET, ATTR_UNKNOWN },
		{ "a reset of a sum of 32-bit counters", &errors_32, 9000000000, 0, 1, 0,
		  RATE_RESET },
		{ "a reset of a saturating counter", &sticky_16, 65530, 2, 1, 0, RATE_RESET },
		{ "a leap that no link carries", &bytes_64, 0, 900000000000000, 1, 0, RATE_RESET },
		{ "four times the stated speed", &bytes_64, 0, 50000000000, 1, 50000000000,
		  RATE_COUNTED, 100000 },
		{ "reaching saturation", &sticky_16, 65000, 65535, 1, 535, RATE_LOST },
		{ "staying saturated", &sticky_16, 65535, 65535, 1, 0, RATE_LOST },
		{ "a narrow PMA counter that sticks", &narrow_pma, TOP(32) - 5, TOP(32), 1, 5,
		  RATE_LOST },
		{ "a narrow PMA counter that is wide", &narrow_pma, TOP(32) - 5, TOP(32) + 5, 1, 10,
		  RATE_COUNTED },
	};

	array_each (c, cases) {
		struct followed followed = follow(c->counter);

		followed.link_mbps = c->link_mbps ? c->link_mbps : LINK_MBPS;
		assert_int_equal(feed(&followed, 0, c->from), RATE_NONE);
		check_equal(c->label, followed.value.per_s, UNKNOWN);
		check(feed(&followed, c->span_s, c->to) == c->outcome, "%s", c->label);
		check(followed.value.rise == c->rise && followed.value.value == c->to, "%s",
		      c->label);
		check_equal(c->label, followed.value.per_s,
			    c->outcome == RATE_COUNTED ? (double)c->rise / c->span_s : UNKNOWN);
	}
}

static void a_cleared_counter_counts_again(void **state)
{
	struct followed followed = follow(&sticky_16);

	feed(&followed, 0, 65535);
	assert_true(followed.value.saturated);
	assert_int_equal(feed(&followed, 1, 0), RATE_RESET);
	assert_false(followed.value.saturated);
	feed(&followed, 3, 100);
	check_equal("rate", followed.value.per_s, 50);
	assert_int_equal(followed.value.rise, 100);
}

static void a_fast_error_counter_wraps_at_its_own_pace(void **state)
{
	struct followed followed = follow(&errors_32);

	feed(&followed, 0, TOP(32) - 6000000);
	feed(&followed, 1, TOP(32) - 1000000);
	feed(&followed, 2, 3999999);
	check_equal("rate", followed.value.per_s, 5e6);
}

static void a_gauge_has_a_value_but_no_rate_or_reset(void **state)
{
	const struct counter gauge = { .bits = 64, .scale = 1, .flags = COUNTER_GAUGE };
	const uint64_t levels[] = { 10, 500, 3, 0 };
	struct followed followed = follow(&gauge);

	array_each (level, levels) {
		assert_int_equal(feed(&followed, (double)(level - levels), *level), RATE_NONE);
		assert_true(followed.value.known);
		assert_int_equal(followed.value.value, *level);
		assert_int_equal(followed.value.rise, 0);
		check_equal("rate", followed.value.per_s, UNKNOWN);
	}
}

static void a_useless_reading_is_unknown_and_then_bridged(void **state)
{
	static const struct counter false_zero = { .bits = 64,
						   .scale = 1,
						   .flags = COUNTER_FALSE_ZERO };
	static const struct {
		const char *label;
		const struct counter *counter;
		uint64_t value;
		enum reading_status status;
	} cases[] = {
		{ "a failed read", &bytes_64, 0, READING_FAILED },
		{ "all ones", &bytes_64, UINT64_MAX, READING_OK },
		{ "a false zero", &false_zero, 0, READING_OK },
	};

	array_each (c, cases) {
		struct followed followed = follow(c->counter);

		feed(&followed, 0, 100);
		feed(&followed, 1, 200);
		feed_as(&followed, 2, c->value, c->status);
		check(!followed.value.known && isnan(followed.value.per_s), "%s", c->label);
		check(feed(&followed, 5, 1000) == RATE_COUNTED, "%s", c->label);
		check_equal(c->label, followed.value.per_s, 200);
		check_equal(c->label, followed.value.rise, 900);
	}
}

static void an_untimed_reading_counts_without_a_rate(void **state)
{
	struct followed followed = follow(&bytes_64);

	feed(&followed, 0, 0);
	feed_as(&followed, 1, 700, READING_UNTIMED);
	check_equal("rate", followed.value.per_s, UNKNOWN);
	assert_int_equal(followed.value.rise, 700);
}

static void a_reading_that_is_no_newer_changes_nothing(void **state)
{
	struct followed followed = follow(&bytes_64);

	feed(&followed, 0, 0);
	feed(&followed, 1, 700);
	feed(&followed, 1, 900);
	feed(&followed, 0.5, 100);
	check_equal("rate", followed.value.per_s, 700);
	assert_int_equal(followed.value.rise, 700);
}

struct sampling {
	const char *label;
	double interval_s, offset_s;
	const char *jitter; /* a cycle of reads that come 2 ms early (-) or late (+) */
	double error;
};

/* Every rate is right or unknown, and after the first few nearly all are known. */
static void check_steady_steps(const struct sampling *sampling)
{
	struct followed followed = follow(&stepped_48);
	int unknown = 0;

	for (size_t i = 0; i < 100; i++) {
		bool late = sampling->jitter[i % strlen(sampling->jitter)] == '+';
		double at_s = 1 + sampling->offset_s + (double)i * sampling->interval_s +
			      (late ? 0.002 : -0.002);

		feed(&followed, at_s, (uint64_t)(floor(at_s) * STEP));
		if (isnan(followed.value.per_s))
			unknown += i > 5;
		else
			check_near(sampling->label, followed.value.per_s, STEP, sampling->error);
	}
	check(unknown <= 20, "%s: %d unknown", sampling->label, unknown);
}

static void a_stepped_counter_shows_no_sawtooth(void **state)
{
	static const struct sampling cases[] = {
		{ "200 ms", 0.2, 0.1, "+", 1e-9 },
		{ "200 ms on the refresh", 0.2, 0, "+--", 1e-9 },
		{ "700 ms", 0.7, 0.05, "+", 1e-9 },
		{ "1 s between refreshes", 1, 0.5, "+--+-", 1e-9 },
		{ "1 s that drifts", 1.02, 0.5, "+", 1e-9 },
		{ "1.5 s", 1.5, 0.2, "+-", 1e-9 },
		{ "5 s", 5, 0.5, "+-", 1e-9 },
	};

	array_each (c, cases)
		check_steady_steps(c);
}

static void reads_that_straddle_the_refresh_make_no_spike(void **state)
{
	static const struct sampling cases[] = {
		{ "1 s, early now and then", 1, 0, "++++-+++++", 1e-9 },
		{ "1 s, late now and then", 1, 0, "----+-+---", 1e-9 },
		{ "2 s, late now and then", 2, 0, "----+-----", 1e-9 },
	};

	array_each (c, cases)
		check_steady_steps(c);
}

static void a_counter_that_is_not_stepped_after_all_is_not_understated(void **state)
{
	struct followed followed = follow(&stepped_48);

	feed(&followed, 0, 0);
	feed(&followed, 0.2, (uint64_t)(STEP * 0.2));
	assert_true(isnan(followed.value.per_s));
	feed(&followed, 0.4, (uint64_t)(STEP * 0.4));
	assert_true(fabs(followed.value.per_s / STEP - 1) < 1e-6);
}

/* Reads are due every interval_s. Those that fall into a pause are made once, at its end. */
static void check_pause(double interval_s, double from_s, double pause_s, bool is_stepped)
{
	struct followed followed = follow(&stepped_48);
	double last_s = 0;

	for (int i = 1; i * interval_s < 8; i++) {
		double at_s = i * interval_s + 0.013;

		if (at_s >= from_s && at_s < from_s + pause_s)
			at_s = from_s + pause_s;
		if (at_s < last_s + interval_s / 2)
			continue;
		last_s = at_s;
		feed(&followed, at_s, (uint64_t)((is_stepped ? floor(at_s) : at_s) * STEP));
		/* A counter that is not stepped is taken for one within 5% of a second. */
		check(!(fabs(followed.value.per_s / STEP - 1) > (is_stepped ? 1e-9 : 0.051)),
		      "every %g s, with a pause of %g s from %g s: %g times the rate at %g s",
		      interval_s, pause_s, from_s, followed.value.per_s / STEP, at_s);
	}
	assert_false(isnan(followed.value.per_s));
}

static void a_pause_of_ours_makes_no_spike_and_no_dip(void **state)
{
	for (int from = 0; from < 50; from++)
		for (int pause = 1; pause < 100; pause++) {
			check_pause(0.2, 3.001 + from * 0.02, pause * 0.02, true);
			check_pause(0.5, 3.001 + from * 0.02, pause * 0.02, true);
			check_pause(0.2, 3.001 + from * 0.02, pause * 0.02, false);
		}
}

static void the_rate_after_a_pause_owes_nothing_to_earlier_pauses(void **state)
{
	struct followed followed = follow(&stepped_48);
	double at_s = 0.1;

	/* A pause every two minutes, and the last of them at a tenth of the traffic. */
	for (int i = 1; i <= 4 * 600; i++) {
		at_s += i % 600 ? 0.2 : 1.6;
		feed(&followed, at_s,
		     (uint64_t)((floor(at_s) - 0.9 * MAX(floor(at_s) - 400, 0)) * STEP));
	}
	check(!(followed.value.per_s > 0.13 * STEP), "%g", followed.value.per_s / STEP);
}

static void a_narrow_counter_that_has_wrapped_is_unknown_where_it_may_wrap_twice(void **state)
{
	struct followed followed = follow(&narrow_pma);

	/* 40 Gb/s is 6.25e9 words in 5 s, of which 32 bits show a steady but wrong part. */
	followed.link_mbps = 40000;
	for (uint64_t i = 0; i < 8; i++) {
		feed(&followed, 5.0 * (double)i, i * 6250000000 & TOP(32));
		assert_true(i < 3 || isnan(followed.value.per_s));
	}
}

static void a_stepped_counter_follows_a_real_change(void **state)
{
	static const double intervals_s[] = { 0.2, 1 }, factors[] = { 0, 0.5, 2 };

	array_each (interval_s, intervals_s) {
		array_each (factor, factors) {
			struct followed followed = follow(&stepped_48);

			for (int i = 0; i * *interval_s < 12.9; i++) {
				double at_s = 0.5 + i * *interval_s, steps = floor(at_s);

				feed(&followed, at_s,
				     (uint64_t)((MIN(steps, 10) + MAX(steps - 10, 0) * *factor) *
						STEP / 2));
			}
			check_equal("rate", followed.value.per_s, *factor * STEP / 2);
		}
	}
}

static void a_late_read_that_catches_two_refreshes_does_not_double_the_rate(void **state)
{
	for (int late_ms = 6; late_ms < 995; late_ms++) {
		struct followed followed = follow(&stepped_48);

		feed(&followed, 0.999, 0);
		feed(&followed, 1.999 + late_ms / 1e3, (uint64_t)(2 * STEP));
		check_equal("rate", followed.value.per_s, UNKNOWN);
	}
}

static void a_stepped_counter_that_stops_does_not_show_its_old_rate(void **state)
{
	struct followed followed = follow(&stepped_48);

	for (int i = 0; i < 8; i++) {
		feed(&followed, i + 0.5, (uint64_t)(MIN(i, 5) * STEP));
		check_equal("rate", followed.value.per_s,
			    (i == 0 || i == 6 ? UNKNOWN
			     : i < 6	      ? STEP
					      : 0));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_change_is_a_rise_a_wrap_or_a_reset),
		cmocka_unit_test(a_cleared_counter_counts_again),
		cmocka_unit_test(a_fast_error_counter_wraps_at_its_own_pace),
		cmocka_unit_test(a_gauge_has_a_value_but_no_rate_or_reset),
		cmocka_unit_test(a_useless_reading_is_unknown_and_then_bridged),
		cmocka_unit_test(an_untimed_reading_counts_without_a_rate),
		cmocka_unit_test(a_reading_that_is_no_newer_changes_nothing),
		cmocka_unit_test(a_stepped_counter_shows_no_sawtooth),
		cmocka_unit_test(
			a_narrow_counter_that_has_wrapped_is_unknown_where_it_may_wrap_twice),
		cmocka_unit_test(a_counter_that_is_not_stepped_after_all_is_not_understated),
		cmocka_unit_test(reads_that_straddle_the_refresh_make_no_spike),
		cmocka_unit_test(a_pause_of_ours_makes_no_spike_and_no_dip),
		cmocka_unit_test(the_rate_after_a_pause_owes_nothing_to_earlier_pauses),
		cmocka_unit_test(a_stepped_counter_follows_a_real_change),
		cmocka_unit_test(a_late_read_that_catches_two_refreshes_does_not_double_the_rate),
		cmocka_unit_test(a_stepped_counter_that_stops_does_not_show_its_old_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
