#include "fabric/fabric.h"
#include "counters/counters.h"
#include "fabric/subnet.h"
#include "fabric/umad.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>

/* A sweep should leave this much of its interval free, for retries and new links. */
#define INTERVAL_OVER_SWEEP 1.15

/* A new switch that has given no counters for this long is shown as unreachable. */
#define JOINING_NS (30 * NS_PER_S)

#define KEY_REFUSED                                                                                \
	"The switches have stopped answering SMPs, so links' states are unknown, and none is "     \
	"sent any more: the fabric may now be protected by M_Keys"

struct fabric {
	struct source source;
	struct subnet subnet;
	struct entity *lender; /* the last description, whose counters the next one may share */
	VEC(struct fabric_switch *) hosts; /* by name, and then those that came later */
	bool is_demo;
};

static struct fabric *fabric_of(struct source *source)
{
	return container_of(source, struct fabric, source);
}

static unsigned int flags_of(const struct switch_port *port)
{
	unsigned int abilities = port->owner->abilities;
	bool is_far_silent = switch_port_has_link(port) && port->probe.failures;

	return PORT_OF_SWITCH | (abilities & PMA_WIDE_TRAFFIC ? SWITCH_HAS_WIDE_TRAFFIC : 0) |
	       (abilities & PMA_WIDE_ERRORS ? SWITCH_HAS_WIDE_ERRORS : 0) |
	       (is_far_silent ? PORT_FAR_END_IS_SILENT : 0) |
	       (port->far.as_switch ? PORT_LEADS_TO_SWITCH : 0);
}

static struct entity *describe(const struct switch_port *port, const char *const facts[FACT_COUNT],
			       struct entity *lender)
{
	struct entity *entity = allocated(entity_new(1, "port", port->number));

	entity->flags = flags_of(port);
	entity_set(entity, PORT_LINK_LAYER, "InfiniBand");
	entity_set(entity, PORT_PROTOCOL, "ib");
	entity_set(entity, PORT_GUID, guid_with_colons(port->owner->node.guid).text);
	for (enum fact fact = FACT_NONE + 1; fact < FACT_COUNT; fact++)
		if (facts[fact])
			entity_set_fact(entity, fact, facts[fact]);
	for (enum pma_counter i = 0; i < PMA_COUNTER_COUNT; i++)
		if (pma_attribute_of(i, port->owner->abilities))
			entity_add(entity, ORIGIN_PMA, pma_fields[i].name);
	return allocated(entity_seal_like(entity, lender));
}

/* A description is replaced only when it changes, since a recording repeats each new one. */
static void update_description(struct fabric *fabric, struct switch_port *port)
{
	const struct far_end *far = &port->far;
	struct node_name id = guid_text(far->node.guid);
	struct node_name name = far->as_switch ? far->as_switch->name
					       : node_name_of(&fabric->subnet.names, far->node.guid,
							      far->description);
	struct number_text number = units_integer(far->node.entry_port);
	struct number_text peers_gbps = units_trimmed(port->peers_mbps / 1e3, 1);
	const char *facts[FACT_COUNT] = {
		[FACT_NEIGHBOR] = far->node.guid ? name.text : NULL,
		[FACT_NEIGHBOR_PORT] = far->node.guid ? number.text : NULL,
		[FACT_NEIGHBOR_ID] = far->node.guid ? id.text : NULL,
		[FACT_NEIGHBOR_PROBLEM] = fabric->subnet.is_key_refused ? KEY_REFUSED : NULL,
		[FACT_PEER_LINKS_GBPS] = port->peers_mbps ? peers_gbps.text : NULL,
	};
	bool is_same = port->entity && port->entity->flags == flags_of(port);

	for (enum fact fact = FACT_NONE + 1; is_same && fact < FACT_COUNT; fact++)
		is_same = text_same(facts[fact], entity_fact(port->entity, fact));
	if (is_same)
		return;
	entity_unref(port->entity);
	port->entity = describe(port, facts, fabric->lender);
	entity_hold(&fabric->lender, port->entity);
}

static void add_reading(struct frame *frame, uint32_t index, uint64_t value, int64_t read_ns)
{
	struct reading reading = { read_ns ? value : 0, read_ns ? read_ns : frame->time_ns, index,
				   read_ns ? READING_OK : READING_FAILED };

	frame_add_readings(frame, &reading, 1);
}

static void add_port(struct fabric *fabric, struct switch_port *port, struct frame *frame)
{
	const struct port_info *info = &port->info;
	int64_t state_ns = port->is_current ? frame->time_ns : 0;
	int64_t speed_ns = info->lanes && info->lane_mbps ? state_ns : 0;
	uint32_t index = ATTR_COUNT;

	update_description(fabric, port);
	frame_add_port(frame, port->entity, false);
	add_reading(frame, ATTR_STATE, info->state, state_ns);
	add_reading(frame, ATTR_PHYS_STATE, info->phys_state, state_ns);
	add_reading(frame, ATTR_LINK_MBPS, (uint64_t)info->lanes * info->lane_mbps, speed_ns);
	add_reading(frame, ATTR_LANES, info->lanes, speed_ns);
	add_reading(frame, ATTR_LID, port->owner->ports[0].info.lid, frame->time_ns);
	for (enum pma_counter i = 0; i < PMA_COUNTER_COUNT; i++)
		if (pma_attribute_of(i, port->owner->abilities))
			add_reading(frame, index++, port->counters.values[i],
				    port->counters.read_ns[i]);
}

static const char *problem_of(const struct fabric_switch *node)
{
	if (node->has_counted)
		return NULL;
	if (!node->has_route)
		return "every link to the switch is down";
	if (node->smp.failures || !node->ports[0].is_current)
		return "the switch does not answer";
	if (!node->ports[0].info.lid)
		return "the switch has no LID to ask for counters: is a subnet manager running?";
	if (!node->pma.failures)
		return "the switch is back, and its counters have not been read yet";
	return "the switch does not answer for its counters: its route may be broken, or it may "
	       "want a PM_Key or full membership of the default partition";
}

static int by_name(const void *left, const void *right)
{
	return text_compare_natural((*(struct fabric_switch *const *)left)->name.text,
				    (*(struct fabric_switch *const *)right)->name.text);
}

/* A switch that joins has no counters until the subnet manager has given it a LID and routes. */
static void list_new_switches(struct fabric *fabric, bool are_first)
{
	int64_t now_ns = exchange_now_ns(&fabric->subnet.exchange);

	vec_each (item, &fabric->subnet.switches) {
		struct fabric_switch *node = *item;

		if (node->is_listed ||
		    !(are_first || node->has_counted || now_ns - node->found_ns >= JOINING_NS))
			continue;
		node->is_listed = true;
		vec_push(&fabric->hosts, node);
	}
	fabric->source.more_hosts = (uint32_t)fabric->hosts.count - 1;
}

static int fabric_read(struct source *source, const struct pass *pass, struct frame *frame,
		       struct error *error)
{
	struct fabric *fabric = fabric_of(source);
	struct fabric_switch *node;

	if (!pass->host) {
		subnet_sweep(&fabric->subnet);
		list_new_switches(fabric, false);
	}
	node = fabric->hosts.items[pass->host];
	frame->host = (struct host){ .index = pass->host, .demo = fabric->is_demo, .remote = true };
	text_copy(frame->host.name, sizeof(frame->host.name), node->name.text);
	frame->problem = problem_of(node);
	each_switch_port (port, node)
		if (!frame->problem && port->is_watched)
			add_port(fabric, port, frame);
	return 0;
}

static void fabric_interrupt(struct source *source)
{
	fabric_of(source)->subnet.exchange.is_interrupted = true;
}

static void fabric_close(struct source *source)
{
	struct fabric *fabric = fabric_of(source);
	struct mad_transport *transport = fabric->subnet.exchange.transport;

	if (transport)
		transport->close(transport);
	subnet_free(&fabric->subnet);
	entity_unref(fabric->lender);
	vec_free(&fabric->hosts);
	free(fabric);
}

/* An active port is preferred. One that only has a link still shows what lacks a subnet manager. */
static int open_first_port(struct mad_transport **transport, const local_ports *ports,
			   struct filter *filter, struct error *error)
{
	int err = error_set(error, -ENETDOWN, "no InfiniBand port%s has a link to a switch",
			    filter->items.count ? " that -d and -x choose" : " of this host");

	for (int is_active = 1; is_active >= 0; is_active--)
		vec_each (port, ports)
			if (err && port->state > STATE_DOWN &&
			    port_state_is_up((int)port->state) == is_active &&
			    filter_admits(filter, port->device, port->number, NULL))
				err = umad_open(transport, port->device, port->number, error);
	return err;
}

static int open_local_port(struct mad_transport **transport, const struct filter *filter,
			   struct error *error)
{
	local_ports ports = { 0 };
	struct filter own = { 0 };
	strings names = { 0 };
	size_t admitted = 0;
	int err = umad_list_ports(&ports, error);

	filter_copy(&own, filter);
	vec_each (port, &ports) {
		admitted += filter_admits(&own, port->device, port->number, NULL);
		if (!strings_contain(&names, port->device))
			strings_add(&names, port->device);
	}
	if (!err && !ports.count)
		err = error_set(
			error, -ENODEV,
			"this host has no InfiniBand port, and only InfiniBand switches can "
			"be watched: on RoCE, --neighbors names each port's switch");
	if (!err)
		err = filter_check(&own, admitted, &names, error);
	if (!err)
		err = open_first_port(transport, &ports, &own, error);
	strings_free(&names);
	filter_free(&own);
	vec_free(&ports);
	return err;
}

static void size_up(struct fabric *fabric)
{
	struct subnet *subnet = &fabric->subnet;
	double datagrams = (double)subnet_prepare_sweeps(subnet), per_s = subnet->exchange.per_s;

	list_new_switches(fabric, true);
	vec_sort(&fabric->hosts, by_name);
	vec_each (node, &subnet->switches)
		fabric->source.port_count =
			MAX(fabric->source.port_count, (*node)->node.port_count);
	if (per_s > 0)
		fabric->source.least_interval_ns =
			MAX((int64_t)ceil(INTERVAL_OVER_SWEEP * datagrams / per_s) * NS_PER_S,
			    FABRIC_LEAST_INTERVAL_NS);
}

int fabric_open(struct source **source, const struct fabric_config *config, struct error *error)
{
	struct fabric *fabric = allocated(calloc(1, sizeof(*fabric)));
	struct exchange *exchange = &fabric->subnet.exchange;
	int err = config->transport && !config->name_map
			  ? 0
			  : name_map_read(&fabric->subnet.names, config->name_map, error);

	fabric->source = (struct source){ .read = fabric_read,
					  .interrupt = fabric_interrupt,
					  .close = fabric_close };
	fabric->is_demo = config->is_demo;
	exchange->transport = config->transport;
	exchange->clock = config->clock;
	exchange->per_s = config->per_s;
	exchange->must_stop = config->must_stop;
	if (!err && !exchange->transport)
		err = open_local_port(&exchange->transport, config->filter, error);
	if (!err)
		err = subnet_discover(&fabric->subnet, error);
	if (!err)
		size_up(fabric);
	if (exchange_is_stopped(exchange))
		err = error_set(error, -EINTR, "stopped while discovering the fabric");
	exchange->must_stop = NULL;
	if (err)
		fabric_close(&fabric->source);
	else
		*source = &fabric->source;
	return err;
}

uint64_t fabric_sent(struct source *source)
{
	return fabric_of(source)->subnet.exchange.sent;
}
