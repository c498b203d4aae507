/*
 * The task that finds out who uses a device. It dumps the QPs now and then, reads the busy ones
 * singly in between, and keeps within a budget, since each QP read is a firmware command.
 */
#pragma once

#include "source/qps/port_packets.h"
#include "source/qps/qp_table.h"

#define QP_SCAN_DEFAULT_QPS_PER_S 2000

struct qp_scan {
	struct task task;

	/* Set for each run. */
	bool publish, thorough;
	bool owners_only; /* ask the kernel only what is safe without the fix for the QP race */
	bool afresh; /* nobody has looked for a while, so its last readings say nothing of now */

	/* Left by each run. */
	struct qp_snapshot *result; /* or NULL; the submitter takes it */
	int64_t next_ns;	    /* when the busy QPs are due again */

	/* The submitter's. */
	struct qp_snapshot *shown;
	int64_t publish_due_ns, started_ns;
	bool rested;

	/* The task's own. */
	struct port_packets port_packets;
	struct qp_table table;
	struct owners owners;
	VEC(struct qp_reading) qp_readings; /* of this round */
	VEC(struct packet_count) published; /* each port's count at the last publication */
	struct {
		struct netlink link;	 /* a dump stays open from round to round */
		struct qp_reading stamp; /* for the entries of the datagram that is waiting */
		int64_t began_ns, took_ns;
		uint32_t oldest; /* QPs last seen before this dump are gone */
		int error;
		bool open;
	} dump;
	double qps_per_s, allowance; /* QPs that may be read now */
	int64_t round_ns, owners_due_ns, qp_total;
	size_t next_single;
};

/* NULL without memory. Freed through its task. */
struct qp_scan *qp_scan_new(const struct device *device, unsigned int qps_per_s,
			    struct process_cache *processes);
