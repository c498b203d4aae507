#include "health/adapter_rules.h"
#include "counters/counters.h"
#include "util/text.h"

#include <stdio.h>

/* A Gen5 x16 link to the root is the best that most hosts have. GPUDirect does not use it. */
#define BEST_UPSTREAM_GBPS 500

/* Shares of the critical temperature. A transceiver works close to its own. */
#define CHIP_HOT_FROM 0.92
#define MODULE_HOT_FROM 0.95

static void review_own_link(struct rule_context *context, struct port_health *port,
			    double needed_gbps)
{
	const int *attrs = port->now->attrs;
	double own_gbps = pcie_gbps(attrs[ATTR_PCIE_MTPS], attrs[ATTR_PCIE_LANES]);
	struct finding finding =
		FINDING(RULE_PCIE_DEGRADED, NO_COUNTER, attrs[ATTR_PCIE_MTPS] / 1e3,
			attrs[ATTR_PCIE_LANES], attrs[ATTR_PCIE_MAX_MTPS] / 1e3,
			attrs[ATTR_PCIE_MAX_LANES], round(own_gbps), needed_gbps);

	if (!(own_gbps < needed_gbps))
		finding.severity = SEVERITY_INFO;
	if (own_gbps < pcie_gbps(attrs[ATTR_PCIE_MAX_MTPS], attrs[ATTR_PCIE_MAX_LANES]))
		alarm_raise(context, &port->subject, finding);
}

/* A link that is too narrow for this port alone has a finding that says so. */
static void review_shared_link(struct rule_context *context, struct port_health *port,
			       double needed_gbps)
{
	const int *attrs = port->now->attrs;
	double own_gbps = pcie_gbps(attrs[ATTR_PCIE_MTPS], attrs[ATTR_PCIE_LANES]);
	struct finding finding = FINDING(RULE_PCIE_SHARED, NO_COUNTER, port->place.card_active,
					 port->place.card_gbps, round(own_gbps));

	if (!(own_gbps < pcie_gbps(attrs[ATTR_PCIE_MAX_MTPS], attrs[ATTR_PCIE_MAX_LANES])))
		finding.severity = SEVERITY_INFO;
	if (port->place.card_active > 1 && own_gbps < port->place.card_gbps &&
	    (needed_gbps <= own_gbps || finding.severity == SEVERITY_INFO))
		alarm_raise(context, &port->subject, finding);
}

/* Returns true if it has raised a warning. */
static bool review_upstream(struct rule_context *context, struct port_health *port,
			    double needed_gbps)
{
	const int *attrs = port->now->attrs, address = attrs[ATTR_UPSTREAM_ADDRESS];
	double upstream_gbps = pcie_gbps(attrs[ATTR_UPSTREAM_MTPS], attrs[ATTR_UPSTREAM_LANES]);
	bool is_degraded = attrs[ATTR_UPSTREAM_BELOW_MAXIMUM] > 0;
	struct finding finding =
		FINDING(RULE_UPSTREAM_DEGRADED, NO_COUNTER, attrs[ATTR_UPSTREAM_MTPS] / 1e3,
			attrs[ATTR_UPSTREAM_LANES], round(upstream_gbps), needed_gbps);

	/* The first bridge is the other end of the adapter's own link; and Nitro's are not real. */
	if (isnan(upstream_gbps) ||
	    upstream_gbps >= pcie_gbps(attrs[ATTR_PCIE_MTPS], attrs[ATTR_PCIE_LANES]) ||
	    (!is_degraded && (!(upstream_gbps < needed_gbps) ||
			      text_same(traits_family(port->now->entity), "efa"))))
		return false;
	if (!(upstream_gbps < MIN(needed_gbps, BEST_UPSTREAM_GBPS)) || isnan(needed_gbps))
		finding.severity = SEVERITY_INFO;
	if (address >= 0)
		snprintf(finding.names, sizeof(finding.names), "%04x:%02x:%02x.%x", address >> 16,
			 address >> 8 & 255, address >> 3 & 31, address & 7);
	alarm_raise(context, &port->subject, finding);
	return finding.severity > SEVERITY_INFO;
}

/* Returns how much of its critical temperature it has reached if that is too much; or 0. */
static double heat_of(const int *attrs, enum attr now, enum attr critical, double hot_from)
{
	double share = attrs[critical] > 0 ? (double)attrs[now] / attrs[critical] : 0;

	return share >= hot_from ? share : 0;
}

static void review_heat(struct rule_context *context, struct port_health *port)
{
	const int *attrs = port->now->attrs;
	double chip = heat_of(attrs, ATTR_CHIP_MILLIDEGREES, ATTR_CHIP_CRITICAL, CHIP_HOT_FROM);
	double module =
		heat_of(attrs, ATTR_MODULE_MILLIDEGREES, ATTR_MODULE_CRITICAL, MODULE_HOT_FROM);
	struct finding finding = FINDING(
		RULE_HOT, NO_COUNTER,
		attrs[chip >= module ? ATTR_CHIP_MILLIDEGREES : ATTR_MODULE_MILLIDEGREES] / 1e3,
		attrs[chip >= module ? ATTR_CHIP_CRITICAL : ATTR_MODULE_CRITICAL] / 1e3);

	if (MAX(chip, module) >= 1)
		finding.severity = SEVERITY_FAULT;
	text_copy(finding.names, sizeof(finding.names), chip >= module ? "adapter" : "transceiver");
	if (MAX(chip, module) > 0)
		alarm_raise(context, &port->subject, finding);
}

static void review_bond(struct rule_context *context, struct port_health *port)
{
	const strings *members = entity_list(port->now->entity, PORT_BOND_MEMBERS);
	struct finding finding = FINDING(RULE_HALF_BOND, NO_COUNTER, 0, 0);
	int down = port->now->attrs[ATTR_BOND_MEMBERS_DOWN];

	if (!members->count || down <= 0)
		return;
	vec_each (name, members) {
		finding.evidence[0] += !(down & 1);
		finding.evidence[1]++;
		if (down & 1)
			text_add_to_list(finding.names, sizeof(finding.names), *name);
		down >>= 1;
	}
	alarm_raise(context, &port->subject, finding);
}

void adapter_rules_review(struct rule_context *context, struct port_health *port)
{
	const struct entity *entity = port->now->entity;
	double needed_gbps = port_capacity_gbps(port->now);

	if ((entity->flags & PORT_IS_VIRTUAL) || !port_counts_in_totals(entity))
		return;
	review_heat(context, port);
	if (!port_is_up(port->now) || port->role == PORT_ROLE_FABRIC_MANAGER)
		return;
	review_bond(context, port);
	if (!review_upstream(context, port, needed_gbps))
		review_own_link(context, port, needed_gbps);
	review_shared_link(context, port, needed_gbps);
}
