/*
 * What follows a run as a whole, such as the check or the diagnosis. The stage calls an observer on
 * the producer's thread, so a stalled consumer cannot hide anything from it. An observer's samples
 * are only those of the period that was asked about.
 */
#pragma once

#include "jobs/jobs.h"

/* Each function is optional, and returns 0 or -ENOMEM. */
struct observer {
	/* Before a host's first sample. That sample may have findings that were raised earlier. */
	int (*begin)(struct observer *observer, const struct sample *first);
	int (*sample)(struct observer *observer, const struct sample *sample);
	/* After each review of the jobs, whose hosts are in the order of the summaries. */
	int (*review)(struct observer *observer, const struct jobs *jobs,
		      const job_summaries *summaries);
	/* Once, after the last review. */
	int (*end)(struct observer *observer, const struct jobs *jobs,
		   const job_summaries *summaries);
	/* What a host's totals were before the period. Each call replaces the one before it. */
	int (*before)(struct observer *observer, const struct sample *sample);

	struct observer *next; /* the stage's */
};
