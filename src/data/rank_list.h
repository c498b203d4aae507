/* The processes on one host that may be a job's ranks, and how each is getting on. */
#pragma once

#include "data/qp_snapshot.h"
#include "util/launcher.h"

#define MOST_RANKS 512
#define WAIT_CHANNEL_SIZE 40
#define RANK_RUNNING "running"

/* Each is a total of microseconds. Recordings hold them in this order. */
enum rank_time {
	RANK_ON_CPU,	   /* its main thread ran */
	RANK_IN_RUN_QUEUE, /* that thread could have run, and had no CPU */
	RANK_THROTTLED,	   /* its cgroup was held back by a CPU quota */
	RANK_CPU_PRESSURE, /* a task of its cgroup waited for a CPU, for memory or for I/O */
	RANK_MEMORY_PRESSURE,
	RANK_IO_PRESSURE,
	RANK_TIME_COUNT
};

/* A negative number or an empty text is unknown. */
struct rank_reading {
	int64_t pid, number;
	int64_t total_us[RANK_TIME_COUNT];
	enum halt halt;
	bool is_launched; /* by a batch system, or by a launcher such as torchrun */
	char wait_channel[WAIT_CHANNEL_SIZE]; /* where its main thread sleeps, or RANK_RUNNING */
};

struct rank_list {
	int64_t time_ns; /* of the read, by the host's clock; or 0 if there was none */
	char job[JOB_ID_SIZE];
	VEC(struct rank_reading) all;
};

/* Returns 0 or -ENOMEM. */
static inline int rank_list_copy(struct rank_list *to, const struct rank_list *from)
{
	to->time_ns = from->time_ns;
	memcpy(to->job, from->job, sizeof(to->job));
	return vec_assign(&to->all, &from->all);
}
