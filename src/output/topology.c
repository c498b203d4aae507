#include "output/topology.h"
#include "output/grid.h"
#include "output/json_parts.h"
#include "util/text.h"

#include <stdio.h>

static const char *const legend[] = {
	"under one PCIe switch",
	"through several switches, and not the CPU",
	"through one host bridge of the CPU",
	"between host bridges on one NUMA node",
	"between NUMA nodes",
};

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
static bool implies_acs(const struct topology *topology)
{
	vec_each (gpu, &topology->gpus)
		vec_each (adapter, &topology->adapters)
			if (pci_path_between(&gpu->pci, &adapter->pci) <= PATH_PXB &&
			    MIN(gpu->pci.iommu_group, adapter->pci.iommu_group) >= 0 &&
			    gpu->pci.iommu_group != adapter->pci.iommu_group)
				return true;
	return false;
}

static void add_list(struct grid *grid, const strings *list, const char *if_empty)
{
	char *text = text_join(list);

	grid->cells.failed |= !text;
	grid_add(grid, text && *text ? text : if_empty, false);
	free(text);
}

static void add_place(struct grid *grid, const struct pci_function *function)
{
	grid_add(grid, function ? function->address : "PCI", false);
	grid_add_cell(grid, function ? cell_optional(function->numa_node) : cell_text("NUMA"),
		      UNIT_PLAIN);
}

static struct number_text label_of(const struct topology *topology, const struct placed_gpu *gpu)
{
	struct number_text label;

	snprintf(label.text, sizeof(label.text), "GPU%td", gpu - topology->gpus.items);
	return label;
}

static void put_paths(const struct topology *topology, struct grid *grid, struct buffer *out)
{
	unsigned int used = 0;

	grid_add(grid, "PORT", false);
	add_place(grid, NULL);
	vec_each (gpu, &topology->gpus)
		grid_add(grid, label_of(topology, gpu).text, false);
	grid_end_row(grid);
	vec_each (adapter, &topology->adapters) {
		add_list(grid, &adapter->ports, adapter->name);
		add_place(grid, &adapter->pci);
		vec_each (gpu, &topology->gpus) {
			enum pci_path path = pci_path_between(&gpu->pci, &adapter->pci);

			grid_add_cell(grid, cell_text(pci_path_name(path)), UNIT_TEXT);
			used |= 1U << path;
		}
		grid_end_row(grid);
	}
	grid_print(grid, out, 0);
	buffer_text(out, used & ~(1U << PATH_UNKNOWN) ? "\n" : "");
	for (enum pci_path path = 0; path < PATH_UNKNOWN; path++)
		if (used >> path & 1)
			buffer_printf(out, "  %-5s %s\n", pci_path_name(path), legend[path]);
}

static void put_gpus(const struct topology *topology, struct grid *grid, struct buffer *out)
{
	grid_add(grid, "GPU", false);
	add_place(grid, NULL);
	grid_add(grid, "VENDOR", false);
	grid_add(grid, "DRIVER", false);
	grid_add(grid, "NEAREST", false);
	grid_end_row(grid);
	vec_each (gpu, &topology->gpus) {
		strings ports = { 0 };

		out->failed |= topology_list_ports(topology, gpu, topology_nearest(topology, gpu),
						   &ports) != 0;
		grid_add(grid, label_of(topology, gpu).text, false);
		add_place(grid, &gpu->pci);
		grid_add(grid, gpu_vendor_name(gpu->vendor), false);
		grid_add(grid, *gpu->pci.driver ? gpu->pci.driver : "-", false);
		add_list(grid, &ports, "-");
		strings_free(&ports);
		grid_end_row(grid);
	}
	grid_print(grid, out, 0);
}

static const char *explain(const char *answer)
{
	static const char *const sentences[][2] = {
		{ "likely", "likely: NVIDIA's open module and an adapter that supports it" },
		{ "no", "no: that takes NVIDIA's open kernel module" },
		{ "translated", "translates, which can send peer traffic through the CPU" },
	};

	array_each (sentence, sentences)
		if (text_same((*sentence)[0], answer))
			return (*sentence)[1];
	return answer ? answer : "unknown";
}

void topology_write_text(const struct topology *topology, const struct host *host,
			 struct buffer *out)
{
	struct grid grid = { 0 };

	buffer_printf(out, "%s%s\n\n", host->name, host->demo ? "  DEMO (simulated)" : "");
	if (topology->passed_through)
		buffer_printf(out, "GPUs that are set aside for guests, and left out: %zu.\n\n",
			      topology->passed_through);
	if (!topology->gpus.count) {
		buffer_printf(out, "There is no %sGPU on the PCI bus.\n",
			      topology->passed_through ? "other " : "");
		return;
	}
	if (topology->adapters.count)
		put_paths(topology, &grid, out);
	else
		buffer_text(out, "There is no RDMA adapter on the PCI bus.\n");
	buffer_text(out, "\n");
	put_gpus(topology, &grid, out);
	if (topology_is_hidden(topology))
		buffer_text(out, "\nNo GPU has a PCIe switch above it. In a virtual machine that "
				 "means that the\ntopology is hidden, so no path is judged.\n");
	buffer_printf(
		out,
		"\nGPUDirect RDMA needs peer memory or dma-buf:\n"
		"  peer memory  %s\n  dma-buf      %s\n  IOMMU        %s\n  ACS          %s\n",
		topology->peer_memory ? topology->peer_memory : "no module is loaded",
		explain(dma_buf_of(topology)), explain(iommu_of(topology)),
		implies_acs(topology)
			? "likely on, which sends peer traffic through the CPU; guests need it"
			: "unknown: only root can read it, with lspci -vv");
	grid_free(&grid);
}

static void put_function(struct buffer *out, const struct pci_function *function)
{
	json_put_text(out, "pci_address", function->address);
	json_put_number(out, "numa_node", function->numa_node < 0 ? UNKNOWN : function->numa_node);
	json_put_text(out, "driver", *function->driver ? function->driver : NULL);
	json_put_text(out, "iommu_type", *function->iommu ? function->iommu : NULL);
}

static void put_entities(const struct topology *topology, struct buffer *out)
{
	json_open(out, "gpus", '[');
	vec_each (gpu, &topology->gpus) {
		strings ports = { 0 };

		out->failed |= topology_list_ports(topology, gpu, topology_nearest(topology, gpu),
						   &ports) != 0;
		json_open(out, NULL, '{');
		json_put_integer(out, "index", gpu - topology->gpus.items);
		json_put_text(out, "vendor", gpu_vendor_name(gpu->vendor));
		put_function(out, &gpu->pci);
		json_put_list(out, "nearest_ports", &ports);
		strings_free(&ports);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_open(out, "devices", '[');
	vec_each (adapter, &topology->adapters) {
		json_open(out, NULL, '{');
		json_put_text(out, "device", adapter->name);
		put_function(out, &adapter->pci);
		json_close(out, '}');
	}
	json_close(out, ']');
}

void topology_write_json(const struct topology *topology, const struct host *host, int64_t wall_ns,
			 struct buffer *out)
{
	json_open_line(out, "topology", host, wall_ns);
	json_put_raw(out, "hidden", topology_is_hidden(topology) ? "true" : "false");
	put_entities(topology, out);
	json_open(out, "paths", '[');
	vec_each (gpu, &topology->gpus) {
		vec_each (adapter, &topology->adapters) {
			json_open(out, NULL, '{');
			json_put_text(out, "gpu", gpu->pci.address);
			json_put_text(out, "device", adapter->name);
			json_put_text(out, "path",
				      pci_path_name(pci_path_between(&gpu->pci, &adapter->pci)));
			json_close(out, '}');
		}
	}
	json_close(out, ']');
	json_open(out, "gpudirect", '{');
	json_put_text(out, "peer_memory", topology->peer_memory);
	json_put_text(out, "dma_buf", dma_buf_of(topology));
	json_put_text(out, "iommu", iommu_of(topology));
	json_put_text(out, "acs", implies_acs(topology) ? "likely" : NULL);
	buffer_text(out, "}}\n");
}
