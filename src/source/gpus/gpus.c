#include "source/gpus/gpus.h"
#include "source/gpus/amd.h"
#include "source/gpus/nvidia.h"
#include "source/gpus/topology_scan.h"
#include "source/linux/pci.h"
#include "source/linux/sysfs.h"
#include "util/clock.h"
#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* A round begins at least this long before its pass, and this long after the last round. */
#define LEAST_LEAD_NS (100 * NS_PER_MS)
#define LEAST_PERIOD_NS (150 * NS_PER_MS)

#define FIRST_WAIT_NS (1500 * NS_PER_MS)
#define LAST_WAIT_NS (500 * NS_PER_MS)
#define WATCH_NS (50 * NS_PER_MS)
#define NVML_RETRY_NS (30 * NS_PER_S)

#define STALE_NS (1500 * NS_PER_MS)

/* Without persistence mode, NVML takes up to 3 s for each GPU at first. */
#define FIRST_STALE_NS (5 * NS_PER_S)
#define FIRST_STALE_NS_A_GPU (3 * NS_PER_S)
#define USUAL_GPUS 8

/* Opening and reading; and both again without a lost GPU. */
#define FIRST_STAGES 4

/* What the kernel makes of the width of a device that does not answer. */
#define NO_LINK_WIDTH 63

struct gpu_reader {
	struct task task;
	struct placed_gpu place;
	bool is_brief;
	struct nvidia_gpu nvidia;
	struct amd_gpu amd;
	struct gpu_values values;
	char root[];
};

static uint64_t read_level(int function, const char *file, int (*parse)(const char *, uint64_t *))
{
	struct sysfs_text line;
	uint64_t value;

	return sysfs_read(function, file, &line) || parse(line.text, &value) || !value ||
			       value == NO_LINK_WIDTH
		       ? GPU_NO_VALUE
		       : value;
}

/* An AMD GPU's own link is inside its package, so its table of metrics has the real one. */
static void read_bus(struct gpu_reader *reader)
{
	uint64_t *of = reader->values.of;
	char link[PATH_MAX], path[PATH_MAX];
	int function;

	snprintf(link, sizeof(link), "%s/bus/pci/devices/%s", reader->root,
		 reader->place.pci.address);
	if (!*reader->place.pci.address || !realpath(link, path))
		return;
	for (int i = 0; i < AER_FILE_COUNT; i++)
		if (pci_count_errors(path, aer_files[i], &of[GPU_AER_CORRECTED + i]))
			of[GPU_AER_CORRECTED + i] = GPU_NO_VALUE;
	if (pci_count_unclaimed_errors(path, &of[GPU_AER_UNCLAIMED], NULL))
		of[GPU_AER_UNCLAIMED] = GPU_NO_VALUE;
	if (reader->place.vendor == VENDOR_AMD ||
	    (reader->values.flags & (GPU_IS_LOST | GPU_FAILURE_FLAGS)))
		return;
	function = sysfs_open_folder(AT_FDCWD, path);
	of[GPU_PCIE_LANES] = read_level(function, "current_link_width", sysfs_parse_count);
	of[GPU_PCIE_MTPS] = read_level(function, "current_link_speed", sysfs_parse_mtps);
	if (function >= 0)
		close(function);
}

static void run_reader(struct task *task, void *unused)
{
	struct gpu_reader *reader = container_of(task, struct gpu_reader, task);
	const char *address = reader->place.pci.address;
	int64_t before_ns = reader->values.time_ns;

	if (reader->place.vendor == VENDOR_AMD)
		amd_read(&reader->amd, reader->root, address, &reader->values);
	else
		nvidia_read(&reader->nvidia, reader->root, address, reader->is_brief,
			    &reader->values);
	if (reader->values.time_ns != before_ns)
		read_bus(reader);
}

static void free_reader(struct task *task)
{
	free(container_of(task, struct gpu_reader, task));
}

static bool is_nvidia(const struct gpu *gpu)
{
	return gpu->reader->place.vendor == VENDOR_NVIDIA;
}

static void set_problem(struct gpu *gpu, const char *problem)
{
	gpu_values_forget(&gpu->latest, clock_now_ns());
	text_copy(gpu->latest.problem, sizeof(gpu->latest.problem), problem);
	gpu->latest.flags &= ~(GPU_FAILURE_FLAGS | GPU_IS_AWAITED);
	gpu->is_new = true;
}

static void await_first_read(struct gpu *gpu)
{
	set_problem(gpu, is_nvidia(gpu) ? "NVML has not answered yet. Without persistence mode "
					  "(nvidia-smi -pm 1) it is slow to start"
					: "It has not answered yet");
	gpu->latest.flags |= GPU_IS_AWAITED;
}

/* Give each GPU of the topology its reader. */
static int add_readers(struct gpus *gpus)
{
	while (gpus->all.count < gpus->topology.gpus.count) {
		struct gpu_reader *reader = calloc(1, sizeof(*reader) + strlen(gpus->root) + 1);

		if (!reader || vec_push(&gpus->all, (struct gpu){ reader })) {
			free(reader);
			return -ENOMEM;
		}
		reader->task.run = run_reader;
		reader->task.free = free_reader;
		reader->place = gpus->topology.gpus.items[gpus->all.count - 1];
		memcpy(reader->root, gpus->root, strlen(gpus->root) + 1);
		await_first_read(&gpus->all.items[gpus->all.count - 1]);
		gpus->ports_hash = 0;
	}
	return 0;
}

static int add_unlisted(struct gpus *gpus, const char *address)
{
	struct placed_gpu place = { { .numa_node = -1, .iommu_group = -1 }, VENDOR_NVIDIA };

	text_copy(place.pci.address, sizeof(place.pci.address), address);
	return vec_push(&gpus->topology.gpus, place);
}

static void drop_readers(struct gpus *gpus)
{
	vec_each (gpu, &gpus->all) {
		pool_drop(gpus->pool, &gpu->reader->task);
		shown_gpu_free(&gpu->shown);
	}
	gpus->all.count = gpus->topology.gpus.count = 0;
}

static int scan(struct gpus *gpus)
{
	char module[PATH_MAX];

	if (gpus->is_scanned)
		return add_readers(gpus);
	if (topology_scan_gpus(&gpus->topology, gpus->root))
		return -ENOMEM;
	gpus->is_scanned = true;
	snprintf(module, sizeof(module), "%s/module/nvidia", gpus->root);
	/* A sandbox may pass the driver through, and show no PCI bus. */
	gpus->may_be_unlisted = !gpus->topology.gpus.count && !gpus->topology.passed_through &&
				(sysfs_exists(AT_FDCWD, module) ||
				 (gpus->own_kernel && sysfs_exists(AT_FDCWD, "/dev/nvidiactl")));
	return add_readers(gpus);
}

static void collect_reads(struct gpus *gpus)
{
	vec_each (gpu, &gpus->all) {
		if (!gpu->began_ns || task_is_busy(&gpu->reader->task))
			continue;
		/* Only a shutdown lets go of a lost GPU, which cannot be reset before that. */
		gpus->must_reopen |= is_nvidia(gpu) &&
				     (gpu->reader->values.flags & ~gpu->latest.flags & GPU_IS_LOST);
		gpu->latest = gpu->reader->values;
		gpu->is_new = true;
		gpu->began_ns = 0;
	}
}

static void collect_session(struct gpus *gpus)
{
	struct nvml_session *session = gpus->nvml;

	if (!gpus->nvml_began_ns || task_is_busy(&session->task))
		return;
	gpus->nvml_began_ns = gpus->round_ns = gpus->round_due_ns = 0;
	gpus->nvml_is_open = session->is_open;
	if (session->is_open && gpus->may_be_unlisted) {
		gpus->may_be_unlisted = false;
		drop_readers(gpus);
	}
	vec_each (address, &session->addresses)
		(void)add_unlisted(gpus, *address);
	strings_free(&session->addresses);
	if (!session->opens || session->is_open)
		return;
	gpus->nvml_retry_ns = clock_now_ns() + NVML_RETRY_NS;
	vec_each (gpu, &gpus->all) {
		if (!is_nvidia(gpu))
			continue;
		set_problem(gpu, session->why.text);
		gpu->latest.flags |= session->has_failed ? GPU_IS_FAILING : 0;
	}
}

/* Returns false if a call is still running, which a shutdown would pull the ground from under. */
static bool take_handles_back(struct gpus *gpus)
{
	vec_each (gpu, &gpus->all)
		if (is_nvidia(gpu) && gpu->began_ns)
			return false;
	vec_each (gpu, &gpus->all) {
		struct nvidia_gpu *own = &gpu->reader->nvidia;

		if (!is_nvidia(gpu))
			continue;
		array_each (sample, own->samples)
			if (*sample)
				(void)vec_push(&gpus->nvml->samples, *sample);
		if (own->faults.events)
			(void)vec_push(&gpus->nvml->event_sets, own->faults.events);
		*own = (struct nvidia_gpu){ .retry_ns = own->handle ? 0 : own->retry_ns };
		if (!own->retry_ns)
			await_first_read(gpu);
	}
	return true;
}

/* Hold NVML while the GPUs are wanted, and no longer. */
static void tend_session(struct gpus *gpus)
{
	bool is_needed = false, closes, opens;

	vec_each (gpu, &gpus->all)
		is_needed |= is_nvidia(gpu);
	is_needed &= gpus->is_wanted;
	closes = gpus->nvml_is_open && (!is_needed || gpus->must_reopen);
	opens = is_needed && (closes || !gpus->nvml_is_open) &&
		clock_now_ns() >= gpus->nvml_retry_ns;
	if (gpus->nvml_began_ns || (!closes && !opens) ||
	    (!gpus->nvml && !(gpus->nvml = nvml_session_new())) ||
	    (closes && !take_handles_back(gpus)))
		return;
	gpus->nvml->closes = closes;
	gpus->nvml->opens = opens;
	gpus->nvml->lists = gpus->may_be_unlisted;
	gpus->nvml_is_open = gpus->must_reopen = false;
	gpus->nvml_began_ns = clock_now_ns();
	pool_add(gpus->pool, &gpus->nvml->task, false);
	pool_run(gpus->pool, NS_PER_S, 0);
}

static int tend(struct gpus *gpus, bool is_wanted)
{
	int err;

	collect_reads(gpus);
	collect_session(gpus);
	err = scan(gpus);
	if (!err && is_wanted && gpus->may_be_unlisted && !gpus->all.count)
		err = add_unlisted(gpus, "") ? -ENOMEM : add_readers(gpus);
	if (is_wanted && !gpus->is_wanted) {
		gpus->round_ns = gpus->round_due_ns = gpus->nvml_retry_ns = 0;
		vec_each (gpu, &gpus->all)
			await_first_read(gpu);
	}
	gpus->is_wanted = is_wanted;
	tend_session(gpus);
	return err;
}

static void start_round(struct gpus *gpus, bool is_brief, int64_t due_ns)
{
	gpus->round_ns = clock_now_ns();
	gpus->round_due_ns = due_ns;
	vec_each (gpu, &gpus->all) {
		if (gpu->began_ns || (is_nvidia(gpu) && !gpus->nvml_is_open))
			continue;
		gpu->reader->is_brief = is_brief;
		gpu->began_ns = gpus->round_ns;
		pool_add(gpus->pool, &gpu->reader->task, false);
	}
	pool_run(gpus->pool, NS_PER_S, 0);
}

/* A read that began long ago is not waited for again. */
static void await_round(struct gpus *gpus, int64_t timeout_ns)
{
	vec_each (gpu, &gpus->all)
		if (gpu->began_ns)
			pool_await(gpus->pool, &gpu->reader->task, gpu->began_ns + timeout_ns);
	collect_reads(gpus);
}

static int64_t first_stale_ns(const struct gpus *gpus)
{
	int64_t count = 0;

	vec_each (gpu, &gpus->all)
		count += is_nvidia(gpu);
	return FIRST_STALE_NS + FIRST_STALE_NS_A_GPU * (gpus->may_be_unlisted ? USUAL_GPUS : count);
}

/* Returns false if it is still running. */
static bool await_task(struct gpus *gpus, struct task *task, int64_t until_ns,
		       bool (*must_stop)(void))
{
	while (task_is_busy(task) && clock_now_ns() < until_ns && !(must_stop && must_stop()))
		pool_await(gpus->pool, task, MIN(until_ns, clock_now_ns() + WATCH_NS));
	return !task_is_busy(task);
}

int gpus_prepare(struct gpus *gpus, int64_t most_ns, bool (*must_stop)(void))
{
	int64_t end_ns = clock_now_ns() + MAX(most_ns, FIRST_WAIT_NS);
	int err = tend(gpus, true);
	bool is_timely = true;

	for (int stage = 0; !err && is_timely && stage < FIRST_STAGES; stage++) {
		int64_t until_ns;

		if (!gpus->nvml_began_ns && gpus->round_ns)
			break;
		if (!gpus->nvml_began_ns)
			start_round(gpus, true, 0);
		until_ns = MIN(end_ns, clock_now_ns() + first_stale_ns(gpus));
		if (gpus->nvml_began_ns)
			is_timely = await_task(gpus, &gpus->nvml->task, until_ns, must_stop);
		vec_each (gpu, &gpus->all)
			is_timely &= await_task(gpus, &gpu->reader->task, until_ns, must_stop);
		err = tend(gpus, true);
	}
	if (!gpus->round_ns)
		start_round(gpus, true, 0);
	return err;
}

static int64_t usual_read_ns(const struct gpus *gpus)
{
	int64_t longest_ns = 0;

	vec_each (gpu, &gpus->all)
		if (!gpu->began_ns)
			longest_ns = MAX(longest_ns, task_usual_ns(&gpu->reader->task));
	return MIN(longest_ns, STALE_NS / 4);
}

static int64_t earliest_round_ns(const struct gpus *gpus)
{
	return gpus->round_ns + MAX(LEAST_PERIOD_NS, 2 * usual_read_ns(gpus));
}

int64_t gpus_poll(struct gpus *gpus, const struct pass *pass)
{
	int64_t start_ns, lead_ns;

	if (!(pass->wants & WANT_GPUS) && !gpus->is_wanted && !gpus->nvml_is_open &&
	    !gpus->nvml_began_ns)
		return NEVER;
	tend(gpus, pass->wants & WANT_GPUS);
	if (gpus->is_wanted && !gpus->round_ns)
		start_round(gpus, true, 0);
	lead_ns = MIN(LEAST_LEAD_NS + usual_read_ns(gpus), pass->interval_ns / 2);
	start_ns = gpus->is_wanted && gpus->round_due_ns != pass->due_ns
			   ? MAX(pass->due_ns - lead_ns, earliest_round_ns(gpus))
			   : NEVER;
	if (pass->now_ns >= start_ns) {
		start_round(gpus, false, pass->due_ns);
		start_ns = NEVER;
	}
	return gpus->nvml_began_ns || (gpus->nvml_is_open && !gpus->is_wanted)
		       ? MIN(start_ns, pass->now_ns + WATCH_NS)
		       : start_ns;
}

/* The ports' names are a part of each GPU's place. */
static int follow_ports(struct gpus *gpus, const struct frame *frame)
{
	uint64_t hash = TEXT_HASH_START;

	vec_each (port, &frame->ports)
		hash = text_hash(hash, port->entity->label);
	if (hash == gpus->ports_hash || !gpus->all.count)
		return 0;
	if (topology_scan_adapters(&gpus->topology, gpus->root))
		return -ENOMEM;
	for (size_t i = 0; i < gpus->all.count; i++)
		if (shown_gpu_place(&gpus->all.items[i].shown, &gpus->topology, i))
			return -ENOMEM;
	gpus->ports_hash = hash;
	return 0;
}

static bool is_stale(const struct gpus *gpus, const struct gpu *gpu, int64_t now_ns)
{
	int64_t since_ns = gpu->began_ns;

	if (gpu->latest.flags & GPU_IS_AWAITED) {
		if (is_nvidia(gpu) && gpus->nvml_began_ns)
			since_ns = gpus->nvml_began_ns;
		return since_ns && now_ns - since_ns > first_stale_ns(gpus);
	}
	if (!since_ns)
		return false;
	/* The last values stand in for a late read only as long as they would between two reads. */
	return now_ns - since_ns > STALE_NS ||
	       (!gpu->is_new &&
		now_ns - gpu->latest.time_ns > 3 * (LEAST_PERIOD_NS + usual_read_ns(gpus)));
}

/* Only the last frame waits, since nothing can follow it. */
static void finish_round(struct gpus *gpus, const struct pass *pass, const struct frame *frame)
{
	bool is_for_it = gpus->round_due_ns > gpus->frame_ns && gpus->round_due_ns <= pass->now_ns;

	if (frame->last)
		await_round(gpus, LAST_WAIT_NS);
	if (frame->last && !is_for_it) {
		start_round(gpus, true, 0);
		await_round(gpus, LAST_WAIT_NS);
	}
	/* A capture that is always late never polls. */
	if (!frame->last && pass->now_ns >= earliest_round_ns(gpus) + 2 * pass->interval_ns)
		start_round(gpus, false, 0);
	gpus->frame_ns = pass->now_ns;
}

static bool is_lone_display(const struct gpus *gpus, const struct gpu *gpu)
{
	uint32_t model = gpu->reader->place.display_model;

	vec_each (other, &gpus->all)
		if (other != gpu && other->reader->place.display_model == model)
			return false;
	return model;
}

/* Add what sysfs tells of a GPU that could not be read. It takes no driver call. */
static void explain_problem(const struct gpus *gpus, struct gpu *gpu)
{
	const char *address = gpu->reader->place.pci.address;
	struct sysfs_text driver;
	char path[PATH_MAX];
	int function;

	if (!gpu->is_new || !*gpu->latest.problem || !*address)
		return;
	if (is_lone_display(gpus, gpu)) {
		gpu->latest.flags |= gpus->all.count > 1 ? GPU_IS_NOT_OURS : 0;
		return;
	}
	snprintf(path, sizeof(path), "%s/bus/pci/devices/%s", gpus->root, address);
	function = sysfs_open_folder(AT_FDCWD, path);
	if (function < 0)
		return;
	if (sysfs_link_name(function, "driver", &driver) == -ENOENT) {
		gpu->latest.flags = (gpu->latest.flags & ~GPU_FAILURE_FLAGS) | GPU_HAS_NO_DRIVER;
		text_copy(gpu->latest.problem, sizeof(gpu->latest.problem), "It has no driver");
	}
	close(function);
}

int gpus_read(struct gpus *gpus, const struct pass *pass, struct frame *frame)
{
	if (!(pass->wants & (WANT_GPUS | WANT_GPU_PLACES)))
		return gpus->is_scanned ? tend(gpus, false) : 0;
	if (tend(gpus, pass->wants & WANT_GPUS) || follow_ports(gpus, frame))
		return -ENOMEM;
	if (gpus->is_wanted)
		finish_round(gpus, pass, frame);
	vec_each (gpu, &gpus->all) {
		/* A loss is not forgotten because nobody looks. */
		bool has_values =
			gpus->is_wanted || (gpu->latest.flags & (GPU_IS_LOST | GPU_HAS_NO_DRIVER));

		explain_problem(gpus, gpu);
		if (shown_gpu_add(&gpu->shown, has_values ? &gpu->latest : NULL, gpu->is_new,
				  gpus->is_wanted && is_stale(gpus, gpu, pass->now_ns), frame))
			return -ENOMEM;
		gpu->is_new = false;
	}
	return 0;
}

static bool is_released(const struct gpus *gpus)
{
	vec_each (gpu, &gpus->all)
		if (gpu->began_ns)
			return false;
	return !gpus->nvml_is_open && !gpus->nvml_began_ns;
}

/* The pool has been interrupted by now, and so waits for nothing. */
bool gpus_release(struct gpus *gpus)
{
	if (!gpus->release_until_ns)
		gpus->release_until_ns = clock_now_ns() + LAST_WAIT_NS;
	while (!is_released(gpus) && clock_now_ns() < gpus->release_until_ns) {
		clock_sleep_until(clock_now_ns() + NS_PER_MS);
		tend(gpus, false);
	}
	return is_released(gpus);
}

void gpus_close(struct gpus *gpus)
{
	gpus_release(gpus);
	drop_readers(gpus);
	if (gpus->nvml)
		pool_drop(gpus->pool, &gpus->nvml->task);
	pool_close(gpus->pool);
	vec_free(&gpus->all);
	topology_free(&gpus->topology);
	free(gpus->root);
}
