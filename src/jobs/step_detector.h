/*
 * Finds the steps in one host's traffic. Their length varies, but their bytes do not: so once the
 * bytes of a step are known, each is timed from a burst to the one that many bytes later.
 */
#pragma once

#include "jobs/step_times.h"

struct burst_start {
	int64_t time_ns;
	double bytes_before; /* all that the host had moved */
	double gap_s;	     /* the quiet before it */
};

/* Zero it to start. */
struct step_detector {
	VEC(struct burst_start) onsets; /* of the recent bursts */
	double bytes, slice_bytes;
	double peak_per_s; /* it fades */
	double quiet_s;
	double least_per_s; /* since the last step */
	double floor_per_s; /* what flows even between the bursts of a step, and is not the job's */
	double resolution_s;
	int64_t short_gap_ns; /* the last gap that was too short to be sure of */
	int64_t searched_ns;
	bool has_news; /* since then */

	double step_bytes;  /* or 0 while there is no steps */
	double rival_bytes; /* what the last searches found instead */
	unsigned int rival_searches;
	int64_t stepped_ns;
	double stepped_bytes; /* where the last step ended */
	struct step_times times;
};

/* A part of the host's traffic, which cannot tell apart what lies within resolution_s. */
struct traffic_slice {
	int64_t start_ns;
	double span_s, resolution_s;
	double bytes; /* 0 for mere chatter */
};

/* These return 0 or -ENOMEM. */
int step_detector_add(struct step_detector *detector, const struct traffic_slice *slice);
int step_detector_search(struct step_detector *detector, int64_t now_ns);

/* Some traffic was missed, so nothing may be timed across this moment. */
void step_detector_break(struct step_detector *detector);
void step_detector_free(struct step_detector *detector);
