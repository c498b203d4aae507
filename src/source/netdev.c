#include "source/netdev.h"
#include "core/text.h"

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <netlink/route/link.h>
#include <string.h>
#include <sys/ioctl.h>

static int ask(struct netlink *route, const struct netdev *netdev, unsigned long what,
	       struct ifreq *request)
{
	int fd = netlink_fd(route);

	if (fd < 0)
		return fd;
	memcpy(request->ifr_name, netdev->name, sizeof(request->ifr_name));
	return ioctl(fd, what, request) ? -errno : 0;
}

int netdev_find(struct netlink *route, struct netdev *netdev)
{
	struct ifreq request = { 0 };
	int err = ask(route, netdev, SIOCGIFINDEX, &request);

	netdev->index = err ? 0 : request.ifr_ifindex;
	return err;
}

/* A full description, which is costly: it asks the driver about each virtual function. */
static struct rtnl_link *look_up(int index)
{
	struct nl_sock *socket = nl_socket_alloc();
	struct rtnl_link *link = NULL;

	if (socket && !nl_connect(socket, NETLINK_ROUTE) &&
	    rtnl_link_get_kernel(socket, index, NULL, &link))
		link = NULL;
	nl_socket_free(socket);
	return link;
}

int netdev_bond(const struct netdev *netdev, struct netdev *bond)
{
	struct rtnl_link *member = look_up(netdev->index), *master = NULL;
	int err = -ENOENT;

	if (member && rtnl_link_get_master(member) > 0)
		master = look_up(rtnl_link_get_master(member));
	if (master && text_same(rtnl_link_get_type(master), "bond") && rtnl_link_get_name(master)) {
		*bond = (struct netdev){ .index = rtnl_link_get_ifindex(master) };
		strncat(bond->name, rtnl_link_get_name(master), sizeof(bond->name) - 1);
		err = 0;
	}
	rtnl_link_put(member);
	rtnl_link_put(master);
	return err;
}

int netdev_parse_bytes(const struct nlmsghdr *message, void *bytes)
{
	const struct nlattr *attr = attrs_find(
		attrs_of_message(message, sizeof(struct if_stats_msg)), IFLA_STATS_LINK_64);
	struct rtnl_link_stats64 stats;
	size_t needed = offsetof(struct rtnl_link_stats64, rx_errors);

	if (!attr || (size_t)nla_len(attr) < needed)
		return -EBADMSG;
	memcpy(&stats, nla_data(attr), needed);
	((uint64_t *)bytes)[0] = stats.tx_bytes;
	((uint64_t *)bytes)[1] = stats.rx_bytes;
	return 0;
}

int netdev_bytes(struct netlink *route, const struct netdev *netdev, uint64_t bytes[2])
{
	struct if_stats_msg header = { .ifindex = netdev->index,
				       .filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64) };
	int err = netlink_begin(route, RTM_GETSTATS, false);
	struct rtnl_link *link;

	if (err)
		return err;
	nlmsg_append(route->request, &header, sizeof(header), NLMSG_ALIGNTO);
	err = netlink_exchange(route, netdev_parse_bytes, bytes);
	/* Kernels before 4.7 lack the request. */
	link = err == -EOPNOTSUPP ? look_up(netdev->index) : NULL;
	if (!link)
		return err;
	bytes[0] = rtnl_link_get_stat(link, RTNL_LINK_TX_BYTES);
	bytes[1] = rtnl_link_get_stat(link, RTNL_LINK_RX_BYTES);
	rtnl_link_put(link);
	return 0;
}

int netdev_ethtool(struct netlink *route, const struct netdev *netdev, void *command)
{
	struct ifreq request = { .ifr_data = command };

	return ask(route, netdev, SIOCETHTOOL, &request);
}

int netdev_mbps(struct netlink *route, const struct netdev *netdev, uint64_t *mbps)
{
	struct ethtool_cmd settings = { .cmd = ETHTOOL_GSET };
	int err = netdev_ethtool(route, netdev, &settings);

	*mbps = (uint32_t)settings.speed_hi << 16 | settings.speed;
	if (!err && (!*mbps || *mbps == UINT16_MAX || *mbps > INT32_MAX))
		return -ENODATA;
	return err;
}

int netdev_mtu(struct netlink *route, const struct netdev *netdev, uint64_t *mtu)
{
	struct ifreq request = { 0 };
	int err = ask(route, netdev, SIOCGIFMTU, &request);

	*mtu = (uint64_t)request.ifr_mtu;
	return err;
}
