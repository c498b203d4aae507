/*
 * A job's pace is its hosts' readings, added up and held against their baselines. They are added
 * first because in a mixture of experts one host's share may fall while another's rises. Each host
 * keeps its part of the baseline, so that this outlasts a regrouping and is in the host's saved
 * state.
 *
 * For example, four hosts have baselines of 40 GB/s. Readings of 34, 46, 38 and 42 change nothing.
 * When even the quickest intervals add up to less than 143, the job has slowed. It has recovered
 * when the latest intervals add up to 151.
 */
#include "jobs/symptoms.h"

/* Over the hosts that have both a reading and a baseline. */
struct sums {
	double baseline_per_s, per_s, best_per_s, latest_per_s, baseline_spread;
	double lasting_baseline_per_s, lasting_best_per_s; /* of the hosts whose reading is even */
	size_t hosts, regular, lasting, other_work, slowed;
	bool holds_slow_rail; /* the reading of any host does */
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

		sums.holds_slow_rail |= workload_reading_holds_slow_rail(host->workload);
		if (!job_host_shows_traffic(host) || !pace->reading.intervals ||
		    !has_baseline(pace))
			continue;
		sums.hosts++;
		sums.baseline_per_s += pace->baseline_per_s;
		sums.baseline_spread += pace->baseline_spread;
		sums.per_s += pace->reading.per_s;
		sums.best_per_s += pace->reading.best_per_s;
		sums.latest_per_s += pace->reading.latest_per_s;
		sums.regular += pace->is_regular;
		sums.other_work += does_other_work(pace);
		sums.slowed += pace->is_slowed;
		/*
		 * Stumbles are uneven. Without steps, only a steady rate shows that it is the same
		 * work.
		 */
		if (pace->reading.intervals < SLOW_INTERVALS ||
		    !(pace->reading.spread <=
		      ALIKE_WITHIN * (pace->detector.step.bytes > 0 ? UNLIKE_FROM : 1)))
			continue;
		sums.lasting++;
		sums.lasting_baseline_per_s += pace->baseline_per_s;
		sums.lasting_best_per_s += pace->reading.best_per_s;
	}
	return sums;
}

/* A job whose blocks differ by 20% among themselves has not slowed at 15%. */
static double slowed_by(const struct sums *sums)
{
	return fmax(SLOWED_BY, sums->baseline_spread / (double)sums->hosts);
}

/* One host's blocks may span a pause and pull the sum down, so the even hosts must be slow too. */
static bool has_slowed(const struct sums *sums)
{
	return 2 * sums->lasting > sums->hosts &&
	       sums->best_per_s < sums->baseline_per_s / (1 + slowed_by(sums)) &&
	       sums->lasting_best_per_s < sums->lasting_baseline_per_s / (1 + SLOWED_BY);
}

/* A quicker pace, or other work, takes the baseline's place once it has outlasted the baseline. */
static void move_baseline(struct pace *pace, double period_s, bool is_different)
{
	struct step step = pace->detector.step;
	double span_s = pace->unreviewed_s;
	/* A read more or less in a block is not the job's own unevenness. */
	double by_reads = period_s * pace->reading.per_s / pace->reading.block_bytes;
	double spread = sqrt(fmax(pow(pace->reading.spread, 2) - pow(by_reads, 2), 0));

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
	pace->baseline_spread +=
		(spread - pace->baseline_spread) * span_s / pace->baseline_weight_s;
	if (pace->baseline_step_is_sure && !is_different && step.bytes > 0) {
		pace->baseline_step.bytes = step.bytes;
		pace->baseline_step.time_s +=
			(step.bytes / pace->reading.per_s - pace->baseline_step.time_s) * span_s /
			pace->baseline_weight_s;
	} else {
		pace_fit_baseline_step(pace);
	}
	pace->baseline_step_is_sure =
		pace->detector.votes == STEP_VOTES ||
		(pace->baseline_step_is_sure && !is_different && pace->detector.votes > 1);
}

static void follow_job(struct workload *workload, const struct sums *sums)
{
	struct pace *pace = &workload->pace;
	double slow_per_s = sums->baseline_per_s / (1 + slowed_by(sums)),
	       recovered_per_s = sums->baseline_per_s / (1 + slowed_by(sums) / 2);
	bool is_other_work = 2 * sums->other_work > sums->hosts, was_slowed = pace->is_slowed;
	bool is_regular = sums->hosts ? 2 * sums->regular >= sums->hosts : pace->is_regular;
	bool is_different = is_other_work ||
			    (sums->hosts && sums->per_s / (1 + SLOWED_BY) > sums->baseline_per_s);

	if (sums->hosts) {
		pace->is_slowed = 2 * sums->slowed > sums->hosts
					  ? sums->latest_per_s < recovered_per_s &&
						    !(is_other_work && is_regular)
					  : has_slowed(sums) && !is_other_work;
		pace->is_slowing =
			pace->is_slowed || MIN(sums->per_s, sums->latest_per_s) < slow_per_s;
		if (!pace->is_slowing && sums->latest_per_s >= recovered_per_s)
			pace->sound_ns =
				workload->now_ns - (int64_t)(1e9 * pace->reading.span_s / 2);
	} else {
		pace->is_slowing = pace->is_slowed;
	}
	if (pace->is_slowed && !was_slowed && pace->reading.intervals)
		pace->since_ns = workload->now_ns - (int64_t)(1e9 * pace_slowed_for_s(pace));
	/* A pace beside a slow rail gains no weight, so it gives way as soon as the rail heals. */
	if (is_regular && pace->is_synchronous &&
	    (is_different || !sums->holds_slow_rail || !has_baseline(pace)) &&
	    (is_other_work || !pace->is_slowing))
		move_baseline(pace, workload->period_s, is_different);
	pace->unreviewed_s = 0;
}

/* A fault can lay a pattern of its own over level traffic, which few searches find again. */
static bool step_is_credible(const struct pace *pace)
{
	return !pace->is_slowing || pace->baseline_step_is_sure ||
	       2 * pace->detector.votes >= STEP_VOTES;
}

static double get_step_s(const struct workload *workload)
{
	return step_is_credible(&workload->pace) ? workload_step_s(workload) : UNKNOWN;
}

static double get_baseline_step_s(const struct workload *workload)
{
	const struct pace *pace = &workload->pace;

	return step_is_credible(pace) && pace->baseline_step.time_s > 0 ? pace->baseline_step.time_s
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
	pace.step_s = agreed_step_s(hosts, get_step_s, scratch);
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
