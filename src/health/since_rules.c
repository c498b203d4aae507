#include "health/since_rules.h"
#include "health/counter_rules.h"
#include "health/host_rules.h"
#include "util/text.h"

#include <stdio.h>

/* The two clocks part by this much only over a reboot, or when the wall clock is set. */
#define MOST_DRIFT_NS (30 * NS_PER_S)

static const struct entity_sample *find(const struct sample *sample, const struct entity *like)
{
	vec_each (port, &sample->ports)
		if (!strcmp(port->entity->label, like->label))
			return port;
	return NULL;
}

static void raise_unknown(struct rule_context *context, struct subject *subject, const char *why)
{
	struct finding finding = FINDING(RULE_SINCE_UNKNOWN, NO_COUNTER, 0);

	text_copy(finding.names, sizeof(finding.names), why);
	alarm_raise(context, subject, finding);
}

/* UNKNOWN if either value is, and -1 after a reset. */
static double rise_of(const struct rule_context *context, const struct port_health *port,
		      const struct entity_sample *then, uint32_t index)
{
	const struct entity *entity = port->now->entity;
	uint32_t before = entity_same_counter(entity, index, then->entity);

	if (before == NO_COUNTER || !then->counters[before].known ||
	    !port->model->values[index].known)
		return UNKNOWN;
	return rate_rise_between(&entity->counters.items[index], then->counters[before].value,
				 port->model->values[index].value,
				 MAX(context->frame->time_ns - context->by.since->end_ns, 1));
}

static bool may_hide_outages(const struct port_health *port, const struct entity_sample *then,
			     uint32_t index)
{
	const struct counter_value *now = &port->model->values[index];
	uint32_t before = entity_same_counter(port->now->entity, index, then->entity);

	return port->role == PORT_ROLE_RAIL &&
	       (now->saturated ||
		now->known != (before != NO_COUNTER && then->counters[before].known));
}

static double packets_since(const struct port_health *port, const struct entity_sample *then)
{
	double most = UNKNOWN;

	array_each (flow, packet_flows) {
		const struct flow_value *now = &port->now->flows[*flow],
					*before = &then->flows[*flow];

		if (now->known && before->known && now->total >= before->total)
			most = fmax(most, (double)(now->total - before->total));
	}
	return most;
}

static void compare_port(struct rule_context *context, struct port_health *port,
			 const struct entity_sample *then)
{
	const struct entity *entity = port->now->entity;
	struct rise rise = { .packets = packets_since(port, then),
			     .span_s = seconds(context->frame->time_ns - context->by.since->end_ns),
			     .is_total = true };
	char why[NAME_LIST_SIZE] = "";

	port->was_up |= port_is_up(then);
	if (port_is_up(then))
		port->best_mbps = MAX(port->best_mbps, then->attrs[ATTR_LINK_MBPS]);
	for (uint32_t i = 0; then->counters && i < entity->counters.count; i++) {
		const struct counter *counter = &entity->counters.items[i];

		if (!counter->rule && !role_is_flow(counter->role))
			continue;
		rise.errors = rise_of(context, port, then, i);
		rise.flushed = fmax(rise_of(context, port, then, counter->minus), 0);
		/* Narrow traffic counters wrap many times in a job. */
		if (rise.errors < 0 &&
		    (counter->rule || counter->bits == 64 || (counter->flags & COUNTER_SATURATES)))
			snprintf(why, sizeof(why), "%.80s has been reset", counter->key);
		else if (counter->rule == RULE_LINK_DOWNED && may_hide_outages(port, then, i))
			snprintf(why, sizeof(why),
				 "%.60s is stuck at its maximum, or was not read both times",
				 counter->key);
		if (counter->rule && rise.errors > 0)
			counter_rules_judge_rise(context, port, i, rise);
	}
	if (*why)
		raise_unknown(context, &port->subject, why);
}

/* Or NULL. */
static const char *obstacle(const struct rule_context *context)
{
	const struct sample *then = context->by.since;
	int64_t passed_ns = context->frame->time_ns - then->end_ns;

	if (!*then->host.name || then->problem)
		return "the recording does not end with a sample of this host";
	if (context->frame->wall_ns < then->end_wall_ns)
		return "the recording ends later than this";
	if (passed_ns < 0 ||
	    llabs(context->frame->wall_ns - then->end_wall_ns - passed_ns) > MOST_DRIFT_NS)
		return "the host has rebooted, or its clock was set";
	return NULL;
}

static const struct entity_sample *find_gpu(const struct sample *sample, const char *address)
{
	vec_each (gpu, &sample->gpus)
		if (address && text_same(gpu->entity->text[PORT_PCI_ADDRESS], address))
			return gpu;
	return NULL;
}

static double figure_then(const struct gpu_figures *then, const struct counter *counter)
{
	vec_each (link, &then->links)
		if (counter->def->of_link && link->number == counter->link)
			return link->of[counter->def->figure];
	return counter->def->of_link ? UNKNOWN : then->of[counter->def->figure];
}

/* A GPU is often reset between two jobs, so a total that has fallen is no unknown. */
static void compare_gpu(struct rule_context *context, struct port_health *gpu,
			const struct entity_sample *then)
{
	const struct entity *entity = gpu->now->entity;
	struct rise rise = { .packets = UNKNOWN,
			     .span_s = seconds(context->frame->time_ns - context->by.since->end_ns),
			     .is_total = true };

	for (uint32_t i = 0; i < entity->counters.count; i++) {
		const struct counter *counter = &entity->counters.items[i];

		if (!counter->rule || counter->origin != ORIGIN_GPU || !gpu->model->values[i].known)
			continue;
		rise.errors = (double)gpu->model->values[i].value - figure_then(then->gpu, counter);
		if (rise.errors > 0)
			counter_rules_judge_rise(context, gpu, i, rise);
	}
}

/* The GPUs after one that has gone are numbered anew, so only their addresses tell them apart. */
static void find_vanished_gpus(struct health *health, struct rule_context *context)
{
	struct finding finding = FINDING(RULE_GPUS_VANISHED, NO_COUNTER, 0);

	vec_each (then, &context->by.since->gpus) {
		const char *address = then->entity->text[PORT_PCI_ADDRESS];

		if (address && !find_gpu(context->sample, address))
			text_add_to_list(finding.names, sizeof(finding.names), address);
	}
	if (*finding.names)
		alarm_raise(context, &health->host, finding);
}

void since_rules_review(struct health *health, struct rule_context *context)
{
	if (!health->started) {
		vec_each (then, &context->by.since->ports)
			if (port_is_up(then) && !find(context->sample, then->entity) &&
			    (then->role == PORT_ROLE_RAIL || then->role == PORT_ROLE_OTHER))
				host_rules_miss(health, context, then->entity,
						then->role == PORT_ROLE_RAIL);
	}
	if (context->by.asks_for_gpus)
		find_vanished_gpus(health, context);
	if (obstacle(context)) {
		raise_unknown(context, &health->host, obstacle(context));
		return;
	}
	vec_each (gpu, &health->gpus) {
		const struct entity_sample *then =
			find_gpu(context->by.since, (*gpu)->now->entity->text[PORT_PCI_ADDRESS]);

		if (then)
			compare_gpu(context, *gpu, then);
	}
	vec_each (item, &health->ports) {
		struct port_health *port = *item;
		const struct entity_sample *then = find(context->by.since, port->now->entity);

		if (then && !then->stale)
			compare_port(context, port, then);
		else if (port->role == PORT_ROLE_RAIL)
			raise_unknown(context, &port->subject,
				      "the recording has no reading of this port");
	}
}
