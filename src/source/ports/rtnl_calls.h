/* The task that makes one device's calls under the rtnl lock. rtnl.c decides when it runs. */
#pragma once

#include "source/ports/cable_calls.h"

/* Firmware that takes this long may be about to hang. */
#define RTNL_SLOW_NS (200 * NS_PER_MS)

struct rtnl_port {
	/* The task's while it is busy. Its other readings are in the twin's port. */
	struct ethtool_table
		statistics[BOND_MOST_MEMBERS + 1]; /* its netdev's, then each other member's */
	bool read_statistics;			   /* in this run */
	bool lacks_statistics, lacks_speed;
	struct ethtool_table fec_blocks;
	struct cable_state cable;
	bool reads_ipoib; /* which is then its only call */

	/* The capture thread's. A state is the one that the device's own task can see. */
	int64_t state, asked_state, answered_state;
	bool takes_rtnl;

	bool has_new_finding;
	int netdev_index; /* whose statistics these are */
	readings attrs;
	stated_facts facts;
	strings names;
	readings values;       /* indexed from the first of names */
	int64_t statistics_ns; /* when they came, or NEVER once they are unknown */
	struct entity *base;   /* what port->shown was made from */
};

struct rtnl_task {
	struct task task;
	struct device *twin;
	int64_t permitted_until_ns;    /* set for each run */
	_Atomic int64_t rest_until_ns; /* after a call that was slow or failed */
	atomic_bool in_driver;
	_Atomic int64_t call_began_ns;

	/* The capture thread's. */
	int64_t offered_ns;
	bool withheld;

	struct rtnl_port ports[]; /* in step with the twin's */
};

/* NULL without memory. Freed through its task. */
struct rtnl_task *rtnl_task_new(const struct device *device);
