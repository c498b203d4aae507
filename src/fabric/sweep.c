/* One round over the switches: ask each whether a port has changed, and read its counters. */
#include "fabric/subnet.h"

/* If this many switches in a row ignore an SMP, the others are not asked. */
#define SCOUTS 2

/* Switches that give counters and still ignore SMPs after this many tries want a key. */
#define TRIES_BEFORE_KEY 3

void port_counters_ask(queries *list, uint16_t lid, unsigned int abilities, unsigned int port,
		       const void *agent, void *subject)
{
	if (abilities & PMA_WIDE_TRAFFIC)
		queries_add_pma(list, lid, PMA_PORT_COUNTERS_EXTENDED, port, agent, subject);
	if (!(abilities & PMA_WIDE_ERRORS))
		queries_add_pma(list, lid, PMA_PORT_COUNTERS, port, agent, subject);
}

void port_counters_take(struct port_counters *counters, const struct query *query,
			unsigned int abilities)
{
	for (enum pma_counter i = 0; i < PMA_COUNTER_COUNT; i++) {
		if (pma_attribute_of(i, abilities) != query->get.attribute)
			continue;
		counters->read_ns[i] = query->result ? 0 : query->time_ns;
		if (!query->result)
			counters->values[i] = mad_counter(query->data, query->get.attribute, i);
	}
}

/* Returns how many answered. */
static size_t run_change_queries(struct subnet *subnet)
{
	size_t answered = 0;

	exchange_run(&subnet->exchange, &subnet->list);
	vec_each (query, &subnet->list) {
		struct fabric_switch *node = query->subject;

		subnet_note_smp(subnet, node, query->result != -ETIMEDOUT);
		answered += query->result != -ETIMEDOUT;
		if (!query->result && mad_has_port_changed(query->data))
			node->refresh_ns = 0;
	}
	subnet->list.count = 0;
	return answered;
}

static void note_silence(struct subnet *subnet, int64_t now_ns)
{
	backoff_fail(&subnet->smp, now_ns, SILENT_LEAST_WAIT_NS, SILENT_MOST_WAIT_NS);
	subnet->is_key_refused =
		subnet->smp.failures >= TRIES_BEFORE_KEY && subnet->switches.items[0]->has_counted;
	vec_each (node, &subnet->switches) {
		(*node)->refresh_ns = 0;
		each_switch_port (port, *node)
			port->is_current = false;
	}
}

static void ask_for_changes(struct subnet *subnet, int64_t now_ns)
{
	size_t answered = 0, silent = 0;

	if (subnet->is_key_refused || now_ns < subnet->smp.due_ns)
		return;
	subnet->list.count = 0;
	/* The scouts are our own switch, and the next ones that answered the last time. */
	for (int were_silent = 0; were_silent < 2; were_silent++) {
		vec_each (item, &subnet->switches) {
			struct fabric_switch *node = *item;
			bool is_own = item == subnet->switches.items;

			if ((node->smp.failures && !is_own) != were_silent || !node->has_route ||
			    (now_ns < node->smp.due_ns && !(is_own && subnet->smp.failures)) ||
			    (!answered && silent == SCOUTS))
				continue;
			queries_add_smp(&subnet->list, node->route, SMP_SWITCH_INFO, 0, node, node);
			if (!answered) {
				answered = run_change_queries(subnet);
				silent += !answered;
			}
		}
	}
	run_change_queries(subnet);
	if (answered)
		subnet->smp = (struct backoff){ 0 };
	else if (silent)
		note_silence(subnet, now_ns);
}

static uint16_t lid_of(const struct fabric_switch *node)
{
	return node->ports[0].info.lid;
}

static bool is_due(const struct fabric_switch *node, int64_t now_ns)
{
	return node->has_route && lid_of(node) && now_ns >= node->pma.due_ns;
}

static void ask_for_abilities(struct subnet *subnet, int64_t now_ns)
{
	subnet->list.count = 0;
	vec_each (node, &subnet->switches)
		if (!(*node)->has_abilities && is_due(*node, now_ns))
			queries_add_pma(&subnet->list, lid_of(*node), PMA_CLASS_PORT_INFO, 0, *node,
					*node);
	exchange_run(&subnet->exchange, &subnet->list);
	vec_each (query, &subnet->list) {
		struct fabric_switch *node = query->subject;

		/* The oldest switches refuse this attribute, and have only the basic counters. */
		node->has_abilities = !query->result || query->result == -EREMOTEIO;
		node->abilities = query->result ? 0 : mad_pma_abilities(query->data);
	}
}

/* The subnet manager clears a switch's note of a change, so the counters are a second witness. */
static void take_counters(struct switch_port *port, const struct query *query, int64_t now_ns)
{
	struct fabric_switch *node = port->owner;
	const uint64_t *values = port->counters.values;
	uint64_t downs = values[PMA_LINK_DOWNS], packets = values[PMA_RX_PACKETS];

	port_counters_take(&port->counters, query, node->abilities);
	node->has_counted |= !query->result;
	if (query->result || !port->entity)
		return;
	if (values[PMA_LINK_DOWNS] > downs) {
		node->refresh_ns = 0;
		port->probe = (struct backoff){ 0 };
	}
	if (query->get.attribute != pma_attribute_of(PMA_RX_PACKETS, node->abilities))
		return;
	if (port->is_moving && values[PMA_RX_PACKETS] == packets)
		node->refresh_ns = MIN(node->refresh_ns, now_ns);
	port->is_moving = values[PMA_RX_PACKETS] != packets;
}

static void read_counters(struct subnet *subnet, int64_t now_ns)
{
	subnet->list.count = 0;
	vec_each (item, &subnet->switches) {
		struct fabric_switch *node = *item;

		node->has_counted = false;
		each_switch_port (port, node) {
			memset(port->counters.read_ns, 0, sizeof(port->counters.read_ns));
			if (port->is_watched && node->has_abilities && is_due(node, now_ns))
				port_counters_ask(&subnet->list, lid_of(node), node->abilities,
						  port->number, node, port);
		}
	}
	exchange_run(&subnet->exchange, &subnet->list);
	vec_each (query, &subnet->list)
		take_counters(query->subject, query, now_ns);
	vec_each (item, &subnet->switches) {
		struct fabric_switch *node = *item;

		if (node->has_counted || !node->has_route) {
			node->pma = (struct backoff){ 0 };
		} else if (is_due(node, now_ns)) {
			backoff_fail(&node->pma, now_ns, SILENT_LEAST_WAIT_NS, SILENT_MOST_WAIT_NS);
			node->refresh_ns = 0; /* Its LID may have changed. */
		} else if (!lid_of(node)) {
			node->refresh_ns = MIN(node->refresh_ns, now_ns);
		}
	}
}

void subnet_sweep(struct subnet *subnet)
{
	int64_t now_ns = exchange_now_ns(&subnet->exchange);

	ask_for_changes(subnet, now_ns);
	ask_for_abilities(subnet, now_ns);
	read_counters(subnet, now_ns);
	subnet_refresh(subnet);
}

size_t subnet_prepare_sweeps(struct subnet *subnet)
{
	size_t size = subnet->switches.count + REFRESHED_PORTS;

	ask_for_abilities(subnet, exchange_now_ns(&subnet->exchange));
	vec_each (node, &subnet->switches) {
		bool needs_two = ((*node)->abilities & (PMA_WIDE_TRAFFIC | PMA_WIDE_ERRORS)) ==
				 PMA_WIDE_TRAFFIC;

		each_switch_port (port, *node)
			size += port->is_watched ? 1 + needs_two : 0;
	}
	return size;
}
