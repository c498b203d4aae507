#include "health/counter_rules.h"

/*
 * A counter is judged over a window of at least the first. It restarts whenever the host's clock
 * passes a multiple of the second, so that the figures do not depend on where a reader entered.
 */
#define LEAST_WINDOW_S 1.0
#define WINDOW_NS (3 * NS_PER_S)

/* An alarm that stands is kept by this part of its thresholds. */
#define HYSTERESIS 0.5

/* A flow is steady once it is this far ahead of what is allowed, and was no single burst. */
#define STEADY_LEAST_ERRORS 5
#define STEADY_LEAST_PRODUCT 15 /* of those errors and the reads that saw some */
#define STEADY_READ_S 30.0	/* a longer window counts as several reads */
#define LONGEST_HOLD_S 90
#define SAME_READ_NS (500 * NS_PER_MS)

/* A QP gives up after seven retries at most, and most applications ask for as many. */
#define LEAST_TIMEOUTS 5
#define LONGEST_TOTAL_S 3600
#define TIMEOUTS_LAST_NS (30 * NS_PER_S)

static struct window *window_of(const struct port_health *port, uint32_t index)
{
	return &port->windows[port->now->entity->counters.items[index].judged];
}

static void restart_window(struct port_health *port, uint32_t index)
{
	const struct counter_value *values = port->model->values;
	const struct flow_value *flows = port->now->flows;
	uint32_t minus = port->now->entity->counters.items[index].minus;

	*window_of(port, index) = (struct window){
		.read_ns = port->model->counters[index].rate.read_ns,
		.rise = values[index].rise,
		.minus_rise = minus == NO_COUNTER ? 0 : values[minus].rise,
		.packets = { flows[FLOW_TX_PACKETS].rise, flows[FLOW_RX_PACKETS].rise },
	};
}

static struct rise rise_in_window(const struct port_health *port, uint32_t index)
{
	const struct flow_value *tx = &port->now->flows[FLOW_TX_PACKETS];
	const struct flow_value *rx = &port->now->flows[FLOW_RX_PACKETS];
	const struct counter_value *values = port->model->values;
	const struct window *window = window_of(port, index);
	uint32_t minus = port->now->entity->counters.items[index].minus;

	return (struct rise){
		.errors = (double)(values[index].rise - window->rise),
		.flushed =
			minus == NO_COUNTER ? 0 : (double)(values[minus].rise - window->minus_rise),
		.packets = isnan(tx->per_s + rx->per_s)
				   ? UNKNOWN
				   : (double)MAX(tx->rise - window->packets[0],
						 rx->rise - window->packets[1]),
		.span_s = seconds(port->model->counters[index].rate.read_ns - window->read_ns),
	};
}

static enum severity severity_of(const struct rule *rule, double per_s, double share, double slack)
{
	bool over_share =
		isnan(share) ? per_s >= rule->blind_per_s * slack : share >= rule->share * slack;

	if (per_s >= rule->per_s * slack && over_share)
		return rule->severity;
	return per_s >= rule->info_per_s * slack ? SEVERITY_INFO : SEVERITY_NONE;
}

/* A leaky bucket. Returns the errors' mean rate if they are a steady flow, and otherwise 0. */
static double follow_flow(struct error_flow *flow, const struct rule *rule, double errors,
			  double span_s, int64_t now_ns)
{
	double allowed_per_s = rule->steady_per_hour / 3600;
	double quiet_s = MAX(seconds(now_ns - flow->last_ns) - span_s, 0);

	flow->excess -= allowed_per_s * quiet_s;
	if (flow->excess <= 0)
		*flow = (struct error_flow){ .first_ns = now_ns - (int64_t)(span_s * 1e9) };
	if (!flow->reads || now_ns - flow->last_ns >= SAME_READ_NS) {
		flow->reads += MAX(span_s / STEADY_READ_S, 1);
		flow->excess -= allowed_per_s * span_s;
	}
	flow->excess += errors;
	flow->errors += errors;
	flow->last_ns = now_ns;
	if (flow->reads < 2 || flow->excess < STEADY_LEAST_ERRORS ||
	    flow->reads * flow->excess < STEADY_LEAST_PRODUCT)
		return 0;
	/* So that a burst long ago does not make every later stray error a warning. */
	flow->excess = MIN(flow->excess, STEADY_LEAST_PRODUCT);
	return flow->errors / seconds(now_ns - flow->first_ns);
}

static bool is_steady(struct rule_context *context, struct port_health *port, uint32_t index,
		      struct rise rise, double *per_s)
{
	enum rule_id id = port->now->entity->counters.items[index].rule;
	double errors = (double)port->model->counters[index].step,
	       own_per_s = port->model->values[index].per_s;
	double steady_per_s;

	if (!(rules[id].steady_per_hour > 0))
		return false;
	if (rise.is_total)
		return rise.errors >=
		       STEADY_LEAST_ERRORS + rules[id].steady_per_hour * rise.span_s / 3600;
	steady_per_s =
		follow_flow(&port->flows[id == RULE_PCIE_CORRECTED], &rules[id], errors,
			    own_per_s > 0 ? errors / own_per_s : rise.span_s, context->now_ns);
	/* A faster flow is mostly another counter's, which then speaks for itself. */
	if (steady_per_s > 0 && MAX(*per_s, steady_per_s) < rules[id].per_s)
		*per_s = steady_per_s;
	return steady_per_s > 0;
}

static void note_signs_of_dead_qps(const struct rule_context *context, struct port_health *port,
				   uint32_t index, struct rise rise, const struct finding *finding)
{
	const struct counter *counter = &port->now->entity->counters.items[index];

	if (counter->flags & COUNTER_TIMEOUT) {
		if (rise.is_total || context->now_ns - port->timeout_ns > TIMEOUTS_LAST_NS)
			port->timeouts = 0;
		port->timeouts +=
			rise.is_total ? rise.errors : (double)port->model->counters[index].step;
		port->timeout_ns = context->now_ns;
	}
	if (counter->flags & COUNTER_FAILED_REQUEST) {
		port->failed_requests = rise.errors;
		port->failed_request_counter = index;
	}
	if (finding->rule == RULE_RETRIES_EXCEEDED)
		port->retries_exceeded_ns = context->now_ns;
}

void counter_rules_judge_rise(struct rule_context *context, struct port_health *port,
			      uint32_t index, struct rise rise)
{
	const struct counter *counter = &port->now->entity->counters.items[index];
	const struct rule *rule = &rules[counter->rule];
	bool stands = alarm_severity(&port->subject, rule->id) >= rule->severity;
	double scale = rule->of_link ? 1 / (port->link_mbps * 1e6) : 1, share, per_s, window_s;
	bool steady;
	struct finding finding = { .rule = counter->rule,
				   .counter = index,
				   .is_total = rise.is_total };

	rise.errors -= rise.flushed;
	if (rise.errors <= 0 || rise.span_s <= 0 || !isfinite(scale))
		return;
	per_s = rise.errors / rise.span_s * scale;
	share = rise.packets > rise.errors || isnan(rise.packets) ? rise.errors / rise.packets : 1;
	/* A total does not tell when its errors came, and a mean over a long job would hide a
	 * storm. */
	window_s =
		rise.is_total && rule->storm_s > 0 ? MIN(rise.span_s, rule->storm_s) : rise.span_s;
	finding.severity = severity_of(rule, rise.errors / MAX(window_s, LEAST_WINDOW_S) * scale,
				       share * rise.span_s / window_s, stands ? HYSTERESIS : 1);
	steady = !(counter->flags & COUNTER_UNPROVEN) &&
		 is_steady(context, port, index, rise, &per_s);
	if (steady)
		finding.severity = rule->severity;
	/* The two counters are not read at one instant, so their difference is rough. */
	if (rise.flushed > rise.errors || (counter->flags & COUNTER_UNPROVEN))
		finding.severity = MIN(finding.severity, SEVERITY_INFO);
	if (rule->id == FINDING_LINK_DOWN && !port_health_is_physical(port))
		finding.severity = SEVERITY_INFO;
	finding.evidence[0] = rise.is_total || rule->counts
				      ? rise.errors
				      : per_s * (rule->unit > 0 ? rule->unit : 1);
	finding.evidence[1] = rise.is_total		   ? rise.span_s
			      : rise.packets > rise.errors ? share
							   : UNKNOWN;
	note_signs_of_dead_qps(context, port, index, rise, &finding);
	/* The next error of a slow flow is a while in coming. */
	if (finding.severity)
		alarm_raise_for(context, &port->subject, finding,
				steady ? MAX(rule->hold_s, MIN(3 / per_s, LONGEST_HOLD_S))
				       : rule->hold_s);
}

void counter_rules_judge(struct rule_context *context, struct port_health *port, uint32_t index)
{
	const struct counter_state *own = &port->model->counters[index];
	const struct window *window = window_of(port, index);

	if (own->step && !context->is_restored)
		counter_rules_judge_rise(context, port, index, rise_in_window(port, index));
	/* An empty window restarts too, so that quiet time does not dilute an onset. */
	if (window->rise == port->model->values[index].rise || own->lost || !own->rate.compared ||
	    (own->rate.read_ns / WINDOW_NS != window->read_ns / WINDOW_NS &&
	     seconds(own->rate.read_ns - window->read_ns) >= LEAST_WINDOW_S))
		restart_window(port, index);
}

static bool counts_retries_exceeded(const struct entity *entity)
{
	vec_each (counter, &entity->counters)
		if (counter->rule == RULE_RETRIES_EXCEEDED)
			return true;
	return false;
}

/* Damage that another link did is no symptom of this one, nor is an error hours apart. */
static bool has_bad_link(const struct subject *subject)
{
	vec_each (alarm, &subject->alarms) {
		const struct finding *finding = &alarm->finding;
		bool is_recent = !finding->is_total || finding->evidence[1] <= LONGEST_TOTAL_S;

		if (finding->severity > SEVERITY_INFO &&
		    (finding_id(finding) == FINDING_LINK_DOWN ||
		     finding_id(finding) == FINDING_LINK_FLAP ||
		     (finding_id(finding) == FINDING_LINK_ERRORS &&
		      finding->rule != RULE_LINK_ERRORS && is_recent)))
			return true;
	}
	return false;
}

void counter_rules_review(struct rule_context *context, struct port_health *port)
{
	const struct entity *entity = port->now->entity;

	if (port->failed_requests > 0 && port->timeouts >= LEAST_TIMEOUTS &&
	    context->now_ns - port->timeout_ns <= TIMEOUTS_LAST_NS &&
	    port->failed_request_counter < entity->counters.count &&
	    !counts_retries_exceeded(entity)) {
		alarm_raise(context, &port->subject,
			    FINDING(RULE_TIMED_OUT, port->failed_request_counter,
				    port->failed_requests, port->timeouts));
		port->retries_exceeded_ns = context->now_ns;
	}
	port->failed_requests = 0;
	if (port->retries_exceeded_ns && has_bad_link(&port->subject) &&
	    seconds(context->now_ns - port->retries_exceeded_ns) <=
		    rules[RULE_RETRIES_EXCEEDED].hold_s)
		alarm_raise(context, &port->subject,
			    FINDING(RULE_RETRIES_ON_BAD_LINK, NO_COUNTER, 0));
}
