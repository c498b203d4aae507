/* The jobs that the hosts run, as far as their traffic and processes tell, and what ails each. */
#pragma once

#include "data/event.h"
#include "util/launcher.h"

enum suspect_text {
	SUSPECT_HOST,
	SUSPECT_DEVICE,
	SUSPECT_WHY,	/* a sentence without its full stop */
	SUSPECT_ACTION, /* whole sentences */
	SUSPECT_PCI_ADDRESS,
	SUSPECT_GUID,
	SUSPECT_NEIGHBOR, /* in JSON these two are one object, as a port's neighbour is */
	SUSPECT_NEIGHBOR_PORT,
	SUSPECT_TEXT_COUNT
};

enum suspect_number { SUSPECT_GPU, SUSPECT_RANK, SUSPECT_PID, SUSPECT_NUMBER_COUNT };

/* It always has a host, a why and an action. The rest are NULL or -1 where they are unknown. */
struct suspect {
	char *text[SUSPECT_TEXT_COUNT];
	int64_t number[SUSPECT_NUMBER_COUNT];
	uint32_t witness; /* for a switch: 1 + the index of a host of the job; otherwise 0 */
};

/* A field's key in JSON; and its word in a report, if it is one that identifies the suspect. */
struct suspect_field {
	const char *key, *word;
};

extern const struct suspect_field suspect_texts[SUSPECT_TEXT_COUNT];
extern const struct suspect_field suspect_numbers[SUSPECT_NUMBER_COUNT];

/* Each number may be UNKNOWN. */
struct job_pace {
	double step_s;		      /* the median of the hosts' */
	double per_s, baseline_per_s; /* the bytes of a mean host, both ways */

	bool is_slowed;	   /* the rest are known only then */
	double baseline_s; /* what steps took before */
	int64_t since_wall_ns, since_position_ns;
};

#define NO_JOB_PACE ((struct job_pace){ UNKNOWN, UNKNOWN, UNKNOWN, false, UNKNOWN })

/* The subject of a finding about a job. Immutable once it is shared, and counted. */
struct job_verdict {
	atomic_uint references;
	uint64_t job; /* its serial */
	size_t host_count;
	struct job_pace pace;
	strings rails; /* those that are slow, idle or full */
	VEC(struct suspect) suspects;
	bool is_asked_for; /* as with --bursts; otherwise it fails no check and no probe */
	char *hint;	   /* in place of its rule's; or NULL */
};

/* NULL without memory. */
struct job_verdict *job_verdict_new(uint64_t job, size_t host_count, struct job_pace pace);

/* Any thread. Both accept NULL. */
struct job_verdict *job_verdict_ref(struct job_verdict *verdict);
void job_verdict_unref(struct job_verdict *verdict);

/* False for a verdict that nobody asked for: a node is not failed over its workload. */
static inline bool finding_may_fail_node(const struct finding *finding)
{
	return !finding->job || finding->job->is_asked_for;
}

/* Add a copy of the suspect. Returns 0 or -ENOMEM. */
int job_verdict_accuse(struct job_verdict *verdict, const struct suspect *suspect);

bool job_verdict_same_rails(const struct job_verdict *a, const struct job_verdict *b);
bool job_verdict_same_suspects(const struct job_verdict *a, const struct job_verdict *b);

struct job_summary {
	uint64_t serial;      /* from 1; it lasts while most of its hosts stay together */
	char id[JOB_ID_SIZE]; /* the batch system's, or empty */
	size_t host_count, unread_hosts;
	bool has_run;
	bool is_running;     /* it has had traffic within a step or so */
	bool is_synchronous; /* otherwise its hosts are only those that have other traffic */
	bool has_baseline;   /* so a slowdown would be seen */
	bool reads_gpus;
	bool has_muted_verdict; /* it is slow or stalled, and the policy has turned that off */
	bool compares_rails;	/* so a slow rail would be seen, on every host */
	double quiet_s, step_s, steps; /* these five may be UNKNOWN */
	double busy_share, busy_per_s; /* of a rail, since it was first seen */
	struct finding verdict;	       /* held; without a severity while nothing ails the job */
};

typedef VEC(struct job_summary) job_summaries;

/* Returns 0 or -ENOMEM. */
int job_summaries_copy(job_summaries *to, const job_summaries *from);
void job_summaries_clear(job_summaries *summaries);
