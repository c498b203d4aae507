#include "health/health.h"
#include "health/cable_rules.h"
#include "health/gpu_rules.h"
#include "health/host_rules.h"
#include "health/peer_rules.h"
#include "health/port_rules.h"
#include "health/roles.h"
#include "health/since_rules.h"
#include "health/usual.h"
#include "model/cadence.h"
#include "util/text.h"

/* What is done for each kind after every frame, and about once a second. */
static const struct {
	void (*judge)(struct rule_context *context, struct port_health *port);
	void (*review)(struct rule_context *context, struct port_health *port);
	bool comes_with_wants; /* so that it appears or goes is no event */
} rules_of_kind[KIND_COUNT] = {
	[KIND_PORT] = { port_rules_judge, port_rules_review },
	[KIND_GPU] = { gpu_rules_judge, gpu_rules_review, true },
};

static void free_port(struct port_health *port)
{
	if (!port)
		return;
	entity_unref(port->subject.entity);
	entity_unref(port->nearest);
	vec_free(&port->subject.alarms);
	free(port->windows);
	free(port);
}

void health_free(struct health *health)
{
	vec_each (port, &health->by_handle)
		free_port(*port);
	vec_each (gone, &health->missing)
		entity_unref(gone->entity);
	vec_free(&health->missing);
	vec_free(&health->by_handle);
	vec_free(&health->sorted);
	strings_free(&health->said);
	comparison_free(&health->comparison);
	array_each (list, health->entities)
		vec_free(list);
	vec_each (alarm, &health->host.alarms)
		job_verdict_unref(alarm->finding.job);
	vec_free(&health->host.alarms);
	*health = (struct health){ .started = false };
}

int health_end(struct health *health, const struct frame *frame, const struct standards *by,
	       struct sample *sample)
{
	struct rule_context context = { frame, sample, *by };

	array_each (list, health->entities)
		vec_each (port, list)
			alarms_expire(&context, &(*port)->subject, NEVER);
	alarms_expire(&context, &health->host, NEVER);
	health_free(health);
	return context.failed ? -ENOMEM : 0;
}

static void note_removal(struct health *health, struct rule_context *context,
			 struct port_health *port)
{
	/* The next recording may only have been made of other ports. */
	bool vanished = context->frame->file == health->file && !context->frame->partial &&
			port_health_is_physical(port);

	/* A guest's lone Ethernet function is taken away and given back as a matter of routine. */
	if ((port->subject.entity->flags & PORT_IS_VIRTUAL) && !port->has_peers)
		vanished = false;

	alarms_expire(context, &port->subject, NEVER);
	if (rules_of_kind[port->subject.entity->kind].comes_with_wants)
		return;
	alarm_note(context, &port->subject, FINDING(RULE_PORT_REMOVED, NO_COUNTER, 0));
	/* The last state that was read: reads fail before the listing shows it gone. */
	if (vanished && port_state_is_up(port->state))
		host_rules_miss(health, context, port->subject.entity,
				port_health_role(port) == PORT_ROLE_RAIL);
}

static void drop_removed(struct health *health, struct rule_context *context,
			 const struct model *model)
{
	for (size_t handle = 0; handle < health->by_handle.count; handle++) {
		const struct entity_state *state = model->by_handle.items[handle];
		struct port_health *port = health->by_handle.items[handle];

		if (!port || (state && state->now.serial == port->serial))
			continue;
		if (port->subject.entity)
			note_removal(health, context, port);
		free_port(port);
		health->by_handle.items[handle] = NULL;
	}
}

/* What was measured over time does not run on through a gap. */
static void restart(const struct rule_context *context, struct port_health *port)
{
	port->appeared_ns = context->now_ns;
	port->stale_since_ns = port->failing_since_ns = port->ethtool_stuck_since_ns = NEVER;
	port->inactive_since_ns = port->stateless_since_ns = NEVER;
	port->gbps = UNKNOWN;
	array_each (total, port->error_totals)
		*total = UNKNOWN;
	port->mean_gbps = port->mean_s = 0;
}

static struct port_health *new_port(const struct rule_context *context,
				    const struct entity_state *state)
{
	struct port_health *port = malloc(sizeof(*port));

	if (port)
		*port = (struct port_health){ .model = state,
					      .now = &state->now,
					      .serial = state->now.serial,
					      .state = ATTR_UNKNOWN };
	if (port)
		restart(context, port);
	return port;
}

/* Follow the model to the port's first description, or to a new one. */
static int describe(const struct health *health, struct rule_context *context,
		    struct port_health *port)
{
	struct entity *before = port->subject.entity, *entity = port->now->entity;
	struct window *windows = calloc(MAX(entity->judged_count, 1), sizeof(*windows));

	if (!windows)
		return -ENOMEM;
	for (uint32_t i = 0; i < entity->counters.count; i++) {
		uint32_t same = entity_same_counter(entity, i, before);

		if (before && same != NO_COUNTER && entity->counters.items[i].rule &&
		    before->counters.items[same].rule)
			windows[entity->counters.items[i].judged] =
				port->windows[before->counters.items[same].judged];
	}
	free(port->windows);
	port->windows = windows;
	vec_each (alarm, &port->subject.alarms) {
		alarm->finding.entity = entity;
		alarm->finding.counter =
			entity_same_counter(before, alarm->finding.counter, entity);
	}
	port->subject.entity = entity_ref(entity);
	if (!before && health->started && !health->partial &&
	    !rules_of_kind[entity->kind].comes_with_wants)
		alarm_note(context, &port->subject, FINDING(RULE_PORT_ADDED, NO_COUNTER, 0));
	if (before && strcmp(before->label, entity->label) != 0)
		alarm_note(context, &port->subject, FINDING(RULE_PORT_RENAMED, NO_COUNTER, 0));
	cable_rules_follow(context, port, before);
	entity_unref(before);
	return 0;
}

static int follow_model(struct health *health, struct rule_context *context,
			const struct model *model)
{
	array_each (list, health->entities)
		list->count = 0;
	drop_removed(health, context, model);
	while (health->by_handle.count < model->by_handle.count)
		if (vec_push(&health->by_handle, NULL))
			return -ENOMEM;
	vec_each (state, &model->present) {
		const struct entity_sample *now = &(*state)->now;
		struct port_health **port = &health->by_handle.items[now->handle];

		if (!rules_of_kind[now->entity->kind].judge)
			continue;
		if (!*port)
			*port = new_port(context, *state);
		if (!*port || vec_push(&health->entities[now->entity->kind], *port))
			return -ENOMEM;
		if (context->sample->baseline)
			restart(context, *port);
		if ((*port)->subject.entity != now->entity && describe(health, context, *port))
			return -ENOMEM;
	}
	return 0;
}

/* Put into the sample what the rules know of each port. */
static void annotate(const struct health *health, struct sample *sample)
{
	array_each (list, sample->entities) {
		vec_each (entity, list) {
			const struct port_health *port = health->by_handle.items[entity->handle];

			if (!port)
				continue;
			entity->is_rail_by_model = port->role == PORT_ROLE_RAIL;
			entity->role = port_health_role(port);
			entity->load_gbps = peer_rules_load(port);
			memcpy(entity->error_totals, port->error_totals,
			       sizeof(port->error_totals));
		}
	}
	for (size_t i = 0; i < sample->gpus.count; i++)
		entity_hold(&sample->gpu_figures.items[i].nearest,
			    health->by_handle.items[sample->gpus.items[i].handle]->nearest);
}

static void review_conditions(struct health *health, struct rule_context *context)
{

	host_rules_find_missing(health, context);
	context->failed |= vec_assign(&health->sorted, &health->ports) != 0;
	roles_assign(&health->sorted, &health->missing, context);
	annotate(health, context->sample);
	context->peer_hosts = usual_for_host(context->by.usual, context->sample);
	if (context->by.since)
		since_rules_review(health, context);
	array_each (list, health->entities)
		vec_each (port, list)
			rules_of_kind[(*port)->now->entity->kind].review(context, *port);
	cable_rules_review(health, context);
	gpu_rules_compare(context, &health->host, &health->gpus, &health->ports);
}

/* Each condition has had its chance to be renewed; but on a baseline, none that needs a rate. */
static void age_alarms(struct rule_context *context, struct subject *subject)
{
	vec_each (alarm, &subject->alarms)
		alarm->held |= alarm->finding.rule >= RULE_FIRST_CONDITION &&
			       alarm->seen_ns < context->now_ns;
	if (!context->sample->baseline)
		alarms_expire(context, subject, context->now_ns);
}

static void review(struct health *health, struct rule_context *context)
{
	review_conditions(health, context);
	peer_rules_review(
		context, &health->ports,
		context->sample->baseline ? 0 : seconds(context->now_ns - health->reviewed_ns));
	host_rules_review(health, context);
	annotate(health, context->sample);
	difference_rules_review(health, context);
	if (context->by.of_job && context->by.of_job->severity)
		alarm_raise(context, &health->host, *context->by.of_job);
	health->reviewed_ns = context->now_ns;
	array_each (list, health->entities)
		vec_each (port, list)
			age_alarms(context, &(*port)->subject);
	age_alarms(context, &health->host);
}

/* This is no finding: what cannot be read is neither sound nor faulty. */
static void follow_absence(struct health *health, struct rule_context *context)
{
	const struct frame *frame = context->frame;
	uint64_t reason = frame->problem ? text_hash(TEXT_HASH_START, frame->problem) : 0;
	enum severity severity =
		frame->is_before_first ? SEVERITY_INFO : rules[RULE_UNREACHABLE].severity;

	if (frame->problem && health->absence.severity < severity) {
		health->absence = FINDING(RULE_UNREACHABLE, NO_COUNTER, 0);
		health->absence.severity = severity;
		health->absence.since_wall_ns = health->absence.seen_wall_ns = frame->wall_ns;
		alarm_log(context, &health->absence, CHANGE_RAISED, frame->problem);
	} else if (frame->problem && reason != health->reason) {
		alarm_log(context, &health->absence, CHANGE_NOTED, frame->problem);
	} else if (!frame->problem && health->absence.severity) {
		alarm_log(context, &health->absence, CHANGE_CLEARED, "It can be read again");
		health->absence.severity = SEVERITY_NONE;
	}
	health->reason = reason;
}

static void emit(const struct health *health, struct rule_context *context)
{
	annotate(health, context->sample);
	alarms_emit(context, &health->host);
	array_each (list, context->sample->entities)
		vec_each (entity, list)
			if (health->by_handle.items[entity->handle])
				alarms_emit(context,
					    &health->by_handle.items[entity->handle]->subject);
	sample_link(context->sample);
}

int health_step(struct health *health, const struct model *model, const struct frame *frame,
		const struct standards *by, struct sample *sample)
{
	struct rule_context context = { frame, sample, *by, .now_ns = sample->end_ns,
					.is_first_look = sample->baseline };
	bool due = sample->baseline || frame->last || cadence_is_due(sample, health->reviewed_ns);
	bool only_traffic = true;

	follow_absence(health, &context);
	if (frame->problem)
		return context.failed ? -ENOMEM : 0;
	if (frame->doubtful && !health->doubtful)
		alarm_note(&context, &health->host, FINDING(RULE_DAMAGED, NO_COUNTER, 0));
	if (follow_model(health, &context, model))
		return -ENOMEM;
	context.is_restored = frame->saved && !health->started;
	if (context.is_restored)
		by->restore(frame->saved, health, &context);
	array_each (list, health->entities) {
		vec_each (port, list) {
			rules_of_kind[(*port)->now->entity->kind].judge(&context, *port);
			only_traffic &= !(*port)->model->beyond_traffic;
		}
	}
	/* A condition that needs a rate, or has to last, is first looked for one sample later. */
	context.is_first_look |= health->was_baseline && !context.link_changed;
	if (due) {
		review(health, &context);
	} else if (context.link_changed) {
		review_conditions(health, &context);
		host_rules_review(health, &context);
	}
	health->started = true;
	health->partial = frame->partial;
	health->doubtful = frame->doubtful;
	health->was_baseline = sample->baseline;
	health->file = frame->file;
	emit(health, &context);
	sample->routine = only_traffic && !due && !sample->events.count;
	return context.failed ? -ENOMEM : 0;
}
