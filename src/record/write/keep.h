/* --keep: how much of a folder is kept, and which of its segments have grown too old. */
#pragma once

#include "util/base.h"

/* Each is 0 for no limit. */
struct keep {
	uint64_t bytes;
	int64_t age_ns;
};

/* Set a size such as 500MB, an age such as 7d, or both. Returns 0 or -EINVAL. */
int keep_parse(struct keep *keep, const char *text, struct error *error);

/* How long and how large a segment may be, so that whole ones can be removed. */
int64_t keep_segment_ns(struct keep keep);
uint64_t keep_segment_bytes(struct keep keep);

/*
 * How many of the oldest segments are past the age. began_ns has the wall time at which each began,
 * in the order of their numbers, and the last begins now. interval_ns is the time between frames.
 * With trusts_clock, no allowance is made for a clock that may have leapt ahead.
 */
size_t keep_count_expired(struct keep keep, const int64_t *began_ns, size_t count,
			  int64_t interval_ns, bool trusts_clock);
