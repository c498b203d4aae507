#include "source/ports/inventory.h"
#include "source/linux/pci.h"
#include "source/linux/sysfs.h"
#include "source/ports/port_reader.h"
#include "source/ports/rtnl.h"
#include "util/text.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define NETDEV_SCAN_NS (10 * NS_PER_S)
#define BUS_SCAN_NS (5 * NS_PER_S)
#define FILES_HELD_A_PORT 4
#define GID_ENTRIES_TO_TRY 8

/* A device that has just appeared may not have all its files yet. */
#define SETTLE_NS NS_PER_S

/* Its folder's inode, which a rename keeps and a reload changes; 0 outside a live sysfs. */
static uint64_t inode_of(const struct inventory *inventory, const char *name)
{
	char path[PATH_MAX];
	struct statfs system;
	struct stat status;

	snprintf(path, sizeof(path), "%s/%s", inventory->class_path, name);
	if (stat(path, &status) || statfs(path, &system) || system.f_type != SYSFS_MAGIC)
		return 0;
	return status.st_ino;
}

static int list_folder(int folder, const char *name, void *out)
{
	struct listing listing = { .index = NO_INDEX };

	strncat(listing.name, name, sizeof(listing.name) - 1);
	return vec_push((listings *)out, listing);
}

static int list_physical(int folder, const char *name, void *out)
{
	char path[NAME_MAX + sizeof("/device")];

	snprintf(path, sizeof(path), "%s/device", name);
	return sysfs_exists(folder, path) ? list_folder(folder, name, out) : 0;
}

bool inventory_has_netlink(const struct inventory *inventory)
{
	vec_each (device, &inventory->devices)
		if ((*device)->listing.index != NO_INDEX)
			return true;
	return false;
}

static int list_devices(struct inventory *inventory, struct error *error)
{
	listings *listed = &inventory->listed;
	int by_netlink = -ENOENT, err;

	listed->count = 0;
	/* Opening the socket would load ib_core, and a monitor should change nothing. */
	if (inventory->own_kernel &&
	    (inventory->netlink.socket || sysfs_exists(AT_FDCWD, "/sys/module/ib_core") ||
	     sysfs_exists(AT_FDCWD, inventory->class_path) ||
	     !sysfs_exists(AT_FDCWD, "/sys/module")))
		by_netlink = nldev_list(&inventory->netlink, NO_INDEX, listed);
	if (!by_netlink && listed->count)
		return 0;
	listed->count = 0;
	err = sysfs_each(AT_FDCWD, inventory->class_path, list_folder, listed);
	if (err)
		listed->count = 0;
	if (err == -ENOENT && by_netlink && inventory_has_netlink(inventory))
		return error_system(error, by_netlink,
				    "cannot list the devices through netlink, and there is no %s",
				    inventory->class_path);
	if (!err || !by_netlink ||
	    (err == -ENOENT &&
	     (inventory->own_kernel || sysfs_exists(AT_FDCWD, inventory->bus_path)) &&
	     !sysfs_starved(by_netlink)))
		return 0;
	return error_system(error, err, "cannot list the devices in %s", inventory->class_path);
}

/* The netdevs that sysfs ties to a port, for the filter. */
static void find_netdevs(int folder, uint32_t port, bool only_port, strings *netdevs)
{
	strings siblings = { 0 };
	char path[PATH_MAX];
	struct sysfs_text line;
	uint64_t number;

	for (int i = 0; i < GID_ENTRIES_TO_TRY; i++) {
		snprintf(path, sizeof(path), "ports/%u/gid_attrs/ndevs/%d", port, i);
		if (!sysfs_read(folder, path, &line))
			strings_add(netdevs, line.text);
	}
	sysfs_list(folder, "device/net", &siblings);
	vec_each (name, &siblings) {
		snprintf(path, sizeof(path), "device/net/%s/dev_port", *name);
		if (only_port || (!sysfs_read(folder, path, &line) &&
				  !sysfs_parse_count(line.text, &number) && number + 1 == port))
			strings_add(netdevs, *name);
	}
	strings_free(&siblings);
}

static int offer_port(struct inventory *inventory, struct device *device, int folder,
		      uint32_t number, bool only_port)
{
	strings netdevs = { 0 };
	bool admitted;

	if (inventory->filter.items.count)
		find_netdevs(folder, number, only_port, &netdevs);
	admitted = filter_admits(&inventory->filter, device->listing.name, number, &netdevs);
	strings_free(&netdevs);
	/* Steps of the golden ratio spread any number of ports evenly. */
	return admitted ? device_add_port(device, number,
					  fmod(inventory->ports_made++ * 0.618034, 1))
			: 0;
}

/* Returns 0, -ENOENT if the folder is no device, or another -errno. */
static int add_ports(struct inventory *inventory, struct device *device)
{
	const struct listing *listing = &device->listing;
	bool listed = listing->index != NO_INDEX;
	int folder = -ENOENT, err = 0;
	strings names = { 0 };

	if (device->is_netdev)
		return device_add_port(device, 0, 0);
	if (!listed || inventory->filter.items.count)
		folder = sysfs_open_folder(AT_FDCWD, device->path);
	for (uint32_t n = MIN(listing->last_port, 1); listed && !err && n <= listing->last_port;
	     n++)
		err = offer_port(inventory, device, folder, n, listing->last_port <= 1);
	inventory->has_broken_links |= !listed && folder == -ENOENT;
	if (!listed)
		err = sysfs_list(folder, "ports", &names);
	if (!listed && !sysfs_starved(err) && !names.count)
		err = -ENOENT;
	vec_each (name, &names) {
		uint64_t number;

		if (!err && !sysfs_parse_count(*name, &number) && number <= UINT32_MAX)
			err = offer_port(inventory, device, folder, number, names.count == 1);
	}
	strings_free(&names);
	if (folder >= 0)
		close(folder);
	return err;
}

static void drop(struct inventory *inventory, struct device *device)
{
	inventory->spare_fds += device->fd_allowance;
	rtnl_drop(inventory->rtnl_pool, device);
	pool_drop(inventory->pool, &device->task);
}

/* Add a device that is new, or that replaces old, whose baselines it then keeps through its id. */
static int add_device(struct inventory *inventory, const struct listing *listing, bool is_netdev,
		      const struct device *old, int64_t now_ns)
{
	uint64_t inode = is_netdev ? 0 : inode_of(inventory, listing->name);
	bool same = old && (!old->inode || !inode || old->inode == inode);
	struct device *device = device_new(listing, same ? old->id : inventory->last_id + 1,
					   is_netdev ? NET_CLASS : inventory->class_path);
	int err;

	if (!device)
		return -ENOMEM;
	device->inode = inode;
	device->is_netdev = is_netdev;
	device->in_own_namespace = inventory->own_kernel;
	device->no_ethtool = inventory->no_ethtool;
	device->listed = true;
	if (inventory->started)
		device->describe_again_ns = now_ns + SETTLE_NS;
	err = add_ports(inventory, device);
	if (!err)
		err = vec_push(&inventory->devices, device);
	if (err) {
		drop(inventory, device);
		return err == -ENOENT ? 0 : err;
	}
	if (inode)
		device->fd_allowance =
			MIN(inventory->spare_fds, FILES_HELD_A_PORT * device->ports.count);
	inventory->spare_fds -= device->fd_allowance;
	inventory->changed |= !is_netdev;
	inventory->last_id += !same;
	return 0;
}

static struct device *find_device(struct inventory *inventory, const struct listing *listing,
				  bool is_netdev)
{
	bool indexed = listing->index != NO_INDEX, have_inode = is_netdev;
	uint64_t inode = 0;

	vec_each (item, &inventory->devices) {
		struct device *device = *item;

		if (device->is_netdev != is_netdev)
			continue;
		if (indexed && device->listing.index != NO_INDEX) {
			if (device->listing.index == listing->index)
				return device;
			continue;
		}
		if (!have_inode)
			inode = inode_of(inventory, listing->name);
		have_inode = true;
		if (inode || device->inode ? inode == device->inode
					   : !strcmp(device->listing.name, listing->name))
			return device;
	}
	return NULL;
}

static bool is_unchanged(const struct listing *known, const struct listing *listing)
{
	/* A listing from sysfs has only the name, and takes nothing away from netlink's. */
	return !strcmp(known->name, listing->name) &&
	       (listing->index == NO_INDEX ||
		(known->index == listing->index && known->last_port == listing->last_port &&
		 !strcmp(known->parent, listing->parent)));
}

static int by_place(const void *left, const void *right)
{
	const struct device *a = *(struct device *const *)left, *b = *(struct device *const *)right;

	if (a->is_netdev != b->is_netdev)
		return COMPARE(a->is_netdev, b->is_netdev);
	return text_compare_natural(a->listing.name, b->listing.name);
}

/* A dump that meets a hot-plug can skip a device, so a missing one is asked for by its index. */
static void ask_for_missing(struct inventory *inventory)
{
	if (!inventory->listed.count || inventory->listed.items[0].index == NO_INDEX)
		return;
	vec_each (item, &inventory->devices) {
		int64_t index = (*item)->listing.index;
		bool found = index == NO_INDEX;

		for (size_t i = 0; !found && i < inventory->listed.count; i++)
			found = inventory->listed.items[i].index == index;
		if (!found)
			nldev_list(&inventory->netlink, index, &inventory->listed);
	}
}

static int reconcile(struct inventory *inventory, bool is_netdev, int64_t now_ns)
{
	size_t kept = 0, before = inventory->devices.count;
	int err = 0;

	vec_each (device, &inventory->devices)
		(*device)->listed = (*device)->is_netdev != is_netdev;
	vec_each (listing, &inventory->listed) {
		struct device *known = find_device(inventory, listing, is_netdev);
		int failure = 0;

		if (known && is_unchanged(&known->listing, listing))
			known->listed = true;
		else if (!known || !known->listed)
			failure = add_device(inventory, listing, is_netdev, known, now_ns);
		if (!err)
			err = failure;
	}
	if (inventory->devices.count > before)
		vec_sort(&inventory->devices, by_place);
	vec_each (device, &inventory->devices) {
		inventory->changed |= !(*device)->listed && !is_netdev;
		if ((*device)->listed)
			inventory->devices.items[kept++] = *device;
		else
			drop(inventory, *device);
	}
	inventory->devices.count = kept;
	return err;
}

/* The bus is long, so it is searched only after a change, and while something is amiss. */
static void search_bus(struct inventory *inventory, int64_t now_ns)
{
	strings served = { 0 };
	bool complete = true;

	vec_each (item, &inventory->filter.items)
		if (!item->exclude)
			return;
	if (now_ns < inventory->bus_due_ns && !inventory->changed)
		return;
	vec_each (device, &inventory->devices) {
		char *path = (*device)->is_netdev ? NULL : device_pci_path(*device);

		complete &= !path || !strings_add(&served, path);
		free(path);
	}
	if (complete)
		pci_list_unbound(inventory->bus_path, &served, &inventory->unbound);
	strings_free(&served);
	inventory->bus_due_ns =
		(inventory->changed && inventory->started) || inventory->unbound.count
			? now_ns + BUS_SCAN_NS
			: NEVER;
	inventory->changed = false;
}

int inventory_scan(struct inventory *inventory, int64_t now_ns, struct error *error)
{
	int err = list_devices(inventory, error);

	if (err)
		return err;
	ask_for_missing(inventory);
	err = reconcile(inventory, false, now_ns);
	if (!err && inventory->own_kernel && now_ns >= inventory->netdevs_due_ns) {
		inventory->listed.count = 0;
		if (!sysfs_each(AT_FDCWD, NET_CLASS, list_physical, &inventory->listed))
			err = reconcile(inventory, true, now_ns);
		inventory->netdevs_due_ns = now_ns + NETDEV_SCAN_NS;
	}
	if (!err)
		search_bus(inventory, now_ns);
	inventory->started = true;
	return err ? error_system(error, err, "cannot take stock of the devices") : 0;
}

void inventory_free(struct inventory *inventory)
{
	vec_each (device, &inventory->devices)
		drop(inventory, *device);
	vec_free(&inventory->devices);
	vec_free(&inventory->listed);
	strings_free(&inventory->unbound);
	netlink_close(&inventory->netlink);
	filter_free(&inventory->filter);
	free(inventory->class_path);
	free(inventory->bus_path);
}
