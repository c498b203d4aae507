/* A netdev's identity, speed and bytes. Any of these may wait for RTNL. They return 0 or -errno. */
#pragma once

#include "source/netlink.h"

#include <net/if.h>

struct netdev {
	char name[IF_NAMESIZE];
	int index;
};

/* Fill in the index of netdev->name. route is a NETLINK_ROUTE socket. */
int netdev_find(struct netlink *route, struct netdev *netdev);

/* The bond that netdev is a member of; -ENOENT if there is none. */
int netdev_bond(const struct netdev *netdev, struct netdev *bond);

/* bytes[0] sent and bytes[1] received. */
int netdev_bytes(struct netlink *route, const struct netdev *netdev, uint64_t bytes[2]);
int netdev_parse_bytes(const struct nlmsghdr *message, void *bytes);

int netdev_mbps(struct netlink *route, const struct netdev *netdev, uint64_t *mbps);
int netdev_mtu(struct netlink *route, const struct netdev *netdev, uint64_t *mtu);

/* One SIOCETHTOOL call. */
int netdev_ethtool(struct netlink *route, const struct netdev *netdev, void *command);
