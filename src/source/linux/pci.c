#include "source/linux/pci.h"
#include "data/entity.h"
#include "source/linux/sysfs.h"
#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define CLASS_NETWORK 0x02
#define CLASS_BRIDGE 0x0604
#define CLASS_INFINIBAND 0x0207
#define CLASS_OMNI_PATH 0x0208
#define CLASS_SERIAL_INFINIBAND 0x0c06
#define VENDOR_MELLANOX 0x15b3
#define VENDOR_AMAZON 0x1d0f
#define EFA_FAMILY 0xefa

/* No hardware has so many, and QEMU's root ports do. */
#define EMULATED_LANES 32

const char *const aer_files[AER_FILE_COUNT] = { "aer_dev_correctable", "aer_dev_nonfatal",
						"aer_dev_fatal" };

struct place {
	char path[PATH_MAX];
};

bool pci_is_address(const char *text)
{
	int length = 0;

	sscanf(text, "%*8[0-9a-f]:%*2[0-9a-f]:%*2[0-9a-f].%*1[0-7]%n", &length);
	return length && !text[length];
}

static const char *name_of(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* Move to the bridge above, if there is one. */
static bool go_up(struct place *place)
{
	char *slash = strrchr(place->path, '/');

	if (slash)
		*slash = '\0';
	return slash && pci_is_address(name_of(place->path));
}

/* 0 where it is unknown. */
static uint64_t read_number(int folder, const char *file, int (*parse)(const char *, uint64_t *))
{
	struct sysfs_text line;
	uint64_t value;

	return sysfs_read(folder, file, &line) || parse(line.text, &value) ? 0 : value;
}

static int pack(const char *address)
{
	char *at;
	unsigned long domain = strtoul(address, &at, 16), bus = strtoul(at + 1, &at, 16),
		      device = strtoul(at + 1, &at, 16), function = strtoul(at + 1, NULL, 16);

	return domain < 0x8000 ? (int)(domain << 16 | bus << 8 | (device & 31) << 3 | function)
			       : -1;
}

/* A hypervisor's bridges claim links that limit nothing. */
static bool read_link(const char *path, struct pci_link *link)
{
	int folder = sysfs_open_folder(AT_FDCWD, path);
	uint64_t most_mtps = read_number(folder, "max_link_speed", sysfs_parse_mtps);
	uint64_t most_lanes = read_number(folder, "max_link_width", sysfs_parse_count);

	link->mtps = read_number(folder, "current_link_speed", sysfs_parse_mtps);
	link->lanes = read_number(folder, "current_link_width", sysfs_parse_count);
	link->below_maximum = link->mtps < most_mtps || link->lanes < most_lanes;
	link->address = pack(name_of(path));
	if (folder >= 0)
		close(folder);
	if (!link->mtps || !link->lanes || MAX(link->lanes, most_lanes) >= EMULATED_LANES ||
	    most_lanes == 1)
		return false;
	return link->below_maximum || (link->mtps >= 8000 && link->lanes >= 4);
}

bool pci_narrowest_upstream(const char *function, struct pci_link *narrowest)
{
	double least_gbps = INFINITY;
	struct place place;
	struct pci_link link;

	snprintf(place.path, sizeof(place.path), "%s", function);
	while (go_up(&place)) {
		double link_gbps = read_link(place.path, &link)
					   ? pcie_gbps((int)link.mtps, (int)link.lanes)
					   : INFINITY;

		if (link_gbps < least_gbps ||
		    (link_gbps == least_gbps && isfinite(link_gbps) && link.below_maximum))
			*narrowest = link;
		least_gbps = MIN(least_gbps, link_gbps);
	}
	return isfinite(least_gbps);
}

/* The file has a line for each kind of error, and ends with their total. */
static int add_errors(int folder, const char *file, uint64_t *count)
{
	int fd = sysfs_open(folder, file), err = fd;
	char text[2048] = "";
	const char *total;
	uint64_t own;

	if (fd >= 0) {
		err = read(fd, text, sizeof(text) - 1) < 0 ? -errno : 0;
		close(fd);
	}
	total = strstr(text, "TOTAL_ERR_");
	if (err || !total || !text_scan_u64(total + strcspn(total, "0123456789"), &own))
		return err ? err : -EINVAL;
	*count += own;
	return 0;
}

int pci_count_errors(const char *function, const char *file, uint64_t *count)
{
	struct place place;
	bool found = false;

	*count = 0;
	snprintf(place.path, sizeof(place.path), "%s", function);
	do {
		int folder = sysfs_open_folder(AT_FDCWD, place.path),
		    err = add_errors(folder, file, count);

		if (folder >= 0)
			close(folder);

		if (err && err != -ENOENT)
			return err;
		found |= !err;
	} while (go_up(&place));
	return found ? 0 : -ENOENT;
}

/* What lies below a root port, as seen from one adapter. */
struct subtree {
	const char *adapter; /* its address */
	uint64_t fatal_errors;
	bool has_others; /* devices that are neither bridges nor functions of the adapter's card */
};

static int survey_function(int parent, const char *name, void *context)
{
	struct subtree *subtree = context;
	int folder = pci_is_address(name) ? sysfs_open_folder(parent, name) : -EINVAL;

	if (folder < 0)
		return 0;
	add_errors(folder, "aer_dev_fatal", &subtree->fatal_errors);
	subtree->has_others |= read_number(folder, "class", sysfs_parse_hex) >> 8 != CLASS_BRIDGE &&
			       !sysfs_exists(folder, "physfn") &&
			       strncmp(name, subtree->adapter, strlen(subtree->adapter) - 1) != 0;
	sysfs_each(folder, ".", survey_function, subtree);
	close(folder);
	return 0;
}

int pci_count_unclaimed_errors(const char *function, uint64_t *count, bool *is_alone)
{
	struct subtree subtree = { name_of(function) };
	struct place place, root;
	struct sysfs_text line;
	int folder, err;

	snprintf(place.path, sizeof(place.path), "%s", function);
	do
		root = place;
	while (go_up(&place));
	folder = sysfs_open_folder(AT_FDCWD, root.path);
	err = sysfs_read(folder, "aer_rootport_total_err_fatal", &line);
	if (!err)
		err = sysfs_parse_count(line.text, count);
	if (!err && (*count || is_alone)) {
		add_errors(folder, "aer_dev_fatal", &subtree.fatal_errors);
		sysfs_each(folder, ".", survey_function, &subtree);
		*count -= MIN(*count, subtree.fatal_errors);
	}
	if (is_alone)
		*is_alone = !subtree.has_others;
	if (folder >= 0)
		close(folder);
	return err;
}

struct search {
	const strings *served;
	VEC(uint32_t) models; /* theirs */
	bool shows_devices;   /* they have a folder for their RDMA devices, as in a live sysfs */
	strings found;
};

static uint32_t model_of(int function)
{
	return (uint32_t)(read_number(function, "vendor", sysfs_parse_hex) << 16 |
			  read_number(function, "device", sysfs_parse_hex));
}

static bool lacks_its_device(const struct search *search, int function)
{
	uint64_t class = read_number(function, "class", sysfs_parse_hex) >> 8;
	bool only_rdma = class == CLASS_INFINIBAND || class == CLASS_SERIAL_INFINIBAND;
	struct sysfs_text driver;
	uint32_t model;

	if ((!only_rdma && class >> 8 != CLASS_NETWORK) ||
	    !faccessat(function, "physfn", F_OK, AT_SYMLINK_NOFOLLOW) ||
	    sysfs_exists(function, "infiniband"))
		return false;
	/* An Ethernet function has none in a bond or with RoCE off, and any none for a guest. */
	if (!sysfs_link_name(function, "driver", &driver))
		return only_rdma && search->shows_devices && text_after(driver.text, "mlx");
	model = model_of(function);
	vec_each (known, &search->models)
		if (model && *known == model)
			return true;
	return only_rdma || class == CLASS_OMNI_PATH || model >> 16 == VENDOR_MELLANOX ||
	       model >> 4 == (VENDOR_AMAZON << 12 | EFA_FAMILY);
}

static int consider(int folder, const char *name, void *context)
{
	struct search *search = context;
	int function, err = 0;

	vec_each (path, search->served)
		if (!strcmp(name_of(*path), name))
			return 0;
	function = pci_is_address(name) ? sysfs_open_folder(folder, name) : -EINVAL;
	if (function < 0)
		return 0;
	if (lacks_its_device(search, function))
		err = strings_add(&search->found, name);
	close(function);
	return err;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void pci_list_unbound(const char *folder, const strings *served, strings *list)
{
	struct search search = { served, .shows_devices = !served->count };

	vec_each (path, served) {
		int function = sysfs_open_folder(AT_FDCWD, *path);

		if (function < 0)
			continue;
		search.shows_devices |= sysfs_exists(function, "infiniband");
		(void)vec_push(&search.models, model_of(function));
		close(function);
	}
	sysfs_each(AT_FDCWD, folder, consider, &search);
	vec_sort(&search.found, by_text);
	strings_free(list);
	*list = search.found;
	vec_free(&search.models);
}

/* The module that gives a driver's adapters their RDMA devices. */
static const struct {
	const char *driver, *module;
} rdma_modules[] = {
	{ "mlx5_core", "mlx5_ib" }, { "mlx4_core", "mlx4_ib" }, { "bnxt_en", "bnxt_re" },
	{ "ice", "irdma" },	    { "i40e", "irdma" },	{ "qede", "qedr" },
	{ "cxgb4", "iw_cxgb4" },    { "ionic", "ionic_rdma" },	{ "mana", "mana_ib" },
};

static const char *module_of(const char *driver)
{
	array_each (known, rdma_modules)
		if (!strcmp(known->driver, driver))
			return known->module;
	return NULL;
}

void pci_describe_adapters(const char *path, struct buffer *out)
{
	int folder = sysfs_open_folder(AT_FDCWD, path);
	struct search search = { .shows_devices = true };
	strings names = { 0 }, modules = { 0 };

	sysfs_list(AT_FDCWD, path, &names);
	vec_each (name, &names) {
		int function = sysfs_open_folder(folder, *name);
		struct sysfs_text driver;
		const char *module = sysfs_link_name(function, "driver", &driver)
					     ? NULL
					     : module_of(driver.text);

		if (pci_is_address(*name) && !sysfs_exists(function, "infiniband") &&
		    (module || lacks_its_device(&search, function))) {
			buffer_printf(out, "%s%s", out->bytes.count ? ", " : "", *name);
			if (module && !strings_contain(&modules, module))
				strings_add(&modules, module);
		}
		if (function >= 0)
			close(function);
	}
	vec_each (module, &modules)
		buffer_printf(out, "%s%s",
			      module == modules.items ? "; their RDMA devices need the module "
						      : " or ",
			      *module);
	strings_free(&names);
	strings_free(&modules);
	if (folder >= 0)
		close(folder);
}
