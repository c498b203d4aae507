#include "jobs/workload.h"
#include "health/rules.h"
#include "model/figures.h"

/* Of the rails' links together; or for each rail, where their speed is unknown. */
#define CHATTER_SHARE 0.0005
#define CHATTER_BYTES_PER_S 1e5

/* In a hang, a port that serves storage and passes for a rail goes on. */
#define QUIET_BELOW 0.03
#define BASELINE_OVER_S 60.0

/* So does a stream that filled the gaps of the steps, within this many times its rate there. */
#define FLOOR_MEAN 2
#define FLOOR_PEAK 5

#define LEAST_RUN_S 3.0
#define LEAST_ROUND_S 4.5
#define STALL_STEPS 5
#define PAUSE_MARGIN 1.25
#define LONGEST_DOUBTFUL_PAUSE_S 180.0 /* a job that is started again has the same steps too */

/* Other networks are taken to carry a checkpoint from this rate, if it is far above their usual. */
#define SAVING_BYTES_PER_S 2.5e7
#define SAVING_OVER_USUAL 3

/* A job that has been quiet for this much longer than a stall, without a process, has ended. */
#define FORGET_S 600.0
#define FORGET_GONE_S 15.0

/* The rails' traffic in a window. */
struct traffic {
	double slots[BURSTS_MOST_SLOTS];
	int slot_count, rails, moving_rails;
	double bytes, chatter_per_s, period_s;
	double aside_per_s;
	bool is_whole; /* no working rail that is up lacks its window */
};

bool workload_uses(const struct sample *sample, const struct entity_sample *port)
{
	if (port->role == PORT_ROLE_RAIL || !port_counts_in_totals(port->entity))
		return port->role == PORT_ROLE_RAIL;
	vec_each (other, &sample->ports)
		if (other->role == PORT_ROLE_RAIL)
			return false;
	return port->role != PORT_ROLE_FABRIC_MANAGER && port->role != PORT_ROLE_REPRESENTOR;
}

static void add_shape(struct traffic *traffic, const struct bursts *bursts)
{
	double bytes = bursts->bytes, levels = 0;

	if (!traffic->slot_count)
		traffic->slot_count = bursts->slots;
	for (int slot = 0; slot < bursts->slots; slot++)
		levels += bursts->shape[slot];
	for (int slot = 0; levels > 0 && slot < bursts->slots; slot++)
		traffic->slots[(2 * slot + 1) * traffic->slot_count / (2 * bursts->slots)] +=
			bytes * bursts->shape[slot] / levels;
	traffic->bytes += bytes;
	traffic->period_s = MAX(traffic->period_s, bursts->period_s);
}

static double both_ways_per_s(const struct entity_sample *entity)
{
	return fmax(entity->flows[FLOW_TX_BYTES].per_s + entity->flows[FLOW_RX_BYTES].per_s, 0);
}

static int gather(struct workload *workload, const struct model *model, const struct sample *sample,
		  struct traffic *traffic)
{
	int64_t start_ns = sample->end_ns - (int64_t)(model->window_s * 1e9);

	vec_each (netdev, &sample->netdevs)
		traffic->aside_per_s += both_ways_per_s(netdev);
	vec_each (port, &sample->ports) {
		const struct port_bursts *own = model->by_handle.items[port->handle]->bursts;
		const struct rail_speed *rail = rail_speed_of(&workload->rails, port);
		double chatter_per_s = fmax(CHATTER_SHARE * port_capacity_gbps(port) * 1e9 / 8,
					    CHATTER_BYTES_PER_S);

		if (!workload_uses(sample, port)) {
			traffic->aside_per_s += both_ways_per_s(port);
		} else if (!own || !own->known) {
			traffic->is_whole &= !rail || !rail->works || port_is_down(port);
		} else {
			add_shape(traffic, &own->window);
			traffic->chatter_per_s += chatter_per_s;
			traffic->rails++;
			traffic->moving_rails +=
				own->window.bytes > chatter_per_s * model->window_s;
			if (rail_speeds_add(&workload->rails, port, &own->window, start_ns))
				return -ENOMEM;
		}
	}
	return 0;
}

static int follow_steps(struct workload *workload, const struct traffic *traffic, double window_s)
{
	struct traffic_slice slice = { .span_s = window_s / traffic->slot_count };
	struct step_detector *detector = &workload->detector;
	int64_t stepped_ns = detector->stepped_ns;

	slice.resolution_s = MAX(slice.span_s, traffic->period_s);
	for (int slot = 0; slot < traffic->slot_count; slot++) {
		slice.start_ns = workload->now_ns -
				 (int64_t)((traffic->slot_count - slot) * slice.span_s * 1e9);
		slice.bytes = traffic->slots[slot] > traffic->chatter_per_s * slice.span_s
				      ? traffic->slots[slot]
				      : 0;
		if (step_detector_add(detector, &slice))
			return -ENOMEM;
	}
	if (step_detector_search(detector, workload->now_ns))
		return -ENOMEM;
	if (detector->stepped_ns != stepped_ns)
		workload->stepped_position_ns = workload->position_ns;
	return 0;
}

/* A long pause may have been the gap between two jobs, so it counts once the same steps go on. */
static void learn_pause(struct workload *workload, double pause_s)
{
	if (workload->pause_has_cause)
		pause_s = 0;
	workload->pause_has_cause = false;
	if (pause_s >= workload_stall_timeout_s(workload) && !workload->ranks.all.count) {
		workload->doubtful_pause_s = pause_s;
		workload->steps_before_pause = workload->detector.times.steps;
		return;
	}
	if (workload->detector.times.steps < workload->steps_before_pause)
		workload->doubtful_pause_s = 0;
	if (workload->detector.times.steps > workload->steps_before_pause + 1)
		pause_s = MAX(pause_s, MIN(workload->doubtful_pause_s, LONGEST_DOUBTFUL_PAUSE_S));
	workload->longest_pause_s = MAX(workload->longest_pause_s, pause_s);
}

static bool is_quiet(const struct workload *workload, const struct traffic *traffic,
		     double window_s)
{
	double per_s = traffic->bytes / window_s, floor_per_s = workload->detector.floor_per_s,
	       peak_per_s = 0;

	for (int slot = 0; slot < traffic->slot_count; slot++)
		peak_per_s = MAX(peak_per_s, traffic->slots[slot] * traffic->slot_count / window_s);
	return per_s <= traffic->chatter_per_s ||
	       (per_s <= QUIET_BELOW * workload->baseline_per_s &&
		2 * traffic->moving_rails < traffic->rails) ||
	       (per_s <= FLOOR_MEAN * floor_per_s && peak_per_s <= FLOOR_PEAK * floor_per_s);
}

/* Returns true if the rails moved. */
static bool follow_activity(struct workload *workload, const struct traffic *traffic,
			    double window_s)
{
	double span_s, weight;

	if (is_quiet(workload, traffic, window_s)) {
		workload->quiet_s += window_s;
		if (workload->active_s > 0 &&
		    traffic->aside_per_s >= MAX(SAVING_BYTES_PER_S,
						SAVING_OVER_USUAL * workload->baseline_aside_per_s))
			workload->saving_s = workload->quiet_s;
		return false;
	}
	span_s = window_s + (workload->active_s > 0 ? workload->quiet_s : 0);
	learn_pause(workload, span_s - window_s);
	workload->active_s += span_s;
	weight = span_s / MAX(MIN(workload->active_s, BASELINE_OVER_S), span_s);
	workload->baseline_per_s += (traffic->bytes / span_s - workload->baseline_per_s) * weight;
	workload->baseline_aside_per_s +=
		(traffic->aside_per_s - workload->baseline_aside_per_s) * MIN(weight, 0.2);
	workload->quiet_s = workload->saving_s = 0;
	workload->active_position_ns = workload->position_ns;
	return true;
}

/* A round waits for its next burst, so that the quiet after a job's end is part of none. */
static void follow_round(struct workload *workload, double window_s, bool moved)
{
	const struct step_detector *detector = &workload->detector;
	double least_s = fmax(LEAST_ROUND_S, workload_step_s(workload));
	struct rail_speeds *rails = &workload->rails;

	if (!(workload->active_s > 0)) {
		rails->by_handle.count = 0;
		rails->round_start_ns = workload->now_ns;
		return;
	}
	rails->round_s += window_s;
	if (!moved || rails->round_s < (detector->quiet_s > 0 ? least_s : 2 * least_s))
		return;
	rail_speeds_end_round(
		rails,
		(struct round_facts){
			detector->step_bytes > 0 &&
				detector->stepped_ns >=
					rails->round_start_ns -
						(int64_t)(detector->times.pace.step_s * 1e9),
			detector->times.pace.baseline_s > 0, workload_step_s(workload) },
		workload->now_ns);
}

static int note_past_findings(struct workload *workload, const struct sample *sample)
{
	vec_each (event, &sample->events) {
		struct past_finding *all = workload->past_findings.items;

		if (event->change == CHANGE_CLEARED || !rules[event->finding.rule].blame ||
		    event->finding.severity < SEVERITY_WARNING || sample->baseline ||
		    (event->finding.entity && event->finding.entity->kind == KIND_GPU &&
		     !sample->gpus.count))
			continue;
		if (workload->past_findings.count == WORKLOAD_MOST_PAST_FINDINGS) {
			/* In a quiet, the first are the ones that tell. */
			if (all->position_ns >=
			    workload->active_position_ns - (int64_t)(FORGET_GONE_S * 1e9))
				continue;
			entity_unref(all->finding.entity);
			memmove(all, all + 1, --workload->past_findings.count * sizeof(*all));
		}
		if (vec_push(&workload->past_findings,
			     (struct past_finding){ event->finding, sample->position_ns }))
			return -ENOMEM;
		entity_ref(event->finding.entity);
	}
	return 0;
}

static bool is_over(const struct workload *workload)
{
	vec_each (rank, &workload->ranks.all)
		if (workload->ranks.known && rank->gone_ns == NEVER && rank->is_sure)
			return false;
	return workload->active_s > 0 &&
	       workload->quiet_s > workload_stall_timeout_s(workload) + FORGET_S;
}

static void follow_ranks(struct workload *workload, const struct sample *sample)
{
	double margin_s = FORGET_GONE_S + 2 * fmax(workload_step_s(workload), 0);
	int64_t forget_ns = workload->active_s > 0
				    ? workload->active_position_ns - (int64_t)(margin_s * 1e9)
				    : sample->position_ns - (int64_t)(FORGET_S * 1e9);
	struct ranks *ranks = &workload->ranks;
	char before[JOB_ID_SIZE];

	memcpy(before, ranks->job, sizeof(before));
	if (ranks_follow(ranks, sample, forget_ns) || is_over(workload) ||
	    (*before && *ranks->job && strcmp(before, ranks->job) != 0)) {
		workload_free(workload);
		ranks_follow(ranks, sample, forget_ns);
	}
}

int workload_add(struct workload *workload, const struct model *model, const struct sample *sample)
{
	struct traffic traffic = { .is_whole = true };

	if (note_past_findings(workload, sample))
		return -ENOMEM;
	if (sample->baseline || sample->lost)
		step_detector_break(&workload->detector);
	if (!(model->window_s > 0))
		return 0;
	follow_ranks(workload, sample);
	workload->now_ns = sample->end_ns;
	workload->wall_ns = sample->end_wall_ns;
	workload->position_ns = sample->position_ns;
	if (gather(workload, model, sample, &traffic))
		return -ENOMEM;
	if (!traffic.slot_count)
		return 0;
	workload->period_s = traffic.period_s;
	if (workload->active_s > 0)
		rail_speeds_set_resolved(&workload->rails,
					 traffic.period_s <= BURSTS_LONGEST_PERIOD_S);
	else
		workload->rails.is_resolved = traffic.period_s <= BURSTS_LONGEST_PERIOD_S;
	if (!traffic.is_whole)
		step_detector_break(&workload->detector);
	else if (follow_steps(workload, &traffic, model->window_s))
		return -ENOMEM;
	follow_round(workload, model->window_s,
		     follow_activity(workload, &traffic, model->window_s));
	return 0;
}

void workload_count_from(struct workload *workload, const struct sample *sample)
{
	uint64_t *steps = &workload->detector.times.steps;

	workload->steps_before_pause -= MIN(workload->steps_before_pause, *steps);
	*steps = 0;
	rail_speeds_count_from(&workload->rails, sample);
}

void workload_free(struct workload *workload)
{
	vec_each (past, &workload->past_findings)
		entity_unref(past->finding.entity);
	vec_free(&workload->past_findings);
	vec_free(&workload->ranks.all);
	strings_free(&workload->ranks.failed_on);
	vec_free(&workload->rails.by_handle);
	step_detector_free(&workload->detector);
	*workload = (struct workload){ .life = workload->life + 1 };
}

bool workload_has_run(const struct workload *workload)
{
	return workload->active_s >= LEAST_RUN_S;
}

double workload_step_s(const struct workload *workload)
{
	return workload->detector.times.pace.step_s > 0 ? workload->detector.times.pace.step_s
							: UNKNOWN;
}

double workload_stall_timeout_s(const struct workload *workload)
{
	return fmax(MAX(rules[RULE_JOB_STALLED].for_s, PAUSE_MARGIN * workload->longest_pause_s),
		    STALL_STEPS * workload_step_s(workload));
}
