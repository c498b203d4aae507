#include "data/bursts.h"

#define BUSY_SHARE_OF_PEAK 0.1
#define CHATTER_BYTES_PER_S 1e4
#define PEAK_FADES_S 15.0

/* Bursts of three reads have at least a third of their bytes in full ones. */
#define LEAST_FULL_SHARE 0.2

/* In periods. An early read joins the next, and a late one may hold a whole burst and its gap. */
#define EARLY_BELOW 0.3
#define LATE_ABOVE 3.0
#define MOST_EARLY_READS 3

#define MOST_POINTS 256

void burst_sums_add(struct burst_sums *to, const struct burst_sums *more)
{
	to->bytes += more->bytes;
	to->busy_s += more->busy_s;
	to->full_s += more->full_s;
	to->full_bytes += more->full_bytes;
	to->swing_bytes += more->swing_bytes;
	to->peak_per_s = MAX(to->peak_per_s, more->peak_per_s);
}

double burst_sums_rate(const struct burst_sums *sums)
{
	return sums->full_s > 0 && sums->full_bytes > 0 &&
			       sums->full_bytes >= LEAST_FULL_SHARE * sums->bytes
		       ? sums->full_bytes / sums->full_s
		       : UNKNOWN;
}

double burst_sums_time(const struct burst_sums *sums)
{
	return fmin(sums->bytes / burst_sums_rate(sums), sums->busy_s);
}

const struct burst_sums *burst_sums_leading(const struct burst_sums directions[2])
{
	bool received = directions[1].bytes > directions[0].bytes;

	if (2 * directions[!received].bytes >= directions[received].bytes &&
	    burst_sums_rate(&directions[!received]) <
		    fmin(burst_sums_rate(&directions[received]), INFINITY))
		received = !received;
	return &directions[received];
}

static void add_read(struct burst_direction *direction, struct burst_sums *sums, float bytes,
		     float span_s)
{
	float per_s = bytes / span_s;

	direction->peak_per_s =
		MAX(direction->peak_per_s * (float)(PEAK_FADES_S / (PEAK_FADES_S + span_s)), per_s);
	if (per_s >= MAX(BUSY_SHARE_OF_PEAK * direction->peak_per_s, CHATTER_BYTES_PER_S)) {
		direction->busy_reads = MIN(direction->busy_reads + 1, 3);
		sums->busy_s += span_s;
	} else {
		direction->busy_reads = 0;
	}
	if (direction->busy_reads == 3) {
		sums->full_s += direction->span_s;
		sums->full_bytes += direction->bytes;
	}
	if (direction->span_s > 0)
		sums->swing_bytes += fabsf(per_s - direction->bytes / direction->span_s) * span_s;
	sums->bytes += bytes;
	sums->peak_per_s = MAX(sums->peak_per_s, per_s);
	direction->bytes = bytes;
	direction->span_s = span_s;
}

/* The last point always holds the window so far. Past the limit, every other one is dropped. */
static void add_point(struct burst_meter *meter, float span_s, float bytes)
{
	struct burst_point *points = meter->points.items, next = { span_s, bytes };
	size_t count = meter->points.count;

	if (count) {
		next.at_s += points[count - 1].at_s;
		next.bytes += points[count - 1].bytes;
	}
	if (count == MOST_POINTS) {
		meter->points.count = count /= 2;
		for (size_t i = 0; i < count; i++)
			points[i] = points[2 * i + 1];
	}
	if (count > 1 && points[count - 1].at_s - points[count - 2].at_s < next.at_s / MOST_POINTS)
		points[count - 1] = next;
	else if (vec_push(&meter->points, next) && count)
		meter->points.items[count - 1] = next;
}

void burst_meter_add(struct burst_meter *meter, const struct byte_totals *totals)
{
	bool follows = meter->last.time_ns[0] && totals->gaps == meter->last.gaps, on_time;
	float spans_s[2], bytes[2];

	for (int direction = 0; direction < 2; direction++) {
		spans_s[direction] =
			(float)seconds(totals->time_ns[direction] - meter->last.time_ns[direction]);
		bytes[direction] = (float)(totals->bytes[direction] - meter->last.bytes[direction]);
		follows &= spans_s[direction] > 0;
	}
	if (follows && spans_s[0] <= EARLY_BELOW * meter->period_s &&
	    ++meter->early_reads < MOST_EARLY_READS)
		return;
	/* So many are a shorter period, and no accident. */
	if (meter->early_reads == MOST_EARLY_READS)
		meter->period_s = spans_s[0];
	meter->early_reads = 0;
	meter->last = *totals;
	on_time = follows && (!meter->period_s || spans_s[0] <= LATE_ABOVE * meter->period_s);
	for (int direction = 0; direction < 2; direction++) {
		if (on_time)
			add_read(&meter->directions[direction], &meter->sums[direction],
				 bytes[direction], spans_s[direction]);
		else
			meter->directions[direction] =
				(struct burst_direction){ meter->directions[direction].peak_per_s };
	}
	if (!follows)
		return;
	meter->covered_s += on_time ? spans_s[0] : 0;
	if (!meter->period_s)
		meter->period_s = spans_s[0];
	meter->period_s += (fminf(spans_s[0], 4 * meter->period_s) - meter->period_s) / 8;
	add_point(meter, spans_s[0], bytes[0] + bytes[1]);
}

static void draw_shape(const struct burst_meter *meter, struct bursts *bursts)
{
	const struct burst_point *point = meter->points.items,
				 *last = point + meter->points.count - 1;
	struct burst_point before = { 0, 0 };
	double bytes[BURSTS_MOST_SLOTS], so_far = 0, most = 1;

	bursts->bytes = last->bytes;
	bursts->slots = (uint8_t)MIN(meter->points.count, BURSTS_MOST_SLOTS);
	for (int slot = 0; slot < bursts->slots; slot++) {
		double end_s = (double)last->at_s * (slot + 1) / bursts->slots, by_end;

		while (point < last && point->at_s < end_s)
			before = *point++;
		by_end = before.bytes +
			 (point->bytes - before.bytes) *
				 fmin((end_s - before.at_s) / (point->at_s - before.at_s), 1);
		bytes[slot] = MAX(by_end - so_far, 0);
		so_far = by_end;
		most = MAX(most, bytes[slot]);
	}
	for (int slot = 0; slot < bursts->slots; slot++)
		bursts->shape[slot] = (uint8_t)(bytes[slot] / most * BURSTS_TOP_LEVEL + 0.5);
}

bool burst_meter_close(struct burst_meter *meter, double span_s, struct bursts *bursts)
{
	bool enough = meter->points.count && meter->covered_s > 0 && meter->covered_s >= span_s / 2;

	if (enough) {
		*bursts = (struct bursts){ meter->covered_s,
					   meter->period_s,
					   { meter->sums[0], meter->sums[1] } };
		draw_shape(meter, bursts);
	}
	memset(meter->sums, 0, sizeof(meter->sums));
	meter->covered_s = 0;
	meter->points.count = 0;
	return enough;
}

void burst_meter_free(struct burst_meter *meter)
{
	vec_free(&meter->points);
}
