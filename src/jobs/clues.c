/*
 * Gathers the clues. Most are the hosts' own findings. The rest are made here, because they mean
 * something only beside a job in trouble: a stopped process, a silent host or an idle GPU.
 */
#include "jobs/clues.h"
#include "health/alarm.h"
#include "jobs/outliers.h"
#include "util/text.h"

struct gathering {
	const struct reviewed_job *job;
	const struct symptom *symptom;
	clues *list;
	bool failed;
};

static void add(struct gathering *at, struct clue clue)
{
	const struct workload *workload = clue.host->workload;

	if (!clue.finding.since_wall_ns)
		clue.finding.since_wall_ns =
			workload->wall_ns - (workload->position_ns - clue.position_ns);
	at->failed |= vec_push(at->list, clue) != 0;
}

bool job_has_failed_on(const struct reviewed_job *job, const char *rail)
{
	vec_each (host, &job->hosts)
		if (strings_contain(&host->workload->ranks.failed_on, rail))
			return true;
	return false;
}

/* The kinds of clue */

static void add_findings(struct gathering *at, const struct job_host *host)
{
	const struct sample *sample = host->sample;

	vec_each (past, &host->workload->past_findings)
		add(at, (struct clue){ host, past->finding, past->position_ns, .is_past = true });
	vec_each (finding, &sample->findings) {
		const struct entity_sample *gpu =
			finding->entity && finding->entity->kind == KIND_GPU
				? job_host_find(host, finding->entity)
				: NULL;

		if (finding->severity < SEVERITY_WARNING || !finding->entity ||
		    (finding->entity->kind == KIND_GPU && !gpu))
			continue;
		add(at, (struct clue){ host, *finding,
				       sample->position_ns -
					       (sample->end_wall_ns - finding->since_wall_ns),
				       .was_there_first = finding->rule == RULE_GPU_THROTTLED &&
							  gpu && !gpu->gpu->was_ever_free });
	}
}

static void add_ranks(struct gathering *at, const struct job_host *host)
{
	const struct ranks *ranks = &host->workload->ranks;

	vec_each (rank, &ranks->all) {
		bool is_stopped = rank->halt == HALT_STOPPED;
		struct finding finding =
			FINDING(rank->gone_ns != NEVER ? RULE_RANK_VANISHED
				: is_stopped	       ? RULE_RANK_STOPPED
						       : RULE_RANK_IN_KERNEL,
				NO_COUNTER, (double)rank->pid,
				rank->number >= 0 ? (double)rank->number : UNKNOWN);

		if (!rank_counts(ranks, rank))
			continue;
		if (rank->gone_ns != NEVER)
			add(at, (struct clue){ host, finding, rank->gone_ns, .process = rank });
		else if (host->is_read && ranks->known && rank->halt &&
			 seconds(host->workload->position_ns - rank->halted_ns) >=
				 (is_stopped ? SAME_MOMENT_S : STUCK_IN_KERNEL_S))
			add(at, (struct clue){ host, finding, rank->halted_ns,
					       .was_there_first = rank->was_found_halted,
					       .process = rank });
	}
}

static void add_silence(struct gathering *at, const struct job_host *host)
{
	if (!host->is_read && !host->has_left && workload_has_run(host->workload))
		add(at, (struct clue){ host, FINDING(RULE_HOST_SILENT, NO_COUNTER, 0),
				       host->workload->position_ns });
}

static size_t count_spinning(const struct job_host *host, enum gpu_user user)
{
	size_t count = 0;

	vec_each (gpu, &host->sample->gpus)
		count += gpu->gpu->of[GPU_BUSY_PERCENT] >= SPINNING_PERCENT &&
			 job_host_gpu_user(host, gpu->entity, false) == user;
	return count;
}

/*
 * Beside an idle GPU, a busy one whose user is unknown may be another job's, so it does not count.
 */
static void add_idle_gpus(struct gathering *at)
{
	size_t spinning = 0;

	vec_each (host, &at->job->hosts)
		spinning += count_spinning(host, USER_JOB) + count_spinning(host, USER_UNKNOWN);
	vec_each (host, &at->job->hosts) {
		vec_each (gpu, &host->sample->gpus) {
			enum gpu_user user = job_host_gpu_user(host, gpu->entity, false);
			struct finding finding =
				FINDING(RULE_GPU_IDLE, NO_COUNTER, gpu->gpu->idle_s);

			if (!host->is_read || !(gpu->gpu->idle_s >= rules[RULE_GPU_IDLE].for_s) ||
			    user == USER_OTHER ||
			    (user == USER_UNKNOWN &&
			     (at->symptom->kind != SYMPTOM_STALLED || !gpu->gpu->has_worked)))
				continue;
			finding.entity = gpu->entity;
			finding.evidence[1] =
				(double)(spinning - count_spinning(host, USER_UNKNOWN));
			add(at, (struct clue){ host, finding,
					       host->sample->position_ns -
						       (int64_t)(gpu->gpu->idle_s * 1e9) });
		}
	}
}

/* Returns true if some host has none of the job's processes, and so may have lost them. */
static bool add_hosts_without_ranks(struct gathering *at)
{
	const struct job_hosts *lists[] = { &at->job->hosts, &at->job->idle };
	int64_t highest = -1, remaining = 0;
	bool found = false;

	vec_each (host, &at->job->hosts) {
		const struct ranks *ranks = &host->workload->ranks;

		vec_each (rank, &ranks->all) {
			if (!host->is_read || !ranks->known || !rank_counts(ranks, rank))
				continue;
			remaining += rank->gone_ns == NEVER;
			highest = MAX(highest, rank->number);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		vec_each (host, lists[i]) {
			const struct ranks *ranks = &host->workload->ranks;

			found |= !ranks->all.count;
			/* Of several idle hosts, any may be the one. */
			if (!ranks->all.count && (!i || lists[i]->count == 1) && host->is_read &&
			    ranks->known && ranks->is_whole && highest >= remaining)
				add(at,
				    (struct clue){ host, FINDING(RULE_RANKS_MISSING, NO_COUNTER, 0),
						   at->symptom->onset_ns });
		}
	}
	return found;
}

static void add_error_totals(struct gathering *at)
{
	outliers found = { 0 };

	at->failed |= outliers_find(&at->job->hosts, &found) != 0;
	vec_each (outlier, &found)
		vec_each (host, &at->job->hosts)
			if (host->sample->host.index == outlier->host)
				add(at,
				    (struct clue){ host, outlier->finding, at->symptom->onset_ns });
	outliers_free(&found);
}

int clues_gather(const struct reviewed_job *job, const struct symptom *symptom, clues *list)
{
	struct gathering at = { job, symptom, list };

	vec_each (host, &job->hosts) {
		add_findings(&at, host);
		add_ranks(&at, host);
		add_silence(&at, host);
	}
	add_idle_gpus(&at);
	/* After a hang, what is left is a host without its ranks; or failing that, the totals. */
	if (symptom->kind == SYMPTOM_FOUND_STALLED && symptom->has_failed_qps &&
	    !add_hosts_without_ranks(&at))
		add_error_totals(&at);
	if (symptom->kind != SYMPTOM_SLOW_RAIL)
		at.failed |= clues_add_odd_ones(job, symptom, list) != 0;
	if (symptom->kind == SYMPTOM_SLOWED)
		at.failed |= clues_add_long_gaps(job, list) != 0;
	return at.failed ? -ENOMEM : 0;
}
