/* What the model remembers about one entity between frames. The rules read it too. */
#pragma once

#include "data/sample.h"
#include "model/rate.h"

#define NO_SET SIZE_MAX

struct counter_state {
	struct rate_state rate;
	uint64_t step; /* its rise in this frame */
	bool fresh;    /* it was read in this frame */
	bool lost;     /* and some of its rise was missed */
	bool failing;
};

struct entity_state {
	struct entity_sample now;	/* as the last frame left it */
	struct counter_state *counters; /* one for each counter */
	struct counter_value *values;	/* likewise */
	struct motion *motions;		/* for those that have one */
	struct port_bursts *bursts;	/* or NULL, while nothing asks for them */
	size_t flow_set[FLOW_COUNT]; /* where the set in use starts in flow_counters, or NO_SET */
	uint32_t epoch;		     /* of the capture that last described it */

	/* Where the stretch began over which each way's bytes are held against the link's speed. */
	struct {
		uint64_t rise;
		int64_t read_ns;
	} speed_check[2];

	/* In the frame at hand. */
	bool present;
	bool beyond_traffic; /* more than its traffic was read */
	uint32_t reset;	     /* the first counter that was, or NO_COUNTER */
};

/* One with nothing known, or NULL without memory. */
struct entity_state *entity_state_new(struct entity *entity);
void entity_state_free(struct entity_state *state);

/* Take a new description, keeping the state of counters that stay. Returns 0 or -ENOMEM. */
int entity_state_redescribe(struct entity_state *state, struct entity *entity);

/* A new capture has begun: keep the rises, but compare no reading with an earlier one. */
void entity_state_restart(struct entity_state *state);

/* Take its part of a frame. */
void entity_state_update(struct entity_state *state, const struct frame *frame,
			 const struct frame_port *part);

/* In flows.c: sum the counters into the flows and the error classes. */
void flows_update_traffic(struct entity_state *state, const struct frame *frame);
void flows_update_classes(struct entity_state *state);
