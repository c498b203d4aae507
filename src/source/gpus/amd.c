#include "source/gpus/amd.h"
#include "source/linux/sysfs.h"
#include "util/clock.h"
#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define NS_A_TICK 10
#define LONGEST_STEP_NS (86400 * NS_PER_S)

/* A limit that held for this share of the time is a reason. */
#define LEAST_THROTTLED_SHARE 0.1

_Static_assert(AMD_NO_VALUE == GPU_NO_VALUE, "an unknown value is passed on as it is");

static uint64_t read_number(int folder, const char *file)
{
	struct sysfs_text line;
	uint64_t value;

	return sysfs_read(folder, file, &line) || sysfs_parse_count(line.text, &value)
		       ? GPU_NO_VALUE
		       : value;
}

/* Returns its length, or -errno. */
static int read_whole(int folder, const char *file, void *bytes, size_t size)
{
	int fd = sysfs_open(folder, file), length = fd < 0 ? fd : (int)pread(fd, bytes, size, 0);

	if (fd >= 0) {
		length = length < 0 ? -errno : length;
		close(fd);
	}
	return length;
}

static uint64_t times(uint64_t value, uint64_t factor)
{
	return value == AMD_NO_VALUE || factor == AMD_NO_VALUE ? GPU_NO_VALUE : value * factor;
}

static void follow_throttles(const struct amd_metrics *last, const struct amd_metrics *now,
			     struct gpu_values *values)
{
	static const enum throttle meanings[] = { THROTTLE_HW_SLOWDOWN, THROTTLE_POWER_CAP,
						  THROTTLE_THERMAL, THROTTLE_THERMAL,
						  THROTTLE_THERMAL };
	uint64_t cycles = *now->of[AMD_CYCLES] - *last->of[AMD_CYCLES];
	unsigned int bits = 0;

	if (*now->of[AMD_CYCLES] == AMD_NO_VALUE || *now->of[AMD_CYCLES] <= *last->of[AMD_CYCLES])
		return;
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		uint64_t held =
			*now->of[AMD_PROCHOT_CYCLES + i] - *last->of[AMD_PROCHOT_CYCLES + i];

		if (held <= cycles && (double)held >= LEAST_THROTTLED_SHARE * (double)cycles)
			bits |= meanings[i];
	}
	gpu_values_set_throttles(values, bits);
}

/* The firmware counts the links' bytes at its own pace, so they are timed by its clock. */
static void follow_time(struct amd_gpu *gpu, const struct amd_metrics *now,
			struct gpu_values *values)
{
	uint64_t ticks = *now->of[AMD_TIME] - *gpu->last.of[AMD_TIME];
	bool is_timed = *now->of[AMD_TIME] != AMD_NO_VALUE && gpu->link_time_ns;

	values->links_are_untimed = is_timed && (!ticks || ticks > LONGEST_STEP_NS / NS_A_TICK);
	if (is_timed && ticks <= LONGEST_STEP_NS / NS_A_TICK)
		gpu->link_time_ns += MAX((int64_t)ticks * NS_A_TICK, 1);
	else
		gpu->link_time_ns = MAX(values->time_ns, gpu->link_time_ns + 1);
	values->link_time_ns = gpu->link_time_ns;
}

static void take_links(const struct amd_metrics *now, struct gpu_values *values)
{
	uint64_t mbps = times(times(*now->of[AMD_XGMI_LANES], *now->of[AMD_XGMI_GBPS]), 1000);
	const uint64_t *status = now->of[AMD_XGMI_STATUS], *read = now->of[AMD_XGMI_READ_KB],
		       *written = now->of[AMD_XGMI_WRITTEN_KB];
	bool any_has_status = false;

	for (int link = 0; link < AMD_MOST_LINKS; link++)
		any_has_status |= status[link] != AMD_NO_VALUE;
	for (int link = 0; link < AMD_MOST_LINKS; link++) {
		uint64_t *figures = values->of_link[link];
		/* Some drivers fill the bytes of a slot without a link with 0, and others with
		 * ones. */
		bool is_empty = read[link] == AMD_NO_VALUE ||
				(any_has_status && !read[link] && !written[link]);

		if (is_empty && status[link] == AMD_NO_VALUE)
			continue;
		values->links |= 1U << link;
		figures[LINK_TX_BYTES] = times(written[link], 1024);
		figures[LINK_RX_BYTES] = times(read[link], 1024);
		figures[LINK_MBPS] = mbps ? mbps : GPU_NO_VALUE;
		/* A link that works may be called down. */
		if (status[link] == 1)
			figures[LINK_STATE] = LINK_UP;
	}
}

static int read_metrics(struct amd_gpu *gpu, int folder, struct gpu_values *values,
			struct error *why)
{
	unsigned char bytes[4096];
	int length = read_whole(folder, "gpu_metrics", bytes, sizeof(bytes));
	struct amd_metrics now;

	if (length < 0 && length != -ENOENT && length != -EACCES && length != -EOPNOTSUPP &&
	    !sysfs_starved(length))
		values->flags |= GPU_IS_FAILING;
	if (length == -EPERM || length == -EBUSY)
		return error_set(why, length, "It is being reset or suspended");
	if (length == -ENOENT)
		return error_set(why, length, "It has no gpu_metrics: is amdgpu its driver?");
	if (length < 0)
		return error_system(why, length, "Its gpu_metrics cannot be read");
	if (amd_metrics_parse(&now, bytes, length, why))
		return -EPROTO;
	values->of[GPU_BUSY_PERCENT] =
		*now.of[AMD_BUSY_PERCENT] <= 100 ? *now.of[AMD_BUSY_PERCENT] : GPU_NO_VALUE;
	values->of[GPU_CLOCK_MHZ] = *now.of[AMD_CLOCK_MHZ];
	/* The kernel writes 0 for the second die of an MI250, which has no reading. */
	values->of[GPU_POWER_MW] =
		*now.of[AMD_WATTS] ? times(*now.of[AMD_WATTS], 1000) : GPU_NO_VALUE;
	values->of[GPU_CELSIUS] = *now.of[AMD_CELSIUS];
	if (*now.of[AMD_PCIE_LANES] && *now.of[AMD_PCIE_SPEED]) {
		values->of[GPU_PCIE_LANES] = *now.of[AMD_PCIE_LANES];
		values->of[GPU_PCIE_MTPS] = times(*now.of[AMD_PCIE_SPEED], 100);
	}
	if (gpu->link_time_ns)
		follow_throttles(&gpu->last, &now, values);
	follow_time(gpu, &now, values);
	take_links(&now, values);
	gpu->last = now;
	return 0;
}

/* One of a GPU's partitions, and the search for the processes that have memory on it. */
struct search {
	int root;
	unsigned long domain, location;
	char vram_file[64];
	struct gpu_values *values;
};

static int take_process(int folder, const char *name, void *context)
{
	struct search *search = context;
	char path[NAME_MAX + 80];
	uint64_t pid, bytes;

	snprintf(path, sizeof(path), "%s/%s", name, search->vram_file);
	bytes = read_number(folder, path);
	if (bytes && bytes != GPU_NO_VALUE && !sysfs_parse_count(name, &pid))
		gpu_values_add_pid(search->values, pid);
	return 0;
}

static unsigned long property(const char *properties, const char *name)
{
	const char *found = strstr(properties, name);

	return found ? strtoul(found + strlen(name), NULL, 10) : 0;
}

static int take_node(int folder, const char *name, void *context)
{
	char path[NAME_MAX + 16], properties[4096] = "\n";
	struct search *search = context;
	uint64_t id;

	snprintf(path, sizeof(path), "%s/gpu_id", name);
	id = read_number(folder, path);
	snprintf(path, sizeof(path), "%s/properties", name);
	if (!id || id == GPU_NO_VALUE ||
	    read_whole(folder, path, properties + 1, sizeof(properties) - 2) <= 0 ||
	    property(properties, "\ndomain ") != search->domain ||
	    property(properties, "\nlocation_id ") >> 3 != search->location >> 3)
		return 0;
	snprintf(search->vram_file, sizeof(search->vram_file), "vram_%llu", (unsigned long long)id);
	sysfs_each(search->root, "class/kfd/kfd/proc", take_process, search);
	return 0;
}

static void read_processes(int root, const char *address, struct gpu_values *values)
{
	struct search search = { root, .values = values };
	char *at;

	search.domain = strtoul(address, &at, 16);
	search.location = strtoul(at + 1, &at, 16) << 8;
	search.location |= strtoul(at + 1, NULL, 16) << 3;
	sysfs_each(root, "class/kfd/kfd/topology/nodes", take_node, &search);
}

static int read_function(struct amd_gpu *gpu, int folder, struct gpu_values *values,
			 struct error *why)
{
	struct sysfs_text line;

	if (folder == -ENOENT)
		return error_set(why, -ENODEV, "It is no longer on the PCI bus");
	if (!sysfs_read(folder, "power/runtime_status", &line) && !strcmp(line.text, "suspended"))
		return error_set(why, -EAGAIN, "It is asleep, and a read would wake it");
	if (!gpu->is_named && !sysfs_read(folder, "product_name", &line))
		text_copy(values->name, sizeof(values->name), line.text);
	gpu->is_named = true;
	values->of[GPU_MEMORY_USED] = read_number(folder, "mem_info_vram_used");
	values->of[GPU_MEMORY_TOTAL] = read_number(folder, "mem_info_vram_total");
	return read_metrics(gpu, folder, values, why);
}

void amd_read(struct amd_gpu *gpu, const char *root, const char *address, struct gpu_values *values)
{
	int sysfs = sysfs_open_folder(AT_FDCWD, root), folder, err;
	struct error why;
	char path[64];

	snprintf(path, sizeof(path), "bus/pci/devices/%s", address);
	folder = sysfs_open_folder(sysfs, path);
	gpu_values_forget(values, clock_now_ns());
	values->flags = 0;
	err = read_function(gpu, folder, values, &why);
	values->flags |= err == -ENODEV ? GPU_IS_LOST : 0;
	if (err)
		text_copy(values->problem, sizeof(values->problem), why.text);
	if (!err || err == -EPROTO)
		read_processes(sysfs, address, values);
	if (folder >= 0)
		close(folder);
	if (sysfs >= 0)
		close(sysfs);
}
