/* slow_rail and job_slowed: the job goes on, and something holds it back. */
#include "health/alarm.h"
#include "jobs/attribution.h"
#include "util/median.h"
#include "util/text.h"

#include <stdio.h>

/* A link has two ends, so one host's word alone must stand for longer. */
#define ALONE_AFTER_ROUNDS 6

/* A rail that this many times as many hosts call slow leaves no room for another. */
#define OUTVOTED_BY 4

/* A steady port swings at most this share of what the rest of its rail does, which must be much. */
#define STEADY_BELOW 0.4
#define PULSES_FROM 0.15

#define AS_FAST_FROM 0.9
#define RECOVERY_STEPS 8

static int vote(struct symptom *symptom, const struct job_host *host,
		const struct entity_sample *port, const struct rail_speed *speed)
{
	const struct workload *own = host->workload;
	struct slow_rail *rail = NULL;

	vec_each (known, &symptom->rails)
		if (!strcmp(known->name, port_rail_name(port->entity)))
			rail = known;
	if (!rail && vec_push(&symptom->rails, (struct slow_rail){ port_rail_name(port->entity) }))
		return -ENOMEM;
	if (!rail)
		rail = &symptom->rails.items[symptom->rails.count - 1];
	rail->votes++;
	rail->lasting_votes += speed->slow_rounds >= ALONE_AFTER_ROUNDS;
	if (rail->speed && rail->speed->per_s <= speed->per_s)
		return 0;
	rail->speed = speed;
	rail->since_wall_ns = workload_wall_ns(own, speed->since_ns);
	rail->since_position_ns = own->position_ns - (own->now_ns - speed->since_ns);
	return 0;
}

static const struct rail_speed *speed_of(const struct job_host *host, const char *name)
{
	vec_each (port, &host->sample->ports) {
		const struct rail_speed *speed = rail_speed_of(&host->workload->rails, port);

		if (speed && speed->works && !strcmp(port_rail_name(port->entity), name))
			return speed;
	}
	return NULL;
}

/* Of its steadier direction. */
static double roughness_of(const struct job_host *host, const char *name)
{
	const struct rail_speed *speed = speed_of(host, name);

	return speed ? MIN(speed->roughness[0], speed->roughness[1]) : UNKNOWN;
}

/*
 * In theory the slow link sets the pace and never waits, while those behind it wait and catch up.
 * No real job has shown that yet, so the port that runs steadiest is a hint and no suspect.
 */
static int hint_at_steadiest(const struct reviewed_job *job, struct finding *verdict,
			     const char *rail)
{
	const struct job_host *steadiest = NULL;
	size_t count = 0;

	vec_each (host, &job->hosts) {
		if (isnan(roughness_of(host, rail)))
			continue;
		job->scratch[count++] = roughness_of(host, rail);
		if (!steadiest || roughness_of(host, rail) < roughness_of(steadiest, rail))
			steadiest = host;
	}
	if (!steadiest || !(median_of(job->scratch, count) >=
			    fmax(PULSES_FROM, roughness_of(steadiest, rail) / STEADY_BELOW)))
		return 0;
	if (asprintf(&verdict->job->hint,
		     "%s runs steadily while the rest of the rail pulses, so begin with its link. "
		     "%s",
		     job_host_name(steadiest), rules[verdict->rule].hint) >= 0)
		return 0;
	verdict->job->hint = NULL;
	return -ENOMEM;
}

static bool stands(const struct reviewed_job *job, const struct symptom *symptom,
		   const struct slow_rail *rail)
{
	size_t most_votes = 0;
	int best_weight = 0;

	vec_each (other, &symptom->rails) {
		most_votes = MAX(most_votes, other->votes);
		best_weight = MAX(best_weight, other->best_weight);
	}
	/* Where all fall alike, only a clue tells the rail that is slow from those that wait for
	 * it. */
	if (rail->speed->slowness == SLOW_WITH_ALL && best_weight)
		return rail->best_weight == best_weight;
	return rail->best_weight ||
	       (rail->votes * OUTVOTED_BY > most_votes &&
		(rail->votes > 1 || rail->lasting_votes || job->hosts.count == 1));
}

static int by_name(const void *a, const void *b)
{
	return text_compare_natural(((const struct slow_rail *)a)->name,
				    ((const struct slow_rail *)b)->name);
}

static enum rule_id rule_for(const struct slow_rail *slowest, size_t count)
{
	if (slowest->speed->slowness == SLOW_BESIDE_OTHERS)
		return count > 1 ? RULE_SLOW_RAILS : RULE_SLOW_RAIL;
	return count > 1 ? RULE_RAILS_SLOWED : RULE_RAIL_SLOWED;
}

static int give_rail_verdict(const struct reviewed_job *job, const struct symptom *symptom,
			     const clues *matches, struct finding *verdict)
{
	const struct slow_rail *slowest = NULL;
	size_t count = 0;

	vec_each (rail, &symptom->rails) {
		if (!stands(job, symptom, rail))
			continue;
		count++;
		if (!slowest || rail->speed->per_s < slowest->speed->per_s)
			slowest = rail;
	}
	if (!slowest)
		return 0;
	*verdict = FINDING(rule_for(slowest, count), NO_COUNTER, gbps(slowest->speed->per_s),
			   gbps(slowest->speed->expected_per_s), job->pace.step_s,
			   job->pace.baseline_s);
	verdict->since_wall_ns = slowest->since_wall_ns;
	verdict->job = job_verdict_new(job->serial, job->hosts.count, job->pace);
	if (!verdict->job)
		return -ENOMEM;
	vec_each (rail, &symptom->rails) {
		if (!stands(job, symptom, rail))
			continue;
		text_add_to_list(verdict->names, sizeof(verdict->names), rail->name);
		if (strings_add(&verdict->job->rails, rail->name))
			return -ENOMEM;
	}
	if (!matches->count && count == 1)
		return hint_at_steadiest(job, verdict, slowest->name);
	return attribution_accuse(job, matches, verdict->job);
}

int job_judge_rails(const struct reviewed_job *job, struct finding *verdict)
{
	struct symptom symptom = { SYMPTOM_SLOW_RAIL };
	clues list = { 0 };
	int err = 0;

	vec_each (host, &job->hosts) {
		vec_each (port, &host->sample->ports) {
			const struct rail_speed *speed =
				rail_speed_of(&host->workload->rails, port);

			if (!err && host->is_read && rail_is_slow(speed) &&
			    host->workload->quiet_s < workload_stall_timeout_s(host->workload))
				err = vote(&symptom, host, port, speed);
		}
	}
	vec_sort(&symptom.rails, by_name);
	if (!err && symptom.rails.count)
		err = clues_gather(job, &symptom, &list);
	attribution_match(job, &symptom, &list);
	if (!err)
		err = give_rail_verdict(job, &symptom, &list, verdict);
	vec_free(&list);
	vec_free(&symptom.rails);
	return err;
}

int job_judge_pace(const struct reviewed_job *job, struct finding *verdict)
{
	struct symptom symptom = { SYMPTOM_SLOWED, job->pace.since_position_ns };
	clues list = { 0 };
	int err;
	size_t count = 0, running = 0;
	bool is_not_network;

	if (!job->pace.is_sure)
		return 0;
	vec_each (host, &job->hosts) {
		const struct workload *own = host->workload;

		running += host->is_read && own->quiet_s < workload_stall_timeout_s(own);
		if (!isnan(rail_speeds_least_share(&own->rails)))
			job->scratch[count++] = rail_speeds_least_share(&own->rails);
		/* A rail is about to be called slow, or has just been. */
		if (own->rails.slow_ns &&
		    seconds(own->now_ns - own->rails.slow_ns) <
			    MAX(rules[RULE_JOB_SLOWED].for_s, RECOVERY_STEPS * job->pace.step_s))
			return 0;
	}
	if (!running)
		return 0;
	is_not_network = median_of(job->scratch, count) >= AS_FAST_FROM;
	*verdict = FINDING(is_not_network ? RULE_JOB_SLOWED : RULE_JOB_SLOWED_SOMEHOW, NO_COUNTER,
			   job->pace.step_s, job->pace.baseline_s);
	verdict->since_wall_ns = job->pace.since_wall_ns;
	verdict->job = job_verdict_new(job->serial, job->hosts.count, job->pace);
	err = verdict->job ? clues_gather(job, &symptom, &list) : -ENOMEM;
	attribution_match(job, &symptom, &list);
	if (!err)
		err = attribution_accuse(job, &list, verdict->job);
	vec_free(&list);
	return err;
}
