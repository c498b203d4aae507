#include "source/ports/rtnl_calls.h"
#include "source/linux/sysfs.h"
#include "source/ports/port_reader.h"
#include "util/clock.h"

#include <unistd.h>

/* A device that stays slow then holds the lock for a twentieth of the time at most. */
#define REST_OVER_CALL 20
#define LEAST_REST_NS (60 * NS_PER_S)

struct caller {
	struct rtnl_task *task;
	struct read_context read_context;
	struct device_port *port;
	struct rtnl_port *own;
	const struct netdev *netdev; /* whose statistics are being read */
};

static bool is_permitted(const struct rtnl_task *task)
{
	int64_t now_ns = clock_now_ns();

	return now_ns < task->permitted_until_ns && now_ns >= task->rest_until_ns;
}

/* Waiting for the lock first keeps another holder's delay from being blamed on this device. */
static bool begin_call(struct caller *caller)
{
	struct rtnl_task *task = caller->task;

	if (!is_permitted(task))
		return false;
	netdev_await_rtnl(&caller->read_context.reader->route);
	task->call_began_ns = clock_now_ns();
	task->in_driver = is_permitted(task);
	return task->in_driver;
}

/* These errors say nothing of the device's health. */
static bool is_harmless(int err)
{
	return !err || err == -EOPNOTSUPP || err == -ENODATA || err == -ENODEV ||
	       sysfs_starved(err);
}

static int end_call(struct caller *caller, int err)
{
	struct rtnl_task *task = caller->task;
	int64_t now_ns = clock_now_ns(), took_ns = now_ns - task->call_began_ns;

	task->in_driver = false;
	if (took_ns >= RTNL_SLOW_NS || !is_harmless(err))
		task->rest_until_ns = now_ns + MAX(REST_OVER_CALL * took_ns, LEAST_REST_NS);
	return err;
}

static bool is_due(struct caller *caller, enum request request, int64_t period_ns)
{
	return device_port_due(caller->port, &caller->port->requests[request], period_ns,
			       caller->read_context.pass);
}

static void note(struct caller *caller, enum request request, int64_t period_ns, bool ok)
{
	device_port_note(caller->port, &caller->port->requests[request], period_ns,
			 caller->read_context.pass, ok);
}

static void call_speed(struct caller *caller)
{
	struct device_port *port = caller->port;
	bool query_knows =
		!port->netdev.index ||
		!device_query_takes_rtnl(caller->read_context.device, port->entity->traits);
	int64_t period_ns = PERIOD_SLOW;
	uint64_t mbps = 0;
	int err = -ENODATA;

	if (!is_due(caller, REQUEST_SPEED, period_ns) || !begin_call(caller))
		return;
	if (port->netdev.index)
		err = netdev_mbps(&caller->read_context.reader->route, &port->netdev, &mbps);
	caller->own->lacks_speed = err == -EOPNOTSUPP;
	/* A query that takes the lock would only ask the netdev again. */
	if ((err == -ENODATA || err == -EOPNOTSUPP) && query_knows)
		read_rate(&caller->read_context, port);
	else if (err != -ENODEV) /* It has been renamed, and keeps its speed. */
		add_speed(port, err ? 0 : mbps, 0);
	end_call(caller, err);
	if (caller->own->lacks_speed && !query_knows)
		period_ns = PERIOD_ONCE;
	note(caller, REQUEST_SPEED, period_ns, true);
}

static void call_state(struct caller *caller)
{
	struct device_port *port = caller->port;
	/* Without a speed, each query writes to the kernel log. The netdev tells of a change. */
	int64_t period_ns = caller->own->lacks_speed && port->netdev_state != ATTR_UNKNOWN
				    ? PERIOD_ONCE
				    : PERIOD_STATE;

	if (!device_query_takes_rtnl(caller->read_context.device, port->entity->traits) ||
	    !is_due(caller, REQUEST_QUERY, period_ns) || !begin_call(caller))
		return;
	end_call(caller, read_state(&caller->read_context, port) ? 0 : -EIO);
	note(caller, REQUEST_QUERY, period_ns, true);
}

static int call_ethtool(void *context, void *command)
{
	struct caller *caller = context;

	if (!begin_call(caller))
		return -ECANCELED;
	return end_call(caller, netdev_ethtool(&caller->read_context.reader->route, caller->netdev,
					       command));
}

/* Drivers refuse these requests with many errors, of which only these two tell of trouble. */
static void end_optional_call(struct caller *caller, int err)
{
	end_call(caller, err == -EIO || err == -ETIMEDOUT ? err : 0);
}

static bool begin_cable_call(void *caller)
{
	return begin_call(caller);
}

static void end_cable_call(void *caller, int err)
{
	end_optional_call(caller, err);
}

static struct cable_caller cable_caller_of(struct caller *caller)
{
	return (struct cable_caller){
		begin_cable_call, end_cable_call,
		caller,		  &caller->read_context.reader->ethtool_netlink,
		caller->port,	  &caller->own->cable
	};
}

static bool has_own_statistics(const struct device_port *port)
{
	unsigned int traits = port->entity->traits;

	return port->attached.index && !(traits & (TRAIT_VIA_NETDEV | TRAIT_ECHO)) &&
	       !(port->entity->flags & PORT_IS_VIRTUAL);
}

static void call_statistics(struct caller *caller)
{
	struct ethtool *ethtool = &caller->read_context.reader->ethtool;
	struct rtnl_port *own = caller->own;
	struct cable_caller cable = cable_caller_of(caller);
	int err, priority;

	if (!has_own_statistics(caller->port) || own->lacks_statistics ||
	    !is_due(caller, REQUEST_ETHTOOL, PERIOD_ETHTOOL))
		return;
	ethtool->call = call_ethtool;
	ethtool->netdev = caller;
	caller->netdev = &caller->port->attached;
	err = ethtool_read(ethtool, own->statistics);
	for (size_t i = 0; !err && i < BOND_MOST_MEMBERS; i++) {
		struct ethtool_table *table = &own->statistics[1 + i];

		caller->netdev = &caller->port->bond.members[i];
		if (!caller->netdev->index ||
		    caller->netdev->index == caller->port->attached.index ||
		    ethtool_read(ethtool, table))
			table->known.count = table->count = 0;
	}
	ethtool->netdev = NULL;
	if (!err && !own->reads_ipoib)
		cable_call_fec(&cable, &own->fec_blocks);
	own->read_statistics = !err;
	priority = err || own->reads_ipoib ? -1 : ethtool_busy_priority(own->statistics);
	device_port_set_fact(caller->port, FACT_TRAFFIC_PRIORITY,
			     priority < 0 ? NULL : units_integer(priority).text);
	own->lacks_statistics = err == -EOPNOTSUPP;
	if (err != -ECANCELED)
		note(caller, REQUEST_ETHTOOL, PERIOD_ETHTOOL, !err);
}

static void call_facts(struct caller *caller)
{
	static const struct {
		enum fact fact;
		void (*put)(const struct dcb_settings *settings, struct buffer *out);
	} of_dcb[] = { { FACT_PFC, dcb_put_pfc },
		       { FACT_TRUST, dcb_put_trust },
		       { FACT_DSCP_MAP, dcb_put_dscp_map },
		       { FACT_ETS, dcb_put_ets } };
	struct netlink *route = &caller->read_context.reader->route;
	struct dcb_settings settings = { .has_pfc = false };
	struct device_port *port = caller->port;
	const char *fec;

	if (!port->attached.index || (port->entity->traits & TRAIT_ECHO) ||
	    (port->entity->flags & PORT_IS_VIRTUAL) || caller->read_context.pass->only_counters ||
	    !is_due(caller, REQUEST_FACTS, PERIOD_FACTS) || !begin_call(caller))
		return;
	end_optional_call(caller, dcb_read(route, &port->attached, &settings));
	array_each (row, of_dcb) {
		struct buffer value = { 0 };

		row->put(&settings, &value);
		device_port_set_fact(port, row->fact, buffer_string(&value));
		buffer_free(&value);
	}
	/* A slow read of DCB rests the device, and must not be made again as soon as that ends. */
	note(caller, REQUEST_FACTS, PERIOD_FACTS, true);
	if (!begin_call(caller))
		return;
	end_optional_call(caller, netdev_fec(route, &port->attached, &fec));
	device_port_set_fact(port, FACT_FEC, fec);
}

static void call_cable(struct caller *caller)
{
	struct cable_caller cable = cable_caller_of(caller);

	if (has_own_statistics(caller->port) && !caller->read_context.pass->only_counters)
		cable_call_facts(&cable, caller->own->asked_state, caller->read_context.pass);
}

static void run(struct task *pool_task, void *reader)
{
	struct rtnl_task *task = container_of(pool_task, struct rtnl_task, task);
	struct device *twin = task->twin;
	struct caller caller = { task, { twin, reader, &twin->pass, .folder = -1 } };

	for (size_t i = 0; i < twin->ports.count; i++) {
		caller.port = &twin->ports.items[i];
		caller.own = &task->ports[i];
		caller.port->slow_due_ns = NEVER;
		if (!caller.port->entity)
			continue;
		if (caller.own->reads_ipoib) {
			call_statistics(&caller);
		} else {
			call_speed(&caller);
			call_state(&caller);
			call_statistics(&caller);
			call_facts(&caller);
			call_cable(&caller);
		}
		/* What was left undone is still due. */
		if (!is_permitted(task))
			caller.port->slow_due_ns = 0;
	}
	if (caller.read_context.folder >= 0)
		close(caller.read_context.folder);
}

static void free_task(struct task *pool_task)
{
	struct rtnl_task *task = container_of(pool_task, struct rtnl_task, task);

	for (size_t i = 0; i < task->twin->ports.count; i++) {
		struct rtnl_port *own = &task->ports[i];

		array_each (table, own->statistics)
			vec_free(&table->known);
		strings_free(&own->names);
		vec_free(&own->fec_blocks.known);
		stated_facts_free(&own->facts);
		vec_free(&own->attrs);
		vec_free(&own->values);
		entity_unref(own->base);
	}
	task->twin->task.free(&task->twin->task);
	free(task);
}

struct rtnl_task *rtnl_task_new(const struct device *device)
{
	struct rtnl_task *task =
		calloc(1, sizeof(*task) + device->ports.count * sizeof(task->ports[0]));

	if (task)
		task->twin = device_twin(device, NULL);
	if (!task || !task->twin) {
		free(task);
		return NULL;
	}
	task->task.run = run;
	task->task.free = free_task;
	for (size_t i = 0; i < device->ports.count; i++) {
		struct rtnl_port *own = &task->ports[i];

		own->state = own->asked_state = own->answered_state = ATTR_UNKNOWN;
		own->statistics_ns = NEVER;
	}
	return task;
}
