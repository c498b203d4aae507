/*
 * Clues from comparing a job's ranks, and its GPUs, with each other. Each measure is a share of the
 * time or of the baseline. The odd ones are the few whose measure has risen, and is far above that
 * of all the rest.
 *
 * For example, since a job slowed, the share of the time that its four ranks wait for a CPU has
 * risen by 0.02, 0.03, 0.05 and 0.60. The last is odd. Had all four risen by 0.5, none would be.
 */
#include "health/alarm.h"
#include "jobs/clues.h"
#include "util/text.h"

struct measured {
	struct clue clue; /* whose evidence still lacks the value of the rest */
	double value;	  /* what is compared */
	double rise;	  /* since the baseline */
};

struct comparison {
	const struct reviewed_job *job;
	int64_t onset_ns;
	VEC(struct measured) all;
	clues *list;
	bool failed;
};

static int highest_first(const void *left, const void *right)
{
	const struct measured *a = left, *b = right;

	return a->value != b->value ? COMPARE(b->value, a->value)
				    : COMPARE(a->clue.host, b->clue.host);
}

/* Add the odd ones among what was measured, if they are no more than most. Returns their number. */
static size_t pick(struct comparison *at, size_t most)
{
	struct measured *all = at->all.items;
	size_t count = at->all.count, odd = 0;

	vec_sort(&at->all, highest_first);
	for (size_t i = 1; i < count && i <= most && !odd && all[i - 1].rise >= ALIKE_WITHIN; i++)
		if (all[i - 1].value >= OUTNUMBERED_BY * all[i].value)
			odd = i;
	for (size_t i = 0; i < odd; i++) {
		all[i].clue.finding.evidence[3] = all[odd].clue.finding.evidence[2];
		at->failed |= vec_push(at->list, all[i].clue) != 0;
	}
	at->all.count = 0;
	return odd;
}

/* Ranks */

static bool is_compared(const struct job_host *host, const struct rank *rank)
{
	return host->is_read && host->workload->ranks.known && rank->gone_ns == NEVER &&
	       rank->asleep.seen_s >= TREND_S && rank_counts(&host->workload->ranks, rank);
}

static void add_rank(struct comparison *at, const struct job_host *host, const struct rank *rank,
		     enum rule_id rule, const char *name, struct trend trend)
{
	struct measured own = { { host,
				  FINDING(rule, NO_COUNTER, (double)rank->pid,
					  rank->number >= 0 ? (double)rank->number : UNKNOWN,
					  roundf(100 * trend.recent) / 100),
				  at->onset_ns, .process = rank },
				.rise = trend.recent - trend.baseline };

	/* A channel is seen only once a second, so its rise alone could be chance. */
	own.value = rule == RULE_RANK_UNLIKE ? trend.recent : own.rise;
	text_copy(own.clue.finding.names, sizeof(own.clue.finding.names), name);
	at->failed |= vec_push(&at->all, own) != 0;
}

static void compare_times(struct comparison *at)
{
	static const struct {
		enum rank_time time;
		enum rule_id rule;
		const char *name;
	} measures[] = { { RANK_THROTTLED, RULE_RANK_THROTTLED, "" },
			 { RANK_IN_RUN_QUEUE, RULE_RANK_LACKS_CPU, "" },
			 { RANK_CPU_PRESSURE, RULE_RANK_UNDER_PRESSURE, "a CPU" },
			 { RANK_MEMORY_PRESSURE, RULE_RANK_UNDER_PRESSURE, "memory" },
			 { RANK_IO_PRESSURE, RULE_RANK_UNDER_PRESSURE, "I/O" } };

	array_each (measure, measures) {
		vec_each (host, &at->job->hosts)
			vec_each (rank, &host->workload->ranks.all)
				if (is_compared(host, rank) &&
				    rank->times[measure->time].learnt_s > 0)
					add_rank(at, host, rank, measure->rule, measure->name,
						 rank->times[measure->time]);
		pick(at, at->all.count / 2);
	}
}

/* A name of NULL stands for sleep of any kind, which is all that another user's process shows. */
static bool compare_channel(struct comparison *at, const char *name)
{
	char words[WAIT_CHANNEL_SIZE + 16] = "asleep";

	if (name)
		stpcpy(stpcpy(words, strcmp(name, RANK_RUNNING) ? "asleep in " : ""), name);
	vec_each (host, &at->job->hosts) {
		vec_each (rank, &host->workload->ranks.all) {
			struct trend share = name ? (struct trend){ 0 } : rank->asleep;

			array_each (channel, rank->channels)
				if (text_same(channel->name, name))
					share = channel->share;
			if (is_compared(host, rank))
				add_rank(at, host, rank, RULE_RANK_UNLIKE, words, share);
		}
	}
	/* Of two ranks, either could be the odd one. */
	return pick(at, at->all.count >= OUTNUMBERED_BY);
}

static void compare_channels(struct comparison *at)
{
	strings names = { 0 };
	bool is_found = false;

	vec_each (host, &at->job->hosts)
		vec_each (rank, &host->workload->ranks.all)
			array_each (channel, rank->channels)
				if (channel->share.recent - channel->share.baseline >=
					    ALIKE_WITHIN &&
				    !strings_contain(&names, channel->name))
					at->failed |= strings_add(&names, channel->name) != 0;
	vec_each (name, &names)
		is_found |= compare_channel(at, *name);
	if (!is_found)
		compare_channel(at, NULL);
	strings_free(&names);
}

/* GPUs */

static void compare_gpus(struct comparison *at, enum rule_id rule)
{
	double scale = rule == RULE_GPU_CLOCK_FELL ? 1 : 100; /* for rounding */

	vec_each (host, &at->job->hosts) {
		vec_each (gpu, &host->sample->gpus) {
			const struct gpu_trends *trends;
			struct measured own = { { host, .position_ns = at->onset_ns } };
			struct trend trend;

			if (!host->is_read || gpu->handle >= host->workload->gpus.count ||
			    !job_host_has_used(host, gpu->entity))
				continue;
			trends = &host->workload->gpus.items[gpu->handle];
			trend = trends->of[rule == RULE_GPU_CLOCK_FELL ? GPU_TREND_CLOCK_MHZ
								       : GPU_TREND_TENSOR_SHARE];
			if (!(trend.baseline > 0 && trend.recent > 0))
				continue;
			/*
			 * Both are how much longer the GPU takes for a step's work. The others'
			 * tensor activity falls with the pace, while the slow GPU's stays.
			 */
			if (rule == RULE_GPU_CLOCK_FELL)
				own.rise = trend.baseline / trend.recent - 1;
			else
				own.rise = trend.recent / trend.baseline /
						   (host->workload->throughput.recent /
						    host->workload->throughput.baseline) -
					   1;
			own.value = own.rise;
			own.clue.finding =
				FINDING(rule, NO_COUNTER, round(trend.baseline * scale) / scale,
					round(trend.recent * scale) / scale);
			own.clue.finding.entity = gpu->entity;
			at->failed |= isfinite(own.rise) && vec_push(&at->all, own);
		}
	}
	pick(at, at->all.count / 2);
}

int clues_add_odd_ones(const struct reviewed_job *job, const struct symptom *symptom, clues *list)
{
	struct comparison at = { job, symptom->onset_ns, .list = list };

	compare_channels(&at);
	if (symptom->kind == SYMPTOM_SLOWED) {
		compare_times(&at);
		compare_gpus(&at, RULE_GPU_CLOCK_FELL);
		compare_gpus(&at, RULE_GPU_WORKS_LONGER);
	}
	vec_free(&at.all);
	return at.failed ? -ENOMEM : 0;
}
