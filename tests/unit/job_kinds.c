/*
 * Work other than plain data-parallel training: each host has traffic of its own, alike on its
 * rails. The shapes follow published traces. None of them knows what the rules look for.
 */
#include "job_plan.h"

#define STAGES 4

/* What the steps of one synchronous job have in common. */
struct training {
	double step_s, jitter, stumbles;
	double per_s; /* of a rail, while it is busy */
	double gap_share, backward_over_forward;
	double shares[PLAN_MOST_JOB_HOSTS], drift; /* of the experts, in logarithms */
	size_t microbatches;
};

static double log_between(struct plan *plan, double low, double high)
{
	return low * pow(high / low, plan_random(plan));
}

static transfers *list_of(struct plan *plan, size_t host)
{
	return plan->jobs->rails[host];
}

/*
 * A gather or a scatter for each layer leaves no gap that a read can see, but for the optimizer's.
 */
static void add_sharded_step(struct plan *plan, struct training *job, double at_s, double step_s)
{
	size_t hosts = plan->jobs->hosts, parts = (size_t)CLAMP(job->step_s / 0.1, 6, 30);
	double part_s = step_s * (1 - job->gap_share) / (double)parts, sum = 0;
	double shares[PLAN_MOST_JOB_HOSTS];

	/* The experts' loads wander, and their sum stays. */
	for (size_t host = 0; host < hosts; host++) {
		job->shares[host] += job->drift * sqrt(job->step_s) * plan_bell(plan) -
				     job->shares[host] * job->step_s / 300;
		sum += shares[host] = exp(job->shares[host] + job->drift * plan_bell(plan));
	}
	for (size_t part = 0; part < parts; part++) {
		double bytes = job->per_s * job->step_s / (double)parts / 2 *
			       (3 * part < parts ? 1 : job->backward_over_forward);

		for (size_t host = 0; host < hosts; host++)
			transfers_add(list_of(plan, host), at_s + (double)part * part_s, part_s,
				      bytes * (1 + shares[host] * (double)hosts / sum) / 2,
				      bytes * shares[host] * (double)hosts / sum);
	}
}

/* The ends of a pipeline make half of the transfers that its middle does. Then all reduce. */
static void add_pipeline_step(struct plan *plan, struct training *job, double at_s, double step_s)
{
	double reduce_s = 0.04 * job->step_s, send_s = 0.002;
	double slot_s = (step_s - reduce_s) / (double)(job->microbatches + STAGES - 1);

	for (size_t host = 0; host < plan->jobs->hosts; host++) {
		size_t stage = host % STAGES;
		double bytes = job->per_s * send_s;

		for (size_t batch = 0; batch < job->microbatches; batch++) {
			double from_s = at_s + slot_s * ((double)(batch + stage) +
							 0.01 * plan_random(plan));

			transfers_add(list_of(plan, host), from_s, send_s, bytes, bytes);
			if (stage && stage < STAGES - 1)
				transfers_add(list_of(plan, host), from_s + slot_s / 3, send_s,
					      bytes, bytes);
		}
		bytes = job->per_s * reduce_s * (stage % (STAGES - 1) ? 0.8 : 1);
		transfers_add(list_of(plan, host), at_s + step_s - reduce_s, reduce_s, bytes,
			      bytes);
	}
}

static double add_step(struct plan *plan, struct training *job, double at_s)
{
	double step_s = job->step_s * (at_s >= plan->trouble_s ? PLAN_SLOWDOWN : 1) *
			(1 + job->jitter * plan_bell(plan) +
			 (plan_random(plan) < job->stumbles ? plan_between(plan, 0.2, 1) : 0));

	(plan->work == WORK_PIPELINE ? add_pipeline_step : add_sharded_step)(plan, job, at_s,
									     step_s);
	return step_s;
}

static struct training choose_training(struct plan *plan)
{
	bool is_level = plan_random(plan) < 0.4;

	return (struct training){
		.step_s = plan->work == WORK_PIPELINE ? log_between(plan, 2, 20)
						      : log_between(plan, 0.5, 10),
		.jitter = plan_between(plan, 0, 0.04),
		.stumbles = plan_random(plan) < 0.4 ? 0.02 : 0,
		.per_s = plan->busy_gbps * 1.25e8,
		.gap_share = is_level ? 0 : plan_between(plan, 0, 0.1),
		.backward_over_forward = is_level ? 1 : plan_between(plan, 0.8, 1.5),
		.drift = plan->work == WORK_EXPERTS ? plan_between(plan, 0.005, 0.02) : 0,
		.microbatches = (size_t)4 << (int)plan_between(plan, 0, 4),
	};
}

/* A silent checkpoint comes every few minutes, before or after the trouble. */
static void train(struct plan *plan)
{
	struct training job = choose_training(plan);
	double pause_s = plan_random(plan) < 0.5 ? plan_between(plan, 3, 24) : 0;
	double every_s = MAX(plan_between(plan, 120, 300), 20 * job.step_s), due_s = every_s;

	plan->jobs->step_s = job.step_s;
	plan->trouble_s =
		plan->trouble ? MAX(plan_between(plan, 60, 150), 12 * job.step_s) : INFINITY;
	plan->length_s = plan->trouble ? plan->trouble_s + MAX(120, 14 * job.step_s)
				       : MAX(300, 25 * job.step_s);
	for (double at_s = -plan_between(plan, 0, job.step_s); at_s < plan->length_s + 5;) {
		at_s += add_step(plan, &job, at_s);
		if (at_s < due_s)
			continue;
		at_s += pause_s;
		due_s = at_s + every_s;
	}
}

/* Rollouts of uneven length leave the rails silent. Some steps of training follow each. */
static void learn_by_reinforcement(struct plan *plan)
{
	struct training job = choose_training(plan);
	double rollout_s = plan_between(plan, 15, 80), training_s = plan_between(plan, 8, 60);

	plan->length_s = 5 * (rollout_s + training_s) + plan_between(plan, 0, 100);
	for (double at_s = -plan_between(plan, 0, rollout_s + training_s); at_s < plan->length_s;) {
		for (double end_s = at_s + training_s; at_s < end_s;)
			at_s += add_step(plan, &job, at_s);
		at_s += rollout_s * plan_between(plan, 0.7, 1.3);
	}
}

/*
 * Requests come at random, under a load that wanders and sometimes stops. A model that spans hosts
 * moves the same bytes both ways on each. A cache's transfer, or storage, goes one way at a time.
 */
static void serve(struct plan *plan)
{
	size_t together =
		plan->work == WORK_INFERENCE ? (size_t)1 << (int)plan_between(plan, 0, 3) : 1;
	double each_s = log_between(plan, 0.05, 3), sent_share = plan_random(plan);
	double idle_from_s = plan_between(plan, 40, 400), idle_s = log_between(plan, 20, 200);

	plan->length_s = 300;
	for (size_t first = 0; first < plan->jobs->hosts; first += together) {
		double load = 0;

		for (double at_s = 0; at_s < plan->length_s;) {
			double wait_s = -log(1 - plan_random(plan)) * each_s * exp(load);
			double busy_s = each_s * 0.3 * exp(0.7 * plan_bell(plan));
			double bytes = busy_s * plan->busy_gbps * 1.25e8 / 2;
			bool sends = plan_random(plan) < sent_share;

			load += 0.08 * sqrt(wait_s + busy_s) * plan_bell(plan) -
				load * (wait_s + busy_s) / 60;
			at_s += wait_s;
			for (size_t host = first; host < first + together; host++)
				if (at_s < idle_from_s || at_s > idle_from_s + idle_s)
					transfers_add(list_of(plan, host), at_s, busy_s,
						      together > 1 || sends ? bytes : bytes / 200,
						      together > 1 || !sends ? bytes : bytes / 200);
			at_s += busy_s;
		}
	}
}

void plan_other_work(struct plan *plan)
{
	size_t hosts = plan->work == WORK_PIPELINE || plan_random(plan) < 0.5 ? 8 : 4;

	plan->hosts = hosts;
	plan->rails = 2;
	plan->raw = plan->has_gpus = false;
	plan->has_processes = true;
	plan->job_count = 1;
	plan->trouble_s = INFINITY;
	plan->jobs[0] = (struct planned_job){ 0, hosts, .end_s = INFINITY,
					      .last_traffic_s = INFINITY, .stages = hosts };
	if (plan->work == WORK_INFERENCE || plan->work == WORK_STORAGE)
		serve(plan);
	else if (plan->work == WORK_REINFORCEMENT)
		learn_by_reinforcement(plan);
	else
		train(plan);
}
