#include "health/host_rules.h"
#include "health/roles.h"
#include "health/usual.h"
#include "util/text.h"

#include <stdio.h>

/* Speeds that are a rounding apart are the same. */
#define SLOWER_BELOW 0.95

/* States are read once a second, and the hosts' clocks differ. */
#define SETTLE_NS (3 * NS_PER_S)

struct count {
	unsigned int counted;		  /* for --expect-ports */
	unsigned int rails, active_rails; /* the first with those that are down or have vanished */
	unsigned int spares, unbound;	  /* which could be rails too */
	unsigned int stand_ins;		  /* active ports of another model that could be rails */
	unsigned int compared; /* with other hosts: active rails, before traffic has demoted any */
	double rails_gbps;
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
		if (context->by.since && gone->was_rail)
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

static bool is_same_port(const struct entity *a, const struct entity *b)
{
	if (a->text[PORT_PCI_ADDRESS] && b->text[PORT_PCI_ADDRESS])
		return a->number == b->number &&
		       !strcmp(a->text[PORT_PCI_ADDRESS], b->text[PORT_PCI_ADDRESS]);
	return !strcmp(a->label, b->label);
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
			stays &= !is_same_port(gone->entity, (*port)->now->entity);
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
		if (port->role == PORT_ROLE_RAIL &&
		    (is_active(port) || port->state == ATTR_UNKNOWN)) {
			count->active_rails += role == PORT_ROLE_RAIL;
			count->compared++;
			count->rails_gbps += port->link_mbps ? port->link_mbps / 1e3 : UNKNOWN;
		}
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

static bool has_active(const struct health *health, const struct entity *like, bool by_address)
{
	vec_each (item, &health->ports) {
		const struct entity *own = (*item)->now->entity;

		if (is_active(*item) &&
		    (by_address ? is_same_port(own, like) : !strcmp(own->label, like->label)))
			return true;
	}
	return false;
}

/* The kernel numbers devices as it finds them, so after a missing one the names may have moved. */
static void name_lacking(const struct health *health, const struct rule_context *context,
			 unsigned int lacking, char names[NAME_LIST_SIZE])
{
	for (int by_address = 1; by_address >= 0; by_address--) {
		unsigned int found = 0;

		*names = '\0';
		vec_each (usual, &context->by.usual->ports) {
			const struct entity *like = usual->entity;
			char name[NAME_LIST_SIZE];

			if (usual->model != context->peer_hosts->model ||
			    2 * usual->as_rail < context->peer_hosts->hosts ||
			    has_active(health, like, by_address))
				continue;
			snprintf(name, sizeof(name),
				 has_active(health, like, false) ? "the others' %s at %s" : "%s",
				 like->label, like->text[PORT_PCI_ADDRESS]);
			text_add_to_list(names, NAME_LIST_SIZE, name);
			found++;
		}
		if (found == lacking)
			return;
	}
	*names = '\0';
}

static void follow_changes(struct health *health, const struct rule_context *context)
{
	struct comparison before = health->comparison, *now = &health->comparison;

	now->own_mbps = 0;
	now->own_ports = 0;
	vec_each (port, &health->ports) {
		now->own_ports += is_active(*port);
		now->own_mbps += is_active(*port) ? (*port)->link_mbps : 0;
	}
	if (context->peer_hosts && !context->sample->baseline) {
		now->usual_rails = context->peer_hosts->most_rails;
		now->usual_gbps = fmax(context->peer_hosts->gbps, 0);
	}
	if ((health->started &&
	     (now->own_ports != before.own_ports || now->own_mbps != before.own_mbps)) ||
	    (before.usual_rails &&
	     (now->usual_rails != before.usual_rails || now->usual_gbps != before.usual_gbps)))
		now->settles_ns = context->frame->position_ns + SETTLE_NS;
}

/* What befalls all hosts at once shows on one of them first, which is no difference. */
static bool may_compare(const struct health *health, const struct rule_context *context)
{
	return context->peer_hosts && !context->sample->baseline &&
	       (context->peer_hosts->position_ns >= health->comparison.settles_ns ||
		!health->comparison.settles_ns ||
		alarm_severity(&health->host, FINDING_HOST_DIFFERS) >= SEVERITY_WARNING);
}

static void compare_with_others(struct health *health, struct rule_context *context,
				const struct count *count)
{
	const struct usual_host *like = context->peer_hosts;
	char slow[NAME_LIST_SIZE] = "", lacking[NAME_LIST_SIZE], firmware[NAME_LIST_SIZE] = "";

	vec_each (item, &health->ports) {
		const struct entity *entity = (*item)->now->entity;
		const struct usual_port *usual = usual_for_port(context->by.usual, like, entity);

		if ((*item)->role == PORT_ROLE_UNKNOWN)
			return;
		if (!usual || !usual->as_rail)
			continue;
		if (port_link_gbps((*item)->now) * 1e3 < usual->mbps * SLOWER_BELOW)
			text_add_to_list(slow, sizeof(slow), entity->label);
		if (*firmware || 2 * usual->with_firmware <= usual->hosts ||
		    usual->entity->peer_group != entity->peer_group ||
		    !entity->text[PORT_FIRMWARE] || !usual->entity->text[PORT_FIRMWARE] ||
		    text_same(usual->entity->text[PORT_FIRMWARE], entity->text[PORT_FIRMWARE]))
			continue;
		snprintf(firmware, sizeof(firmware),
			 "%.40s has firmware %.24s, and most other hosts %.24s", entity->label,
			 entity->text[PORT_FIRMWARE], usual->entity->text[PORT_FIRMWARE]);
	}
	if (count->compared < like->most_rails) {
		name_lacking(health, context, like->most_rails - count->compared, lacking);
		raise_with_names(
			health, context,
			FINDING(RULE_FEWER_RAILS, NO_COUNTER, count->compared, like->most_rails),
			lacking);
	} else if (count->rails_gbps < like->gbps - (1 - SLOWER_BELOW) * like->gbps / like->rails) {
		raise_with_names(
			health, context,
			FINDING(RULE_SLOWER_RAILS, NO_COUNTER, count->rails_gbps, like->gbps),
			slow);
	} else if (*firmware) {
		raise_with_names(health, context, FINDING(RULE_OTHER_FIRMWARE, NO_COUNTER, 0),
				 firmware);
	}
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
		raise_unbound(health, context, RULE_UNBOUND);
	follow_changes(health, context);
	if (may_compare(health, context))
		compare_with_others(health, context, &count);
}
