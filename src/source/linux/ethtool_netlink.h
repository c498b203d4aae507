/* What only ethtool's netlink interface gives. Each call holds the rtnl lock, and returns 0 or
 * -errno. */
#pragma once

#include "source/linux/netdev.h"
#include "source/linux/optics.h"

/* One thread's. Zero it, and set link.protocol to NETLINK_GENERIC. */
struct ethtool_netlink {
	struct netlink link;
	uint16_t family; /* or 0 until it has been asked for */
};

/* *reason is a few words; or NULL if the link is up, or if the driver gives none. */
int ethtool_down_reason(struct ethtool_netlink *ethtool, const struct netdev *netdev,
			const char **reason);

enum fec_blocks { FEC_CORRECTED, FEC_UNCORRECTABLE, FEC_BLOCK_KINDS };

/* A total that the driver does not count is UINT64_MAX. */
int ethtool_fec_blocks(struct ethtool_netlink *ethtool, const struct netdev *netdev,
		       uint64_t totals[FEC_BLOCK_KINDS]);

/* It takes CAP_NET_ADMIN, and otherwise fails with -EPERM. */
int ethtool_read_optic(struct ethtool_netlink *ethtool, const struct netdev *netdev,
		       struct optic_place place, uint8_t *bytes, size_t length);
