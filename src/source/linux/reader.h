/* A reader thread's own sockets and memory. */
#pragma once

#include "source/linux/ethtool.h"
#include "source/linux/ethtool_netlink.h"
#include "source/linux/netlink.h"
#include "util/pool.h"

struct reader {
	struct netlink rdma, route;
	struct ethtool ethtool;
	struct ethtool_netlink ethtool_netlink;
};

/* Gives each task of a pool a struct reader. */
extern const struct pool_context reader_context;
