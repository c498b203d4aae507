/* Which hosts belong to one job: by its id where that is known, and otherwise by their steps. */
#pragma once

#include "data/jobs.h"
#include "jobs/workload.h"

struct job_host {
	const struct sample *sample; /* its latest */
	const struct model *model;
	struct workload *workload;
	const char *id;	 /* of its job, or "" */
	bool is_read;	 /* of late */
	bool has_left;	 /* its capture has ended */
	bool begins_job; /* in a sorted list */
};

/* A part of a list of hosts. */
struct job_hosts {
	struct job_host *items;
	size_t count;
};

/* False for a host that shows neither traffic nor a job's processes. */
bool job_host_takes_part(const struct job_host *host);

/* After a review: the pace of the job that it was found in. */
void job_host_follow(const struct job_host *host, const struct job_pace *pace);

/* Put those of each job together. */
void job_hosts_sort(struct job_hosts *hosts);

/* Cut the first job off sorted hosts. */
struct job_hosts job_hosts_take(struct job_hosts *hosts);

static inline const char *job_host_name(const struct job_host *host)
{
	return host->sample->host.name;
}
