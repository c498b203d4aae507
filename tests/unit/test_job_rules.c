/*
 * Each threshold in jobs/thresholds.h from both sides, and each verdict and clue. The thresholds of
 * timing and weighing clues are in test_attribution.c. bench/thresholds.py checks that none is left
 * out.
 */
#include "check.h"
#include "job_scene.h"
#include "jobs/step_detector.h"

/* clang-format off */
#define STEPS(for_s, step_s, ...) { for_s, step_s, __VA_ARGS__ }
#define LEVEL(for_s, rate, ...) { for_s, 1, 1, rate, __VA_ARGS__ }
#define SILENCE(for_s, ...) { for_s, 0, __VA_ARGS__ }
#define SLOWS { STEPS(30, 1), STEPS(40, 1.3) }
#define HANGS { STEPS(20, 1), SILENCE(40) }
#define NONE SIZE_MAX

static const struct scene plain_causes[] = {
	{ "TCP at 150 Mb/s", "rdma_unused", { SILENCE(20, .tcp_gbps = 0.15) } },
	{ "TCP at 70 Mb/s", "", { SILENCE(20, .tcp_gbps = 0.07) }, .jobs = NONE },
	{ "TCP beside busy rails", "", { STEPS(20, 1, .tcp_gbps = 20) } },
	{ "one rail of two", "rails_unused (info)", { STEPS(20, 1, .rail_1_bytes = 1e-9) } },
	{ "a rail with a small share", "", { STEPS(20, 1, .rail_1_bytes = 0.05) } },
	{ "95% of the link", "link_full (info)", { LEVEL(20, 380) } },
	{ "95% of the link, one way", "link_full (info)", { LEVEL(20, 380, .received = 0.001) } },
	{ "85% of the link", "", { LEVEL(20, 340) } },
};

static const struct scene paces[] = {
	{ "9% longer", "", { STEPS(30, 1), STEPS(40, 1.09) } },
	{ "18% longer", "job_slowed", { STEPS(30, 1), STEPS(40, 1.18) } },
	{ "longer for 14 s", "", { STEPS(30, 1), STEPS(14.3, 1.3), STEPS(30, 1) } },
	{ "longer for 30 s, and over within 20 s", "job_slowed (ended)", { STEPS(30, 1), STEPS(29.9, 1.3), STEPS(20, 1) } },
	{ "a checkpoint as it slows", "job_slowed", { STEPS(30, 1), STEPS(6.5, 1.3), SILENCE(20), STEPS(40, 1.3) } },
	{ "an evaluation with half the bytes", "", { STEPS(40, 1), STEPS(40, 1, 0.2), STEPS(30, 1) } },
	{ "a quicker spell", "", { STEPS(60, 1), STEPS(30, 0.7), STEPS(40, 1) } },
	{ "level traffic falls by a fifth", "job_slowed", { LEVEL(30, 200), LEVEL(40, 160) } },
	{ "hidden steps, read each second", "job_slowed", { STEPS(80, 2.3), STEPS(90, 2.9) }, .interval_s = 1 },
	{ "read each 15 s", "job_slowed", { STEPS(900, 2.3), STEPS(600, 2.9) }, .interval_s = 15 },
	{ "read each minute", "job_slowed", { STEPS(1800, 7), STEPS(1800, 9) }, .interval_s = 60 },
	{ "long steps, read each 15 s", "", { STEPS(7200, 25) }, .interval_s = 15 },
	{ "steps a quarter apart are two jobs", "", { STEPS(30, 1) }, { ODD_STEP, 0, 1.25 }, .jobs = 2 },
};

static const struct scene stalls[] = {
	{ "quiet for 25 s", "", { STEPS(20, 1), SILENCE(25) } },
	{ "quiet for 35 s", "job_stalled", { STEPS(20, 1), SILENCE(35) } },
	{ "quiet for four long steps", "", { STEPS(81, 10), SILENCE(40) } },
	{ "quiet for six long steps", "job_stalled", { STEPS(81, 10), SILENCE(60) } },
	{ "quiet for six minutes, read each minute", "job_stalled", { STEPS(900, 2), SILENCE(420) }, .interval_s = 60 },
	{ "a pause that ends, and a longer one", "job_stalled (info) (ended)", { STEPS(20, 1), SILENCE(40), STEPS(20, 1), SILENCE(70) } },
	{ "over twice the longest pause", "job_stalled", { STEPS(20, 1), SILENCE(25), STEPS(20, 1), SILENCE(60) } },
	{ "a checkpoint on the netdev", "", { STEPS(20, 1), SILENCE(60, .tcp_gbps = 5) } },
	{ "chatter goes on", "job_stalled", { STEPS(20, 1), LEVEL(40, 0.07) } },
	{ "a trickle goes on", "", { STEPS(20, 1), LEVEL(40, 0.15) } },
	{ "without processes, for eight minutes", "job_stalled (info)", { LEVEL(20, 200), SILENCE(480) }, .interval_s = 1, .hides_ranks = true },
	{ "without processes, for 14 minutes", "job_stalled (info) (ended)", { LEVEL(20, 200), SILENCE(840) }, .interval_s = 1, .hides_ranks = true },
	{ "a rate that wanders a little", "job_stalled", { LEVEL(40, 100, 0.015), SILENCE(40) }, .hosts = 1, .interval_s = 1 },
	{ "a rate that wanders more", "", { LEVEL(40, 100, 0.03), SILENCE(40) }, .hosts = 1, .interval_s = 1 },
	{ "the same, on hosts in lockstep", "job_stalled", { LEVEL(60, 100, 0.03), SILENCE(40) }, .interval_s = 1 },
	{ "storage", "", { LEVEL(40, 100, .received = 0.3), SILENCE(40) } },
	{ "other work for a minute", "job_stalled", { LEVEL(200, 100), LEVEL(60, 154, .received = 0.3), SILENCE(40) }, .interval_s = 1 },
	{ "other work for two minutes", "", { LEVEL(200, 100), LEVEL(130, 154, .received = 0.3), SILENCE(40) }, .interval_s = 1 },
	{ "tensor cores at 15%", "", HANGS, { ODD_GPU_TENSOR, 20, 15, 15, 50 } },
	{ "tensor cores at 7%", "job_stalled", HANGS, { ODD_GPU_TENSOR, 20, 7, 7, 50 } },
};

static const struct scene rails[] = {
	{ "at 85%", "", { STEPS(40, 2, 0.8, .rail_1_speed = 0.85) }, .interval_s = 0.05 },
	{ "at 70%", "slow_rail", { STEPS(40, 2, 0.8, .rail_1_speed = 0.7) }, .interval_s = 0.05 },
	{ "at 70%, read each second", "", { STEPS(120, 10, 5, .rail_1_speed = 0.7) }, .interval_s = 1 },
	{ "for 7 s", "", { STEPS(20, 1), STEPS(7, 1, .rail_1_speed = 0.5), STEPS(20, 1) } },
	{ "for 18 s, and over within 20 s", "slow_rail (ended)", { STEPS(20, 1), STEPS(18, 1, .rail_1_speed = 0.5), STEPS(20, 1) } },
	{ "more bytes, and a rest of 4%", "slow_rail", { STEPS(25, 1, .rail_1_speed = 0.6, .rail_1_bytes = 1.44) }, .hosts = 2, .interval_s = 0.01 },
	{ "more bytes, and a rest of 2%", "", { STEPS(25, 1, .rail_1_speed = 0.6, .rail_1_bytes = 1.47) }, .hosts = 2, .interval_s = 0.01 },
};

static const struct scene suspects[] = {
	{ "a rank that lacks a CPU", "job_slowed n1", SLOWS, { ODD_RUN_QUEUE, 30, 0.3, 0 } },
	{ "a rank that waits a little", "job_slowed", SLOWS, { ODD_RUN_QUEUE, 30, 0.14, 0 } },
	{ "a rank that waits for a moment", "job_slowed", SLOWS, { ODD_RUN_QUEUE, 67.5, 1, 0 } },
	{ "four times the others' wait", "job_slowed n1", SLOWS, { ODD_RUN_QUEUE, 30, 0.6, 0.15 } },
	{ "twice the others' wait", "job_slowed", SLOWS, { ODD_RUN_QUEUE, 30, 0.6, 0.3 } },
	{ "a rank that has always waited", "job_slowed", SLOWS, { ODD_RUN_QUEUE, 0, 0.6, 0 } },
	{ "a quota", "job_slowed n1", SLOWS, { ODD_THROTTLED, 30, 0.5, 0 } },
	{ "a quota on one of two hosts", "job_slowed n1", SLOWS, { ODD_THROTTLED, 30, 0.5, 0 }, .hosts = 2 },
	{ "a slow disk", "job_slowed n1", SLOWS, { ODD_IO_PRESSURE, 30, 0.5, 0 } },
	{ "a rank that sleeps", "job_slowed n1", SLOWS, { ODD_SLEEP, 30, 0.34, 0 } },
	{ "another user's rank that sleeps", "job_slowed n1", SLOWS, { ODD_HIDDEN_SLEEP, 30, 0.34, 0 } },
	{ "a rank that has always slept", "job_slowed", SLOWS, { ODD_SLEEP, 0, 0.34, 0 } },
	{ "a hung rank", "job_stalled n1", HANGS, { ODD_SLEEP, 20, 1, 0 } },
	{ "one of two ranks", "job_stalled", HANGS, { ODD_SLEEP, 20, 1, 0 }, .hosts = 2 },
	{ "a rank that hung before we came", "job_stalled n1 (info)", { SILENCE(35) }, { ODD_SLEEP, 0, 1, 0 } },
	{ "a rank that saved a file", "job_stalled (info) (ended)", { STEPS(20, 1), SILENCE(40), STEPS(20, 1) }, { ODD_SLEEP, 20, 1, 0 } },
	{ "in the kernel for four minutes", "job_stalled", { LEVEL(20, 200), SILENCE(240) }, { ODD_IN_KERNEL, 20, 1, 0 }, .interval_s = 1 },
	{ "in the kernel for six minutes", "job_stalled n1", { LEVEL(20, 200), SILENCE(360) }, { ODD_IN_KERNEL, 20, 1, 0 }, .interval_s = 1 },
	{ "an idle GPU beside spinning ones", "job_stalled n1", HANGS, { ODD_GPU_BUSY, 20, 0, 90, 100 } },
	{ "an idle GPU beside half-busy ones", "job_stalled", HANGS, { ODD_GPU_BUSY, 20, 0, 60, 100 } },
	{ "a clock that fell", "job_slowed n1", SLOWS, { ODD_GPU_CLOCK, 30, 1300, 1900, 1900 } },
	{ "all clocks fell", "job_slowed", SLOWS, { ODD_GPU_CLOCK, 30, 1300, 1400, 1900 } },
	{ "tensor cores that stay as busy", "job_slowed n1", SLOWS, { ODD_GPU_TENSOR, 30, 52, 40, 52 } },
	{ "tensor cores that all wait", "job_slowed", SLOWS, { ODD_GPU_TENSOR, 30, 40, 40, 52 } },
	{ "a pipeline's host, twice as slow", "slow_host n1", { STEPS(110, 6, 0.02, .transfers = 8) }, { ODD_GAPS, 0, 2.2, 1 }, .interval_s = 0.02 },
	{ "a pipeline's host, 30% slower", "", { STEPS(110, 6, 0.02, .transfers = 8) }, { ODD_GAPS, 0, 1.3, 1 }, .interval_s = 0.02 },
};
/* clang-format on */

static void play_all(const struct scene *scenes, size_t count)
{
	size_t wrong = 0;

	for (const struct scene *scene = scenes; scene < scenes + count; scene++) {
		struct buffer said = { 0 };
		size_t jobs = scene_play(scene, &said);

		if (strcmp(buffer_string(&said), scene->expected) != 0 ||
		    jobs != (scene->jobs == NONE ? 0 : MAX(scene->jobs, 1))) {
			print_error("%s: '%s', in %zu jobs\n", scene->name, buffer_string(&said),
				    jobs);
			wrong++;
		}
		buffer_free(&said);
	}
	assert_int_equal(wrong, 0);
}

static void the_plain_causes_are_named(void **state)
{
	play_all(plain_causes, ARRAY_SIZE(plain_causes));
}

static void a_lasting_fall_in_throughput_is_a_slowdown(void **state)
{
	play_all(paces, ARRAY_SIZE(paces));
}

static void only_synchronous_work_stalls(void **state)
{
	play_all(stalls, ARRAY_SIZE(stalls));
}

static void a_rail_is_slow_only_where_the_reads_show_it(void **state)
{
	play_all(rails, ARRAY_SIZE(rails));
}

static void the_odd_host_is_named(void **state)
{
	play_all(suspects, ARRAY_SIZE(suspects));
}

/* The step detector alone */

#define READ_S 0.01

static void add_steps(struct traffic_history *history, int count, double gap_s, double burst_s)
{
	for (int i = 0; i < count; i++) {
		assert_int_equal(traffic_history_add(history, gap_s, 0), 0);
		assert_int_equal(traffic_history_add(history, burst_s, burst_s * 1e11), 0);
	}
}

static double step_s_of(struct traffic_history *history, double resolution_s)
{
	double step_s = step_find(history, resolution_s).time_s;

	vec_free(&history->points);
	return step_s;
}

static void four_steps_are_enough(void **state)
{
	struct traffic_history history = { 0 };

	add_steps(&history, 4, 0.6, 0.4);
	check(fabs(step_find(&history, READ_S).bytes / 4e10 - 1) < 0.01, "bytes");
	check(fabs(step_s_of(&history, READ_S) - 1) < 0.01, "time");
}

static void random_traffic_rarely_shows_a_step(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int found = 0;

	for (int run = 0; run < 100; run++) {
		struct traffic_history history = { 0 };

		for (int i = 0; i < 100; i++)
			add_steps(&history, 1, 0.1 + erand48(seed), 0.1 + 0.5 * erand48(seed));
		found += step_s_of(&history, READ_S) > 0;
	}
	check(found <= 15, "%d of 100", found);
}

static double step_s_read_each_second(double step_s)
{
	struct traffic_history history = { 0 };

	for (int second = 0; second < 120; second++)
		assert_int_equal(traffic_history_add(&history, 1,
						     1e9 * (floor((second + 1) / step_s) -
							    floor(second / step_s))),
				 0);
	return step_s_of(&history, 1);
}

static void slow_reads_show_the_true_step_or_none(void **state)
{
	for (int tenths = 11; tenths < 80; tenths++) {
		double step_s = tenths / 10.0, found_s = step_s_read_each_second(step_s);

		check(fabs(found_s - step_s) <= 0.6 || (found_s == 0 && step_s < 4.5),
		      "%g s as %g s", step_s, found_s);
		check(step_s > 2.5 || found_s == 0, "%g s as %g s", step_s, found_s);
	}
}

static double step_s_in_cycles(int steps, double rest_s)
{
	struct traffic_history history = { 0 };

	for (int cycle = 0; cycle < 5; cycle++) {
		add_steps(&history, 1, rest_s + 1.6, 0.4);
		add_steps(&history, steps - 1, 1.6, 0.4);
	}
	return step_s_of(&history, READ_S);
}

static void a_cycle_of_minutes_is_steps_and_a_checkpoint(void **state)
{
	check(fabs(step_s_in_cycles(10, 25) - 45) < 1, "microbatches");
	check(fabs(step_s_in_cycles(20, 50) - 2) < 0.1, "checkpoints");
}

static void a_step_outlives_some_searches_that_miss_it(void **state)
{
	struct traffic_history history = { 0 };
	struct step_detector detector = { .votes = 0 };
	int searches = 0;

	for (int step = 0; step < 200; step++) {
		add_steps(&history, 1, 0.6, 0.4);
		step_detector_update(&detector, &history, READ_S, false);
	}
	for (; detector.step.bytes > 0 && searches < 50; searches++) {
		assert_int_equal(traffic_history_add(&history, 700, 1e13), 0);
		step_detector_update(&detector, &history, READ_S, false);
	}
	assert_in_range(searches, 6, 11);
	vec_free(&history.points);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(four_steps_are_enough),
		cmocka_unit_test(random_traffic_rarely_shows_a_step),
		cmocka_unit_test(slow_reads_show_the_true_step_or_none),
		cmocka_unit_test(a_cycle_of_minutes_is_steps_and_a_checkpoint),
		cmocka_unit_test(a_step_outlives_some_searches_that_miss_it),
		cmocka_unit_test(the_plain_causes_are_named),
		cmocka_unit_test(a_lasting_fall_in_throughput_is_a_slowdown),
		cmocka_unit_test(only_synchronous_work_stalls),
		cmocka_unit_test(a_rail_is_slow_only_where_the_reads_show_it),
		cmocka_unit_test(the_odd_host_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
