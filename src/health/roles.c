/*
 * Nothing on a node says which ports are its rails, so that is inferred from how nodes are built.
 * Ports of one model form a group. Within a group the rails make a full set (4, 8, 16, ...) at one
 * speed, and the group whose rails have the most bandwidth wins.
 *
 * A role must not depend on the port's health, or a node would look better the more of it broke.
 * Take eight single-port cards of which five are down: all eight are rails, because eight cards are
 * a full set, and not the three that happen to work.
 */
#include "health/roles.h"
#include "counters/counters.h"
#include "util/text.h"

#include <stdio.h>

/* Speeds closer than this, such as 56 and 50 Gb/s, are the same. */
#define SLOWER_BELOW 0.8

/* Fewer like cards than this do not show how the node is meant to be cabled. */
#define LEAST_CARDS 3

/* The speed assumed for a lone InfiniBand card without a link, beside Ethernet ports. */
#define ASSUMED_FABRIC_MBPS 100000

/* A part of a sorted list of ports. */
struct run {
	struct port_health **items;
	size_t count;
};

/* The ports of one model and link layer that could be rails. */
struct group {
	struct run ports;
	const struct entity *model;
	int mbps;		 /* the speed that its rails should have; or 0 */
	unsigned int card_ports; /* the ports of any model on one of its cards */
	unsigned int linked;	 /* its ports that have had a link, or have vanished as rails */
	unsigned int members;	 /* those, and the ports that should have a link */
	unsigned int rails;
};

static const struct entity *entity_of(const struct port_health *port)
{
	return port->now->entity;
}

static bool is_infiniband(const struct entity *entity)
{
	return text_same(entity->text[PORT_LINK_LAYER], "InfiniBand");
}

static bool is_virtual(const struct entity *entity)
{
	return entity->flags & PORT_IS_VIRTUAL;
}

/* An Ethernet port that is not active is as good as down, even with a link. */
static bool has_link(const struct port_health *port)
{
	return port->state == ATTR_UNKNOWN || port_state_is_up(port->state) ||
	       (port_health_has_carrier(port) && !(entity_of(port)->traits & TRAIT_ETHERNET));
}

static bool has_had_link(const struct port_health *port)
{
	return port->was_up || has_link(port);
}

/* 0 is unknown. A port without a link reports a speed that means nothing. */
static int mbps_of(const struct port_health *port)
{
	return port->best_mbps || !has_link(port) ? port->best_mbps
						  : MAX(port->now->attrs[ATTR_LINK_MBPS], 0);
}

static bool is_slower(int mbps, int than_mbps)
{
	return mbps && mbps < than_mbps * SLOWER_BELOW;
}

/* Keys, by which the ports are sorted into runs. */

typedef uint64_t key_fn(const struct port_health *port);

static uint64_t model_of(const struct port_health *port)
{
	return entity_of(port)->peer_group;
}

/* NULL where the address does not tell which card a port is on. */
static const char *address_of(const struct entity *entity)
{
	return is_virtual(entity) ? NULL : entity->text[PORT_PCI_ADDRESS];
}

/* The functions of one card differ in the last digit of their address. */
static uint64_t card_of(const struct port_health *port)
{
	const char *address = address_of(entity_of(port));
	char card[PCI_ADDRESS_SIZE];

	if (!address)
		return entity_of(port)->device_id;
	snprintf(card, sizeof(card), "%.*s", (int)strlen(address) - 1, address);
	return text_hash(TEXT_HASH_START, card);
}

/* Which socket of its card a port is. Cards of one model are cabled alike. */
static uint64_t socket_of(const struct port_health *port)
{
	const char *address = address_of(entity_of(port));

	return (uint64_t)entity_of(port)->number << 8 |
	       (address ? (uint8_t)address[strlen(address) - 1] : 0);
}

/* The fastest first, and those of unknown speed before all. */
static uint64_t slowness_of(const struct port_health *port)
{
	return mbps_of(port) ? INT32_MAX - mbps_of(port) : 0;
}

static int by_key(const void *left, const void *right)
{
	const struct port_health *a = *(struct port_health *const *)left,
				 *b = *(struct port_health *const *)right;

	return a->sort_key != b->sort_key ? COMPARE(a->sort_key, b->sort_key)
					  : COMPARE(a->serial, b->serial);
}

static struct run sorted(struct run ports, key_fn *key_of)
{
	vec_each (port, &ports)
		(*port)->sort_key = key_of(*port);
	vec_sort(&ports, by_key);
	return ports;
}

/* Take the ports that share the first key off a sorted list. Returns false if none is left. */
static bool take_run(struct run *rest, struct run *run)
{
	*run = (struct run){ rest->items, 0 };
	while (run->count < rest->count &&
	       rest->items[run->count]->sort_key == rest->items[0]->sort_key)
		run->count++;
	if (run->count)
		*rest = (struct run){ rest->items + run->count, rest->count - run->count };
	return run->count;
}

/* Move the ports whose role is still PORT_ROLE_RAIL to the front, and return those. */
static struct run possible_rails(struct run ports)
{
	struct run front = { ports.items, 0 };

	vec_each (item, &ports) {
		struct port_health *port = *item;

		if (port->role != PORT_ROLE_RAIL)
			continue;
		*item = front.items[front.count];
		front.items[front.count++] = port;
	}
	return front;
}

static unsigned int count_linked(struct run ports)
{
	unsigned int count = 0;

	vec_each (port, &ports)
		count += has_had_link(*port);
	return count;
}

static int fastest_mbps(struct run ports)
{
	int mbps = 0;

	vec_each (port, &ports)
		mbps = MAX(mbps, mbps_of(*port));
	return mbps;
}

/* Roles that a port shows by itself */

/*
 * The functions that manage an HGX B200's NVSwitches look like InfiniBand ports. Their VPD says
 * what they are, but only to root.
 */
static bool is_fabric_manager(struct run ports, const struct entity_sample *port)
{
	unsigned int answering = 0;
	bool refuses = port->entity->flags & PORT_REFUSES_PMA;

	if (!refuses || is_virtual(port->entity) || !is_infiniband(port->entity))
		return false;
	vec_each (item, &ports) {
		const struct entity_sample *peer = (*item)->now;

		if ((peer->entity->flags & PORT_REFUSES_PMA) || !peer->flows[FLOW_TX_BYTES].known)
			continue;
		if (peer->entity->peer_group &&
		    peer->entity->peer_group == port->entity->peer_group)
			return false;
		/* Beside another fabric, a lone adapter that refuses is more likely broken. */
		if (peer->attrs[ATTR_LINK_MBPS] >= port->attrs[ATTR_LINK_MBPS] ||
		    (port_is_down(peer) && is_infiniband(peer->entity)))
			answering += is_infiniband(peer->entity) ? 4 : 1;
	}
	return answering >= 4;
}

/* PORT_ROLE_RAIL stands for any that might be one. In a guest or a pod, the rails are virtual. */
static enum port_role role_by_itself(struct run all, const struct port_health *port,
				     bool model_has_adapter)
{
	const struct entity *entity = entity_of(port);

	if (entity->flags & PORT_OF_SWITCH)
		return PORT_ROLE_SWITCH;
	if (port->now->stale && port->state == ATTR_UNKNOWN && !entity->peer_group)
		return PORT_ROLE_UNKNOWN;
	if (!port_counts_in_totals(entity))
		return (entity->traits & TRAIT_ECHO) && (entity->traits & TRAIT_LIVE_PSN)
			       ? PORT_ROLE_REPRESENTOR
			       : PORT_ROLE_OTHER;
	if (is_virtual(entity) && model_has_adapter)
		return PORT_ROLE_VIRTUAL;
	return is_fabric_manager(all, port->now) ? PORT_ROLE_FABRIC_MANAGER : PORT_ROLE_RAIL;
}

static void give_own_roles(struct run all)
{
	for (struct run rest = sorted(all, model_of), model; take_run(&rest, &model);) {
		bool has_adapter = false;

		vec_each (port, &model)
			has_adapter |= !is_virtual(entity_of(*port));
		vec_each (port, &model) {
			(*port)->role = role_by_itself(all, *port, has_adapter);
			(*port)->place = (struct port_place){ .may_be_rail = (*port)->role ==
									     PORT_ROLE_RAIL };
		}
	}
}

/* The rails within one group */

static void rule_out(struct port_health *port)
{
	port->role = has_had_link(port) ? PORT_ROLE_OTHER : PORT_ROLE_SPARE;
}

static bool each_card_has_one_link(struct run ports)
{
	for (struct run rest = sorted(ports, card_of), card; take_run(&rest, &card);)
		if (count_linked(card) != 1)
			return false;
	return true;
}

/* As when every card's second socket is uncabled, or leads to a much slower storage network. */
static bool serves_another_purpose(struct run socket, int group_mbps)
{
	int mbps = fastest_mbps(socket);

	return socket.count >= 2 && is_slower(mbps, group_mbps) &&
	       (count_linked(socket) < socket.count || mbps <= group_mbps / 4);
}

/* The largest full set that this many ports can make; or all of them, if they make none. */
static unsigned int set_within(unsigned int count)
{
	unsigned int size = LEAST_RAIL_SET;

	while (2 * size <= count)
		size *= 2;
	return MIN(size, count);
}

/* Without addresses, so many ports that never had a link are second sockets or idle functions. */
static bool may_hide_spares(const struct group *group)
{
	unsigned int linked = count_linked(group->ports),
		     others = (unsigned int)group->ports.count - linked;

	return (group->model->flags & PORT_CARD_IS_UNKNOWN) && linked && others >= 2 &&
	       (others >= set_within(linked) || is_full_set(linked));
}

/* A port that has never had a link is a rail only where the cards show that it should have one. */
static void rule_out_by_cabling(const struct group *group)
{
	bool is_first = true, is_small = group->ports.count < LEAST_RAIL_SET;
	int mbps = fastest_mbps(group->ports);
	bool only_linked = each_card_has_one_link(group->ports) || may_hide_spares(group);

	for (struct run rest = sorted(group->ports, socket_of), socket; take_run(&rest, &socket);) {
		unsigned int linked = count_linked(socket);
		bool is_used =
			group->linked ? linked && !serves_another_purpose(socket, mbps) : is_first;
		bool is_pattern = !is_small && socket.count >= LEAST_CARDS;

		vec_each (item, &socket) {
			struct port_health *port = *item;
			bool is_lone_fabric = !group->linked && !port->place.card_links &&
					      !(entity_of(port)->traits & TRAIT_ETHERNET);

			port->place.could_be_cabled =
				linked || (!group->linked && port->place.card_ports == 1);
			if (!is_used || (!has_had_link(port) &&
					 (only_linked || !(is_pattern || is_lone_fabric))))
				rule_out(port);
		}
		is_first = false;
	}
}

/* AWS sets each EFA device's speed, and gives some instances two, so a slower one is no fault. */
static void rule_out_slower_efa(struct run ports)
{
	int mbps = fastest_mbps(ports);

	vec_each (item, &ports) {
		struct port_health *port = *item;

		if (!is_infiniband(entity_of(port)) && is_slower(mbps_of(port), mbps) &&
		    text_same(traits_family(entity_of(port)), "efa")) {
			port->role = PORT_ROLE_OTHER;
			port->place.may_be_rail = false;
		}
	}
}

/* The commonest speed, among those that no more ports exceed than are left over from the set. */
static int speed_of_set(struct run ports, unsigned int left_over)
{
	unsigned int faster = 0, most = 0;
	int mbps = 0;

	for (struct run rest = sorted(ports, slowness_of), speed;
	     faster <= left_over && take_run(&rest, &speed);) {
		if (!mbps_of(*speed.items))
			continue;
		if (speed.count > most) {
			most = (unsigned int)speed.count;
			mbps = mbps_of(*speed.items);
		}
		faster += speed.count;
	}
	return mbps;
}

/*
 * A slow or a down port that the set lacks is a rail in trouble; beside a full set it has another
 * purpose. unbound counts the adapters without a driver, which may be the missing rails.
 */
static void fill_set(struct group *group, unsigned int vanished, unsigned int unbound)
{
	struct run ports = possible_rails(group->ports);
	unsigned int count = (unsigned int)ports.count + vanished, size = set_within(count);
	unsigned int down = (unsigned int)ports.count - count_linked(ports), sound = vanished;
	int vacant, place = (int)down;
	bool is_set_down = count > size && down >= size && 4 * (count - down) <= size;

	group->mbps = speed_of_set(ports, count - size);
	vec_each (port, &ports)
		sound += has_had_link(*port) && !is_slower(mbps_of(*port), group->mbps) &&
			 !is_slower(group->mbps, mbps_of(*port));
	vacant = sound > size || size < LEAST_RAIL_SET ? -1 : MAX((int)(size - sound - unbound), 0);
	/* They are in the order of their speeds, so the fastest of the slow ports come first. */
	vec_each (item, &ports) {
		struct port_health *port = *item;
		bool is_slow = is_slower(mbps_of(port), group->mbps);

		if (has_had_link(port)
			    ? is_set_down || (is_slow && vacant >= 0 && place++ >= vacant)
			    : down == 1 && !vacant)
			rule_out(port);
		else if (is_slow)
			port->place.fills_set = vacant > 0 && (int)sound > 2 * vacant;
	}
}

/* --expect-ports may say that just the sound ports are the rails, or a power of two that all are.
 */
static bool follow_expectation(struct group *group, unsigned int vanished, unsigned int expected)
{
	unsigned int sound = vanished, all = vanished;

	group->mbps = speed_of_set(group->ports, (unsigned int)group->ports.count);
	vec_each (port, &group->ports) {
		sound += has_had_link(*port) && !is_slower(mbps_of(*port), group->mbps);
		all += has_had_link(*port) || (*port)->place.could_be_cabled;
	}
	if (!expected || (sound != expected && (all != expected || (expected & (expected - 1)))))
		return false;
	vec_each (item, &group->ports) {
		struct port_health *port = *item;

		port->role = PORT_ROLE_RAIL;
		if (sound != expected
			    ? !has_had_link(port) && !port->place.could_be_cabled
			    : !has_had_link(port) || is_slower(mbps_of(port), group->mbps))
			rule_out(port);
	}
	return true;
}

/* Give its ports the roles that they would have if this group were the rails. */
static void divide(struct group *group, const missing_ports *missing, unsigned int expected,
		   unsigned int unbound)
{
	unsigned int vanished = 0, active = 0;

	vec_each (port, &group->ports)
		(*port)->role = PORT_ROLE_RAIL;
	vec_each (gone, missing)
		vanished += gone->was_rail && gone->entity->peer_group == group->model->peer_group;
	group->linked = count_linked(group->ports) + vanished;
	rule_out_by_cabling(group);
	rule_out_slower_efa(group->ports);
	group->members = (unsigned int)possible_rails(group->ports).count + vanished;
	if (!follow_expectation(group, vanished, expected))
		fill_set(group, vanished, unbound);
	group->rails = vanished;
	vec_each (port, &group->ports) {
		active += port_state_is_up((*port)->state);
		group->rails += (*port)->role == PORT_ROLE_RAIL;
	}
	vec_each (port, &group->ports) {
		(*port)->place.mbps = group->mbps;
		(*port)->place.active_peers = active;
	}
}

/* The group that is the rails */

/* Where a group's links cannot show its speed, it may be as fast as the other group. */
static int assumed_mbps(const struct group *group, const struct group *other)
{
	bool is_fabric = !(group->model->traits & TRAIT_ETHERNET);

	if (is_fabric && group->rails >= LEAST_RAIL_SET && other->rails < LEAST_RAIL_SET)
		return MAX(MAX(group->mbps, other->mbps), 1);
	if (!group->linked && group->rails < LEAST_RAIL_SET && other->linked)
		return other->model->traits & TRAIT_ETHERNET ? ASSUMED_FABRIC_MBPS : 0;
	return group->mbps ? group->mbps : MAX(other->mbps, 1);
}

/* A fabric that is not Ethernet is for computing, and a front end often has two links. */
static double weight_of(const struct group *group, int mbps)
{
	if (group->model->traits & TRAIT_ETHERNET)
		return group->rails * (double)mbps;
	return group->rails * (double)mbps * (group->rails == 1 ? 2.5 : 1.5);
}

static bool outweighs(const struct group *a, const struct group *b)
{
	int a_mbps, b_mbps;

	if (!a->rails || !b->rails)
		return a->rails;
	a_mbps = assumed_mbps(a, b);
	b_mbps = assumed_mbps(b, a);
	if (is_virtual(a->model) && !is_virtual(b->model) && b_mbps >= a_mbps)
		return false;
	if (is_virtual(b->model) && !is_virtual(a->model) && a_mbps >= b_mbps)
		return true;
	if (weight_of(a, a_mbps) == weight_of(b, b_mbps))
		return a->mbps > b->mbps;
	return weight_of(a, a_mbps) > weight_of(b, b_mbps);
}

/* A replaced card, or one half of the node, may have another board id. */
static bool could_stand_in(const struct port_health *port, const struct group *rails)
{
	const struct entity *entity = entity_of(port);

	return port->role == PORT_ROLE_RAIL && entity->peer_group != rails->model->peer_group &&
	       (port->place.mbps == rails->mbps
			? rails->mbps || !rails->linked
			: !is_full_set(rails->members) &&
				  !is_slower(port->place.mbps, rails->mbps)) &&
	       is_virtual(entity) == is_virtual(rails->model) &&
	       text_same(entity->text[PORT_LINK_LAYER], rails->model->text[PORT_LINK_LAYER]) &&
	       port->place.card_ports == rails->card_ports;
}

static unsigned int count_stand_ins(struct run ports)
{
	unsigned int count = 0;

	vec_each (port, &ports)
		count += (*port)->place.could_stand_in;
	return count;
}

static bool completes_set(const struct group *rails, unsigned int stand_ins)
{
	return stand_ins &&
	       (is_full_set(rails->members + stand_ins) || is_full_set(rails->rails + stand_ins));
}

/*
 * Cards of another model join the rails if they, or all such cards, make a full set with them.
 * Returns the ports of the rails' model and those that have joined.
 */
static struct run gather_rails(struct run candidates, const struct group *rails)
{
	bool all_join;

	vec_each (port, &candidates)
		(*port)->place.could_stand_in = could_stand_in(*port, rails);
	all_join = completes_set(rails, count_stand_ins(candidates));
	for (struct run rest = sorted(candidates, model_of), own; take_run(&rest, &own);) {
		bool joins = all_join || completes_set(rails, count_stand_ins(own));

		vec_each (item, &own) {
			struct port_health *port = *item;

			port->role = PORT_ROLE_RAIL;
			port->place.is_of_rails_model =
				model_of(port) == rails->model->peer_group ||
				(port->place.could_stand_in && joins);
			if (port->place.is_of_rails_model)
				continue;
			port->place.could_be_cabled = false;
			rule_out(port);
			if (is_virtual(entity_of(port)))
				port->role = PORT_ROLE_VIRTUAL;
		}
	}
	return possible_rails(candidates);
}

static unsigned int count_unbound(const struct frame *frame, const missing_ports *missing)
{
	size_t count = frame->unbound.count;

	return (unsigned int)(count - MIN(count, missing->count));
}

static void count_by_card(struct run ports)
{
	for (struct run rest = sorted(ports, card_of), card; take_run(&rest, &card);) {
		unsigned int links = count_linked(card), active = 0;
		double sum_gbps = 0;

		vec_each (port, &card) {
			active += port_is_up((*port)->now);
			sum_gbps += port_is_up((*port)->now) ? port_capacity_gbps((*port)->now) : 0;
		}

		vec_each (port, &card) {
			(*port)->place.card_ports = (unsigned int)card.count;
			(*port)->place.card_links = links;
			(*port)->place.card_active = active;
			(*port)->place.card_gbps = sum_gbps;
		}
	}
}

void roles_assign(port_healths *ports, const missing_ports *missing,
		  const struct rule_context *context)
{
	struct run all = { ports->items, ports->count }, candidates;
	struct group best = { .rails = 0 }, group = best;
	unsigned int unbound = count_unbound(context->frame, missing);

	give_own_roles(all);
	candidates = possible_rails(all);
	count_by_card(candidates);
	for (struct run rest = sorted(candidates, model_of); take_run(&rest, &group.ports);) {
		group.model = entity_of(*group.ports.items);
		group.card_ports = (*group.ports.items)->place.card_ports;
		divide(&group, missing, context->by.expect.ports, unbound);
		if (outweighs(&group, &best))
			best = group;
	}
	if (best.rails) {
		best.ports = gather_rails(candidates, &best);
		divide(&best, missing, context->by.expect.ports, unbound);
	}
	/* A port that has a link is cabled, and so no spare, whatever its state. */
	vec_each (port, &candidates)
		if ((*port)->role == PORT_ROLE_SPARE && port_health_has_carrier(*port))
			(*port)->role = PORT_ROLE_OTHER;
}
