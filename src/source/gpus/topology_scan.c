#include "source/gpus/topology_scan.h"
#include "source/linux/pci.h"
#include "source/linux/sysfs.h"
#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define NVIDIA_ID 0x10de
#define AMD_ID 0x1002
#define NVSWITCH_CLASS 0x0680
#define VGA_CLASS 0x0300

/* VGA, 3D, other displays, and accelerators. An NVSwitch is a bridge. */
static const uint64_t gpu_classes[] = { VGA_CLASS, 0x0302, 0x0380, 0x1200 };

static const struct {
	const char *file, *module;
} peer_memories[] = {
	{ "module/nvidia_peermem/version", "nvidia_peermem" },
	{ "kernel/mm/memory_peers/nv_mem/version", "nv_mem" },
	{ "kernel/mm/memory_peers/nv_mem_nc/version", "nv_mem_nc" },
	{ "kernel/mm/memory_peers/amdkfd/version", "amdkfd" },
	{ "kernel/memory_peers/amdkfd/version", "amdkfd" },
	{ "memory_peers/amdkfd/version", "amdkfd" },
};

static int number_in(const struct sysfs_text *line)
{
	uint64_t value;

	return sysfs_parse_count(line->text, &value) || value > INT_MAX ? -1 : (int)value;
}

/* Cut a real path after its last PCI function, and take the route to that. */
static void follow_route(struct pci_function *function, char *path)
{
	char *end = NULL, *bridge = NULL, *start = NULL;

	for (char *part = path; (part = strchr(part, '/'));) {
		char name[PCI_ADDRESS_SIZE];
		int length = (int)strcspn(++part, "/"), matched = 0;

		snprintf(name, sizeof(name), "%.*s", length, part);
		sscanf(name, "pci%*[0-9a-f]:%*[0-9a-f]%n", &matched);
		bridge = matched == length && matched ? part : bridge;
		if (pci_is_address(name)) {
			memcpy(function->address, name, sizeof(name));
			start = bridge;
			end = part + length;
		}
	}
	if (end)
		*end = '\0';
	if (start && strlen(start) < sizeof(function->route))
		text_copy(function->route, sizeof(function->route), start);
}

/* Returns false if the link leads to no PCI function. */
static bool read_function(struct pci_function *function, const char *root, const char *link)
{
	char path[PATH_MAX], real[PATH_MAX];
	struct sysfs_text line;
	int folder;

	snprintf(path, sizeof(path), "%s/%s", root, link);
	if (!realpath(path, real))
		return false;
	follow_route(function, real);
	folder = sysfs_open_folder(AT_FDCWD, real);
	if (folder < 0)
		return false;
	sysfs_read(folder, "numa_node", &line);
	function->numa_node = number_in(&line);
	sysfs_link_name(folder, "iommu_group", &line);
	function->iommu_group = number_in(&line);
	sysfs_read(folder, "iommu_group/type", &line);
	text_copy(function->iommu, sizeof(function->iommu), line.text);
	sysfs_link_name(folder, "driver", &line);
	text_copy(function->driver, sizeof(function->driver), line.text);
	sysfs_driver_version(folder, "driver", &line);
	text_copy(function->driver_version, sizeof(function->driver_version), line.text);
	close(folder);
	return *function->address;
}

static uint64_t read_hex(int folder, const char *name, const char *file)
{
	struct sysfs_text line;
	char path[PATH_MAX];
	uint64_t value;

	snprintf(path, sizeof(path), "%s/%s", name, file);
	return sysfs_read(folder, path, &line) || sysfs_parse_hex(line.text, &value) ? 0 : value;
}

/* Old chipsets have the same vendor and class. */
static bool is_nvswitch(int folder, const char *name)
{
	struct sysfs_text driver;
	char link[NAME_MAX + 16];

	snprintf(link, sizeof(link), "%s/driver", name);
	return !sysfs_link_name(folder, link, &driver) && !strcmp(driver.text, "nvidia-nvswitch");
}

struct search {
	struct topology *topology;
	const char *root;
};

static int consider(int folder, const char *name, void *context)
{
	const struct search *search = context;
	uint64_t class = read_hex(folder, name, "class") >> 8, vendor = 0;
	struct placed_gpu gpu = { .vendor = VENDOR_NVIDIA };
	char link[NAME_MAX + 32];

	if (class == NVSWITCH_CLASS)
		search->topology->has_nvswitch |= is_nvswitch(folder, name);
	array_each (known, gpu_classes)
		vendor = *known == class ? read_hex(folder, name, "vendor") : vendor;
	snprintf(link, sizeof(link), "%s/physfn", name);
	if ((vendor != NVIDIA_ID && vendor != AMD_ID) || sysfs_exists(folder, link))
		return 0;
	gpu.vendor = vendor == AMD_ID ? VENDOR_AMD : VENDOR_NVIDIA;
	gpu.device_id = (uint32_t)read_hex(folder, name, "device");
	gpu.display_model = class == VGA_CLASS ? gpu.device_id + 1 : 0;
	snprintf(link, sizeof(link), "bus/pci/devices/%s", name);
	/* Old servers have a Radeon for their console. */
	if (!read_function(&gpu.pci, search->root, link) || !strcmp(gpu.pci.driver, "radeon"))
		return 0;
	if (strstr(gpu.pci.driver, "vfio") || !strcmp(gpu.pci.driver, "pci-stub")) {
		search->topology->passed_through++;
		return 0;
	}
	return vec_push(&search->topology->gpus, gpu);
}

/* This is nvidia-smi's order too. */
static int by_vendor_and_address(const void *left, const void *right)
{
	const struct placed_gpu *a = left, *b = right;

	if (a->vendor != b->vendor)
		return COMPARE(a->vendor, b->vendor);
	if (strlen(a->pci.address) != strlen(b->pci.address))
		return COMPARE(strlen(a->pci.address), strlen(b->pci.address));
	return strcmp(a->pci.address, b->pci.address);
}

int topology_scan_gpus(struct topology *topology, const char *root)
{
	char path[PATH_MAX];
	int err;

	snprintf(path, sizeof(path), "%s/bus/pci/devices", root);
	topology->gpus.count = topology->passed_through = 0;
	err = sysfs_each(AT_FDCWD, path, consider, &(struct search){ topology, root });
	topology->shows_bus = !err;
	vec_sort(&topology->gpus, by_vendor_and_address);
	return sysfs_starved(err) ? -ENOMEM : 0;
}

static int add_adapter(struct topology *topology, const char *root, int folder, const char *name)
{
	struct placed_adapter adapter = { .name = "" };
	strings numbers = { 0 };
	char path[NAME_MAX + 32];
	int err;

	snprintf(path, sizeof(path), "class/infiniband/%s/device", name);
	if (!read_function(&adapter.pci, root, path))
		return 0;
	text_copy(adapter.name, sizeof(adapter.name), name);
	snprintf(path, sizeof(path), "class/infiniband/%s/ports", name);
	err = sysfs_list(folder, path, &numbers);
	vec_each (number, &numbers) {
		snprintf(path, sizeof(path), "%s/%.16s", adapter.name, *number);
		text_clean(path);
		err = strings_add(&adapter.ports, path) ? -ENOMEM : err;
	}
	strings_free(&numbers);
	if (!sysfs_starved(err) && !vec_push(&topology->adapters, adapter))
		return 0;
	strings_free(&adapter.ports);
	return -ENOMEM;
}

int topology_scan_adapters(struct topology *topology, const char *root)
{
	int folder = sysfs_open_folder(AT_FDCWD, root);
	strings names = { 0 };
	struct sysfs_text taint;
	int err = sysfs_starved(sysfs_list(folder, "class/infiniband", &names)) ? -ENOMEM : 0;

	topology_clear_adapters(topology);
	vec_each (name, &names)
		err = err ? err : add_adapter(topology, root, folder, *name);
	strings_free(&names);
	topology->shows_modules = sysfs_exists(folder, "module");
	array_each (peer, peer_memories)
		if (!topology->peer_memory && sysfs_exists(folder, peer->file))
			topology->peer_memory = peer->module;
	/* Only the closed module is marked as proprietary. */
	if (!sysfs_read(folder, "module/nvidia/taint", &taint))
		topology->nvidia_module = strchr(taint.text, 'P') ? NVIDIA_CLOSED : NVIDIA_OPEN;
	if (folder >= 0)
		close(folder);
	return err;
}
