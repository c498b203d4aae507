/*
 * What speed a link should have. A fabric mixes speeds on purpose, so a link is compared only with
 * those that join the same two models. It should have their commonest speed if both of its ends
 * support that, and if its own speed is rare: a quarter of them or more are slower by design.
 */
#include "fabric/subnet.h"

#define LEAST_PEERS 2
#define DESIGNED_SHARE 0.25

struct speed_count {
	uint64_t kind;
	uint8_t lanes;
	int lane_mbps;
	size_t links;
};

typedef VEC(struct speed_count) speed_counts;

/* An aggregation node is inside its switch, and has no cable. */
static bool is_comparable(const struct switch_port *port)
{
	return !strstr(port->far.description, "Aggregation Node") && switch_port_has_link(port) &&
	       port->far.node.guid && port->info.lanes && port->info.lane_mbps;
}

static uint64_t kind_of(const struct switch_port *port)
{
	return (uint64_t)port->owner->node.device_id << 24 |
	       (uint64_t)port->far.node.device_id << 8 | port->far.node.type;
}

static struct speed_count *count_of(speed_counts *counts, const struct switch_port *port)
{
	struct speed_count own = { kind_of(port), port->info.lanes, port->info.lane_mbps };

	vec_each (count, counts)
		if (count->kind == own.kind && count->lanes == own.lanes &&
		    count->lane_mbps == own.lane_mbps)
			return count;
	vec_push(counts, own);
	return &counts->items[counts->count - 1];
}

static bool supports(const struct port_info *info, const struct speed_count *speed)
{
	return info->most_lanes >= speed->lanes && info->most_lane_mbps >= speed->lane_mbps;
}

/* A splitter cable, as for HDR100, makes two neighbouring ports of two lanes each. */
static bool is_split(const struct switch_port *port)
{
	unsigned int twin = port->number % 2 ? port->number + 1 : port->number - 1;

	return port->info.lanes == 2 && twin <= port->owner->node.port_count &&
	       switch_port_has_link(&port->owner->ports[twin]) &&
	       port->owner->ports[twin].info.lanes == 2;
}

static int peers_mbps(speed_counts *counts, const struct switch_port *port)
{
	const struct speed_count *own = count_of(counts, port), *usual = own;
	const struct fabric_switch *far = port->far.as_switch;
	/* A link between two switches of one model is counted at both its ends. */
	size_t ends = far && far->node.device_id == port->owner->node.device_id ? 2 : 1, all = 0;

	vec_each (count, counts) {
		all += count->kind == own->kind ? count->links : 0;
		if (count->kind == own->kind && count->links > usual->links)
			usual = count;
	}
	if (usual == own || (is_split(port) && own->lane_mbps >= usual->lane_mbps) ||
	    usual->links < LEAST_PEERS * ends ||
	    (own->links > ends && (double)own->links >= DESIGNED_SHARE * (double)all) ||
	    !supports(&port->info, usual) ||
	    !supports(far ? &far->ports[port->far.node.entry_port].info : &port->far.info, usual))
		return 0;
	return usual->lanes * usual->lane_mbps;
}

void subnet_compare_speeds(struct subnet *subnet)
{
	speed_counts counts = { 0 };

	vec_each (node, &subnet->switches)
		each_switch_port (port, *node)
			if (is_comparable(port))
				count_of(&counts, port)->links++;
	vec_each (node, &subnet->switches)
		each_switch_port (port, *node)
			port->peers_mbps = is_comparable(port) ? peers_mbps(&counts, port) : 0;
	vec_free(&counts);
}
