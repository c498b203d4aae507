/*
 * Finds the frames of one host that have been read before, as in a folder that one recording was
 * converted into twice. Such frames agree on both of their clocks, whereas a wall clock that is set
 * back leaves the monotonic one running.
 */
#pragma once

#include "data/frame.h"

struct read_stretch {
	int64_t from_ns, to_ns; /* by the monotonic clock */
	int64_t boot_wall_ns;	/* the wall time at which that clock was 0 */
	bool is_lead_in;	/* so its samples have not been shown */
};

/* Zero it to start. */
struct repeats {
	VEC(struct read_stretch) read;
	int64_t latest_wall_ns;
	bool is_repeating; /* the last frame was a repeat */
};

/*
 * Returns 1 if the frame is a repeat; or else notes it as read, and returns 0 or -ENOMEM. follows
 * is true if the frame ends a sample that began with the last frame that was read.
 */
int repeats_check(struct repeats *repeats, const struct frame *frame, bool follows);

void repeats_free(struct repeats *repeats);
