/* Reading what only the health rules need: the way to the root, sensors, GIDs and a bond. */
#include "source/linux/pci.h"
#include "source/linux/sysfs.h"
#include "source/ports/device.h"
#include "util/clock.h"
#include "util/text.h"

#include <fcntl.h>
#include <stdio.h>

#define PERIOD_BUS (8 * NS_PER_S)
#define PERIOD_SENSORS (16 * NS_PER_S)
#define GIDS_TO_TRY 16
#define MOST_SENSORS 4

const char *const root_port_counters[2] = { "aer_rootport_shared_fatal", "aer_rootport_fatal" };

static void read_bus(struct device_port *port)
{
	struct pci_link link;
	bool known = pci_narrowest_upstream(port->pci_path, &link);

	device_port_add_attr(port, ATTR_UPSTREAM_MTPS, known ? (int64_t)link.mtps : -1);
	device_port_add_attr(port, ATTR_UPSTREAM_LANES, known ? (int64_t)link.lanes : -1);
	device_port_add_attr(port, ATTR_UPSTREAM_BELOW_MAXIMUM, known ? link.below_maximum : -1);
	device_port_add_attr(port, ATTR_UPSTREAM_ADDRESS, known ? link.address : -1);
	array_each (file, aer_files) {
		uint32_t index = entity_find(port->entity, ORIGIN_DEVICE, *file);
		uint64_t count = 0;

		if (index != NO_COUNTER) {
			int err = pci_count_errors(port->pci_path, *file, &count);

			device_port_add(port, ATTR_COUNT + index, err ? READING_FAILED : READING_OK,
					count, clock_now_ns());
		}
	}
	array_each (name, root_port_counters) {
		uint32_t index = entity_find(port->entity, ORIGIN_DEVICE, *name);
		uint64_t count = 0;

		if (index != NO_COUNTER) {
			int err = pci_count_unclaimed_errors(port->pci_path, &count, NULL);

			device_port_add(port, ATTR_COUNT + index, err ? READING_FAILED : READING_OK,
					count, clock_now_ns());
		}
	}
}

/* The chip's, and then the module's that is nearest to its limit. -1 is unknown. */
struct sensors {
	int64_t now[2], critical[2];
	unsigned int refused; /* a bit for each that has failed, which the kernel may have logged */
};

static int read_sensor(int folder, const char *hwmon, int number, const char *what,
		       struct sysfs_text *line)
{
	char path[NAME_MAX + 32];

	snprintf(path, sizeof(path), "%s/temp%d_%s", hwmon, number, what);
	return sysfs_read(folder, path, line);
}

static int64_t millidegrees(const struct sysfs_text *line)
{
	uint64_t value;

	return sysfs_parse_count(line->text, &value) || !value || value > 1000000 ? -1
										  : (int64_t)value;
}

static int read_hwmon(int folder, const char *name, void *context)
{
	struct sensors *sensors = context;

	for (int number = 1; number <= MOST_SENSORS; number++) {
		struct sysfs_text now, critical, label;
		int err, which;

		if (sensors->refused & 1U << number)
			continue;
		err = read_sensor(folder, name, number, "input", &now);
		if (err == -ENOENT)
			continue;
		if (!err)
			err = read_sensor(folder, name, number, "crit", &critical);
		if (err && err != -ENOENT) {
			sensors->refused |= sysfs_starved(err) ? 0 : 1U << number;
			continue;
		}
		read_sensor(folder, name, number, "label", &label);
		which = strcasestr(label.text, "module") != NULL;
		if (millidegrees(&now) < 0 ||
		    (sensors->critical[which] > 0 &&
		     (millidegrees(&critical) < 0 ||
		      millidegrees(&critical) - millidegrees(&now) >=
			      sensors->critical[which] - sensors->now[which])))
			continue;
		sensors->now[which] = millidegrees(&now);
		sensors->critical[which] = millidegrees(&critical);
	}
	return 0;
}

static void read_sensors(struct read_context *read_context, struct device_port *port)
{
	struct sensors sensors = { { -1, -1 }, { -1, -1 }, port->refused_sensors };

	sysfs_each(device_folder(read_context), "device/hwmon", read_hwmon, &sensors);
	port->refused_sensors = sensors.refused;
	device_port_add_attr(port, ATTR_CHIP_MILLIDEGREES, sensors.now[0]);
	device_port_add_attr(port, ATTR_CHIP_CRITICAL, sensors.critical[0]);
	device_port_add_attr(port, ATTR_MODULE_MILLIDEGREES, sensors.now[1]);
	device_port_add_attr(port, ATTR_MODULE_CRITICAL, sensors.critical[1]);
}

static bool is_v2(struct read_context *read_context, const struct device_port *port, int index)
{
	struct sysfs_text line;
	char path[64];

	snprintf(path, sizeof(path), "ports/%u/gid_attrs/types/%d", port->number, index);
	return !sysfs_read(device_folder(read_context), path, &line) && strstr(line.text, "v2");
}

/* Returns ATTR_GID_PLACE, and sets *ipv6 to an index or -1. The kernel answers from its own table.
 */
static int64_t find_gid(struct read_context *read_context, const struct device_port *port,
			int *ipv6)
{
	*ipv6 = -1;
	for (int index = 0; index < GIDS_TO_TRY; index++) {
		struct sysfs_text line;
		char path[64];
		int err;

		snprintf(path, sizeof(path), "ports/%u/gids/%d", port->number, index);
		err = sysfs_read(device_folder(read_context), path, &line);
		if (err == -ENOENT || sysfs_starved(err))
			return index && err == -ENOENT ? 0 : -1;
		if (text_after(line.text, "0000:0000:0000:0000:0000:ffff:") &&
		    is_v2(read_context, port, index))
			return index + 1;
		if (*ipv6 < 0 && !err && !text_after(line.text, "0000:") &&
		    !text_after(line.text, "fe80:") && is_v2(read_context, port, index))
			*ipv6 = index;
	}
	return 0;
}

/* An address comes a moment after the link, so a port without one is soon looked at again. */
static void read_gids(struct read_context *read_context, struct device_port *port)
{
	int ipv6;
	int64_t place = find_gid(read_context, port, &ipv6);
	bool awaits_address = !place && ipv6 < 0 && port->state != STATE_DOWN;

	device_port_add_attr(port, ATTR_GID_PLACE, place);
	device_port_set_fact(port, FACT_IPV6_GID_INDEX,
			     place	? NULL
			     : ipv6 < 0 ? "none"
					: units_integer(ipv6).text);
	device_port_note(port, &port->requests[REQUEST_GIDS],
			 awaits_address ? PERIOD_SLOW : PERIOD_SENSORS, read_context->pass, true);
}

void read_adapter(struct read_context *read_context, struct device_port *port)
{
	const struct pass *pass = read_context->pass;
	struct schedule *bus = &port->requests[REQUEST_BUS], *gids = &port->requests[REQUEST_GIDS],
			*sensors = &port->requests[REQUEST_SENSORS];

	if (pass->only_counters || (port->entity->traits & TRAIT_ECHO))
		return;
	if (port->pci_path && device_port_due(port, bus, PERIOD_BUS, pass)) {
		read_bus(port);
		device_port_note(port, bus, PERIOD_BUS, pass, true);
	}
	if (port->pci_path && device_port_due(port, sensors, PERIOD_SENSORS, pass)) {
		read_sensors(read_context, port);
		device_port_note(port, sensors, PERIOD_SENSORS, pass, true);
	}
	/* A pod sees only the GIDs of its own netdevs. */
	if ((port->entity->traits & TRAIT_ETHERNET) &&
	    !(port->entity->flags & PORT_HAS_NO_FOLDERS) &&
	    device_port_due(port, gids, PERIOD_SENSORS, pass))
		read_gids(read_context, port);
}
