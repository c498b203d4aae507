/* A netdev's ethtool statistics. One read can be dozens of firmware commands, under RTNL. */
#pragma once

#include "core/base.h"

/* The seam: one SIOCETHTOOL call on the netdev in context, returning 0 or -errno. */
typedef int ethtool_call_fn(void *context, void *command);

typedef void ethtool_take_fn(const char *name, uint64_t value, void *context);

struct ethtool {
	ethtool_call_fn *call;
	void *netdev;
	/* Memory kept between reads. */
	void *area;
	size_t area_size;
};

/* Hand take() each statistic; without with_values, only its name. Returns 0 or -errno. */
int ethtool_read(struct ethtool *ethtool, bool with_values, ethtool_take_fn *take, void *context);
void ethtool_release(struct ethtool *ethtool);
