/* What ails one job. The rules that find a symptom share this header. */
#pragma once

#include "jobs/job_hosts.h"

struct reviewed_job {
	uint64_t serial;
	struct job_hosts hosts;
	struct job_hosts idle; /* the other hosts that were watched, if they show no job */
	const switch_samples *switches;
	bool is_synchronous;
	struct job_pace pace;
	double window_s; /* the longest time between a host's samples, or about a second */
	double *scratch; /* room for one number a host */
	int64_t position_ns;
	bool are_asked_for;  /* its verdicts are, as with --bursts */
	bool is_asked_about; /* someone waits for an answer, so a job is taken to be in trouble */
};

/* The ports of one name, on the hosts that call that rail slow. */
struct slow_rail {
	const char *name;
	size_t votes, lasting_votes;
	const struct rail_speed *speed; /* these three are of the host where it is slowest */
	int64_t since_wall_ns, since_position_ns;
	int best_weight; /* of the clues on it, or 0 */
};

enum symptom_kind {
	SYMPTOM_STALLED,       /* its traffic was seen to stop */
	SYMPTOM_FOUND_STALLED, /* it has been silent since we came */
	SYMPTOM_SLOW_RAIL,
	SYMPTOM_SLOWED,
	SYMPTOM_UNEVEN_STAGE, /* a host of a pipeline is slower than the others of its stage */
};

struct symptom {
	enum symptom_kind kind;
	int64_t onset_ns; /* a position; each slow rail has its own */
	VEC(struct slow_rail) rails;
	bool has_failed_qps;
	bool ranks_remain; /* or none is known to have gone */
};

/* Compare a synchronous job with its baseline, and move that. scratch has room for each host. */
struct job_pace pace_review(const struct job_hosts *hosts, double *scratch);

/*
 * Each sets *verdict, which is then the caller's to release, if its symptom is there. They return 0
 * or -ENOMEM.
 */
int job_judge_stall(const struct reviewed_job *job, struct finding *verdict);
int job_judge_pause(const struct reviewed_job *job, struct finding *verdict);
int job_judge_rails(const struct reviewed_job *job, struct finding *verdict);
int job_judge_pace(const struct reviewed_job *job, struct finding *verdict);
int job_judge_stages(const struct reviewed_job *job, struct finding *verdict);
int job_judge_transport(const struct reviewed_job *job, struct finding *verdict);
int job_judge_rail_use(const struct reviewed_job *job, struct finding *verdict);
int job_judge_load(const struct reviewed_job *job, struct finding *verdict);

/* Make *verdict this finding, with the job as its subject. Returns 0 or -ENOMEM. */
static inline int job_give_verdict(const struct reviewed_job *job, struct finding *verdict,
				   struct finding what, int64_t since_wall_ns)
{
	*verdict = what;
	verdict->since_wall_ns = since_wall_ns;
	verdict->job = job_verdict_new(job->serial, job->hosts.count, job->pace);
	return verdict->job ? 0 : -ENOMEM;
}
