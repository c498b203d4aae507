/* Which devices there are. Listing makes no driver call, so the capture thread does it. */
#pragma once

#include "data/filter.h"
#include "source/ports/device.h"

struct inventory {
	/* Set these, and zero the rest. */
	struct pool *pool, *rtnl_pool;
	struct filter filter;	     /* which it takes over */
	char *class_path, *bus_path; /* likewise: .../class/infiniband */
	bool own_kernel;	     /* false for --sysfs, where the tree is all there is */
	bool no_ethtool;
	size_t spare_fds; /* how many more files may be held open */

	VEC(struct device *) devices; /* in natural order, then the physical netdevs */

	strings unbound;       /* as in a frame */
	bool has_broken_links; /* class/infiniband has names that lead nowhere */

	struct netlink netlink;
	listings listed;
	uint32_t last_id, ports_made;
	int64_t netdevs_due_ns, bus_due_ns;
	bool changed; /* the RDMA devices have, since the bus was last searched */
	bool started;
};

/* Bring devices up to date. Fails only if no route can list them. */
int inventory_scan(struct inventory *inventory, int64_t now_ns, struct error *error);
void inventory_free(struct inventory *inventory);

/* True if netlink has listed a device. */
bool inventory_has_netlink(const struct inventory *inventory);
