/* What many quick reads of a port's byte counters show over one window, and the meter of that. */
#pragma once

#include "util/vec.h"

#define BURSTS_DEFAULT_PERIOD_NS (10 * NS_PER_MS)

/* Frames that come within this many periods of each other serve as the reads themselves. */
#define BURSTS_LEAST_READS 3

/* Slower reads still show a job's rhythm, but their figures would mostly repeat the mean rates. */
#define BURSTS_LONGEST_PERIOD_S 0.26

#define BURSTS_MOST_SLOTS 50
#define BURSTS_TOP_LEVEL 63

/*
 * One direction. A read is busy from a tenth of the recent peak. It is full if its neighbours are
 * busy too, so that it holds no edge of a burst.
 */
struct burst_sums {
	float bytes;
	float busy_s;
	float full_s, full_bytes;
	float swing_bytes; /* the changes of rate from read to read, each times the read's length */
	float peak_per_s;
};

struct bursts {
	float covered_s; /* the part of the window whose reads came on time */
	float period_s;	 /* between them */
	struct burst_sums directions[2];

	/* Both directions' bytes in equal parts of the window, scaled to the fullest. */
	float bytes; /* with those of late reads */
	uint8_t slots, shape[BURSTS_MOST_SLOTS];
};

void burst_sums_add(struct burst_sums *to, const struct burst_sums *more);

/* The rate while busy. UNKNOWN if the bursts are too short for the reads. */
double burst_sums_rate(const struct burst_sums *sums);

/* The time spent busy; without a rate, that of all the reads that saw a part of a burst. */
double burst_sums_time(const struct burst_sums *sums);

/* The direction that speaks for a port: of those with much of its traffic, the slower. */
const struct burst_sums *burst_sums_leading(const struct burst_sums directions[2]);

/* A port's byte counters at one read. */
struct byte_totals {
	uint64_t bytes[2];
	int64_t time_ns[2];
	uint32_t gaps; /* totals can be subtracted only between equal values of this */
};

struct burst_point {
	float at_s, bytes; /* since the window began */
};

/* Zero it to start. */
struct burst_meter {
	struct byte_totals last;
	struct burst_sums sums[2];
	struct burst_direction {
		float peak_per_s;    /* it fades */
		float bytes, span_s; /* the last read's */
		uint8_t busy_reads;  /* in a row, up to 3 */
	} directions[2];
	float covered_s, period_s;
	uint32_t early_reads; /* in a row */
	VEC(struct burst_point) points;
};

/* Without memory, the shape is only coarser. */
void burst_meter_add(struct burst_meter *meter, const struct byte_totals *totals);

/* End the window, which lasted span_s. Returns false if too little of it was read. */
bool burst_meter_close(struct burst_meter *meter, double span_s, struct bursts *bursts);
void burst_meter_free(struct burst_meter *meter);
