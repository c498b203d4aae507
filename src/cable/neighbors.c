/*
 * Each InfiniBand port has a task that asks its switch, and one more task asks lldpd about all the
 * Ethernet ports. Only a first or last frame waits for them; otherwise what they find goes into
 * the next frame. A port that is down keeps the neighbour that it had, since that is when the
 * switch's name is needed most.
 */
#include "cable/neighbors.h"
#include "cable/far_port.h"
#include "cable/lldp.h"
#include "cable/overlay.h"
#include "fabric/umad.h"
#include "util/pool.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>

#define COUNTERS_NS (2 * NS_PER_S)
#define LLDP_NS (30 * NS_PER_S)
#define REOPEN_NS (60 * NS_PER_S)
#define GRACE_NS (1500 * NS_PER_MS)

struct switch_task {
	struct task task;
	char device[UMAD_NAME_SIZE];
	uint32_t number;
	uint64_t node_guid; /* or 0 */
	struct far_port far;
	const char *problem;
	int64_t open_ns;
};

struct lldp_task {
	struct task task;
	lldp_neighbors found;
	const char *problem;
};

struct neighbor {
	struct node_name name, port, id;
};

/* The capture thread's. */
struct watched_port {
	uint32_t host;
	uint64_t key;
	bool is_present, has_link, is_new_link;
	struct overlay overlay;
	struct neighbor neighbor;
	const char *problem;

	struct switch_task *task; /* or NULL */
	bool has_run;		  /* and its results are still to be taken */
	int64_t due_ns;
	unsigned int flags;
	strings counters;
	readings readings; /* indexed from the first of those counters */
};

struct neighbors {
	struct source source, *inner;
	name_map names;
	struct pool *pool;
	VEC(struct watched_port) ports;
	struct lldp_task *lldp;
	int64_t lldp_due_ns;
	bool has_lldp_run;
};

static struct neighbors *neighbors_of(struct source *source)
{
	return container_of(source, struct neighbors, source);
}

/* A tree given by --sysfs may be another machine's, with the same names for other adapters. */
static bool is_this_hosts(const struct switch_task *task)
{
	local_ports ports = { 0 };
	bool found = false;

	umad_list_ports(&ports, NULL);
	vec_each (port, &ports)
		found |= !strcmp(port->device, task->device) && port->node_guid == task->node_guid;
	vec_free(&ports);
	return found;
}

static const char *open_port(struct switch_task *task)
{
	int err = umad_open(&task->far.exchange.transport, task->device, task->number, NULL);

	if (task->far.exchange.transport && task->node_guid && !is_this_hosts(task)) {
		task->far.exchange.transport->close(task->far.exchange.transport);
		task->far.exchange.transport = NULL;
		err = -ENODEV;
	}
	switch (err) {
	case 0:
		return NULL;
	case -EACCES:
		return "InfiniBand neighbours are unknown: asking them takes root, who owns "
		       "/dev/infiniband/umad*";
	case -ENOSYS:
		return "InfiniBand neighbours are unknown: that takes libibumad, and a dynamically "
		       "linked rdmatop";
	case -EPROTONOSUPPORT:
		return "InfiniBand neighbours are unknown on a port that may not send subnet "
		       "management packets, such as a virtual function";
	default:
		return "InfiniBand neighbours are unknown without /dev/infiniband/umad*: load "
		       "ib_umad, or pass the devices into the container";
	}
}

static void run_switch_task(struct task *pool_task, void *unused)
{
	struct switch_task *task = container_of(pool_task, struct switch_task, task);

	if (!task->far.exchange.transport && clock_now_ns() >= task->open_ns) {
		task->problem = open_port(task);
		task->open_ns = clock_now_ns() + REOPEN_NS;
	}
	if (!task->far.exchange.transport)
		return;
	far_port_read(&task->far);
	task->problem = task->far.node.guid ? NULL
					    : "An InfiniBand neighbour does not answer: the fabric "
					      "may be protected by an M_Key";
}

static void free_switch_task(struct task *pool_task)
{
	struct switch_task *task = container_of(pool_task, struct switch_task, task);

	if (task->far.exchange.transport)
		task->far.exchange.transport->close(task->far.exchange.transport);
	free(task);
}

static void run_lldp_task(struct task *pool_task, void *unused)
{
	struct lldp_task *task = container_of(pool_task, struct lldp_task, task);

	task->problem = lldp_read(&task->found);
}

static void free_lldp_task(struct task *pool_task)
{
	struct lldp_task *task = container_of(pool_task, struct lldp_task, task);

	vec_free(&task->found);
	free(task);
}

static bool is_on_infiniband(const struct entity *entity)
{
	return text_same(entity->text[PORT_LINK_LAYER], "InfiniBand") &&
	       !(entity->traits & TRAIT_OPA);
}

/* A bond's port is named after the member that the kernel names. */
static const char *netdev_of(const struct entity *entity)
{
	return entity->text[entity->text[PORT_BOND_MEMBER] ? PORT_BOND_MEMBER : PORT_NETDEV];
}

static struct watched_port *watch(struct neighbors *own, uint32_t host, const struct entity *entity)
{
	struct watched_port first = { host, entity_key(entity) };

	vec_each (port, &own->ports)
		if (port->host == host && port->key == first.key)
			return port;
	vec_push(&own->ports, first);
	return &own->ports.items[own->ports.count - 1];
}

static void follow_link(struct watched_port *port, const struct frame *frame,
			const struct frame_port *part)
{
	for (size_t i = 0; i < part->reading_count; i++) {
		const struct reading *reading = &frame->readings.items[part->first_reading + i];

		if (reading->index != ATTR_STATE || reading->status == READING_FAILED)
			continue;
		port->is_new_link |= !port->has_link && reading->value > STATE_DOWN;
		port->has_link = reading->value > STATE_DOWN;
	}
}

static void add_readings(struct watched_port *port, const struct far_port *far, int64_t now_ns)
{
	uint32_t index = 0;

	for (enum pma_counter i = PMA_FIRST_ERROR; far->has_abilities && i < PMA_COUNTER_COUNT;
	     i++) {
		int64_t read_ns = port->has_link ? far->counters.read_ns[i] : 0;
		char name[64];

		if (!pma_attribute_of(i, far->abilities))
			continue;
		snprintf(name, sizeof(name), "neighbor_%s", pma_fields[i].name);
		strings_add(&port->counters, name);
		vec_push(&port->readings,
			 (struct reading){ far->counters.values[i], read_ns ? read_ns : now_ns,
					   index++, read_ns ? READING_OK : READING_FAILED });
	}
}

static void take_switch(const struct neighbors *own, struct watched_port *port, int64_t now_ns)
{
	const struct far_port *far;

	if (!port->has_run || task_is_busy(&port->task->task))
		return;
	far = &port->task->far;
	port->has_run = false;
	port->problem = port->task->problem;
	port->neighbor = (struct neighbor){ 0 };
	port->flags = far->abilities & PMA_WIDE_ERRORS ? SWITCH_HAS_WIDE_ERRORS : 0;
	port->readings.count = 0;
	strings_free(&port->counters);
	if (!far->node.guid)
		return;
	port->neighbor.name = node_name_of(&own->names, far->node.guid, far->description);
	port->neighbor.id = guid_text(far->node.guid);
	text_copy(port->neighbor.port.text, NODE_NAME_SIZE,
		  units_integer(far->node.entry_port).text);
	add_readings(port, far, now_ns);
}

static void ask_switch(struct neighbors *own, struct watched_port *port,
		       const struct entity *entity, const struct pass *pass)
{
	struct switch_task *task = port->task;

	if (!task) {
		task = port->task = allocated(calloc(1, sizeof(*task)));
		task->task = (struct task){ run_switch_task, free_switch_task };
		task->number = entity->number;
		task->node_guid = guid_parse(entity->text[PORT_GUID]);
		task->far.exchange.clock = clock_system();
	}
	take_switch(own, port, pass->now_ns);
	if (task_is_busy(&task->task) ||
	    (!pass->everything && !port->is_new_link &&
	     pass->now_ns + MIN(pass->interval_ns, COUNTERS_NS) / 2 < port->due_ns))
		return;
	port->has_run = true;
	port->due_ns = pass->now_ns + COUNTERS_NS;
	if (!port->has_link)
		return;
	if (port->is_new_link)
		far_port_forget_silence(&task->far);
	port->is_new_link = false;
	text_copy(task->device, sizeof(task->device), entity->text[PORT_DEVICE]);
	pool_add(own->pool, &task->task, pass->everything);
}

static void take_lldp(const struct neighbors *own, struct watched_port *port,
		      const struct entity *entity)
{
	const struct lldp_neighbor *found;

	if (!own->has_lldp_run || task_is_busy(&own->lldp->task))
		return;
	found = lldp_find(&own->lldp->found, netdev_of(entity));
	port->problem = own->lldp->problem;
	if (found)
		port->neighbor = (struct neighbor){ found->name, found->port, found->id };
	else if (port->has_link && !port->problem)
		port->neighbor = (struct neighbor){ 0 };
}

static void ask_lldp(struct neighbors *own, struct watched_port *port, const struct entity *entity,
		     const struct pass *pass)
{
	take_lldp(own, port, entity);
	if (port->is_new_link)
		own->lldp_due_ns = MIN(own->lldp_due_ns, pass->now_ns + COUNTERS_NS);
	port->is_new_link = false;
}

/* The demo's hosts are cabled as in --demo=fabric. */
static void make_up_neighbor(struct watched_port *port, const struct entity *entity)
{
	bool is_rail = is_on_infiniband(entity);

	snprintf(port->neighbor.name.text, NODE_NAME_SIZE, is_rail ? "leaf%02u" : "storage%02u",
		 is_rail ? entity->device_id - 1 : entity->device_id % 2);
	snprintf(port->neighbor.port.text, NODE_NAME_SIZE, is_rail ? "%u" : "swp%u",
		 port->host + 1);
}

static void start_tasks(struct neighbors *own, const struct pass *pass, const struct frame *frame)
{
	bool needs_lldp = false;

	vec_each (part, &frame->ports) {
		const struct entity *entity = part->entity;
		struct watched_port *port;

		if (entity->kind != KIND_PORT)
			continue;
		port = watch(own, pass->host, entity);
		port->is_present = true;
		follow_link(port, frame, part);
		if (frame->host.demo) {
			make_up_neighbor(port, entity);
		} else if (is_on_infiniband(entity) && entity->number && !part->stale) {
			ask_switch(own, port, entity, pass);
		} else if (!is_on_infiniband(entity) && netdev_of(entity)) {
			ask_lldp(own, port, entity, pass);
			needs_lldp = true;
		}
	}
	if (needs_lldp && pass->now_ns >= own->lldp_due_ns && !task_is_busy(&own->lldp->task)) {
		own->has_lldp_run = true;
		own->lldp_due_ns = pass->now_ns + LLDP_NS;
		pool_add(own->pool, &own->lldp->task, pass->everything);
	}
}

static const char *text_or_null(const struct node_name *name)
{
	return *name->text ? name->text : NULL;
}

static void add_to_frame(struct neighbors *own, struct frame *frame, struct frame_port *part,
			 const struct pass *pass)
{
	struct watched_port *port = watch(own, pass->host, part->entity);
	uint32_t first_index = ATTR_COUNT + (uint32_t)part->entity->counters.count;

	if (port->task)
		take_switch(own, port, pass->now_ns);
	else if (netdev_of(part->entity) && !is_on_infiniband(part->entity))
		take_lldp(own, port, part->entity);
	overlay_apply(
		&port->overlay, part,
		&(struct additions){ { [FACT_NEIGHBOR] = text_or_null(&port->neighbor.name),
				       [FACT_NEIGHBOR_PORT] = text_or_null(&port->neighbor.port),
				       [FACT_NEIGHBOR_ID] = text_or_null(&port->neighbor.id),
				       [FACT_NEIGHBOR_PROBLEM] = port->problem },
				     port->flags,
				     .counters = &port->counters });
	vec_each (reading, &port->readings)
		reading->index += first_index;
	frame_port_add_readings(frame, part, &port->readings);
	port->readings.count = 0;
}

static void free_port(struct neighbors *own, struct watched_port *port)
{
	if (port->task)
		pool_drop(own->pool, &port->task->task);
	overlay_free(&port->overlay);
	strings_free(&port->counters);
	vec_free(&port->readings);
}

/* An open umad device would hold up the unloading of its driver. */
static void drop_absent(struct neighbors *own, uint32_t host)
{
	size_t kept = 0;

	vec_each (port, &own->ports) {
		if (port->host == host && !port->is_present) {
			free_port(own, port);
			continue;
		}
		port->is_present = false;
		own->ports.items[kept++] = *port;
	}
	own->ports.count = kept;
}

static int neighbors_read(struct source *source, const struct pass *pass, struct frame *frame,
			  struct error *error)
{
	struct neighbors *own = neighbors_of(source);
	int err = own->inner->read(own->inner, pass, frame, error);

	if (err)
		return err;
	start_tasks(own, pass, frame);
	/* With so little time to finish in, each task gets a reader, so a silent switch delays no
	 * other.
	 */
	err = pool_run(own->pool, NS_PER_MS, GRACE_NS);
	vec_each (part, &frame->ports)
		if (part->entity->kind == KIND_PORT)
			add_to_frame(own, frame, part, pass);
	drop_absent(own, pass->host);
	return error_system(error, err, "cannot start a thread to read the neighbours with");
}

static int64_t neighbors_poll(struct source *source, const struct pass *pass)
{
	struct source *inner = neighbors_of(source)->inner;

	return inner->poll ? inner->poll(inner, pass) : NEVER;
}

static void neighbors_recheck(struct source *source, const struct entity *port)
{
	struct source *inner = neighbors_of(source)->inner;

	if (inner->recheck)
		inner->recheck(inner, port);
}

static void neighbors_interrupt(struct source *source)
{
	struct source *inner = neighbors_of(source)->inner;

	pool_interrupt(neighbors_of(source)->pool);
	if (inner->interrupt)
		inner->interrupt(inner);
}

static bool neighbors_is_busy(struct source *source, struct error *with)
{
	struct source *inner = neighbors_of(source)->inner;

	return inner->is_busy && inner->is_busy(inner, with);
}

static void neighbors_close(struct source *source)
{
	struct neighbors *own = neighbors_of(source);

	vec_each (port, &own->ports)
		free_port(own, port);
	pool_drop(own->pool, &own->lldp->task);
	pool_close(own->pool);
	source_close(own->inner);
	vec_free(&own->ports);
	vec_free(&own->names);
	free(own);
}

int neighbors_open(struct source **source, const char *map_path, struct error *error)
{
	struct neighbors *own = allocated(calloc(1, sizeof(*own)));

	own->inner = *source;
	own->source = (struct source){ .read = neighbors_read,
				       .poll = neighbors_poll,
				       .recheck = neighbors_recheck,
				       .interrupt = neighbors_interrupt,
				       .is_busy = neighbors_is_busy,
				       .close = neighbors_close,
				       .more_hosts = own->inner->more_hosts,
				       .port_count = own->inner->port_count };
	own->pool = allocated(pool_new(NULL));
	own->lldp = allocated(calloc(1, sizeof(*own->lldp)));
	own->lldp->task = (struct task){ run_lldp_task, free_lldp_task };
	*source = &own->source;
	return name_map_read(&own->names, map_path, error);
}
