/*
 * A seeded cluster of synchronous jobs: what each host's rails carry, and what goes wrong. Every
 * rail of a job waits for its slowest, and every host for its slowest GPU.
 */
#pragma once

#include "util/vec.h"

#define PLAN_MOST_HOSTS 20
#define PLAN_MOST_RAILS 8
#define PLAN_MOST_JOB_HOSTS 8
#define PLAN_SLOWDOWN 1.25 /* of the steps, in work other than WORK_PLAIN */

enum trouble_kind {
	TROUBLE_NONE,
	TROUBLE_SLOW_RAIL,
	TROUBLE_SLOW_HOST,
	TROUBLE_STALL,
};

/* What the culprit shows beside its bytes. */
enum sign {
	SIGN_NOTHING,

	SIGN_PCIE,
	SIGN_LANES,
	SIGN_SYMBOLS,
	SIGN_LINK_DOWN,
	SIGN_FLAP,
	SIGN_STOPPED,
	SIGN_VANISHED,
	SIGN_SILENT_HOST,
	SIGN_THROTTLED_GPU,
	SIGN_IDLE_GPU,
};

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_LOCAL,
	EVIDENCE_OF_GPU,
	EVIDENCE_ON_TWO_HOSTS,
	EVIDENCE_ON_EVERY_HOST
};

enum work {
	WORK_PLAIN,
	WORK_SHARDED,
	WORK_EXPERTS,
	WORK_PIPELINE,
	WORK_INFERENCE,
	WORK_REINFORCEMENT,
	WORK_STORAGE
};

struct scenario {
	enum trouble_kind trouble;
	enum evidence evidence;
	enum work work;
	bool is_read_slowly; /* once a second, without bursts */
};

/* Bytes that flow evenly for a while. */
struct transfer {
	double from_s, to_s;
	double bytes[2], before[2];
};

typedef VEC(struct transfer) transfers;

struct planned_job {
	size_t first_host, hosts;
	double step_s, end_s; /* as it is when sound; and when its processes exit */
	double last_traffic_s, longest_pause_s;
	double saving_from_s, saving_to_s; /* a checkpoint on the storage port */
	size_t stages;
	transfers rails[PLAN_MOST_JOB_HOSTS]
		       [PLAN_MOST_RAILS]; /* by stage; other work has only rail 0 */
};

struct plan {
	unsigned short random[3];
	enum work work;
	size_t hosts, rails;
	double link_gbps, busy_gbps;
	double period_s, raggedness;
	bool raw; /* each read is a frame, as in the first releases' recordings */
	bool has_processes, has_job_ids, has_gpus;
	struct planned_job jobs[2];
	size_t job_count;
	double length_s;

	/* It is the first job's. */
	enum trouble_kind trouble;
	enum sign sign;
	double trouble_s, slowed_step_s;
	double paused_after_s; /* for checkpoints, from about then on */
	uint32_t culprits;     /* a bit for each host */
	size_t bystander;      /* it has old flaws */
	size_t rail;
};

/* From 0 up to 1. */
double plan_random(struct plan *plan);
double plan_between(struct plan *plan, double low, double high);

/* About normal, with a deviation of 1. */
double plan_bell(struct plan *plan);

void plan_make(struct plan *plan, uint64_t seed, struct scenario scenario);
void plan_free(struct plan *plan);

/* In job_kinds.c: the hosts and their traffic, for work other than WORK_PLAIN. */
void plan_other_work(struct plan *plan);

void transfers_add(transfers *list, double from_s, double span_s, double tx_bytes, double rx_bytes);

/* What has flowed by then. *place is the caller's for this list, and starts at 0. */
double transfers_total(const transfers *list, size_t *place, int direction, double at_s);
