#include "source/ports/device.h"
#include "source/linux/pci.h"
#include "source/linux/sysfs.h"
#include "util/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int device_folder(struct read_context *read_context)
{
	const struct device *device = read_context->device;
	struct stat status;

	if (read_context->tried_folder)
		return read_context->folder;
	read_context->tried_folder = true;
	read_context->folder = sysfs_open_folder(AT_FDCWD, device->path);
	if (read_context->folder >= 0 && device->inode &&
	    (fstat(read_context->folder, &status) || status.st_ino != device->inode)) {
		close(read_context->folder);
		read_context->folder = -ENODEV;
	}
	return read_context->folder;
}

struct net_path device_net_path(const struct device *device, const char *netdev, const char *file)
{
	struct net_path path;

	snprintf(path.text, sizeof(path.text), "%.*s/../net/%s/%s",
		 (int)(strrchr(device->path, '/') - device->path), device->path, netdev, file);
	return path;
}

struct net_path device_root_path(const struct device *device, const char *file)
{
	struct net_path path;

	snprintf(path.text, sizeof(path.text), "%.*s/../../%s",
		 (int)(strrchr(device->path, '/') - device->path), device->path, file);
	return path;
}

char *device_pci_path(const struct device *device)
{
	char link[PATH_MAX], *path;

	snprintf(link, sizeof(link), "%s/device", device->path);
	path = realpath(link, NULL);
	if (path && pci_is_address(strrchr(path, '/') + 1))
		return path;
	free(path);
	return NULL;
}

void device_port_add(struct device_port *port, uint32_t index, enum reading_status status,
		     uint64_t value, int64_t time_ns)
{
	struct reading reading = { status == READING_FAILED ? 0 : value, time_ns, index, status };

	(void)vec_push(&port->readings, reading);
}

void device_port_add_attr(struct device_port *port, enum attr attr, int64_t value)
{
	device_port_add(port, attr, value < 0 ? READING_FAILED : READING_OK, (uint64_t)value,
			port->readings.count
				? port->readings.items[port->readings.count - 1].time_ns
				: clock_now_ns());
}

void device_port_set_fact(struct device_port *port, enum fact fact, const char *text)
{
	port->has_new_facts |= stated_facts_set(&port->facts, fact, text) > 0;
}

bool device_port_due(struct device_port *port, const struct schedule *schedule, int64_t period_ns,
		     const struct pass *pass)
{
	if (schedule_due(schedule, period_ns, pass))
		return true;
	if (period_ns != PERIOD_TRAFFIC)
		port->slow_due_ns = MIN(port->slow_due_ns, schedule_next_ns(schedule, period_ns));
	return false;
}

void device_port_note(struct device_port *port, struct schedule *schedule, int64_t period_ns,
		      const struct pass *pass, bool ok)
{
	schedule_note(schedule, period_ns, port->phase, pass, ok);
	if (period_ns != PERIOD_TRAFFIC)
		port->slow_due_ns = MIN(port->slow_due_ns, schedule_next_ns(schedule, period_ns));
}

void device_port_retry(struct device_port *port)
{
	for (size_t i = 0; port->channels && i < port->entity->counters.count; i++) {
		struct schedule *schedule = &port->channels[i].schedule;

		schedule->retry_ns = 0;
		if (schedule->failures)
			schedule->due_ns = 0;
	}
	array_each (request, port->requests)
		request->retry_ns = 0;
	array_each (set, port->pma)
		set->suspended = false;
	port->refused_sensors = 0;
	port->slow_due_ns = 0;
}

void device_port_note_netdev(struct device_port *port, const char name[IF_NAMESIZE])
{
	memcpy(port->queried_netdev, name, IF_NAMESIZE);
	port->has_queried_netdev = true;
	port->outdated |= strcmp(name, port->attached.name) != 0;
}

bool device_query_takes_rtnl(const struct device *device, unsigned int traits)
{
	return !(traits & TRAIT_LOCK_FREE_QUERY) &&
	       (device->inode || device->listing.index != NO_INDEX);
}

/* For Ethernet, `rate` is rounded to an InfiniBand speed, so ethtool is asked where it may be. */
bool device_port_speed_takes_rtnl(const struct device *device, const struct device_port *port)
{
	return device_query_takes_rtnl(device, port->entity->traits) ||
	       ((port->entity->traits & TRAIT_ETHERNET) &&
		(port->netdev.index || (port->bond.count && device->inode)) && !device->no_ethtool);
}

void device_port_release(struct device *device, struct device_port *port)
{
	for (size_t i = 0; port->channels && i < port->entity->counters.count; i++) {
		if (port->channels[i].fd >= 0) {
			close(port->channels[i].fd);
			device->held_fds--;
		}
		free(port->channels[i].path);
	}
	free(port->channels);
	port->channels = NULL;
	entity_hold(&port->entity, NULL);
}
