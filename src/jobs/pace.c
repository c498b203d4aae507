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
 *
 * The hosts' rates are added up before they are compared with the baseline, because in a mixture of
 * experts one host's share may fall while another's rises.
 */
#include "jobs/job_hosts.h"
#include "util/median.h"

#define PLACES_IN_BLOCK 64

/* One host */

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

static void fit_baseline_step(struct pace *pace)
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

/* A baseline from before a long step was found may be that of only a part of the step. */
static bool has_outgrown_baseline(const struct pace *pace)
{
	struct step step = pace->detector.step;

	if (step.time_s <= BLOCK_S || !(pace->baseline_per_s > 0) ||
	    step.bytes <= (1 + ALIKE_WITHIN) * pace->baseline_step.bytes)
		return false;
	/* A slow host opens gaps in level traffic too. Those are short beside the rests of a cycle.
	 */
	return pace->baseline_step.bytes > 0 ||
	       UNLIKE_FROM * step.bytes > pace->baseline_per_s * pace->baseline_weight_s ||
	       step.time_s - step.bytes / pace->baseline_per_s > NEAR_S;
}

void pace_update(struct pace *pace, double span_s, double resolution_s, bool is_two_way)
{
	step_detector_update(&pace->detector, &pace->history, resolution_s, pace->is_slowing);
	if (has_outgrown_baseline(pace))
		pace_forget_baseline(pace);
	/* A pattern in a model's layers may have passed for the step, while the work stayed the
	 * same. */
	if (!pace->baseline_step_is_sure && pace->baseline_per_s > 0 &&
	    pace->detector.step.bytes > 0)
		fit_baseline_step(pace);
	read_pace(pace, resolution_s);
	pace->is_regular = is_two_way &&
			   (pace->detector.is_confirmed || 2 * pace->detector.votes >= STEP_VOTES ||
			    is_even(pace, pace->doublings));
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

double pace_step_s(const struct pace *pace)
{
	const struct step *step = &pace->detector.step;

	if (!(step->bytes > 0) || !pace->is_synchronous)
		return UNKNOWN;
	/* The blocks hold more steps than a search does, but a change of pace reaches them later.
	 */
	return pace->reading.intervals && (pace->reading.spread <= ALIKE_WITHIN ||
					   !pace->detector.is_confirmed)
		       ? step->bytes / pace->reading.per_s
		       : step->time_s;
}

/* The job */

/* Over the hosts that have both a reading and a baseline. */
struct sums {
	double baseline_per_s, per_s, best_per_s, latest_per_s;
	size_t hosts, regular, lasting, other_work, slowed;
};

/* An evaluation, or the next job, has steps of other bytes. */
static bool does_other_work(const struct pace *pace)
{
	double bytes = pace->detector.step.bytes;

	return pace->baseline_step_is_sure &&
	       (pace->detector.is_disputed ||
		(bytes > 0 && fabs(bytes / pace->baseline_step.bytes - 1) > ALIKE_WITHIN));
}

/* The first readings may be of a job's start, so they are not yet held against later ones. */
static bool has_baseline(const struct pace *pace)
{
	return pace->baseline_per_s > 0 && pace->baseline_weight_s >= SEEN_WITHIN_S;
}

static struct sums sum_up(const struct job_hosts *hosts)
{
	struct sums sums = { 0 };

	vec_each (host, hosts) {
		const struct pace *pace = &host->workload->pace;

		if (!host->is_read || !pace->reading.intervals || !has_baseline(pace))
			continue;
		sums.hosts++;
		sums.baseline_per_s += pace->baseline_per_s;
		sums.per_s += pace->reading.per_s;
		sums.best_per_s += pace->reading.best_per_s;
		sums.latest_per_s += pace->reading.latest_per_s;
		sums.regular += pace->is_regular;
		sums.other_work += does_other_work(pace);
		sums.slowed += pace->is_slowed;
		/* Stumbles are uneven. Without steps, only a steady rate shows that it is the same
		 * work. */
		sums.lasting +=
			pace->reading.intervals == SLOW_INTERVALS &&
			pace->reading.spread <=
				ALIKE_WITHIN * (pace->detector.step.bytes > 0 ? UNLIKE_FROM : 1);
	}
	return sums;
}

/* A quicker pace, or other work, takes the baseline's place once it has outlasted the baseline. */
static void move_baseline(struct pace *pace, bool is_different)
{
	struct step step = pace->detector.step;
	double span_s = pace->unreviewed_s;

	if (!pace->reading.intervals || !(span_s > 0) ||
	    pace->reading.spread > UNLIKE_FROM * ALIKE_WITHIN)
		return;
	pace->baseline_weight_s += is_different ? -span_s : span_s;
	if (is_different && has_baseline(pace))
		return;
	if (is_different || (!has_baseline(pace) &&
			     fabs(pace->reading.per_s / pace->baseline_per_s - 1) > SLOWED_BY))
		pace->baseline_weight_s = 0;
	pace->baseline_weight_s = CLAMP(pace->baseline_weight_s, span_s, MEMORY_S);
	pace->baseline_per_s +=
		(pace->reading.per_s - pace->baseline_per_s) * span_s / pace->baseline_weight_s;
	if (pace->baseline_step_is_sure && !is_different && step.bytes > 0) {
		pace->baseline_step.bytes = step.bytes;
		pace->baseline_step.time_s +=
			(step.bytes / pace->reading.per_s - pace->baseline_step.time_s) * span_s /
			pace->baseline_weight_s;
	} else {
		fit_baseline_step(pace);
	}
	pace->baseline_step_is_sure =
		pace->detector.votes == STEP_VOTES ||
		(pace->baseline_step_is_sure && !is_different && pace->detector.votes > 1);
}

static void follow_job(struct workload *workload, const struct sums *sums)
{
	struct pace *pace = &workload->pace;
	double slow_per_s = sums->baseline_per_s / (1 + SLOWED_BY),
	       recovered_per_s = sums->baseline_per_s / (1 + SLOWED_BY / 2);
	bool is_other_work = 2 * sums->other_work > sums->hosts, was_slowed = pace->is_slowed;
	bool is_regular = sums->hosts ? 2 * sums->regular >= sums->hosts : pace->is_regular;

	if (sums->hosts) {
		pace->is_slowed = 2 * sums->slowed > sums->hosts
					  ? sums->latest_per_s < recovered_per_s &&
						    !(is_other_work && is_regular)
					  : sums->best_per_s < slow_per_s && !is_other_work &&
						    2 * sums->lasting > sums->hosts;
		pace->is_slowing =
			pace->is_slowed || MIN(sums->per_s, sums->latest_per_s) < slow_per_s;
	} else {
		pace->is_slowing = pace->is_slowed;
	}
	if (pace->is_slowed && !was_slowed && pace->reading.intervals)
		pace->since_ns =
			workload->now_ns -
			(int64_t)(1e9 * traffic_history_since_peak_s(
						&pace->history,
						(pace->baseline_per_s + pace->reading.per_s) / 2,
						UNLIKE_FROM * pace->reading.span_s));
	if (is_regular && pace->is_synchronous && (is_other_work || !pace->is_slowing))
		move_baseline(pace, is_other_work || (sums->hosts && sums->per_s / (1 + SLOWED_BY) >
									     sums->baseline_per_s));
	pace->unreviewed_s = 0;
}

static double get_baseline_step_s(const struct workload *workload)
{
	return workload->pace.baseline_step.time_s > 0 ? workload->pace.baseline_step.time_s
						       : UNKNOWN;
}

static double get_is_slowed(const struct workload *workload)
{
	return workload->pace.is_slowed;
}

static double get_since_wall_ns(const struct workload *workload)
{
	return workload->pace.is_slowed
		       ? (double)workload_wall_ns(workload, workload->pace.since_ns)
		       : UNKNOWN;
}

static double get_since_position_ns(const struct workload *workload)
{
	return get_since_wall_ns(workload) - (double)(workload->wall_ns - workload->position_ns);
}

/* The hosts' median; or UNKNOWN unless most agree on it, as they do not on a chance pattern. */
static double agreed_step_s(const struct job_hosts *hosts, workload_figure_fn *figure,
			    double *scratch)
{
	double step_s = job_hosts_median(hosts, figure, scratch);
	size_t agreeing = 0, have_run = 0;

	vec_each (host, hosts) {
		agreeing += fabs(figure(host->workload) / step_s - 1) <= ALIKE_WITHIN;
		have_run += workload_has_run(host->workload);
	}
	return 2 * agreeing > have_run ? step_s : UNKNOWN;
}

struct job_pace pace_review(const struct job_hosts *hosts, double *scratch)
{
	struct sums sums = sum_up(hosts);
	struct job_pace pace = NO_JOB_PACE;

	vec_each (host, hosts)
		follow_job(host->workload, &sums);
	pace.step_s = agreed_step_s(hosts, workload_step_s, scratch);
	if (sums.hosts) {
		pace.per_s = sums.per_s / (double)sums.hosts;
		pace.baseline_per_s = sums.baseline_per_s / (double)sums.hosts;
	}
	pace.is_slowed = job_hosts_median(hosts, get_is_slowed, scratch) > 0.5;
	if (!pace.is_slowed)
		return pace;
	pace.baseline_s = agreed_step_s(hosts, get_baseline_step_s, scratch);
	if (pace.baseline_s > 0 && sums.hosts)
		pace.step_s = pace.baseline_s * pace.baseline_per_s / pace.per_s;
	/* Just after saved state has been read, there may be only steps to go by. */
	pace.is_slowed = sums.hosts || pace.step_s > pace.baseline_s;
	pace.since_wall_ns = (int64_t)job_hosts_median(hosts, get_since_wall_ns, scratch);
	pace.since_position_ns = (int64_t)job_hosts_median(hosts, get_since_position_ns, scratch);
	return pace;
}
