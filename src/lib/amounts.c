#include "lib/amounts.h"
#include "model/mean_rate.h"

void amounts_clear(port_amounts_list *list)
{
	vec_each (port, list)
		entity_unref(port->entity);
	list->count = 0;
}

void amounts_free(port_amounts_list *list)
{
	amounts_clear(list);
	vec_free(list);
}

int amounts_push(port_amounts_list *to, struct port_amounts port)
{
	if (vec_push(to, port))
		return -ENOMEM;
	entity_ref(port.entity);
	return 0;
}

static bool is_in_total(const struct entity_sample *port)
{
	bool has_none = port_is_down(port) || (port->entity->flags & PORT_REFUSES_PMA) ||
			(!port->bytes_source && !port->stale);

	return port_counts_in_totals(port->entity) &&
	       (port->flows[FLOW_TX_BYTES].known || !has_none);
}

struct port_amounts amounts_of_port(const struct entity_sample *port)
{
	struct port_amounts own = { port->entity, port->serial, .limit_gbps = port_limit_gbps(port),
				    .is_in_total = is_in_total(port),
				    .is_stepped = port->flows[FLOW_TX_BYTES].is_stepped };

	for (enum flow i = 0; i < FLOW_COUNT; i++) {
		own.amounts[i] = port->flows[i].known ? (double)port->flows[i].rise : UNKNOWN;
		own.gaps[i] = port->flows[i].gaps;
		own.read_ns[i] = port->flows[i].read_ns;
	}
	for (enum error_class i = 0; i < CLASS_COUNT; i++) {
		bool is_failing = port->failing_classes >> i & 1;

		own.classes |= (unsigned int)(port->class_known[i] || is_failing) << i;
		own.amounts[FLOW_COUNT + i] = port->class_known[i] && !is_failing && !port->stale
						      ? (double)port->class_rise[i]
						      : UNKNOWN;
		own.gaps[FLOW_COUNT + i] = port->class_gaps[i];
	}
	return own;
}

int amounts_snapshot(port_amounts_list *to, const struct sample *sample)
{
	amounts_clear(to);
	vec_each (port, &sample->ports)
		if (amounts_push(to, amounts_of_port(port)))
			return -ENOMEM;
	vec_each (port, to)
		port->asked_ns = sample->end_ns;
	return 0;
}

struct port_amounts *amounts_find(const port_amounts_list *list, uint64_t serial, size_t from)
{
	for (size_t i = 0; i < list->count; i++) {
		struct port_amounts *port = &list->items[(from + i) % list->count];

		if (port->serial == serial)
			return port;
	}
	return NULL;
}

int amounts_since(port_amounts_list *to, const port_amounts_list *before,
		  const struct sample *sample)
{
	int err = amounts_snapshot(to, sample);

	vec_each (now, to) {
		const struct port_amounts *then =
			amounts_find(before, now->serial, now - to->items);

		now->is_in_total |= then && then->is_in_total;
		now->classes |= then ? then->classes : 0;
		for (int i = 0; i < AMOUNT_COUNT; i++)
			now->amounts[i] -=
				!then || now->gaps[i] != then->gaps[i] ? UNKNOWN : then->amounts[i];
		for (int direction = 0; then && direction < 2; direction++) {
			now->shortest_ns[direction] = MIN(now->asked_ns, now->read_ns[direction]) -
						      then->read_ns[direction];
			now->longest_ns[direction] = now->read_ns[direction] - then->asked_ns;
		}
	}
	/* One that has gone took what it moved with it. */
	vec_each (then, before) {
		struct port_amounts gone = *then;

		array_each (amount, gone.amounts)
			*amount = UNKNOWN;
		if (!err && !amounts_find(to, then->serial, then - before->items))
			err = amounts_push(to, gone);
	}
	return err;
}

void amounts_allow_for_refresh(port_amounts_list *list, int64_t duration_ns)
{
	vec_each (port, list) {
		for (enum flow flow = 0; port->is_stepped && flow < FLOW_COUNT; flow++) {
			if (duration_ns < SHORTEST_STEPPED_NS)
				port->amounts[flow] = UNKNOWN;
			if (flow_is_bytes(flow))
				port->margins[flow] += port->amounts[flow] / seconds(duration_ns);
		}
	}
}

void amounts_forget_errors(port_amounts_list *list)
{
	vec_each (port, list)
		for (int i = FLOW_COUNT; i < AMOUNT_COUNT; i++)
			port->amounts[i] = UNKNOWN;
}

struct port_amounts amounts_total(const port_amounts_list *list)
{
	struct port_amounts total = { .entity = NULL };

	vec_each (port, list) {
		/* Most drivers lack some class, so each is summed over the ports that have it. */
		for (enum error_class i = 0; i < CLASS_COUNT; i++)
			if (port->classes >> i & 1)
				total.amounts[FLOW_COUNT + i] += port->amounts[FLOW_COUNT + i];
		total.classes |= port->classes;
		if (!port->is_in_total)
			continue;
		total.is_in_total = true;
		for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
			total.amounts[flow] += port->amounts[flow];
		for (int direction = 0; direction < 2; direction++)
			total.margins[direction] += port->margins[direction];
	}
	for (enum flow flow = 0; !total.is_in_total && flow < FLOW_COUNT; flow++)
		total.amounts[flow] = UNKNOWN;
	for (enum error_class i = 0; i < CLASS_COUNT; i++)
		if (!(total.classes >> i & 1))
			total.amounts[FLOW_COUNT + i] = UNKNOWN;
	return total;
}

double amounts_port_gbps(const struct port_amounts *port, int direction, int64_t duration_ns)
{
	return mean_gbps(port->amounts[direction], port->strays[direction], duration_ns,
			 port->limit_gbps);
}

double amounts_total_gbps(const port_amounts_list *list, int direction, int64_t duration_ns)
{
	double doubtful = 0, limit_gbps = 0;

	vec_each (port, list) {
		if (!port->is_in_total)
			continue;
		doubtful += fmax(
			port->strays[direction],
			bytes_over_limit(port->amounts[direction], duration_ns, port->limit_gbps));
		limit_gbps += port->limit_gbps;
	}
	return mean_gbps(amounts_total(list).amounts[direction], doubtful, duration_ns, limit_gbps);
}
