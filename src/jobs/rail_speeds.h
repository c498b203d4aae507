/*
 * How fast each rail of one host is while busy, beside its other rails and its own past. They are
 * compared in rounds of a few seconds that end between bursts.
 */
#pragma once

#include "data/sample.h"
#include "jobs/thresholds.h"

/* Halfway between a sound rail and a slow one. */
#define RAIL_AS_FAST_FROM (1 - SLOW_RAIL_BY / 2)

enum slowness {
	SLOW_NOT,
	SLOW_BESIDE_OTHERS,
	SLOW_BESIDE_PAST, /* its own, while the host's other rails are as fast as ever */
	SLOW_WITH_ALL,	  /* likewise, but no other rail has kept its speed */
};

/* Since the port appeared. Each may be UNKNOWN. */
struct rail_totals {
	double bytes[2], errors;
};

struct rail_totals rail_totals_of(const struct entity_sample *port);

struct rail_speed {
	uint64_t serial;		  /* its port's, or 0 */
	struct rail_totals before;	  /* the port's totals when its job began */
	struct burst_sums round[2], ever; /* sent and received in this round; and in all rounds */
	float window_bytes[2]; /* by the samples' rates, for a window that has no bursts */
	float recent_bytes, recent_ip_bytes; /* fading sums: of the port, and of its IPoIB netdev */
	float load;  /* the share of the link that its busier direction filled in the last round */
	float share; /* of the host's bytes, in the last rounds */
	float ever_busy_s;
	float link_per_s, capacity_per_s; /* what its link carries now; and the most that it did */
	float per_s;			  /* in the last rounds; or NAN */
	float baseline_per_s, baseline_share; /* of the host's bytes */

	float expected_per_s; /* while it is slow */
	float baseline_peak_per_s, baseline_busy_share;
	uint16_t baseline_rounds, slow_rounds, sound_rounds;
	enum slowness slowness;
	bool works, has_worked; /* it has a fair part of the traffic; and has had */
	int64_t since_ns;	/* of its last run of slow windows, or 0 */
};

/* Zero it to start. */
struct rail_speeds {
	VEC(struct rail_speed) by_handle;
	double round_s, ever_s;
	int64_t round_start_ns;
	int64_t slow_ns;      /* when a rail was last slow for a second round or more; or 0 */
	bool have_slowed_job; /* all have slowed alike, and the job was seen to slow with them */
	unsigned int full_rounds; /* in a row, in which a link was full */
	double busy_share,
		busy_per_s;	/* of the middle rail, over all rounds; the second may be 0 */
	bool has_other_traffic; /* in this round, which so says nothing of the job's rails */
	bool is_resolved;	/* the reads are quick enough for those */
};

/* The port's, which is added if it has none; or NULL without memory. */
struct rail_speed *rail_speeds_place(struct rail_speeds *speeds, const struct entity_sample *port);

/* Begin the totals and the means again after this sample. What is usual stays. */
void rail_speeds_count_from(struct rail_speeds *speeds, const struct sample *sample);

/* Add a port's window, which began at start_ns. */
void rail_speed_add(struct rail_speed *rail, const struct entity_sample *port,
		    const struct bursts *bursts, int64_t start_ns);

/* Rates from quicker or slower reads cannot be compared with the earlier ones. */
void rail_speeds_set_resolved(struct rail_speeds *speeds, bool is_resolved);

void rail_speeds_end_round(struct rail_speeds *speeds, int64_t now_ns);

/* The lowest share of its usual rate that a rail has of late; UNKNOWN if the reads cannot tell. */
double rail_speeds_least_share(const struct rail_speeds *speeds);

/* The port's, or NULL. */
const struct rail_speed *rail_speed_of(const struct rail_speeds *speeds,
				       const struct entity_sample *port);

static inline bool rail_is_slow(const struct rail_speed *rail)
{
	return rail && rail->slow_rounds >= SLOW_ROUNDS;
}
