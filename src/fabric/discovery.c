/*
 * The walk over the fabric. It alternates two steps until neither finds anything new: read the
 * ports of some switches, and ask who is behind each link whose far end is not known.
 *
 * The first walk starts with our own switch, and so reaches them all. Later walks start with the
 * few switches that are due, and go further only where a link is new: when a cable is plugged into
 * leaf03's port 17, leaf03 reports a change, its ports are read, and one SMP leaves by port 17.
 */
#include "fabric/subnet.h"

#define REFRESH_NS (30 * NS_PER_S)

/* A host sets its description some time after its link is up. */
#define FIRST_REPROBE_NS (90 * NS_PER_S)
#define REPROBE_NS (3600 * NS_PER_S)
#define SILENT_PROBE_LEAST_NS (10 * NS_PER_S)
#define SILENT_PROBE_MOST_NS (3600 * NS_PER_S)

/*
 * Each SMP that lacks a needed key sends a trap to the subnet manager, so we ask a few at a time.
 * Many silent nodes end the first walk. Later they are more likely a rack that is booting, so they
 * only pause the probes, and the switches are still watched.
 */
#define PROBES_AT_ONCE 64
#define LEAST_SILENT_FOR_KEY 32
#define PROBE_PAUSE_NS (300 * NS_PER_S)

typedef VEC(struct fabric_switch *) switch_list;

struct walk {
	struct subnet *subnet;
	int64_t now_ns;
	bool is_first;
	switch_list due;
	size_t answered, silent; /* far ends */
};

static struct fabric_switch *find_switch(const struct subnet *subnet, uint64_t guid)
{
	vec_each (node, &subnet->switches)
		if ((*node)->node.guid == guid)
			return *node;
	return NULL;
}

static struct fabric_switch *add_switch(struct subnet *subnet, struct node_info info,
					struct smp_route route)
{
	struct fabric_switch *node =
		allocated(calloc(1, sizeof(*node) + (info.port_count + 1) * sizeof(*node->ports)));

	node->node = info;
	node->found_ns = exchange_now_ns(&subnet->exchange);
	node->route = route;
	node->has_route = true;
	for (unsigned int i = 0; i <= info.port_count; i++)
		node->ports[i] = (struct switch_port){ node, (uint8_t)i };
	vec_push(&subnet->switches, node);
	return node;
}

static void extend_routes(switch_list *reached, bool through_silent)
{
	for (size_t i = 0; i < reached->count; i++) {
		struct fabric_switch *node = reached->items[i];

		if ((i && node->smp.failures && !through_silent) ||
		    node->route.hops == MAD_MOST_HOPS)
			continue;
		each_switch_port (port, node) {
			struct fabric_switch *next = port->far.as_switch;
			struct smp_route route = smp_route_through(node->route, port->number);

			if (!next || next->has_route || !switch_port_has_link(port))
				continue;
			/* Its silence may have been the old route's. */
			if (route.hops != next->route.hops ||
			    memcmp(route.ports, next->route.ports, route.hops) != 0)
				next->smp.due_ns = 0;
			next->route = route;
			next->has_route = true;
			vec_push(reached, next);
		}
	}
}

/* The shortest routes over links that are up, around silent switches where that is possible. */
static void find_routes(struct subnet *subnet)
{
	switch_list reached = { 0 };

	vec_each (node, &subnet->switches)
		(*node)->has_route = node == subnet->switches.items;
	vec_push(&reached, subnet->switches.items[0]);
	extend_routes(&reached, false);
	extend_routes(&reached, true);
	vec_free(&reached);
}

void subnet_note_smp(struct subnet *subnet, struct fabric_switch *node, bool has_answered)
{
	if (has_answered) {
		/* A switch that was wholly silent may now give its counters too. */
		if (node->smp.failures)
			node->pma = (struct backoff){ 0 };
		node->smp = (struct backoff){ 0 };
		return;
	}
	backoff_fail(&node->smp, exchange_now_ns(&subnet->exchange), SILENT_LEAST_WAIT_NS,
		     SILENT_MOST_WAIT_NS);
	node->refresh_ns = 0;
	/* One of its links may be down, and its neighbours can tell. */
	each_switch_port (port, node) {
		port->is_current = false;
		if (port->far.as_switch && node->smp.failures == 1)
			port->far.as_switch->refresh_ns = 0;
	}
}

static void take_port_info(struct walk *walk, struct switch_port *port, const uint8_t *data)
{
	struct fabric_switch *far = port->far.as_switch;
	bool had_link = switch_port_has_link(port);

	port->info = mad_port_info(data, port->number ? &port->owner->ports[0].info : NULL);
	port->is_current = true;
	port->is_watched |= switch_port_has_link(port);
	if (!switch_port_has_link(port))
		port->probe = (struct backoff){ 0 };
	if (far && had_link != switch_port_has_link(port) &&
	    switch_port_has_link(&far->ports[port->far.node.entry_port]) == had_link &&
	    !walk->is_first)
		far->refresh_ns = 0;
	/* The subnet manager is about to make it active. */
	if (port->number && switch_port_has_link(port) && !port_state_is_up(port->info.state))
		port->owner->refresh_ns = walk->now_ns;
}

/* After recabling, a route may lead to another switch. So each is first asked who it is. */
static void read_ports(struct walk *walk)
{
	struct subnet *subnet = walk->subnet;
	bool is_itself = false;

	subnet->list.count = 0;
	vec_each (item, &walk->due) {
		struct fabric_switch *node = *item;

		queries_add_smp(&subnet->list, node->route, SMP_NODE_INFO, 0, node, node->ports);
		if (!node->has_description)
			queries_add_smp(&subnet->list, node->route, SMP_NODE_DESCRIPTION, 0, node,
					node->ports);
		for (unsigned int i = 0; i <= node->node.port_count; i++)
			queries_add_smp(&subnet->list, node->route, SMP_PORT_INFO, i, node,
					&node->ports[i]);
		node->refresh_ns = walk->now_ns + REFRESH_NS;
	}
	exchange_run(&subnet->exchange, &subnet->list);
	vec_each (query, &subnet->list) {
		struct switch_port *port = query->subject;
		struct fabric_switch *node = port->owner;

		if (query->get.attribute == SMP_NODE_INFO) {
			is_itself = !query->result &&
				    mad_node_info(query->data).guid == node->node.guid;
			subnet_note_smp(subnet, node, is_itself);
		} else if (!is_itself) {
			continue;
		} else if (query->get.attribute == SMP_NODE_DESCRIPTION) {
			node->has_description = !query->result;
			if (query->result)
				continue;
			mad_node_description(query->data, node->description);
			*node->name.text = '\0';
		} else if (!query->result && (!port->number || node->ports[0].is_current)) {
			take_port_info(walk, port, query->data);
		} else {
			/* A port that has never answered may have a link, and is shown as unknown.
			 */
			port->is_watched |= node->ports[0].is_current && !port->info.state;
			port->is_current = false;
			node->refresh_ns = MIN(node->refresh_ns, walk->now_ns);
		}
	}
}

static void set_next_probe(const struct walk *walk, struct switch_port *port)
{
	bool is_new = !port->probe.due_ns && !walk->is_first;

	/* They are spread out, so that they do not all fall due in one sweep. */
	port->probe = (struct backoff){
		.due_ns = walk->now_ns +
			  (is_new ? FIRST_REPROBE_NS
				  : REPROBE_NS + (int64_t)(port->far.node.guid % 3600) * NS_PER_S)
	};
}

/* One answer tells both ends of a link between switches. */
static void join_switches(struct walk *walk, struct switch_port *port, struct smp_route route,
			  switch_list *found)
{
	struct subnet *subnet = walk->subnet;
	struct fabric_switch *far = find_switch(subnet, port->far.node.guid);
	unsigned int entry = port->far.node.entry_port;

	if (!far && subnet->switches.count < SUBNET_MOST_SWITCHES) {
		far = add_switch(subnet, port->far.node, route);
		vec_push(found, far);
	}
	if (!far || !entry || entry > far->node.port_count)
		return;
	port->far.as_switch = far;
	far->ports[entry].far = (struct far_end){ port->owner->node, port->owner };
	far->ports[entry].far.node.entry_port = port->number;
	set_next_probe(walk, &far->ports[entry]);
}

static void take_far_node(struct walk *walk, const struct query *query, queries *more,
			  switch_list *found)
{
	struct switch_port *port = query->subject;
	struct node_info info = mad_node_info(query->data);

	if (query->result == -ECANCELED)
		return;
	if (query->result || !info.guid) {
		walk->silent += !port->probe.failures && !port->far.as_switch;
		backoff_fail(&port->probe, walk->now_ns, SILENT_PROBE_LEAST_NS,
			     SILENT_PROBE_MOST_NS);
		return;
	}
	walk->answered++;
	if (info.guid != port->far.node.guid)
		port->far = (struct far_end){ info };
	port->far.node = info;
	port->far.as_switch = NULL;
	if (info.type == NODE_SWITCH) {
		join_switches(walk, port, query->get.route, found);
	} else {
		queries_add_smp(more, query->get.route, SMP_NODE_DESCRIPTION, 0, port, port);
		queries_add_smp(more, query->get.route, SMP_PORT_INFO, info.entry_port, port, port);
	}
	set_next_probe(walk, port);
}

static void run_probes(struct walk *walk, switch_list *found)
{
	struct subnet *subnet = walk->subnet;
	queries more = { 0 };

	exchange_run(&subnet->exchange, &subnet->list);
	vec_each (query, &subnet->list)
		take_far_node(walk, query, &more, found);
	subnet->list.count = 0;
	if (walk->silent >= LEAST_SILENT_FOR_KEY && walk->silent > 4 * walk->answered) {
		subnet->is_key_refused = walk->is_first;
		subnet->probes_ns = walk->is_first ? NEVER : walk->now_ns + PROBE_PAUSE_NS;
	}
	exchange_run(&subnet->exchange, &more);
	vec_each (query, &more) {
		struct switch_port *port = query->subject;

		if (query->result)
			port->probe.due_ns = walk->now_ns + FIRST_REPROBE_NS;
		else if (query->get.attribute == SMP_PORT_INFO)
			port->far.info = mad_port_info(query->data, NULL);
		else
			mad_node_description(query->data, port->far.description);
	}
	vec_free(&more);
}

static void probe_far_ends(struct walk *walk, switch_list *found)
{
	struct subnet *subnet = walk->subnet;

	subnet->list.count = 0;
	vec_each (node, &walk->due) {
		each_switch_port (port, *node) {
			if (walk->now_ns < subnet->probes_ns)
				return;
			if (port->is_current && switch_port_has_link(port) &&
			    port->probe.due_ns <= walk->now_ns &&
			    (*node)->route.hops < MAD_MOST_HOPS)
				queries_add_smp(&subnet->list,
						smp_route_through((*node)->route, port->number),
						SMP_NODE_INFO, 0, NULL, port);
			if (subnet->list.count == PROBES_AT_ONCE)
				run_probes(walk, found);
		}
	}
	run_probes(walk, found);
}

/*
 * A name lasts for the run, once the switch's description has come. Switches that are found
 * together and share one all get their GUIDs.
 */
static void name_switches(struct subnet *subnet)
{
	VEC(struct node_name) plain = { 0 };
	bool are_named = true;

	vec_each (node, &subnet->switches)
		are_named &= *(*node)->name.text != '\0';
	if (are_named)
		return;
	vec_each (node, &subnet->switches)
		vec_push(&plain,
			 node_name_of(&subnet->names, (*node)->node.guid, (*node)->description));
	for (size_t i = 0; i < plain.count; i++) {
		struct fabric_switch *node = subnet->switches.items[i];
		size_t namesakes = 0;

		if (*node->name.text)
			continue;
		vec_each (other, &plain)
			namesakes += !strcmp(other->text, plain.items[i].text);
		node->name = namesakes > 1
				     ? node_name_with_guid(plain.items[i].text, node->node.guid)
				     : plain.items[i];
	}
	vec_free(&plain);
}

static void run_walk(struct walk *walk)
{
	while (walk->due.count && !walk->subnet->is_key_refused) {
		switch_list found = { 0 };

		read_ports(walk);
		probe_far_ends(walk, &found);
		vec_free(&walk->due);
		walk->due = found;
	}
	vec_free(&walk->due);
	name_switches(walk->subnet);
	find_routes(walk->subnet);
	subnet_compare_speeds(walk->subnet);
}

static int by_refresh(const void *left, const void *right)
{
	return COMPARE((*(struct fabric_switch *const *)left)->refresh_ns,
		       (*(struct fabric_switch *const *)right)->refresh_ns);
}

void subnet_refresh(struct subnet *subnet)
{
	struct walk walk = { subnet, exchange_now_ns(&subnet->exchange) };
	size_t ports = 0, kept = 0;

	vec_each (node, &subnet->switches)
		if ((*node)->has_route && !(*node)->smp.failures && !subnet->smp.failures)
			vec_push(&walk.due, *node);
	vec_sort(&walk.due, by_refresh);
	while (kept < walk.due.count && ports < REFRESHED_PORTS) {
		const struct fabric_switch *node = walk.due.items[kept++];

		ports += node->refresh_ns ? node->node.port_count : 0;
	}
	walk.due.count = kept;
	run_walk(&walk);
}

int subnet_discover(struct subnet *subnet, struct error *error)
{
	const struct mad_transport *transport = subnet->exchange.transport;
	struct walk walk = { subnet, exchange_now_ns(&subnet->exchange), .is_first = true };
	/* On a managed switch we are at its port 0, and so there already. */
	struct smp_route first_hop = { transport->port != 0, { transport->port } };
	struct node_info info;

	subnet->list.count = 0;
	queries_add_smp(&subnet->list, first_hop, SMP_NODE_INFO, 0, NULL, NULL);
	exchange_run(&subnet->exchange, &subnet->list);
	if (subnet->list.items->result)
		return error_set(error, -EHOSTUNREACH,
				 "the switch at %s does not answer, so nothing more was sent: the "
				 "fabric may be protected by an M_Key",
				 transport->name);
	info = mad_node_info(subnet->list.items->data);
	if (info.type != NODE_SWITCH)
		return error_set(error, -ENODEV,
				 "%s is cabled to another adapter, and to no switch",
				 transport->name);
	vec_push(&walk.due, add_switch(subnet, info, first_hop));
	run_walk(&walk);
	if (subnet->is_key_refused)
		return error_set(
			error, -EACCES,
			"%zu nodes behind %s did not answer, so nothing more was sent: the "
			"fabric may be protected by M_Keys",
			walk.silent, transport->name);
	return 0;
}

void subnet_free(struct subnet *subnet)
{
	vec_each (node, &subnet->switches) {
		each_switch_port (port, *node)
			entity_unref(port->entity);
		free(*node);
	}
	vec_free(&subnet->switches);
	vec_free(&subnet->names);
	vec_free(&subnet->list);
}
