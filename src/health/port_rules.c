#include "health/port_rules.h"
#include "counters/counters.h"
#include "health/adapter_rules.h"
#include "health/counter_rules.h"
#include "util/text.h"

/* No link that is only being tried out carries this much. */
#define USED_BYTES 1000000000
#define USED_PACKETS 1000000

/* The state and a counter both tell of outages, at different times; the larger count is true. */
static void count_downs(struct rule_context *context, struct port_health *port, uint64_t *downs,
			uint64_t more, uint32_t counter)
{
	uint64_t before = MAX(port->downs_seen, port->downs_counted);
	int64_t now_ns = context->now_ns;

	*downs += more;
	if (*downs <= before)
		return;
	if (!port->recent_downs ||
	    seconds(now_ns - port->last_down_ns) > rules[RULE_LINK_FLAP].for_s) {
		port->recent_downs = 0;
		port->first_down_ns = context->sample->start_ns;
	}
	port->recent_downs += *downs - before;
	port->last_down_ns = now_ns;
	port->was_up = true;
	if (!port_health_is_physical(port))
		return;
	if (!port_is_down(port->now))
		alarm_raise(context, &port->subject,
			    FINDING(RULE_LINK_DOWNED, counter, (double)port->recent_downs));
	if (port->recent_downs > 1)
		alarm_raise(context, &port->subject,
			    FINDING(RULE_LINK_FLAP, counter, (double)port->recent_downs,
				    MAX(seconds(now_ns - port->first_down_ns), 1)));
}

/* Its totals go back to when the driver was loaded, and so to before rdmatop started. */
static bool has_carried_traffic(const struct entity_sample *port)
{
	const struct flow_value *flows = port->flows;

	if (port->bytes_source == BYTES_RDMA)
		return flows[FLOW_TX_BYTES].total + flows[FLOW_RX_BYTES].total >= USED_BYTES;
	return flows[FLOW_TX_PACKETS].total + flows[FLOW_RX_PACKETS].total >= USED_PACKETS;
}

static void follow_link(struct rule_context *context, struct port_health *port)
{
	int state = port->now->attrs[ATTR_STATE], mbps = port->now->attrs[ATTR_LINK_MBPS];
	bool up = port_is_up(port->now);

	if (state != ATTR_UNKNOWN && port->state != ATTR_UNKNOWN && state != port->state) {
		bool fell = !up && port_state_is_up(port->state);
		enum rule_id rule = up ? RULE_CAME_UP : fell ? RULE_WENT_DOWN : RULE_STATE_CHANGED;

		alarm_note(context, &port->subject, FINDING(rule, NO_COUNTER, port->state, state));
		context->link_changed = true;
		if (fell)
			count_downs(context, port, &port->downs_seen, 1, NO_COUNTER);
		if (up && port->was_up && !port_state_is_up(port->state) &&
		    port_health_is_physical(port))
			alarm_raise(
				context, &port->subject,
				FINDING(RULE_LINK_DOWNED, NO_COUNTER, (double)port->recent_downs));
	}
	if (state != ATTR_UNKNOWN)
		port->state = state;
	port->was_up |= up || has_carried_traffic(port->now);
	if (!up || mbps <= 0)
		return;
	if (port->link_mbps && mbps != port->link_mbps) {
		alarm_note(
			context, &port->subject,
			FINDING(RULE_SPEED_CHANGED, NO_COUNTER, port->link_mbps / 1e3, mbps / 1e3));
		context->link_changed = true;
	}
	port->link_mbps = mbps;
	port->best_mbps = MAX(port->best_mbps, mbps);
}

static void judge_counters(struct rule_context *context, struct port_health *port)
{
	const struct entity *entity = port->now->entity;

	for (uint32_t i = 0; i < entity->counters.count; i++) {
		const struct counter_state *own = &port->model->counters[i];
		enum rule_id rule = entity->counters.items[i].rule;

		if (!rule || !own->fresh || !port->model->values[i].known)
			continue;
		if (rule == RULE_LINK_DOWNED)
			count_downs(context, port, &port->downs_counted,
				    context->is_restored ? 0 : own->step, i);
		else
			counter_rules_judge(context, port, i);
	}
}

/* A rate is the present one only until its counter is read again, or cannot be. */
static void hold_old_rates(struct port_health *port)
{
	vec_each (alarm, &port->subject.alarms) {
		uint32_t counter = alarm->finding.counter;

		if (alarm->finding.rule < RULE_FIRST_CONDITION && !alarm->finding.is_total)
			alarm->held |= port->now->stale || counter == NO_COUNTER ||
				       port->model->counters[counter].fresh;
	}
}

static void follow_condition(const struct rule_context *context, int64_t *since_ns, bool holds)
{
	*since_ns = holds ? MIN(*since_ns, context->now_ns) : NEVER;
}

void port_rules_judge(struct rule_context *context, struct port_health *port)
{
	follow_condition(context, &port->stale_since_ns, port->now->stale);
	follow_condition(context, &port->ethtool_stuck_since_ns,
			 port->now->entity->flags & PORT_STUCK_IN_ETHTOOL);
	hold_old_rates(port);
	if (port->model->beyond_traffic) {
		follow_link(context, port);
		judge_counters(context, port);
	}
	if (port->model->reset != NO_COUNTER)
		alarm_note(context, &port->subject,
			   FINDING(RULE_COUNTER_RESET, port->model->reset, 0));
}

/* A run too short to wait out a rule still reports what has been so from its start. */
static bool has_lasted(const struct rule_context *context, const struct port_health *port,
		       int64_t since_ns, enum rule_id rule)
{
	if (since_ns == NEVER)
		return false;
	return seconds(context->now_ns - since_ns) >= rules[rule].for_s ||
	       (context->frame->last && since_ns == port->appeared_ns &&
		!context->sample->baseline);
}

/* Returns a counter that stands for the failure, or NO_COUNTER if the port can be read. */
static uint32_t find_failure(const struct port_health *port, unsigned int *failing)
{
	const struct entity *entity = port->now->entity;
	uint32_t traffic = NO_COUNTER, driver = NO_COUNTER;
	bool driver_works = false;

	for (uint32_t i = 0; i < entity->counters.count; i++) {
		const struct counter *counter = &entity->counters.items[i];
		bool fails = port->model->counters[i].failing;

		*failing += fails;
		if (fails && role_is_flow(counter->role) &&
		    port->role != PORT_ROLE_FABRIC_MANAGER &&
		    !port->now->flows[role_flow(counter->role)].known)
			traffic = MIN(traffic, i);
		if (counter->origin == ORIGIN_HW && fails)
			driver = MIN(driver, i);
		driver_works |= counter->origin == ORIGIN_HW && port->model->values[i].known;
	}
	return traffic != NO_COUNTER || driver_works ? traffic : driver;
}

static bool lacks_its_models_counters(const struct rule_context *context,
				      const struct entity *entity)
{
	vec_each (other, &context->sample->ports)
		if (other->entity->peer_group == entity->peer_group &&
		    !port_counters_hidden(other->entity))
			return !(entity->flags & PORT_IS_VIRTUAL);
	return false;
}

/* One finding names every counter that is stuck. */
static void review_saturation(struct rule_context *context, struct port_health *port)
{
	const struct entity *entity = port->now->entity;
	struct finding finding = { .rule = RULE_NONE };

	for (uint32_t i = 0; i < entity->counters.count; i++) {
		if (!port->model->values[i].known || !port->model->values[i].saturated)
			continue;
		if (finding.rule == RULE_NONE)
			finding = FINDING(RULE_SATURATED, i, (double)port->model->values[i].value);
		else
			text_add_to_list(finding.names, sizeof(finding.names),
					 entity->counters.items[i].key);
	}
	if (finding.rule != RULE_NONE)
		alarm_raise(context, &port->subject, finding);
}

/* A port that is down may have no counters, whatever reads it. */
static void review_metrics(struct rule_context *context, struct port_health *port)
{
	const char *missing = entity_fact(port->now->entity, FACT_MISSING_METRICS);
	struct finding finding;

	if (!missing || port_is_down(port->now) || !port_health_is_physical(port))
		return;
	finding = FINDING(RULE_METRICS_MISSING, NO_COUNTER, 0);
	text_copy(finding.names, sizeof(finding.names), missing);
	alarm_raise(context, &port->subject, finding);
}

static void review_readability(struct rule_context *context, struct port_health *port)
{
	const struct entity *entity = port->now->entity;
	int64_t now_ns = context->now_ns;
	unsigned int failing = 0;
	uint32_t failure = find_failure(port, &failing);

	if (port_is_down(port->now) || context->frame->doubtful ||
	    port->role == PORT_ROLE_REPRESENTOR || (entity->flags & PORT_HAS_NO_PMA))
		failure = NO_COUNTER;
	follow_condition(context, &port->failing_since_ns, failure != NO_COUNTER);
	follow_condition(context, &port->stateless_since_ns,
			 port->now->attrs[ATTR_STATE] == ATTR_UNKNOWN);
	if (has_lasted(context, port, port->stale_since_ns, RULE_STUCK))
		alarm_raise(
			context, &port->subject,
			FINDING(RULE_STUCK, NO_COUNTER, seconds(now_ns - port->stale_since_ns)));
	else if (has_lasted(context, port, port->failing_since_ns, RULE_FAILING))
		alarm_raise(context, &port->subject, FINDING(RULE_FAILING, failure, failing));
	else if (has_lasted(context, port, port->ethtool_stuck_since_ns, RULE_STUCK_IN_ETHTOOL))
		alarm_raise(context, &port->subject,
			    FINDING(RULE_STUCK_IN_ETHTOOL, NO_COUNTER,
				    seconds(now_ns - port->ethtool_stuck_since_ns)));
	else if ((port->state == ATTR_UNKNOWN ||
		  has_lasted(context, port, port->stateless_since_ns, RULE_STATE_UNREAD)) &&
		 !context->sample->baseline && !context->frame->doubtful &&
		 (entity->traits & TRAIT_LOCK_FREE_QUERY) && port_health_is_physical(port))
		alarm_raise(context, &port->subject, FINDING(RULE_STATE_UNREAD, NO_COUNTER, 0));
	else if (port->role == PORT_ROLE_FABRIC_MANAGER && !port->now->flows[FLOW_TX_BYTES].known)
		alarm_raise(context, &port->subject, FINDING(RULE_REFUSED, NO_COUNTER, 0));
	if (entity->flags & PORT_HAS_NO_PMA)
		alarm_raise(context, &port->subject, FINDING(RULE_NO_PMA, NO_COUNTER, 0));
	/* A virtual function has no such counters to withhold. */
	if ((entity->flags & PORT_LACKS_ETHTOOL) && !(entity->flags & PORT_IS_VIRTUAL))
		alarm_raise(context, &port->subject, FINDING(RULE_LACKS_ETHTOOL, NO_COUNTER, 0));
	if (port_counters_hidden(entity))
		alarm_raise(context, &port->subject,
			    FINDING(lacks_its_models_counters(context, entity)
					    ? RULE_COUNTERS_MISSING
					    : RULE_HIDDEN,
				    NO_COUNTER, 0));
	review_saturation(context, port);
}

static void review_speed(struct rule_context *context, struct port_health *port, double expect_gbps)
{
	const int *attrs = port->now->attrs;
	double link_gbps = port_link_gbps(port->now), best_gbps = port->best_mbps / 1e3;
	bool is_infiniband = text_same(port->now->entity->text[PORT_LINK_LAYER], "InfiniBand");

	if (link_gbps < expect_gbps)
		alarm_raise(context, &port->subject,
			    FINDING(RULE_SLOWER_THAN_EXPECTED, NO_COUNTER, link_gbps, expect_gbps));
	else if (expect_gbps > 0 && isnan(link_gbps))
		alarm_raise(context, &port->subject,
			    FINDING(is_infiniband ? RULE_SPEED_UNREAD : RULE_SPEED_UNKNOWN,
				    NO_COUNTER, expect_gbps));
	else if (port_health_is_physical(port) && attrs[ATTR_BOND_MEMBERS_DOWN] <= 0 &&
		 link_gbps < best_gbps * rules[RULE_SLOWER_THAN_BEFORE].ratio)
		alarm_raise(context, &port->subject,
			    FINDING(RULE_SLOWER_THAN_BEFORE, NO_COUNTER, link_gbps, best_gbps,
				    attrs[ATTR_LANES] > 0 ? attrs[ATTR_LANES] : UNKNOWN));
	else if (is_infiniband && attrs[ATTR_LANES] == 1 &&
		 port_health_role(port) == PORT_ROLE_RAIL)
		alarm_raise(context, &port->subject, FINDING(RULE_ONE_LANE, NO_COUNTER, link_gbps));
}

static void review_state(struct rule_context *context, struct port_health *port)
{
	bool is_down = port->state != ATTR_UNKNOWN && !port_state_is_up(port->state);
	double twins = port->place.active_peers > 1 ? port->place.active_peers : UNKNOWN;
	bool is_rail = port->role == PORT_ROLE_RAIL;
	bool is_inactive = is_down && !port->was_up && port_health_has_carrier(port) &&
			   port_health_is_physical(port) &&
			   (is_rail || !(port->now->entity->traits & TRAIT_ETHERNET));

	follow_condition(context, &port->inactive_since_ns, is_inactive);
	if (is_down && port->was_up)
		alarm_raise(
			context, &port->subject,
			FINDING(port_health_is_physical(port) ? RULE_LINK_DOWN : RULE_FUNCTION_DOWN,
				NO_COUNTER, port->state));
	else if (has_lasted(context, port, port->inactive_since_ns, RULE_INACTIVE))
		alarm_raise(context, &port->subject,
			    FINDING(RULE_INACTIVE, NO_COUNTER, port->state));
	else if (is_down && !is_inactive && is_rail)
		alarm_raise(context, &port->subject, FINDING(RULE_RAIL_DOWN, NO_COUNTER, twins));
	else if (is_down && !is_inactive && port_health_is_physical(port) &&
		 port->place.could_be_cabled && twins >= 3)
		alarm_raise(context, &port->subject, FINDING(RULE_SPARE_DOWN, NO_COUNTER, twins));
}

/* The counters of one kind may repeat each other, so the highest stands for them. */
static void sum_up_errors(struct port_health *port)
{
	static const enum rule_id kinds_of_error[ERROR_TOTAL_COUNT] = {
		[TOTAL_LINK_DOWNS] = RULE_LINK_DOWNED,
		[TOTAL_RETRAININGS] = RULE_RETRAINED,
		[TOTAL_BIT_ERRORS] = RULE_BIT_ERRORS,
		[TOTAL_PACKET_ERRORS] = RULE_LINK_ERRORS,
		[TOTAL_PCIE_ERRORS] = RULE_PCIE_ERRORS,
		[TOTAL_PCIE_CORRECTIONS] = RULE_PCIE_CORRECTED,
	};
	const struct entity *entity = port->now->entity;

	array_each (total, port->error_totals)
		*total = UNKNOWN;
	for (uint32_t i = 0; i < entity->counters.count; i++) {
		if (!entity->counters.items[i].rule || !port->model->values[i].known ||
		    entity->counters.items[i].origin == ORIGIN_NEIGHBOR)
			continue;
		for (enum error_total kind = 0; kind < ERROR_TOTAL_COUNT; kind++)
			if (entity->counters.items[i].rule == kinds_of_error[kind])
				port->error_totals[kind] =
					fmax(port->error_totals[kind],
					     (double)port->model->values[i].value);
	}
}

void port_rules_review(struct rule_context *context, struct port_health *port)
{
	/* Both have told of the last outage by now, and one's lead would hide the other's next. */
	if (!alarm_severity(&port->subject, FINDING_LINK_DOWN) && port_is_up(port->now) &&
	    seconds(context->now_ns - port->last_down_ns) > 60)
		port->downs_seen = port->downs_counted = 0;
	review_state(context, port);
	if (port_is_up(port->now) && port_counts_in_totals(port->now->entity) &&
	    port->role != PORT_ROLE_FABRIC_MANAGER)
		review_speed(context, port,
			     !context->by.expect.ports || port_health_role(port) == PORT_ROLE_RAIL
				     ? context->by.expect.gbps
				     : 0);
	adapter_rules_review(context, port);
	counter_rules_review(context, port);
	sum_up_errors(port);
	review_readability(context, port);
	review_metrics(context, port);
}
