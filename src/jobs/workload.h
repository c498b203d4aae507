/* What one host shows of the job that it runs. */
#pragma once

#include "jobs/rail_speeds.h"
#include "jobs/ranks.h"
#include "jobs/step_detector.h"
#include "model/host_model.h"

#define WORKLOAD_MOST_PAST_FINDINGS 8

/* An event that can stop a job, or that shows its victims. */
struct past_finding {
	struct finding finding; /* its entity is a reference, or NULL */
	int64_t position_ns;
};

/* Zero it to start. Times are the host's own unless they are called positions. */
struct workload {
	struct step_detector detector;
	struct rail_speeds rails;
	struct ranks ranks;
	VEC(struct past_finding) past_findings; /* the latest */

	int64_t now_ns, wall_ns, position_ns; /* of the last window's end */
	double period_s;		      /* of its reads */
	double baseline_per_s;		      /* the rails' mean while the job runs */
	double baseline_aside_per_s;	      /* and that of all else */
	double active_s;
	double quiet_s;	 /* since the rails last moved, as far as they were read */
	double saving_s; /* the part of that up to the end of a checkpoint on another network */
	double longest_pause_s;
	double doubtful_pause_s;
	uint64_t steps_before_pause;
	bool pause_has_cause; /* so the one at hand is not of the job's own making */
	int64_t active_position_ns;
	int64_t stepped_position_ns; /* or 0 */

	uint32_t life;	    /* changes when it is freed, as for the next job */
	uint64_t job;	    /* its serial, or 0 */
	size_t job_place;   /* among the last review's */
	double job_step_s;  /* while it goes by that and not by its own; or 0 */
	int64_t in_step_ns; /* when the two last agreed */
};

/* After a sample has been judged. Returns 0 or -ENOMEM. */
int workload_add(struct workload *workload, const struct model *model, const struct sample *sample);

/* Count steps, bytes and errors only from after this sample. */
void workload_count_from(struct workload *workload, const struct sample *sample);

/* It may be used again. */
void workload_free(struct workload *workload);

/* A few stray transfers are no job. */
bool workload_has_run(const struct workload *workload);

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
