#include "model/host_model.h"
#include "model/cadence.h"
#include "model/figures.h"
#include "util/text.h"

/* Beyond any real time, and low enough that a frame's time can be added to it. */
#define LATEST_NS (INT64_C(1) << 62)
#define LEAST_HIDDEN_SHARE 0.6
#define LEAST_HIDDEN_PPS 100

#define LONGEST_ABSENCE_NS (NS_PER_S * 86400 * 365)

void model_free(struct model *model)
{
	vec_each (state, &model->by_handle)
		entity_state_free(*state);
	vec_free(&model->by_handle);
	vec_free(&model->present);
	*model = (struct model){ .serial = model->serial };
}

typedef bool match_fn(const struct entity *known, const struct entity *entity);

static bool has_same_id(const struct entity *known, const struct entity *entity)
{
	return known->device_id == entity->device_id;
}

/* A port behind a stuck driver is described by its name alone. */
static bool has_same_name(const struct entity *known, const struct entity *entity)
{
	const char *before = known->text[PORT_PCI_ADDRESS], *now = entity->text[PORT_PCI_ADDRESS];

	return !strcmp(known->label, entity->label) && (!before || !now || !strcmp(before, now));
}

static bool is_same_function(const struct entity *known, const struct entity *entity)
{
	return known->text[PORT_PCI_ADDRESS] &&
	       text_same(known->text[PORT_PCI_ADDRESS], entity->text[PORT_PCI_ADDRESS]) &&
	       text_same(known->text[PORT_GUID], entity->text[PORT_GUID]);
}

/* Ids hold within one capture. Across two, the name decides; and after a reboot, the hardware. */
static const struct {
	match_fn *matches;
	bool same_capture;
} matchers[] = { { has_same_id, true }, { has_same_name, false }, { is_same_function, false } };

/* Entities seldom move, so the search starts after the last one found. */
static struct entity_state *find(const struct model *model, const struct entity *entity, size_t *at)
{
	array_each (matcher, matchers) {
		for (size_t tried = 0; tried < model->by_handle.count; tried++) {
			struct entity_state *state =
				model->by_handle.items[(*at)++ % model->by_handle.count];

			if (state && !state->present &&
			    (state->epoch == model->epoch) == matcher->same_capture &&
			    state->now.entity->kind == entity->kind &&
			    state->now.entity->number == entity->number &&
			    matcher->matches(state->now.entity, entity))
				return state;
		}
	}
	return NULL;
}

static struct entity_state *add(struct model *model, struct entity *entity)
{
	struct entity_state *state;
	uint32_t handle = 0;

	while (handle < model->by_handle.count && model->by_handle.items[handle])
		handle++;
	if (handle == model->by_handle.count && vec_push(&model->by_handle, NULL))
		return NULL;
	state = model->by_handle.items[handle] = entity_state_new(entity);
	if (state) {
		state->epoch = model->epoch;
		state->now.handle = handle;
		state->now.serial = ++model->serial;
	}
	return state;
}

/* This is the one place where an entity is searched for. Everything later goes by its handle. */
static int match(struct model *model, const struct frame *frame)
{
	size_t at = 0;

	vec_each (state, &model->present)
		(*state)->present = false;
	model->present.count = 0;
	vec_each (part, &frame->ports) {
		struct entity_state *state = find(model, part->entity, &at);

		if (!state)
			state = add(model, part->entity);
		if (!state || vec_push(&model->present, state))
			return -ENOMEM;
		state->present = true;
		if (state->now.entity != part->entity &&
		    entity_state_redescribe(state, part->entity))
			return -ENOMEM;
		if (state->epoch != model->epoch)
			entity_state_restart(state);
		state->epoch = model->epoch;
	}
	vec_each (state, &model->by_handle) {
		if (!*state || (*state)->present || frame->partial)
			continue;
		entity_state_free(*state);
		*state = NULL;
	}
	return 0;
}

static void forget_rates(struct entity_sample *port)
{
	array_each (flow, port->flows) {
		flow->per_s = UNKNOWN;
		flow->known = false;
	}
	array_each (per_s, port->class_per_s)
		*per_s = UNKNOWN;
	port->xmit_wait_per_s = port->corrected_per_s = UNKNOWN;
	port->bursts = NO_BURST_FIGURES;
}

static int emit(const struct model *model, struct sample *sample, const struct entity_state *state,
		unsigned int wants)
{
	struct entity *entity = state->now.entity;
	entity_samples *list = &sample->entities[entity->kind];

	if ((wants & WANT_COUNTERS) && entity->kind == KIND_PORT &&
	    sample_add_counters(sample, &state->now, state->values))
		return -ENOMEM;
	if ((entity->kind == KIND_GPU && gpu_figures_add(sample, state)) ||
	    vec_push(list, state->now))
		return -ENOMEM;
	entity_ref(entity);
	array_each (flow, list->items[list->count - 1].flows)
		flow->read_ns =
			flow->read_ns ? MIN(flow->read_ns + model->offset_ns, LATEST_NS) : 0;
	if (state->now.stale)
		forget_rates(&list->items[list->count - 1]);
	return 0;
}

/* A new capture may have another clock. The wall clock says how long the host was away. */
static void set_times(struct model *model, const struct frame *frame, struct sample *sample)
{
	if (sample->baseline && model->started) {
		int64_t away_ns = CLAMP(frame->wall_ns - model->wall_ns, 0, LONGEST_ABSENCE_NS);

		model->offset_ns = MIN(model->end_ns + away_ns - frame->time_ns, LATEST_NS);
	}
	sample->end_ns = MIN(frame->time_ns + model->offset_ns, LATEST_NS);
	sample->start_ns = sample->baseline ? sample->end_ns : model->end_ns;
	sample->start_wall_ns = sample->baseline ? frame->wall_ns : model->wall_ns;
}

/* The acknowledgements of small messages are half of the packets, and no QP counts them. */
static void mark_lower_bounds(struct sample *sample)
{
	vec_each (port, &sample->ports)
		port->lower_bound =
			sample->qp_snapshots.count &&
			add_known(port->flows[FLOW_TX_PACKETS].per_s,
				  port->flows[FLOW_RX_PACKETS].per_s) >= LEAST_HIDDEN_PPS &&
			port_unexplained(sample, port) >= LEAST_HIDDEN_SHARE;
}

static int follow_bursts(struct model *model, const struct frame *frame, unsigned int wants,
			 const struct sample *sample)
{
	int64_t open_ns = sample->end_ns - model->window_start_ns;
	bool closes = frame->bursts.count || frame->last ||
		      cadence_is_due(sample, model->window_start_ns);

	model->meters |= frame->bursts.count > 0;
	model->window_s = closes && !sample->baseline ? seconds(open_ns) : 0;
	if (closes || sample->baseline)
		model->window_start_ns = sample->end_ns;
	for (size_t i = 0; model->meters && i < frame->ports.count; i++) {
		const struct frame_port *part = &frame->ports.items[i];

		if (part->entity->kind == KIND_PORT &&
		    port_bursts_update(model->present.items[i],
				       part->bursts ? &frame->bursts.items[part->bursts - 1] : NULL,
				       model->window_s, wants & WANT_BURSTS))
			return -ENOMEM;
	}
	return 0;
}

int model_step(struct model *model, const struct frame *frame, unsigned int wants,
	       struct sample *sample)
{
	bool baseline = !model->started || frame->host.epoch != model->epoch;

	sample_clear(sample);
	model->window_s = 0;
	sample->host = frame->host;
	sample->description = entity_ref(frame->description);
	sample->baseline = baseline || frame->problem;
	sample->last = frame->last;
	sample->position_ns = frame->position_ns;
	sample->start_wall_ns = sample->end_wall_ns = frame->wall_ns;
	if (frame->problem) {
		sample->problem = text_dup(frame->problem);
		return sample->problem ? 0 : -ENOMEM;
	}
	set_times(model, frame, sample);
	model->epoch = frame->host.epoch;
	if (match(model, frame))
		return -ENOMEM;
	for (size_t i = 0; i < frame->ports.count; i++)
		entity_state_update(model->present.items[i], frame, &frame->ports.items[i]);
	if (follow_bursts(model, frame, wants, sample))
		return -ENOMEM;
	model->started = true;
	model->end_ns = sample->end_ns;
	model->wall_ns = frame->wall_ns;
	model->lost += frame->lost;
	if (!baseline) {
		sample->lost = model->lost;
		model->lost = 0;
	}
	if (vec_reserve(&sample->ports, model->present.count))
		return -ENOMEM;
	vec_each (state, &model->present)
		if (emit(model, sample, *state, wants))
			return -ENOMEM;
	sample_link(sample);
	if (qp_snapshots_copy(&sample->qp_snapshots, &frame->qp_snapshots))
		return -ENOMEM;
	mark_lower_bounds(sample);
	return 0;
}
