#include "health/peer_rules.h"
#include "health/usual.h"
#include "util/text.h"

#define BUSY_SHARE_OF_LINK 0.01
#define BUSY_GBPS_WITHOUT_SPEED 1.0
#define IDLE_SHARE_OF_PEERS 0.01
#define LEAST_PEERS 3
#define LATE_HOSTS_S 15.0	  /* by then the other hosts have answered, or failed */
#define ASSUMED_PACKET_BYTES 4096 /* for a driver that counts only packets */
#define LONGEST_LULL_S 3.0	  /* training computes between its bursts */
#define WORKING_S 15.0 /* a management port has bursts too; busy for this long, it is a rail */

/* Hosts are not sampled at the same moments, so their bursts are compared by their means. */
#define MEAN_S 10.0
#define LEAST_MEAN_S 3.0

/* The host's active rails, summed up once for all the comparisons. */
struct peers {
	unsigned int count, busy;
	double busy_gbps; /* the sum of the busy ones' rates */
	double link_gbps; /* the highest speed, leaving out ports that are faster than a rail should
			     be */
};

static void measure(struct port_health *port, double span_s)
{
	const struct flow_value *flows = port->now->flows;
	bool has_bytes = !isnan(flows[FLOW_TX_BYTES].per_s + flows[FLOW_RX_BYTES].per_s);
	const enum flow *directions = has_bytes ? byte_flows : packet_flows;
	double rises[] = { (double)(flows[directions[0]].rise - port->reviewed_rise[directions[0]]),
			   (double)(flows[directions[1]].rise -
				    port->reviewed_rise[directions[1]]) };
	double scale = (has_bytes ? 1 : ASSUMED_PACKET_BYTES) / span_s;

	port->gbps = gbps((rises[0] + rises[1]) * scale);
	port->one_way_gbps = gbps(MAX(rises[0], rises[1]) * scale);
	if (port->now->stale || span_s <= 0 ||
	    isnan(flows[directions[0]].per_s + flows[directions[1]].per_s))
		port->gbps = UNKNOWN;
	if (has_bytes && !isnan(port->gbps)) {
		port->mean_s = MIN(port->mean_s + span_s, MEAN_S);
		port->mean_gbps += (port->gbps - port->mean_gbps) * MIN(span_s / port->mean_s, 1);
	}
	for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
		port->reviewed_rise[flow] = flows[flow].rise;
}

static bool is_busy(const struct port_health *port)
{
	int mbps = port->now->attrs[ATTR_LINK_MBPS];

	return port->gbps >= (mbps > 0 ? mbps / 1e3 * BUSY_SHARE_OF_LINK : BUSY_GBPS_WITHOUT_SPEED);
}

static bool is_active_rail(const struct port_health *port)
{
	return port_health_role(port) == PORT_ROLE_RAIL && port_is_up(port->now);
}

static struct peers sum_up_rails(const port_healths *ports)
{
	struct peers rails = { 0 };

	vec_each (item, ports) {
		const struct port_health *rail = *item;

		if (!is_active_rail(rail))
			continue;
		rails.count++;
		rails.busy += is_busy(rail);
		rails.busy_gbps += is_busy(rail) ? rail->one_way_gbps : 0;
		if (rail->link_mbps <= rail->place.mbps)
			rails.link_gbps = fmax(rails.link_gbps, port_link_gbps(rail->now));
	}
	return rails;
}

/* Rails of two board ids are alike, but a port of another model that is no rail has no peers. */
static struct peers peers_of(struct peers rails, const struct port_health *port)
{
	if (port->role != PORT_ROLE_RAIL && !port->place.is_of_rails_model)
		return (struct peers){ 0 };
	if (is_active_rail(port)) {
		rails.count--;
		rails.busy -= is_busy(port);
		rails.busy_gbps -= is_busy(port) ? port->one_way_gbps : 0;
	}
	return rails;
}

static bool is_as_slow_everywhere(const struct rule_context *context,
				  const struct port_health *port)
{
	const struct usual_port *usual =
		usual_for_port(context->by.usual, context->peer_hosts, port->now->entity);

	return usual && usual->hosts >= 2 &&
	       port->link_mbps >= usual->most_mbps * rules[RULE_SLOWER_THAN_PEERS].ratio;
}

static void compare_speed(struct rule_context *context, struct port_health *port,
			  const struct peers *peers, double span_s)
{
	const struct rule *rule = &rules[RULE_SLOWER_THAN_PEERS];
	int lanes = port->now->attrs[ATTR_LANES];
	struct finding finding = {
		.rule = RULE_SLOWER_THAN_PEERS,
		.counter = NO_COUNTER,
		.evidence = { port_link_gbps(port->now), peers->link_gbps,
			      lanes > 0 ? lanes : UNKNOWN },
	};

	if (!(port_link_gbps(port->now) < peers->link_gbps * rule->ratio)) {
		port->slow_s = 0;
		port->management = false;
		return;
	}
	port->slow_s += span_s;
	port->management = !port->place.fills_set && !port->ever_busy &&
			   (port->management || (peers->busy && port->gbps >= 0));
	/* Wait a little for traffic, or the other hosts, to tell a rail from a management port. */
	if (port->slow_s < (context->frame->host.remote && !context->peer_hosts ? LATE_HOSTS_S
										: rule->for_s) &&
	    !context->frame->last &&
	    (context->frame->host.remote || (port_health_role(port) == PORT_ROLE_RAIL &&
					     !port->ever_busy && !port->place.fills_set)))
		return;
	if (port_health_role(port) != PORT_ROLE_RAIL)
		finding.rule = RULE_SLOWER_BY_DESIGN;
	finding.severity = rules[finding.rule].severity;
	/* A bond that has lost a member has a finding that says more. */
	if (!is_as_slow_everywhere(context, port) && port->now->attrs[ATTR_BOND_MEMBERS_DOWN] <= 0)
		alarm_raise(context, &port->subject, finding);
}

static bool is_same_job(const struct owner *a, const struct owner *b)
{
	return (a->number[OWNER_PID] >= 0 && a->number[OWNER_PID] == b->number[OWNER_PID]) ||
	       (a->text[OWNER_JOB] && text_same(a->text[OWNER_JOB], b->text[OWNER_JOB]));
}

static bool has_qps_of(const struct sample *sample, const struct entity *port,
		       const struct owner *owner)
{
	const struct qp_snapshot *qp_snapshot = qp_snapshot_of(sample, port);

	for (size_t i = 0; qp_snapshot && i < qp_snapshot->processes.count; i++)
		if (qp_snapshot->processes.items[i].port == (int32_t)port->number &&
		    is_same_job(qp_snapshot->processes.items[i].owner, owner))
			return true;
	return false;
}

static bool belongs_to_running_job(const struct rule_context *context, const port_healths *ports,
				   const struct port_health *port)
{
	const struct entity *entity = port->now->entity;
	const struct usual_port *usual =
		usual_for_port(context->by.usual, context->peer_hosts, entity);
	const struct qp_snapshot *own = qp_snapshot_of(context->sample, entity);

	if (usual && usual->hosts > 2 && 2 * usual->busy > usual->hosts)
		return true;
	for (size_t i = 0; own && i < own->processes.count; i++)
		vec_each (peer, ports)
			if (own->processes.items[i].port == (int32_t)entity->number &&
			    *peer != port && is_active_rail(*peer) && is_busy(*peer) &&
			    has_qps_of(context->sample, (*peer)->now->entity,
				       own->processes.items[i].owner))
				return true;
	return false;
}

static void compare_traffic(struct rule_context *context, const port_healths *ports,
			    struct port_health *port, const struct peers *peers, double span_s)
{
	const struct rule *rule = &rules[RULE_IDLE_RAIL];
	double peer_gbps = peers->busy ? peers->busy_gbps / peers->busy : 0;
	struct finding finding =
		FINDING(RULE_IDLE_RAIL, NO_COUNTER, peers->busy, peers->count, peer_gbps);

	if (port_health_role(port) != PORT_ROLE_RAIL || isnan(port->gbps) || is_busy(port)) {
		port->idle_s = 0;
	} else if (peers->count < LEAST_PEERS || peers->busy < rule->ratio * peers->count ||
		   port->one_way_gbps >= peer_gbps * IDLE_SHARE_OF_PEERS) {
		port->lull_s += span_s;
		if (port->lull_s > LONGEST_LULL_S)
			port->idle_s = 0;
	} else {
		port->lull_s = 0;
		port->idle_s += span_s;
		if (port->idle_s >= rule->for_s && !port->ever_busy &&
		    !belongs_to_running_job(context, ports, port))
			finding.severity = SEVERITY_INFO;
		if (port->idle_s >= rule->for_s)
			alarm_raise(context, &port->subject, finding);
	}
}

void peer_rules_review(struct rule_context *context, const port_healths *ports, double span_s)
{
	struct peers rails;

	vec_each (item, ports) {
		struct port_health *port = *item;

		measure(port, span_s);
		port->busy_s =
			is_busy(port) ? port->busy_s + span_s : MAX(port->busy_s - span_s / 2, 0);
		port->ever_busy |=
			is_busy(port) && (!port->management || port->busy_s >= WORKING_S);
	}
	rails = sum_up_rails(ports);
	vec_each (item, ports) {
		struct port_health *port = *item;
		struct peers peers;

		if (!port->now->entity->peer_group || !port_is_up(port->now) ||
		    !port->place.may_be_rail) {
			port->idle_s = port->slow_s = 0;
			continue;
		}
		peers = peers_of(rails, port);
		port->has_peers = peers.count;
		compare_speed(context, port, &peers, span_s);
		if (span_s > 0)
			compare_traffic(context, ports, port, &peers, span_s);
	}
}

double peer_rules_load(const struct port_health *port)
{
	if (!port->now->entity->peer_group || !port_is_up(port->now) || port->now->stale ||
	    port_health_role(port) != PORT_ROLE_RAIL || isnan(port->gbps) ||
	    port->mean_s < LEAST_MEAN_S)
		return UNKNOWN;
	return port->mean_gbps;
}
