#include "data/topology.h"
#include "data/entity.h"
#include "util/text.h"

#include <stdio.h>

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
	/* Only a hypervisor puts such a function straight on a root bus, and on the first one
	 * anything. */
	if (MIN(depth_of(a), depth_of(b)) < PARTS_BELOW_ROOT_PORT &&
	    (!shared || text_after(a->route, "pci0000:00/")))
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

/* Those whose RDMA devices can register a dma-buf. */
static const char *const dma_buf_drivers[] = { "mlx5_core", "efa", "ice", "bnxt_en" };

/* "likely" is all that can be said without a verbs call. NULL if nothing can. */
static const char *dma_buf_of(const struct topology *topology)
{
	if (topology->nvidia_module != NVIDIA_OPEN)
		return topology->nvidia_module == NVIDIA_CLOSED ? "no" : NULL;
	vec_each (adapter, &topology->adapters)
		array_each (driver, dma_buf_drivers)
			if (!strcmp(adapter->pci.driver, *driver))
				return "likely";
	return NULL;
}

static bool is_translated(const struct pci_function *function)
{
	return text_after(function->iommu, "DMA");
}

static const char *iommu_of(const struct topology *topology)
{
	bool has_group = false, translates = false, is_known = true;

	vec_each (gpu, &topology->gpus) {
		has_group |= gpu->pci.iommu_group >= 0;
		translates |= is_translated(&gpu->pci);
		is_known &= *gpu->pci.route && (gpu->pci.iommu_group < 0 || *gpu->pci.iommu);
	}
	vec_each (adapter, &topology->adapters)
		translates |= is_translated(&adapter->pci);
	if (translates)
		return "translated";
	if (!is_known || !topology->gpus.count)
		return NULL;
	if (has_group)
		return "passthrough";
	/* A guest is not shown its host's. */
	return topology_is_hidden(topology) ? NULL : "off";
}

/* Only root can read ACS. But without it, the kernel puts all under one switch in one group. */
static const char *acs_of(const struct topology *topology)
{
	const char *answer = NULL;

	vec_each (gpu, &topology->gpus) {
		vec_each (adapter, &topology->adapters) {
			if (pci_path_between(&gpu->pci, &adapter->pci) > PATH_PXB ||
			    MIN(gpu->pci.iommu_group, adapter->pci.iommu_group) < 0)
				continue;
			if (gpu->pci.iommu_group != adapter->pci.iommu_group)
				return "likely";
			answer = "unlikely";
		}
	}
	return answer;
}

/* A console's chip beside the GPUs does not tell what kind of host this is. */
static void state_gpus(const struct topology *topology, struct entity *description)
{
	const struct placed_gpu *model = NULL;
	char id[32];

	vec_each (gpu, &topology->gpus)
		model = !model || (model->display_model && !gpu->display_model) ? gpu : model;
	entity_set_fact(description, FACT_GPU_COUNT,
			units_integer(topology->gpus.count + topology->passed_through).text);
	if (topology->passed_through)
		entity_set_fact(description, FACT_GUEST_GPUS,
				units_integer(topology->passed_through).text);
	if (!model)
		return;
	snprintf(id, sizeof(id), "%s:%04x", model->vendor == VENDOR_AMD ? "1002" : "10de",
		 model->device_id);
	entity_set_fact(description, FACT_GPU_DEVICE_ID, id);
}

void topology_state_facts(const struct topology *topology, struct entity *description)
{
	bool lacks_module = topology->shows_modules && topology->gpus.count;

	if (topology->shows_bus)
		state_gpus(topology, description);
	entity_set_fact(description, FACT_PEER_MEMORY,
			topology->peer_memory ? topology->peer_memory
			: lacks_module	      ? "none"
					      : NULL);
	entity_set_fact(description, FACT_DMA_BUF, dma_buf_of(topology));
	entity_set_fact(description, FACT_IOMMU, iommu_of(topology));
	entity_set_fact(description, FACT_ACS, acs_of(topology));
}
