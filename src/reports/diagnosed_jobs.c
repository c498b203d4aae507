#include "reports/diagnosed_jobs.h"
#include "util/text.h"

#define MOST_JOBS 10000
#define SUM_AGAIN_NS (5 * NS_PER_S)

static void clear_rails(struct diagnosed_job *job)
{
	vec_each (rail, &job->rails)
		free(rail->name);
	job->rails.count = 0;
}

static void drop(struct diagnosed_jobs *jobs, struct diagnosed_job *job)
{
	clear_rails(job);
	vec_free(&job->rails);
	vec_free(&job->hosts);
	memmove(job, job + 1, (jobs->all.items + --jobs->all.count - job) * sizeof(*job));
}

void diagnosed_jobs_free(struct diagnosed_jobs *jobs)
{
	while (jobs->all.count)
		drop(jobs, &jobs->all.items[jobs->all.count - 1]);
	vec_free(&jobs->all);
	vec_free(&jobs->memberships);
}

static struct diagnosed_job *find(const struct diagnosed_jobs *jobs, uint64_t serial)
{
	for (size_t i = jobs->all.count; i--;)
		if (jobs->all.items[i].summary.serial == serial)
			return &jobs->all.items[i];
	return NULL;
}

static struct job_rail *rail_named(struct diagnosed_job *job, const char *name)
{
	struct job_rail fresh = { NULL, { UNKNOWN, UNKNOWN }, UNKNOWN, UNKNOWN };

	vec_each (rail, &job->rails)
		if (!strcmp(rail->name, name))
			return rail;
	fresh.name = strdup(name);
	if (fresh.name && !vec_push(&job->rails, fresh))
		return &job->rails.items[job->rails.count - 1];
	free(fresh.name);
	return NULL;
}

static void add_port(struct job_rail *rail, const struct workload *workload,
		     const struct entity_sample *port)
{
	const struct rail_speed *speed = rail_speed_of(&workload->rails, port);
	struct rail_totals now = rail_totals_of(port),
			   then = speed ? speed->before : (struct rail_totals){ .errors = 0 };

	for (int direction = 0; direction < 2; direction++)
		rail->bytes[direction] =
			add_known(rail->bytes[direction],
				  now.bytes[direction] - fmax(then.bytes[direction], 0));
	rail->errors = add_known(rail->errors, now.errors - fmax(then.errors, 0));
	if (speed && workload->rails.is_resolved)
		burst_sums_add(&rail->sums, &speed->ever);
	if (!speed || !speed->works || !workload->pace.is_synchronous ||
	    !(workload->pace.detector.step.bytes > 0))
		return;
	rail->stepping_ports++;
	rail->step_bytes = fmax(rail->step_bytes, 0);
	rail->step_bytes += (workload->pace.detector.step.bytes * speed->share - rail->step_bytes) /
			    (double)rail->stepping_ports;
}

static int sum_rails(struct diagnosed_job *job, const struct job_hosts *hosts)
{
	clear_rails(job);
	vec_each (host, hosts) {
		vec_each (port, &host->sample->ports) {
			struct job_rail *rail;

			if (!workload_uses(host->sample, port))
				continue;
			rail = rail_named(job, port_rail_name(port->entity));
			if (!rail)
				return -ENOMEM;
			add_port(rail, host->workload, port);
		}
	}
	return 0;
}

/* A host that moves to another job with the same workload was never in the first. */
static void leave(struct diagnosed_jobs *jobs, uint64_t serial, uint32_t host)
{
	struct diagnosed_job *job = find(jobs, serial);
	size_t kept = 0;

	if (!job)
		return;
	vec_each (index, &job->hosts)
		if (*index != host)
			job->hosts.items[kept++] = *index;
	job->hosts.count = kept;
	if (!kept)
		drop(jobs, job);
}

static int record_membership(struct diagnosed_jobs *jobs, uint64_t serial,
			     const struct job_host *host)
{
	uint32_t index = host->sample->host.index;
	struct job_membership before, now = { serial, host->workload->life };

	while (jobs->memberships.count <= index)
		if (vec_push(&jobs->memberships, (struct job_membership){ 0 }))
			return -ENOMEM;
	before = jobs->memberships.items[index];
	jobs->memberships.items[index] = now;
	if (before.job == serial)
		return 0;
	if (before.job && before.life == now.life)
		leave(jobs, before.job, index);
	vec_each (known, &find(jobs, serial)->hosts)
		if (*known == index)
			return 0;
	return vec_push(&find(jobs, serial)->hosts, index);
}

int diagnosed_jobs_keep(struct diagnosed_jobs *jobs, const struct job_summary *summary,
			const struct job_hosts *hosts, bool is_final)
{
	/* What is left of a job that has ended says less than it did. */
	bool is_current = summary->is_running || summary->verdict.severity ||
			  summary->has_muted_verdict || (*summary->id && !summary->has_run);
	int64_t now_ns = hosts->items->sample->position_ns;
	struct diagnosed_job *job = find(jobs, summary->serial);
	bool was_muted = job && job->summary.has_muted_verdict;

	if (is_current && !job) {
		if (jobs->all.count == MOST_JOBS)
			drop(jobs, jobs->all.items);
		if (vec_push(&jobs->all, (struct diagnosed_job){ *summary }))
			return -ENOMEM;
	}
	vec_each (host, hosts)
		if (is_current && record_membership(jobs, summary->serial, host))
			return -ENOMEM;
	job = find(jobs, summary->serial);
	if (job && is_current && summary->has_run >= job->summary.has_run)
		job->summary = *summary;
	if (job) {
		job->summary.verdict = (struct finding){ .job = NULL };
		job->summary.has_muted_verdict |= was_muted;
		job->summary.unread_hosts = summary->unread_hosts;
	}
	if (!job || hosts->count < job->hosts.count - job->hosts.count / 2 ||
	    summary->has_run < job->summary.has_run ||
	    (!is_final && job->rails.count && now_ns - job->summed_ns < SUM_AGAIN_NS))
		return 0;
	job->summed_ns = now_ns;
	return sum_rails(job, hosts);
}

static int by_name(const void *a, const void *b)
{
	return text_compare_natural(((const struct job_rail *)a)->name,
				    ((const struct job_rail *)b)->name);
}

static int by_first_host(const void *left, const void *right)
{
	const struct diagnosed_job *a = left, *b = right;

	if (a->hosts.items[0] != b->hosts.items[0])
		return COMPARE(a->hosts.items[0], b->hosts.items[0]);
	return COMPARE(a->summary.serial, b->summary.serial);
}

void diagnosed_jobs_sort(struct diagnosed_jobs *jobs)
{
	vec_each (job, &jobs->all) {
		host_indexes_tidy(&job->hosts);
		vec_sort(&job->rails, by_name);
	}
	vec_sort(&jobs->all, by_first_host);
}
