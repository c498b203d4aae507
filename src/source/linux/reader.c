#include "source/linux/reader.h"

static void *enter(void)
{
	static _Thread_local struct reader reader;

	reader.rdma.protocol = NETLINK_RDMA;
	reader.route.protocol = NETLINK_ROUTE;
	reader.ethtool_netlink.link.protocol = NETLINK_GENERIC;
	return &reader;
}

static void leave(void *context)
{
	struct reader *reader = context;

	netlink_close(&reader->rdma);
	netlink_close(&reader->route);
	netlink_close(&reader->ethtool_netlink.link);
	ethtool_release(&reader->ethtool);
}

const struct pool_context reader_context = { enter, leave };
