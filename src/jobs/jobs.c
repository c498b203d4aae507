#include "jobs/jobs.h"
#include "jobs/symptoms.h"
#include "util/text.h"

static double get_steps(const struct workload *workload)
{
	return workload->pace.is_synchronous && workload->steps >= 1 ? workload->steps : UNKNOWN;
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

/* The serial that most of its hosts had, unless an earlier job of this review has taken it. */
static uint64_t serial_of(struct jobs *jobs, const struct job_hosts *hosts,
			  const job_summaries *earlier)
{
	uint64_t serial = 0;
	size_t lead = 0;

	vec_each (host, hosts) {
		if (!lead)
			serial = host->workload->job;
		lead = host->workload->job == serial ? lead + 1 : lead - 1;
	}
	vec_each (summary, earlier)
		if (summary->serial == serial)
			serial = 0;
	return serial ? serial : ++jobs->serial;
}

/* A job has one verdict at a time: the first that holds, and that the policy has not turned off. */
static int judge(struct jobs *jobs, const struct reviewed_job *job, struct job_summary *summary)
{
	struct finding *verdict = &summary->verdict;
	static const struct {
		int (*judge)(const struct reviewed_job *job, struct finding *verdict);
		bool is_for_any_traffic;
	} judges[] = { { job_judge_stall, true }, { job_judge_pause, true },
		       { job_judge_rails },	  { job_judge_pace },
		       { job_judge_stages },	  { job_judge_transport },
		       { job_judge_rail_use },	  { job_judge_load, true } };

	array_each (row, judges) {
		int err = job->is_synchronous || row->is_for_any_traffic ? row->judge(job, verdict)
									 : 0;

		verdict->severity = policy_severity(&jobs->policy, verdict);
		if (!err && verdict->severity) {
			verdict->job->is_asked_for = jobs->are_asked_for;
			return 0;
		}
		summary->has_muted_verdict |=
			verdict->job && finding_id(verdict) <= FINDING_SLOW_HOST;
		finding_replace(verdict, &(struct finding){ .severity = SEVERITY_NONE });
		if (err)
			return err;
	}
	return 0;
}

static void sum_up(const struct reviewed_job *job, struct job_summary *summary)
{
	text_copy(summary->id, sizeof(summary->id), job->hosts.items->id);
	summary->is_synchronous = job->is_synchronous;
	summary->has_baseline = job->pace.baseline_per_s > 0;
	summary->step_s = job->pace.step_s;
	summary->steps = job->pace.step_s > 0
				 ? job_hosts_median(&job->hosts, get_steps, job->scratch)
				 : UNKNOWN;
	summary->busy_share = job_hosts_median(&job->hosts, get_busy_share, job->scratch);
	summary->busy_per_s = job_hosts_median(&job->hosts, get_busy_per_s, job->scratch);
	summary->quiet_s = UNKNOWN;
	summary->compares_rails = true;
	vec_each (host, &job->hosts) {
		const struct workload *own = host->workload;

		summary->has_run |= workload_has_run(own);
		summary->unread_hosts +=
			!host->is_read || (workload_has_run(own) && !job_host_shows_traffic(host));
		vec_each (gpu, &host->sample->gpus)
			summary->reads_gpus |= gpu_is_measured(gpu->entity);
		/* Rails that have slowed without a verdict are not known to be sound. */
		summary->compares_rails &= rail_speeds_least_share(&own->rails) > 1 - SLOW_RAIL_BY;
		if (!job_host_shows_traffic(host) || !workload_has_run(own))
			continue;
		summary->is_running |= workload_is_running(own);
		summary->quiet_s = fmin(summary->quiet_s, own->quiet_s);
	}
}

static int review_job(struct jobs *jobs, struct reviewed_job *job, job_summaries *summaries)
{
	struct job_summary summary = { serial_of(jobs, &job->hosts, summaries),
				       .host_count = job->hosts.count };

	job->serial = summary.serial;
	job->is_synchronous = job_hosts_are_synchronous(&job->hosts);
	job->pace = job->is_synchronous ? pace_review(&job->hosts, job->scratch) : NO_JOB_PACE;
	job->window_s = 0;
	vec_each (host, &job->hosts) {
		host->workload->job = summary.serial;
		host->workload->job_is_synchronous = job->is_synchronous;
		host->workload->job_place = summaries->count;
		job->window_s = MAX(job->window_s, host->workload->window_s);
	}
	sum_up(job, &summary);
	if (vec_reserve(summaries, summaries->count + 1) || judge(jobs, job, &summary))
		return -ENOMEM;
	return vec_push(summaries, summary);
}

int jobs_review(struct jobs *jobs, int64_t position_ns, job_summaries *summaries)
{
	struct job_hosts rest = { jobs->hosts.items, 0 };
	struct reviewed_job job = { .position_ns = position_ns,
				    .are_asked_for = jobs->are_asked_for || jobs->is_asked_about,
				    .switches = &jobs->switches,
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
	job_hosts_sort(&rest, job.scratch);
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
	vec_free(&jobs->switches);
	vec_free(&jobs->room);
}
