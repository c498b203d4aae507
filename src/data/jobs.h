/* The jobs that the hosts run, as far as their traffic and processes tell, and what ails each. */
#pragma once

#include "data/event.h"
#include "util/launcher.h"

struct suspect {
	char *host;
	char *device; /* or NULL */
	struct sentence why;
};

/* The median of the hosts' steps. */
struct job_pace {
	double step_s;	   /* or UNKNOWN */
	double baseline_s; /* what steps took before they grew longer; or UNKNOWN */
	int64_t since_wall_ns, since_position_ns; /* when they did */
	bool is_sure;
};

/* The subject of a finding about a job. Immutable once it is shared, and counted. */
struct job_verdict {
	atomic_uint references;
	uint64_t job; /* its serial */
	size_t host_count;
	struct job_pace pace;
	strings rails; /* those that are slow */
	VEC(struct suspect) suspects;
	char *hint; /* in place of its rule's; or NULL */
};

/* NULL without memory. */
struct job_verdict *job_verdict_new(uint64_t job, size_t host_count, struct job_pace pace);

/* Any thread. Both accept NULL. */
struct job_verdict *job_verdict_ref(struct job_verdict *verdict);
void job_verdict_unref(struct job_verdict *verdict);

/* Returns 0 or -ENOMEM. */
int job_verdict_accuse(struct job_verdict *verdict, const char *host, const char *device,
		       struct sentence why);

bool job_verdict_same_rails(const struct job_verdict *a, const struct job_verdict *b);
bool job_verdict_same_suspects(const struct job_verdict *a, const struct job_verdict *b);

struct job_summary {
	uint64_t serial;      /* from 1; it lasts while most of its hosts stay together */
	char id[JOB_ID_SIZE]; /* the batch system's, or empty */
	size_t host_count;
	bool has_run;
	bool is_running;	       /* it has just had traffic */
	double step_s, steps;	       /* these four may be UNKNOWN */
	double busy_share, busy_per_s; /* of a rail, since it was first seen */
	struct finding verdict;	       /* held; without a severity while nothing ails the job */
};

typedef VEC(struct job_summary) job_summaries;

/* Returns 0 or -ENOMEM. */
int job_summaries_copy(job_summaries *to, const job_summaries *from);
void job_summaries_clear(job_summaries *summaries);
