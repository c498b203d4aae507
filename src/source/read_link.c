/* Reading a port's state, speed and place on the bus. */
#include "core/clock.h"
#include "core/text.h"
#include "source/device.h"
#include "source/sysfs.h"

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

/* A negative value is unknown. */
static void add_attr(struct device_port *port, enum attr attr, int64_t value)
{
	device_port_add(port, attr, value < 0 ? READING_FAILED : READING_OK, (uint64_t)value,
			port->readings.count
				? port->readings.items[port->readings.count - 1].time_ns
				: clock_now_ns());
}

static int read_line(struct visit *visit, const struct device_port *port, const char *name,
		     struct line *line)
{
	char path[64];

	snprintf(path, sizeof(path), "ports/%u/%s", port->number, name);
	return sysfs_read(visit_folder(visit), strchr(name, '/') ? name : path, line);
}

/* Returns the value that it added, or -1. */
static int64_t read_file(struct visit *visit, struct device_port *port,
			 const struct attr_file *file)
{
	struct line line;
	uint64_t value;
	bool ok = !read_line(visit, port, file->name, &line) && !file->parse(line.text, &value) &&
		  value <= INT32_MAX;

	add_attr(port, file->attr, ok ? (int64_t)value : -1);
	return ok ? (int64_t)value : -1;
}

static bool is_due(struct visit *visit, struct device_port *port, enum request request,
		   int64_t period_ns)
{
	return device_port_due(port, &port->requests[request], period_ns, visit->pass);
}

static void note(struct visit *visit, struct device_port *port, enum request request,
		 int64_t period_ns, bool ok)
{
	device_port_note(port, &port->requests[request], period_ns, visit->pass, ok);
}

/* What depends on the state is read again when it changes. */
static void follow_state(struct device_port *port, int64_t state)
{
	if (state >= 0 && port->state >= 0 && state != port->state) {
		port->requests[REQUEST_SPEED].due_ns = port->requests[REQUEST_SPEED].retry_ns = 0;
		port->requests[REQUEST_DETAILS].due_ns = port->requests[REQUEST_DETAILS].retry_ns =
			0;
	}
	if (state >= 0)
		port->state = state;
}

/* Returns false if sysfs must stand in. */
static bool read_state_by_netlink(struct visit *visit, struct device_port *port)
{
	int64_t index = visit->device->listing.index;
	struct nldev_port reply;
	int err;

	if (index == NO_INDEX)
		return false;
	if (!is_due(visit, port, REQUEST_STATE, PERIOD_STATE))
		return !port->requests[REQUEST_STATE].failures;
	err = nldev_port(&visit->reader->rdma, index, port->number, &reply);
	note(visit, port, REQUEST_STATE, PERIOD_STATE, !err);
	if (err)
		return false;
	add_attr(port, ATTR_STATE, reply.state);
	add_attr(port, ATTR_PHYS_STATE, reply.phys_state);
	add_attr(port, ATTR_LID, reply.lid);
	follow_state(port, reply.state);
	port->outdated |= strcmp(reply.netdev, port->attached.name) != 0;
	return true;
}

/* Each of these files costs a whole port query. */
static void read_state_by_sysfs(struct visit *visit, struct device_port *port)
{
	if (is_due(visit, port, REQUEST_STATE_FILE, PERIOD_STATE)) {
		int64_t state = read_file(visit, port, &state_file);

		note(visit, port, REQUEST_STATE_FILE, PERIOD_STATE, state >= 0);
		follow_state(port, state);
	}
	if (is_due(visit, port, REQUEST_DETAILS, PERIOD_ONCE)) {
		read_file(visit, port, &phys_file);
		if (text_same(port->desc->text[PORT_LINK_LAYER], "InfiniBand"))
			read_file(visit, port, &lid_file);
		note(visit, port, REQUEST_DETAILS, PERIOD_ONCE, true);
	}
}

static bool read_speed(struct visit *visit, struct device_port *port)
{
	bool ethernet = port->desc->traits & TRAIT_ETHERNET, known = false;
	struct netlink *route = &visit->reader->route;
	uint64_t mbps = 0, lanes = 0, mtu = 0;
	struct line rate;

	/* For Ethernet, `rate` is rounded to an InfiniBand speed, and is one member's in a bond. */
	if (ethernet && port->netdev.index) {
		known = !netdev_mbps(route, &port->netdev, &mbps);
		add_attr(port, ATTR_MTU,
			 netdev_mtu(route, &port->netdev, &mtu) ? -1 : (int64_t)mtu);
	}
	if (!known && !(port->netdev.index && (port->desc->traits & TRAIT_VIA_NETDEV)) &&
	    !read_line(visit, port, "rate", &rate)) {
		known = !sysfs_parse_mbps(rate.text, &mbps) &&
			!(ethernet && mbps == PLACEHOLDER_MBPS);
		if (!known || sysfs_parse_lanes(rate.text, &lanes))
			lanes = 0;
	}
	add_attr(port, ATTR_LINK_MBPS, known ? (int64_t)mbps : -1);
	add_attr(port, ATTR_LANES, lanes && lanes < 256 ? (int64_t)lanes : -1);
	return known || port->netdev.index;
}

void read_link(struct visit *visit, struct device_port *port)
{
	if (!read_state_by_netlink(visit, port))
		read_state_by_sysfs(visit, port);
	if (is_due(visit, port, REQUEST_SPEED, PERIOD_SLOW))
		note(visit, port, REQUEST_SPEED, PERIOD_SLOW, read_speed(visit, port));
	if (is_due(visit, port, REQUEST_FIXED, PERIOD_ONCE)) {
		bool ok = !port->desc->text[PORT_PCI_ADDRESS];

		array_each (file, fixed_files)
			ok |= read_file(visit, port, file) >= 0;
		note(visit, port, REQUEST_FIXED, ok ? PERIOD_ONCE : PERIOD_SLOW, ok);
	}
	if (is_due(visit, port, REQUEST_PCIE, PERIOD_SLOW)) {
		bool ok = false;

		array_each (file, pcie_files)
			ok |= read_file(visit, port, file) >= 0;
		note(visit, port, REQUEST_PCIE, PERIOD_SLOW, ok);
	}
}
