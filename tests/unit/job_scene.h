/* A small scripted job without noise, and its diagnosis as one line. */
#pragma once

#include "util/buffer.h"

/* A stretch of the job's traffic, alike on all hosts. Without a step, the rails are silent. */
struct phase {
	double for_s, step_s;
	double burst_s, gbps; /* by default 0.4 s at 360 Gb/s */
	double growth;	      /* of that rate, as a share in each 4 s */
	double rail_1_speed;  /* as a share of the others', if it differs */
	double rail_1_bytes;  /* likewise */
	double received;      /* as a share of what is sent, if that differs */
	double tcp_gbps;      /* on the netdev, each way */
	int transfers;	      /* of a pipeline, at the start of each step */
};

enum oddity {
	ODD_NOTHING,
	ODD_RUN_QUEUE,
	ODD_THROTTLED,
	ODD_IO_PRESSURE,
	ODD_SLEEP,	  /* in hrtimer_nanosleep, while the others run */
	ODD_HIDDEN_SLEEP, /* likewise, as another user's process */
	ODD_IN_KERNEL,
	ODD_GPU_BUSY,
	ODD_GPU_CLOCK,
	ODD_GPU_TENSOR,
	ODD_GAPS, /* between a pipeline's transfers, as a factor */
	ODD_STEP, /* as a factor, on the second half of the hosts */
};

struct scene {
	const char *name;
	/* The episodes, as "job_slowed n1", "job_stalled (info)" or "slow_rail (ended)". */
	const char *expected;
	struct phase phases[5];
	/*
	 * From then on host n1 has one value, and the others have another. Before, all have the
	 * usual.
	 */
	struct {
		enum oddity kind;
		double from_s, value, others, usual;
	} odd;
	int hosts;	   /* 4 by default, each with two rails of 400 Gb/s */
	double interval_s; /* 0.1 by default */
	bool hides_ranks;
	size_t jobs; /* that are expected, if that is not 1 */
};

/* Returns the number of jobs. */
size_t scene_play(const struct scene *scene, struct buffer *episodes);
