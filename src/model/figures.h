/* The parts of the model that turn readings into figures. */
#pragma once

#include "model/entity_state.h"
#include "model/rate.h"

/* gpu_figures.c. A GPU's counters become its figures, and those of its links. */

/* Append them to the sample's, which must be linked afterwards. Returns 0 or -ENOMEM. */
int gpu_figures_add(struct sample *sample, const struct entity_state *state);

/* port_bursts.c. A port's bursts: as its source measured them, or else as the frames themselves
 * show them. */
struct port_bursts {
	struct burst_meter meter;
	struct bursts window; /* the last that closed */
	bool known;
};

/*
 * After the port has taken its part of a frame. given is the source's, or NULL. window_s is the
 * length of a window that closes with this frame, or 0. The frames' own figures are shown only if
 * they are wanted. Returns 0 or -ENOMEM.
 */
int port_bursts_update(struct entity_state *state, const struct bursts *given, double window_s,
		       bool is_wanted);

/* stepped_rate.c. The rate of a counter that firmware rewrites once a second. */
#define REFRESH_S 1.0

/*
 * The rate that a rise since the last good reading shows, or UNKNOWN. held_per_s is the rate that
 * was last given. Call it before the reading is noted in the state, which must have a motion.
 */
double stepped_rate(const struct rate_state *state, double held_per_s, double rise, int64_t now_ns);

/* Its last rises say nothing of the next: it stood still, was reset, or was not read in time. */
void stepped_rate_forget(struct motion *motion);
