/* The rate of a counter that firmware rewrites once a second. */
#pragma once

#include "model/rate.h"

#define REFRESH_S 1.0

/*
 * The rate that a rise since the last good reading shows, or UNKNOWN. held_per_s is the rate that
 * was last given. Call it before the reading is noted in the state, which must have a motion.
 */
double stepped_rate(const struct rate_state *state, double held_per_s, double rise, int64_t now_ns);

/* Its last rises say nothing of the next: it stood still, was reset, or was not read in time. */
void stepped_rate_forget(struct motion *motion);
