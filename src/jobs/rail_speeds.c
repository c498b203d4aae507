/*
 * A synchronous job moves the same bytes on a slow rail as on the others, so mean rates show
 * nothing. What differs is the rate within a burst, and how long the burst takes.
 *
 * For example, in one round four rails each move 80 GB. Three do that in 1.7 s, at 372 Gb/s, and
 * the fourth in 3.0 s, at 215 Gb/s. The fourth is slow. Had it moved 46 GB in 1.7 s, it would only
 * have a smaller share; and had it only received, it would serve storage.
 */
#include "jobs/rail_speeds.h"
#include "util/median.h"

#define MOST_RAILS 64

/* A rail's part in the round. */
struct part {
	struct rail_speed *rail;
	double bytes, share, balance; /* the last is the share that was sent */
	double per_s;		      /* or UNKNOWN */
	double least_per_s, time_s;   /* where it is unknown, these are bounds */
	double peak_per_s;
};

struct round {
	struct part parts[MOST_RAILS];
	size_t count;
	double span_s;
};

struct rail_totals rail_totals_of(const struct entity_sample *port)
{
	struct rail_totals totals = { { UNKNOWN, UNKNOWN }, UNKNOWN };

	for (int direction = 0; direction < 2; direction++)
		if (port->flows[byte_flows[direction]].known)
			totals.bytes[direction] = (double)port->flows[byte_flows[direction]].rise;
	for (enum error_class which = 0; which < CLASS_COUNT; which++)
		if (which != CLASS_CONGESTION && port->class_known[which])
			totals.errors = add_known(totals.errors, (double)port->class_rise[which]);
	return totals;
}

struct rail_speed *rail_speeds_place(struct rail_speeds *speeds, const struct entity_sample *port)
{
	struct rail_speed *rail = vec_at(&speeds->by_handle, port->handle);

	if (rail && rail->serial != port->serial)
		*rail = (struct rail_speed){ port->serial, rail_totals_of(port), .share = NAN,
					     .per_s = NAN };
	return rail;
}

void rail_speeds_count_from(struct rail_speeds *speeds, const struct sample *sample)
{
	speeds->ever_s = speeds->busy_per_s = 0;
	vec_each (port, &sample->ports) {
		struct rail_speed *rail =
			rail_speed_of(speeds, port) ? &speeds->by_handle.items[port->handle] : NULL;

		if (!rail)
			continue;
		rail->before = rail_totals_of(port);
		rail->ever = (struct burst_sums){ .bytes = 0 };
		rail->ever_busy_s = 0;
	}
}

void rail_speed_add(struct rail_speed *rail, const struct entity_sample *port,
		    const struct bursts *bursts, int64_t start_ns)
{
	double per_s = burst_sums_rate(burst_sums_leading(bursts->directions));

	/* A link that has lost lanes is still held against what it could carry. */
	rail->link_per_s = (float)(port_capacity_gbps(port) * 1e9 / 8);
	rail->capacity_per_s = fmaxf(rail->capacity_per_s, rail->link_per_s);
	for (int direction = 0; direction < 2; direction++)
		burst_sums_add(&rail->round[direction], &bursts->directions[direction]);
	if (rail->slow_rounds || isnan(per_s))
		return;
	if (per_s >= (1 - SLOW_RAIL_BY) * rail->baseline_per_s)
		rail->since_ns = 0;
	else if (!rail->since_ns)
		rail->since_ns = start_ns;
}

static double bytes_of(const struct rail_speed *rail)
{
	return (double)rail->round[0].bytes + rail->round[1].bytes;
}

static void gather(struct rail_speeds *speeds, struct round *round)
{
	double most = 0, all = 0;

	vec_each (rail, &speeds->by_handle) {
		most = MAX(most, bytes_of(rail));
		all += bytes_of(rail);
	}
	vec_each (rail, &speeds->by_handle) {
		const struct burst_sums *sums = burst_sums_leading(rail->round);

		if (!(bytes_of(rail) > MINOR_BELOW * most) || !(sums->busy_s > 0) ||
		    round->count == MOST_RAILS)
			continue;
		round->parts[round->count++] = (struct part){ rail,
							      bytes_of(rail),
							      bytes_of(rail) / all,
							      rail->round[0].bytes / bytes_of(rail),
							      burst_sums_rate(sums),
							      sums->bytes / burst_sums_time(sums),
							      burst_sums_time(sums),
							      sums->peak_per_s };
	}
}

static double against_baseline(const struct part *part)
{
	return part->rail->baseline_rounds >= SLOW_ROUNDS - 1
		       ? part->per_s / part->rail->baseline_per_s
		       : UNKNOWN;
}

/* Of the others. */
struct typical {
	double per_s, peak_per_s, time_s, balance, against_baseline;
	double least_bytes, most_bytes;
};

static struct typical typical_beside(const struct round *round, const struct part *own)
{
	double per_s[MOST_RAILS], peak_per_s[MOST_RAILS], time_s[MOST_RAILS], balance[MOST_RAILS],
		baseline[MOST_RAILS];
	struct typical typical = { .least_bytes = INFINITY };
	size_t count = 0, with_baseline = 0;

	for (const struct part *part = round->parts; part < round->parts + round->count; part++) {
		if (part == own)
			continue;
		per_s[count] = part->least_per_s;
		peak_per_s[count] = part->peak_per_s;
		time_s[count] = part->time_s;
		balance[count++] = part->balance;
		if (!isnan(against_baseline(part)))
			baseline[with_baseline++] = against_baseline(part);
		typical.least_bytes = MIN(typical.least_bytes, part->bytes);
		typical.most_bytes = MAX(typical.most_bytes, part->bytes);
	}
	typical.per_s = median_of(per_s, count);
	typical.peak_per_s = median_of(peak_per_s, count);
	typical.time_s = median_of(time_s, count);
	typical.balance = median_of(balance, count);
	typical.against_baseline = median_of(baseline, with_baseline);
	return typical;
}

static bool never_rests(const struct round *round, const struct part *part)
{
	return part->time_s >= (1 - RESTS_FROM) * round->span_s;
}

/* A checkpoint goes one way, and so does a stream from storage. */
static bool is_one_way(const struct part *part)
{
	return MIN(part->balance, 1 - part->balance) < MINOR_BELOW;
}

static bool is_slow_beside_others(const struct round *round, const struct part *part,
				  const struct typical *others)
{
	/* A rail without bursts is a part of the job only if it moves the same bytes. */
	double margin = never_rests(round, part) ? 1 + ALIKE_WITHIN : UNLIKE_FROM;

	return part->per_s <= (1 - SLOW_RAIL_BY) * others->per_s &&
	       part->time_s >= (1 + ALIKE_WITHIN) * others->time_s &&
	       part->bytes >= others->least_bytes / margin &&
	       part->bytes <= others->most_bytes * margin &&
	       fabs(part->balance - others->balance) <= ALIKE_WITHIN;
}

static enum slowness judge(const struct round *round, const struct part *part,
			   double *expected_per_s)
{
	const struct rail_speed *rail = part->rail;
	struct typical others = typical_beside(round, part);

	*expected_per_s = others.per_s;
	/*
	 * A steady stream fills the gaps, which lowers the busy rate and leaves the peaks as high.
	 */
	if (is_one_way(part) ||
	    (never_rests(round, part) &&
	     part->peak_per_s >
		     (1 - SLOW_RAIL_BY) * fmax(others.peak_per_s, rail->baseline_peak_per_s)))
		return SLOW_NOT;
	if (is_slow_beside_others(round, part, &others))
		return SLOW_BESIDE_OTHERS;
	*expected_per_s = rail->baseline_per_s;
	if (!(against_baseline(part) <= 1 - SLOW_RAIL_BY) ||
	    fabs(part->share / rail->baseline_share - 1) > ALIKE_WITHIN)
		return SLOW_NOT;
	if (others.against_baseline >= RAIL_AS_FAST_FROM)
		return SLOW_BESIDE_PAST;
	/*
	 * A burst below the link's speed may be many shorter ones, whose gaps a slow GPU widens
	 * too. That is likely far below that speed, and where the traffic had no gaps of its own.
	 */
	if (rail->baseline_per_s >= (1 - SLOW_RAIL_BY) * rail->capacity_per_s)
		return SLOW_WITH_ALL;
	return rail->baseline_per_s >= rail->capacity_per_s / UNLIKE_FROM &&
			       rail->baseline_busy_share < 1 - SLOW_RAIL_BY
		       ? SLOW_WITH_ALL
		       : SLOW_NOT;
}

static void blend(float *mean, double value, double weight)
{
	*mean = (float)(isnan(*mean) ? value : *mean + (value - *mean) * weight);
}

/* A rail that has slowed a little must not lower its own baseline. */
static void learn(const struct round *round, const struct part *part)
{
	struct rail_speed *rail = part->rail;

	if (isnan(part->per_s) || against_baseline(part) < RAIL_AS_FAST_FROM || is_one_way(part))
		return;
	rail->baseline_rounds = (uint16_t)MIN(rail->baseline_rounds + 1, MEMORY_S / BLOCK_S);
	blend(&rail->baseline_per_s, part->per_s, 1.0 / rail->baseline_rounds);
	blend(&rail->baseline_share, part->share, 1.0 / rail->baseline_rounds);
	blend(&rail->baseline_peak_per_s, part->peak_per_s, 1.0 / rail->baseline_rounds);
	blend(&rail->baseline_busy_share, part->time_s / round->span_s,
	      1.0 / rail->baseline_rounds);
}

static void take_verdict(const struct rail_speeds *speeds, const struct part *part,
			 enum slowness slowness, double expected_per_s)
{
	struct rail_speed *rail = part->rail;
	/* The first round of a change holds some of what went before. */
	double weight = rail->slow_rounds < 2 && slowness ? 1 : 0.5;

	if (!slowness && rail_is_slow(rail) && ++rail->sound_rounds < SLOW_ROUNDS - 1)
		return;
	blend(&rail->per_s, part->per_s, weight);
	blend(&rail->share, part->share, weight);

	if (slowness && !rail->since_ns)
		rail->since_ns = speeds->round_start_ns;
	if (!slowness && rail->slow_rounds)
		rail->since_ns = 0;
	rail->slow_rounds = slowness ? MIN(rail->slow_rounds + 1, UINT16_MAX) : 0;
	rail->sound_rounds = 0;
	rail->slowness = slowness;
	rail->expected_per_s = (float)expected_per_s;
}

/* The sums are halved once a day, since floats could not take much more. */
static void fade(struct rail_speeds *speeds)
{
	speeds->ever_s /= 2;
	vec_each (rail, &speeds->by_handle) {
		struct burst_sums *ever = &rail->ever;

		rail->ever_busy_s /= 2;
		*ever = (struct burst_sums){ ever->bytes / 2,	    ever->busy_s / 2,
					     ever->full_s / 2,	    ever->full_bytes / 2,
					     ever->swing_bytes / 2, ever->peak_per_s };
	}
}

static void sum_up(struct rail_speeds *speeds, const struct round *round)
{
	double shares[MOST_RAILS], rates[MOST_RAILS];
	size_t with_rate = 0;

	if (speeds->ever_s > 86400)
		fade(speeds);
	speeds->ever_s += round->span_s;
	for (size_t i = 0; i < round->count; i++) {
		struct rail_speed *rail = round->parts[i].rail;

		burst_sums_add(&rail->ever, burst_sums_leading(rail->round));
		rail->ever_busy_s += (float)round->parts[i].time_s;
		shares[i] = MIN(rail->ever_busy_s / speeds->ever_s, 1);
		if (!isnan(burst_sums_rate(&rail->ever)))
			rates[with_rate++] = burst_sums_rate(&rail->ever);
	}
	speeds->busy_share = median_of(shares, round->count);
	speeds->busy_per_s = with_rate ? median_of(rates, with_rate) : 0;
}

void rail_speeds_set_resolved(struct rail_speeds *speeds, bool is_resolved)
{
	if (is_resolved == speeds->is_resolved)
		return;
	speeds->is_resolved = is_resolved;
	speeds->round_s = speeds->ever_s = speeds->busy_per_s = 0;
	vec_each (rail, &speeds->by_handle)
		*rail = (struct rail_speed){ rail->serial,
					     rail->before,
					     .share = rail->share,
					     .per_s = NAN,

					     .works = rail->works,
					     .has_worked = rail->has_worked,
					     .capacity_per_s = rail->capacity_per_s };
}

static void follow_load(struct rail_speeds *speeds)
{
	bool is_full = false;

	vec_each (rail, &speeds->by_handle) {
		rail->load = MAX(rail->round[0].bytes, rail->round[1].bytes) /
			     (float)speeds->round_s / rail->link_per_s;
		is_full |= rail->link_per_s > 0 && rail->load >= LINK_FULL_FROM;
	}
	speeds->full_rounds = is_full ? MIN(speeds->full_rounds + 1, SLOW_ROUNDS) : 0;
}

void rail_speeds_end_round(struct rail_speeds *speeds, int64_t now_ns)
{
	struct round round = { .span_s = speeds->round_s };
	enum slowness verdicts[MOST_RAILS];
	double expected_per_s[MOST_RAILS];

	if (!speeds->has_other_traffic)
		gather(speeds, &round);
	speeds->has_other_traffic = false;
	follow_load(speeds);
	for (size_t i = 0; i < round.count; i++)
		verdicts[i] = speeds->is_resolved
				      ? judge(&round, &round.parts[i], &expected_per_s[i])
				      : SLOW_NOT;
	vec_each (rail, &speeds->by_handle)
		rail->works &= !round.count;
	for (size_t i = 0; i < round.count; i++) {
		struct rail_speed *rail = round.parts[i].rail;

		rail->works = rail->has_worked = true;
		take_verdict(speeds, &round.parts[i], verdicts[i],
			     verdicts[i] ? expected_per_s[i] : 0);
		if (!rail->slow_rounds)
			learn(&round, &round.parts[i]);
		if (rail->slow_rounds > 1)
			speeds->slow_ns = now_ns;
	}
	speeds->have_slowed_job &= !round.count || speeds->slow_ns == now_ns;
	if (round.count)
		sum_up(speeds, &round);
	vec_each (rail, &speeds->by_handle) {
		memset(rail->round, 0, sizeof(rail->round));
		rail->slow_rounds = rail->works ? rail->slow_rounds : 0;
	}
	speeds->round_s = 0;
	speeds->round_start_ns = now_ns;
}

double rail_speeds_least_share(const struct rail_speeds *speeds)
{
	double least = INFINITY;

	vec_each (rail, &speeds->by_handle) {
		if (rail->works && (!rail->baseline_rounds || isnan(rail->per_s)))
			return UNKNOWN;
		if (rail->works)
			least = MIN(least, rail->per_s / rail->baseline_per_s);
	}
	return speeds->is_resolved && isfinite(least) ? least : UNKNOWN;
}

const struct rail_speed *rail_speed_of(const struct rail_speeds *speeds,
				       const struct entity_sample *port)
{
	return port->handle < speeds->by_handle.count &&
			       speeds->by_handle.items[port->handle].serial == port->serial
		       ? &speeds->by_handle.items[port->handle]
		       : NULL;
}
