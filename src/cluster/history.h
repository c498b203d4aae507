/* What outlasts a sample: buckets of mean and peak for graphs, and a minute for rolling means. */
#pragma once

#include "util/base.h"

#define HISTORY_LEVELS 6
#define HISTORY_BUCKETS 256
#define HISTORY_LEAST_BUCKETS 16

/* The time that one bucket covers, from the finest level to the coarsest. */
extern const int64_t history_bucket_ns[HISTORY_LEVELS];

/* Sent, then received. NAN is a gap. */
struct bucket {
	float mean[2], peak[2];
};

/* Clearly more than was sent. */
static inline bool bucket_is_received(const struct bucket *bucket)
{
	return bucket->mean[1] > 1.25F * bucket->mean[0];
}

struct history_level {
	struct bucket *buckets; /* a circle; NULL until samples fine enough for it arrive */
	int capacity;		/* it grows as it fills */
	int64_t first, newest;	/* bucket numbers, counted from the origin */
	double known_ns[2];	/* how much of the newest bucket its means cover */
};

/* Zero it to start. */
struct history {
	struct history_level levels[HISTORY_LEVELS];
	int64_t origin_ns;
	bool started;
	bool is_sparse; /* it begins no level but the finest one from 1 s that its samples fit */
};

/*
 * Add rates that held from start_ns to end_ns, keeping depth buckets on each level. Without memory,
 * a level stays as short as it is.
 */
void history_add(struct history *history, int64_t start_ns, int64_t end_ns, const double per_s[2],
		 int depth);

/* The highest rate in the buckets that the last window_ns touches, or UNKNOWN. */
double history_peak(const struct history *history, int direction, int64_t window_ns);

/* The first level that is kept and has buckets of at least this time. */
int history_finest_level(const struct history *history, int64_t bucket_ns);

/*
 * Each direction's mean over the known part of a time, or NAN. The middle of the time weighs most,
 * so that it hardly matters whether a burst falls just inside an end or just outside.
 */
void history_mean(const struct history *history, int64_t from_ns, int64_t to_ns, float means[2]);

/* The bucket that lies age buckets before the newest, or NULL if there is none that old. */
const struct bucket *history_at(const struct history *history, int level, int age);

/* Give a history that was copied by value its own buckets. */
void history_detach(struct history *history);
void history_free(struct history *history);

#define ROLLING_SERIES 10
#define ROLLING_SECONDS 60

/* Zero it to start. */
struct rolling {
	struct {
		float sum[ROLLING_SERIES], known_s[ROLLING_SERIES];
	} seconds[ROLLING_SECONDS + 1];
	int64_t end_ns;
};

void rolling_add(struct rolling *rolling, int64_t start_ns, int64_t end_ns,
		 const double per_s[ROLLING_SERIES]);

/* The mean over the known part of the last window_s seconds, or UNKNOWN. */
double rolling_mean(const struct rolling *rolling, int series, int window_s);
