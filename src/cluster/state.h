/* All that is known of the hosts, as plain data. The stage keeps one, and consumers take copies. */
#pragma once

#include "cluster/port_history.h"
#include "data/jobs.h"
#include "health/rules.h"
#include "util/moment.h"

#define LOG_MOST_EVENTS 10000

/* For cluster_state_copy. */
#define EVERY_HOST UINT32_MAX
#define NO_HOST (UINT32_MAX - 1)

/* How often one finding has been raised. */
struct raised_count {
	uint64_t serial; /* its entity's, or 0 for the host */
	enum finding_id id;
	enum severity severity;
	uint64_t times;
};

struct handle_state {
	uint64_t serial;		      /* of the port that has the handle, or 0 */
	const struct counter_value *counters; /* the model's own; NULL in a copy */
	double peak_per_s[2];	      /* of the last minute; set in copies that have counters */
	struct port_history *history; /* NULL where none is kept, or was copied */
};

#define HOST_RECENT_BUCKETS 8

/* The worst of a host's own recent warnings and faults, which may have cleared since. */
struct trouble {
	enum severity severity;
	enum finding_id id;
	char port[32];	 /* or empty */
	int64_t wall_ns; /* of its last raising or clearing */
	uint32_t times;	 /* that any has been raised, ever */
};

struct rail_digest {
	uint64_t label_hash;
	float share; /* of its link that its busier way filled in the compared period; or NAN */
	enum severity severity;
};

/* What a view of all hosts needs of one. To walk 100,000 ports at each key would be too slow. */
struct host_digest {
	struct totals totals;
	double errors_per_s;
	double mean_per_s[2];	       /* its bytes each way, over the compared period */
	VEC(struct rail_digest) rails; /* in the order of the sample's ports */
};

struct host_state {
	struct sample sample;		/* the latest */
	VEC(struct handle_state) ports; /* by handle */
	VEC(struct raised_count) raised;
	struct history total;
	float recent_per_s[HOST_RECENT_BUCKETS]; /* in copies: its busier way, newest first; or NAN
						  */
	struct host_digest digest;		 /* in copies */
	struct trouble trouble;
	int64_t first_wall_ns; /* of the samples that its rises count from */
	size_t job;	       /* 1 + an index in the jobs; or 0 */
	uint64_t version; /* it rises with each change, so a copy can skip a host that has none */
	bool has_details; /* in copies: it has its history or its counters */
	bool seen;
	bool awaits_mark; /* it could not be read when the mark was set */
};

/* Zero it to start. */
struct cluster_state {
	VEC(struct host_state) hosts; /* by index */
	events log;		      /* the newest, as a circle once it is full */
	job_summaries jobs;
	uint64_t logged;
	uint32_t restarts;
	int64_t mark_wall_ns; /* or 0 */
	int64_t position_ns;  /* of the latest sample of any host */

	/* In copies: the positions that all the hosts' means are taken over. */
	struct period compared;
};

/*
 * Bring *to up to date. The host detailed gets its history and its counters, and the others only
 * the parts in wants. Returns 0 or -ENOMEM, which leaves *to empty.
 */
int cluster_state_copy(struct cluster_state *to, const struct cluster_state *from,
		       uint32_t detailed, unsigned int wants);
void cluster_state_free(struct cluster_state *state);

/* Count totals from the latest samples on; or with a time of 0, from the start. 0 or -ENOMEM. */
int cluster_state_mark(struct cluster_state *state, int64_t wall_ns);

/* These return 0 or -ENOMEM. */
int host_state_mark(struct host_state *host);
int cluster_state_log(struct cluster_state *state, const struct event *event);

/* age 0 is the newest; it must be less than state->log.count. */
const struct event *cluster_state_event(const struct cluster_state *state, size_t age);

/* Never NULL, but empty where there is none. */
const struct port_history *host_state_history(const struct host_state *host,
					      const struct entity_sample *port);

/* Or NULL. */
const struct job_summary *cluster_state_job(const struct cluster_state *state,
					    const struct host_state *host);

void host_state_note_trouble(struct host_state *host, const struct event *event);
bool host_state_had_trouble(const struct host_state *host); /* of late */

/* Forget the port that has this handle. */
void host_state_drop_port(struct host_state *host, uint32_t handle);
