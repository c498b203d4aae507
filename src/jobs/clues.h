/* A clue is a finding about one of a job's hosts, with a time. It may explain the job's symptom. */
#pragma once

#include "jobs/symptoms.h"

struct clue {
	const struct job_host *host;
	struct finding finding; /* borrowed */
	int64_t position_ns;	/* when it began */
	bool is_past;		/* it was raised at that time, and need no longer stand */
	bool was_there_first;	/* it stood when we came, so it may have begun at any time before */

	const struct rank *process; /* the one that it is about; or NULL */

	/* What attribution makes of it. */
	const struct explanation *row;
	struct slow_rail *rail;
	double rank; /* within one weight, a lower rank is the stronger */
};

typedef VEC(struct clue) clues;

/* Append all that the job's hosts show. Returns 0 or -ENOMEM. */
int clues_gather(const struct reviewed_job *job, const struct symptom *symptom, clues *list);

/* These are parts of that, in files of their names. */
int clues_add_odd_ones(const struct reviewed_job *job, const struct symptom *symptom, clues *list);
int clues_add_long_gaps(const struct reviewed_job *job, clues *list);

/* True if some of the job's QPs have failed on this rail. */
bool job_has_failed_on(const struct reviewed_job *job, const char *rail);
