/* The jobs of a stretch of time, each as it last ran. */
#pragma once

#include "jobs/job_hosts.h"
#include "reports/episodes.h"

/* The ports of one name on a job's hosts. What is not a count may be UNKNOWN. */
struct job_rail {
	char *name;
	double bytes[2], errors; /* of them all; the errors are of all classes but congestion */
	double step_bytes;	 /* both ways, on one of them */
	size_t stepping_ports;
	struct burst_sums sums; /* of the hosts whose reads were quick enough */
};

struct diagnosed_job {
	struct job_summary summary; /* without its verdict */
	host_indexes hosts;
	VEC(struct job_rail) rails;
	int64_t summed_ns; /* when the rails were */
};

/* Where a host was last counted. */
struct job_membership {
	uint64_t job;
	uint32_t life; /* its workload's */
};

/* Zero it to start. */
struct diagnosed_jobs {
	VEC(struct diagnosed_job) all;
	VEC(struct job_membership) memberships; /* by host */
};

/* After each review, for each of its jobs. At the last, is_final. Returns 0 or -ENOMEM. */
int diagnosed_jobs_keep(struct diagnosed_jobs *jobs, const struct job_summary *summary,
			const struct job_hosts *hosts, bool is_final);

/* Once, at the end. */
void diagnosed_jobs_sort(struct diagnosed_jobs *jobs);
void diagnosed_jobs_free(struct diagnosed_jobs *jobs);
