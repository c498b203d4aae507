/* The processes on one host that may be a job's: which have stopped or gone, and how they wait. */
#pragma once

#include "data/sample.h"
#include "jobs/trend.h"

#define MOST_WAIT_CHANNELS 6

struct wait_channel {
	char name[WAIT_CHANNEL_SIZE];
	struct trend share;
};

/* Its times are positions, which all hosts share. */
struct rank {
	int64_t pid, number;	    /* the second may be -1 */
	int64_t gone_ns, halted_ns; /* or NEVER */
	uint64_t gpus;		    /* a bit for each that it was seen on, by index */
	enum halt halt;
	bool is_sure;	       /* a launcher started it, or it has worked along with the traffic */
	bool was_found_halted; /* so since when is not known */
	bool present;

	int64_t total_us[RANK_TIME_COUNT],
		read_ns; /* its last reading; the time is the host's, or 0 */
	struct trend times[RANK_TIME_COUNT], asleep;
	struct wait_channel
		channels[MOST_WAIT_CHANNELS]; /* the commonest; a free one has no name */
};

/* Zero it to start. */
struct ranks {
	VEC(struct rank) all;
	char job[JOB_ID_SIZE]; /* of the most QPs, while it has any or none has; or empty */
	strings failed_on;     /* the rails on which QPs are in error */
	size_t failed_qps;
	bool known;	   /* processes are being read */
	bool is_whole;	   /* and none can have been missed */
	bool have_qps;	   /* so their QPs tell which of them are there, and not the rank list */
	int64_t listed_ns; /* when a rank list last came, or 0 */
};

/* What the host's traffic says about the time that a sample covers. */
struct rank_context {
	int64_t forget_ns; /* ranks that have been gone since before this are forgotten */
	bool is_running, is_baseline;
};

/*
 * Follow the sample's QP snapshots, and the rank list if it has a time. Returns true if new
 * processes have come after all the earlier ones had gone, which is another job or a restart.
 */
bool ranks_follow(struct ranks *ranks, const struct sample *sample, const struct rank_list *list,
		  struct rank_context context);

/* True if it has been seen on that GPU, even if one of them has gone since. */
bool rank_has_used(const struct rank *rank, const struct entity *gpu);

/* False for a process that is taken for a daemon. */
bool rank_counts(const struct ranks *ranks, const struct rank *rank);
