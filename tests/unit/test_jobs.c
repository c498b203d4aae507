/* A few seeds of each kind of simulated cluster. make bench scores hundreds. */
#include "check.h"
#include "job_sim.h"
#include "util/ranges.h"

#define SEEDS 2

static void healthy_clusters_are_left_alone(void **state)
{
	for (enum work work = WORK_PLAIN; work <= WORK_STORAGE; work++) {
		for (int seed = 1; seed <= SEEDS; seed++) {
			struct outcome outcome = job_sim_run(
				seed,
				(struct scenario){ .work = work, .is_read_slowly = seed == SEEDS },
				false);

			check(!outcome.warned && !outcome.accused && (work || outcome.jobs_right),
			      "work %d, seed %d", work, seed);
		}
	}
}

static void each_trouble_is_found_and_only_the_culprit_named(void **state)
{
	static const struct scenario cases[] = {
		{ TROUBLE_SLOW_RAIL },
		{ TROUBLE_SLOW_RAIL, EVIDENCE_LOCAL },
		{ TROUBLE_SLOW_RAIL, EVIDENCE_ON_TWO_HOSTS },
		{ TROUBLE_SLOW_HOST },
		{ TROUBLE_SLOW_HOST, EVIDENCE_OF_GPU },
		{ TROUBLE_SLOW_HOST, .work = WORK_SHARDED },
		{ TROUBLE_SLOW_HOST, .work = WORK_EXPERTS, .is_read_slowly = true },
		{ TROUBLE_SLOW_HOST, .work = WORK_PIPELINE, .is_read_slowly = true },
		{ TROUBLE_STALL },
		{ TROUBLE_STALL, EVIDENCE_OF_GPU },
		{ TROUBLE_STALL, EVIDENCE_LOCAL },
		{ TROUBLE_STALL, EVIDENCE_ON_EVERY_HOST },
	};

	array_each (c, cases) {
		for (int seed = 1; seed <= SEEDS; seed++) {
			struct outcome outcome = job_sim_run(seed, *c, false);
			bool has_culprit = c->evidence && c->evidence != EVIDENCE_ON_EVERY_HOST;

			check(outcome.found && !outcome.misjudged &&
				      outcome.accused == has_culprit &&
				      outcome.right_suspect == has_culprit,
			      "case %d, seed %d", (int)(c - cases), seed);
		}
	}
}

/* In these seeds, the job rests for a few seconds some 20 s before a GPU gets hot. */
static void a_slowdown_is_not_dated_from_an_earlier_pause(void **state)
{
	static const int seeds[] = { 207, 210 };

	array_each (seed, seeds) {
		struct outcome outcome = job_sim_run(
			*seed, (struct scenario){ TROUBLE_SLOW_HOST, EVIDENCE_OF_GPU }, false);

		check(outcome.right_suspect, "seed %d", *seed);
	}
}

/* In these seeds, one host reads its pace across the rollouts, and the others between them. */
static void one_hosts_reading_does_not_slow_a_job(void **state)
{
	for (int seed = 2; seed <= 3; seed++)
		check(!job_sim_run(seed, (struct scenario){ .work = WORK_REINFORCEMENT }, false)
			       .warned,
		      "seed %d", seed);
}

static void a_list_of_names_reads_back_as_they_were(void **state)
{
	static const char *const lists[] = { "gpu[01-16]",	   "gpu[8-11,13],login",
					     "a1,b[001-002,010]x", "r1n[1-2],r2n1",
					     "n[099-101]",	   "node12345678901234567890" };

	array_each (list, lists) {
		struct buffer text = { 0 };
		strings names = { 0 };

		for (const char *rest = *list; *rest; rest += *rest == ',') {
			size_t length = ranges_item_length(rest, ",");
			char item[64] = "";

			memcpy(item, rest, length);
			assert_int_equal(ranges_expand(item, BRACKETS_ARE_NUMBERS, &names, NULL),
					 0);
			rest += length;
		}
		ranges_put(&text, (const char **)names.items, names.count);
		assert_string_equal(buffer_string(&text), *list);
		strings_free(&names);
		buffer_free(&text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(healthy_clusters_are_left_alone),
		cmocka_unit_test(each_trouble_is_found_and_only_the_culprit_named),
		cmocka_unit_test(a_slowdown_is_not_dated_from_an_earlier_pause),
		cmocka_unit_test(one_hosts_reading_does_not_slow_a_job),
		cmocka_unit_test(a_list_of_names_reads_back_as_they_were),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
