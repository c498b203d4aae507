/* Finds how many bytes one host moves in a step of its job. step_detector.c explains how. */
#pragma once

#include "jobs/traffic_history.h"

/* Both are 0 where there is no step. */
struct step {
	double bytes, time_s;
};

/* Zero it to start. */
struct step_detector {
	struct step step;
	unsigned int votes; /* searches for the step less those against, up to STEP_VOTES */
	bool is_confirmed;  /* the last search found the step again */
	bool is_disputed;   /* a search has found a rival since the step was last confirmed */
	double searched_s;  /* by the history's time */
};

/* The step that the latest traffic shows. resolution_s is the time between two reads. */
struct step step_find(const struct traffic_history *history, double resolution_s);

/*
 * After new traffic: search if that is due, and count the vote. With holds_step, as while the job
 * is slow and may have lost its gaps, a search that finds no step costs no vote.
 */
void step_detector_update(struct step_detector *detector, const struct traffic_history *history,
			  double resolution_s, bool holds_step);
