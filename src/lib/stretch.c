#include "lib/span_totals.h"

/* How many samples are searched for a good read. */
#define FARTHEST 64

/* One flow of one port, through the samples that are held. */
struct series {
	const struct sample_buffer *samples;
	uint64_t serial;
	enum flow flow;
};

/* Its rise at a moment: the best guess, and the reads on either side. */
struct point {
	double rise, low, high;
	uint32_t gaps;
};

/* The first sample that ends at that moment or later; or else their count. */
static size_t index_at(const struct sample_buffer *samples, int64_t ns)
{
	size_t low = 0, high = sample_buffer_held(samples);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (sample_buffer_at(samples, middle)->end_ns < ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool stretch_is_sampled(const struct sample_buffer *samples, int64_t to_ns)
{
	return index_at(samples, to_ns) < sample_buffer_held(samples);
}

/* The nearest good read at or before a moment, or with a direction of 1 after it; or NULL. */
static const struct flow_value *read_near(const struct series *series, int64_t ns, int direction)
{
	size_t held = sample_buffer_held(series->samples), at = index_at(series->samples, ns);

	/* A read comes a little after the end of its sample. */
	at = direction < 0 ? MIN(at, held - 1) : at - MIN(at, 2);
	for (int tried = 0; at < held && tried < FARTHEST; tried++, at += direction) {
		const struct entity_sample *port =
			sample_find_port(sample_buffer_at(series->samples, at), series->serial);
		const struct flow_value *read = port ? &port->flows[series->flow] : NULL;

		if (read && read->known && (read->read_ns > ns) == (direction > 0))
			return read;
	}
	return NULL;
}

static double rate_between(const struct flow_value *before, const struct flow_value *after)
{
	return before && after && before->gaps == after->gaps
		       ? (double)(after->rise - before->rise) /
				 (double)(after->read_ns - before->read_ns)
		       : UNKNOWN;
}

/*
 * Traffic comes in bursts. Where the rate between two reads lies between the one before and the one
 * after, it is taken to have changed once, from the one to the other.
 */
static double rise_until(const struct series *series, const struct flow_value *before,
			 const struct flow_value *after, int64_t ns)
{
	double earlier = rate_between(read_near(series, before->read_ns - 1, -1), before);
	double later = rate_between(after, read_near(series, after->read_ns, 1));
	double mean = rate_between(before, after), spent = (double)(ns - before->read_ns);
	double change =
		(double)(after->read_ns - before->read_ns) * (mean - later) / (earlier - later);

	if (!(mean > MIN(earlier, later) && mean < MAX(earlier, later)) || isnan(change))
		return mean * spent;
	return earlier * MIN(spent, change) + later * MAX(spent - change, 0);
}

static struct point point_at(const struct series *series, int64_t ns)
{
	const struct flow_value *before = read_near(series, ns, -1),
				*after = read_near(series, ns, 1);

	if (isnan(rate_between(before, after)))
		return (struct point){ UNKNOWN, UNKNOWN, UNKNOWN };
	return (struct point){ (double)before->rise + rise_until(series, before, after, ns),
			       (double)before->rise, (double)after->rise, before->gaps };
}

static struct port_amounts amounts_between(const struct sample_buffer *samples,
					   const struct entity_sample *port, int64_t from_ns,
					   int64_t to_ns)
{
	struct port_amounts own = amounts_of_port(port);

	for (enum flow flow = 0; flow < FLOW_COUNT; flow++) {
		struct series series = { samples, port->serial, flow };
		struct point from = point_at(&series, from_ns), to = point_at(&series, to_ns);
		double amount = from.gaps == to.gaps ? to.rise - from.rise : UNKNOWN;

		own.amounts[flow] = amount;
		if (flow_is_bytes(flow))
			own.margins[flow] = MAX(to.high - from.low - amount,
						amount - MAX(to.low - from.high, 0));
	}
	return own;
}

int stretch_amounts(const struct sample_buffer *samples, int64_t from_ns, int64_t to_ns,
		    port_amounts_list *out)
{
	const int64_t ends_ns[] = { from_ns, to_ns };
	size_t held = sample_buffer_held(samples);

	amounts_clear(out);
	for (size_t end = 0; held && end < 2; end++) {
		size_t at = index_at(samples, ends_ns[end]);
		const struct sample *sample = sample_buffer_at(samples, MIN(at, held - 1));

		vec_each (port, &sample->ports)
			if (!amounts_find(out, port->serial, port - sample->ports.items) &&
			    amounts_push(out, amounts_between(samples, port, from_ns, to_ns)))
				return -ENOMEM;
	}
	amounts_forget_errors(out);
	amounts_allow_for_refresh(out, to_ns - from_ns);
	return 0;
}
