/*
 * Hosts whose processes have one job id are one job. The others are joined by their traffic, which
 * rises and falls together within a job: either their steps are as long, or their throughput is the
 * same. Once they are a job they stay one, unless they show other steps or stop at different times.
 *
 * For example, gpu[1-4] step every 2.0 s and gpu[5-8] every 3.1 s, which makes two jobs. gpu9 shows
 * no steps, but moves the bytes of gpu5 and so joins it. Two storage servers are irregular, and are
 * put with all other such hosts in one group, which is no synchronous job.
 */
#include "jobs/job_hosts.h"
#include "util/median.h"

/* The groups that are not synchronous jobs. A job's number is above these. */
enum { GROUP_NEVER_RAN, GROUP_IRREGULAR, GROUP_IRREGULAR_AND_FULL, GROUP_FIRST_JOB };

bool job_host_takes_part(const struct job_host *host)
{
	vec_each (rank, &host->workload->ranks.all)
		if (rank_counts(&host->workload->ranks, rank))
			return true;
	return workload_has_run(host->workload) || *host->id;
}

double job_hosts_median(const struct job_hosts *hosts, workload_figure_fn *figure, double *scratch)
{
	size_t count = 0;

	vec_each (host, hosts)
		if (!isnan(figure(host->workload)))
			scratch[count++] = figure(host->workload);
	return median_of(scratch, count);
}

bool job_hosts_are_synchronous(const struct job_hosts *hosts)
{
	size_t synchronous = 0, have_run = 0;

	vec_each (host, hosts) {
		synchronous += host->workload->pace.is_synchronous;
		have_run += workload_has_run(host->workload);
	}
	return synchronous && 2 * synchronous >= have_run;
}

/*
 * A job is known by the step that it had before it slowed, which may since have become another's.
 */
static double step_of(const struct job_host *host)
{
	const struct pace *pace = &host->workload->pace;

	if (pace->is_slowing && pace->baseline_step.time_s > 0)
		return pace->baseline_step.time_s;
	return fmax(pace_step_s(pace), 0);
}

/* Likewise by its throughput. */
static double throughput_of(const struct workload *workload)
{
	return workload->pace.is_slowing && workload->pace.baseline_per_s > 0
		       ? workload->pace.baseline_per_s
		       : workload->mean_per_s;
}

/* Or 0. */
static double step_bytes_of(const struct workload *workload)
{
	return isnan(workload_step_s(workload)) ? 0 : workload->pace.detector.step.bytes;
}

static bool are_within(double a, double b, double share)
{
	return a > 0 && b > 0 && MAX(a, b) <= (1 + share) * MIN(a, b);
}

/* Two jobs' means may cross, but hardly over two lengths of time at once. */
static bool move_same_bytes(const struct workload *a, const struct workload *b)
{
	return are_within(a->mean_per_s, b->mean_per_s, EVEN_WITHIN) &&
	       are_within(a->throughput.recent, b->throughput.recent, ALIKE_WITHIN / 2);
}

static bool have_same_step(const struct job_host *a, const struct job_host *b)
{
	return are_within(step_of(a), step_of(b), ALIKE_WITHIN / 2);
}

/* It has been synchronous for a while, and without steps. */
static bool is_level(const struct pace *pace)
{
	return pace->is_synchronous && pace->is_regular &&
	       pace->reading.intervals == SLOW_INTERVALS && !(pace->detector.step.bytes > 0);
}

static bool have_same_throughput(const struct job_host *a, const struct job_host *b)
{
	const struct workload *own = a->workload, *other = b->workload;
	double least = MIN(step_bytes_of(own), step_bytes_of(other)),
	       most = MAX(step_bytes_of(own), step_bytes_of(other));
	/*
	 * Where no step tells jobs apart, hosts with unequal shares of one job must stay together.
	 */
	bool is_all_there_is = is_level(&own->pace) && is_level(&other->pace);

	/* One host may take two steps for one, but other steps are another job's. */
	if (least > 0 && !are_within(most, least * round(most / least), ALIKE_WITHIN / 2))
		return false;
	if (is_all_there_is)
		return are_within(throughput_of(own), throughput_of(other), UNLIKE_FROM - 1);
	return workload_has_run(own) && workload_has_run(other) && move_same_bytes(own, other) &&
	       are_within(throughput_of(own), throughput_of(other), ALIKE_WITHIN / 2);
}

static bool are_still_one_job(const struct job_host *a, const struct job_host *b)
{
	const struct workload *own = a->workload, *other = b->workload;
	bool have_sure_steps = own->pace.detector.is_confirmed && other->pace.detector.is_confirmed;

	if (own->job != other->job || !own->pace.is_synchronous || !other->pace.is_synchronous ||
	    !own->job_is_synchronous)
		return false;
	if (have_sure_steps && step_of(a) > 0 && step_of(b) > 0)
		return are_within(step_of(a), step_of(b), ALIKE_WITHIN) ||
		       move_same_bytes(own, other);
	return are_within(own->mean_per_s, other->mean_per_s, OUTNUMBERED_BY - 1);
}

static int by_id_and_key(const void *left, const void *right)
{
	const struct job_host *a = left, *b = right;

	if (strcmp(a->id, b->id) != 0)
		return strcmp(a->id, b->id);
	return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->workload, b->workload);
}

/* The groups are a disjoint-set forest: parents[group] is itself for a root. */
static size_t root_of(double *parents, size_t group)
{
	while ((size_t)parents[group] != group) {
		parents[group] = parents[(size_t)parents[group]];
		group = (size_t)parents[group];
	}
	return group;
}

/* Sort the hosts by their keys, and join the neighbours that match. */
static void join_neighbours(struct job_hosts *hosts, double *parents,
			    bool (*match)(const struct job_host *a, const struct job_host *b))
{
	vec_sort(hosts, by_id_and_key);
	for (struct job_host *host = hosts->items + 1; host < hosts->items + hosts->count; host++)
		if (!strcmp(host->id, host[-1].id) && (*host->id || match(host - 1, host)))
			parents[root_of(parents, host->group)] =
				(double)root_of(parents, host[-1].group);
}

static struct job_hosts take_same_key(struct job_hosts *hosts)
{
	struct job_hosts run = { hosts->items, 1 };

	while (run.count < hosts->count && run.items[run.count].key == run.items->key &&
	       !strcmp(run.items[run.count].id, run.items->id))
		run.count++;
	hosts->items += run.count;
	hosts->count -= run.count;
	return run;
}

/* True if the next hosts in its group have just moved the same bytes as it has. */
static bool is_in_lockstep(const struct job_hosts *group, size_t at)
{
	const struct workload *own = group->items[at].workload;

	for (size_t i = 1; i < OUTNUMBERED_BY; i++) {
		const struct workload *other = group->items[(at + i) % group->count].workload;

		if (other == own || !move_same_bytes(own, other))
			return false;
	}
	return true;
}

static void pool_irregular_hosts(struct job_hosts rest)
{
	while (rest.count) {
		struct job_hosts group = take_same_key(&rest);

		for (size_t i = 0; i < group.count; i++)
			group.items[i].workload->pace.is_in_lockstep = is_in_lockstep(&group, i);
		if (*group.items->id || job_hosts_are_synchronous(&group))
			continue;
		vec_each (host, &group)
			host->key = !workload_has_run(host->workload) ? GROUP_NEVER_RAN
				    : host->workload->rails.full_rounds >= SLOW_ROUNDS
					    ? GROUP_IRREGULAR_AND_FULL
					    : GROUP_IRREGULAR;
	}
}

static int by_last_traffic(const void *left, const void *right)
{
	const struct workload *a = ((const struct job_host *)left)->workload,
			      *b = ((const struct job_host *)right)->workload;

	return a->active_position_ns != b->active_position_ns
		       ? COMPARE(a->active_position_ns, b->active_position_ns)
		       : COMPARE(a, b);
}

/* A host that cannot be read is not known to be quiet, so it stays with its job. */
static bool stopped_together(const struct workload *earlier, const struct workload *later)
{
	return MIN(seconds(later->active_position_ns - earlier->active_position_ns),
		   earlier->quiet_s) <=
	       NEAR_S + UNLIKE_FROM * fmax(workload_step_s(earlier), earlier->window_s) +
		       earlier->longest_pause_s;
}

void job_hosts_sort(struct job_hosts *hosts, double *scratch)
{
	vec_each (host, hosts) {
		host->group = host - hosts->items;
		scratch[host->group] = (double)host->group;
		host->key = step_of(host);
	}
	if (!hosts->count)
		return;
	join_neighbours(hosts, scratch, have_same_step);
	vec_each (host, hosts)
		host->key = throughput_of(host->workload);
	join_neighbours(hosts, scratch, have_same_throughput);
	/* By job, and within one by step. */
	vec_each (host, hosts)
		host->key = (double)host->workload->job + step_of(host) / (step_of(host) + 1);
	join_neighbours(hosts, scratch, are_still_one_job);
	vec_each (host, hosts)
		host->key = (double)(GROUP_FIRST_JOB + root_of(scratch, host->group));
	vec_sort(hosts, by_id_and_key);
	pool_irregular_hosts(*hosts);
	vec_sort(hosts, by_id_and_key);
	for (struct job_hosts rest = *hosts; rest.count;) {
		struct job_hosts group = take_same_key(&rest);
		bool may_part = !*group.items->id && group.items->key >= GROUP_FIRST_JOB;

		vec_sort(&group, by_last_traffic);
		vec_each (host, &group)
			host->begins_job =
				host == group.items ||
				(may_part && !stopped_together(host[-1].workload, host->workload));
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

const struct entity_sample *job_host_find(const struct job_host *host, const struct entity *entity)
{
	vec_each (own, &host->sample->entities[entity->kind])
		if (!strcmp(own->entity->label, entity->label))
			return own;
	return NULL;
}

enum gpu_user job_host_gpu_user(const struct job_host *host, const struct entity *gpu,
				bool with_gone)
{
	const struct ranks *ranks = &host->workload->ranks;
	bool has_ranks = false, has_pids = false;

	if (!ranks->known)
		return USER_UNKNOWN;
	vec_each (rank, &ranks->all) {
		if ((rank->gone_ns != NEVER && !with_gone) || !rank_counts(ranks, rank))
			continue;
		if (rank_has_used(rank, gpu))
			return USER_JOB;
		has_ranks = true;
		has_pids |= rank->gpus != 0;
	}
	vec_each (other, &host->sample->gpus)
		has_pids |= other->entity->text[GPU_PIDS] != NULL;
	return has_ranks && !has_pids ? USER_UNKNOWN : USER_OTHER;
}

static bool has_used_gpu(const struct job_host *host, const struct entity *gpu)
{
	const struct entity_sample *own = job_host_find(host, gpu);
	enum gpu_user user = job_host_gpu_user(host, gpu, true);
	bool any_has_worked = false;

	if (user != USER_UNKNOWN)
		return user == USER_JOB;
	vec_each (other, &host->sample->gpus)
		any_has_worked |= other->gpu->has_worked;
	return !any_has_worked || (own && own->gpu->has_worked);
}

bool job_host_has_used(const struct job_host *host, const struct entity *entity)
{
	const struct entity_sample *port = job_host_find(host, entity);
	const struct rail_speed *own = port ? rail_speed_of(&host->workload->rails, port) : NULL;
	bool any_has_worked = false;

	if (entity->kind == KIND_GPU)
		return has_used_gpu(host, entity);
	vec_each (rail, &host->workload->rails.by_handle)
		any_has_worked |= rail->has_worked;
	/* A port that has vanished may well have been the job's. */
	return !port ||
	       (workload_uses(host->sample, port) && (!own || own->has_worked || !any_has_worked));
}
