#include "job_plan.h"
#include "util/text.h"
#include "util/units.h"

#define BYTES_PER_GBIT 1.25e8
#define LEAST_BURST_READS 3.2

/* A step's bursts: each one's share of the bytes, and of the computing that comes before it. */
struct pattern {
	size_t count;
	double bytes[9], compute[9];
};

static const struct pattern patterns[] = {
	{ 1, { 1 }, { 1 } },
	{ 1, { 1 }, { 1 } },
	{ 2, { 0.65, 0.35 }, { 0.85, 0.15 } }, /* a reduce-scatter and an all-gather */
	{ 2, { 0.5, 0.5 }, { 0.7, 0.3 } },
	{ 8,
	  { .125, .125, .125, .125, .125, .125, .125, .125 },
	  { .65, .05, .05, .05, .05, .05, .05, .05 } }, /* buckets */
	{ 5,
	  { .05, .05, .05, .05, .8 },
	  { .2, .2, .2, .2, .2 } }, /* a pipeline's sends, and then its all-reduce */
};

enum checkpoint { SAVE_NEVER, SAVE_SILENTLY, SAVE_ON_STORAGE, SAVE_ON_RAILS };

struct habits {
	const struct pattern *pattern;
	double burst_s, compute_s, jitter, stumbles;
	double shares[PLAN_MOST_RAILS];
	bool finish_together; /* a smaller share takes as long, at a lower rate */
	enum checkpoint checkpoint;
	double checkpoint_s, checkpoint_every_s;
	double rail_factor, longer_s;
};

double plan_random(struct plan *plan)
{
	return erand48(plan->random);
}

double plan_between(struct plan *plan, double low, double high)
{
	return low + (high - low) * plan_random(plan);
}

static size_t below(struct plan *plan, size_t count)
{
	return (size_t)(plan_random(plan) * (double)count);
}

double plan_bell(struct plan *plan)
{
	return 2 * (plan_random(plan) + plan_random(plan) + plan_random(plan) - 1.5);
}

void transfers_add(transfers *list, double from_s, double span_s, double tx_bytes, double rx_bytes)
{
	struct transfer transfer = { from_s, from_s + span_s, { tx_bytes, rx_bytes } };

	for (int direction = 0; list->count && direction < 2; direction++)
		transfer.before[direction] = list->items[list->count - 1].before[direction] +
					     list->items[list->count - 1].bytes[direction];
	if (vec_push(list, transfer))
		abort();
}

double transfers_total(const transfers *list, size_t *place, int direction, double at_s)
{
	const struct transfer *own;

	if (!list->count)
		return 0;
	while (*place + 1 < list->count && list->items[*place + 1].from_s <= at_s)
		++*place;
	own = &list->items[*place];
	return own->before[direction] +
	       own->bytes[direction] *
		       CLAMP((at_s - own->from_s) / (own->to_s - own->from_s), 0, 1);
}

static struct habits choose_habits(struct plan *plan, struct planned_job *job, bool is_troubled)
{
	struct habits habits = { &patterns[below(plan, ARRAY_SIZE(patterns))], .rail_factor = 1 };
	bool unequal = plan_random(plan) < 0.35;
	double least_share = 1;

	habits.burst_s = job->step_s * plan_between(plan, 0.03, 0.7);
	habits.finish_together = plan_random(plan) < 0.5;
	for (size_t rail = 0; rail < plan->rails; rail++) {
		habits.shares[rail] = unequal && rail ? plan_between(plan, 0.55, 1) : 1;
		least_share = MIN(least_share, habits.shares[rail]);
	}
	/* The goal is for bursts of three reads or more. */
	if (is_troubled && plan->trouble == TROUBLE_SLOW_RAIL) {
		double least_s =
			LEAST_BURST_READS * plan->period_s /
			(least_share * habits.pattern->bytes[habits.pattern->count - 1] * 0.7);

		habits.burst_s = MAX(habits.burst_s, least_s);
		job->step_s = MAX(job->step_s, habits.burst_s / 0.7);
		habits.rail_factor = plan_between(plan, 0.25, 0.7);
		habits.rail_factor = plan->sign == SIGN_PCIE || plan->sign == SIGN_LANES
					     ? 0.47 * plan->link_gbps / plan->busy_gbps
					     : habits.rail_factor;
	}
	if (is_troubled && plan->trouble == TROUBLE_SLOW_HOST)
		habits.longer_s =
			job->step_s * (plan_random(plan) < 0.5 ? 0.2 : plan_between(plan, 0.2, 1));
	habits.compute_s = job->step_s - habits.burst_s;
	habits.jitter = plan_between(plan, 0, 0.06);
	habits.stumbles = plan_random(plan) < 0.4 ? 0.04 : 0;
	habits.checkpoint = (enum checkpoint)below(plan, 4);
	habits.checkpoint_s = habits.checkpoint == SAVE_SILENTLY ? plan_between(plan, 3, 24)
								 : plan_between(plan, 10, 70);
	habits.checkpoint_every_s = MAX(plan_between(plan, 60, 140), 15 * job->step_s);
	return habits;
}

/* Returns how long it takes. */
static double add_burst(struct plan *plan, struct planned_job *job, const struct habits *habits,
			double at_s, double sound_s)
{
	double longest_s = 0;

	for (size_t rail = 0; rail < plan->rails; rail++) {
		double bytes = sound_s * habits->shares[rail] * plan->busy_gbps * BYTES_PER_GBIT;
		double span_s = sound_s * (habits->finish_together ? 1 : habits->shares[rail]) *
				(1 + 0.02 * plan_bell(plan));

		span_s /= rail == plan->rail && at_s >= plan->trouble_s ? habits->rail_factor : 1;
		/* A pipeline's last stage has less to reduce. */
		for (size_t stage = 0; stage < job->stages; stage++)
			transfers_add(&job->rails[stage][rail], at_s, span_s * (stage ? 0.7 : 1),
				      bytes * (stage ? 0.7 : 1), bytes * (stage ? 0.7 : 1));
		longest_s = MAX(longest_s, span_s);
	}
	return longest_s;
}

static void add_checkpoint(struct plan *plan, struct planned_job *job, const struct habits *habits,
			   double at_s)
{
	double bytes = habits->checkpoint_s * plan->link_gbps / 8 * BYTES_PER_GBIT;

	if (habits->checkpoint == SAVE_ON_RAILS) {
		for (size_t rail = 0; rail < plan->rails; rail += 3)
			transfers_add(&job->rails[0][rail], at_s, habits->checkpoint_s, bytes,
				      bytes / 200);
	} else if (habits->checkpoint == SAVE_ON_STORAGE) {
		job->saving_from_s = at_s;
		job->saving_to_s = at_s + habits->checkpoint_s;
	}
	job->longest_pause_s = habits->checkpoint_s + job->step_s;
}

static void run_job(struct plan *plan, struct planned_job *job, const struct habits *habits,
		    bool is_troubled)
{
	double at_s = -plan_between(plan, 0, job->step_s),
	       due_s = habits->checkpoint ? habits->checkpoint_every_s : INFINITY;
	double stop_s = MIN(is_troubled && plan->trouble == TROUBLE_STALL ? plan->trouble_s
									  : job->end_s - 1,
			    plan->length_s + 5);

	while (at_s < stop_s) {
		double pace =
			1 + habits->jitter * plan_bell(plan) +
			(plan_random(plan) < habits->stumbles ? plan_between(plan, 0.2, 1) : 0);

		at_s += at_s >= plan->trouble_s ? habits->longer_s : 0;
		for (size_t i = 0; i < habits->pattern->count && at_s < stop_s; i++) {
			at_s += habits->compute_s * pace * habits->pattern->compute[i];
			if (at_s < stop_s)
				job->last_traffic_s = at_s +=
					add_burst(plan, job, habits, at_s,
						  habits->burst_s * habits->pattern->bytes[i]);
		}
		if (at_s < due_s || at_s + habits->checkpoint_s > stop_s)
			continue;
		if (is_troubled && at_s + habits->checkpoint_s > plan->trouble_s)
			plan->paused_after_s += habits->checkpoint_s;
		add_checkpoint(plan, job, habits, at_s);
		at_s += habits->checkpoint_s;
		due_s = habits->checkpoint == SAVE_ON_STORAGE ? INFINITY
							      : at_s + habits->checkpoint_every_s;
	}
}

static enum sign choose_sign(struct plan *plan, enum evidence evidence)
{
	static const enum sign of_rail[] = { SIGN_PCIE, SIGN_LANES, SIGN_SYMBOLS };
	static const enum sign of_stall[] = { SIGN_LINK_DOWN, SIGN_FLAP, SIGN_STOPPED,
					      SIGN_VANISHED, SIGN_SILENT_HOST };

	if (evidence == EVIDENCE_ON_EVERY_HOST)
		return SIGN_LINK_DOWN;
	if (evidence == EVIDENCE_OF_GPU || (evidence && plan->trouble == TROUBLE_SLOW_HOST))
		return plan->trouble == TROUBLE_STALL ? SIGN_IDLE_GPU : SIGN_THROTTLED_GPU;
	if (plan->trouble == TROUBLE_SLOW_RAIL && evidence)
		return of_rail[below(plan, ARRAY_SIZE(of_rail))];

	return plan->trouble == TROUBLE_STALL && evidence
		       ? of_stall[below(plan, ARRAY_SIZE(of_stall))]
		       : SIGN_NOTHING;
}

void plan_make(struct plan *plan, uint64_t seed, struct scenario scenario)
{
	enum trouble_kind trouble = scenario.trouble;
	enum evidence evidence = scenario.evidence;
	struct planned_job *first = plan->jobs;
	struct habits habits[2] = { { 0 } };

	*plan = (struct plan){ .trouble = trouble, .work = scenario.work, .has_gpus = seed % 2 };
	/* Neighbouring seeds would give neighbouring first numbers. */
	seed = text_hash(text_hash(TEXT_HASH_START + trouble + 8 * (uint64_t)scenario.work,
				   units_integer(seed).text),
			 "plan");
	memcpy(plan->random, &seed, sizeof(plan->random));
	plan->rails = (size_t)2 << below(plan, 3);
	plan->link_gbps = 100 << below(plan, 3);
	plan->busy_gbps = plan->link_gbps * plan_between(plan, 0.7, 0.96);
	plan->raw = plan_random(plan) < 0.15;
	plan->period_s = plan->raw && !plan->work ? 0.02 : 0.01;
	plan->raggedness = plan_between(plan, 0.01, 0.2);
	plan->sign = choose_sign(plan, evidence);
	plan->has_gpus |= plan->sign >= SIGN_THROTTLED_GPU;
	plan->has_processes = plan_random(plan) < 0.5 || plan->sign == SIGN_STOPPED ||
			      plan->sign == SIGN_VANISHED;
	plan->has_job_ids = plan_random(plan) < 0.5;
	if (plan->work) {
		plan_other_work(plan);
		return;
	}
	plan->job_count = 1 + (plan_random(plan) < 0.4);
	first->step_s = 0.4 * pow(25, plan_random(plan));
	for (size_t i = 0; i < plan->job_count; i++) {
		struct planned_job *job = &plan->jobs[i];

		*job = (struct planned_job){ plan->hosts, 4 + 2 * below(plan, 3),
					     first->step_s * (i ? plan_between(plan, 1.3, 2.5) : 1),
					     INFINITY };
		job->stages = 1 + (plan_random(plan) < 0.3);
		plan->hosts += job->hosts;
		habits[i] = choose_habits(plan, job, !i);
	}
	plan->hosts += below(plan, 3);
	plan->bystander = below(plan, first->hosts);
	for (size_t i = 1; i <= (evidence == EVIDENCE_ON_EVERY_HOST  ? first->hosts
				 : evidence == EVIDENCE_ON_TWO_HOSTS ? 2
								     : 1);
	     i++)
		plan->culprits |= 1U << (plan->bystander + i) % first->hosts;
	plan->rail = below(plan, plan->rails);
	plan->trouble_s = trouble ? MAX(plan_between(plan, 30, 150), 12 * first->step_s) : INFINITY;
	plan->slowed_step_s =
		first->step_s + habits->longer_s + habits->burst_s * (1 / habits->rail_factor - 1);
	plan->length_s = trouble ? plan->trouble_s + MAX(110, 14 * plan->slowed_step_s) +
					   (habits->checkpoint ? habits->checkpoint_s : 0)
				 : MAX(240, 25 * first->step_s);
	for (size_t i = 0; i < ARRAY_SIZE(habits) && habits[i].pattern; i++) {
		if ((i || !trouble) && plan_random(plan) < 0.3)
			plan->jobs[i].end_s = plan->length_s * plan_between(plan, 0.5, 0.8);
		run_job(plan, &plan->jobs[i], &habits[i], !i);
		plan->jobs[i].end_s =
			isinf(plan->jobs[i].end_s) ? INFINITY : plan->jobs[i].last_traffic_s + 2;
	}
}

void plan_free(struct plan *plan)
{
	array_each (job, plan->jobs)
		for (size_t stage = 0; stage < PLAN_MOST_JOB_HOSTS; stage++)
			array_each (list, job->rails[stage])
				vec_free(list);
}
