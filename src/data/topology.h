/* Where GPUs and RDMA adapters sit on PCIe. */
#pragma once

#include "util/vec.h"

/* Nearest first. The names are nvidia-smi's. */
enum pci_path { PATH_PIX, PATH_PXB, PATH_PHB, PATH_NODE, PATH_SYS, PATH_UNKNOWN };

enum gpu_vendor { VENDOR_NVIDIA, VENDOR_AMD };

#define PCI_ADDRESS_SIZE 20

struct pci_function {
	char address[PCI_ADDRESS_SIZE];
	char route[256]; /* pciDDDD:BB/ROOT_PORT/UP/DOWN/.../ADDRESS; or empty */
	char driver[32], driver_version[64];
	char iommu[16];		    /* its group's type; or empty without a group */
	int numa_node, iommu_group; /* or -1 */
};

struct placed_gpu {
	struct pci_function pci;
	enum gpu_vendor vendor;
	uint32_t display_model; /* the PCI device id of one with a VGA class, plus 1; or 0 */
	uint32_t device_id;
};

struct placed_adapter {
	struct pci_function pci;
	char name[64];
	strings ports; /* their labels */
};

struct topology {
	VEC(struct placed_gpu) gpus; /* by index */
	VEC(struct placed_adapter) adapters;
	size_t passed_through;	       /* GPUs that are set aside for guests, and have no index */
	bool has_nvswitch;	       /* that the host's own driver has */
	const char *peer_memory;       /* the module that is loaded, or NULL */
	bool shows_bus, shows_modules; /* a saved tree may lack these folders */
	enum { NVIDIA_UNKNOWN, NVIDIA_OPEN, NVIDIA_CLOSED } nvidia_module;
};

void topology_clear_adapters(struct topology *topology);
void topology_free(struct topology *topology);

enum pci_path pci_path_between(const struct pci_function *a, const struct pci_function *b);

/* NULL for PATH_UNKNOWN. */
const char *pci_path_name(enum pci_path path);
const char *gpu_vendor_name(enum gpu_vendor vendor);

/* No GPU has a switch above it, which is all that most guests are shown. */
bool topology_is_hidden(const struct topology *topology);

/* The path to its nearest adapters; or PATH_UNKNOWN where it cannot be told which they are. */
enum pci_path topology_nearest(const struct topology *topology, const struct placed_gpu *gpu);

/* Replace the list with the labels of the ports at the end of such a path. 0 or -ENOMEM. */
int topology_list_ports(const struct topology *topology, const struct placed_gpu *gpu,
			enum pci_path path, strings *labels);

struct entity;

/* Put what it shows of the host as a whole into the host's description. */
void topology_state_facts(const struct topology *topology, struct entity *description);
