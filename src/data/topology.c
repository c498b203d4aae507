#include "data/topology.h"

/* A host bridge and a root port; then two parts for each switch; then the function. */
#define PARTS_BELOW_ROOT_PORT 3
#define PARTS_BELOW_SWITCH 5

void topology_clear_adapters(struct topology *topology)
{
	vec_each (adapter, &topology->adapters)
		strings_free(&adapter->ports);
	topology->adapters.count = 0;
}

void topology_free(struct topology *topology)
{
	topology_clear_adapters(topology);
	vec_free(&topology->gpus);
	vec_free(&topology->adapters);
}

/* How many parts two routes begin with alike. */
static int shared_parts(const char *a, const char *b)
{
	int count = 0;

	for (size_t length;
	     (length = strcspn(a, "/")) && length == strcspn(b, "/") && !strncmp(a, b, length);
	     count++) {
		a += length + (a[length] == '/');
		b += length + (b[length] == '/');
	}
	return count;
}

static int depth_of(const struct pci_function *function)
{
	return shared_parts(function->route, function->route);
}

enum pci_path pci_path_between(const struct pci_function *a, const struct pci_function *b)
{
	int shared = shared_parts(a->route, b->route), deeper = MAX(depth_of(a), depth_of(b));
	bool has_nodes = a->numa_node >= 0 && b->numa_node >= 0;

	if (deeper >= PARTS_BELOW_SWITCH && shared >= 2)
		return depth_of(a) == depth_of(b) && shared >= deeper - 2 ? PATH_PIX : PATH_PXB;
	if (has_nodes && a->numa_node != b->numa_node)
		return PATH_SYS;
	/* Only a hypervisor puts such a function straight on the root bus. */
	if (MIN(depth_of(a), depth_of(b)) < PARTS_BELOW_ROOT_PORT)
		return PATH_UNKNOWN;
	if (shared)
		return PATH_PHB;
	return has_nodes ? PATH_NODE : PATH_UNKNOWN;
}

const char *pci_path_name(enum pci_path path)
{
	static const char *const names[] = { "PIX", "PXB", "PHB", "NODE", "SYS", NULL };

	return names[path];
}

const char *gpu_vendor_name(enum gpu_vendor vendor)
{
	return vendor == VENDOR_AMD ? "amd" : "nvidia";
}

bool topology_is_hidden(const struct topology *topology)
{
	vec_each (gpu, &topology->gpus)
		if (depth_of(&gpu->pci) >= PARTS_BELOW_SWITCH)
			return false;
	return topology->gpus.count;
}

enum pci_path topology_nearest(const struct topology *topology, const struct placed_gpu *gpu)
{
	enum pci_path nearest = PATH_UNKNOWN, farthest = PATH_PIX;

	vec_each (adapter, &topology->adapters) {
		nearest = MIN(nearest, pci_path_between(&gpu->pci, &adapter->pci));
		farthest = MAX(farthest, pci_path_between(&gpu->pci, &adapter->pci));
	}
	if ((nearest > PATH_PHB && farthest == PATH_UNKNOWN) ||
	    (nearest == farthest && topology_is_hidden(topology)))
		return PATH_UNKNOWN;
	return nearest;
}

int topology_list_ports(const struct topology *topology, const struct placed_gpu *gpu,
			enum pci_path path, strings *labels)
{
	strings_free(labels);
	vec_each (adapter, &topology->adapters)
		if (path != PATH_UNKNOWN && pci_path_between(&gpu->pci, &adapter->pci) == path &&
		    strings_add_all(labels, &adapter->ports))
			return -ENOMEM;
	return 0;
}
