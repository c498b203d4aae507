/* Sums of counters: a port's four flows, and its five error classes. */
#include "model/entity_state.h"

/* A stepped counter shows traffic up to a refresh late. */
#define STEP_LAG_NS (1500 * NS_PER_MS)
#define SMALLEST_FRAME_BYTES 40

/* A failed read is bridged by the next good one. Only after this long is another set used. */
#define PATIENCE_NS (3 * NS_PER_S)

static bool is_readable(const struct entity_state *state, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		const struct counter_value *value =
			&state->values[state->now.entity->flow_counters.items[i]];

		if (!value->known || value->saturated)
			return false;
	}
	return true;
}

/* bnxt_re's fresh counters stay 0 on some functions, and freeze after one firmware error. */
static bool is_frozen(const struct entity_state *state, size_t first, size_t end)
{
	const struct entity *entity = state->now.entity;
	uint32_t own = entity->flow_counters.items[first], other;
	const struct motion *motion = state->counters[own].rate.motion, *witness;

	if (!(entity->counters.items[own].flags & COUNTER_MAY_FREEZE) ||
	    end == entity->flow_counters.count)
		return false;
	other = entity->flow_counters.items[end];
	if (entity->counters.items[other].role != entity->counters.items[own].role ||
	    !state->values[other].known)
		return false;
	if (!state->values[own].value)
		return state->values[other].value > 0;
	witness = state->counters[other].rate.motion;
	return witness->moved &&
	       (!motion->moved || motion->moved_ns + STEP_LAG_NS < witness->before_move_ns);
}

static bool has_just_failed(const struct entity_state *state, size_t first, size_t end,
			    int64_t now_ns)
{
	for (size_t i = first; i < end; i++) {
		const struct counter_state *own =
			&state->counters[state->now.entity->flow_counters.items[i]];

		if (own->failing && own->rate.started &&
		    now_ns - own->rate.motion->failing_since_ns < PATIENCE_NS)
			return true;
	}
	return false;
}

static size_t choose_set(const struct entity_state *state, enum flow flow, int64_t now_ns)
{
	const struct entity *entity = state->now.entity;
	size_t best = NO_SET, end;

	for (size_t first = 0; first < entity->flow_counters.count; first = end) {
		end = port_flow_set_end(entity, first);
		if (role_flow(entity->counters.items[entity->flow_counters.items[first]].role) !=
		    flow)
			continue;
		if (is_readable(state, first, end) && !is_frozen(state, first, end))
			return first;
		if (first == state->flow_set[flow] && has_just_failed(state, first, end, now_ns))
			return first;
		best = MIN(best, first);
	}
	return state->flow_set[flow] != NO_SET ? state->flow_set[flow] : best;
}

/* Returns what the flow rose by in this frame. */
static uint64_t update_flow(struct entity_state *state, enum flow flow, const struct frame *frame)
{
	const struct entity *entity = state->now.entity;
	struct flow_value *out = &state->now.flows[flow];
	size_t set = choose_set(state, flow, frame->time_ns);
	size_t end = set == NO_SET ? set : port_flow_set_end(entity, set);
	uint64_t step = 0, rise = 0;
	bool lost = false;

	out->known = set != NO_SET;
	out->per_s = out->known ? 0 : UNKNOWN;
	out->total = 0;
	out->is_stepped = false;
	for (size_t i = set; i < end; i++) {
		uint32_t index = entity->flow_counters.items[i];
		const struct counter_value *value = &state->values[index];
		const struct counter *counter = &entity->counters.items[index];

		out->known &= value->known && !value->saturated;
		out->is_stepped |= counter->flags & (COUNTER_STEPPED | COUNTER_CACHED);
		out->per_s += value->per_s * counter->scale;
		out->total += (wide_count)value->value * counter->scale;
		step += state->counters[index].step * counter->scale;
		rise += value->rise * counter->scale;
		lost |= state->counters[index].lost;
		out->read_ns = state->counters[index].rate.read_ns;
		/* A cache or a slow driver kept the last frame from reading it. */
		lost |= frame->last && state->counters[index].rate.read_ns < frame->time_ns;
		if (role_is_bytes(counter->role))
			state->now.bytes_source =
				counter->origin == ORIGIN_NETDEV ? BYTES_NETDEV : BYTES_RDMA;
	}
	/* Two sets' rises cover different stretches, so they join only while nothing is counted. */
	if (set != state->flow_set[flow]) {
		lost |= out->rise > 0;
		step = out->rise ? 0 : rise;
		state->flow_set[flow] = set;
	}
	out->rise += step;
	out->gaps += lost;
	return step;
}

void flows_update_traffic(struct entity_state *state, const struct frame *frame)
{
	struct flow_value *flows = state->now.flows;
	uint64_t steps[FLOW_COUNT];

	state->now.bytes_source = BYTES_NONE;
	for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
		steps[flow] = update_flow(state, flow, frame);
	if (state->now.bytes_source != BYTES_NETDEV)
		return;
	/* Soft-RoCE traffic to the host's own address bypasses the netdev. */
	for (int direction = 0; direction < 2; direction++) {
		if (steps[byte_flows[direction]] / SMALLEST_FRAME_BYTES <
		    steps[packet_flows[direction]]) {
			flows[byte_flows[direction]].per_s = UNKNOWN;
			flows[byte_flows[direction]].gaps++;
		}
	}
}

/* The two are not read at one instant, and a total that fell would look like a reset. */
static void follow_net(struct entity_state *state, size_t index, uint32_t minus)
{
	struct counter_value *value = &state->values[index];
	uint32_t net = (uint32_t)(value->value - MIN(value->value, state->values[minus].value));

	if (value->known && state->values[minus].known)
		value->net = state->counters[index].lost ? net : MAX(value->net, net);
}

/* The counters of a bond's other members are named MEMBER/NAME. */
static bool are_of_one_netdev(const struct counter *a, const struct counter *b)
{
	if (!strchr(a->name, '/'))
		return !strchr(b->name, '/');
	return !strncmp(a->name, b->name, strcspn(a->name, "/") + 1);
}

/* True if another counter that repeats this one's events stands for both in their class. */
static bool is_outcounted(const struct entity_state *state, size_t index)
{
	const struct entity *entity = state->now.entity;
	const struct counter *own = &entity->counters.items[index];

	if (!(own->flags & COUNTER_LARGEST_COUNTS))
		return false;
	for (size_t i = 0; i < entity->counters.count; i++) {
		int order = COMPARE(state->counters[i].step, state->counters[index].step);

		if (entity->counters.items[i].def != own->def ||
		    !are_of_one_netdev(own, &entity->counters.items[i]))
			continue;
		/* Between two reads nothing steps, and the rates are held. */
		if (!order)
			order = COMPARE(fmax(state->values[i].per_s, -1),
					fmax(state->values[index].per_s, -1));
		if (order > 0 || (!order && i < index))
			return true;
	}
	return false;
}

void flows_update_classes(struct entity_state *state)
{
	const struct entity *entity = state->now.entity;
	struct entity_sample *out = &state->now;
	bool awaited[CLASS_COUNT] = { false }, hides_zero[CLASS_COUNT] = { false };

	array_each (per_s, out->class_per_s)
		*per_s = UNKNOWN;
	memset(out->class_known, 0, sizeof(out->class_known));
	out->failing_classes = 0;
	out->xmit_wait_per_s = out->corrected_per_s = UNKNOWN;
	for (size_t i = 0; i < entity->counters.count; i++) {
		const struct counter *counter = &entity->counters.items[i];
		const struct counter_value *value = &state->values[i];
		uint64_t step = state->counters[i].step;
		double per_s = value->per_s;
		enum error_class class;

		if (counter->rule == RULE_CORRECTED_BITS)
			out->corrected_per_s = fmax(out->corrected_per_s, per_s);
		if (counter->rule == RULE_CREDIT_WAIT)
			out->xmit_wait_per_s = add_known(out->xmit_wait_per_s, per_s);
		if (!role_is_error(counter->role) || (counter->flags & COUNTER_UNCOUNTED) ||
		    is_outcounted(state, i))
			continue;
		class = role_class(counter->role);
		if (counter->minus != NO_COUNTER) {
			follow_net(state, i, counter->minus);
			per_s -= state->values[counter->minus].per_s;
			step -= MIN(step, state->counters[counter->minus].step);
		}
		out->class_per_s[class] = add_known(out->class_per_s[class], per_s < 0 ? 0 : per_s);
		out->class_rise[class] += step;
		/* One that has long been saturated is a finding, and no longer a member. */
		out->class_gaps[class] += state->counters[i].lost && (step || !value->saturated);
		out->class_known[class] |= value->known && !value->saturated;
		/* A switch has few counters in a class, so without one the others do not show a 0.
		 */
		hides_zero[class] |= value->saturated && (entity->traits & TRAIT_SWITCH);
		if (state->counters[i].failing && state->counters[i].rate.started)
			out->failing_classes |= 1U << class;
		awaited[class] |= value->known && !value->saturated &&
				  (!state->counters[i].rate.compared ||
				   (isnan(per_s) && (step || (counter->flags & COUNTER_STEPPED))));
	}
	/* A sum would be too low without a member that has no rate yet, or an unknown one. */
	for (enum error_class class = 0; class < CLASS_COUNT; class ++)
		if (awaited[class] || (hides_zero[class] && out->class_per_s[class] == 0))
			out->class_per_s[class] = UNKNOWN;
}
