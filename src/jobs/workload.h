/* What one host shows of the job that it runs. */
#pragma once

#include "jobs/pace.h"
#include "jobs/rail_speeds.h"
#include "jobs/ranks.h"
#include "jobs/thresholds.h"
#include "model/host_model.h"

#define WORKLOAD_MOST_PAST_FINDINGS 8
#define WORKLOAD_MOST_GAPS 128

/* An event that can stop a job, or that shows its victims. */
struct past_finding {
	struct finding finding; /* its entity is a reference, or NULL */
	int64_t position_ns;
};

/* The quiet times between a host's transfers, however small those are. */
struct gaps {
	float lengths_s[WORKLOAD_MOST_GAPS]; /* the latest, as a circle */
	uint64_t count;
	double bytes;  /* of all the transfers between them */
	double open_s; /* the one at hand, or 0 */
};

enum gpu_trend { GPU_TREND_CLOCK_MHZ, GPU_TREND_TENSOR_SHARE, GPU_TREND_COUNT };

struct gpu_trends {
	struct trend of[GPU_TREND_COUNT];
};

/* Zero it to start. Times are the host's own unless they are called positions. */
struct workload {
	struct pace pace;
	struct gaps gaps;
	struct rail_speeds rails;
	struct ranks ranks;
	VEC(struct gpu_trends) gpus;		/* by handle */
	struct trend throughput;		/* over the same times as those */
	VEC(struct past_finding) past_findings; /* the latest */

	int64_t now_ns, wall_ns, position_ns; /* of the last window's end */
	double period_s, window_s;	      /* of its reads, and of that window */
	double net_bytes[2],
		aside_bytes; /* in the open window: of netdevs; and of ports beside the rails */

	bool is_over_tcp; /* the rails are idle, so the netdevs' traffic stands for the job's */
	double recent_bytes[2];			  /* fading sums of what was sent and received */
	double last_per_s[2];			  /* the same in the last window */
	double swing_of_sum, swing_of_difference; /* fading sums of how those two changed */
	double mean_per_s;			  /* both ways, while the job runs */
	double mean_aside_per_s;		  /* and that of the other networks */
	double floor_per_s; /* what flows even between the bursts, and is not the job's */
	double least_per_s, peak_per_s; /* in the rails' open round */
	double job_bytes, steps;	/* since they were last counted from */

	double active_s;
	int64_t active_position_ns;
	double quiet_s; /* since the job last moved data, as far as it was read */
	/* The part of that up to the end of a checkpoint, or of work on the GPUs. */
	double excused_s;
	double longest_pause_s;
	double unread_s;  /* since all of its working rails were last read */
	double one_way_s; /* for which its traffic has been only sent, or only received */
	/* Positions: of its last step, and of its last long break from steps. */
	int64_t worked_ns, last_pause_ns[2];
	bool is_stalled;      /* the pause at hand has had that verdict */
	bool pause_has_cause; /* so it is not of the job's own making */
	double ended_stall_s; /* the last stall that ended by itself: its length, and its end */
	int64_t ended_stall_ns;

	uint32_t life; /* changes when it is freed, as for the next job */
	uint64_t job;  /* its serial, or 0 */
	bool job_is_synchronous;
	size_t job_place; /* among the last review's */
};

/* After a sample has been judged. ranks are its frame's. Returns 0 or -ENOMEM. */
int workload_add(struct workload *workload, const struct model *model, const struct sample *sample,
		 const struct rank_list *ranks);

/* Count steps, bytes and errors only from after this sample. */
void workload_count_from(struct workload *workload, const struct sample *sample);

/* It may be used again. */
void workload_free(struct workload *workload);

/* A few stray transfers are no job. */
static inline bool workload_has_run(const struct workload *workload)
{
	return workload->active_s >= SEEN_WITHIN_S;
}

/* True while it has been quiet for no longer than it is between steps. */
bool workload_is_running(const struct workload *workload);

/* True if it sends about as much as it receives, as in any collective. */
bool workload_is_two_way(const struct workload *workload);

/* True if a rail was slow at some time within the blocks that its pace is read from. */
static inline bool workload_reading_holds_slow_rail(const struct workload *workload)
{
	return workload->rails.slow_ns &&
	       seconds(workload->now_ns - workload->rails.slow_ns) < workload->pace.reading.span_s;
}

/* Or UNKNOWN. */
double workload_step_s(const struct workload *workload);

/* How long it may be quiet before that is a stall. */
double workload_stall_timeout_s(const struct workload *workload);

static inline int64_t workload_wall_ns(const struct workload *workload, int64_t own_ns)
{
	return workload->wall_ns - (workload->now_ns - own_ns);
}

/* Whether a job's traffic may be on this port. */
bool workload_uses(const struct sample *sample, const struct entity_sample *port);
