/* What --diagnose makes of a run: its jobs, its episodes, and what could not be seen. */
#pragma once

#include "cluster/diagnosed_jobs.h"
#include "health/jobs/jobs.h"
#include "health/jobs/outliers.h"

struct diagnosed_host {
	char name[HOST_NAME_SIZE];
	bool was_unread, had_sample, had_processes;
	enum qp_risk qp_race;
	bool had_gpus;
	int64_t watched_ns, end_wall_ns; /* the sum of its samples, and the last one's end */
	bool has_gap;
	char gpu_gap[192]; /* why its last sample does not say how busy a GPU is; or empty */

	/* At the end. */
	double period_s;     /* of its reads, or 0 */
	bool has_gone_quiet; /* and not for long enough to be called stalled */
};

/* Zero it to start. */
struct diagnosis {
	struct host source; /* one of the hosts */
	int64_t from_wall_ns, to_wall_ns;
	int64_t watched_ns;		  /* the most of any host */
	VEC(struct diagnosed_host) hosts; /* by index */
	struct diagnosed_jobs jobs;
	struct episodes episodes;
	struct outliers outliers;
	host_indexes room;
};

/* These return 0 or -ENOMEM. Take each sample, and each review with the hosts that it has sorted.
 */
int diagnosis_add_host(struct diagnosis *diagnosis, const struct host *host); /* in a lead-in */
int diagnosis_add_sample(struct diagnosis *diagnosis, const struct sample *sample,
			 bool follows_lead_in);
int diagnosis_add_review(struct diagnosis *diagnosis, const struct jobs *jobs,
			 const job_summaries *summaries, bool is_final);

/* Once, after the last review. */
int diagnosis_conclude(struct diagnosis *diagnosis, const struct jobs *jobs);
void diagnosis_free(struct diagnosis *diagnosis);
