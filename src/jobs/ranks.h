/* The processes on one host that may be a job's, and which of them have stopped or gone. */
#pragma once

#include "data/sample.h"
#include "util/launcher.h"

#define MOST_RANKS 512

/* Its times are positions, which all hosts share. */
struct rank {
	int64_t pid, number;	    /* the second may be -1 */
	int64_t gone_ns, halted_ns; /* or NEVER */
	uint64_t gpus;		    /* a bit for each that it was seen on, by index */
	enum halt halt;
	bool is_sure;	       /* its QPs have moved, or a launcher started it */
	bool was_found_halted; /* so since when is not known */
	bool present;
};

/* Zero it to start. */
struct ranks {
	VEC(struct rank) all;
	char job[JOB_ID_SIZE]; /* of the most QPs, while it has any or none has; or empty */
	strings failed_on;     /* the rails on which QPs are in error */
	size_t failed_qps;
	bool known;    /* processes are being read */
	bool is_whole; /* and none can have been missed */
};

/*
 * Follow the sample's QP snapshots. Those gone since before forget_ns are forgotten. Returns true
 * if new processes have come after all the earlier ones had gone, which is another job or a
 * restart.
 */
bool ranks_follow(struct ranks *ranks, const struct sample *sample, int64_t forget_ns);

/* True if it has been seen on that GPU, even if one of them has gone since. */
bool rank_has_used(const struct rank *rank, const struct entity *gpu);

/* Where some are sure to be the job's, the others are taken for daemons. */
bool rank_counts(const struct ranks *ranks, const struct rank *rank);
