/* Reading a port's state, speed and place on the bus. */
#include "source/linux/sysfs.h"
#include "source/ports/device.h"
#include "util/clock.h"
#include "util/text.h"

#include <fcntl.h>
#include <stdio.h>

/* What the kernel says of an Ethernet port whose speed it does not know. */
#define PLACEHOLDER_MBPS 2500

struct attr_file {
	enum attr attr;
	const char *name;
	int (*parse)(const char *text, uint64_t *value);
};

static const struct attr_file state_file = { ATTR_STATE, "state", sysfs_parse_state };
static const struct attr_file phys_file = { ATTR_PHYS_STATE, "phys_state", sysfs_parse_state };
static const struct attr_file lid_file = { ATTR_LID, "lid", sysfs_parse_hex };

static const struct attr_file pcie_files[] = {
	{ ATTR_PCIE_MTPS, "device/current_link_speed", sysfs_parse_mtps },
	{ ATTR_PCIE_LANES, "device/current_link_width", sysfs_parse_count },
};

static const struct attr_file fixed_files[] = {
	{ ATTR_NUMA_NODE, "device/numa_node", sysfs_parse_count },
	{ ATTR_PCIE_MAX_MTPS, "device/max_link_speed", sysfs_parse_mtps },
	{ ATTR_PCIE_MAX_LANES, "device/max_link_width", sysfs_parse_count },
};

static int read_line(struct read_context *read_context, const struct device_port *port,
		     const char *name, struct sysfs_text *line)
{
	char path[64];

	snprintf(path, sizeof(path), "ports/%u/%s", port->number, name);
	return sysfs_read(device_folder(read_context), strchr(name, '/') ? name : path, line);
}

/* Returns the value that it added, or -1. */
static int64_t read_file(struct read_context *read_context, struct device_port *port,
			 const struct attr_file *file)
{
	struct sysfs_text line;
	uint64_t value;
	bool ok = !read_line(read_context, port, file->name, &line) &&
		  !file->parse(line.text, &value) && value <= INT32_MAX;

	device_port_add_attr(port, file->attr, ok ? (int64_t)value : -1);
	return ok ? (int64_t)value : -1;
}

static bool is_due(struct read_context *read_context, struct device_port *port,
		   enum request request, int64_t period_ns)
{
	return device_port_due(port, &port->requests[request], period_ns, read_context->pass);
}

static void note(struct read_context *read_context, struct device_port *port, enum request request,
		 int64_t period_ns, bool ok)
{
	device_port_note(port, &port->requests[request], period_ns, read_context->pass, ok);
}

/* What depends on the state is read again when it changes. */
static void follow_state(struct device_port *port, int64_t *known, int64_t state)
{
	if (state >= 0 && *known >= 0 && state != *known) {
		port->requests[REQUEST_SPEED].due_ns = port->requests[REQUEST_DETAILS].due_ns = 0;
		port->requests[REQUEST_GIDS].due_ns = port->requests[REQUEST_FACTS].due_ns = 0;
		device_port_retry(port);
	}
	if (state >= 0)
		*known = state;
}

/* Returns false if sysfs must stand in. */
static bool read_state_by_netlink(struct read_context *read_context, struct device_port *port)
{
	struct schedule *schedule = &port->requests[REQUEST_PORT_GET];
	int64_t index = read_context->device->listing.index;
	struct nldev_port reply;
	int err;

	if (index == NO_INDEX || !schedule_due(schedule, PERIOD_TRAFFIC, read_context->pass))
		return false;
	err = nldev_port(&read_context->reader->rdma, index, port->number, &reply);
	note(read_context, port, REQUEST_PORT_GET, PERIOD_TRAFFIC, !err);
	if (err)
		return false;
	device_port_add_attr(port, ATTR_STATE, reply.state);
	device_port_add_attr(port, ATTR_PHYS_STATE, reply.phys_state);
	device_port_add_attr(port, ATTR_LID, reply.lid);
	follow_state(port, &port->state, reply.state);
	device_port_note_netdev(port, reply.netdev);
	return true;
}

/* Each of these files costs a whole port query. */
static bool read_state_by_sysfs(struct read_context *read_context, struct device_port *port)
{
	int64_t state = read_file(read_context, port, &state_file);

	follow_state(port, &port->state, state);
	if (is_due(read_context, port, REQUEST_DETAILS, PERIOD_ONCE)) {
		read_file(read_context, port, &phys_file);
		if (text_same(port->entity->text[PORT_LINK_LAYER], "InfiniBand"))
			read_file(read_context, port, &lid_file);
		note(read_context, port, REQUEST_DETAILS, PERIOD_ONCE, true);
	}
	return state >= 0;
}

bool read_state(struct read_context *read_context, struct device_port *port)
{
	int64_t began_ns = clock_now_ns();
	bool ok = read_state_by_netlink(read_context, port) ||
		  read_state_by_sysfs(read_context, port);

	read_context->slowest_ns = MAX(read_context->slowest_ns, clock_now_ns() - began_ns);
	return ok;
}

/* What can be seen of the state without the rtnl lock. A driver that does not say is "unknown". */
static void read_netdev_state(struct read_context *read_context, struct device_port *port)
{

	struct sysfs_text line;

	if (!*port->attached.name)
		return;
	if (!sysfs_read(
		    AT_FDCWD,
		    device_net_path(read_context->device, port->attached.name, "operstate").text,
		    &line))
		follow_state(port, &port->netdev_state,
			     !strcmp(line.text, "up") || !strcmp(line.text, "unknown")
				     ? STATE_ACTIVE
				     : STATE_DOWN);
	else /* It may have been renamed. */
		port->outdated |= port->netdev_state != ATTR_UNKNOWN;
}

void add_speed(struct device_port *port, uint64_t mbps, uint64_t lanes)
{
	device_port_add_attr(port, ATTR_LINK_MBPS, mbps ? (int64_t)mbps : -1);
	device_port_add_attr(port, ATTR_LANES, mbps && lanes && lanes < 256 ? (int64_t)lanes : -1);
}

/* Under --sysfs there is no netdev to ask. In a live sysfs this file takes the rtnl lock. */
static uint64_t read_bond_speed(const struct device *device, const struct device_port *port)
{
	struct sysfs_text line;
	uint64_t mbps;

	if (port->netdev.index || (device->inode && device->no_ethtool) ||
	    sysfs_read(AT_FDCWD, device_net_path(device, port->netdev.name, "speed").text, &line) ||
	    sysfs_parse_count(line.text, &mbps) || mbps > INT32_MAX)
		return 0;
	return mbps;
}

bool read_rate(struct read_context *read_context, struct device_port *port)
{
	uint64_t mbps = 0, lanes = 0;
	struct sysfs_text rate;

	/* In a bond it is one member's. */
	if (port->entity->text[PORT_BOND_MEMBERS]) {
		mbps = read_bond_speed(read_context->device, port);
		add_speed(port, mbps, 0);
		return mbps;
	}
	if (read_line(read_context, port, "rate", &rate) || sysfs_parse_mbps(rate.text, &mbps) ||
	    ((port->entity->traits & TRAIT_ETHERNET) && mbps == PLACEHOLDER_MBPS))
		mbps = 0;
	if (!mbps || sysfs_parse_lanes(rate.text, &lanes))
		lanes = 0;
	add_speed(port, mbps, lanes);
	return mbps;
}

/* Under --sysfs there is no netdev to ask. Its file takes no lock. */
static int64_t read_mtu(struct read_context *read_context, const struct device_port *port)
{
	struct net_path path = device_net_path(read_context->device, port->netdev.name, "mtu");
	struct sysfs_text line;
	uint64_t mtu;

	if (port->netdev.index)
		return netdev_mtu(&read_context->reader->route, &port->netdev, &mtu) ? -1
										     : (int64_t)mtu;
	if (read_context->device->in_own_namespace || sysfs_read(AT_FDCWD, path.text, &line) ||
	    sysfs_parse_count(line.text, &mtu) || mtu > INT32_MAX)
		return -1;
	return (int64_t)mtu;
}

static bool read_speed_and_mtu(struct read_context *read_context, struct device_port *port)
{
	if ((port->entity->traits & TRAIT_ETHERNET) && *port->netdev.name)
		device_port_add_attr(port, ATTR_MTU, read_mtu(read_context, port));
	return device_port_speed_takes_rtnl(read_context->device, port) ||
	       read_rate(read_context, port) || port->netdev.index || port->bond.count;
}

void read_link(struct read_context *read_context, struct device_port *port)
{
	if (is_due(read_context, port, REQUEST_QUERY, PERIOD_STATE)) {
		bool ok = true;

		if (device_query_takes_rtnl(read_context->device, port->entity->traits))
			read_netdev_state(read_context, port);
		else
			ok = read_state(read_context, port);
		read_bond(read_context->device, port);
		note(read_context, port, REQUEST_QUERY, PERIOD_STATE, ok);
	}
	if (is_due(read_context, port, REQUEST_SPEED, PERIOD_SLOW))
		note(read_context, port, REQUEST_SPEED, PERIOD_SLOW,
		     read_speed_and_mtu(read_context, port));
	if (is_due(read_context, port, REQUEST_FIXED, PERIOD_ONCE)) {
		bool ok = !port->entity->text[PORT_PCI_ADDRESS];

		array_each (file, fixed_files)
			ok |= read_file(read_context, port, file) >= 0;
		note(read_context, port, REQUEST_FIXED, ok ? PERIOD_ONCE : PERIOD_SLOW, ok);
	}
	if (is_due(read_context, port, REQUEST_PCIE, PERIOD_SLOW)) {
		bool ok = false;

		array_each (file, pcie_files)
			ok |= read_file(read_context, port, file) >= 0;
		note(read_context, port, REQUEST_PCIE, PERIOD_SLOW, ok);
	}
}
