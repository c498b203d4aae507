/* What --diagnose makes of a run: its jobs, its episodes, and what could not be seen. */
#pragma once

#include "cluster/observer.h"
#include "jobs/jobs.h"
#include "jobs/outliers.h"
#include "reports/diagnosed_jobs.h"

struct diagnosed_host {
	char name[HOST_NAME_SIZE];
	bool was_unread, had_sample, had_qps, had_ranks;
	enum qp_risk qp_race;
	bool had_gpus, had_active_port, is_switch;
	int64_t watched_ns, end_wall_ns; /* the sum of its samples, and the last one's end */
	bool has_gap;
	char gpu_gap[192]; /* why its last sample does not say how busy a GPU is; or empty */

	/* At the end. */
	double period_s; /* of its reads, or 0 */
	bool has_waits;	 /* its ranks' waits for a CPU were read */
	bool is_synchronous;
	double quiet_s; /* of a silence that has no verdict, and may be a hang; or 0 */
};

/* Zero it to start. */
struct diagnosis {
	struct host source; /* one of the hosts */
	int64_t from_wall_ns, to_wall_ns;
	int64_t watched_ns;		  /* the most of any host */
	VEC(struct diagnosed_host) hosts; /* by index */
	struct diagnosed_jobs jobs;
	struct episodes episodes;
	outliers outliers;
	const strings
		*unseen; /* optional and borrowed: sentences on what was asked about and not seen */
	const strings
		*scrape_limits; /* likewise on what scrapes cannot show, where a server is read */
	host_indexes scratch;
	int64_t answered_ns; /* since when a warning has had a suspect, as a position; or 0 */
	atomic_bool is_sure; /* that has lasted, so watching on would add little; for any thread */
	struct observer observer;
};

/* The diagnosis is whole after cluster_conclude. */
struct observer *diagnosis_observer(struct diagnosis *diagnosis);
void diagnosis_free(struct diagnosis *diagnosis);
