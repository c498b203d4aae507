/* The source that reads this machine's kernel, or a sysfs tree. */
#pragma once

#include "capture/source.h"
#include "data/filter.h"

struct local_config {
	const char *sysfs;	     /* NULL for netlink and /sys together */
	const struct filter *filter; /* copied */
	size_t spare_fds;	     /* how many counter files may be held open */
	bool may_be_empty;	     /* wait for a device instead of failing */
	bool judges_absence;	 /* so adapters without any device are a finding, and no error */
	bool no_ethtool;	 /* make no call that takes the rtnl lock */
	bool with_processes;	 /* they will be wanted from the start */
	bool with_gpus;		 /* likewise */
	bool gpus_suffice;	 /* a node with them need have no port */
	int64_t gpu_wait_ns;	 /* the most to wait for their first reads; 0 for a moment */
	bool (*must_stop)(void); /* optional: ends that wait */
	unsigned int qps_per_s; /* the most QPs to read a second on one device; 0 for the default */
	int64_t burst_period_ns; /* while bursts are wanted; likewise */
};

/*
 * List and describe the devices, within a bounded time. Returns 0; -ENXIO if there is no device;
 * -ENODEV if the filter matches none; or another -errno.
 */
int local_open(struct source **source, const struct local_config *config, struct error *error);
