/*
 * A plan's hosts as frames, with noise, skewed clocks and their own phases; and what is made of
 * them.
 */
#pragma once

#include "job_plan.h"

/* How a diagnosis compares with its plan. */
struct outcome {
	bool warned;	/* of anything about a job */
	bool found;	/* the plan's trouble, with the right rail and severity, in time */
	bool misjudged; /* it gave a warning about a job that the plan does not have */

	bool accused;	    /* anyone */
	bool right_suspect; /* some culprit, and nobody else */
	bool jobs_right;    /* their hosts, and their steps within a tenth */
};

/* With verbose, print the report. */
struct outcome job_sim_run(uint64_t seed, struct scenario scenario, bool verbose);
