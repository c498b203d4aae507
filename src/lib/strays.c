#include "lib/strays.h"
#include "model/mean_rate.h"

/* In a shorter span, a single stray packet is a rate of many Gb/s. */
#define SHORTEST_TIMED_NS (10 * NS_PER_US)

/* What moves at the pace of another change, in the time by which the reads may miss the span. */
static double strays_at_pace(const struct port_amounts *port, int way, int64_t duration_ns,
			     const struct port_amounts *pace)
{
	int64_t missed_ns =
		MAX(port->longest_ns[way] - duration_ns, duration_ns - port->shortest_ns[way]);

	return pace->amounts[way] * (double)missed_ns / (double)pace->shortest_ns[way];
}

bool strays_assume_steady(port_amounts_list *change, int64_t duration_ns)
{
	bool is_worth_a_read = false;

	vec_each (port, change) {
		for (int way = 0; way < 2; way++) {
			double bytes = port->amounts[way];

			port->strays[way] = bytes;
			if (duration_ns < SHORTEST_TIMED_NS || port->shortest_ns[way] <= 0)
				continue;
			port->strays[way] = strays_at_pace(port, way, duration_ns, port);
			is_worth_a_read |=
				isnan(amounts_port_gbps(port, way, duration_ns)) &&
				!isnan(mean_gbps(bytes, 0, duration_ns, port->limit_gbps));
		}
	}
	return is_worth_a_read;
}

void strays_follow_aftermath(port_amounts_list *change, int64_t duration_ns,
			     const port_amounts_list *aftermath)
{
	vec_each (port, change) {
		const struct port_amounts *after =
			amounts_find(aftermath, port->serial, port - change->items);

		for (int way = 0; after && way < 2; way++)
			if (port->amounts[way] > 0 && after->shortest_ns[way] > 0 &&
			    !isnan(after->amounts[way]))
				port->strays[way] = strays_at_pace(port, way, duration_ns, after);
	}
}
