/*
 * A seeded cluster of synchronous jobs: what each host's rails carry, and what goes wrong. Every
 * rail of a job waits for its slowest, and every host for its slowest GPU.
 */
#pragma once

#include "util/vec.h"

#define PLAN_MOST_HOSTS 20
#define PLAN_MOST_RAILS 8
#define PLAN_STAGES 2

enum trouble_kind {
	TROUBLE_NONE,
	TROUBLE_SLOW_RAIL,
	TROUBLE_SLOW_HOST,
	TROUBLE_STALL,
};

/* What the culprit shows beside its bytes. */
enum sign {
	SIGN_NOTHING,
	SIGN_STEADY, /* a slow link and its neighbour run flat, and the rest of the rail pulses */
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

enum evidence { EVIDENCE_NONE, EVIDENCE_LOCAL, EVIDENCE_OF_GPU };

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
	transfers rails[PLAN_STAGES][PLAN_MOST_RAILS];
};

struct plan {
	unsigned short random[3];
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
	size_t culprit, rail;
};

/* From 0 up to 1. */
double plan_random(struct plan *plan);

void plan_make(struct plan *plan, uint64_t seed, enum trouble_kind trouble, enum evidence evidence);
void plan_free(struct plan *plan);

/* What has flowed by then. *place is the caller's for this list, and starts at 0. */
double transfers_total(const transfers *list, size_t *place, int direction, double at_s);
