#include "jobs/job_hosts.h"

#define SAME_STEP 0.04

/* A host stays with its job until its steps have differed for this long. */
#define ASTRAY_S 15.0
#define ASTRAY_STEPS 6

/* The hosts of a job take their last step within this of each other, or within three steps. */
#define TOGETHER_S 10.0

bool job_host_takes_part(const struct job_host *host)
{
	return workload_has_run(host->workload) || *host->id || host->workload->ranks.all.count;
}

/*
 * A job is known by the step that it had before it slowed, which may since have become another's.
 * Those that have never run come first, and then those without steps.
 */
static double step_of(const struct job_host *host)
{
	const struct workload *own = host->workload;

	if (!workload_has_run(own))
		return -1;
	if (own->job_step_s > 0)
		return own->job_step_s;
	return own->detector.times.pace.baseline_s > 0 ? own->detector.times.pace.baseline_s
						       : own->detector.times.pace.step_s;
}

static int64_t last_sign_ns(const struct job_host *host)
{
	if (step_of(host) < 0)
		return 0;
	return step_of(host) > 0 ? host->workload->stepped_position_ns
				 : host->workload->active_position_ns;
}

static int by_id_and_step(const void *left, const void *right)
{
	const struct job_host *a = left, *b = right;

	if (strcmp(a->id, b->id) != 0)
		return strcmp(a->id, b->id);
	return step_of(a) != step_of(b) ? COMPARE(step_of(a), step_of(b))
					: COMPARE(a->workload, b->workload);
}

static int by_last_sign(const void *left, const void *right)
{
	const struct job_host *a = left, *b = right;

	return last_sign_ns(a) != last_sign_ns(b) ? COMPARE(last_sign_ns(a), last_sign_ns(b))
						  : COMPARE(a->workload, b->workload);
}

static bool are_same_steps(double a_s, double b_s, double spread)
{
	return fabs(b_s / a_s - 1) <= SAME_STEP + spread / 2;
}

static bool has_same_step(const struct job_host *a, const struct job_host *b)
{
	if (step_of(a) <= 0 || step_of(b) <= 0)
		return step_of(a) == step_of(b);
	return are_same_steps(step_of(a), step_of(b),
			      MIN(a->workload->detector.times.pace.spread,
				  b->workload->detector.times.pace.spread));
}

/* Hosts see a change of pace, or find their steps, some steps apart. */
void job_host_follow(const struct job_host *host, const struct job_pace *pace)
{
	struct workload *own = host->workload;
	double job_step_s = pace->step_s;

	if (!(own->job_step_s > 0) || isnan(workload_step_s(own)) ||
	    are_same_steps(job_step_s, workload_step_s(own), own->detector.times.pace.spread))
		own->in_step_ns = own->now_ns;
	own->job_step_s =
		seconds(own->now_ns - own->in_step_ns) <= MAX(ASTRAY_S, ASTRAY_STEPS * job_step_s)
			? fmin(pace->baseline_s, job_step_s)
			: 0;
}

static bool stopped_together(const struct job_host *a, const struct job_host *b)
{
	double pause_s = step_of(a) > 0 ? 3 * fmax(step_of(a), workload_step_s(a->workload))
					: a->workload->longest_pause_s;

	return MIN(seconds(last_sign_ns(b) - last_sign_ns(a)), a->workload->quiet_s) <=
	       MAX(TOGETHER_S, pause_s);
}

void job_hosts_sort(struct job_hosts *hosts)
{
	struct job_host *end = hosts->items + hosts->count, *next;

	vec_sort(hosts, by_id_and_step);
	for (struct job_host *first = hosts->items; first < end; first = next) {
		next = first + 1;
		while (next < end && !strcmp(first->id, next->id) &&
		       (*first->id || has_same_step(next - 1, next)))
			next++;
		qsort(first, next - first, sizeof(*first), by_last_sign);
		for (struct job_host *host = first; host < next; host++)
			host->begins_job =
				host == first || (!*host->id && !stopped_together(host - 1, host));
	}
}

struct job_hosts job_hosts_take(struct job_hosts *hosts)
{
	struct job_hosts job = { hosts->items, 1 };

	while (job.count < hosts->count && !job.items[job.count].begins_job)
		job.count++;
	hosts->items += job.count;
	hosts->count -= job.count;
	return job;
}
