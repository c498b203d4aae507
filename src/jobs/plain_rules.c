/* rdma_unused, rails_unused and link_full: the causes that need no change of pace to be seen. */
#include "health/alarm.h"
#include "jobs/symptoms.h"
#include "util/text.h"

/* None of these has a known beginning, so each is dated when it is first seen. */
static int give(const struct reviewed_job *job, struct finding *verdict, struct finding what)
{
	return job_give_verdict(job, verdict, what, job->hosts.items->workload->wall_ns);
}

static double get_mean_per_s(const struct workload *workload)
{
	return workload->mean_per_s;
}

int job_judge_transport(const struct reviewed_job *job, struct finding *verdict)
{
	size_t idle_rails = 0;

	vec_each (host, &job->hosts) {
		if (!host->workload->is_over_tcp || !workload_is_running(host->workload))
			return 0;
		vec_each (port, &host->sample->ports)
			idle_rails += workload_uses(host->sample, port) && port_is_up(port);
	}
	if (!idle_rails)
		return 0;
	return give(job, verdict,
		    FINDING(RULE_RDMA_UNUSED, NO_COUNTER,
			    gbps(job_hosts_median(&job->hosts, get_mean_per_s, job->scratch) / 2),
			    round((double)idle_rails / (double)job->hosts.count)));
}

/* The rails of one name on all of a job's hosts. */
struct rail_use {
	const char *name;
	bool is_idle, is_full;
	double load; /* the highest */
};

typedef VEC(struct rail_use) rail_uses;

static int by_name(const void *a, const void *b)
{
	return text_compare_natural(((const struct rail_use *)a)->name,
				    ((const struct rail_use *)b)->name);
}

static int add_port(rail_uses *uses, const struct entity_sample *port,
		    const struct rail_speed *speed)
{
	struct rail_use own = { port_rail_name(port->entity),
				speed && !speed->has_worked && speed->load < CHATTER_SHARE,
				speed && speed->load >= LINK_FULL_FROM, speed ? speed->load : 0 };

	vec_each (use, uses) {
		if (strcmp(use->name, own.name) != 0)
			continue;
		use->is_idle &= own.is_idle;
		use->is_full |= own.is_full;
		use->load = fmax(use->load, own.load);
		return 0;
	}
	return vec_push(uses, own);
}

static int list_uses(const struct reviewed_job *job, rail_uses *uses)
{
	vec_each (host, &job->hosts)
		vec_each (port, &host->sample->ports)
			if (workload_uses(host->sample, port) && port_is_up(port) &&
			    add_port(uses, port, rail_speed_of(&host->workload->rails, port)))
				return -ENOMEM;
	vec_sort(uses, by_name);
	return 0;
}

static int name_rail(struct finding *verdict, const char *name)
{
	text_add_to_list(verdict->names, sizeof(verdict->names), name);
	return strings_add(&verdict->job->rails, name);
}

static bool uses_every_rail(const struct job_host *host)
{
	vec_each (rail, &host->workload->rails.by_handle)
		if (rail->serial && !rail->has_worked)
			return false;
	return true;
}

int job_judge_rail_use(const struct reviewed_job *job, struct finding *verdict)
{
	rail_uses uses = { 0 };
	size_t idle = 0;
	int err;

	vec_each (host, &job->hosts)
		if (!host->is_read || !workload_is_running(host->workload) ||
		    uses_every_rail(host) || host->workload->rails.ever_s < SLOW_ROUNDS * BLOCK_S)
			return 0;
	err = list_uses(job, &uses);
	vec_each (use, &uses)
		idle += use->is_idle;
	if (!err && idle && idle < uses.count)
		err = give(job, verdict,
			   FINDING(RULE_RAILS_UNUSED, NO_COUNTER, (double)(uses.count - idle),
				   (double)uses.count));
	vec_each (use, &uses)
		if (!err && verdict->job && use->is_idle)
			err = name_rail(verdict, use->name);
	vec_free(&uses);
	return err;
}

int job_judge_load(const struct reviewed_job *job, struct finding *verdict)
{
	rail_uses uses = { 0 };
	size_t full_hosts = 0;
	double load = 0;
	int err;

	vec_each (host, &job->hosts)
		full_hosts += host->is_read && workload_is_running(host->workload) &&
			      host->workload->rails.full_rounds >= SLOW_ROUNDS;
	if (!full_hosts)
		return 0;
	err = list_uses(job, &uses);
	vec_each (use, &uses)
		load = fmax(load, use->load);
	if (!err)
		err = give(job, verdict,
			   FINDING(RULE_LINK_FULL, NO_COUNTER, MIN(round(100 * load) / 100, 1),
				   (double)full_hosts));
	vec_each (use, &uses)
		if (!err && use->is_full)
			err = name_rail(verdict, use->name);
	vec_free(&uses);
	return err;
}
