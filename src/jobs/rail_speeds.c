#include "jobs/rail_speeds.h"
#include "health/rules.h"
#include "util/median.h"

#define MOST_RAILS 64
#define WORKS_FROM 0.1 /* of the busiest rail's bytes */

/*
 * A rail that is the limit moves about the others' bytes, in both directions as they do, and takes
 * longer over them. That tells it from a rail with a smaller share, and from one that serves
 * storage.
 */
#define LONGER_FROM 1.15
#define LEAST_BYTES 0.5
#define MOST_BYTES 1.3
#define MOST_BYTES_IN_STEPS 2.5
#define SAME_BALANCE 0.15
#define LEAST_BALANCE 0.15
#define NEVER_RESTS_FROM 0.97 /* and then its bytes must be the same as theirs */
#define SAME_BYTES 0.15

#define AS_BASELINE_FROM 0.9
#define LONGER_STEPS_FROM 1.04
#define SAME_SHARE 0.2
#define LEAST_BASELINE_ROUNDS 2
#define MOST_BASELINE_ROUNDS 50
#define SOUND_AFTER_ROUNDS 2
#define LONGEST_MEMORY_S 86400.0

/* Below this share of the link, a burst may be many shorter ones, whose gaps a slow GPU widens. */
#define LINK_BOUND_FROM 0.5

/* A rail's part in the round. */
struct part {
	struct rail_speed *rail;
	double bytes, share, balance; /* the last is the share that was sent */
	double per_s;		      /* or UNKNOWN */
	double least_per_s, time_s;   /* where it is unknown, these are bounds */
};

struct round {
	struct part parts[MOST_RAILS];
	size_t count;
	double span_s;
	struct round_facts facts;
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
	struct rail_speed *rail;

	while (speeds->by_handle.count <= port->handle)
		if (vec_push(&speeds->by_handle, (struct rail_speed){ .serial = 0 }))
			return NULL;
	rail = &speeds->by_handle.items[port->handle];
	if (rail->serial != port->serial)
		*rail = (struct rail_speed){ port->serial, rail_totals_of(port), .share = NAN,
					     .baseline_step_s = NAN, .per_s = NAN };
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

int rail_speeds_add(struct rail_speeds *speeds, const struct entity_sample *port,
		    const struct bursts *bursts, int64_t start_ns)
{
	double per_s = burst_sums_rate(burst_sums_leading(bursts->directions));
	bool is_new = !rail_speed_of(speeds, port);
	struct rail_speed *rail = rail_speeds_place(speeds, port);

	if (!rail)
		return -ENOMEM;
	for (int direction = 0; is_new && direction < 2; direction++)
		rail->before.bytes[direction] -= bursts->directions[direction].bytes;
	rail->capacity_per_s =
		fmaxf(rail->capacity_per_s, (float)(port_capacity_gbps(port) * 1e9 / 8));
	for (int direction = 0; direction < 2; direction++)
		burst_sums_add(&rail->round[direction], &bursts->directions[direction]);
	if (rail->slow_rounds || isnan(per_s))
		return 0;
	if (per_s >= rules[RULE_SLOW_RAIL].ratio * rail->baseline_per_s)
		rail->since_ns = 0;
	else if (!rail->since_ns)
		rail->since_ns = start_ns;
	return 0;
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

		if (!(bytes_of(rail) > WORKS_FROM * most) || !(sums->busy_s > 0) ||
		    round->count == MOST_RAILS)
			continue;
		round->parts[round->count++] = (struct part){ rail,
							      bytes_of(rail),
							      bytes_of(rail) / all,
							      rail->round[0].bytes / bytes_of(rail),
							      burst_sums_rate(sums),
							      sums->bytes / burst_sums_time(sums),
							      burst_sums_time(sums) };
	}
}

static double against_baseline(const struct part *part)
{
	return part->rail->baseline_rounds >= LEAST_BASELINE_ROUNDS
		       ? part->per_s / part->rail->baseline_per_s
		       : UNKNOWN;
}

/* Of the others. */
struct typical {
	double per_s, time_s, balance, against_baseline;
	double least_bytes, most_bytes;
};

static struct typical typical_beside(const struct round *round, const struct part *own)
{
	double per_s[MOST_RAILS], time_s[MOST_RAILS], balance[MOST_RAILS], usual[MOST_RAILS];
	struct typical typical = { .least_bytes = INFINITY };
	size_t count = 0, with_baseline = 0;

	for (const struct part *part = round->parts; part < round->parts + round->count; part++) {
		if (part == own)
			continue;
		per_s[count] = part->least_per_s;
		time_s[count] = part->time_s;
		balance[count++] = part->balance;
		if (!isnan(against_baseline(part)))
			usual[with_baseline++] = against_baseline(part);
		typical.least_bytes = MIN(typical.least_bytes, part->bytes);
		typical.most_bytes = MAX(typical.most_bytes, part->bytes);
	}
	typical.per_s = median_of(per_s, count);
	typical.time_s = median_of(time_s, count);
	typical.balance = median_of(balance, count);
	typical.against_baseline = median_of(usual, with_baseline);
	return typical;
}

static bool is_slow_beside_others(const struct round *round, const struct part *part,
				  const struct typical *others)
{
	return part->per_s <= rules[RULE_SLOW_RAIL].ratio * others->per_s &&
	       part->time_s >= LONGER_FROM * others->time_s &&
	       part->bytes >= LEAST_BYTES * others->least_bytes &&
	       part->bytes <= (round->facts.is_stepping ? MOST_BYTES_IN_STEPS : MOST_BYTES) *
				      others->most_bytes &&
	       fabs(part->balance - others->balance) <= SAME_BALANCE &&
	       (part->time_s < NEVER_RESTS_FROM * round->span_s ||
		(part->bytes >= (1 - SAME_BYTES) * others->least_bytes &&
		 part->bytes <= (1 + SAME_BYTES) * others->most_bytes));
}

static enum slowness judge(const struct round *round, const struct part *part,
			   double *expected_per_s)
{
	const struct rail_speed *rail = part->rail;
	struct typical others = typical_beside(round, part);

	*expected_per_s = others.per_s;
	/* A checkpoint goes one way. */
	if (!round->facts.is_stepping && fabs(part->balance - 0.5) > 0.5 - LEAST_BALANCE)
		return SLOW_NOT;
	/* A steady stream fills the gaps, which lowers the busy rate and leaves the bursts as fast.
	 */
	if (part->time_s >= NEVER_RESTS_FROM * round->span_s &&
	    burst_sums_leading(rail->round)->peak_per_s >=
		    AS_BASELINE_FROM * fmax(others.per_s, rail->baseline_per_s))
		return SLOW_NOT;
	if (is_slow_beside_others(round, part, &others))
		return SLOW_BESIDE_OTHERS;
	*expected_per_s = rail->baseline_per_s;
	if (!(against_baseline(part) <= rules[RULE_SLOW_RAIL].ratio) ||
	    fabs(part->share / rail->baseline_share - 1) > SAME_SHARE)
		return SLOW_NOT;
	if (others.against_baseline >= AS_BASELINE_FROM)
		return SLOW_BESIDE_PAST;
	if (!round->facts.is_stepping ||
	    !(round->facts.steps_are_longer ||
	      round->facts.step_s >= LONGER_STEPS_FROM * rail->baseline_step_s) ||
	    !(rail->baseline_per_s >= LINK_BOUND_FROM * rail->capacity_per_s))
		return SLOW_NOT;
	return round->count > 1 ? SLOW_WITH_ALL : SLOW_BESIDE_PAST;
}

static void blend(float *mean, double value, double weight)
{
	*mean = (float)(isnan(*mean) ? value : *mean + (value - *mean) * weight);
}

static void learn(const struct round *round, const struct part *part)
{
	struct rail_speed *rail = part->rail;

	/* A rail that has slowed a little must not pass for usual, while the same steps go on. */
	if (isnan(part->per_s) ||
	    (round->facts.is_stepping && against_baseline(part) < AS_BASELINE_FROM) ||
	    (!round->facts.is_stepping && fabs(part->balance - 0.5) > 0.5 - LEAST_BALANCE))
		return;
	rail->baseline_rounds = MIN(rail->baseline_rounds + 1, MOST_BASELINE_ROUNDS);
	blend(&rail->baseline_per_s, part->per_s, 1.0 / rail->baseline_rounds);
	blend(&rail->baseline_share, part->share, 1.0 / rail->baseline_rounds);
	if (!isnan(round->facts.step_s))
		blend(&rail->baseline_step_s, round->facts.step_s, 1.0 / rail->baseline_rounds);
}

static void take_verdict(const struct rail_speeds *speeds, const struct part *part,
			 enum slowness slowness, double expected_per_s)
{
	struct rail_speed *rail = part->rail;
	/* The first round of a change holds some of what went before. */
	double weight = rail->slow_rounds < 2 && slowness ? 1 : 0.5;

	if (!slowness && rail_is_slow(rail) && ++rail->sound_rounds < SOUND_AFTER_ROUNDS)
		return;
	blend(&rail->per_s, part->per_s, weight);
	blend(&rail->share, part->share, weight);
	for (int direction = 0; direction < 2; direction++)
		blend(&rail->roughness[direction],
		      rail->round[direction].swing_bytes / MAX(rail->round[direction].bytes, 1),
		      weight);
	if (slowness && !rail->since_ns)
		rail->since_ns = speeds->round_start_ns;
	if (!slowness && rail->slow_rounds)
		rail->since_ns = 0;
	rail->slow_rounds = slowness ? MIN(rail->slow_rounds + 1, UINT16_MAX) : 0;
	rail->sound_rounds = 0;
	rail->slowness = slowness;
	rail->expected_per_s = (float)expected_per_s;
}

/* Floats could not take much more. */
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

	if (speeds->ever_s > LONGEST_MEMORY_S)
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
					     .baseline_step_s = NAN,
					     .works = rail->works,
					     .has_worked = rail->has_worked };
}

void rail_speeds_end_round(struct rail_speeds *speeds, struct round_facts facts, int64_t now_ns)
{
	struct round round = { .span_s = speeds->round_s, .facts = facts };
	enum slowness verdicts[MOST_RAILS];
	double expected_per_s[MOST_RAILS];

	gather(speeds, &round);
	for (size_t i = 0; i < round.count; i++)
		verdicts[i] = judge(&round, &round.parts[i], &expected_per_s[i]);
	vec_each (rail, &speeds->by_handle)
		rail->works &= !round.count;
	for (size_t i = 0; i < round.count; i++) {
		round.parts[i].rail->works = round.parts[i].rail->has_worked = true;
		take_verdict(speeds, &round.parts[i], verdicts[i], expected_per_s[i]);
		if (!round.parts[i].rail->slow_rounds)
			learn(&round, &round.parts[i]);
	}
	if (round.count)
		sum_up(speeds, &round);
	vec_each (rail, &speeds->by_handle) {
		memset(rail->round, 0, sizeof(rail->round));
		rail->slow_rounds = rail->works ? rail->slow_rounds : 0;
		speeds->slow_ns = rail->slow_rounds > 1 ? now_ns : speeds->slow_ns;
	}
	speeds->round_s = 0;
	speeds->round_start_ns = now_ns;
}

double rail_speeds_least_share(const struct rail_speeds *speeds)
{
	double least = UNKNOWN;

	vec_each (rail, &speeds->by_handle)
		if (rail->works && rail->baseline_rounds)
			least = fmin(least, rail->per_s / rail->baseline_per_s);
	return least;
}

const struct rail_speed *rail_speed_of(const struct rail_speeds *speeds,
				       const struct entity_sample *port)
{
	return port->handle < speeds->by_handle.count &&
			       speeds->by_handle.items[port->handle].serial == port->serial
		       ? &speeds->by_handle.items[port->handle]
		       : NULL;
}
