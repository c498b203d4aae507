/*
 * The findings of a stretch of time, each from its raising to its clearing, and like ones as one.
 */
#pragma once

#include "data/jobs.h"
#include "data/sample.h"

#define MOST_EPISODES 50000 /* of ports and hosts; those of jobs have as many more */

typedef VEC(uint32_t) host_indexes;

/* Sort them, and drop the repeats. */
void host_indexes_tidy(host_indexes *hosts);

struct episode {
	struct finding finding; /* at its worst; it is held */
	int64_t until_wall_ns;	/* or NEVER */
	host_indexes hosts;
	char job_id[JOB_ID_SIZE]; /* a verdict's, or empty */
	strings devices;
	size_t times;
	uint32_t first_host; /* the finding's own */
	uint32_t
		lost_switch; /* 1 + the host of the switch whose loss took these links down; or 0 */
};

/* Indexes among all the episodes, in no order. */
typedef VEC(size_t) open_episodes;

/* Zero it to start. */
struct episodes {
	VEC(struct episode) all;
	open_episodes open;		 /* those of jobs */
	VEC(open_episodes) open_by_host; /* those of hosts and their devices */
	bool overflowed;
};

/* These return 0 or -ENOMEM. Events about jobs are passed over. */
int episodes_add_event(struct episodes *episodes, const struct event *event);

/* After each review: add each verdict with its hosts, and then close those that have gone. */
int episodes_add_verdict(struct episodes *episodes, const struct job_summary *job,
			 const host_indexes *hosts, int64_t wall_ns);
void episodes_close_verdicts(struct episodes *episodes, int64_t wall_ns);

/*
 * Before the join, for a switch that could not be read: lay on it the links to it that went down
 * together. That takes two other switches, since one alone may have lost its own uplinks.
 */
int episodes_blame_switch(struct episodes *episodes, uint32_t host, const char *name);

/* Once, at the end: join the like ones, and put the worst and widest first. */
int episodes_join(struct episodes *episodes);
void episodes_free(struct episodes *episodes);
