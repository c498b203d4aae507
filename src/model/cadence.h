/*
 * What is done about once a second falls on the whole seconds of the host's clock, and does not
 * count from the first frame. So an excerpt of a recording gives the same figures as the whole.
 */
#pragma once

#include "data/sample.h"

/* last_ns is when it was last done. A sample of about a second is always due, whatever its jitter.
 */
static inline bool cadence_is_due(const struct sample *sample, int64_t last_ns)
{
	return sample->end_ns - last_ns >= NS_PER_S / 2 &&
	       (sample->end_ns - sample->start_ns >= 900 * NS_PER_MS ||
		sample->end_ns / NS_PER_S != sample->start_ns / NS_PER_S);
}
