#include "source/linux/netdev.h"
#include "source/linux/sysfs.h"
#include "util/text.h"

#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/ioctl.h>

struct path {
	char text[128];
};

static struct path path_of(const struct netdev *netdev, const char *file)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), NET_CLASS "/%s/%s", netdev->name, file);
	return path;
}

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

bool netdev_is_in_sysfs(const struct netdev *netdev)
{
	struct sysfs_text line;
	uint64_t index;

	return !sysfs_read(AT_FDCWD, path_of(netdev, "ifindex").text, &line) &&
	       !sysfs_parse_count(line.text, &index) && index == (uint64_t)netdev->index;
}

/* bonding/slaves would take the rtnl lock on older kernels. */
static int add_member(int folder, const char *name, void *members)
{
	const char *member = text_after(name, "lower_");

	return member ? strings_add(members, member) : 0;
}

int netdev_bond(struct netlink *route, const struct netdev *netdev, struct netdev *bond,
		strings *members)
{
	struct sysfs_text master;
	int err;

	if (!sysfs_exists(AT_FDCWD, path_of(netdev, "master/bonding").text) ||
	    !netdev_is_in_sysfs(netdev) ||
	    sysfs_link_name(AT_FDCWD, path_of(netdev, "master").text, &master))
		return -ENOENT;
	text_copy(bond->name, sizeof(bond->name), master.text);
	err = netdev_find(route, bond);
	return err ? err
		   : sysfs_each(AT_FDCWD, path_of(netdev, "master").text, add_member, members);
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

int netdev_fec(struct netlink *route, const struct netdev *netdev, const char **name)
{
	static const struct {
		uint32_t bits;
		const char *name;
	} modes[] = { { ETHTOOL_FEC_OFF, "off" },
		      { ETHTOOL_FEC_BASER, "baser" },
		      { ETHTOOL_FEC_RS, "rs" },
		      { ETHTOOL_FEC_LLRS, "llrs" } };
	struct ethtool_fecparam fec = { .cmd = ETHTOOL_GFECPARAM };
	int err = netdev_ethtool(route, netdev, &fec);

	*name = NULL;
	array_each (mode, modes)
		if (!err && (fec.active_fec & mode->bits))
			*name = mode->name;
	return err;
}

int netdev_mtu(struct netlink *route, const struct netdev *netdev, uint64_t *mtu)
{
	struct ifreq request = { 0 };
	int err = ask(route, netdev, SIOCGIFMTU, &request);

	*mtu = (uint64_t)request.ifr_mtu;
	return err;
}

void netdev_await_rtnl(struct netlink *route)
{
	struct ethtool_value link = { .cmd = ETHTOOL_GLINK };

	netdev_ethtool(route, &(struct netdev){ .name = "lo" }, &link);
}
