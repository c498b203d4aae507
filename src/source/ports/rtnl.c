#include "source/ports/rtnl.h"
#include "counters/counters.h"
#include "source/ports/rtnl_calls.h"
#include "util/clock.h"
#include "util/text.h"

#include <stdio.h>

/* A call is made this soon after the device's last answer, or not at all. */
#define PERMIT_NS (2 * NS_PER_S)

/* A frame waits for this part of its interval, unless that is too short to be of use. */
#define WAIT_SHARE 10
#define LEAST_WAIT_NS (10 * NS_PER_MS)

static bool takes_rtnl(const struct device *device, const struct device_port *port)
{
	return port->entity && device_port_speed_takes_rtnl(device, port);
}

/* The netdev whose statistics are the port's. */
static const struct netdev *netdev_of(const struct device_port *port)
{
	return port->ipoib.index ? &port->ipoib : &port->attached;
}

static void drop_names(struct rtnl_port *own, size_t kept)
{
	for (; own->names.count > kept; entity_hold(&own->base, NULL))
		free(own->names.items[--own->names.count]);
}

static void forget_statistics(struct rtnl_port *own)
{
	strings_free(&own->names);
	own->values.count = 0;
	own->statistics_ns = NEVER;
	entity_hold(&own->base, NULL);
}

/* Another member's statistic is MEMBER/NAME. The names are kept while they stay the same. */
static int take_statistic(struct rtnl_port *own, const char *member,
			  const struct ethtool_statistic *statistic, int64_t read_ns)
{
	char name[IF_NAMESIZE + sizeof(statistic->name)];
	uint32_t index = (uint32_t)own->values.count;

	snprintf(name, sizeof(name), "%s%s%s", member, *member ? "/" : "", statistic->name);
	if (index == own->names.count || strcmp(own->names.items[index], name) != 0) {
		drop_names(own, index);
		entity_hold(&own->base, NULL);
		if (strings_add(&own->names, name))
			return -ENOMEM;
	}
	return vec_push(&own->values, (struct reading){ statistic->value, read_ns, index });
}

static int take_statistics(struct rtnl_port *own, const struct bond *bond)
{
	own->values.count = 0;
	own->statistics_ns = own->statistics->read_ns;
	for (size_t i = 0; i <= bond->count; i++)
		vec_each (statistic, &own->statistics[i].known)
			if (take_statistic(own, i ? bond->members[i - 1].name : "", statistic,
					   own->statistics[i].read_ns))
				return -ENOMEM;
	vec_each (statistic, &own->fec_blocks.known)
		if (take_statistic(own, "", statistic, own->fec_blocks.read_ns))
			return -ENOMEM;
	drop_names(own, own->values.count);
	return 0;
}

static int take_facts(struct rtnl_port *own, struct device_port *twin)
{
	if (!twin->has_new_facts)
		return 0;
	twin->has_new_facts = false;
	entity_hold(&own->base, NULL);
	stated_facts_free(&own->facts);
	vec_each (stated, &twin->facts)
		if (stated_facts_set(&own->facts, stated->fact, stated->text) < 0)
			return -ENOMEM;
	return 0;
}

/* While the task is idle: move what it has read to the capture thread's side. */
static int take_results(struct device *device)
{
	struct rtnl_task *task = device->rtnl;
	int err = 0;

	for (size_t i = 0; !err && i < device->ports.count; i++) {
		struct device_port *twin = &task->twin->ports.items[i];
		struct rtnl_port *own = &task->ports[i];
		enum attr answer =
			twin->entity && device_query_takes_rtnl(device, twin->entity->traits)
				? ATTR_STATE
				: ATTR_LINK_MBPS;

		vec_each (reading, &twin->readings)
			if (reading->index == answer &&
			    (answer != ATTR_STATE || reading->status != READING_FAILED))
				own->answered_state = own->asked_state;
		err = vec_append(&own->attrs, twin->readings.items, twin->readings.count);
		twin->readings.count = 0;
		if (!err && own->read_statistics && twin->attached.index == own->netdev_index)
			err = take_statistics(own, &twin->bond);
		own->read_statistics = false;
		if (!err)
			err = take_facts(own, twin);
	}
	return err;
}

/* While both are idle. Returns true if a call is due. */
static bool trade(struct device_port *port, struct device_port *twin, struct rtnl_port *own,
		  const struct pass *pass)
{
	bool moved = !netdev_same(&twin->attached, netdev_of(port)) ||
		     !netdev_same(&twin->netdev, &port->netdev) ||
		     !bond_has_same_members(&twin->bond, &port->bond);

	if (twin->has_queried_netdev)
		device_port_note_netdev(port, twin->queried_netdev);
	twin->has_queried_netdev = false;
	entity_hold(&twin->entity, own->takes_rtnl || port->ipoib.index ? port->entity : NULL);
	twin->attached = *netdev_of(port);
	twin->netdev = port->netdev;
	twin->bond = port->bond;
	twin->netdev_state = port->netdev_state;
	if (moved) {
		array_each (table, own->statistics)
			table->count = 0;
		own->lacks_speed = own->lacks_statistics = false;
		own->cable = (struct cable_state){ 0 };
		own->fec_blocks.known.count = 0;
		memset(twin->requests, 0, sizeof(twin->requests));
		twin->has_new_facts |= twin->facts.count > 0;
		stated_facts_free(&twin->facts);
	}
	if (moved || own->state != own->asked_state) {
		twin->requests[REQUEST_SPEED].due_ns = twin->requests[REQUEST_QUERY].due_ns = 0;
		twin->requests[REQUEST_FACTS].due_ns = 0;
		twin->slow_due_ns = 0;
	}
	own->asked_state = own->state;
	own->cable.has_read_optic &= !own->has_new_finding;
	own->has_new_finding = false;
	own->reads_ipoib = port->ipoib.index;
	return twin->entity &&
	       (pass->everything || twin->slow_due_ns <= pass->now_ns + pass->interval_ns / 2);
}

static void follow(const struct device *device, const struct device_port *port,
		   struct rtnl_port *own)
{
	own->takes_rtnl = takes_rtnl(device, port);
	if (own->takes_rtnl)
		own->state = device_query_takes_rtnl(device, port->entity->traits)
				     ? port->netdev_state
				     : port->state;
	if (own->netdev_index != netdev_of(port)->index)
		forget_statistics(own);
	own->netdev_index = netdev_of(port)->index;
}

int rtnl_offer(struct pool *pool, struct device *device, const struct pass *pass)
{
	struct rtnl_task *task = device->rtnl;
	bool due = false;
	int err;

	vec_each (port, &device->ports) {
		if (task || !(takes_rtnl(device, port) || port->ipoib.index))
			continue;
		task = device->rtnl = rtnl_task_new(device);
		if (!task)
			return -ENOMEM;
	}
	if (!task)
		return 0;
	for (size_t i = 0; i < device->ports.count; i++)
		follow(device, &device->ports.items[i], &task->ports[i]);
	task->withheld = device->no_ethtool || device->ailing;
	if (task_is_busy(&task->task))
		return 0;
	err = take_results(device);
	for (size_t i = 0; i < device->ports.count; i++)
		due |= trade(&device->ports.items[i], &task->twin->ports.items[i], &task->ports[i],
			     pass);
	if (!due || pass->only_traffic || task->withheld || clock_now_ns() < task->rest_until_ns)
		return err;
	task->twin->pass = *pass;
	task->offered_ns = clock_now_ns();
	task->permitted_until_ns = task->offered_ns + PERMIT_NS;
	pool_add(pool, &task->task, true);
	return err;
}

void rtnl_run(struct pool *pool, const struct pass *pass)
{
	int64_t wait_ns = MIN(pass->interval_ns / WAIT_SHARE, RTNL_SLOW_NS);

	/* A first or last frame is complete if each device's calls are prompt, however many. */
	if (pass->everything)
		pool_run_serially(pool, RTNL_SLOW_NS, NEVER);
	else
		pool_run_serially(pool, RTNL_SLOW_NS,
				  wait_ns < LEAST_WAIT_NS ? 0 : clock_now_ns() + wait_ns);
}

static int add_attr(struct rtnl_port *own, enum attr attr, int64_t value)
{
	return vec_push(&own->attrs, (struct reading){ MAX(value, 0), clock_now_ns(), attr,
						       value < 0 ? READING_FAILED : READING_OK });
}

/* The link has changed and cannot be asked about: its speed is unknown, and its netdev tells its
 * state. */
static int stand_in(const struct device *device, const struct entity *entity, struct rtnl_port *own)
{
	/* Only the query tells an iWARP port without an address from an active one. */
	bool doubtful = own->state == STATE_ACTIVE && !device->no_ethtool &&
			text_same(entity->text[PORT_PROTOCOL], "iw");

	own->answered_state = own->state;
	if (add_attr(own, ATTR_LINK_MBPS, ATTR_UNKNOWN))
		return -ENOMEM;
	if (!device_query_takes_rtnl(device, entity->traits))
		return 0;
	return add_attr(own, ATTR_STATE, doubtful ? ATTR_UNKNOWN : own->state) ||
			       add_attr(own, ATTR_PHYS_STATE, ATTR_UNKNOWN)
		       ? -ENOMEM
		       : 0;
}

/* A rate is held from one read to the next, but not for ever. */
static int expire_statistics(struct rtnl_port *own, const struct pass *pass)
{
	if (own->values.count || own->statistics_ns == NEVER ||
	    (!pass->everything &&
	     pass->now_ns - own->statistics_ns < 2 * MAX(PERIOD_ETHTOOL, pass->interval_ns)))
		return 0;
	own->statistics_ns = NEVER;
	for (uint32_t i = 0; i < own->names.count; i++)
		if (vec_push(&own->values, (struct reading){ 0, pass->now_ns, i, READING_FAILED }))
			return -ENOMEM;
	return 0;
}

static int redescribe(struct device_port *port, struct rtnl_port *own, unsigned int flags)
{
	struct entity *entity;

	flags |= port->described->flags;
	if (own->base == port->described && port->shown->flags == flags)
		return 0;
	entity = entity_copy(port->described);
	if (entity)
		entity->flags = flags;
	entity_set_facts(entity, &own->facts);
	vec_each (name, &own->names)
		entity_add(entity, ORIGIN_ETHTOOL, *name);
	entity = entity_seal(entity);
	if (!entity)
		return -ENOMEM;
	entity_unref(port->shown);
	port->shown = entity;
	entity_hold(&own->base, port->described);
	return 0;
}

static int publish(struct device_port *port, struct rtnl_port *own, unsigned int flags)
{
	int err = redescribe(port, own, flags);

	vec_each (reading, &own->values)
		reading->index += ATTR_COUNT + port->described->counters.count;
	if (!err)
		err = vec_append(&port->late, own->attrs.items, own->attrs.count);
	if (!err)
		err = vec_append(&port->late, own->values.items, own->values.count);
	own->attrs.count = own->values.count = 0;
	return err;
}

/* What the findings need to say why a port lacks its statistics. */
static unsigned int flags_of(const struct device *device, const struct entity *entity,
			     const struct rtnl_port *own, bool held_up)
{
	if (!held_up || device->no_ethtool)
		return 0;
	if (device->rtnl->in_driver &&
	    clock_now_ns() - device->rtnl->call_began_ns >= RTNL_SLOW_NS / 2)
		return PORT_STUCK_IN_ETHTOOL;
	return own->takes_rtnl && own->statistics_ns == NEVER &&
			       !(entity->traits & TRAIT_VIA_NETDEV)
		       ? PORT_LACKS_ETHTOOL
		       : 0;
}

int rtnl_collect(struct device *device, const struct pass *pass)
{
	struct rtnl_task *task = device->rtnl;
	bool busy = task && task_is_busy(&task->task), held_up;
	int err;

	if (!task)
		return 0;
	err = busy ? 0 : take_results(device);
	held_up = task->withheld || clock_now_ns() < task->rest_until_ns ||
		  (busy && (pass->everything || clock_now_ns() - task->offered_ns >= RTNL_SLOW_NS));
	for (size_t i = 0; !err && i < device->ports.count; i++) {
		struct device_port *port = &device->ports.items[i];
		struct rtnl_port *own = &task->ports[i];

		if (!port->described)
			continue;
		if (own->takes_rtnl && held_up && own->state != own->answered_state)
			err = stand_in(device, port->described, own);
		if (!err)
			err = expire_statistics(own, pass);
		if (!err)
			err = publish(port, own, flags_of(device, port->described, own, held_up));
	}
	return err;
}

void rtnl_recheck(struct device *device, const struct entity *port)
{
	for (size_t i = 0; device->rtnl && device->id == port->device_id && i < device->ports.count;
	     i++)
		device->rtnl->ports[i].has_new_finding |=
			device->ports.items[i].number == port->number;
}

enum rtnl_wait rtnl_waiting(const struct device *device)
{
	if (!device->rtnl || !task_is_busy(&device->rtnl->task))
		return RTNL_IDLE;
	return device->rtnl->in_driver ? RTNL_IN_DRIVER : RTNL_AT_LOCK;
}

void rtnl_drop(struct pool *pool, struct device *device)
{
	if (device->rtnl)
		pool_drop(pool, &device->rtnl->task);
	device->rtnl = NULL;
}
