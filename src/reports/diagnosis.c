#include "reports/diagnosis.h"
#include "util/text.h"

#define JUST_A_GAP_S 2.0

static struct diagnosis *diagnosis_of(struct observer *observer)
{
	return container_of(observer, struct diagnosis, observer);
}

static int add_host(struct diagnosis *diagnosis, const struct host *host)
{
	while (diagnosis->hosts.count <= host->index)
		if (vec_push(&diagnosis->hosts, (struct diagnosed_host){ .period_s = 0 }))
			return -ENOMEM;
	memcpy(diagnosis->hosts.items[host->index].name, host->name, sizeof(host->name));
	return 0;
}

static int take_standing(struct observer *observer, const struct sample *first)
{
	vec_each (finding, &first->findings)
		if (!sample_has_raised(first, finding) &&
		    episodes_add_event(
			    &diagnosis_of(observer)->episodes,
			    &(struct event){ *finding, CHANGE_RAISED, first->host.index }))
			return -ENOMEM;
	return 0;
}

static int take_sample(struct observer *observer, const struct sample *sample)
{
	struct diagnosis *diagnosis = diagnosis_of(observer);
	struct diagnosed_host *host;

	if (add_host(diagnosis, &sample->host))
		return -ENOMEM;
	host = &diagnosis->hosts.items[sample->host.index];
	host->was_unread |= sample->problem != NULL;
	host->had_sample |= !sample->baseline;
	if (!sample->baseline && !sample->problem) {
		host->has_gap |=
			host->watched_ns &&
			seconds(llabs(sample->start_wall_ns - host->end_wall_ns)) > JUST_A_GAP_S;
		host->watched_ns += sample->end_ns - sample->start_ns;
		host->end_wall_ns = sample->end_wall_ns;
		diagnosis->watched_ns = MAX(diagnosis->watched_ns, host->watched_ns);
	}
	host->had_qps |= qp_snapshots_have_qps(&sample->qp_snapshots);
	host->qp_race = MAX(host->qp_race, sample->host.qp_race);
	host->is_switch |= sample_is_of_switch(sample);
	host->had_gpus |= sample->gpus.count > 0;
	vec_each (port, &sample->ports)
		host->had_active_port |= !port_is_down(port);
	*host->gpu_gap = '\0';
	vec_each (gpu, &sample->gpus) {
		const char *problem = gpu_problem(gpu->entity, gpu->stale);

		if (!*host->gpu_gap && isnan(gpu->gpu->of[GPU_BUSY_PERCENT]))
			text_copy(host->gpu_gap, sizeof(host->gpu_gap),
				  problem ? problem
				  : gpu_is_measured(gpu->entity)
					  ? "Its driver does not say how busy it is"
					  : "It was recorded without --gpus");
	}
	if (!diagnosis->from_wall_ns || (!sample->problem && sample->baseline))
		diagnosis->source = sample->host;
	if (!diagnosis->from_wall_ns || sample->start_wall_ns < diagnosis->from_wall_ns)
		diagnosis->from_wall_ns = sample->start_wall_ns;
	diagnosis->to_wall_ns = MAX(diagnosis->to_wall_ns, sample->end_wall_ns);
	vec_each (event, &sample->events)
		if (episodes_add_event(&diagnosis->episodes, event))
			return -ENOMEM;
	return 0;
}

static int add_review(struct diagnosis *diagnosis, const struct jobs *jobs,
		      const job_summaries *summaries, bool is_final)
{
	struct job_hosts hosts = { jobs->hosts.items, 0 };

	vec_each (summary, summaries) {
		hosts = (struct job_hosts){ hosts.items + hosts.count, summary->host_count };
		diagnosis->scratch.count = 0;
		vec_each (host, &hosts)
			if (vec_push(&diagnosis->scratch, host->sample->host.index))
				return -ENOMEM;
		if (diagnosed_jobs_keep(&diagnosis->jobs, summary, &hosts, is_final) ||
		    (summary->verdict.severity &&
		     episodes_add_verdict(&diagnosis->episodes, summary, &diagnosis->scratch,
					  diagnosis->to_wall_ns)))
			return -ENOMEM;
	}
	episodes_close_verdicts(&diagnosis->episodes, diagnosis->to_wall_ns);
	return 0;
}

static int take_review(struct observer *observer, const struct jobs *jobs,
		       const job_summaries *summaries)
{
	struct diagnosis *diagnosis = diagnosis_of(observer);
	int64_t now_ns = jobs->hosts.count ? jobs->hosts.items->sample->position_ns : 0;
	size_t answered = 0, open = 0;

	/* Another job may yet show a trouble of its own. TCP needs no suspect. */
	vec_each (job, summaries) {
		bool is_answered =
			job->verdict.severity > SEVERITY_INFO &&
			(job->verdict.job->suspects.count || job->verdict.rule == RULE_RDMA_UNUSED);

		answered += is_answered;
		open += !is_answered && job->has_run;
	}
	if (!answered || open || !diagnosis->answered_ns)
		diagnosis->answered_ns = answered && !open ? now_ns : 0;
	else if (seconds(now_ns - diagnosis->answered_ns) >= NEAR_S)
		diagnosis->is_sure = true;
	return add_review(diagnosis, jobs, summaries, false);
}

static bool may_have_hung(const struct workload *workload, const job_summaries *summaries)
{
	bool is_overdue =
		workload->quiet_s - workload->excused_s >= workload_stall_timeout_s(workload);
	const struct job_summary *job =
		workload->job ? &summaries->items[workload->job_place] : NULL;

	if (!job || job->is_running || !workload_has_run(workload) ||
	    workload_is_running(workload) || job->has_muted_verdict ||
	    (job->verdict.severity && finding_id(&job->verdict) == FINDING_JOB_STALLED &&
	     job->verdict.rule != RULE_JOB_PAUSED))
		return false;
	if (workload->pace.is_synchronous)
		return !is_overdue;
	vec_each (rank, &workload->ranks.all)
		if (is_overdue && rank_counts(&workload->ranks, rank) && rank->gone_ns == NEVER)
			return true;
	return false;
}

static int conclude(struct observer *observer, const struct jobs *jobs,
		    const job_summaries *summaries)
{
	struct diagnosis *diagnosis = diagnosis_of(observer);

	if (!diagnosis->hosts.count)
		return 0;
	/* Some hosts may have no sample in the period. */
	vec_each (host, &jobs->hosts)
		if (add_host(diagnosis, &host->sample->host))
			return -ENOMEM;
	if (add_review(diagnosis, jobs, summaries, true))
		return -ENOMEM;
	vec_each (host, &jobs->hosts) {
		struct diagnosed_host *own = &diagnosis->hosts.items[host->sample->host.index];
		const struct workload *workload = host->workload;

		own->period_s = workload->period_s;
		own->had_ranks = workload->ranks.listed_ns;
		vec_each (rank, &workload->ranks.all)
			own->has_waits |= rank->times[RANK_IN_RUN_QUEUE].seen_s > 0;
		own->is_synchronous = workload->pace.is_synchronous;
		own->quiet_s = may_have_hung(workload, summaries) ? workload->quiet_s : 0;
	}
	vec_each (job, &diagnosis->jobs.all) {
		size_t unread = 0;

		vec_each (index, &job->hosts)
			unread += diagnosis->hosts.items[*index].was_unread;
		job->summary.unread_hosts = MAX(job->summary.unread_hosts, unread);
	}
	diagnosed_jobs_sort(&diagnosis->jobs);
	if (outliers_find(&(struct job_hosts){ jobs->hosts.items, jobs->hosts.count },
			  &diagnosis->outliers))
		return -ENOMEM;
	vec_each (host, &diagnosis->hosts)
		if (host->is_switch && host->was_unread &&
		    episodes_blame_switch(&diagnosis->episodes,
					  (uint32_t)(host - diagnosis->hosts.items), host->name))
			return -ENOMEM;
	return episodes_join(&diagnosis->episodes);
}

struct observer *diagnosis_observer(struct diagnosis *diagnosis)
{
	diagnosis->observer =
		(struct observer){ take_standing, take_sample, take_review, conclude };
	return &diagnosis->observer;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	diagnosed_jobs_free(&diagnosis->jobs);
	vec_free(&diagnosis->hosts);
	outliers_free(&diagnosis->outliers);
	vec_free(&diagnosis->scratch);
	episodes_free(&diagnosis->episodes);
}
