#include "model/entity_state.h"
#include "model/figures.h"

/* Over this long, no error in the timing of two reads makes a full link seem this much faster. */
#define SPEED_CHECK_NS (500 * NS_PER_MS)
#define OUTRUN_FACTOR 1.1

static void forget_attrs(struct entity_state *state)
{
	array_each (attr, state->now.attrs)
		*attr = ATTR_UNKNOWN;
}

struct entity_state *entity_state_new(struct entity *entity)
{
	struct entity_state *state = calloc(1, sizeof(*state));

	if (!state)
		return NULL;
	forget_attrs(state);
	array_each (set, state->flow_set)
		*set = NO_SET;
	state->now.load_gbps = UNKNOWN;
	state->now.bursts = NO_BURST_FIGURES;
	if (!entity_state_redescribe(state, entity))
		return state;
	free(state);
	return NULL;
}

void entity_state_free(struct entity_state *state)
{
	if (!state)
		return;
	entity_unref(state->now.entity);
	free(state->counters);
	free(state->values);
	free(state->motions);
	if (state->bursts)
		burst_meter_free(&state->bursts->meter);
	free(state->bursts);
	free(state);
}

static size_t same_set(const struct entity *from, size_t set, const struct entity *to)
{
	uint32_t head = set == NO_SET
				? NO_COUNTER
				: entity_same_counter(from, from->flow_counters.items[set], to);

	for (size_t first = 0; first < to->flow_counters.count;
	     first = port_flow_set_end(to, first))
		if (to->flow_counters.items[first] == head)
			return first;
	return NO_SET;
}

static void forget_step(struct counter_state *counter)
{
	counter->step = 0;
	counter->fresh = counter->lost = false;
}

static void forget_steps(struct entity_state *state, bool beyond_traffic)
{
	vec_each (index, &state->now.entity->flow_counters)
		forget_step(&state->counters[*index]);
	for (size_t i = 0; beyond_traffic && i < state->now.entity->counters.count; i++)
		forget_step(&state->counters[i]);
}

static size_t count_motions(const struct entity *entity)
{
	size_t count = 0;

	vec_each (counter, &entity->counters)
		count += counter_has_motion(counter);
	return count;
}

int entity_state_redescribe(struct entity_state *state, struct entity *entity)
{
	size_t motion_count = count_motions(entity);
	struct counter_state *counters = calloc(MAX(entity->counters.count, 1), sizeof(*counters));
	struct counter_value *values = calloc(MAX(entity->counters.count, 1), sizeof(*values));
	struct motion *motions = calloc(motion_count ? motion_count : 1, sizeof(*motions)),
		      *next = motions;
	const struct entity *old = state->now.entity;

	if (!counters || !values || !motions) {
		free(counters);
		free(values);
		free(motions);
		return -ENOMEM;
	}
	for (uint32_t i = 0; i < entity->counters.count; i++) {
		struct motion *motion =
			counter_has_motion(&entity->counters.items[i]) ? next++ : NULL;
		uint32_t before = entity_same_counter(entity, i, old);

		rate_init(&counters[i].rate, motion, &values[i]);
		if (before == NO_COUNTER)
			continue;
		counters[i] = state->counters[before];
		values[i] = state->values[before];
		if (motion && counters[i].rate.motion)
			*motion = *counters[i].rate.motion;
		counters[i].rate.motion = motion;
	}
	array_each (set, state->flow_set)
		*set = same_set(old, *set, entity);
	free(state->counters);
	free(state->values);
	free(state->motions);
	state->motions = motions;
	state->counters = counters;
	state->values = values;
	entity_hold(&state->now.entity, entity);
	forget_steps(state, true);
	flows_update_classes(state);
	return 0;
}

void entity_state_restart(struct entity_state *state)
{
	for (size_t i = 0; i < state->now.entity->counters.count; i++) {
		struct motion *motion = state->counters[i].rate.motion;
		uint64_t rise = state->values[i].rise;

		state->counters[i] = (struct counter_state){ .fresh = false };
		rate_init(&state->counters[i].rate, motion, &state->values[i]);
		state->values[i].rise = rise;
	}
	array_each (flow, state->now.flows)
		flow->gaps++;
	array_each (gaps, state->now.class_gaps)
		++*gaps;
	state->now.bursts = NO_BURST_FIGURES;
	forget_attrs(state);
	flows_update_classes(state);
}

static void take_counter(struct entity_state *state, uint32_t index, const struct reading *reading)
{
	const struct counter *counter = &state->now.entity->counters.items[index];
	struct counter_state *own = &state->counters[index];
	struct counter_value *value = &state->values[index];
	uint64_t before = value->rise;
	enum rate_outcome outcome =
		rate_update(counter, &own->rate, value, reading, state->now.attrs[ATTR_LINK_MBPS]);

	own->step += value->rise - before;
	own->fresh = true;
	own->lost |= outcome >= RATE_LOST;
	if (!own->failing && own->rate.motion)
		own->rate.motion->failing_since_ns = reading->time_ns;
	own->failing = reading->status == READING_FAILED;
	state->beyond_traffic |= !role_is_flow(counter->role);
	if (outcome == RATE_RESET && state->reset == NO_COUNTER)
		state->reset = index;
}

static void take_attr(struct entity_state *state, const struct reading *reading)
{
	bool good = reading->status != READING_FAILED && reading->value <= INT32_MAX;

	state->now.attrs[reading->index] = good ? (int)reading->value : ATTR_UNKNOWN;
	state->beyond_traffic = true;
}

static void check_stated_speed(struct entity_state *state)
{
	for (int direction = 0; direction < 2; direction++) {
		const struct flow_value *flow = &state->now.flows[byte_flows[direction]];
		int64_t since_ns = state->speed_check[direction].read_ns;

		/* A first read, a reset and a read that cannot be timed each begin a new stretch.
		 */
		if (isnan(flow->per_s) && flow->known)
			since_ns = 0;
		if (since_ns && flow->read_ns - since_ns < SPEED_CHECK_NS)
			continue;
		state->now.outran_speed |=
			since_ns && gbps((double)(flow->rise - state->speed_check[direction].rise) /
					 seconds(flow->read_ns - since_ns)) >
					    OUTRUN_FACTOR * port_link_gbps(&state->now);
		state->speed_check[direction].rise = flow->rise;
		state->speed_check[direction].read_ns = flow->read_ns;
	}
}

void entity_state_update(struct entity_state *state, const struct frame *frame,
			 const struct frame_port *part)
{
	forget_steps(state, state->beyond_traffic);
	state->beyond_traffic = false;
	state->reset = NO_COUNTER;
	for (size_t i = 0; i < part->reading_count; i++) {
		const struct reading *reading = &frame->readings.items[part->first_reading + i];

		if (reading->index < ATTR_COUNT)
			take_attr(state, reading);
		else if (reading->index - ATTR_COUNT < part->entity->counters.count)
			take_counter(state, reading->index - ATTR_COUNT, reading);
	}
	state->now.stale = part->stale;
	flows_update_traffic(state, frame);
	if (port_may_understate_speed(&state->now))
		check_stated_speed(state);
	if (state->beyond_traffic)
		flows_update_classes(state);
}
