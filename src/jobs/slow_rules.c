/*
 * slow_rail and job_slowed: the job goes on, and something holds it back.
 *
 * Each host votes for the rails that are slow there. For example, rail 3 runs at 215 Gb/s on all 16
 * hosts and the other rails at 372, so rail 3 is the limit. If instead the throughput has fallen
 * and every rail on every host is as fast as before, it is not the network.
 */
#include "health/alarm.h"
#include "jobs/attribution.h"
#include "util/buffer.h"

#include "util/text.h"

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
	rail->lasting_votes += speed->slow_rounds >= 2 * SLOW_ROUNDS;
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

/* Where the hosts behind a slow link catch up at full speed, only its two ends see it. */
static void name_the_ends(const struct reviewed_job *job, const char *rail, struct buffer *hint)
{
	const char *ends[2];
	size_t count = 0;

	vec_each (host, &job->hosts) {
		if (!rail_is_slow(speed_of(host, rail)))
			continue;
		if (count == ARRAY_SIZE(ends))
			return;
		ends[count++] = job_host_name(host);
	}
	if (count == ARRAY_SIZE(ends) && job->hosts.count > count)
		buffer_printf(hint, " Only %s and %s see it, so begin with their links.",
			      ends[text_compare_natural(ends[0], ends[1]) > 0],
			      ends[text_compare_natural(ends[0], ends[1]) <= 0]);
}

/* True if every host is read, and none has a warning of its own on these rails. */
static bool hosts_are_clean(const struct reviewed_job *job, const strings *rails)
{
	vec_each (host, &job->hosts) {
		if (!host->is_read || sample_has_unknown(host->sample))
			return false;
		vec_each (finding, &host->sample->findings)
			if (finding->entity && finding->severity > SEVERITY_INFO &&
			    rules[finding->rule].blame > BLAME_PEER &&
			    strings_contain(rails, port_rail_name(finding->entity)))
				return false;
	}
	return true;
}

/* False if a host's port of these rails has no error counter that is read. */
static bool errors_are_read(const struct reviewed_job *job, const strings *rails)
{
	vec_each (host, &job->hosts)
		vec_each (port, &host->sample->ports)
			if (strings_contain(rails, port_rail_name(port->entity)) &&
			    isnan(rail_totals_of(port).errors))
				return false;
	return true;
}

static int advise_without_suspect(const struct reviewed_job *job, struct finding *verdict)
{
	const strings *rails = &verdict->job->rails;

	struct buffer hint = { 0 };

	if (hosts_are_clean(job, rails))
		buffer_printf(&hint, "%s: ask the network team about rail%s %s.",
			      errors_are_read(job, rails) ? "The hosts' side is clean"
							  : "No host shows a cause, though their "
							    "error counters were not read",
			      rails->count > 1 ? "s" : "", verdict->names);
	else
		buffer_text(&hint, rules[verdict->rule].hint);
	name_the_ends(job, *rails->items, &hint);
	verdict->job->hint = hint.failed ? NULL : strdup(buffer_string(&hint));
	buffer_free(&hint);
	return verdict->job->hint ? 0 : -ENOMEM;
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
	/*
	 * Where all fall alike, only a clue tells the rail that is slow from those that wait for
	 * it.
	 */
	if (rail->speed->slowness == SLOW_WITH_ALL && best_weight)
		return rail->best_weight == best_weight;
	/* A link has two ends, so one host's word alone must stand for longer. */
	return rail->best_weight ||
	       (rail->votes * OUTNUMBERED_BY > most_votes &&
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
	if (job_give_verdict(job, verdict,
			     FINDING(rule_for(slowest, count), NO_COUNTER,
				     gbps(slowest->speed->per_s),
				     gbps(slowest->speed->expected_per_s), job->pace.step_s,
				     job->pace.baseline_s),
			     slowest->since_wall_ns))
		return -ENOMEM;
	vec_each (rail, &symptom->rails) {
		if (!stands(job, symptom, rail))
			continue;
		text_add_to_list(verdict->names, sizeof(verdict->names), rail->name);
		if (strings_add(&verdict->job->rails, rail->name))
			return -ENOMEM;
	}
	if (attribution_accuse(job, matches, verdict->job) ||
	    (!matches->count &&
	     switch_accuse_for_rails(job, verdict, hosts_are_clean(job, &verdict->job->rails))))
		return -ENOMEM;
	return verdict->job->suspects.count ? 0 : advise_without_suspect(job, verdict);
}

/* Leaves the clues that explain a slowdown in *list. Returns 0 or -ENOMEM. */
static int explain_slowdown(const struct reviewed_job *job, clues *list)
{
	struct symptom symptom = { SYMPTOM_SLOWED, job->pace.since_position_ns };
	int err = job->pace.is_slowed ? clues_gather(job, &symptom, list) : 0;

	attribution_match(job, &symptom, list);
	return err;
}

/*
 * A host that is short of CPU also sends more slowly on all rails. So where all rails have slowed,
 * the job must have slowed too, for long enough that a clue on a host would have shown.
 */
static bool counts_as_slow(const struct reviewed_job *job, struct rail_speeds *rails,
			   const struct rail_speed *speed, bool has_slow_host)
{
	if (!rail_is_slow(speed) || speed->slowness != SLOW_WITH_ALL)
		return rail_is_slow(speed);
	/* Once shown, it holds while the rails stay slow, even if the job's baseline is lost. */
	rails->have_slowed_job |=
		job->pace.is_slowed ||
		(speed->slow_rounds >= 2 * SLOW_ROUNDS && !speed->sound_rounds &&
		 job->pace.baseline_per_s >= (1 + SLOWED_BY / 2) * job->pace.per_s);
	return !has_slow_host && rails->have_slowed_job &&
	       (job->pace.is_slowed || !speed->sound_rounds);
}

int job_judge_rails(const struct reviewed_job *job, struct finding *verdict)
{
	struct symptom symptom = { SYMPTOM_SLOW_RAIL };
	clues list = { 0 };
	int err = explain_slowdown(job, &list);
	bool has_slow_host = attribution_has_weight(&list);

	list.count = 0;
	vec_each (host, &job->hosts) {
		vec_each (port, &host->sample->ports) {
			const struct rail_speed *speed =
				rail_speed_of(&host->workload->rails, port);

			if (!err && host->is_read &&
			    counts_as_slow(job, &host->workload->rails, speed, has_slow_host) &&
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

static struct finding word_slowdown(const struct job_pace *pace, bool rails_are_as_fast)
{
	if (pace->baseline_s > 0)
		return FINDING(rails_are_as_fast ? RULE_JOB_SLOWED : RULE_JOB_SLOWED_SOMEHOW,
			       NO_COUNTER, pace->step_s, pace->baseline_s);
	return FINDING(RULE_THROUGHPUT_FELL, NO_COUNTER, 1 - pace->per_s / pace->baseline_per_s,
		       gbps(pace->per_s / 2), gbps(pace->baseline_per_s / 2));
}

int job_judge_pace(const struct reviewed_job *job, struct finding *verdict)
{
	bool is_running = false, may_be_rail = false, rails_are_as_fast = true;
	clues list = { 0 };
	int err;

	/* Hosts that were taken for a part of a slowed job have not slowed themselves. */
	if (!job->pace.is_slowed ||
	    job->pace.per_s * (1 + SLOWED_BY / 2) > job->pace.baseline_per_s)
		return 0;
	vec_each (host, &job->hosts) {
		const struct workload *own = host->workload;

		is_running |= host->is_read && own->quiet_s < workload_stall_timeout_s(own);
		rails_are_as_fast &=
			host->is_read && rail_speeds_least_share(&own->rails) >= RAIL_AS_FAST_FROM;
		/*
		 * A rail is about to be called slow, or the blocks still hold the time when one
		 * was.
		 */
		may_be_rail |= workload_reading_holds_slow_rail(own);
		vec_each (rail, &own->rails.by_handle)
			may_be_rail |= rail->slow_rounds && rail->slow_rounds < SLOW_ROUNDS;
	}
	if (!is_running)
		return 0;
	err = explain_slowdown(job, &list);
	if (!err && (!may_be_rail || attribution_has_weight(&list)))
		err = job_give_verdict(job, verdict, word_slowdown(&job->pace, rails_are_as_fast),
				       job->pace.since_wall_ns);
	if (!err && verdict->job)
		err = attribution_accuse(job, &list, verdict->job);
	vec_free(&list);
	return err;
}

int job_judge_stages(const struct reviewed_job *job, struct finding *verdict)
{
	struct symptom symptom = { SYMPTOM_UNEVEN_STAGE, job->position_ns };
	clues list = { 0 };
	int err = job->pace.step_s > 0 ? clues_add_long_gaps(job, &list) : 0;

	attribution_match(job, &symptom, &list);
	if (!err && list.count)
		err = job_give_verdict(job, verdict,
				       FINDING(RULE_SLOW_HOST, NO_COUNTER,
					       list.items->finding.evidence[0],
					       list.items->finding.evidence[1], job->pace.step_s),
				       job->hosts.items->workload->wall_ns);
	if (!err && list.count)
		err = attribution_accuse(job, &list, verdict->job);
	vec_free(&list);
	return err;
}
