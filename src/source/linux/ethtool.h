/* A netdev's ethtool statistics. One read can be dozens of firmware commands, under the rtnl lock.
 */
#pragma once

#include "util/vec.h"

#include <linux/ethtool.h>

/* The seam: one SIOCETHTOOL call on the netdev in context, returning 0 or -errno. */
typedef int ethtool_call_fn(void *context, void *command);

struct ethtool {
	ethtool_call_fn *call;
	void *netdev;
	/* Memory kept between reads. */
	void *area;
	size_t area_size;
};

struct ethtool_statistic {
	char name[ETH_GSTRING_LEN + 1];
	uint32_t position;
	uint64_t value;
};

#define ETHTOOL_PRIORITIES 8
#define ETHTOOL_RDMA_SENT ETHTOOL_PRIORITIES

/* The bytes sent on one priority, or by RDMA on all. */
struct ethtool_sent {
	uint32_t place; /* 1 + its position; or 0 if the driver has no such statistic */
	uint64_t value, rise;
};

/* What one netdev gave last. Zero it to start. */
struct ethtool_table {
	VEC(struct ethtool_statistic) known; /* those that the counter table has */
	uint32_t count;			     /* of all, or 0 until they have been counted */
	int64_t read_ns;
	struct ethtool_sent sent[ETHTOOL_PRIORITIES + 1];
};

/* Bring the table up to date. Returns 0; -EOPNOTSUPP if there is nothing to read; or -errno. */
int ethtool_read(struct ethtool *ethtool, struct ethtool_table *table);
void ethtool_release(struct ethtool *ethtool);

/* The priority of nearly all that was sent between the last two reads, if that was much; or -1. */
int ethtool_busy_priority(const struct ethtool_table *table);
