#include "model/figures.h"

/* A port whose peak is under this share of its link only chatters. */
#define IDLE_SHARE_OF_LINK 0.002

/* Counters that move once a second would look like one burst a second. */
static bool follows_traffic(const struct entity_state *state)
{
	const struct entity *entity = state->now.entity;

	array_each (flow, byte_flows)
		if (state->flow_set[*flow] == NO_SET ||
		    (entity->counters.items[entity->flow_counters.items[state->flow_set[*flow]]]
			     .flags &
		     (COUNTER_STEPPED | COUNTER_CACHED)))
			return false;
	return !state->now.stale;
}

static void meter_frame(struct entity_state *state)
{
	struct byte_totals totals = { .gaps = 0 };

	for (int direction = 0; direction < 2; direction++) {
		const struct flow_value *flow = &state->now.flows[byte_flows[direction]];

		if (!flow->known || flow->read_ns == state->bursts->meter.last.time_ns[direction])
			return;
		totals.bytes[direction] = flow->rise;
		totals.time_ns[direction] = flow->read_ns;
		totals.gaps += flow->gaps;
	}
	burst_meter_add(&state->bursts->meter, &totals);
}

static struct burst_figures figures_of(const struct entity_sample *port,
				       const struct bursts *bursts)
{
	const struct burst_sums *sums = burst_sums_leading(bursts->directions);
	bool idle = gbps(sums->peak_per_s) < IDLE_SHARE_OF_LINK * port_capacity_gbps(port);

	return (struct burst_figures){
		idle ? 0 : (float)fmin(burst_sums_time(sums) / bursts->covered_s, 1),
		idle ? NAN : (float)burst_sums_rate(sums),
		{ bursts->directions[0].peak_per_s, bursts->directions[1].peak_per_s },
	};
}

int port_bursts_update(struct entity_state *state, const struct bursts *given, double window_s,
		       bool is_wanted)
{
	struct port_bursts *own = state->bursts;

	if (!own && !(own = state->bursts = calloc(1, sizeof(*own))))
		return -ENOMEM;
	meter_frame(state);
	if (!(window_s > 0))
		return 0;
	own->known = burst_meter_close(&own->meter, window_s, &own->window) || given;
	own->known &= follows_traffic(state);
	if (given)
		own->window = *given;
	state->now.bursts = own->known && (given || is_wanted) &&
					    own->window.period_s <= BURSTS_LONGEST_PERIOD_S
				    ? figures_of(&state->now, &own->window)
				    : NO_BURST_FIGURES;
	return 0;
}
