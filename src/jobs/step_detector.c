/*
 * A step's length varies, but its bytes do not. So the detector tries many amounts of bytes, and
 * asks of each: how long did the host take to move that much, starting from each place in its
 * traffic? For one step's bytes the answer is the same from everywhere, because every such stretch
 * holds each burst and each gap once. For other amounts, it depends on which gaps the stretch
 * holds.
 *
 * For example, a host computes for 0.6 s and then moves 40 GB in 0.4 s, over and over:
 *
 *     amount   time that it takes                                    unevenness
 *     10 GB    0.1 s from most places, and 0.7 s across the gap      0.23 s
 *     20 GB    0.2 s or 0.8 s                                        0.30 s
 *     30 GB    0.3 s, or from most places 0.9 s                      0.23 s
 *     40 GB    1.0 s from everywhere                                 0
 *
 * Unevenness is the mean distance of those times from their mean. The step is the first amount at
 * which it dips far below its peak so far. Random traffic has only shallow dips, and the more steps
 * are in view, the shallower those are. Level traffic has no unevenness to dip from. This is the
 * YIN pitch detector with bytes in the place of time, so that late steps do not blur the dip.
 *
 * A search looks at the last few reads, then at twice as many, and so on. A short window may take
 * the bursts within a step, such as its gradient buckets, for the step. A longer window shows that
 * those are uneven and that the whole step is not, and so the larger amount takes their place.
 * Each search is then one vote for the known step or against it, and only when the votes have
 * run out does another take its place. So a checkpoint or a chance pattern does not change the
 * step.
 */
#include "jobs/step_detector.h"
#include "jobs/thresholds.h"
#include "util/median.h"

/*
 * A window is timed at this many places, evenly spaced in bytes. A step must fit in it three times.
 * Beyond 24 times, a step has too few places for its dip to become any surer.
 */
#define PLACES 240
#define LEAST_STEPS 3
#define MOST_STEPS 24

/* The latest part of a history. */
struct window {
	const struct traffic_history *history;
	double first, bytes; /* the total at its start, and what it holds */
	double resolution_s;
};

/* How far the times from each start to its end lie from their mean, on average. */
static double unevenness_s(const double *starts_s, const double *ends_s, size_t count,
			   double mean_s)
{
	/* Most of a search's time is spent here, and four sums can grow at once. */
	double sums_s[4] = { 0 };
	size_t whole = count - count % 4;

	for (size_t i = 0; i < whole; i += 4) {
		sums_s[0] += fabs(ends_s[i] - starts_s[i] - mean_s);
		sums_s[1] += fabs(ends_s[i + 1] - starts_s[i + 1] - mean_s);
		sums_s[2] += fabs(ends_s[i + 2] - starts_s[i + 2] - mean_s);
		sums_s[3] += fabs(ends_s[i + 3] - starts_s[i + 3] - mean_s);
	}
	return (sums_s[0] + sums_s[1] + sums_s[2] + sums_s[3]) / (double)whole;
}

/* When a stretch of this many bytes starts and ends, from each place in the window. */
static void time_stretches(const struct window *window, double bytes, double starts_s[PLACES],
			   double ends_s[PLACES])
{
	double stride = (window->bytes - bytes) / PLACES, first = window->first + stride / 2;

	traffic_history_times_of(window->history, first, stride, starts_s, PLACES);
	traffic_history_times_of(window->history, first + bytes, stride, ends_s, PLACES);
}

/* True if this many bytes take as long everywhere, within a share and the reads' own error. */
static bool is_even(const struct window *window, double bytes, double within)
{
	double starts_s[PLACES], ends_s[PLACES], mean_s = 0;

	time_stretches(window, bytes, starts_s, ends_s);
	for (size_t i = 0; i < PLACES; i++)
		mean_s += (ends_s[i] - starts_s[i]) / PLACES;
	return unevenness_s(starts_s, ends_s, PLACES, mean_s) <=
	       within * mean_s + window->resolution_s / 2;
}

/* A short cut: true if no place is further from a straight line than the reads could put it. */
static bool is_level(const struct window *window, const double times_s[PLACES])
{
	double each_s = (times_s[PLACES - 1] - times_s[0]) / (PLACES - 1);

	for (size_t i = 0; i < PLACES; i++)
		if (fabs(times_s[i] - times_s[0] - each_s * (double)i) >
		    LEAST_READS * window->resolution_s / 2)
			return false;
	return true;
}

/*
 * For an amount that fits in the window so many times, and takes mean_s with an unevenness of
 * own_s. peak_s is the highest unevenness of the amounts up to it.
 */
static bool is_dip(const struct window *window, double own_s, double peak_s, double mean_s,
		   double times)
{
	/* No time is surer than half a read. */
	double depth = 1 - MAX(own_s, window->resolution_s / 2) / peak_s;
	bool may_be_made_by_reads = peak_s < LEAST_READS * window->resolution_s;
	/*
	 * A model's layers are only roughly alike, so their dip is shallow and their times uneven.
	 */
	bool may_be_layers = own_s > peak_s / UNLIKE_FROM && own_s > MINOR_BELOW * mean_s;

	return depth >= DIP_DEPTH / sqrt(MIN(times, MOST_STEPS)) && !may_be_made_by_reads &&
	       !may_be_layers;
}

/* The unevenness of stretches of so many places, among the count places from times_s on. */
static double unevenness_within_s(const double *times_s, size_t count, size_t places)
{
	double sum_s = 0;

	count -= places;
	for (size_t i = 0; i < count; i++)
		sum_s += times_s[i + places] - times_s[i];
	return unevenness_s(times_s, times_s + places, count, sum_s / (double)count);
}

/*
 * One pause can raise the peak of a window whose steps are too short for the reads, and their beat
 * against the reads would then pass for a step. True steps have that peak at both ends of the
 * window.
 */
static bool has_peak_throughout(const struct window *window, const double times_s[PLACES],
				size_t dip, size_t peak)
{
	size_t count = MIN(MAX(LEAST_STEPS * dip, PLACES / 8), PLACES);

	return MIN(unevenness_within_s(times_s, count, peak),
		   unevenness_within_s(times_s + PLACES - count, count, peak)) >=
	       LEAST_READS * window->resolution_s / UNLIKE_FROM;
}

/* The bytes at the bottom of the first dip in the unevenness, or 0. */
static double find_dip(const struct window *window)
{
	double stride = window->bytes / PLACES, times_s[PLACES], sum_s = 0, peak_s = 0, lowest = 1;
	size_t dip = 0, peak = 0;

	traffic_history_times_of(window->history, window->first + stride / 2, stride, times_s,
				 PLACES);
	if (is_level(window, times_s))
		return 0;
	for (size_t places = 1; places <= PLACES / LEAST_STEPS + 1; places++) {
		double steps = (double)PLACES / (double)places, mean_s, own_s;

		/* The sum of all stretches of this many places grows by one difference. */
		sum_s += times_s[PLACES - places] - times_s[places - 1];
		mean_s = sum_s / (double)(PLACES - places);
		own_s = unevenness_s(times_s, times_s + places, PLACES - places, mean_s);

		peak = own_s > peak_s && !dip ? places : peak;
		peak_s = MAX(peak_s, own_s);
		if (!is_dip(window, own_s, peak_s, mean_s, steps)) {
			if (dip)
				break;
		} else if (own_s / peak_s < lowest) {
			lowest = own_s / peak_s;
			dip = places;
		}
	}
	return dip && dip <= PLACES / LEAST_STEPS && has_peak_throughout(window, times_s, dip, peak)
		       ? stride * (double)dip
		       : 0;
}

/* As median_of, without the cost of sorting. */
static double middle_of(double values[PLACES])
{
	double upper = select_nth(values, PLACES, PLACES / 2);

	return (select_nth(values, PLACES / 2, PLACES / 2 - 1) + upper) / 2;
}

/* The dip is only as exact as the places are close. The bytes between two gaps are exact. */
static struct step measure(const struct window *window, double rough_bytes)
{
	double starts_s[PLACES], before[PLACES], values[PLACES], from_s, stride_s;
	struct step step;

	time_stretches(window, rough_bytes, starts_s, values);
	from_s = starts_s[0];
	stride_s = (starts_s[PLACES - 1] - from_s) / PLACES;
	for (size_t i = 0; i < PLACES; i++)
		values[i] -= starts_s[i];
	step.time_s = middle_of(values);
	traffic_history_bytes_of(window->history, from_s, stride_s, before, PLACES);
	traffic_history_bytes_of(window->history, from_s + step.time_s, stride_s, values, PLACES);
	for (size_t i = 0; i < PLACES; i++)
		values[i] -= before[i];
	step.bytes = middle_of(values);
	return step.bytes > 0 && step.time_s > 0 ? step : (struct step){ 0, 0 };
}

static struct window last_bytes(const struct traffic_history *history, double bytes,
				double resolution_s)
{
	double total = traffic_history_end(history).bytes;

	bytes = MIN(bytes, total - history->points.items->bytes);
	return (struct window){ history, total - bytes, bytes, resolution_s };
}

struct step step_find(const struct traffic_history *history, double resolution_s)
{
	struct traffic_point end = traffic_history_end(history);
	double whole_s = end.at_s - history->points.items->at_s, span_s = 16 * resolution_s;
	struct step step = { 0, 0 };

	for (bool is_last = false; !is_last; span_s *= 2) {
		struct window window = last_bytes(
			history, end.bytes - traffic_history_bytes_at(history, end.at_s - span_s),
			resolution_s);
		struct step found;
		double dip;

		is_last = span_s >= whole_s;
		if (!(window.bytes > step.bytes) ||
		    (step.bytes > 0 && is_even(&window, step.bytes, ALIKE_WITHIN)))
			continue;
		dip = find_dip(&window);
		/*
		 * Steps of 3.5 reads are seen as 3 and 4 in turn, so two of them are more even than
		 * one.
		 */
		if (dip > 0 && is_even(&window, dip / 2, EVEN_WITHIN))
			dip /= 2;
		found = dip > 0 ? measure(&window, dip) : (struct step){ 0, 0 };
		if (found.bytes > step.bytes &&
		    (!(step.bytes > 0) || found.time_s <= LONGEST_STEP_S))
			step = found;
	}
	return step;
}

void step_detector_update(struct step_detector *detector, const struct traffic_history *history,
			  double resolution_s, bool holds_step)
{
	double now_s = traffic_history_end(history).at_s;
	struct window known = last_bytes(history, LEAST_STEPS * detector->step.bytes, resolution_s);
	struct step found;
	double multiple;
	bool is_rival;

	/*
	 * A vote needs a new step. At first each call searches, and the wait between searches grows
	 * with the history's age, up to BLOCK_S.
	 */
	if (now_s - detector->searched_s <
	    MAX(MIN(now_s / 16, BLOCK_S), (1 - ALIKE_WITHIN) * detector->step.time_s))
		return;
	detector->searched_s = now_s;
	found = step_find(history, resolution_s);
	/* A late step is more even together with the next, so a few count as the known one. */
	multiple = round(found.bytes / detector->step.bytes);
	if (multiple > 1 && multiple <= LEAST_STEPS &&
	    fabs(found.bytes / detector->step.bytes - multiple) <= ALIKE_WITHIN)
		found = (struct step){ found.bytes / multiple, found.time_s / multiple };
	detector->is_confirmed =
		found.bytes > 0 && fabs(detector->step.bytes / found.bytes - 1) <= ALIKE_WITHIN;
	/* A smaller step that is uneven within the known one is only a part of that one. */
	is_rival = found.bytes > 0 && !detector->is_confirmed &&
		   (found.bytes >= known.bytes / LEAST_STEPS ||
		    is_even(&known, found.bytes, ALIKE_WITHIN));
	detector->is_disputed = is_rival || (detector->is_disputed && !detector->is_confirmed);
	if (detector->is_confirmed) {
		detector->votes = MIN(detector->votes + 1, STEP_VOTES);
		detector->step.bytes += (found.bytes - detector->step.bytes) / detector->votes;
		detector->step.time_s = found.time_s;
	} else if (detector->votes > 1) {
		detector->votes -= is_rival || !holds_step;
	} else if (is_rival || !holds_step) {
		*detector = (struct step_detector){ found, found.bytes > 0, .searched_s = now_s };
	}
}
