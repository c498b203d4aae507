#include "jobs/traffic_history.h"
#include "jobs/thresholds.h"
#include "util/median.h"

/*
 * The area by which the line would change without this point, over the square of its age. A search
 * that reaches twice as far back spans twice the time and twice the bytes, and so needs only a
 * quarter of the detail.
 */
static double weight_of(const struct traffic_point *point, double now_s)
{
	const struct traffic_point *before = point - 1, *after = point + 1;
	double age_s = now_s - point->at_s;

	return fabs((point->at_s - before->at_s) * (after->bytes - before->bytes) -
		    (after->at_s - before->at_s) * (point->bytes - before->bytes)) /
	       (age_s * age_s);
}

/* Neighbours are never dropped together, since each was weighed with the other in place. */
static void drop_lightest(struct traffic_history *history)
{
	struct traffic_point *points = history->points.items;
	size_t count = history->points.count, kept = 1;
	double weights[HISTORY_MOST_POINTS], scratch[HISTORY_MOST_POINTS], limit;
	bool has_dropped = false;

	for (size_t i = 1; i + 1 < count; i++)
		scratch[i - 1] = weights[i] =
			fmax(weight_of(&points[i], points[count - 1].at_s), 0);
	limit = select_nth(scratch, count - 2, count / 3);
	for (size_t i = 1; i < count; i++) {
		has_dropped = !has_dropped && i + 1 < count && weights[i] <= limit;
		if (!has_dropped)
			points[kept++] = points[i];
	}
	history->points.count = kept;
}

void traffic_history_thin(struct traffic_history *history, size_t most)
{
	while (history->points.count > most)
		drop_lightest(history);
}

static void forget_old(struct traffic_history *history, double before_s)
{
	struct traffic_point *points = history->points.items;
	size_t old = 0;

	while (old + 2 < history->points.count && points[old + 1].at_s < before_s)
		old++;
	history->points.count -= old;
	if (old)
		memmove(points, points + old, history->points.count * sizeof(*points));
}

int traffic_history_add(struct traffic_history *history, double span_s, double bytes)
{
	struct traffic_point *last, next;

	if (!history->points.count && vec_push(&history->points, (struct traffic_point){ 0, 0 }))
		return -ENOMEM;
	traffic_history_thin(history, HISTORY_MOST_POINTS - 1);
	last = &history->points.items[history->points.count - 1];
	next = (struct traffic_point){ last->at_s + span_s, last->bytes + bytes };
	/* A quiet of any length takes two points. */
	if (history->points.count > 1 && last[-1].bytes >= next.bytes) {
		*last = next;
		return 0;
	}
	/* Slow samples need a longer memory, to fill as many blocks. */
	forget_old(history, last->at_s - MEMORY_S * MAX(span_s / BLOCK_S, 1));
	return vec_push(&history->points, next);
}

void traffic_history_bytes_of(const struct traffic_history *history, double first_s,
			      double stride_s, double *bytes, size_t count)
{
	const struct traffic_point *first = history->points.items, *point = first,
				   *last = first + history->points.count - 1;

	for (size_t i = 0; i < count; i++) {
		double at_s = first_s + stride_s * (double)i;

		while (point < last && point->at_s <= at_s)
			point++;
		if (point == first || at_s >= last->at_s)
			bytes[i] = point->bytes;
		else
			bytes[i] = point[-1].bytes + (point->bytes - point[-1].bytes) *
							     (at_s - point[-1].at_s) /
							     (point->at_s - point[-1].at_s);
	}
}

double traffic_history_bytes_at(const struct traffic_history *history, double at_s)
{
	double bytes;

	traffic_history_bytes_of(history, at_s, 0, &bytes, 1);
	return bytes;
}

void traffic_history_times_of(const struct traffic_history *history, double first, double stride,
			      double *times_s, size_t count)
{
	const struct traffic_point *point = history->points.items + 1,
				   *last = history->points.items + history->points.count - 1;

	for (size_t i = 0; i < count; i++) {
		double bytes = first + stride * (double)i;

		while (point < last && point->bytes < bytes)
			point++;
		times_s[i] = point->at_s - (point->at_s - point[-1].at_s) * (point->bytes - bytes) /
						   MAX(point->bytes - point[-1].bytes, 1);
	}
}

double traffic_history_since_peak_s(const struct traffic_history *history, double per_s,
				    double span_s)
{
	struct traffic_point end = traffic_history_end(history), peak = end;

	vec_each (point, &history->points)
		if (end.at_s - point->at_s <= span_s &&
		    point->bytes - per_s * point->at_s > peak.bytes - per_s * peak.at_s)
			peak = *point;
	return end.at_s - peak.at_s;
}
