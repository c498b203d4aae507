/* Which parts of the time that was asked about each host has samples for. */
#pragma once

#include "cluster/observer.h"
#include "data/filter.h"
#include "util/moment.h"

#define COVERAGE_LEAST_GAP_NS PERIOD_LEAST_GAP_NS

struct covered_host {
	char name[HOST_NAME_SIZE];
	int64_t resumes_wall_ns; /* its first frame after the period; or 0 */
	int64_t until_wall_ns;	 /* the end of its latest sample; or 0 */
	int64_t interval_ns;	 /* that sample's length */
	struct period first_gap;
	size_t gaps;
	bool is_absent;	  /* its latest frame said why it cannot be read, which is told elsewhere */
	bool has_ended;	  /* its capture ended properly with its latest sample */
	bool falls_short; /* its recording ended before it had reached the run's limit */
};

/* Zero it, and set the first part. */
struct coverage {
	/* from_ns is 0 where each host may begin when it likes, and to_ns NEVER for an open end. */
	struct period asked;
	bool allows_pauses;   /* a host may pause, and end when it likes, but not break off */
	bool judges_ends;     /* each host must last as long as the last one */
	int64_t end_slack_ns; /* the hosts' recordings were cut up to this far apart */

	struct observer observer;
	struct error left_out; /* a sentence on frames that the replay had to drop; or empty */
	int64_t due_wall_ns;   /* from coverage_note_shortfall */
	VEC(struct covered_host) hosts; /* by index */
};

struct observer *coverage_observer(struct coverage *coverage);

/* At the end: name each host that was asked about, with or without samples. 0 or -ENOMEM. */
int coverage_name_host(struct coverage *coverage, size_t index, const char *name,
		       int64_t resumes_wall_ns);

/*
 * For a run with -n or --duration: this host's recording ended before its limit. It should have
 * lasted until due_wall_ns, or with 0 as long as the others. Returns 0 or -ENOMEM.
 */
int coverage_note_shortfall(struct coverage *coverage, size_t index, int64_t due_wall_ns);

/* Then append a sentence for each host that lacks a part. */
int coverage_conclude(struct coverage *coverage, strings *unseen);

/* Likewise append one for the hosts that the filter names and that have no frame at all. */
int coverage_name_missing(const struct coverage *coverage, const struct filter *filter,
			  strings *unseen);

void coverage_free(struct coverage *coverage);
