/* job_stalled: the traffic has stopped, or the job was silent when we came. */
#include "health/alarm.h"
#include "jobs/attribution.h"

/* Where no traffic was ever seen, QPs in error or a stopped process need only this much quiet. */
#define PLAIN_AFTER_S 2.5

/* Retries that ran out this long before the last traffic, or later, are a sign of this stall. */
#define VICTIMS_WITHIN_S 10.0

struct silence {
	bool has_run;
	double quiet_s, stall_timeout_s;
	int64_t wall_ns, position_ns; /* of the last traffic; or of our arrival */
	size_t read, remaining, gone, failed_qps;

	bool is_launched; /* a process is sure to be a job's */
};

static void count_ranks(const struct ranks *ranks, struct silence *silence)
{
	if (!ranks->known)
		return;
	silence->failed_qps += ranks->failed_qps;
	vec_each (rank, &ranks->all) {
		if (!rank_counts(ranks, rank))
			continue;
		silence->remaining += rank->gone_ns == NEVER;
		silence->gone += rank->gone_ns != NEVER;

		silence->is_launched |= rank->number >= 0 || *ranks->job;
	}
}

static struct silence measure(const struct reviewed_job *job)
{
	struct silence silence = { .quiet_s = INFINITY, .position_ns = INT64_MIN };
	double waited_s = INFINITY;

	vec_each (host, &job->hosts)
		silence.has_run |= workload_has_run(host->workload);
	vec_each (host, &job->hosts) {
		const struct workload *own = host->workload;
		int64_t last_ns;

		if (!host->is_read)
			continue;
		silence.read++;
		count_ranks(&own->ranks, &silence);
		if (silence.has_run && !workload_has_run(own))
			continue;
		silence.stall_timeout_s =
			MAX(silence.stall_timeout_s, workload_stall_timeout_s(own));
		waited_s = MIN(waited_s, own->quiet_s - own->saving_s);
		silence.quiet_s = MIN(silence.quiet_s, own->quiet_s);
		/* Its quiet leaves out the time in which it was not read. */
		last_ns = silence.has_run ? own->active_position_ns
					  : own->position_ns - (int64_t)(own->quiet_s * 1e9);
		if (last_ns >= silence.position_ns) {
			silence.position_ns = last_ns;
			silence.wall_ns = own->wall_ns - (own->position_ns - last_ns);
		}
	}
	silence.stall_timeout_s += silence.quiet_s - waited_s;
	return silence;
}

/* Ports that waited in vain show that the job did not simply end. */
static bool has_victims(const clues *list, const struct silence *silence)
{
	vec_each (clue, list)
		if (clue->is_past && rules[clue->finding.rule].blame == BLAME_PEER &&
		    seconds(silence->position_ns - clue->position_ns) <= VICTIMS_WITHIN_S &&
		    (!clue->finding.entity || job_host_has_used(clue->host, clue->finding.entity)))
			return true;
	return false;
}

static enum rule_id rule_for(const struct silence *silence, bool has_cause)
{
	if (silence->has_run)
		return silence->remaining > silence->gone || has_cause ? RULE_JOB_STALLED
								       : RULE_JOB_QUIET;
	return has_cause ? RULE_JOB_FOUND_STALLED : RULE_JOB_FOUND_QUIET;
}

static bool is_stalled(const struct reviewed_job *job, const struct silence *silence)
{
	if (!silence->read || isinf(silence->quiet_s) || (!silence->remaining && silence->gone))
		return false;
	if (silence->has_run)
		return silence->quiet_s >= silence->stall_timeout_s;
	return silence->quiet_s >= PLAIN_AFTER_S &&
	       (silence->is_launched || (silence->remaining && job->is_asked_about));
}

static int give_verdict(const struct reviewed_job *job, const struct silence *silence,
			struct symptom *symptom, clues *list, struct finding *verdict)
{
	bool shows_harm = silence->failed_qps || has_victims(list, silence);
	enum rule_id rule;

	/* At a job's end its processes go one after another, and the last may take long. */
	if (silence->gone >= MAX(silence->remaining, 2) && !shows_harm)
		list->count = 0;
	attribution_match(job, symptom, list);
	rule = rule_for(silence, shows_harm || attribution_has_cause(list));
	if (rule == RULE_JOB_FOUND_QUIET &&
	    (!silence->is_launched || silence->quiet_s < silence->stall_timeout_s))
		return 0;
	*verdict = FINDING(
		rule, NO_COUNTER,
		round(MAX(seconds(job->position_ns - silence->position_ns), silence->quiet_s)),
		silence->remaining ? (double)silence->remaining : UNKNOWN,
		silence->failed_qps ? (double)silence->failed_qps : UNKNOWN, job->pace.step_s);
	verdict->since_wall_ns = silence->wall_ns;
	verdict->job = job_verdict_new(job->serial, job->hosts.count, job->pace);
	return verdict->job ? attribution_accuse(job, list, verdict->job) : -ENOMEM;
}

int job_judge_stall(const struct reviewed_job *job, struct finding *verdict)
{
	struct silence silence = measure(job);
	struct symptom symptom = { silence.has_run ? SYMPTOM_STALLED : SYMPTOM_FOUND_STALLED,
				   silence.position_ns, .has_failed_qps = silence.failed_qps,
				   .ranks_remain = silence.gone < MAX(silence.remaining, 1) };
	clues list = { 0 };
	int err;

	/* The batch system says that it runs, though we cannot see its processes. */
	silence.is_launched |= *job->hosts.items->id && !silence.has_run;
	if (!is_stalled(job, &silence))
		return 0;
	err = clues_gather(job, &symptom, &list);
	if (!err)
		err = give_verdict(job, &silence, &symptom, &list, verdict);
	vec_free(&list);
	return err;
}
