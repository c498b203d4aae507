#include "jobs/step_times.h"
#include "health/rules.h"
#include "util/median.h"

#define SAMPLE_S 0.95
#define RECENT_SAMPLES 9
#define LEAST_SAMPLES 5 /* on each side of a change */
#define LEAST_HINT_SAMPLES 3
#define SINGLE_WITHIN 0.25
#define DRIFT_SAMPLES 48
#define DRIFTED_FROM 1.18

/* How many standard errors a change must span. The best of many splits is taken, so it is high. */
#define LEAST_SCORE 4.5

struct middle {
	double step_s;
	double low_s, high_s; /* a quarter are shorter; and longer */
	double noise_s;	      /* a standard deviation that ignores a few pauses */
	bool is_single;	      /* most steps lie near it, and not around two lengths */
};

static struct middle middle_of(const struct step_sample *samples, size_t count)
{
	double values[MOST_SAMPLES];
	struct middle middle;

	for (size_t i = 0; i < count; i++)
		values[i] = samples[i].step_s;
	middle.step_s = median_of(values, count);
	middle.low_s = values[count / 4];
	middle.high_s = values[count * 3 / 4];
	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i] - middle.step_s);
	middle.noise_s = 1.48 * median_of(values, count);
	middle.is_single = values[count * 3 / 4] <= SINGLE_WITHIN * middle.step_s;
	return middle;
}

/* The mean of the last samples, with each pause cut down to size. */
static void follow_recent(struct step_times *times)
{
	size_t count = MIN(times->samples.count, RECENT_SAMPLES);
	const struct step_sample *samples = times->samples.items + times->samples.count - count;
	struct middle middle = middle_of(samples, count);
	double sum = 0, strayed = 0, margin_s = MAX(3 * middle.noise_s, middle.step_s / 20);

	for (size_t i = 0; i < count; i++) {
		sum += CLAMP(samples[i].step_s, middle.step_s - margin_s, middle.step_s + margin_s);
		strayed += MIN(fabs(samples[i].step_s / middle.step_s - 1), 1);
	}
	times->pace.step_s = sum / (double)count;
	times->pace.spread = strayed / (double)count;
}

/* The first sample of the ending that is most often above the level. */
static size_t find_split(const struct step_times *times, double level_s)
{
	size_t split = times->samples.count;
	int lead = 0, best = 0;

	for (size_t i = times->samples.count; i--;) {
		lead += times->samples.items[i].step_s > level_s ? 1 : -1;
		if (lead > best) {
			best = lead;
			split = i;
		}
	}
	return split;
}

static void look_for_change(struct step_times *times, double latest_s)
{
	const struct rule *rule = &rules[RULE_JOB_SLOWED];
	const struct step_sample *samples = times->samples.items;
	size_t count = times->samples.count, split;
	struct middle before = middle_of(samples, MAX(count / 4, LEAST_HINT_SAMPLES)), after;
	double span_s = 0, noise_s;

	times->pace.baseline_s = 0;
	if (latest_s < before.step_s * rule->ratio)
		return;
	split = find_split(times, (latest_s + before.step_s) / 2);
	if (split < LEAST_HINT_SAMPLES || count - split < LEAST_HINT_SAMPLES)
		return;
	before = middle_of(samples, split);
	after = middle_of(samples + split, count - split);
	if (after.step_s < before.step_s * rule->ratio || !before.is_single)
		return;
	for (size_t i = split; i < count; i++)
		span_s += MIN(samples[i].span_s, 2 * MAX(after.step_s, SAMPLE_S));
	noise_s = (before.noise_s * (double)split + after.noise_s * (double)(count - split)) /
		  (double)count;
	times->pace.step_s = after.step_s;
	times->pace.baseline_s = before.step_s;
	times->pace.since_ns = samples[split].start_ns;
	/* A median's standard error is 1.25 times a mean's. */
	times->pace.is_sure = MIN(split, count - split) >= LEAST_SAMPLES && span_s >= rule->for_s &&
			      MIN(after.low_s, samples[count - 1].step_s) >=
				      before.step_s * (1 + rule->ratio) / 2 &&
			      after.step_s - before.step_s >=
				      LEAST_SCORE * 1.25 * noise_s *
					      sqrt(1 / (double)split + 1 / (double)(count - split));
}

/* A drift slides through the samples without a change in them, so it is held against the best time.
 */
static void look_for_drift(struct step_times *times)
{
	const struct step_sample *samples =
		times->samples.items + times->samples.count - DRIFT_SAMPLES;
	struct middle middle = middle_of(samples, DRIFT_SAMPLES);

	if (!middle.is_single)
		return;
	if (!(times->best_s > 0) || middle.step_s < times->best_s)
		times->best_s = middle.step_s;
	if (middle.step_s <= times->best_s * (1 + rules[RULE_JOB_SLOWED].ratio) / 2)
		times->near_best_ns = samples[DRIFT_SAMPLES / 2].start_ns;
	else if (middle.low_s >= times->best_s * DRIFTED_FROM &&
		 times->pace.step_s >= times->best_s * DRIFTED_FROM && !times->pace.is_sure)
		times->pace = (struct pace){ times->pace.step_s, times->pace.spread, times->best_s,
					     times->near_best_ns, true };
}

static void drop_oldest(struct step_times *times, size_t count)
{
	times->samples.count -= count;
	memmove(times->samples.items, times->samples.items + count,
		times->samples.count * sizeof(struct step_sample));
}

/* Once the steps have become quicker for good, those are what the next change is held against. */
static void forget_slow_past(struct step_times *times)
{
	size_t first = times->samples.count - RECENT_SAMPLES;
	struct middle before = middle_of(times->samples.items + first - RECENT_SAMPLES,
					 RECENT_SAMPLES),
		      after = middle_of(times->samples.items + first, RECENT_SAMPLES);
	double level_s = (before.step_s + after.step_s) / 2;

	if (times->pace.is_sure || before.low_s < after.high_s * rules[RULE_JOB_SLOWED].ratio ||
	    !after.is_single)
		return;
	while (times->samples.items[first].step_s > level_s)
		first++;
	drop_oldest(times, first);
}

static void follow_pace(struct step_times *times)
{
	struct pace *pace = &times->pace;
	double latest_s;
	size_t count;

	if (times->samples.count >= 2 * (size_t)RECENT_SAMPLES)
		forget_slow_past(times);
	count = times->samples.count;
	follow_recent(times);
	if (count < 2 * (size_t)LEAST_HINT_SAMPLES)
		return;
	latest_s = middle_of(times->samples.items + count - LEAST_SAMPLES, LEAST_SAMPLES).step_s;
	if (!pace->is_sure) {
		look_for_change(times, latest_s);
	} else if (MAX(latest_s, pace->step_s) <
		   pace->baseline_s * (1 + rules[RULE_JOB_SLOWED].ratio) / 2) {
		pace->baseline_s = 0;
		pace->is_sure = false;
	}
	if (count >= DRIFT_SAMPLES)
		look_for_drift(times);
}

int step_times_add(struct step_times *times, int64_t start_ns, int64_t end_ns)
{
	struct step_sample *open = &times->open;

	times->steps++;
	if (!times->open_steps++)
		*open = (struct step_sample){ start_ns };
	open->span_s += (float)seconds(end_ns - start_ns);
	open->step_s = open->span_s / (float)times->open_steps;
	if (!times->samples.count)
		times->pace.step_s = open->step_s;
	if (open->span_s < SAMPLE_S)
		return 0;
	times->open_steps = 0;
	if (times->samples.count == MOST_SAMPLES)
		drop_oldest(times, 1);
	if (vec_push(&times->samples, *open))
		return -ENOMEM;
	follow_pace(times);
	return 0;
}

double step_times_span_s(const struct step_times *times)
{
	double span_s = 0;

	vec_each (step_sample, &times->samples)
		span_s += step_sample->span_s;
	return span_s;
}

void step_times_free(struct step_times *times)
{
	vec_free(&times->samples);
	*times = (struct step_times){ .steps = 0 };
}
