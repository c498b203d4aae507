/* A netdev's identity and settings. Calls return 0 or -errno, and take a NETLINK_ROUTE socket. */
#pragma once

#include "source/linux/netlink.h"
#include "util/vec.h"

#include <net/if.h>

#define NET_CLASS "/sys/class/net"

struct netdev {
	char name[IF_NAMESIZE];
	int index; /* in our network namespace, or 0 */
};

static inline bool netdev_same(const struct netdev *a, const struct netdev *b)
{
	return a->index == b->index && !strcmp(a->name, b->name);
}

/* These take no lock. */

/* Fill in the index of netdev->name. */
int netdev_find(struct netlink *route, struct netdev *netdev);
int netdev_mtu(struct netlink *route, const struct netdev *netdev, uint64_t *mtu);

/* False if /sys is another network namespace's, where the name may be another netdev's. */
bool netdev_is_in_sysfs(const struct netdev *netdev);

/* The bond that netdev is a member of, and all its members; -ENOENT if there is none. */
int netdev_bond(struct netlink *route, const struct netdev *netdev, struct netdev *bond,
		strings *members);

/* These hold the kernel's rtnl lock, and so the whole host's network configuration. */

/* One SIOCETHTOOL call. */
int netdev_ethtool(struct netlink *route, const struct netdev *netdev, void *command);

/* -ENODATA if the driver does not know the speed. */
int netdev_mbps(struct netlink *route, const struct netdev *netdev, uint64_t *mbps);

/* The FEC that is active, by the names of its fact. *name is NULL if the driver does not say. */
int netdev_fec(struct netlink *route, const struct netdev *netdev, const char **name);

/* Return when the lock is free, without a call to any adapter's driver. */
void netdev_await_rtnl(struct netlink *route);
