/* Reading the facts of a port that sysfs has. None of these files takes the rtnl lock. */
#include "counters/counters.h"
#include "source/linux/sysfs.h"
#include "source/ports/cable_calls.h"
#include "util/buffer.h"
#include "util/text.h"

#include <fcntl.h>
#include <stdio.h>

/* Each partition key costs a firmware command, and a subnet manager fills the table from its start.
 */
#define MOST_PKEYS 32
#define MOST_EMPTY_PKEYS 3
#define PKEY_BASE_MASK 0x7fff

#define PRIORITIES 8

/* Appends nothing if the fact is unknown. */
typedef void fact_reader(struct read_context *read_context, const struct device_port *port,
			 struct buffer *value);

static void read_driver_version(struct read_context *read_context, const struct device_port *port,
				struct buffer *value)
{
	struct sysfs_text line;

	sysfs_driver_version(device_folder(read_context), "device/driver", &line);
	buffer_text(value, line.text);
}

static void read_iommu_type(struct read_context *read_context, const struct device_port *port,
			    struct buffer *value)
{
	struct sysfs_text line;

	sysfs_read(device_folder(read_context), "device/iommu_group/type", &line);
	buffer_text(value, line.text);
}

struct verbs_search {
	const struct device *device;
	bool exists;
};

static int find_char_device(int folder, const char *name, void *context)
{
	struct verbs_search *search = context;
	struct sysfs_text owner;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/ibdev", name);
	if (sysfs_read(folder, path, &owner) ||
	    strcmp(owner.text, search->device->listing.name) != 0)
		return 0;
	snprintf(path, sizeof(path), "../dev/infiniband/%s", name);
	search->exists = sysfs_exists(AT_FDCWD, device_root_path(search->device, path).text);
	return -EEXIST;
}

/* /dev is taken from beside the sysfs. A pod is given only the files of its own devices. */
static void read_char_device(struct read_context *read_context, const struct device_port *port,
			     struct buffer *value)
{
	struct verbs_search search = { read_context->device };
	int err;

	if ((port->entity->flags & PORT_HAS_NO_FOLDERS) ||
	    !sysfs_exists(AT_FDCWD, device_root_path(search.device, "../dev").text))
		return;
	/* A software device has no parent to list it. */
	if (port->entity->text[PORT_PCI_ADDRESS])
		err = sysfs_each(device_folder(read_context), "device/infiniband_verbs",
				 find_char_device, &search);
	else
		err = sysfs_each(AT_FDCWD,
				 device_root_path(search.device, "class/infiniband_verbs").text,
				 find_char_device, &search);
	if (!sysfs_starved(err))
		buffer_text(value, search.exists ? "1" : "0");
}

static void read_pkeys(struct read_context *read_context, const struct device_port *port,
		       struct buffer *value)
{
	if (!text_same(port->entity->text[PORT_LINK_LAYER], "InfiniBand") ||
	    !port_state_is_up((int)port->state) || (port->entity->flags & PORT_REFUSES_PMA))
		return;
	for (int index = 0, empty = 0; index < MOST_PKEYS && empty < MOST_EMPTY_PKEYS; index++) {
		struct sysfs_text line;
		char path[64];
		uint64_t key;
		int err;

		snprintf(path, sizeof(path), "ports/%u/pkeys/%d", port->number, index);
		err = sysfs_read(device_folder(read_context), path, &line);
		if (err == -ENOENT)
			return;
		if (err || sysfs_parse_hex(line.text, &key)) {
			buffer_clear(value);
			return;
		}
		empty = key & PKEY_BASE_MASK ? 0 : empty + 1;
		if (!empty)
			buffer_printf(value, "%s%04x", value->bytes.count ? "," : "",
				      (uint16_t)key);
	}
	if (!value->bytes.count)
		buffer_text(value, "none");
}

/* Returns the priorities as bits, or -1. */
static int read_ecn_side(const struct device *device, const struct device_port *port,
			 const char *side)
{
	int enabled = 0;

	for (int priority = 0; priority < PRIORITIES; priority++) {
		struct sysfs_text line;
		char file[64];

		snprintf(file, sizeof(file), "ecn/roce_%s/enable/%d", side, priority);
		if (sysfs_read(AT_FDCWD, device_net_path(device, port->attached.name, file).text,
			       &line))
			return -1;
		enabled |= !strcmp(line.text, "1") << priority;
	}
	return enabled;
}

/* Only NVIDIA's own driver has these files. */
static void read_ecn(struct read_context *read_context, const struct device_port *port,
		     struct buffer *value)
{
	int notifies = *port->attached.name ? read_ecn_side(read_context->device, port, "np") : -1;
	int reacts = notifies < 0 ? -1 : read_ecn_side(read_context->device, port, "rp");

	if (reacts >= 0 && reacts == notifies)
		buffer_text(value, dcb_priorities(reacts).text);
	else if (reacts >= 0)
		buffer_printf(value, "np:%s/rp:%s", dcb_priorities(notifies).text,
			      dcb_priorities(reacts).text);
}

/* Likewise. The file has a line such as "Global tclass=106", or is empty. */
static void read_traffic_class(struct read_context *read_context, const struct device_port *port,
			       struct buffer *value)
{
	struct sysfs_text line;
	const char *found;
	char path[64];
	uint64_t class;

	snprintf(path, sizeof(path), "tc/%u/traffic_class", port->number);
	if (!(port->entity->traits & TRAIT_ETHERNET) ||
	    sysfs_read(device_folder(read_context), path, &line))
		return;
	found = strstr(line.text, "Global tclass=");
	buffer_text(value, found && text_scan_u64(strchr(found, '=') + 1, &class)
				   ? units_integer(class).text
				   : "none");
}

static const struct {
	enum fact fact;
	fact_reader *read;
} readers[] = {
	{ FACT_DRIVER_VERSION, read_driver_version },
	{ FACT_IOMMU_TYPE, read_iommu_type },
	{ FACT_HAS_CHAR_DEVICE, read_char_device },
	{ FACT_PKEYS, read_pkeys },
	{ FACT_ECN, read_ecn },
	{ FACT_TRAFFIC_CLASS, read_traffic_class },
};

/* Only mlx5 gives an IPoIB netdev the statistics of the port. */
static void find_ipoib(struct read_context *read_context, struct device_port *port)
{
	const struct device *device = read_context->device;
	const char *family = traits_family(port->entity);

	port->ipoib = (struct netdev){ 0 };
	if (!text_same(port->entity->text[PORT_LINK_LAYER], "InfiniBand") || !family ||
	    !text_after(family, "mlx5") || !device->inode || !device->in_own_namespace ||
	    device->no_ethtool || (port->entity->flags & (PORT_IS_VIRTUAL | PORT_REFUSES_PMA)))
		return;
	cable_find_ipoib(device_folder(read_context), port->number, port->ipoib.name);
	if (*port->ipoib.name && !netdev_find(&read_context->reader->route, &port->ipoib) &&
	    !netdev_is_in_sysfs(&port->ipoib))
		port->ipoib.index = 0;
}

void read_facts(struct read_context *read_context, struct device_port *port)
{
	struct schedule *schedule = &port->requests[REQUEST_FACTS];
	const struct pass *pass = read_context->pass;

	if (pass->only_counters || (port->entity->traits & TRAIT_ECHO) ||
	    !device_port_due(port, schedule, PERIOD_FACTS, pass))
		return;
	array_each (reader, readers) {
		struct buffer value = { 0 };

		reader->read(read_context, port, &value);
		device_port_set_fact(port, reader->fact, buffer_string(&value));
		buffer_free(&value);
	}
	find_ipoib(read_context, port);
	device_port_note(port, schedule, PERIOD_FACTS, pass, true);
}
