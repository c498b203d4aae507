#include "source/gpus/nvidia.h"
#include "source/gpus/nvml.h"
#include "util/clock.h"
#include "util/text.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define RETRY_NS (30 * NS_PER_S)
#define LASTING_NS (5 * NS_PER_S)
#define MOST_GPUS 64

/* GPM refuses samples that are 100 ms apart or less. */
#define LEAST_GPM_NS (110 * NS_PER_MS)

static bool note(struct nvidia_gpu *gpu, int status)
{
	gpu->has_answered |= !status;
	if (status && status != NV_NOT_SUPPORTED && !nv_is_fatal(gpu->failure))
		gpu->failure = status;
	return !status;
}

/* True if the library has the function, and the GPU has answered it. A lost one is not asked. */
#define ASK(gpu, function, ...)                                                                    \
	(nvml.function && !nv_is_fatal((gpu)->failure) &&                                          \
	 note(gpu, nvml.function((gpu)->handle, __VA_ARGS__)))

static void begin_gpm(struct nvidia_gpu *gpu)
{
	uint32_t support[2] = { NV_GPM_VERSION };

	if (gpu->samples[0] || !nvml.gpm_alloc || !nvml.gpm_free || !nvml.gpm_sample ||
	    !nvml.gpm_metrics || !ASK(gpu, gpm_support, support) || !support[1])
		return;
	array_each (sample, gpu->samples)
		if (nvml.gpm_alloc(sample))
			*sample = NULL;
}

static void take_handle(struct nvidia_gpu *gpu, const char *address, struct gpu_values *values)
{
	gpu->failure = nvml.by_address(address, &gpu->handle);
	if (gpu->failure) {
		gpu->handle = NULL;
		return;
	}
	gpu->is_known = false;
	gpu->links = (struct nvlinks){ .asked = 0 };
	gpu->pcie[0] = gpu->pcie[1] = GPU_NO_VALUE;
	gpu->sampled_ns = 0;
	values->links = 0;
	nvidia_faults_begin(&gpu->faults, gpu->handle);
}

/* What does not change while we hold it. After an error it is asked for again. */
static void read_constants(struct nvidia_gpu *gpu, struct gpu_values *values)
{
	char name[sizeof(values->name)] = "";
	uint32_t mig, pending;

	if (ASK(gpu, name, name, sizeof(name) - 1))
		text_copy(values->name, sizeof(values->name), name);
	gpu->has_mig = ASK(gpu, mig_mode, &mig, &pending) && mig;
	begin_gpm(gpu);
	gpu->is_known = !gpu->failure;
}

unsigned int nvidia_throttles_of(uint64_t reasons)
{
	static const struct {
		uint64_t reasons;
		enum throttle throttle;
	} meanings[] = {
		{ NV_REASON_SW_THERMAL | NV_REASON_HW_THERMAL, THROTTLE_THERMAL },
		{ NV_REASON_POWER_BRAKE, THROTTLE_POWER_BRAKE },
		{ NV_REASON_HW_SLOWDOWN, THROTTLE_HW_SLOWDOWN },
		{ NV_REASON_POWER_CAP, THROTTLE_POWER_CAP },
		{ NV_REASON_SYNC_BOOST, THROTTLE_SYNC_BOOST },
		{ NV_REASON_APPLICATION_CLOCKS, THROTTLE_APPLICATION_CLOCKS },
	};
	unsigned int throttles = 0;

	/* It comes with each of these, which say more. */
	if (reasons & (NV_REASON_HW_THERMAL | NV_REASON_POWER_BRAKE))
		reasons &= ~(uint64_t)NV_REASON_HW_SLOWDOWN;
	array_each (meaning, meanings)
		throttles |= reasons & meaning->reasons ? meaning->throttle : 0;
	return throttles;
}

static void read_memory(struct nvidia_gpu *gpu, uint64_t *of)
{
	struct nv_memory memory = { NV_MEMORY_VERSION };
	struct nv_old_memory old;

	if (ASK(gpu, memory, &memory)) {
		of[GPU_MEMORY_USED] = memory.used;
		of[GPU_MEMORY_TOTAL] = memory.total;
	} else if (ASK(gpu, old_memory, &old)) {
		of[GPU_MEMORY_USED] = old.used;
		of[GPU_MEMORY_TOTAL] = old.total;
	}
}

static void read_levels(struct nvidia_gpu *gpu, struct gpu_values *values)
{
	uint32_t value[2];
	uint64_t reasons;

	if (!gpu->has_mig && ASK(gpu, utilization, value) && *value <= 100)
		values->of[GPU_BUSY_PERCENT] = *value;
	if (ASK(gpu, clock, NV_CLOCK_SM, value))
		values->of[GPU_CLOCK_MHZ] = *value;
	if (ASK(gpu, power, value))
		values->of[GPU_POWER_MW] = *value;
	if (ASK(gpu, temperature, NV_SENSOR_GPU, value))
		values->of[GPU_CELSIUS] = *value;
	if (ASK(gpu, reasons, &reasons))
		gpu_values_set_throttles(values, nvidia_throttles_of(reasons));
	read_memory(gpu, values->of);
}

static void read_processes(struct nvidia_gpu *gpu, struct gpu_values *values)
{
	/* Some drivers write longer entries than they declare. */
	struct nv_process list[2 * GPU_MOST_PIDS];
	uint32_t count = GPU_MOST_PIDS;

	if (ASK(gpu, processes, &count, list))
		for (uint32_t i = 0; i < MIN(count, GPU_MOST_PIDS); i++)
			gpu_values_add_pid(values, list[i].pid);
}

/* The true means since the last sample. Returns false if this GPU does not give them. */
static bool read_gpm(struct nvidia_gpu *gpu)
{
	struct nv_gpm_metrics get = {
		NV_GPM_VERSION,
		3,
		{ gpu->samples[0], gpu->samples[1] },
		{ { NV_GPM_PCIE_TX_MIB }, { NV_GPM_PCIE_RX_MIB }, { NV_GPM_TENSOR_PERCENT } }
	};
	bool is_first = !gpu->sampled_ns;

	if (!gpu->samples[0] || !gpu->samples[1])
		return false;
	if (!is_first && clock_now_ns() - gpu->sampled_ns < LEAST_GPM_NS)
		return true;
	gpu->pcie[0] = gpu->pcie[1] = gpu->tensor_percent = GPU_NO_VALUE;
	if (!ASK(gpu, gpm_sample, get.samples[1]))
		return false;
	gpu->samples[0] = get.samples[1];
	gpu->samples[1] = get.samples[0];
	gpu->sampled_ns = clock_now_ns();
	if (is_first || nvml.gpm_metrics(&get))
		return is_first;
	for (int direction = 0; direction < 2; direction++)
		if (!get.metrics[direction].status && get.metrics[direction].value >= 0 &&
		    get.metrics[direction].value < 1e9)
			gpu->pcie[direction] = (uint64_t)(get.metrics[direction].value * (1 << 20));
	if (!get.metrics[2].status && get.metrics[2].value >= 0 && get.metrics[2].value <= 100)
		gpu->tensor_percent = (uint64_t)lround(get.metrics[2].value);
	return gpu->pcie[0] != GPU_NO_VALUE || gpu->pcie[1] != GPU_NO_VALUE;
}

/* The fields that count PCIe's bytes wrap in 86 ms, so they are of no use. */
static void read_pcie(struct nvidia_gpu *gpu, bool is_brief, struct gpu_values *values)
{
	bool is_estimate = !read_gpm(gpu);
	uint32_t kib_per_s;

	for (int direction = 0; is_estimate && !is_brief && direction < 2; direction++)
		gpu->pcie[direction] =
			ASK(gpu, pcie_estimate, direction ? NV_PCIE_RX : NV_PCIE_TX, &kib_per_s)
				? (uint64_t)kib_per_s * 1024
				: GPU_NO_VALUE;
	values->of[GPU_PCIE_TX] = gpu->pcie[0];
	values->of[GPU_PCIE_RX] = gpu->pcie[1];
	values->of[GPU_TENSOR_PERCENT] = is_estimate ? GPU_NO_VALUE : gpu->tensor_percent;
	values->flags =
		(values->flags & ~GPU_PCIE_IS_ESTIMATE) | (is_estimate ? GPU_PCIE_IS_ESTIMATE : 0);
}

/*
 * NVML does not find a GPU that failed to start, nor one that a cgroup or a container hides. Only
 * the first has a device file that is open to us. /proc and /dev are taken from beside the sysfs.
 */
static bool has_open_device_file(const char *root, const char *address)
{
	char path[PATH_MAX], line[128];
	bool is_open = false;
	FILE *information;

	snprintf(path, sizeof(path), "%s/../proc/driver/nvidia/gpus/%s/information", root, address);
	information = fopen(path, "re");
	if (!information)
		return false;
	while (fgets(line, sizeof(line), information)) {
		const char *minor = text_after(line, "Device Minor:");

		if (!minor)
			continue;
		snprintf(path, sizeof(path), "%s/../dev/nvidia%lu", root, strtoul(minor, NULL, 10));
		/* Unlike open(), this obeys the cgroup without waking the GPU. */
		is_open = !access(path, R_OK | W_OK);
	}
	fclose(information);
	return is_open;
}

static void give_up(struct nvidia_gpu *gpu, const char *root, const char *address,
		    struct gpu_values *values)
{
	bool is_kept_from_us =
		nv_is_refusal(gpu->failure) &&
		!(gpu->failure == NV_NOT_FOUND && has_open_device_file(root, address));
	int64_t now_ns = clock_now_ns();

	gpu_values_forget(values, now_ns);
	snprintf(values->problem, sizeof(values->problem), "NVML says: %s%s",
		 nvml_explain(gpu->failure),
		 is_kept_from_us ? ". It may belong to another job, container or guest" : "");
	text_clean(values->problem);
	if (nv_is_fatal(gpu->failure)) {
		values->flags |= GPU_IS_LOST;
		values->flags |= gpu->failure == NV_RESET_REQUIRED ? GPU_NEEDS_RESET : 0;
		gpu->handle = NULL;
	} else if (is_kept_from_us) {
		values->flags |= GPU_IS_NOT_OURS;
	} else {
		values->flags |= GPU_IS_FAILING;
		values->flags |= gpu->failure == NV_UNKNOWN_ERROR ? GPU_ERROR_IS_UNKNOWN : 0;
	}
	if (!gpu->failing_since_ns)
		gpu->failing_since_ns = now_ns;
	/* One error must not pass for a lasting one because nobody asked again. */
	if (!(values->flags & GPU_IS_FAILING) || now_ns - gpu->failing_since_ns > LASTING_NS)
		gpu->retry_ns = now_ns + RETRY_NS;
}

void nvidia_read(struct nvidia_gpu *gpu, const char *root, const char *address, bool is_brief,
		 struct gpu_values *values)
{
	if (!gpu->handle && clock_now_ns() < gpu->retry_ns)
		return;
	gpu->failure = 0;
	if (!gpu->handle)
		take_handle(gpu, address, values);
	gpu->has_answered = false;
	gpu_values_forget(values, clock_now_ns());
	if (gpu->handle) {
		int status;

		if (!gpu->is_known)
			read_constants(gpu, values);
		/* The library can know those without the GPU. */
		gpu->has_answered = false;
		read_levels(gpu, values);
		read_processes(gpu, values);
		/* MIG turns the links off. */
		status = gpu->has_mig || nv_is_fatal(gpu->failure)
				 ? 0
				 : nvlinks_read(&gpu->links, gpu->handle, values);
		if (status)
			note(gpu, status);
		read_pcie(gpu, is_brief, values);
		status = nv_is_fatal(gpu->failure)
				 ? 0
				 : nvidia_faults_ask(&gpu->faults, gpu->handle, is_brief, values);
		if (status)
			note(gpu, status);
	}
	values->flags &= ~GPU_FAILURE_FLAGS;
	if (nv_is_fatal(gpu->failure) || (gpu->failure && !gpu->has_answered)) {
		give_up(gpu, root, address, values);
		values->fabric = NULL;
		nvidia_faults_take_xids(&gpu->faults, values);
		return;
	}
	nvidia_faults_take_xids(&gpu->faults, values);
	values->flags &= ~(GPU_IS_LOST | GPU_NEEDS_RESET);
	gpu->failing_since_ns = 0;
	if (gpu->has_mig)
		text_copy(values->problem, sizeof(values->problem),
			  "MIG is on, so NVML does not say how busy it is, and its links are off");
}

int nvidia_list(strings *addresses)
{
	uint32_t count = 0;

	if (!nvml.count || !nvml.by_index || !nvml.pci || nvml.count(&count))
		return 0;
	for (uint32_t i = 0; i < MIN(count, MOST_GPUS); i++) {
		char address[32];
		struct nv_pci pci;
		void *gpu;

		if (nvml.by_index(i, &gpu) || nvml.pci(gpu, &pci))
			continue;
		snprintf(address, sizeof(address), "%04x:%02x:%02x.0", pci.domain, pci.bus,
			 pci.device);
		if (strings_add(addresses, address))
			return -ENOMEM;
	}
	return 0;
}
