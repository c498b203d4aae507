#include "source/local.h"
#include "source/gpus/gpus.h"
#include "source/host_facts.h"
#include "source/linux/pci.h"
#include "source/linux/sysfs.h"
#include "source/ports/burst_loops.h"
#include "source/ports/rtnl.h"
#include "source/qps/qp_scans.h"
#include "source/ranks/rank_scan.h"
#include "util/clock.h"
#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>

#define SCAN_NS NS_PER_S

/* How long a frame waits for a device that has begun to answer. */
#define LEAST_GRACE_NS (100 * NS_PER_MS)
#define MOST_GRACE_NS (500 * NS_PER_MS)
#define FULL_GRACE_NS (800 * NS_PER_MS)

/* A device this much slower than the fastest, and than the interval, is not waited for. */
#define SLOW_DEVICE_FACTOR 4
#define LEAST_LAG_NS (2 * NS_PER_MS)

struct local {
	struct source source;
	struct inventory inventory;
	struct qp_scans qp_scans;
	struct rank_scan rank_scan;
	struct burst_loops burst_loops;
	struct gpus gpus;
	struct host_facts host_facts;
	struct host host;
	int64_t scan_due_ns;
	bool has_read;
};

static struct local *local_of(struct source *source)
{
	return container_of(source, struct local, source);
}

/* Move a finished run's results to the capture thread's side of each port. */
static int collect(struct device *device)
{
	int err = 0;

	vec_each (port, &device->ports) {
		if (port->entity && port->entity != port->described) {
			entity_hold(&port->described, port->entity);
			entity_hold(&port->shown, port->entity);
			port->late.count = 0;
		}
		if (vec_append(&port->late, port->readings.items, port->readings.count))
			err = -ENOMEM;
		port->readings.count = 0;
	}
	return err;
}

static int64_t fastest_ns(const struct inventory *inventory)
{
	int64_t fastest = NEVER;

	vec_each (item, &inventory->devices)
		if (!(*item)->is_netdev && (*item)->ports.count && !task_is_busy(&(*item)->task))
			fastest = MIN(fastest, task_usual_ns(&(*item)->task));
	return fastest;
}

static int start_pass(struct inventory *inventory, const struct pass *pass, bool describe_only)
{
	int64_t fastest = fastest_ns(inventory);
	int err = 0;

	vec_each (item, &inventory->devices) {
		struct device *device = *item;
		int64_t usual_ns;

		device->answered = false;
		if (!device->ports.count || task_is_busy(&device->task))
			continue;
		err = collect(device) ? -ENOMEM : err;
		device->answered = device->ports.items[0].late.count > 0;
		/* A slow device may be idle at no other time. */
		if (device->answered && rtnl_offer(inventory->rtnl_pool, device, pass))
			err = -ENOMEM;
		if (!pass->everything && device->next_ns > pass->now_ns + pass->interval_ns / 2)
			continue;
		device->pass = *pass;
		device->describe_only = describe_only;
		usual_ns = task_usual_ns(&device->task);
		pool_add(inventory->pool, &device->task,
			 pass->everything || usual_ns <= MAX(pass->interval_ns / 2, LEAST_LAG_NS) ||
				 usual_ns / SLOW_DEVICE_FACTOR <= fastest);
	}
	return err;
}

static int run_pass(struct inventory *inventory, const struct pass *pass, bool describe_only,
		    struct error *error)
{
	int64_t grace_ns = CLAMP(pass->interval_ns / 2, LEAST_GRACE_NS, MOST_GRACE_NS);
	int starved = start_pass(inventory, pass, describe_only);
	int err = pool_run(inventory->pool, pass->interval_ns,
			   pass->everything ? FULL_GRACE_NS : grace_ns);

	return err || starved ? error_system(error, err ? err : starved,
					     err ? "cannot start a thread to read with"
						 : "cannot start reading")
			      : 0;
}

/* Calls under the rtnl lock follow the traffic, whose answers show which devices are fit for them.
 */
static int run_rtnl(struct inventory *inventory, const struct pass *pass)
{
	int err = 0;

	vec_each (item, &inventory->devices) {
		struct device *device = *item;

		device->idle = !task_is_busy(&device->task);
		if (device->idle &&
		    (collect(device) || rtnl_offer(inventory->rtnl_pool, device, pass)))
			err = -ENOMEM;
	}
	rtnl_run(inventory->rtnl_pool, pass);
	return err;
}

static int add_device(struct frame *frame, struct device *device, const struct pass *pass)
{
	int err = rtnl_collect(device, pass);

	vec_each (port, &device->ports) {
		if (!err)
			err = frame_add_port(frame, port->shown,
					     device->idle ? !port->described : !device->answered);
		if (!err)
			err = frame_add_readings(frame, port->late.items, port->late.count);
		port->late.count = 0;
	}
	return err;
}

/* A host may get its name only after rdmatop has started, as early in a boot. */
static void read_host_name(struct local *local)
{
	struct utsname names;

	text_copy(local->host.name, sizeof(local->host.name),
		  uname(&names) ? "localhost" : names.nodename);
}

static int local_read(struct source *source, const struct pass *pass, struct frame *frame,
		      struct error *error)
{
	struct local *local = local_of(source);
	int err = 0;

	if (pass->now_ns + pass->interval_ns / 2 >= local->scan_due_ns ||
	    (pass->everything && !pass->only_counters && local->has_read)) {
		err = inventory_scan(&local->inventory, pass->now_ns, error);
		if (err)
			return err;
		local->scan_due_ns = pass->now_ns + SCAN_NS;
		read_host_name(local);
	}
	err = run_pass(&local->inventory, pass, false, error);
	if (err)
		return err;
	local->has_read = true;
	frame->host = local->host;
	err = strings_add_all(&frame->unbound, &local->inventory.unbound);
	if (!err)
		err = run_rtnl(&local->inventory, pass);
	vec_each (device, &local->inventory.devices)
		if (!err)
			err = add_device(frame, *device, pass);
	if (!err)
		err = burst_loops_read(&local->burst_loops, &local->inventory, pass, frame);
	if (err)
		return error_system(error, err, "cannot make a frame");
	if (!pass->only_counters)
		host_facts_read(&local->host_facts, local->gpus.root, pass->now_ns, frame);
	if (qp_scans_read(&local->qp_scans, &local->inventory, pass, frame) ||
	    rank_scan_read(&local->rank_scan, &local->inventory, pass, frame))
		return error_system(error, -ENOMEM, "cannot list the processes");
	return error_system(error, gpus_read(&local->gpus, pass, frame), "cannot list the GPUs");
}

static int64_t local_poll(struct source *source, const struct pass *pass)
{
	struct local *local = local_of(source);
	int64_t qps_ns = qp_scans_poll(&local->qp_scans, &local->inventory, pass);
	int64_t gpus_ns = gpus_poll(&local->gpus, pass);

	return MIN(qps_ns, gpus_ns);
}

static void local_recheck(struct source *source, const struct entity *port)
{
	vec_each (device, &local_of(source)->inventory.devices)
		if (port->kind == KIND_PORT)
			rtnl_recheck(*device, port);
}

static void local_interrupt(struct source *source)
{
	pool_interrupt(local_of(source)->inventory.pool);
	pool_interrupt(local_of(source)->inventory.rtnl_pool);
	pool_interrupt(local_of(source)->qp_scans.pool);
	pool_interrupt(local_of(source)->rank_scan.pool);
	pool_interrupt(local_of(source)->gpus.pool);
}

static void local_close(struct source *source)
{
	struct local *local = local_of(source);

	gpus_close(&local->gpus);
	entity_unref(local->host_facts.description);
	burst_loops_close(&local->burst_loops);
	qp_scans_close(&local->qp_scans);
	rank_scan_close(&local->rank_scan);
	inventory_free(&local->inventory);
	pool_close(local->inventory.pool);
	pool_close(local->inventory.rtnl_pool);
	free(local);
}

static bool local_is_busy(struct source *source, struct error *with)
{
	struct local *local = local_of(source);
	/* This takes a while, in which the other readers may return. */
	bool holds_gpus = !gpus_release(&local->gpus);
	const char *name = qp_scans_busy_device(&local->qp_scans);
	bool at_lock = false;

	if (!name)
		name = burst_loops_stuck_device(&local->burst_loops);
	vec_each (device, &local->inventory.devices) {
		if (task_is_busy(&(*device)->task) || rtnl_waiting(*device) == RTNL_IN_DRIVER)
			name = (*device)->listing.name;
		at_lock |= rtnl_waiting(*device) == RTNL_AT_LOCK;
	}
	if (holds_gpus && !name)
		name = "a GPU";
	if (name)
		error_set(with, 0, "the driver of %s to return", name);
	else if (at_lock)
		error_set(with, 0, "the kernel's rtnl lock");
	return name || at_lock;
}

static int explain_absence(const struct inventory *inventory, struct error *error)
{
	struct buffer adapters = { 0 };

	pci_describe_adapters(inventory->bus_path, &adapters);
	if (adapters.bytes.count)
		error_set(error, 0, "no RDMA device found, though the PCI bus has %s",
			  buffer_string(&adapters));
	else
		error_set(error, 0, "no RDMA device found: looked %sin %s",
			  inventory->own_kernel ? "through NETLINK_RDMA and " : "",
			  inventory->class_path);
	buffer_free(&adapters);
	return -ENXIO;
}

static int check_devices(struct local *local, const struct local_config *config,
			 struct error *error)
{
	const struct inventory *inventory = &local->inventory;
	bool may_be_empty = config->may_be_empty ||
			    (config->gpus_suffice && local->gpus.all.count) ||
			    (config->judges_absence && inventory->unbound.count);
	strings existing = { 0 };
	int err = 0;

	vec_each (device, &inventory->devices) {
		if ((*device)->is_netdev)
			continue;
		local->source.port_count += (*device)->ports.count;
		if (strings_add(&existing, (*device)->listing.name))
			err = error_system(error, -ENOMEM, "cannot list the devices");
	}
	if (!err && existing.count)
		err = filter_check(&inventory->filter, local->source.port_count, &existing, error);
	else if (!err && !may_be_empty && inventory->has_broken_links)
		err = error_set(error, -ENODEV,
				"the links in %s lead nowhere: in a container, mount the host's "
				"/sys/devices too",
				inventory->class_path);
	else if (!err && !may_be_empty)
		err = explain_absence(inventory, error);
	strings_free(&existing);
	return err;
}

/* Slingshot's adapters have no RDMA device, however sound their driver. */
static int blame_no_driver(const struct inventory *inventory, int err, struct error *error)
{
	char path[PATH_MAX];
	strings names = { 0 };

	snprintf(path, sizeof(path), "%.*s/cxi",
		 (int)(strrchr(inventory->class_path, '/') - inventory->class_path),
		 inventory->class_path);
	if (err == -ENXIO && !sysfs_list(AT_FDCWD, path, &names) && names.count)
		err = error_set(error, -ENODEV,
				"no RDMA device found: the adapters in %s are Slingshot's, "
				"which are not supported",
				path);
	strings_free(&names);
	return err;
}

static int take_stock(struct local *local, const struct local_config *config, struct error *error)
{
	struct pass pass = { clock_now_ns(), NS_PER_S, 0, true };
	int err = inventory_scan(&local->inventory, pass.now_ns, error);

	if (config->with_gpus && gpus_prepare(&local->gpus, config->gpu_wait_ns, config->must_stop))
		return error_system(error, -ENOMEM, "cannot list the GPUs");
	if (err == -ENOENT)
		return error_set(error, -ENXIO,
				 "no RDMA device found: there is no %s; --sysfs takes the folder "
				 "that holds class/",
				 local->inventory.class_path);
	if (!err)
		err = check_devices(local, config, error);
	if (!err && config->with_processes && inventory_has_netlink(&local->inventory))
		err = error_system(error, qp_scans_check_kernel(&local->qp_scans, true),
				   "cannot start");
	local->scan_due_ns = pass.now_ns + SCAN_NS;
	return err ? err : run_pass(&local->inventory, &pass, true, error);
}

int local_open(struct source **source, const struct local_config *config, struct error *error)
{
	struct local *local = calloc(1, sizeof(*local));
	struct inventory *inventory;
	int err;

	if (!local)
		return error_system(error, -ENOMEM, "cannot start");
	local->source = (struct source){ .read = local_read,
					 .poll = local_poll,
					 .recheck = local_recheck,
					 .is_busy = local_is_busy,
					 .interrupt = local_interrupt,
					 .close = local_close };
	read_host_name(local);
	inventory = &local->inventory;
	inventory->netlink.protocol = NETLINK_RDMA;
	inventory->own_kernel = !config->sysfs;
	inventory->spare_fds = config->spare_fds;
	inventory->no_ethtool = config->no_ethtool;
	inventory->pool = pool_new(&reader_context);
	inventory->rtnl_pool = pool_new(&reader_context);
	local->burst_loops.period_ns =
		config->burst_period_ns ? config->burst_period_ns : BURSTS_DEFAULT_PERIOD_NS;
	local->qp_scans.pool = pool_new(&reader_context);
	local->qp_scans.qps_per_s =
		config->qps_per_s ? config->qps_per_s : QP_SCAN_DEFAULT_QPS_PER_S;
	local->rank_scan.pool = pool_new(&reader_context);
	local->rank_scan.sysfs = config->sysfs ? strdup(config->sysfs) : NULL;
	local->gpus.pool = pool_new(NULL);
	local->gpus.root = strdup(config->sysfs ? config->sysfs : "/sys");
	local->gpus.own_kernel = !config->sysfs;
	if (asprintf(&inventory->class_path, "%s/class/infiniband",
		     config->sysfs ? config->sysfs : "/sys") < 0)
		inventory->class_path = NULL;
	if (asprintf(&inventory->bus_path, "%s/bus/pci/devices",
		     config->sysfs ? config->sysfs : "/sys") < 0)
		inventory->bus_path = NULL;
	if (!inventory->pool || !inventory->rtnl_pool || !local->qp_scans.pool ||
	    !local->rank_scan.pool || (config->sysfs && !local->rank_scan.sysfs) ||
	    !local->gpus.pool || !local->gpus.root || !inventory->class_path ||
	    !inventory->bus_path || filter_copy(&inventory->filter, config->filter))
		err = error_system(error, -ENOMEM, "cannot start");
	else
		err = blame_no_driver(inventory, take_stock(local, config, error), error);
	if (err)
		local_close(&local->source);
	else
		*source = &local->source;
	return err;
}
