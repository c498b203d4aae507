#include "health/cable_rules.h"
#include "health/usual.h"
#include "util/text.h"

#define MOST_PROBLEMS 32

static void review_switch_port(struct rule_context *context, struct port_health *port)
{
	const struct entity *entity = port->now->entity;
	double link_gbps = port_link_gbps(port->now);
	double peers_gbps = fact_get(FACT_PEER_LINKS_GBPS, port->now).number;

	if (link_gbps < peers_gbps * rules[RULE_SLOWER_THAN_PEERS].ratio)
		alarm_raise(context, &port->subject,
			    FINDING(RULE_SLOWER_THAN_PEERS, NO_COUNTER, link_gbps, peers_gbps,
				    port->now->attrs[ATTR_LANES]));
	if (entity->flags & PORT_FAR_END_IS_SILENT)
		alarm_raise(context, &port->subject, FINDING(RULE_FAR_END_SILENT, NO_COUNTER, 0));
	if ((entity->flags & PORT_NEIGHBOR_IS_PLANNED) && port->state == STATE_DOWN &&
	    !port->was_up)
		alarm_raise(context, &port->subject, FINDING(RULE_CABLE_MISSING, NO_COUNTER, 0));
}

/* Where there is a plan for a port, the plan alone decides. */
static void review_cabling(struct rule_context *context, struct port_health *port, size_t rails)
{
	const struct entity *entity = port->now->entity;
	const struct rail_on_switch *other;
	struct finding finding;

	if (entity->flags & PORT_IS_MISCABLED)
		alarm_raise(context, &port->subject, FINDING(RULE_MISCABLED, NO_COUNTER, 0));
	if (entity_fact(entity, FACT_PLANNED_NEIGHBOR) || !context->by.usual ||
	    port_health_role(port) != PORT_ROLE_RAIL)
		return;
	other = switch_census_other_rail(&context->by.usual->switches, entity, rails);
	if (!other)
		return;
	finding = FINDING(RULE_OTHER_RAILS_SWITCH, NO_COUNTER, other->hosts);
	text_copy(finding.names, sizeof(finding.names), other->rail);
	alarm_raise(context, &port->subject, finding);
}

static void review_optic(struct rule_context *context, struct port_health *port)
{
	const char *alarm = entity_fact(port->now->entity, FACT_OPTIC_ALARM);
	const char *words = alarm ? alarm : entity_fact(port->now->entity, FACT_OPTIC_WARNING);
	struct finding finding = FINDING(RULE_OPTIC, NO_COUNTER, 0);

	/* A socket that is not in use may hold an optic without a fibre. */
	if (!words || (!port->was_up && port_health_role(port) != PORT_ROLE_RAIL))
		return;
	finding.severity = alarm ? finding.severity : SEVERITY_INFO;
	text_copy(finding.names, sizeof(finding.names), words);
	alarm_raise(context, &port->subject, finding);
}

/* The reason comes a moment after the link's own event, which so lacks it. */
void cable_rules_follow(struct rule_context *context, struct port_health *port,
			const struct entity *before)
{
	const char *reason = entity_fact(port->now->entity, FACT_DOWN_REASON);
	struct finding finding = FINDING(RULE_DOWN_REASON, NO_COUNTER, 0);

	if (!before || !reason || !port->was_up ||
	    text_same(reason, entity_fact(before, FACT_DOWN_REASON)))
		return;
	text_copy(finding.names, sizeof(finding.names), reason);
	alarm_note(context, &port->subject, finding);
}

static void say_problems(struct health *health, struct rule_context *context,
			 const struct entity *entity)
{
	struct finding finding = FINDING(RULE_CABLE_UNREAD, NO_COUNTER, 0);

	finding.since_wall_ns = finding.seen_wall_ns = context->frame->wall_ns;
	vec_each (stated, &entity->facts) {
		if (!fact_table[stated->fact].is_problem ||
		    strings_contain(&health->said, stated->text) ||
		    health->said.count == MOST_PROBLEMS)
			continue;
		context->failed |= strings_add(&health->said, stated->text) != 0;
		alarm_log(context, &finding, CHANGE_NOTED, stated->text);
	}
}

void cable_rules_review(struct health *health, struct rule_context *context)
{
	const port_healths *ports = &health->ports;
	size_t rails = 0;

	vec_each (port, ports)
		rails += port_health_role(*port) == PORT_ROLE_RAIL;
	vec_each (port, ports) {
		if ((*port)->role == PORT_ROLE_SWITCH)
			review_switch_port(context, *port);
		review_cabling(context, *port, rails);
		review_optic(context, *port);
		say_problems(health, context, (*port)->now->entity);
	}
}
