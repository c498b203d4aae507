#include "model/rate.h"
#include "model/figures.h"

/* Drivers understate their speed: efa says 100 Gb/s at 400, and a bond may give one member's. */
#define LEAST_CEILING_MBPS 1.6e6
#define CEILING_OVER_LINK 4
#define WRAP_OVER_LINK 1.25
#define SMALLEST_PACKET_BYTES 32
#define FASTEST_TICKS_PER_S 1e11

/* A step of this many events a second may be a wrap, even from a counter that stood still. */
#define SUDDEN_EVENTS_PER_S 1e6
#define WRAP_OVER_RECENT 2

void rate_init(struct rate_state *state, struct motion *motion, struct counter_value *value)
{
	if (motion)
		*motion = (struct motion){ .moved = false };
	*state = (struct rate_state){ .motion = motion, .recent_per_s = UNKNOWN };
	*value = (struct counter_value){ .per_s = UNKNOWN };
}

static uint64_t top_of(int bits)
{
	return bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
}

/* The most that a link of this speed can add to the counter in a second. */
static double most_per_s(const struct counter *counter, double mbps)
{
	double bytes_per_s = mbps * 1e6 / 8;

	if (role_is_bytes(counter->role))
		return bytes_per_s / counter->scale;
	if (counter->rule == RULE_CREDIT_WAIT || counter->rule == RULE_NEIGHBOR_WAITS)
		return FASTEST_TICKS_PER_S;
	/* A counter that we do not know may count bytes. */
	if (counter->role == ROLE_OTHER || (counter->flags & COUNTER_UNCOUNTED))
		return bytes_per_s;
	return bytes_per_s / SMALLEST_PACKET_BYTES;
}

static double ceiling_per_s(const struct counter *counter, int link_mbps)
{
	return most_per_s(counter, MAX(LEAST_CEILING_MBPS, (double)link_mbps * CEILING_OVER_LINK));
}

static double link_per_s(const struct counter *counter, int link_mbps)
{
	if (link_mbps <= 0)
		return ceiling_per_s(counter, link_mbps);
	return most_per_s(counter, link_mbps * WRAP_OVER_LINK);
}

/* Whether a fall is better explained by a wrap, with this rise, than by a reset. */
static bool wrap_is_plausible(const struct counter *counter, const struct rate_state *state,
			      double rise, double span_s, int link_mbps)
{
	if (rise > link_per_s(counter, link_mbps) * span_s)
		return false;
	if (counter->flags & COUNTER_SATURATES) {
		/* A 32-bit PMA counter should stick, but some wrap. Only a steady rate shows it. */
		return (counter->flags & COUNTER_MAYBE_WIDER) &&
		       fabs(rise / span_s - state->recent_per_s) <= 0.02 * state->recent_per_s;
	}
	if (role_is_flow(counter->role) || counter->bits == 64)
		return true;
	/* At long intervals any 32-bit rise fits the link, so judge by the counter's own pace. */
	return rise <= SUDDEN_EVENTS_PER_S * MIN(span_s, 16) ||
	       rise <= WRAP_OVER_RECENT * state->recent_per_s * span_s;
}

static enum rate_outcome measure(const struct counter *counter, struct rate_state *state,
				 const struct counter_value *value, const struct reading *reading,
				 int link_mbps, uint64_t *rise)
{
	uint64_t top = top_of(state->wide ? 64 : counter->bits);
	double span_s = seconds(reading->time_ns - state->read_ns);

	/* What a counter shows can be older than the read: by a refresh, or by the sysfs cache. */
	if (counter->flags & COUNTER_STEPPED)
		span_s += REFRESH_S;
	*rise = reading->value - value->value;
	if (reading->value < value->value) {
		/* mlx5 adds several 32-bit counters, so the sum may lie above the top. */
		if (value->value - reading->value > top)
			return RATE_RESET;
		*rise &= top;
		if (!wrap_is_plausible(counter, state, (double)*rise, span_s, link_mbps))
			return RATE_RESET;
		state->wraps = true;
	}
	if ((double)*rise > ceiling_per_s(counter, link_mbps) * MAX(span_s, 0.02))
		return RATE_RESET;
	if (*rise && role_is_flow(counter->role) &&
	    (state->wraps || !(counter->flags & COUNTER_SATURATES)) &&
	    link_per_s(counter, link_mbps) * span_s > (double)top + (double)*rise)
		return RATE_LOST;
	return value->saturated ? RATE_LOST : RATE_COUNTED;
}

static bool is_usable(const struct counter *counter, const struct reading *reading)
{
	/* ionic gives all ones for a value that it cannot decode. */
	return reading->status != READING_FAILED && reading->value != UINT64_MAX &&
	       (reading->value || !(counter->flags & COUNTER_FALSE_ZERO));
}

static double rate_of(const struct counter *counter, struct rate_state *state, double held,
		      uint64_t rise, const struct reading *reading)
{
	if (reading->status == READING_UNTIMED)
		return UNKNOWN;
	if (counter->flags & COUNTER_STEPPED)
		return stepped_rate(state, held, (double)rise, reading->time_ns);
	return rise ? (double)rise / seconds(reading->time_ns - state->read_ns) : 0;
}

enum rate_outcome rate_update(const struct counter *counter, struct rate_state *state,
			      struct counter_value *value, const struct reading *reading,
			      int link_mbps)
{
	struct motion *motion = state->motion;
	enum rate_outcome outcome = RATE_NONE;
	double held = value->per_s;
	uint64_t rise = 0;

	if (!is_usable(counter, reading)) {
		value->known = false;
		value->per_s = UNKNOWN;
		return RATE_NONE;
	}
	if (state->started && reading->time_ns <= state->read_ns)
		return RATE_NONE;
	if ((counter->flags & COUNTER_MAYBE_WIDER) && reading->value > top_of(counter->bits))
		state->wide = true;
	value->saturated = (counter->flags & COUNTER_SATURATES) && !state->wide &&
			   reading->value == top_of(counter->bits);
	value->per_s = UNKNOWN;

	if (state->started && !(counter->flags & COUNTER_GAUGE)) {
		/* Most counters stand still. */
		outcome = reading->value == value->value && !value->saturated
				  ? RATE_COUNTED
				  : measure(counter, state, value, reading, link_mbps, &rise);
		state->compared = true;
	}
	if (outcome == RATE_RESET)
		rise = 0;
	if (outcome == RATE_COUNTED)
		value->per_s = rate_of(counter, state, held, rise, reading);
	if (motion && (outcome != RATE_COUNTED || reading->status == READING_UNTIMED))
		stepped_rate_forget(motion);
	state->recent_per_s = (float)value->per_s;
	if (motion && (rise || outcome == RATE_NONE || outcome == RATE_RESET)) {
		motion->moved = rise > 0;
		motion->before_move_ns = state->read_ns;
		motion->moved_ns = reading->time_ns;
	}
	value->rise += rise;
	value->value = reading->value;
	value->known = state->started = true;
	state->read_ns = reading->time_ns;
	return outcome;
}

double rate_rise_between(const struct counter *counter, uint64_t before, uint64_t after,
			 int64_t span_ns)
{
	struct rate_state state = { .recent_per_s = UNKNOWN,
				    .wide = MAX(before, after) > top_of(counter->bits) &&
					    (counter->flags & COUNTER_MAYBE_WIDER) };
	uint64_t rise;

	return measure(counter, &state, &(struct counter_value){ .value = before },
		       &(struct reading){ .value = after, .time_ns = span_ns }, ATTR_UNKNOWN,
		       &rise) == RATE_RESET
		       ? -1
		       : (double)rise;
}
