/* Finding out what a port is, and which counters it has. */
#include "counters/counters.h"
#include "source/linux/pci.h"
#include "source/linux/sysfs.h"
#include "source/ports/device.h"
#include "util/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel's cache outlives its lifespan by up to one tick. */
#define LONGEST_JIFFY_NS (10 * NS_PER_MS)

struct survey {
	struct read_context *read_context;
	struct device_port *port;
	struct entity *entity;
	int folder;
	strings paths; /* each counter's file, or "" */
	int64_t lifespan_ns[ORIGIN_COUNT];
	int err; /* a lack of memory or descriptors, which would leave the description short */
};

struct path {
	char text[2 * NAME_MAX + 2];
};

static int note(struct survey *survey, int err)
{
	if (sysfs_starved(err))
		survey->err = err;
	return err;
}

static struct path in_port(const struct survey *survey, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "ports/%u/%s", survey->port->number, name);
	return path;
}

static struct path joined(const char *folder, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%.255s/%.255s", folder, name);
	return path;
}

static struct sysfs_text read_line(struct survey *survey, const char *path)
{
	struct sysfs_text line;

	note(survey, sysfs_read(survey->folder, path, &line));
	return line;
}

/* A link's target; or, in a tree that was saved without links, the same from device/uevent. */
static struct sysfs_text parent_fact(struct survey *survey, const char *link, const char *key)
{
	struct sysfs_text line, uevent;
	const char *at;

	if (!sysfs_link_name(survey->folder, link, &line))
		return line;
	uevent = read_line(survey, "device/uevent");
	at = strstr(uevent.text, key);
	if (at)
		snprintf(line.text, sizeof(line.text), "%.*s", (int)strcspn(at + strlen(key), "\n"),
			 at + strlen(key));
	return line;
}

static void find_identity(struct survey *survey)
{
	const struct listing *listing = &survey->read_context->device->listing;
	struct entity *entity = survey->entity;
	struct sysfs_text address = parent_fact(survey, "device", "PCI_SLOT_NAME=");
	struct sysfs_text title = read_line(survey, "node_desc");
	uint64_t guid = listing->guid;
	char text[32];

	entity_set(entity, PORT_PARENT, listing->parent);
	entity_set(entity, PORT_PROTOCOL, listing->protocol);
	entity_set(entity, PORT_LINK_LAYER,
		   read_line(survey, in_port(survey, "link_layer").text).text);
	entity_set(entity, PORT_BOARD, read_line(survey, "board_id").text);
	entity_set(entity, PORT_DRIVER, parent_fact(survey, "device/driver", "DRIVER=").text);
	if (listing->index == NO_INDEX) {
		entity_set(entity, PORT_FIRMWARE, read_line(survey, "fw_ver").text);
		entity_set(entity, PORT_GUID, read_line(survey, "node_guid").text);
		if (text_after(read_line(survey, "node_type").text, "4:"))
			entity_set(entity, PORT_PROTOCOL, "iw");
	} else {
		snprintf(text, sizeof(text), "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
			 (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
		entity_set(entity, PORT_GUID, guid ? text : NULL);
		entity_set(entity, PORT_FIRMWARE, listing->firmware);
	}

	/* A software device's parent, if it has one, is its netdev's adapter. */
	if (!strcmp(title.text, "rxe"))
		entity_set(entity, PORT_DRIVER, "rxe");
	else if (text_after(title.text, "Software iWARP"))
		entity_set(entity, PORT_DRIVER, "siw");
	else if (pci_is_address(address.text))
		entity_set(entity, PORT_PCI_ADDRESS, address.text);
	/* Inside a virtual machine only the width of 0 gives a virtual function away. */
	if (!faccessat(survey->folder, "device/physfn", F_OK, AT_SYMLINK_NOFOLLOW) ||
	    !strcmp(read_line(survey, "device/current_link_width").text, "0") ||
	    text_same(entity->text[PORT_DRIVER], "mlx5_core.sf"))
		entity->flags |= PORT_IS_VIRTUAL;
}

/* True if a member of the bond has an RDMA device other than ours, which then is not bonded. */
static bool bond_has_other_devices(struct survey *survey, const strings *members)
{
	bool found = false;

	vec_each (member, members) {
		strings devices = { 0 };

		sysfs_list(AT_FDCWD,
			   joined(joined(NET_CLASS, *member).text, "device/infiniband").text,
			   &devices);
		found |= devices.count &&
			 !strings_contain(&devices, survey->read_context->device->listing.name);
		strings_free(&devices);
	}
	return found;
}

/* A device that is itself bonded has one port for all the members. */
static void find_bond(struct survey *survey)
{
	struct device_port *port = survey->port;
	strings members = { 0 };
	struct netdev bond;

	if (!note(survey, netdev_bond(&survey->read_context->reader->route, &port->attached, &bond,
				      &members)) &&
	    !bond_has_other_devices(survey, &members)) {
		port->netdev = bond;
		entity_set(survey->entity, PORT_BOND_MEMBER, port->attached.name);
	}
	strings_free(&members);
}

/* Only a port query names the netdev for sure. Where it takes the rtnl lock, it comes later. */
static bool name_netdev_by_query(struct survey *survey, unsigned int traits)
{
	const struct device *device = survey->read_context->device;
	struct reader *reader = survey->read_context->reader;
	struct device_port *port = survey->port;
	struct nldev_port reply;

	if (device_query_takes_rtnl(device, traits)) {
		memcpy(port->attached.name, port->queried_netdev, IF_NAMESIZE);
		return port->has_queried_netdev &&
		       (!*port->attached.name || !netdev_find(&reader->route, &port->attached));
	}
	if (device->listing.index == NO_INDEX ||
	    note(survey, nldev_port(&reader->rdma, device->listing.index, port->number, &reply)))
		return false;
	memcpy(port->attached.name, reply.netdev, IF_NAMESIZE);
	return true;
}

static void find_netdev(struct survey *survey, unsigned int traits)
{
	const struct device *device = survey->read_context->device;
	struct device_port *port = survey->port;
	/* In a pod, the first GID's netdev may be the host's, and its name one of ours. */
	bool in_pod =
		(survey->entity->flags & PORT_HAS_NO_FOLDERS) && survey->entity->counters.count;
	strings members = { 0 };

	port->attached = (struct netdev){ 0 };
	if (!name_netdev_by_query(survey, traits))
		text_copy(
			port->attached.name, IF_NAMESIZE,
			in_pod ? ""
			       : read_line(survey, in_port(survey, "gid_attrs/ndevs/0").text).text);
	if (*port->attached.name && device->in_own_namespace)
		note(survey, netdev_find(&survey->read_context->reader->route, &port->attached));
	port->netdev = port->attached;
	if (port->attached.index && device->listing.last_port <= 1)
		find_bond(survey);
	entity_set(survey->entity, PORT_NETDEV, port->netdev.name);
	port->bond = bond_list(device, &port->netdev);
	for (size_t i = 0; port->netdev.index && i < port->bond.count; i++)
		note(survey,
		     netdev_find(&survey->read_context->reader->route, &port->bond.members[i]));
	for (size_t i = 0; i < port->bond.count; i++)
		note(survey, strings_add(&members, port->bond.members[i].name));
	entity_set_list(survey->entity, PORT_BOND_MEMBERS, &members);
	strings_free(&members);
}

static void add_counter(struct survey *survey, enum origin origin, const char *name,
			const char *path)
{
	entity_add(survey->entity, origin, name);
	note(survey, strings_add(&survey->paths, path));
}

static void read_lifespan(struct survey *survey, enum origin origin, const char *folder)
{
	uint64_t ms;

	if (survey->read_context->device->inode &&
	    !sysfs_parse_count(read_line(survey, joined(folder, "lifespan").text).text, &ms) &&
	    ms && ms < 1000000)
		survey->lifespan_ns[origin] = (int64_t)ms * NS_PER_MS + LONGEST_JIFFY_NS;
}

/* Returns false if there is no such folder. */
static bool add_folder(struct survey *survey, enum origin origin, const char *folder)
{
	strings names = { 0 };
	int err = note(survey, sysfs_list(survey->folder, folder, &names));

	vec_each (name, &names) {
		if (!strcmp(*name, "lifespan"))
			read_lifespan(survey, origin, folder);
		else if (**name != '.')
			add_counter(survey, origin, *name, joined(folder, *name).text);
	}
	strings_free(&names);
	return !err;
}

static void add_netlink_name(const char *name, uint64_t value, void *context)
{
	struct survey *survey = context;

	add_counter(survey, ORIGIN_HW, name,
		    joined(in_port(survey, "hw_counters").text, name).text);
}

/* Returns false if sysfs lacks the port's folder of them. */
static bool add_driver_counters(struct survey *survey)
{
	struct netlink *link = &survey->read_context->reader->rdma;
	int64_t index = survey->read_context->device->listing.index;
	struct path folder = in_port(survey, "hw_counters");
	uint32_t number = survey->port->number;

	if (index != NO_INDEX &&
	    !note(survey, nldev_counter_names(link, index, number, add_netlink_name, survey))) {
		read_lifespan(survey, ORIGIN_HW, folder.text);
		return sysfs_exists(survey->folder, folder.text);
	}
	if (add_folder(survey, ORIGIN_HW, folder.text))
		return true;
	/* In a container on a kernel before 5.16, only a real read gives the names. */
	if (index != NO_INDEX)
		note(survey, nldev_counters(link, index, number, add_netlink_name, survey));
	return false;
}

/* Unlike RTM_GETSTATS, these files take no lock. */
static void add_netdev_bytes(struct survey *survey, const char *netdev)
{
	struct path folder = joined(NET_CLASS, netdev);

	add_counter(survey, ORIGIN_NETDEV, "tx_bytes",
		    joined(folder.text, "statistics/tx_bytes").text);
	add_counter(survey, ORIGIN_NETDEV, "rx_bytes",
		    joined(folder.text, "statistics/rx_bytes").text);
}

static unsigned int pma_flags(const struct device_port *port)
{
	array_each (set, port->pma)
		if (set->refused_ns && !set->answered)
			return PORT_REFUSES_PMA;
	return port->pma[PMA_TRAFFIC].is_absent ? PORT_HAS_NO_PMA : 0;
}

void describe_changes(struct device_port *port)
{
	unsigned int flags =
		(port->entity->flags & ~(PORT_REFUSES_PMA | PORT_HAS_NO_PMA)) | pma_flags(port);
	struct entity *entity;

	if (flags == port->entity->flags && !port->has_new_facts)
		return;
	entity = entity_copy(port->entity);
	if (entity) {
		entity->flags = flags;
		stated_facts_free(&entity->facts);
	}
	entity_set_facts(entity, &port->facts);
	entity = entity_seal(entity);
	if (!entity)
		return;
	entity_unref(port->entity);
	port->entity = entity;
	port->has_new_facts = false;
}

static void find_counters(struct survey *survey)
{
	struct device_port *port = survey->port;
	struct entity *entity = survey->entity;
	bool has_pma = add_folder(survey, ORIGIN_PMA, in_port(survey, "counters").text);

	has_pma |= add_folder(survey, ORIGIN_PMA_EXT, in_port(survey, "counters_ext").text);
	/*
	 * The whole device's counters are shown once, with its first port. A network namespace
	 * hides the port's folders, and there a read of the device's crashes a kernel without the
	 * fix for CVE-2025-22089.
	 */
	if (!add_driver_counters(survey) && !has_pma)
		entity->flags |= PORT_HAS_NO_FOLDERS;
	else if (port->number <= 1)
		add_folder(survey, ORIGIN_DEVICE, "hw_counters");
	entity->flags |= pma_flags(port);
}

/* A virtual function has no link or sensor of its own. */
static void find_bus(struct survey *survey)
{
	struct device_port *port = survey->port;
	uint64_t count;
	bool is_alone;

	free(port->pci_path);
	port->pci_path = NULL;
	if (survey->entity->text[PORT_PCI_ADDRESS] && !(survey->entity->flags & PORT_IS_VIRTUAL))
		port->pci_path = device_pci_path(survey->read_context->device);
	array_each (file, aer_files)
		if (port->pci_path &&
		    !note(survey, pci_count_errors(port->pci_path, *file, &count)))
			add_counter(survey, ORIGIN_DEVICE, *file, "");
	if (port->pci_path &&
	    !note(survey, pci_count_unclaimed_errors(port->pci_path, &count, &is_alone)))
		add_counter(survey, ORIGIN_DEVICE, root_port_counters[is_alone], "");
}

static void survey_rdma_port(struct survey *survey)
{
	const struct netdev *netdev = &survey->port->netdev;
	unsigned int traits;

	find_identity(survey);
	find_counters(survey);
	if (survey->entity->failed)
		return;
	traits = traits_of(survey->entity);
	find_netdev(survey, traits);
	if (!(traits & TRAIT_ECHO))
		find_bus(survey);
	if ((traits & TRAIT_VIA_NETDEV) && netdev->index && netdev_is_in_sysfs(netdev))
		add_netdev_bytes(survey, netdev->name);
}

/* Make the surveyed description the port's. Takes it over. */
static int adopt(struct survey *survey, struct entity *entity)
{
	struct channel *channels = calloc(entity->counters.count + 1, sizeof(*channels));
	struct device_port *port = survey->port;

	if (!channels) {
		entity_unref(entity);
		return -ENOMEM;
	}
	for (size_t i = 0; i < entity->counters.count; i++) {
		channels[i].fd = -1;
		if (i < survey->paths.count && *survey->paths.items[i]) {
			channels[i].path = survey->paths.items[i];
			survey->paths.items[i] = NULL;
		}
		if (entity->counters.items[i].flags & COUNTER_CACHED)
			survey->lifespan_ns[entity->counters.items[i].origin] =
				NS_PER_S + LONGEST_JIFFY_NS;
	}
	device_port_release(survey->read_context->device, port);
	port->entity = entity;
	port->channels = channels;
	port->readings.count = 0;
	port->slow_due_ns = 0;
	port->reheat = true;
	port->too_many_for_netlink = false;
	memset(port->requests, 0, sizeof(port->requests));
	memcpy(port->lifespan_ns, survey->lifespan_ns, sizeof(port->lifespan_ns));
	return 0;
}

int describe_port(struct read_context *read_context, struct device_port *port)
{
	const struct device *device = read_context->device;
	struct survey survey = { .read_context = read_context,
				 .port = port,
				 .folder = device_folder(read_context) };
	struct entity *entity;
	int err;

	/* Without its folder a device is gone or renamed, unless it never had one. */
	if (sysfs_starved(survey.folder) || (survey.folder < 0 && device->inode))
		return survey.folder;
	survey.entity = entity_new(device->id, device->listing.name, port->number);
	if (!survey.entity)
		return -ENOMEM;
	if (device->is_netdev) {
		survey.entity->kind = KIND_NETDEV;
		entity_set(survey.entity, PORT_NETDEV, device->listing.name);
		add_netdev_bytes(&survey, device->listing.name);
	} else {
		survey_rdma_port(&survey);
		entity_set_facts(survey.entity, &port->facts);
	}
	entity = entity_seal(survey.entity);
	err = entity ? survey.err : -ENOMEM;
	if (err || (port->entity && entity_equal(entity, port->entity)))
		entity_unref(entity);
	else
		err = adopt(&survey, entity);
	strings_free(&survey.paths);
	return err;
}
