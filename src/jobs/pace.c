/*
 * A synchronous job moves fixed bytes in each step, so its throughput is its pace, whether or not
 * its steps can be seen. A mean over some seconds would jump with the number of bursts that it
 * happens to hold. So each host's latest bytes are cut into equal blocks instead, of whole steps
 * where those are known, and a block's time is the mean time at which its bytes moved.
 *
 * For example, blocks of 160 GB lie at 2, 6, 10, 14 and 18 s. Their intervals are even, so the host
 * is synchronous, with a baseline of 40 GB/s. A checkpoint later gives intervals of 4, 15, 13 and 4
 * s, which is no slowdown, since the quickest is as quick as ever. A straggler gives 5.2 s four
 * times.
 */
#include "jobs/pace.h"
#include "jobs/thresholds.h"
#include "util/median.h"

#define PLACES_IN_BLOCK 64

static struct pace_reading read_blocks(const struct traffic_history *history, double block_bytes)
{
	struct traffic_point end = traffic_history_end(history);
	double blocks = floor((end.bytes - history->points.items->bytes) / block_bytes);
	double times_s[(SLOW_INTERVALS + 1) * PLACES_IN_BLOCK], intervals_s[SLOW_INTERVALS] = { 0 };
	double stride = block_bytes / PLACES_IN_BLOCK;
	struct pace_reading reading = { 0 };
	size_t count;

	if (!(blocks >= 3 && block_bytes > 0))
		return reading;
	count = reading.intervals = (unsigned int)MIN(blocks - 1, SLOW_INTERVALS);
	traffic_history_times_of(history,
				 end.bytes - (double)(count + 1) * block_bytes + stride / 2, stride,
				 times_s, (count + 1) * PLACES_IN_BLOCK);
	for (size_t i = 0; i < count * PLACES_IN_BLOCK; i++)
		intervals_s[i / PLACES_IN_BLOCK] +=
			(times_s[i + PLACES_IN_BLOCK] - times_s[i]) / PLACES_IN_BLOCK;
	reading.block_bytes = block_bytes;
	reading.span_s = end.at_s - times_s[0];
	reading.latest_per_s = block_bytes / MAX(intervals_s[count - 1], intervals_s[count - 2]);
	reading.per_s = block_bytes / median_of(intervals_s, count);
	reading.best_per_s = block_bytes / intervals_s[0];
	reading.spread = intervals_s[count - 1] / intervals_s[0] - 1;
	/* A pause lengthens two intervals, and so would move the median. */
	if (reading.spread > UNLIKE_FROM - 1)
		reading.per_s = reading.best_per_s;
	/* Blocks that all lie within one large burst say nothing of the pace. */
	return isfinite(reading.best_per_s) && reading.span_s >= 2 * BLOCK_S
		       ? reading
		       : (struct pace_reading){ 0 };
}

/* Hosts in lockstep are known to work together, so their short blocks may be less even. */
static bool is_even(const struct pace *pace, unsigned int doublings)
{
	const struct pace_reading *reading = &pace->reading;
	bool is_lenient =
		pace->is_in_lockstep && !doublings && reading->intervals == SLOW_INTERVALS;

	return reading->intervals &&
	       reading->spread <=
		       (is_lenient ? ALIKE_WITHIN : EVEN_WITHIN * (reading->intervals - 1));
}

/* A block lasts BLOCK_S at the latest rate. But a trickle, as in an evaluation, fills none. */
static double least_block_bytes(const struct pace *pace, double resolution_s)
{
	struct traffic_point end = traffic_history_end(&pace->history);
	double block_s = MAX(BLOCK_S, UNLIKE_FROM * resolution_s);
	double span_s = MIN(ldexp((SLOW_INTERVALS + 1) * block_s, (int)pace->doublings),
			    end.at_s - pace->history.points.items->at_s);
	double per_s =
		(end.bytes - traffic_history_bytes_at(&pace->history, end.at_s - span_s)) / span_s;

	return MAX(per_s, pace->baseline_per_s / (UNLIKE_FROM * UNLIKE_FROM)) * block_s;
}

/* Steps that the reads cannot show make short blocks uneven, so longer blocks are tried too. */
static void read_pace(struct pace *pace, double resolution_s)
{
	double bytes = least_block_bytes(pace, resolution_s);
	struct step step = pace->detector.step;

	if (step.bytes > 0) {
		pace->reading = read_blocks(
			&pace->history,
			step.bytes * MAX(ceil(BLOCK_S / step.time_s - ALIKE_WITHIN), 1));
		return;
	}
	for (unsigned int doublings = 0; doublings <= PACE_MOST_DOUBLINGS; doublings++) {
		pace->reading = read_blocks(&pace->history, ldexp(bytes, (int)doublings));
		if (is_even(pace, doublings)) {
			pace->doublings = doublings;
			return;
		}
	}
	pace->reading = read_blocks(&pace->history, ldexp(bytes, (int)pace->doublings));
}

void pace_fit_baseline_step(struct pace *pace)
{
	double bytes = pace->detector.step.bytes;

	pace->baseline_step = (struct step){ bytes, bytes / pace->baseline_per_s };
}

void pace_forget_baseline(struct pace *pace)
{
	pace->baseline_per_s = pace->baseline_weight_s = 0;
	pace->baseline_step = (struct step){ 0, 0 };
	pace->baseline_step_is_sure = pace->is_slowing = pace->is_slowed = false;
}

/* True if the baseline's step is so small beside the one now known that it was one of its layers.
 */
static bool was_layer(const struct pace *pace)
{
	return pace->baseline_step.bytes > 0 &&
	       pace->baseline_step.bytes < MINOR_BELOW * pace->detector.step.bytes;
}

/* A baseline from before a long step was found may be that of only a part of the step. */
static bool has_outgrown_baseline(const struct pace *pace)
{
	struct step step = pace->detector.step;

	if (step.time_s <= BLOCK_S || !(pace->baseline_per_s > 0) ||
	    step.bytes <= (1 + ALIKE_WITHIN) * pace->baseline_step.bytes)
		return false;
	/*
	 * A slow host opens gaps in level traffic too. Those are short beside the rests of a cycle.
	 */
	return (pace->baseline_step.bytes > 0 && !was_layer(pace)) ||
	       UNLIKE_FROM * step.bytes > pace->baseline_per_s * pace->baseline_weight_s ||
	       step.time_s - step.bytes / pace->baseline_per_s > NEAR_S;
}

void pace_update(struct pace *pace, double span_s, double resolution_s, enum directions directions)
{
	step_detector_update(&pace->detector, &pace->history, resolution_s, pace->is_slowing);
	if (has_outgrown_baseline(pace))
		pace_forget_baseline(pace);
	/*
	 * A pattern in a model's layers may have passed for the step, while the work stayed the
	 * same.
	 */
	pace->baseline_step_is_sure &= !was_layer(pace);
	if (!pace->baseline_step_is_sure && pace->baseline_per_s > 0 &&
	    pace->detector.step.bytes > 0)
		pace_fit_baseline_step(pace);
	read_pace(pace, resolution_s);
	pace->is_regular = directions != DIRECTIONS_ONE_WAY &&
			   (pace->detector.is_confirmed || 2 * pace->detector.votes >= STEP_VOTES ||
			    (directions == DIRECTIONS_MATCHED && is_even(pace, pace->doublings)));
	/* A pause counts for one step. */
	span_s = MIN(span_s, MAX(MAX(BLOCK_S, resolution_s), pace->detector.step.time_s));
	pace->unreviewed_s = (pace->is_synchronous ? pace->unreviewed_s : 0) + span_s;
	if (!pace->is_regular && (!pace->reading.intervals || pace->is_slowed))
		return;
	pace->judged_s += span_s;
	pace->regularity += (pace->is_regular - pace->regularity) *
			    MIN(span_s / MIN(pace->judged_s, SYNCHRONY_S), 1);
	pace->is_synchronous = pace->regularity > (pace->is_synchronous ? 0.5 / UNLIKE_FROM : 0.5);
}

void pace_resume(struct pace *pace, double resolution_s)
{
	if (pace->history.points.count)
		read_pace(pace, resolution_s);
}

/*
 * It slowed where it was furthest ahead of a rate halfway between the two paces. The search goes
 * back only to the last quick block, since a pause before that block would pass for the start.
 */
double pace_slowed_for_s(const struct pace *pace)
{
	const struct pace_reading *reading = &pace->reading;
	struct traffic_point end = traffic_history_end(&pace->history);
	double per_s = (pace->baseline_per_s + reading->per_s) / 2;
	double span_s = UNLIKE_FROM * reading->span_s, times_s[2];

	for (unsigned int back = reading->intervals + 1; back <= 2 * (SLOW_INTERVALS + 1); back++) {
		/* A block's edge in a gap could be timed at either end of the gap. */
		double first = end.bytes - (back + 0.5 / PLACES_IN_BLOCK) * reading->block_bytes;

		if (first < pace->history.points.items->bytes)
			break;
		traffic_history_times_of(&pace->history, first, reading->block_bytes, times_s, 2);
		if ((times_s[1] - times_s[0]) * per_s < reading->block_bytes) {
			span_s = MIN(span_s, end.at_s - times_s[0]);
			break;
		}
	}
	return traffic_history_since_peak_s(&pace->history, per_s, span_s);
}

double pace_step_s(const struct pace *pace)
{
	const struct step *step = &pace->detector.step;

	if (!(step->bytes > 0) || !pace->is_synchronous)
		return UNKNOWN;
	/*
	 * The blocks hold more steps than a search does, but a change of pace reaches them later.
	 */
	return pace->reading.intervals && (pace->reading.spread <= ALIKE_WITHIN ||
					   !pace->detector.is_confirmed)
		       ? step->bytes / pace->reading.per_s
		       : step->time_s;
}
