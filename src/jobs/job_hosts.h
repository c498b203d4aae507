/* Which hosts belong to one job: by its id where that is known, and otherwise by their traffic. */
#pragma once

#include "data/jobs.h"
#include "jobs/workload.h"

struct job_host {
	const struct sample *sample; /* its latest */
	const struct model *model;
	struct workload *workload;
	const char *id; /* of its job, or "" */
	bool is_read;	/* of late */
	bool has_left;	/* its capture has ended */

	/* These are job_hosts_sort's. */
	bool begins_job;
	size_t group;
	double key;
};

/* A part of a list of hosts. */
struct job_hosts {
	struct job_host *items;
	size_t count;
};

/* A switch's latest sample, where a fabric is replayed beside the hosts. */
struct switch_sample {
	const struct sample *sample;
	int64_t first_wall_ns; /* since when it has been read without a break */
};

typedef VEC(struct switch_sample) switch_samples;

/* False for a host that shows neither traffic nor a job's processes. */
bool job_host_takes_part(const struct job_host *host);

/* True if at least half of those that have run were seen to do synchronous work. */
bool job_hosts_are_synchronous(const struct job_hosts *hosts);

/* Each scratch has room for one number a host. */
typedef double workload_figure_fn(const struct workload *workload);

/* Of the figures that are known; or UNKNOWN. */
double job_hosts_median(const struct job_hosts *hosts, workload_figure_fn *figure, double *scratch);

/* Put those of each job together. */
void job_hosts_sort(struct job_hosts *hosts, double *scratch);

/* Cut the first job off sorted hosts. */
struct job_hosts job_hosts_take(struct job_hosts *hosts);

/* The entity's part of the host's latest sample, or NULL. */
const struct entity_sample *job_host_find(const struct job_host *host, const struct entity *entity);

/* False for a port or a GPU that the job on this host has not used, as far as that can be told. */
bool job_host_has_used(const struct job_host *host, const struct entity *entity);

enum gpu_user { USER_UNKNOWN, USER_JOB, USER_OTHER };

/* Whose a GPU is. With with_gone, processes that have ended count too. */
enum gpu_user job_host_gpu_user(const struct job_host *host, const struct entity *gpu,
				bool with_gone);

/* False for a host that cannot be read, or whose rails' counters cannot. */
static inline bool job_host_shows_traffic(const struct job_host *host)
{
	return host->is_read && host->workload->unread_s < NEAR_S + host->workload->window_s;
}

static inline const char *job_host_name(const struct job_host *host)
{
	return host->sample->host.name;
}
