/* The members of a port's bond, from files that take no lock. */
#include "source/linux/sysfs.h"
#include "source/ports/device.h"
#include "util/text.h"

#include <fcntl.h>

static int add_member(struct bond *bond, const char *name)
{
	if (name && bond->count < BOND_MOST_MEMBERS)
		text_copy(bond->members[bond->count++].name, IF_NAMESIZE, name);
	return 0;
}

static int add_lower(int folder, const char *name, void *bond)
{
	return add_member(bond, text_after(name, "lower_"));
}

static int by_name(const void *a, const void *b)
{
	return text_compare_natural(((const struct netdev *)a)->name,
				    ((const struct netdev *)b)->name);
}

struct bond bond_list(const struct device *device, const struct netdev *netdev)
{
	struct bond bond = { .count = 0 };
	struct sysfs_text slaves;
	char *rest = slaves.text;

	if (!*netdev->name ||
	    !sysfs_exists(AT_FDCWD, device_net_path(device, netdev->name, "bonding").text))
		return bond;
	sysfs_each(AT_FDCWD, device_net_path(device, netdev->name, "").text, add_lower, &bond);
	/* In a live sysfs this file may take the rtnl lock. */
	if (!bond.count && !device->inode &&
	    !sysfs_read(AT_FDCWD, device_net_path(device, netdev->name, "bonding/slaves").text,
			&slaves))
		while (rest && *rest)
			add_member(&bond, strsep(&rest, " "));
	qsort(bond.members, bond.count, sizeof(*bond.members), by_name);
	return bond;
}

bool bond_has_same_members(const struct bond *a, const struct bond *b)
{
	for (size_t i = 0; i < MIN(a->count, b->count); i++)
		if (strcmp(a->members[i].name, b->members[i].name) != 0)
			return false;
	return a->count == b->count;
}

static bool is_down(const struct device *device, const struct netdev *member)
{
	static const char *const files[] = { "operstate", "bonding_slave/mii_status" };
	struct sysfs_text line;

	array_each (file, files)
		if (!sysfs_read(AT_FDCWD, device_net_path(device, member->name, *file).text,
				&line) &&
		    strstr(line.text, "down"))
			return true;
	return false;
}

void read_bond(const struct device *device, struct device_port *port)
{
	int64_t down = 0;
	struct bond now;

	if (!port->bond.count)
		return;
	now = bond_list(device, &port->netdev);
	port->outdated |= !bond_has_same_members(&now, &port->bond);
	for (size_t i = 0; i < port->bond.count; i++)
		down |= (int64_t)is_down(device, &port->bond.members[i]) << i;
	device_port_add_attr(port, ATTR_BOND_MEMBERS_DOWN, down);
}
