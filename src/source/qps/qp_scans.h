/* The capture thread's side of finding processes: one scan a device, on readers of their own. */
#pragma once

#include "source/ports/inventory.h"
#include "source/qps/qp_race.h"
#include "source/qps/qp_scan.h"

enum scan_depth {
	SCAN_NOTHING, /* the scans rest, and make no call */
	SCAN_OWNERS,
	SCAN_QPS,
};

struct qp_scans {
	struct pool *pool;
	unsigned int qps_per_s;
	struct qp_race_check *check;	 /* NULL until processes are first wanted */
	struct process_cache *processes; /* likewise */
	VEC(struct qp_scan *) all;
	enum scan_depth depth;
};

/* Begin to find out whether QPs can be read safely, unless that has begun. Returns 0 or -ENOMEM. */
int qp_scans_check_kernel(struct qp_scans *qp_scans, bool wait);

/* With each pass: add each device's latest QP snapshot to the frame. Returns 0 or -ENOMEM. */
int qp_scans_read(struct qp_scans *qp_scans, const struct inventory *inventory,
		  const struct pass *pass, struct frame *frame);

/* Between passes: start the rounds that are due, and say when more will be. */
int64_t qp_scans_poll(struct qp_scans *qp_scans, const struct inventory *inventory,
		      const struct pass *pass);

/* The name of a device whose scan is in a reader, or NULL. */
const char *qp_scans_busy_device(const struct qp_scans *qp_scans);
void qp_scans_close(struct qp_scans *qp_scans);
