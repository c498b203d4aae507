/* Where and when a Slurm job ran, as squeue and sacct tell it. No shell is involved. */
#pragma once

#include "util/buffer.h"
#include "util/moment.h"

/* As 81723, 81723_4 or 81723+1. */
bool slurm_is_job_id(const char *text);

#define SLURM_WORD_SIZE 32

/*
 * A job has one part, or one for each task of an array or component of a heterogeneous job. A part
 * has a run for each time that it was given hosts, and so has several once it has been requeued.
 */
struct slurm_run {
	char part[SLURM_WORD_SIZE];	  /* as Slurm shows it, such as 81723_4 */
	char allocation[SLURM_WORD_SIZE]; /* the part's own plain number */
	char state[SLURM_WORD_SIZE];
	const char *hosts;    /* in Slurm's notation */
	struct period period; /* from 0 if the times are unknown; to NEVER while it runs */
	int64_t submitted_ns;
	bool is_running;
	bool is_latest;	  /* of its part */
	bool lacks_hosts; /* Slurm tells only some, as squeue does of a COMPLETING job */
	bool is_from_squeue;
};

struct slurm_job {
	VEC(struct slurm_run) runs; /* by part, and then in the order of time */
	bool is_pending;	    /* some part is */
	bool is_array;
	bool is_queued;		  /* squeue knows the job */
	bool has_accounting;	  /* sacct knows the job */
	bool has_unknown_runs;	  /* it was requeued, and there is no accounting to tell more */
	struct buffer answers[2]; /* of squeue and sacct, into which the runs' hosts point */
};

/*
 * Returns 0 if the job has a run or is pending, or else -errno. Free *job either way. A slow sacct
 * is given less time if squeue knows the job and needs_past is false.
 */
int slurm_find_job(struct slurm_job *job, const char *id, bool needs_past, struct error *error);
void slurm_job_free(struct slurm_job *job);
