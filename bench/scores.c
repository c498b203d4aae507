/*
 * scores [RUNS [FIRST_SEED [NAME]]]: the verdicts on simulated clusters, in the rows whose names
 * hold NAME. It fails if a row misses its goal. One run prints its reports.
 */
#include "../tests/unit/job_sim.h"

#include <stdio.h>

/*
 * The shares of the runs that must be found, that may warn falsely, and that must name a culprit.
 */
#define LEAST_FOUND 0.95
#define LEAST_FOUND_IN_PLAIN_TRAINING 0.99
#define MOST_FALSE 0.01

#define AT_BOTH_RATES(name, ...)                                                                   \
	{ name, { __VA_ARGS__ } },                                                                 \
	{                                                                                          \
		name ", at 1 s",                                                                   \
		{                                                                                  \
			__VA_ARGS__, .is_read_slowly = true                                        \
		}                                                                                  \
	}

static const struct row {
	const char *name;
	struct scenario scenario;
} rows[] = {
	AT_BOTH_RATES("healthy", TROUBLE_NONE),
	{ "slow rail, bytes alone", { TROUBLE_SLOW_RAIL } },
	{ "slow rail, local evidence", { TROUBLE_SLOW_RAIL, EVIDENCE_LOCAL } },
	{ "slow rail, on two hosts", { TROUBLE_SLOW_RAIL, EVIDENCE_ON_TWO_HOSTS } },
	{ "steps 20% longer or more", { TROUBLE_SLOW_HOST } },
	{ "longer steps, a hot GPU", { TROUBLE_SLOW_HOST, EVIDENCE_OF_GPU } },
	{ "longer steps, two hot GPUs", { TROUBLE_SLOW_HOST, EVIDENCE_ON_TWO_HOSTS } },
	{ "stall, an idle GPU", { TROUBLE_STALL, EVIDENCE_OF_GPU } },
	{ "stall, no evidence", { TROUBLE_STALL } },
	{ "stall, local evidence", { TROUBLE_STALL, EVIDENCE_LOCAL } },
	{ "stall, on two hosts", { TROUBLE_STALL, EVIDENCE_ON_TWO_HOSTS } },
	{ "stall, on every host", { TROUBLE_STALL, EVIDENCE_ON_EVERY_HOST } },
	AT_BOTH_RATES("FSDP, healthy", .work = WORK_SHARDED),
	AT_BOTH_RATES("FSDP, slowed", TROUBLE_SLOW_HOST, .work = WORK_SHARDED),
	AT_BOTH_RATES("MoE, healthy", .work = WORK_EXPERTS),
	AT_BOTH_RATES("MoE, slowed", TROUBLE_SLOW_HOST, .work = WORK_EXPERTS),
	AT_BOTH_RATES("pipeline, healthy", .work = WORK_PIPELINE),
	AT_BOTH_RATES("pipeline, slowed", TROUBLE_SLOW_HOST, .work = WORK_PIPELINE),
	AT_BOTH_RATES("inference", .work = WORK_INFERENCE),
	AT_BOTH_RATES("reinforcement", .work = WORK_REINFORCEMENT),
	AT_BOTH_RATES("storage", .work = WORK_STORAGE),
};

static bool meets_goals(const struct row *row, uint64_t runs, uint64_t first_seed)
{
	const struct scenario *scenario = &row->scenario;
	bool has_culprit = scenario->evidence && scenario->evidence != EVIDENCE_ON_EVERY_HOST,
	     is_met;
	double least =
		(scenario->work ? LEAST_FOUND : LEAST_FOUND_IN_PLAIN_TRAINING) * (double)runs;
	unsigned int found = 0, misjudged = 0, accused = 0, right = 0, jobs_right = 0;

	for (uint64_t seed = first_seed; seed < first_seed + runs; seed++) {
		struct outcome outcome = job_sim_run(seed, *scenario, runs == 1);
		bool cried_wolf = scenario->trouble ? outcome.misjudged : outcome.warned;
		bool is_missed = scenario->trouble && !outcome.found;
		bool suspect_is_off = outcome.right_suspect != (outcome.accused || has_culprit);

		found += outcome.found;
		misjudged += cried_wolf;
		accused += outcome.accused;
		right += outcome.right_suspect;
		jobs_right += outcome.jobs_right;
		if (cried_wolf || is_missed || suspect_is_off)
			fprintf(stderr, "  seed %llu:%s%s%s\n", (unsigned long long)seed,
				cried_wolf ? " false" : "", suspect_is_off ? " suspect" : "",
				is_missed ? " missed" : "");
	}
	is_met = misjudged <= ceil(MOST_FALSE * (double)runs) && accused == right &&
		 (!scenario->trouble || found >= floor(least)) &&
		 (!has_culprit || right >= floor(least));
	printf("%-28s %5llu %6u %8u %8u %6u %6u%s\n", row->name, (unsigned long long)runs, found,
	       misjudged, accused, right, jobs_right, is_met ? "" : "  MISSED");
	fflush(stdout);
	return is_met;
}

int main(int argc, char **argv)
{
	bool is_met = true;

	printf("%-28s %5s %6s %8s %8s %6s %6s\n%-28s %5s %6s %8s %8s %6s %6s\n", "", "", "",
	       "false", "with a", "right", "jobs", "", "runs", "found", "warning", "suspect", "one",
	       "right");
	array_each (row, rows)
		if (argc <= 3 || strstr(row->name, argv[3]))
			is_met &= meets_goals(row, argc > 1 ? strtoull(argv[1], NULL, 10) : 200,
					      argc > 2 ? strtoull(argv[2], NULL, 10) : 1);
	return !is_met;
}
