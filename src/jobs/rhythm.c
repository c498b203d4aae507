#include "jobs/rhythm.h"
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

static double bytes_of(const struct rhythm *rhythm, const struct onset *onset)
{
	const struct onset *last = &rhythm->onsets.items[rhythm->onsets.count - 1];

	return (onset < last ? onset[1].bytes_before : rhythm->bytes) - onset->bytes_before;
}

static bool are_same(double bytes, double other)
{
	return fabs(bytes - other) <= SAME_BYTES * other;
}

/* Small bursts lie too close together in bytes to be told apart, so steps are timed by the large.
 */
static bool follows_large_burst(const struct rhythm *rhythm, const struct onset *onset)
{
	double largest = 0;

	for (const struct onset *other = onset;
	     other > rhythm->onsets.items &&
	     onset->bytes_before - other->bytes_before < (1 - SAME_BYTES) * rhythm->step_bytes;
	     other--)
		largest = MAX(largest, bytes_of(rhythm, other - 1));
	return onset == rhythm->onsets.items || bytes_of(rhythm, onset - 1) >= largest / 2;
}

static int time_step(struct rhythm *rhythm, const struct onset *end)
{
	const struct onset *best = NULL;
	double error = SAME_BYTES * rhythm->step_bytes;

	for (const struct onset *start = rhythm->onsets.items; start < end; start++) {
		double own = fabs(end->bytes_before - start->bytes_before - rhythm->step_bytes);

		if (own <= error && follows_large_burst(rhythm, start)) {
			best = start;
			error = own;
		}
	}
	if (!best || best->time_ns < rhythm->stepped_ns || !follows_large_burst(rhythm, end))
		return 0;
	rhythm->stepped_ns = end->time_ns;
	rhythm->stepped_bytes = end->bytes_before;
	return step_times_add(&rhythm->times, best->time_ns, end->time_ns);
}

/* The shortest of the older gaps goes first, so that a step of many bursts still fits. */
static void make_room(struct rhythm *rhythm, int64_t now_ns)
{
	struct onset *onsets = rhythm->onsets.items, *victim = onsets + 1;
	bool is_stale = rhythm->onsets.count && now_ns - onsets->time_ns > OLDEST_ONSET_NS;
	double longest_s = 0;

	if (rhythm->onsets.count == MOST_ONSETS) {
		vec_each (onset, &rhythm->onsets) {
			longest_s = MAX(longest_s, onset->gap_s);
			if (onset > onsets && onset < onsets + MOST_ONSETS / 2 &&
			    onset->gap_s < victim->gap_s)
				victim = onset;
		}
	}
	if (!is_stale && rhythm->onsets.count < MOST_ONSETS)
		return;
	if (is_stale || victim->gap_s > longest_s / 2)
		victim = onsets;
	memmove(victim, victim + 1, (onsets + --rhythm->onsets.count - victim) * sizeof(*victim));
}

static int begin_burst(struct rhythm *rhythm, const struct traffic_slice *slice)
{
	/* The slice before may hold the burst's first bytes. */
	struct onset onset = { slice->start_ns, rhythm->bytes - rhythm->slice_bytes,
			       rhythm->quiet_s };

	if (rhythm->quiet_s < LEAST_GAP * slice->resolution_s) {
		rhythm->short_gap_ns = slice->start_ns;
		return 0;
	}
	make_room(rhythm, slice->start_ns);
	if (vec_push(&rhythm->onsets, onset))
		return -ENOMEM;
	rhythm->has_news = true;
	return rhythm->step_bytes > 0
		       ? time_step(rhythm, &rhythm->onsets.items[rhythm->onsets.count - 1])
		       : 0;
}

int rhythm_add(struct rhythm *rhythm, const struct traffic_slice *slice)
{
	double per_s = slice->bytes / slice->span_s;
	int64_t stepped_ns = rhythm->stepped_ns;
	int err = 0;

	rhythm->resolution_s = slice->resolution_s;
	rhythm->peak_per_s =
		MAX(rhythm->peak_per_s * PEAK_FADES_S / (PEAK_FADES_S + slice->span_s), per_s);
	rhythm->least_per_s = MIN(rhythm->least_per_s, per_s);
	if (per_s <= BURST_SHARE_OF_PEAK * rhythm->peak_per_s) {
		rhythm->quiet_s += slice->span_s;
	} else if (rhythm->quiet_s > 0) {
		err = begin_burst(rhythm, slice);
		rhythm->quiet_s = 0;
	}
	if (rhythm->stepped_ns != stepped_ns) {
		rhythm->floor_per_s = rhythm->least_per_s;
		rhythm->least_per_s = INFINITY;
	}
	rhythm->bytes += slice->bytes;
	rhythm->slice_bytes = slice->bytes;
	return err;
}

/* The onsets that may begin a step, newest first. */
struct marks {
	const struct onset *items[MOST_CYCLES * MOST_STRIDE + 1];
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

static struct cycle measure(const struct rhythm *rhythm, const struct marks *marks, size_t stride)
{
	size_t count = MIN((marks->count - 1) / stride, MOST_CYCLES), same_bytes, same_time;
	double bytes[MOST_CYCLES], times_s[MOST_CYCLES], gaps_s[MOST_CYCLES];
	struct cycle cycle = { .is_regular = false };

	if (count < LEAST_CYCLES)
		return cycle;
	for (size_t i = 0; i < count; i++) {
		const struct onset *end = marks->items[i * stride],
				   *start = marks->items[(i + 1) * stride];

		bytes[i] = end->bytes_before - start->bytes_before;
		times_s[i] = seconds(end->time_ns - start->time_ns);
		gaps_s[i] = end->gap_s;
	}
	if (alternates(times_s, count, rhythm->resolution_s))
		return cycle;
	cycle.bytes = median_of(bytes, count);
	cycle.time_s = median_of(times_s, count);
	same_bytes = count_near(bytes, count, cycle.bytes, SAME_BYTES * cycle.bytes);
	same_time = count_near(times_s, count, cycle.time_s,
			       SAME_TIME * cycle.time_s + rhythm->resolution_s);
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
		cycle.time_s >= LEAST_STEP * rhythm->resolution_s &&
		rhythm->bytes - marks->items[0]->bytes_before <= (2 + SAME_BYTES) * cycle.bytes &&
		(median_of(gaps_s, count) >= SURE_GAP * rhythm->resolution_s ||
		 rhythm->short_gap_ns < marks->items[count * stride]->time_ns);
	return cycle;
}

static struct cycle find_cycle(const struct rhythm *rhythm, const struct marks *marks)
{
	struct cycle cycle = { .is_regular = false };

	for (size_t stride = 1; marks->count && !cycle.is_periodic && stride <= MOST_STRIDE;
	     stride++)
		cycle = measure(rhythm, marks, stride);
	return cycle;
}

static struct marks mark(const struct rhythm *rhythm, double least_gap_s, double least_bytes)
{
	struct marks marks = { .count = 0 };

	for (size_t i = rhythm->onsets.count; i-- && marks.count < ARRAY_SIZE(marks.items);) {
		const struct onset *onset = &rhythm->onsets.items[i];

		if (onset->gap_s >= least_gap_s && bytes_of(rhythm, onset) >= least_bytes)
			marks.items[marks.count++] = onset;
	}
	return marks;
}

/* A step begins after one of the long gaps, or with one of the large bursts. */
static struct cycle find_step(const struct rhythm *rhythm)
{
	static const struct {
		double gap, bytes; /* shares of the long and the large */
	} cuts[] = { { 0.7, 0 }, { 0.5, 0 }, { 0.33, 0 }, { 0, 0.6 }, { 0.15, 0 }, { 0, 0 } };
	double gaps_s[MOST_ONSETS], bytes[MOST_ONSETS];
	size_t count = rhythm->onsets.count;
	struct cycle best = { .is_regular = false };

	if (count <= LEAST_CYCLES)
		return best;
	for (size_t i = 0; i < count; i++) {
		gaps_s[i] = rhythm->onsets.items[i].gap_s;
		bytes[i] = bytes_of(rhythm, &rhythm->onsets.items[i]);
	}
	sort_upward(gaps_s, count);
	sort_upward(bytes, count);
	array_each (cut, cuts) {
		struct marks marks = mark(rhythm, cut->gap * gaps_s[count - 1 - LEAST_CYCLES],
					  cut->bytes * bytes[count - 1 - LEAST_CYCLES]);
		struct cycle cycle = find_cycle(rhythm, &marks);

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
static bool is_rival(const struct rhythm *rhythm, const struct cycle *cycle)
{
	double within = rhythm->step_bytes / cycle->bytes;

	if (within < 1)
		return (cycle->count >= MOST_CYCLES / 2 &&
			rhythm->times.pace.spread > UNEVEN_FROM) ||
		       rhythm->times.pace.step_s < LONGEST_INNER_S;
	if (within > MOST_CYCLES / 2.0)
		return cycle->time_s >= LONGEST_INNER_S && within >= LEAST_STEPS_A_CHECKPOINT;
	return ((double)cycle->strays + 1) * round(within) <= (double)cycle->count;
}

static bool is_better(struct rhythm *rhythm, const struct cycle *cycle)
{
	bool is_lost =
		rhythm->bytes - rhythm->stepped_bytes > LOST_AFTER_STEPS * rhythm->step_bytes;

	if (are_same(cycle->bytes, rhythm->step_bytes) || (!is_lost && !is_rival(rhythm, cycle))) {
		rhythm->rival_searches = 0;
		return false;
	}
	rhythm->rival_searches =
		are_same(cycle->bytes, rhythm->rival_bytes) ? rhythm->rival_searches + 1 : 1;
	rhythm->rival_bytes = cycle->bytes;
	return is_lost || rhythm->rival_searches >= SEARCHES_TO_AGREE;
}

int rhythm_search(struct rhythm *rhythm, int64_t now_ns)
{
	struct cycle cycle;

	if (!rhythm->has_news ||
	    (rhythm->step_bytes > 0 && now_ns - rhythm->searched_ns < SEARCH_AGAIN_NS))
		return 0;
	rhythm->has_news = false;
	rhythm->searched_ns = now_ns;
	cycle = find_step(rhythm);
	if (!cycle.is_regular || !is_better(rhythm, &cycle))
		return 0;
	rhythm->step_bytes = cycle.bytes;
	rhythm->stepped_ns = 0;
	step_times_free(&rhythm->times);
	vec_each (onset, &rhythm->onsets)
		if (time_step(rhythm, onset))
			return -ENOMEM;
	return 0;
}

void rhythm_break(struct rhythm *rhythm)
{
	rhythm->onsets.count = 0;
	rhythm->quiet_s = 0;
}

void rhythm_free(struct rhythm *rhythm)
{
	vec_free(&rhythm->onsets);
	step_times_free(&rhythm->times);
}
