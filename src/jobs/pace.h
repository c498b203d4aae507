/* How fast one host moves its job's bytes, and how evenly. pace.c explains how. */
#pragma once

#include "jobs/step_detector.h"

#define PACE_MOST_DOUBLINGS 2

/* One host's latest intervals between blocks. Rates are bytes a second, and 0 without a reading. */
struct pace_reading {
	double per_s;	     /* the median */
	double best_per_s;   /* of the quickest interval */
	double latest_per_s; /* of the slower of the last two */
	double spread;	     /* by what share the slowest interval is longer than the quickest */
	double span_s, block_bytes;
	unsigned int intervals;
};

/* One host's part in its job's pace. Zero it to start. */
struct pace {
	struct traffic_history history;
	struct step_detector detector;
	struct pace_reading reading;
	unsigned int doublings; /* of the blocks, where no step is seen */

	bool is_in_lockstep;	     /* other hosts move the same bytes at the same time */
	bool is_regular;	     /* of late it repeats a step, or its rate is even */
	bool is_synchronous;	     /* it has been regular for most of the time */
	double regularity, judged_s; /* the share of that time, and the time */

	/* The job's review sets these, for all of its hosts alike. */
	double unreviewed_s; /* of traffic, since then */
	double baseline_per_s, baseline_weight_s;
	double baseline_spread; /* the mean of its readings' */
	struct step baseline_step;
	bool baseline_step_is_sure; /* so steps of other bytes are other work */
	bool is_slowing;	    /* the latest interval is slow, so nothing is learnt from it */
	bool is_slowed;
	int64_t since_ns; /* when it slowed, by the host's clock */
	int64_t sound_ns; /* likewise, the last time at which it was surely as quick as its
			     baseline; or 0 */
};

/* How what a host sends relates to what it receives. */
enum directions { DIRECTIONS_ONE_WAY, DIRECTIONS_UNRELATED, DIRECTIONS_MATCHED };

/* After span_s that ended with new traffic in the history. */
void pace_update(struct pace *pace, double span_s, double resolution_s, enum directions directions);

/* Take the detector's step for the baseline's, at the baseline's rate. */
void pace_fit_baseline_step(struct pace *pace);
void pace_forget_baseline(struct pace *pace);

/* After its history has been restored from saved state. */
void pace_resume(struct pace *pace, double resolution_s);

/* How long ago it slowed. It needs a reading that is below its baseline. */
double pace_slowed_for_s(const struct pace *pace);

/* The length of the latest steps, or UNKNOWN. */
double pace_step_s(const struct pace *pace);
