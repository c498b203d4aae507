/* One counter's readings become its rate and its rise: wraps, resets, saturation and refreshes. */
#pragma once

#include "data/frame.h"

struct stepped_rise {
	double rise;
	double refreshes; /* the time since the rise before it, in periods of the refresh */
};

/* What only traffic and stepped counters need. Most counters are neither, and hosts are many. */
struct motion {
	int64_t moved_ns;		/* when it was last seen to change, or first read */
	int64_t before_move_ns;		/* the reading before that one */
	int64_t failing_since_ns;	/* while its reads fail */
	struct stepped_rise earlier[3]; /* a stepped counter's last ones, the latest first; or 0 */
	double steady_per_s;		/* its last known rate, or 0 */
	int slip; /* the refreshes that its last read caught too many, or too few */
	bool moved;
	bool is_continuous; /* a stepped counter that turns out to move in every read */
};

static inline bool counter_has_motion(const struct counter *counter)
{
	return role_is_flow(counter->role) || (counter->flags & COUNTER_STEPPED);
}

/* What the next reading is compared with. */
struct rate_state {
	int64_t read_ns;       /* the last good reading */
	struct motion *motion; /* borrowed; or NULL where the counter has none */
	float recent_per_s;    /* the last rate that was known */
	bool started, compared;
	bool wide;  /* a COUNTER_MAYBE_WIDER that has shown more than 32 bits */
	bool wraps; /* it has been seen to */
};

enum rate_outcome {
	RATE_NONE,    /* a first or failed reading, or a gauge: nothing is lost */
	RATE_COUNTED, /* rise has all that happened since the last good reading */
	RATE_LOST,    /* saturated, or it may have wrapped twice: rise may fall short */
	RATE_RESET,   /* it fell or leapt: the interval is not counted */
};

void rate_init(struct rate_state *state, struct motion *motion, struct counter_value *value);

/* link_mbps, which may be ATTR_UNKNOWN, bounds what is plausible. */
enum rate_outcome rate_update(const struct counter *counter, struct rate_state *state,
			      struct counter_value *value, const struct reading *reading,
			      int link_mbps);

/* The rise between two values that are span_ns apart, or -1 for a reset. */
double rate_rise_between(const struct counter *counter, uint64_t before, uint64_t after,
			 int64_t span_ns);
