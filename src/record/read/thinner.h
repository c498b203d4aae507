/*
 * Makes one frame of many, for a longer interval. Where that would hide a change of state, a wrap,
 * a reset or a failed read, the frames on both sides of it are kept. Bursts are left out.
 */
#pragma once

#include "data/frame.h"

/* Zero it, and set the first part. */
struct thinner {
	int64_t interval_ns;

	VEC(struct thinned_host) hosts;
	struct frame made;
};

/* Frames that are to be used in this order, before the next call. */
struct thinned {
	struct frame *frames[2];
	size_t count;
};

/* Returns 0 or -ENOMEM. */
int thinner_add(struct thinner *thinner, struct frame *frame, struct thinned *out);

/* At the end: what one host has left over, until there is nothing. Returns 0 or -ENOMEM. */
int thinner_flush(struct thinner *thinner, struct thinned *out);

/* It may be used again. */
void thinner_free(struct thinner *thinner);
