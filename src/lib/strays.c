#include "lib/span_totals.h"
#include "model/mean_rate.h"

/* In a shorter span, a single stray packet is a rate of many Gb/s. */
#define SHORTEST_TIMED_NS (10 * NS_PER_US)

/* What moves at the pace of another change, in the time by which the reads may miss the span. */
static double strays_at_pace(const struct port_amounts *port, int direction, int64_t duration_ns,
			     const struct port_amounts *pace)
{
	int64_t missed_ns = MAX(port->longest_ns[direction] - duration_ns,
				duration_ns - port->shortest_ns[direction]);

	return pace->amounts[direction] * (double)missed_ns / (double)pace->shortest_ns[direction];
}

bool strays_assume_steady(port_amounts_list *change, int64_t duration_ns)
{
	bool is_worth_a_read = false;

	vec_each (port, change) {
		for (int direction = 0; direction < 2; direction++) {
			double bytes = port->amounts[direction];

			port->strays[direction] = bytes;
			if (duration_ns < SHORTEST_TIMED_NS || port->shortest_ns[direction] <= 0)
				continue;
			port->strays[direction] =
				strays_at_pace(port, direction, duration_ns, port);
			is_worth_a_read |=
				isnan(amounts_port_gbps(port, direction, duration_ns)) &&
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

		for (int direction = 0; after && direction < 2; direction++)
			if (port->amounts[direction] > 0 && after->shortest_ns[direction] > 0 &&
			    !isnan(after->amounts[direction]))
				port->strays[direction] =
					strays_at_pace(port, direction, duration_ns, after);
	}
}
