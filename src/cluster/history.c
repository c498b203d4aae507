#include "cluster/history.h"

#include <stdlib.h>
#include <string.h>

/* A level is not kept for samples that would each fill more of its buckets than this. */
#define MOST_BUCKETS_A_SAMPLE 4

const int64_t history_bucket_ns[HISTORY_LEVELS] = {
	10 * NS_PER_MS, 100 * NS_PER_MS, NS_PER_S, 10 * NS_PER_S, 60 * NS_PER_S, 300 * NS_PER_S
};

static const struct bucket gap = { { NAN, NAN }, { NAN, NAN } };

/* Jitter must not smear a sample's peak into the next bucket. */
static int64_t snap(int64_t at_ns, int64_t width_ns, int64_t tolerance_ns)
{
	int64_t edge_ns = (at_ns + width_ns / 2) / width_ns * width_ns;

	return llabs(at_ns - edge_ns) <= tolerance_ns ? edge_ns : at_ns;
}

/* Keep the newest buckets in a circle of another size. */
static void resize(struct history_level *level, int capacity)
{
	struct bucket *buckets = calloc(capacity, sizeof(*buckets));

	if (!buckets)
		return;
	level->first = MAX(level->first, level->newest - MIN(capacity, level->capacity) + 1);
	for (int64_t n = level->first; level->buckets && n <= level->newest; n++)
		buckets[n % capacity] = level->buckets[n % level->capacity];
	free(level->buckets);
	level->buckets = buckets;
	level->capacity = capacity;
}

static void make_room(struct history_level *level, int64_t wanted, int depth)
{
	int capacity = MAX(level->capacity, 2);

	while (capacity < MIN(wanted, depth))
		capacity *= 2;
	if (MIN(capacity, depth) != level->capacity)
		resize(level, MIN(capacity, depth));
}

static void advance(struct history_level *level, int64_t number)
{
	for (int64_t n = MAX(level->newest + 1, number - level->capacity + 1); n <= number; n++)
		level->buckets[n % level->capacity] = gap;
	if (number > level->newest) {
		level->newest = number;
		level->known_ns[0] = level->known_ns[1] = 0;
	}
}

static void add_to_newest(struct history_level *level, double span_ns, const double per_s[2])
{
	struct bucket *bucket = &level->buckets[level->newest % level->capacity];

	for (int i = 0; i < 2; i++) {
		double before = level->known_ns[i] > 0 ? bucket->mean[i] * level->known_ns[i] : 0;

		if (isnan(per_s[i]))
			continue;
		level->known_ns[i] += span_ns;
		bucket->mean[i] = (float)((before + per_s[i] * span_ns) / level->known_ns[i]);
		bucket->peak[i] = fmaxf(bucket->peak[i], (float)per_s[i]);
	}
}

static void add_to_level(struct history_level *level, int64_t width_ns, int64_t from_ns,
			 int64_t to_ns, const double per_s[2], int depth)
{
	int64_t tolerance_ns = MIN(width_ns, to_ns - from_ns) / 4;

	from_ns = snap(from_ns, width_ns, tolerance_ns);
	to_ns = snap(to_ns, width_ns, tolerance_ns);
	if (!level->buckets) {
		level->first = from_ns / width_ns;
		level->newest = level->first - 1;
	}
	make_room(level, to_ns / width_ns - level->first + 1, depth);
	from_ns = MAX(from_ns, MAX(level->newest * width_ns, to_ns - depth * width_ns));
	while (level->buckets && from_ns < to_ns) {
		int64_t number = from_ns / width_ns, until_ns = MIN(to_ns, (number + 1) * width_ns);

		advance(level, number);
		add_to_newest(level, (double)(until_ns - from_ns), per_s);
		from_ns = until_ns;
	}
}

void history_add(struct history *history, int64_t start_ns, int64_t end_ns, const double per_s[2],
		 int depth)
{
	bool has_level = false;

	if (!history->started)
		history->origin_ns = start_ns;
	history->started = true;
	if (start_ns < history->origin_ns || end_ns <= start_ns)
		return;
	for (int i = 0; i < HISTORY_LEVELS; i++) {
		bool fits = i == HISTORY_LEVELS - 1 ||
			    end_ns - start_ns <= MOST_BUCKETS_A_SAMPLE * history_bucket_ns[i];

		if (history->is_sparse && (has_level || history_bucket_ns[i] < NS_PER_S))
			fits = false;
		if (!history->levels[i].buckets && !fits)
			continue;
		has_level |= history_bucket_ns[i] >= NS_PER_S;
		add_to_level(&history->levels[i], history_bucket_ns[i],
			     start_ns - history->origin_ns, end_ns - history->origin_ns, per_s,
			     depth);
	}
}

const struct bucket *history_at(const struct history *history, int level, int age)
{
	const struct history_level *own = &history->levels[level];

	if (!own->buckets || age >= own->capacity || own->newest - age < own->first)
		return NULL;
	return &own->buckets[(own->newest - age) % own->capacity];
}

/* True if the level holds this many buckets, or all since the origin. */
static bool covers(const struct history_level *level, int64_t buckets)
{
	return level->buckets &&
	       MIN(level->capacity, level->newest - level->first + 1) > MIN(buckets, level->newest);
}

double history_peak(const struct history *history, int direction, int64_t window_ns)
{
	const struct bucket *bucket;
	double peak = UNKNOWN;
	int level = 0;

	while (level < HISTORY_LEVELS - 1 &&
	       !covers(&history->levels[level], window_ns / history_bucket_ns[level]))
		level++;
	for (int age = 0; age <= window_ns / history_bucket_ns[level] &&
			  (bucket = history_at(history, level, age));
	     age++)
		peak = fmax(peak, bucket->peak[direction]);
	return peak;
}

int history_finest_level(const struct history *history, int64_t bucket_ns)
{
	int level = 0;

	while (level < HISTORY_LEVELS - 1 &&
	       (history_bucket_ns[level] < bucket_ns || !history->levels[level].buckets))
		level++;
	return level;
}

/* The area of a triangle over 0 to 1, up to this place. */
static double area_before(double place)
{
	place = CLAMP(place, 0, 1);
	return place < 0.5 ? 2 * place * place : 1 - 2 * (1 - place) * (1 - place);
}

void history_mean(const struct history *history, int64_t from_ns, int64_t to_ns, float means[2])
{
	int level = history_finest_level(history, NS_PER_S);
	double width_ns = (double)history_bucket_ns[level],
	       width = width_ns / (double)(to_ns - from_ns);
	/* Where the bucket at hand ends, as a share of the time. */
	double end = ((double)(history->levels[level].newest + 1) +
		      (double)(history->origin_ns - from_ns) / width_ns) *
		     width;
	double sums[2] = { 0 }, weights[2] = { 0 };
	const struct bucket *bucket;

	for (int age = 0; end > 0 && (bucket = history_at(history, level, age)); age++) {
		double weight = area_before(end) - area_before(end - width);

		for (int i = 0; i < 2; i++) {
			sums[i] += isnan(bucket->mean[i]) ? 0 : weight * bucket->mean[i];
			weights[i] += isnan(bucket->mean[i]) ? 0 : weight;
		}
		end -= width;
	}
	for (int i = 0; i < 2; i++)
		means[i] = weights[i] > 0 ? (float)(sums[i] / weights[i]) : NAN;
}

void history_detach(struct history *history)
{
	array_each (level, history->levels) {
		const struct bucket *shared = level->buckets;

		level->buckets = shared ? malloc(level->capacity * sizeof(*shared)) : NULL;
		if (level->buckets)
			memcpy(level->buckets, shared, level->capacity * sizeof(*shared));
	}
}

void history_free(struct history *history)
{
	array_each (level, history->levels)
		free(level->buckets);
	memset(history, 0, sizeof(*history));
}

static size_t second_at(int64_t number)
{
	return (size_t)(number % (ROLLING_SECONDS + 1));
}

/* The number of the second that ends at or after end_ns. */
static int64_t last_second(int64_t end_ns)
{
	return (end_ns + NS_PER_S - 1) / NS_PER_S - 1;
}

void rolling_add(struct rolling *rolling, int64_t start_ns, int64_t end_ns,
		 const double per_s[ROLLING_SERIES])
{
	int64_t last = last_second(end_ns), oldest = MAX(last - ROLLING_SECONDS, 0);

	if (end_ns <= rolling->end_ns)
		return;
	for (int64_t n = MAX(last_second(rolling->end_ns) + 1, oldest); n <= last; n++)
		memset(&rolling->seconds[second_at(n)], 0, sizeof(rolling->seconds[0]));
	for (int64_t n = MAX(start_ns / NS_PER_S, oldest); n <= last; n++) {
		double span_s =
			seconds(MIN(end_ns, (n + 1) * NS_PER_S) - MAX(start_ns, n * NS_PER_S));

		for (int i = 0; i < ROLLING_SERIES; i++) {
			if (isnan(per_s[i]))
				continue;
			rolling->seconds[second_at(n)].sum[i] += (float)(per_s[i] * span_s);
			rolling->seconds[second_at(n)].known_s[i] += (float)span_s;
		}
	}
	rolling->end_ns = end_ns;
}

double rolling_mean(const struct rolling *rolling, int series, int window_s)
{
	int64_t from_ns = MAX(rolling->end_ns - window_s * NS_PER_S, 0);
	double sum = 0, known_s = 0;

	for (int64_t n = from_ns / NS_PER_S; n <= last_second(rolling->end_ns); n++) {
		double share = MIN(seconds((n + 1) * NS_PER_S - from_ns), 1);

		sum += share * rolling->seconds[second_at(n)].sum[series];
		known_s += share * rolling->seconds[second_at(n)].known_s[series];
	}
	return known_s > 0 ? sum / known_s : UNKNOWN;
}
