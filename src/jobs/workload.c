/*
 * Samples come in, and about once a second they close a window. The window's traffic on all rails
 * is added up in slots, as finely as it was read. From that follow whether the job moves at all,
 * the history in which its steps and its pace are found, and the gaps between its transfers.
 *
 * For example, a window of 50 slots has 20 at 360 Gb/s and 30 at a few kB/s. Those 30 are chatter
 * and count as nothing, so the history gains a burst of 0.4 s and a gap of 0.6 s.
 */
#include "health/rules.h"
#include "jobs/job_traffic.h"

/* Following the traffic */

/* In a hang, a stream from storage goes on: on a port that passes for a rail, or on the rails. */
static bool is_quiet(const struct workload *workload, const struct traffic *traffic)
{
	double per_s = traffic_rate(workload, traffic), peak_per_s = 0;

	for (int slot = 0; slot < traffic->slot_count; slot++)
		peak_per_s = MAX(peak_per_s,
				 traffic->slots[slot] * traffic->slot_count / workload->window_s);
	return (peak_per_s <= traffic->chatter_per_s && per_s <= traffic->chatter_per_s) ||
	       peak_per_s <= UNLIKE_FROM * workload->floor_per_s ||
	       (per_s <= MINOR_BELOW * workload->mean_per_s &&
		2 * traffic->moving_rails < traffic->rails);
}

static void follow_swings(struct workload *workload, const struct traffic *traffic)
{
	double fading = exp(-workload->window_s /
			    MAX(SYNCHRONY_S, STALL_STEPS * workload->window_s)),
	       change[2];

	for (int direction = 0; direction < 2; direction++) {
		double per_s = traffic->bytes[direction] / workload->window_s;

		change[direction] = workload->last_per_s[direction] > 0
					    ? per_s - workload->last_per_s[direction]
					    : 0;
		workload->last_per_s[direction] = per_s;
	}
	workload->swing_of_sum = workload->swing_of_sum * fading + fabs(change[0] + change[1]);
	workload->swing_of_difference =
		workload->swing_of_difference * fading + fabs(change[0] - change[1]);
}

/*
 * A collective sends what it receives, or at least the two rise and fall together. The reads and
 * the writes of a storage server do neither.
 */
static enum directions directions_of(const struct workload *workload)
{
	const double *recent = workload->recent_bytes;

	if (!workload_is_two_way(workload))
		return DIRECTIONS_ONE_WAY;
	return MAX(recent[0], recent[1]) <= (1 + ALIKE_WITHIN) * MIN(recent[0], recent[1]) ||
			       UNLIKE_FROM * workload->swing_of_difference <= workload->swing_of_sum
		       ? DIRECTIONS_MATCHED
		       : DIRECTIONS_UNRELATED;
}

/* Returns false once the traffic has gone one way for a while, as a checkpoint's does. */
static bool follow_directions(struct workload *workload, const struct traffic *traffic)
{
	const double *bytes = traffic->bytes;
	double fading =
		exp(-workload->window_s / MAX(BLOCK_S, workload->pace.detector.step.time_s));

	if (MIN(bytes[0], bytes[1]) >= MINOR_BELOW * MAX(bytes[0], bytes[1]))
		workload->one_way_s = 0;
	else
		workload->one_way_s += workload->window_s;
	if (workload->one_way_s > SEEN_WITHIN_S)
		return false;
	for (int direction = 0; direction < 2; direction++)
		workload->recent_bytes[direction] =
			workload->recent_bytes[direction] * fading + bytes[direction];
	return true;
}

static void follow_gaps(struct gaps *gaps, double span_s, double bytes)
{
	bool moves = bytes > 0;

	gaps->bytes += bytes;
	if (moves && gaps->open_s > 0)
		gaps->lengths_s[gaps->count++ % WORKLOAD_MOST_GAPS] = (float)gaps->open_s;
	gaps->open_s = moves ? 0 : gaps->open_s + span_s;
}

static int follow_slots(struct workload *workload, const struct traffic *traffic, bool is_the_jobs)
{
	double span_s = workload->window_s / traffic->slot_count;

	for (int slot = 0; slot < traffic->slot_count; slot++) {
		double per_s = traffic->slots[slot] / span_s;
		double bytes =
			is_the_jobs && per_s > traffic->chatter_per_s ? traffic->slots[slot] : 0;

		workload->least_per_s = MIN(workload->least_per_s, per_s);
		workload->peak_per_s = MAX(workload->peak_per_s, per_s);
		follow_gaps(&workload->gaps, span_s, bytes);
		if (traffic_history_add(&workload->pace.history, span_s, bytes))
			return -ENOMEM;
	}
	return 0;
}

/* A GPU that waits in a collective is busy too, but its tensor cores are not. */
static bool computes(const struct sample *sample)
{
	size_t working = 0;

	vec_each (gpu, &sample->gpus)
		working += gpu->gpu->of[GPU_TENSOR_PERCENT] >= 100 * MINOR_BELOW;
	return 2 * working > sample->gpus.count;
}

static void follow_quiet(struct workload *workload, const struct traffic *traffic,
			 const struct sample *sample)
{
	workload->quiet_s += workload->window_s;
	if (workload->active_s > 0 &&
	    (computes(sample) ||
	     traffic->aside_per_s >=
		     MAX(BULK_BYTES_PER_S, UNLIKE_FROM * workload->mean_aside_per_s)))
		workload->excused_s = workload->quiet_s;
}

/* A pause that ended by itself teaches how long the job may rest. */
static void end_pause(struct workload *workload)
{
	double pause_s = workload->quiet_s;
	/* Without processes or steps, nothing shows that what follows is the same job. */
	bool may_be_next_job = pause_s >= STALL_S && !workload->ranks.known;

	if (may_be_next_job && !workload->pace.baseline_step_is_sure &&
	    pause_s >= workload_stall_timeout_s(workload) + workload->excused_s) {
		pace_forget_baseline(&workload->pace);
		workload->pace.history.points.count = 0;
		workload->pace.reading = (struct pace_reading){ 0 };
		workload->pace.detector.searched_s = 0;
	}

	if (!workload->pause_has_cause)
		workload->longest_pause_s =
			MAX(workload->longest_pause_s,
			    MIN(pause_s - workload->excused_s,
				may_be_next_job ? MEMORY_S / UNLIKE_FROM : INFINITY));
	if (workload->is_stalled && !workload->pause_has_cause) {
		workload->ended_stall_s = pause_s;
		workload->ended_stall_ns = workload->now_ns;
	}
	workload->is_stalled = workload->pause_has_cause = false;
}

/* Returns the time since the window before it that had traffic. */
static double follow_activity(struct workload *workload, const struct traffic *traffic)
{
	double span_s = workload->window_s + (workload->active_s > 0 ? workload->quiet_s : 0),
	       weight;
	/* A job stops in the middle of a slow sample, and that must not part its hosts' means. */
	double mean_over_s = MAX(SYNCHRONY_S, STALL_STEPS * workload->window_s);

	if (workload->active_s > 0)
		end_pause(workload);
	workload->active_s += span_s;
	weight = MIN(span_s / MIN(workload->active_s, mean_over_s), 1);
	workload->mean_per_s += (traffic_rate(workload, traffic) * workload->window_s / span_s -
				 workload->mean_per_s) *
				weight;
	workload->mean_aside_per_s += (traffic->aside_per_s - workload->mean_aside_per_s) * weight;
	workload->quiet_s = workload->excused_s = 0;
	workload->active_position_ns = workload->position_ns;
	return span_s;
}

/*
 * A round ends in a gap if it can, and only with traffic, so that the quiet after a job is in none.
 */
static void follow_round(struct workload *workload, bool moved)
{
	double least_s = fmax(BLOCK_S, workload_step_s(workload));
	struct rail_speeds *rails = &workload->rails;

	if (!(workload->active_s > 0)) {
		vec_each (rail, &rails->by_handle)
			memset(rail->round, 0, sizeof(rail->round));
		rails->round_start_ns = workload->now_ns;
		return;
	}
	rails->round_s += workload->window_s;
	if (!moved ||
	    rails->round_s + workload->window_s / 2 <
		    least_s + (workload->gaps.open_s > 0 ? 0 : fmax(workload_step_s(workload), 0)))
		return;
	rail_speeds_end_round(rails, workload->now_ns);
	workload->floor_per_s =
		workload->least_per_s < MINOR_BELOW * workload->peak_per_s && rails->is_resolved
			? workload->least_per_s
			: 0;
	workload->least_per_s = workload->peak_per_s;
	workload->peak_per_s = 0;
}

static bool is_at_baseline(const struct workload *workload)
{
	return workload_is_running(workload) && !workload->pace.is_slowing;
}

static int follow_traffic(struct workload *workload, const struct traffic *traffic,
			  const struct sample *sample)
{
	bool moved = !is_quiet(workload, traffic);
	bool is_the_jobs = moved && follow_directions(workload, traffic);
	double span_s = moved ? follow_activity(workload, traffic) : 0;
	double resolution_s = MAX(workload->window_s / traffic->slot_count, traffic->period_s);

	if (!moved)
		follow_quiet(workload, traffic, sample);
	/* The history begins with the job's first traffic. */
	if ((is_the_jobs || workload->pace.history.points.count) &&
	    follow_slots(workload, traffic, is_the_jobs))
		return -ENOMEM;
	if (is_the_jobs) {
		const struct step *step = &workload->pace.detector.step;

		if (workload->worked_ns &&
		    seconds(workload->position_ns - workload->worked_ns) >= NEAR_S + step->time_s) {
			workload->last_pause_ns[0] = workload->worked_ns;
			workload->last_pause_ns[1] = workload->position_ns;
		}
		workload->worked_ns = workload->position_ns;

		workload->job_bytes += traffic->bytes[0] + traffic->bytes[1];
		follow_swings(workload, traffic);
		pace_update(&workload->pace, span_s, resolution_s, directions_of(workload));
		workload->steps =
			step->bytes > 0 ? workload->job_bytes / step->bytes : workload->steps;
	}
	trend_add(&workload->throughput, traffic_rate(workload, traffic), workload->window_s,
		  is_at_baseline(workload));
	workload->rails.has_other_traffic |= moved && !is_the_jobs;
	follow_round(workload, moved);
	return 0;
}

/* Following the rest of the host */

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
			    workload->active_position_ns - (int64_t)(NEAR_S * 1e9))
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

static int follow_gpus(struct workload *workload, const struct sample *sample)
{
	vec_each (gpu, &sample->gpus) {
		const double *figures = gpu->gpu->of;
		struct gpu_trends *own = vec_at(&workload->gpus, gpu->handle);

		if (!own)
			return -ENOMEM;
		/* An idle GPU lowers its clock by itself. */
		if (figures[GPU_BUSY_PERCENT] >= SPINNING_PERCENT)
			trend_add(&own->of[GPU_TREND_CLOCK_MHZ], figures[GPU_CLOCK_MHZ],
				  workload->window_s, is_at_baseline(workload));
		trend_add(&own->of[GPU_TREND_TENSOR_SHARE], figures[GPU_TENSOR_PERCENT] / 100,
			  workload->window_s, is_at_baseline(workload));
	}
	return 0;
}

/* A job that has been quiet for long after a stall, without a process, has ended. */
static bool is_over(const struct workload *workload)
{
	vec_each (rank, &workload->ranks.all)
		if (workload->ranks.known && rank->gone_ns == NEVER && rank->is_sure)
			return false;
	return workload->active_s > 0 &&
	       workload->quiet_s > workload_stall_timeout_s(workload) + MEMORY_S;
}

static void follow_ranks(struct workload *workload, const struct sample *sample,
			 const struct rank_list *list)
{
	double margin_s = NEAR_S + 2 * fmax(workload_step_s(workload), 0);
	struct rank_context context = {
		.forget_ns = workload->active_s > 0
				     ? workload->active_position_ns - (int64_t)(margin_s * 1e9)
				     : sample->position_ns - (int64_t)(MEMORY_S * 1e9),
		.is_running = workload_is_running(workload),
		.is_baseline = is_at_baseline(workload),
	};
	struct ranks *ranks = &workload->ranks;
	char before[JOB_ID_SIZE];

	memcpy(before, ranks->job, sizeof(before));
	if (ranks_follow(ranks, sample, list, context) || is_over(workload) ||
	    (*before && *ranks->job && strcmp(before, ranks->job) != 0)) {
		workload_free(workload);
		ranks_follow(ranks, sample, list, context);
	}
}

int workload_add(struct workload *workload, const struct model *model, const struct sample *sample,
		 const struct rank_list *ranks)
{
	struct traffic traffic;
	bool is_same_job;

	if (model->window_s > 0 || ranks->time_ns)
		follow_ranks(workload, sample, ranks);
	if (note_past_findings(workload, sample) || traffic_count_sample(workload, sample))
		return -ENOMEM;
	if (!(model->window_s > 0))
		return 0;
	workload->now_ns = sample->end_ns;
	workload->wall_ns = sample->end_wall_ns;
	workload->position_ns = sample->position_ns;
	workload->window_s = model->window_s;
	traffic = traffic_gather(workload, model, sample);
	if (traffic.rails && (traffic.period_s > 0 || !(workload->period_s > 0))) {
		workload->period_s =
			traffic.period_s > 0 ? traffic.period_s : MAX(model->window_s, 1);
		rail_speeds_set_resolved(&workload->rails,
					 workload->period_s <= BURSTS_LONGEST_PERIOD_S);
	}
	is_same_job = !traffic.rails || traffic_choose_network(workload, &traffic);
	workload->net_bytes[0] = workload->net_bytes[1] = workload->aside_bytes = 0;
	if (!is_same_job)
		workload_free(workload);
	/* A window that lacks a rail would look like a slower one. */
	if (!is_same_job || !traffic.rails || (traffic.has_unknown && traffic.moving_rails)) {
		workload->unread_s += model->window_s;
		return 0;
	}
	workload->unread_s = 0;
	return follow_traffic(workload, &traffic, sample) || follow_gpus(workload, sample) ? -ENOMEM
											   : 0;
}

void workload_count_from(struct workload *workload, const struct sample *sample)
{
	workload->steps = workload->job_bytes = 0;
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
	vec_free(&workload->pace.history.points);
	vec_free(&workload->gpus);
	*workload = (struct workload){ .life = workload->life + 1 };
}

/* A longer cycle, as of training and evaluation, says nothing of how long the job rests. */
static double short_step_s(const struct workload *workload)
{
	return workload_step_s(workload) <= LONGEST_STEP_S ? workload_step_s(workload) : UNKNOWN;
}

bool workload_is_running(const struct workload *workload)
{
	double rest_s = workload_step_s(workload) > LONGEST_STEP_S
				? UNLIKE_FROM * workload->longest_pause_s
				: workload_step_s(workload);

	return workload->active_s > 0 &&
	       workload->quiet_s < SEEN_WITHIN_S + fmax(fmin(rest_s, workload_step_s(workload)),
							workload->window_s);
}

bool workload_is_two_way(const struct workload *workload)
{
	const double *recent = workload->recent_bytes;

	return UNLIKE_FROM * MIN(recent[0], recent[1]) > MAX(recent[0], recent[1]);
}

double workload_step_s(const struct workload *workload)
{
	return pace_step_s(&workload->pace);
}

double workload_stall_timeout_s(const struct workload *workload)
{
	return MAX(MAX(STALL_S, UNLIKE_FROM * workload->longest_pause_s),
		   STALL_STEPS * fmax(short_step_s(workload), workload->window_s));
}
