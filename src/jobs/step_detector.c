#include "jobs/step_detector.h"
#include "util/median.h"

#define BURST_SHARE_OF_PEAK 0.15
#define PEAK_FADES_S 90.0

#define MOST_ONSETS 128
#define OLDEST_ONSET_NS (300 * NS_PER_S)

/* In reads. Through shorter gaps, a step that the reads cannot follow shows a false, longer one. */
#define LEAST_GAP 1.9
#define SURE_GAP 3.5
#define LEAST_STEP 3.9

#define LEAST_CYCLES 3
#define MOST_CYCLES 12
#define MOST_STRIDE 4 /* bursts in a step that no gap or size tells apart */

#define SAME_BYTES 0.1
#define EXACT_BYTES 0.03
#define SAME_TIME 0.25
#define UNEVEN_FROM 0.05
#define LEAST_TO_ALTERNATE 8

/* Many equal bursts and a pause are a step if they come quickly; if not, steps and a checkpoint. */
#define LONGEST_INNER_S 0.8
#define LEAST_STEPS_A_CHECKPOINT 9.5
#define LONGEST_STEP_S 45.0

#define SEARCH_AGAIN_NS (3 * NS_PER_S)
#define SEARCHES_TO_AGREE 3
#define LOST_AFTER_STEPS 4

struct cycle {
	double bytes, time_s;
	size_t count, strays; /* that were measured; and those of them that are out of line */
	bool is_periodic;
	bool is_regular; /* it also goes on, and the reads can follow it */
};

static double bytes_of(const struct step_detector *detector, const struct burst_start *onset)
{
	const struct burst_start *last = &detector->onsets.items[detector->onsets.count - 1];

	return (onset < last ? onset[1].bytes_before : detector->bytes) - onset->bytes_before;
}

static bool are_same(double bytes, double other)
{
	return fabs(bytes - other) <= SAME_BYTES * other;
}

/* Small bursts lie too close together in bytes to be told apart, so steps are timed by the large.
 */
static bool follows_large_burst(const struct step_detector *detector,
				const struct burst_start *onset)
{
	double largest = 0;

	for (const struct burst_start *other = onset;
	     other > detector->onsets.items &&
	     onset->bytes_before - other->bytes_before < (1 - SAME_BYTES) * detector->step_bytes;
	     other--)
		largest = MAX(largest, bytes_of(detector, other - 1));
	return onset == detector->onsets.items || bytes_of(detector, onset - 1) >= largest / 2;
}

static int time_step(struct step_detector *detector, const struct burst_start *end)
{
	const struct burst_start *best = NULL;
	double error = SAME_BYTES * detector->step_bytes;

	for (const struct burst_start *start = detector->onsets.items; start < end; start++) {
		double own = fabs(end->bytes_before - start->bytes_before - detector->step_bytes);

		if (own <= error && follows_large_burst(detector, start)) {
			best = start;
			error = own;
		}
	}
	if (!best || best->time_ns < detector->stepped_ns || !follows_large_burst(detector, end))
		return 0;
	detector->stepped_ns = end->time_ns;
	detector->stepped_bytes = end->bytes_before;
	return step_times_add(&detector->times, best->time_ns, end->time_ns);
}

/* The shortest of the older gaps goes first, so that a step of many bursts still fits. */
static void make_room(struct step_detector *detector, int64_t now_ns)
{
	struct burst_start *onsets = detector->onsets.items, *victim = onsets + 1;
	bool is_stale = detector->onsets.count && now_ns - onsets->time_ns > OLDEST_ONSET_NS;
	double longest_s = 0;

	if (detector->onsets.count == MOST_ONSETS) {
		vec_each (onset, &detector->onsets) {
			longest_s = MAX(longest_s, onset->gap_s);
			if (onset > onsets && onset < onsets + MOST_ONSETS / 2 &&
			    onset->gap_s < victim->gap_s)
				victim = onset;
		}
	}
	if (!is_stale && detector->onsets.count < MOST_ONSETS)
		return;
	if (is_stale || victim->gap_s > longest_s / 2)
		victim = onsets;
	memmove(victim, victim + 1, (onsets + --detector->onsets.count - victim) * sizeof(*victim));
}

static int begin_burst(struct step_detector *detector, const struct traffic_slice *slice)
{
	/* The slice before may hold the burst's first bytes. */
	struct burst_start onset = { slice->start_ns, detector->bytes - detector->slice_bytes,
				     detector->quiet_s };

	if (detector->quiet_s < LEAST_GAP * slice->resolution_s) {
		detector->short_gap_ns = slice->start_ns;
		return 0;
	}
	make_room(detector, slice->start_ns);
	if (vec_push(&detector->onsets, onset))
		return -ENOMEM;
	detector->has_news = true;
	return detector->step_bytes > 0
		       ? time_step(detector, &detector->onsets.items[detector->onsets.count - 1])
		       : 0;
}

int step_detector_add(struct step_detector *detector, const struct traffic_slice *slice)
{
	double per_s = slice->bytes / slice->span_s;
	int64_t stepped_ns = detector->stepped_ns;
	int err = 0;

	detector->resolution_s = slice->resolution_s;
	detector->peak_per_s =
		MAX(detector->peak_per_s * PEAK_FADES_S / (PEAK_FADES_S + slice->span_s), per_s);
	detector->least_per_s = MIN(detector->least_per_s, per_s);
	if (per_s <= BURST_SHARE_OF_PEAK * detector->peak_per_s) {
		detector->quiet_s += slice->span_s;
	} else if (detector->quiet_s > 0) {
		err = begin_burst(detector, slice);
		detector->quiet_s = 0;
	}
	if (detector->stepped_ns != stepped_ns) {
		detector->floor_per_s = detector->least_per_s;
		detector->least_per_s = INFINITY;
	}
	detector->bytes += slice->bytes;
	detector->slice_bytes = slice->bytes;
	return err;
}

/* The onsets that may begin a step, newest first. */
struct marks {
	const struct burst_start *items[MOST_CYCLES * MOST_STRIDE + 1];
	size_t count;
};

static size_t count_near(const double *values, size_t count, double middle, double margin)
{
	size_t near = 0;

	for (size_t i = 0; i < count; i++)
		near += fabs(values[i] - middle) <= margin;
	return near;
}

/* Two bursts of one size with unequal gaps would pass for two steps. */
static bool alternates(const double *times_s, size_t count, double resolution_s)
{
	double least[2] = { INFINITY, INFINITY }, most[2] = { 0, 0 };

	for (size_t i = 0; i < count; i++) {
		least[i % 2] = MIN(least[i % 2], times_s[i]);
		most[i % 2] = MAX(most[i % 2], times_s[i]);
	}
	return count >= LEAST_TO_ALTERNATE &&
	       MAX(least[0] - most[1], least[1] - most[0]) > UNEVEN_FROM * least[0] + resolution_s;
}

static struct cycle measure(const struct step_detector *detector, const struct marks *marks,
			    size_t stride)
{
	size_t count = MIN((marks->count - 1) / stride, MOST_CYCLES), same_bytes, same_time;
	double bytes[MOST_CYCLES], times_s[MOST_CYCLES], gaps_s[MOST_CYCLES];
	struct cycle cycle = { .is_regular = false };

	if (count < LEAST_CYCLES)
		return cycle;
	for (size_t i = 0; i < count; i++) {
		const struct burst_start *end = marks->items[i * stride],
					 *start = marks->items[(i + 1) * stride];

		bytes[i] = end->bytes_before - start->bytes_before;
		times_s[i] = seconds(end->time_ns - start->time_ns);
		gaps_s[i] = end->gap_s;
	}
	if (alternates(times_s, count, detector->resolution_s))
		return cycle;
	cycle.bytes = median_of(bytes, count);
	cycle.time_s = median_of(times_s, count);
	same_bytes = count_near(bytes, count, cycle.bytes, SAME_BYTES * cycle.bytes);
	same_time = count_near(times_s, count, cycle.time_s,
			       SAME_TIME * cycle.time_s + detector->resolution_s);
	cycle.count = count;
	cycle.strays = count - MIN(same_bytes, same_time);
	cycle.is_periodic =
		(count_near(bytes, count, cycle.bytes, EXACT_BYTES * cycle.bytes) == count ||
		 (count >= MOST_CYCLES / 2 && 6 * same_bytes >= 5 * count)) &&
		3 * same_time >= 2 * count;
	cycle.is_regular =
		cycle.is_periodic &&
		are_same((marks->items[0]->bytes_before -
			  marks->items[count * stride]->bytes_before) /
				 (double)count,
			 cycle.bytes) &&
		cycle.time_s >= LEAST_STEP * detector->resolution_s &&
		detector->bytes - marks->items[0]->bytes_before <= (2 + SAME_BYTES) * cycle.bytes &&
		(median_of(gaps_s, count) >= SURE_GAP * detector->resolution_s ||
		 detector->short_gap_ns < marks->items[count * stride]->time_ns);
	return cycle;
}

static struct cycle find_cycle(const struct step_detector *detector, const struct marks *marks)
{
	struct cycle cycle = { .is_regular = false };

	for (size_t stride = 1; marks->count && !cycle.is_periodic && stride <= MOST_STRIDE;
	     stride++)
		cycle = measure(detector, marks, stride);
	return cycle;
}

static struct marks mark(const struct step_detector *detector, double least_gap_s,
			 double least_bytes)
{
	struct marks marks = { .count = 0 };

	for (size_t i = detector->onsets.count; i-- && marks.count < ARRAY_SIZE(marks.items);) {
		const struct burst_start *onset = &detector->onsets.items[i];

		if (onset->gap_s >= least_gap_s && bytes_of(detector, onset) >= least_bytes)
			marks.items[marks.count++] = onset;
	}
	return marks;
}

/* A step begins after one of the long gaps, or with one of the large bursts. */
static struct cycle find_step(const struct step_detector *detector)
{
	static const struct {
		double gap, bytes; /* shares of the long and the large */
	} cuts[] = { { 0.7, 0 }, { 0.5, 0 }, { 0.33, 0 }, { 0, 0.6 }, { 0.15, 0 }, { 0, 0 } };
	double gaps_s[MOST_ONSETS], bytes[MOST_ONSETS];
	size_t count = detector->onsets.count;
	struct cycle best = { .is_regular = false };

	if (count <= LEAST_CYCLES)
		return best;
	for (size_t i = 0; i < count; i++) {
		gaps_s[i] = detector->onsets.items[i].gap_s;
		bytes[i] = bytes_of(detector, &detector->onsets.items[i]);
	}
	sort_upward(gaps_s, count);
	sort_upward(bytes, count);
	array_each (cut, cuts) {
		struct marks marks = mark(detector, cut->gap * gaps_s[count - 1 - LEAST_CYCLES],
					  cut->bytes * bytes[count - 1 - LEAST_CYCLES]);
		struct cycle cycle = find_cycle(detector, &marks);

		if (cycle.is_regular && (!best.is_regular || best.time_s > LONGEST_STEP_S ||
					 (cycle.time_s >= LONGEST_INNER_S &&
					  best.bytes >= LEAST_STEPS_A_CHECKPOINT * cycle.bytes)))
			best = cycle;
	}
	return best;
}

/*
 * Within a true step, an inner burst is out of line at least once. That matters while the pace
 * changes, when the steps are irregular for a while and their inner bursts are not.
 */
static bool is_rival(const struct step_detector *detector, const struct cycle *cycle)
{
	double within = detector->step_bytes / cycle->bytes;

	if (within < 1)
		return (cycle->count >= MOST_CYCLES / 2 &&
			detector->times.pace.spread > UNEVEN_FROM) ||
		       detector->times.pace.step_s < LONGEST_INNER_S;
	if (within > MOST_CYCLES / 2.0)
		return cycle->time_s >= LONGEST_INNER_S && within >= LEAST_STEPS_A_CHECKPOINT;
	return ((double)cycle->strays + 1) * round(within) <= (double)cycle->count;
}

static bool is_better(struct step_detector *detector, const struct cycle *cycle)
{
	bool is_lost =
		detector->bytes - detector->stepped_bytes > LOST_AFTER_STEPS * detector->step_bytes;

	if (are_same(cycle->bytes, detector->step_bytes) ||
	    (!is_lost && !is_rival(detector, cycle))) {
		detector->rival_searches = 0;
		return false;
	}
	detector->rival_searches =
		are_same(cycle->bytes, detector->rival_bytes) ? detector->rival_searches + 1 : 1;
	detector->rival_bytes = cycle->bytes;
	return is_lost || detector->rival_searches >= SEARCHES_TO_AGREE;
}

int step_detector_search(struct step_detector *detector, int64_t now_ns)
{
	struct cycle cycle;

	if (!detector->has_news ||
	    (detector->step_bytes > 0 && now_ns - detector->searched_ns < SEARCH_AGAIN_NS))
		return 0;
	detector->has_news = false;
	detector->searched_ns = now_ns;
	cycle = find_step(detector);
	if (!cycle.is_regular || !is_better(detector, &cycle))
		return 0;
	detector->step_bytes = cycle.bytes;
	detector->stepped_ns = 0;
	step_times_free(&detector->times);
	vec_each (onset, &detector->onsets)
		if (time_step(detector, onset))
			return -ENOMEM;
	return 0;
}

void step_detector_break(struct step_detector *detector)
{
	detector->onsets.count = 0;
	detector->quiet_s = 0;
}

void step_detector_free(struct step_detector *detector)
{
	vec_free(&detector->onsets);
	step_times_free(&detector->times);
}
