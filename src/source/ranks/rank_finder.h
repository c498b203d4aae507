/* Finds the processes that may be a job's ranks, and reads them. It asks for no QP. */
#pragma once

#include "data/rank_list.h"
#include "source/linux/netlink.h"
#include "source/linux/procfs.h"

struct rank_candidate {
	int64_t pid, number, threads;
	uint64_t started;
	char job[JOB_ID_SIZE];
	bool opens_device, is_listed;
	char *quota_folder, *cgroup_folder; /* below fs/cgroup; or NULL */
};

struct examined_pid {
	int64_t pid;
	unsigned int times;
};

/* Set the first part, and zero the rest. */
struct rank_finder {
	int proc, cgroups;	     /* descriptors of /proc and /sys/fs/cgroup, or -errno */
	VEC(int64_t) device_indexes; /* those that netlink knows */

	VEC(struct rank_candidate) candidates;
	VEC(struct examined_pid) examined, next_examined; /* by pid */
};

/* Look for new processes. This can block behind a process's mmap lock. Returns 0 or -errno. */
int rank_finder_search(struct rank_finder *finder, struct netlink *link);

/* Replace *list with a reading of those that still live. Returns 0 or -ENOMEM. */
int rank_finder_read(struct rank_finder *finder, struct rank_list *list);
void rank_finder_free(struct rank_finder *finder);
