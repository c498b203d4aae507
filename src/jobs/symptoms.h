/* What ails one job: it has stalled, a rail is slow, or its steps have grown longer. */
#pragma once

#include "jobs/job_hosts.h"

struct reviewed_job {
	uint64_t serial;
	struct job_hosts hosts;
	struct job_hosts idle; /* the other hosts that were watched, if they show no job */
	struct job_pace pace;
	double *scratch; /* room for one number a host */
	int64_t position_ns;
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
};

struct symptom {
	enum symptom_kind kind;
	int64_t onset_ns; /* a position; each slow rail has its own */
	VEC(struct slow_rail) rails;
	bool has_failed_qps;
	bool ranks_remain; /* or none is known to have gone */
};

/*
 * Each sets *verdict, which is then the caller's to release, if its symptom is there. They return 0
 * or -ENOMEM.
 */
int job_judge_stall(const struct reviewed_job *job, struct finding *verdict);
int job_judge_rails(const struct reviewed_job *job, struct finding *verdict);
int job_judge_pace(const struct reviewed_job *job, struct finding *verdict);
