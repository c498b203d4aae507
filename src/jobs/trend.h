/*
 * A share of the time, such as that in which a rank waits for a CPU: of late, and at the baseline.
 */
#pragma once

#include "jobs/thresholds.h"
#include "util/base.h"

/* Zero it to start. */
struct trend {
	float recent, baseline;
	float seen_s, learnt_s; /* the time that each is a mean of */
};

/* An unknown value is passed over. is_baseline is true while the job runs at its baseline pace. */
static inline void trend_add(struct trend *trend, double value, double span_s, bool is_baseline)
{
	if (isnan(value) || !(span_s > 0))
		return;
	trend->seen_s = (float)MIN(trend->seen_s + span_s, MAX(TREND_S, span_s));
	trend->recent += (float)((value - trend->recent) * span_s / trend->seen_s);
	if (!is_baseline)
		return;
	trend->learnt_s = (float)MIN(trend->learnt_s + span_s, MAX(MEMORY_S, span_s));
	trend->baseline += (float)((value - trend->baseline) * span_s / trend->learnt_s);
}
