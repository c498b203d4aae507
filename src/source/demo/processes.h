/* The demo's training job, and the kernel's storage client. */
#pragma once

#include "data/frame.h"

#define DEMO_FIRST_PID 48210

/* What a port's QPs have done in one direction. Zero it when they begin to be watched. */
struct demo_qp_motion {
	int64_t idle_ns;
	bool seen_moving;
};

/*
 * Who moved these packets, sent and received, through the port. It brings both directions' motions
 * up to date. NULL without memory.
 */
struct qp_snapshot *demo_qp_snapshot(unsigned int host, unsigned int port, uint32_t device_id,
				     const double packets[2], struct demo_qp_motion motions[2],
				     int64_t span_ns);

/* Add the ranks that own those QPs. They poll, but for those with a bit in blocked. 0 or -ENOMEM.
 */
int demo_ranks(unsigned int host, unsigned int blocked, struct frame *frame, int64_t now_ns);
