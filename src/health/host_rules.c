#include "health/host_rules.h"
#include "health/roles.h"

#include "util/text.h"

#include <stdio.h>

struct count {
	unsigned int counted;		  /* for --expect-ports */
	unsigned int rails, active_rails; /* the first with those that are down or have vanished */
	unsigned int spares, unbound;	  /* which could be rails too */
	unsigned int stand_ins;		  /* active ports of another model that could be rails */

	char names[NAME_LIST_SIZE];  /* of all that are amiss */
	char unused[NAME_LIST_SIZE]; /* of the other ports that are down */
};

static void raise_with_names(struct health *health, struct rule_context *context,
			     struct finding finding, const char *names)
{
	snprintf(finding.names, sizeof(finding.names), "%s", names);
	alarm_raise(context, &health->host, finding);
}

static void raise_unbound(struct health *health, struct rule_context *context, enum rule_id rule)
{
	struct finding finding = FINDING(rule, NO_COUNTER, 0);

	vec_each (address, &context->frame->unbound)
		text_add_to_list(finding.names, sizeof(finding.names), *address);
	alarm_raise(context, &health->host, finding);
}

static void raise_vanished(struct health *health, struct rule_context *context)
{
	struct finding finding = FINDING(RULE_PORTS_VANISHED, NO_COUNTER, 0);

	vec_each (gone, &health->missing) {
		text_add_to_list(finding.names, sizeof(finding.names), gone->entity->label);
		/* A software device has no address, and comes and goes as someone wants. */
		if (gone->was_rail && (context->by.since || gone->entity->text[PORT_PCI_ADDRESS]))
			finding.severity = SEVERITY_FAULT;
	}
	alarm_raise(context, &health->host, finding);
}

void host_rules_miss(struct health *health, struct rule_context *context, struct entity *entity,
		     bool was_rail)
{
	if (health->missing.count < MOST_MISSING &&
	    !vec_push(&health->missing, (struct missing_port){ entity, was_rail }))
		entity_ref(entity);
	raise_vanished(health, context);
}

/* Only a rail is missed for good, and a software device is there for as long as someone wants. */
void host_rules_find_missing(struct health *health, const struct rule_context *context)
{
	size_t kept = 0;

	vec_each (gone, &health->missing) {
		bool stays = context->by.since ||
			     (gone->was_rail && (gone->entity->text[PORT_PCI_ADDRESS] ||
						 !(gone->entity->traits & TRAIT_VIA_NETDEV)));

		vec_each (port, &health->ports)
			stays &= !port_is_same(gone->entity, (*port)->now->entity);
		if (stays)
			health->missing.items[kept++] = *gone;
		else
			entity_unref(gone->entity);
	}
	health->missing.count = kept;
}

/* Without the rtnl lock the state may not be known, and unknown is not missing. */
static bool is_active(const struct port_health *port)
{
	return port_state_is_up(port->state) ||
	       (port->state == ATTR_UNKNOWN && !port->now->stale &&
		!(port->now->entity->traits & TRAIT_LOCK_FREE_QUERY));
}

static void count_ports(const struct health *health, const struct rule_context *context,
			struct count *count)
{
	unsigned int managers = 0, others = 0;

	vec_each (item, &health->ports) {
		const struct port_health *port = *item;
		enum port_role role = port_health_role(port);
		bool too_slow = port_link_gbps(port->now) < context->by.expect.gbps;
		bool counts =
			is_active(port) && !too_slow && port_counts_in_totals(port->now->entity);
		bool is_spare = role == PORT_ROLE_SPARE && port->place.could_be_cabled;

		managers += role == PORT_ROLE_FABRIC_MANAGER && counts;
		others += role != PORT_ROLE_FABRIC_MANAGER &&
			  port_counts_in_totals(port->now->entity);
		count->counted += role != PORT_ROLE_FABRIC_MANAGER && counts;
		count->stand_ins += counts && role != PORT_ROLE_RAIL && port->place.could_stand_in;
		if (role == PORT_ROLE_SPARE && !is_spare)
			text_add_to_list(count->unused, sizeof(count->unused),
					 port->now->entity->label);
		count->rails += role == PORT_ROLE_RAIL;
		count->spares += is_spare;
		count->active_rails +=
			role == PORT_ROLE_RAIL && (is_active(port) || port->state == ATTR_UNKNOWN);
		if ((role == PORT_ROLE_RAIL || role == PORT_ROLE_UNKNOWN || is_spare ||
		     (role == PORT_ROLE_OTHER && !is_active(port))) &&
		    !counts)
			text_add_to_list(count->names, sizeof(count->names),
					 port->now->entity->label);
	}
	/* A fabric manager's function counts only for an expectation that plainly includes it. */
	if (others < context->by.expect.ports &&
	    count->counted + managers == context->by.expect.ports)
		count->counted += managers;
}

static void count_missing(const struct health *health, const struct rule_context *context,
			  struct count *count)
{

	vec_each (gone, &health->missing) {
		count->rails += gone->was_rail;
		text_add_to_list(count->names, sizeof(count->names), gone->entity->label);
	}
	vec_each (item, &context->frame->unbound) {
		const char *address = *item;
		bool is_known = false;

		vec_each (gone, &health->missing)
			is_known |= text_same(gone->entity->text[PORT_PCI_ADDRESS], address);
		count->unbound += !is_known;
		if (!is_known)
			text_add_to_list(count->names, sizeof(count->names), address);
	}
}

/* Whether an expectation that the active ports meet was plainly meant for the rails. */
static bool rails_fall_short(const struct count *count, unsigned int expected)
{
	if (count->active_rails >= expected)
		return false;
	if (expected == count->rails)
		return true;
	/* A rail that fell off the bus before we began has left no trace but the number. */
	if (is_full_set(expected) && count->rails >= count->stand_ins &&
	    2 * (count->rails + count->stand_ins) > expected &&
	    (count->rails + count->stand_ins != expected || count->active_rails < count->rails))
		return true;
	if (expected == count->counted)
		return count->unbound && expected == count->rails + count->unbound;
	return expected > count->rails && expected <= count->rails + count->spares + count->unbound;
}

static void review_expectation(struct health *health, struct rule_context *context,
			       const struct count *count)
{
	struct expectations expect = context->by.expect;

	if (count->counted < expect.ports)
		raise_with_names(health, context,
				 FINDING(RULE_PORTS_MISSING, NO_COUNTER, count->counted,
					 expect.gbps > 0 ? expect.gbps : UNKNOWN, expect.ports),
				 *count->names ? count->names : count->unused);
	else if (rails_fall_short(count, expect.ports))
		raise_with_names(
			health, context,
			FINDING(RULE_RAILS_MISSING, NO_COUNTER, count->active_rails, expect.ports),
			count->names);
}

/* Where no port is a rail, as when a node's only one is down, all ports stand for the rails. */
static bool lacks_active_rail(const struct health *health, const struct count *count)
{
	vec_each (item, &health->ports) {
		const struct port_health *port = *item;

		if (count->rails && port->role != PORT_ROLE_RAIL && port->role != PORT_ROLE_UNKNOWN)
			continue;
		/* One that was up has its own fault, which says more. */
		if (port->state == ATTR_UNKNOWN || port_state_is_up(port->state) ||
		    alarm_severity(&port->subject, FINDING_LINK_DOWN) == SEVERITY_FAULT)
			return false;
	}
	return true;
}

static void review_presence(struct health *health, struct rule_context *context,
			    const struct count *count)
{
	if (!health->ports.count && count->unbound)
		raise_unbound(health, context, RULE_NO_DEVICE);
	else if ((health->ports.count || count->rails) && lacks_active_rail(health, count))
		raise_with_names(health, context, FINDING(RULE_NO_ACTIVE_RAIL, NO_COUNTER, 0),
				 *count->names ? count->names : count->unused);
	else if (!health->had_ports && !context->frame->is_filtered &&
		 !(context->by.asks_for_gpus && health->gpus.count))
		alarm_raise(context, &health->host, FINDING(RULE_NOTHING_TO_WATCH, NO_COUNTER, 0));
}

void host_rules_review(struct health *health, struct rule_context *context)
{
	struct count count = { .counted = 0 };

	health->had_ports |= health->ports.count > 0;
	if (context->frame->partial)
		return;
	count_ports(health, context, &count);
	count_missing(health, context, &count);
	if (!context->frame->doubtful)
		review_presence(health, context, &count);
	if (context->by.expect.ports)
		review_expectation(health, context, &count);
	if (health->missing.count)
		raise_vanished(health, context);
	else if (count.unbound)
		raise_unbound(health, context,
			      count.unbound >= LEAST_RAIL_SET && count.unbound > count.active_rails
				      ? RULE_RAILS_UNBOUND
				      : RULE_UNBOUND);
}
