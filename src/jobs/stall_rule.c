/*
 * job_stalled: a synchronous job's traffic has stopped, or a job was silent when we came.
 *
 * Silence alone may be a job's end, so it is an info. It is a warning if the job's processes
 * remain, or if something broke. For example, a job that writes a checkpoint for 45 s gets the
 * warning after 30 s. When its steps go on, the verdict becomes an info, and its next pause may
 * last 90 s.
 */
#include "health/alarm.h"
#include "jobs/attribution.h"

struct silence {
	bool has_run;	/* it was seen to do synchronous work */
	bool has_moved; /* or at least to move data */
	double quiet_s, stall_timeout_s;
	int64_t wall_ns, position_ns; /* of the last traffic; or of our arrival */
	size_t read, remaining, gone, failed_qps;

	bool is_launched; /* a process is sure to be a job's */
	bool has_qps;
};

static void count_ranks(const struct ranks *ranks, struct silence *silence)
{
	if (!ranks->known)
		return;
	silence->failed_qps += ranks->failed_qps;
	silence->has_qps |= ranks->have_qps;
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

	silence.has_run = job->is_synchronous;
	vec_each (host, &job->hosts)
		silence.has_moved |= workload_has_run(host->workload);
	vec_each (host, &job->hosts) {
		const struct workload *own = host->workload;
		int64_t last_ns;

		if (!host->is_read)
			continue;
		silence.read++;
		count_ranks(&own->ranks, &silence);
		if (silence.has_run && (!workload_has_run(own) || !job_host_shows_traffic(host)))
			continue;
		silence.stall_timeout_s =
			MAX(silence.stall_timeout_s, workload_stall_timeout_s(own));
		waited_s = MIN(waited_s, own->quiet_s - own->excused_s);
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
		    seconds(silence->position_ns - clue->position_ns) <= NEAR_S &&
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
	/* Anyone may suspend a program on an idle host, so unasked that is not called a stall. */
	if (!job->are_asked_for && !silence->has_qps)
		return false;
	/* QPs in error or a stopped process need no long wait. */
	return silence->quiet_s >=
		       (silence->has_moved ? silence->stall_timeout_s : SEEN_WITHIN_S) &&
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
	/*
	 * A server that waits for requests is silent too, so nothing is said of that unless asked.
	 */
	if (rule == RULE_JOB_FOUND_QUIET &&
	    (!silence->is_launched || silence->has_moved || !job->is_asked_about ||
	     silence->quiet_s < silence->stall_timeout_s))
		return 0;
	vec_each (host, &job->hosts) {
		host->workload->is_stalled = silence->has_run;
		host->workload->pause_has_cause |= shows_harm || attribution_has_weight(list);
	}
	if (job_give_verdict(job, verdict,
			     FINDING(rule, NO_COUNTER,
				     round(MAX(seconds(job->position_ns - silence->position_ns),
					       silence->quiet_s)),
				     silence->remaining ? (double)silence->remaining : UNKNOWN,
				     silence->failed_qps ? (double)silence->failed_qps : UNKNOWN,
				     job->pace.step_s),
			     silence->wall_ns))
		return -ENOMEM;
	return attribution_accuse(job, list, verdict->job);
}

int job_judge_stall(const struct reviewed_job *job, struct finding *verdict)
{
	struct silence silence = measure(job);
	struct symptom symptom = { silence.has_run ? SYMPTOM_STALLED : SYMPTOM_FOUND_STALLED,
				   silence.position_ns, .has_failed_qps = silence.failed_qps,
				   .ranks_remain = silence.gone < MAX(silence.remaining, 1) };
	clues list = { 0 };
	int err = 0;

	/* The batch system says that it runs, though we cannot see its processes. */
	silence.is_launched |= *job->hosts.items->id && !silence.has_run;
	if (!is_stalled(job, &silence))
		return 0;
	/* Traffic that never settled may still have been seen to stop, just as something broke. */
	if (silence.has_moved && !silence.has_run) {
		struct symptom stop = symptom;

		stop.kind = SYMPTOM_STALLED;
		err = clues_gather(job, &stop, &list);
		attribution_match(job, &stop, &list);
		silence.has_run = attribution_has_cause(&list);
		symptom.kind = silence.has_run ? stop.kind : symptom.kind;
		list.count = 0;
	}
	if (!err)
		err = clues_gather(job, &symptom, &list);
	if (!err)
		err = give_verdict(job, &silence, &symptom, &list, verdict);
	vec_free(&list);
	return err;
}

/* The verdict stays for a while, so that each host's findings and the diagnosis take it. */
int job_judge_pause(const struct reviewed_job *job, struct finding *verdict)
{
	vec_each (host, &job->hosts) {
		const struct workload *own = host->workload;

		if (own->ended_stall_s > 0 && host->is_read &&
		    seconds(own->now_ns - own->ended_stall_ns) < NEAR_S + job->window_s)
			return job_give_verdict(
				job, verdict,
				FINDING(RULE_JOB_PAUSED, NO_COUNTER, round(own->ended_stall_s),
					UNKNOWN, UNKNOWN, job->pace.step_s),
				workload_wall_ns(own, own->ended_stall_ns) -
					(int64_t)((own->ended_stall_s + own->window_s) * 1e9));
	}
	return 0;
}
