#include "jobs/jobs.h"
#include "jobs/symptoms.h"
#include "util/median.h"
#include "util/text.h"

#define JUST_NOW_S 2.0

typedef double figure_fn(const struct workload *workload);

static double middle(const struct reviewed_job *job, figure_fn *figure)
{
	size_t count = 0;

	vec_each (host, &job->hosts)
		if (!isnan(figure(host->workload)))
			job->scratch[count++] = figure(host->workload);
	return median_of(job->scratch, count);
}

static double get_baseline_s(const struct workload *workload)
{
	return workload->detector.times.pace.baseline_s > 0
		       ? workload->detector.times.pace.baseline_s
		       : UNKNOWN;
}

static double get_longer(const struct workload *workload)
{
	return isnan(workload_step_s(workload)) ? UNKNOWN
						: workload->detector.times.pace.baseline_s > 0;
}

static double get_sure(const struct workload *workload)
{
	return isnan(workload_step_s(workload)) ? UNKNOWN : workload->detector.times.pace.is_sure;
}

static double get_since_wall_ns(const struct workload *workload)
{
	const struct pace *pace = &workload->detector.times.pace;

	return pace->baseline_s > 0 ? (double)workload_wall_ns(workload, pace->since_ns) : UNKNOWN;
}

static double get_since_position_ns(const struct workload *workload)
{
	return get_since_wall_ns(workload) - (double)(workload->wall_ns - workload->position_ns);
}

static double get_steps(const struct workload *workload)
{
	return workload->detector.times.steps ? (double)workload->detector.times.steps : UNKNOWN;
}

static double get_busy_share(const struct workload *workload)
{
	return workload->rails.is_resolved && workload->rails.ever_s > 0
		       ? workload->rails.busy_share
		       : UNKNOWN;
}

static double get_busy_per_s(const struct workload *workload)
{
	return workload->rails.is_resolved && workload->rails.busy_per_s > 0
		       ? workload->rails.busy_per_s
		       : UNKNOWN;
}

static struct job_pace pace_of(const struct reviewed_job *job)
{
	struct job_pace pace = { middle(job, workload_step_s), UNKNOWN };

	if (!(middle(job, get_longer) > 0.5))
		return pace;
	pace.baseline_s = middle(job, get_baseline_s);
	pace.since_wall_ns = (int64_t)middle(job, get_since_wall_ns);
	pace.since_position_ns = (int64_t)middle(job, get_since_position_ns);
	pace.is_sure = middle(job, get_sure) > 0.5;
	return pace;
}

/* That which most of its hosts had, unless an earlier job of this review has taken it. */
static uint64_t serial_of(struct jobs *jobs, const struct job_hosts *hosts,
			  const job_summaries *earlier)
{
	uint64_t serial = 0;
	size_t lead = 0;

	vec_each (host, hosts) {
		serial = lead ? serial : host->workload->job;
		lead = host->workload->job == serial ? lead + 1 : lead - 1;
	}
	vec_each (summary, earlier)
		serial = summary->serial == serial ? 0 : serial;
	return serial ? serial : ++jobs->serial;
}

/* A job has one verdict at a time: the first that holds, and that the policy has not turned off. */
static int judge(struct jobs *jobs, const struct reviewed_job *job, struct finding *verdict)
{
	static int (*const judges[])(const struct reviewed_job *,
				     struct finding *) = { job_judge_stall, job_judge_rails,
							   job_judge_pace };

	array_each (rule, judges) {
		int err = (*rule)(job, verdict);

		verdict->severity = policy_severity(&jobs->policy, verdict);
		if (!err && verdict->severity)
			return 0;
		finding_replace(verdict, &(struct finding){ .severity = SEVERITY_NONE });
		if (err)
			return err;
	}
	return 0;
}

static int review_job(struct jobs *jobs, struct reviewed_job *job, job_summaries *summaries)
{
	struct job_summary summary = { serial_of(jobs, &job->hosts, summaries),
				       .host_count = job->hosts.count };

	job->serial = summary.serial;
	job->pace = pace_of(job);
	text_copy(summary.id, sizeof(summary.id), job->hosts.items->id);
	summary.step_s = job->pace.step_s;
	summary.steps = middle(job, get_steps);
	summary.busy_share = middle(job, get_busy_share);
	summary.busy_per_s = middle(job, get_busy_per_s);
	vec_each (host, &job->hosts) {
		job_host_follow(host, &job->pace);
		host->workload->job = summary.serial;
		host->workload->job_place = summaries->count;
		summary.has_run |= workload_has_run(host->workload);
		summary.is_running |= host->is_read && workload_has_run(host->workload) &&
				      host->workload->quiet_s < JUST_NOW_S;
	}
	if (vec_reserve(summaries, summaries->count + 1) || judge(jobs, job, &summary.verdict))
		return -ENOMEM;
	vec_each (host, &job->hosts)
		host->workload->pause_has_cause |=
			summary.verdict.job && summary.verdict.job->suspects.count &&
			finding_id(&summary.verdict) == FINDING_JOB_STALLED;
	return vec_push(summaries, summary);
}

int jobs_review(struct jobs *jobs, int64_t position_ns, job_summaries *summaries)
{
	struct job_hosts rest = { jobs->hosts.items, 0 };
	struct reviewed_job job = { .position_ns = position_ns,
				    .is_asked_about = jobs->is_asked_about };

	job_summaries_clear(summaries);
	if (vec_reserve(&jobs->room, jobs->hosts.count))
		return -ENOMEM;
	vec_each (host, &jobs->hosts) {
		struct job_host other = rest.items[rest.count];

		if (!job_host_takes_part(host)) {
			host->workload->job = 0;
			continue;
		}
		rest.items[rest.count++] = *host;
		*host = other;
	}
	job.idle = (struct job_hosts){ rest.items + rest.count, jobs->hosts.count - rest.count };
	job.scratch = jobs->room.items;
	job_hosts_sort(&rest);
	while (rest.count) {
		job.hosts = job_hosts_take(&rest);
		if (review_job(jobs, &job, summaries))
			return -ENOMEM;
	}
	return 0;
}

void jobs_free(struct jobs *jobs)
{
	vec_free(&jobs->hosts);
	vec_free(&jobs->room);
}
