/*
 * The traffic of all rails is added up in slots, as finely as it was read. A rail without bursts,
 * such as one whose counters move once a second, adds its bytes to all slots alike.
 */
#include "jobs/job_traffic.h"
#include "model/figures.h"
#include "util/text.h"

bool workload_uses(const struct sample *sample, const struct entity_sample *port)
{
	if (port->role == PORT_ROLE_RAIL || !port_counts_in_totals(port->entity))
		return port->role == PORT_ROLE_RAIL;
	vec_each (other, &sample->ports)
		if (other->role == PORT_ROLE_RAIL)
			return false;
	return port->role != PORT_ROLE_FABRIC_MANAGER && port->role != PORT_ROLE_REPRESENTOR;
}

static double bytes_in(const struct sample *sample, const struct entity_sample *entity,
		       int direction)
{
	return entity->flows[byte_flows[direction]].per_s * sample_interval_s(sample);
}

static double known_bytes_in(const struct sample *sample, const struct entity_sample *entity)
{
	return fmax(bytes_in(sample, entity, 0) + bytes_in(sample, entity, 1), 0);
}

int traffic_count_sample(struct workload *workload, const struct sample *sample)
{
	vec_each (netdev, &sample->netdevs)
		for (int direction = 0; direction < 2; direction++)
			workload->net_bytes[direction] +=
				fmax(bytes_in(sample, netdev, direction), 0);
	vec_each (port, &sample->ports) {
		struct rail_speed *rail;

		if (!workload_uses(sample, port)) {
			workload->aside_bytes += known_bytes_in(sample, port);
			continue;
		}
		rail = rail_speeds_place(&workload->rails, port);
		if (!rail)
			return -ENOMEM;
		for (int direction = 0; !sample->baseline && direction < 2; direction++)
			rail->window_bytes[direction] += (float)bytes_in(sample, port, direction);
		/*
		 * An InfiniBand port counts its netdev's bytes among its own, and a RoCE port does
		 * not.
		 */
		rail->recent_bytes += (float)known_bytes_in(sample, port);
		vec_each (netdev, &sample->netdevs)
			if (!(port->entity->traits & TRAIT_ETHERNET) &&
			    text_same(port->entity->text[PORT_NETDEV],
				      netdev->entity->text[PORT_DEVICE]))
				rail->recent_ip_bytes += (float)known_bytes_in(sample, netdev);
	}
	return 0;
}

/* A window in which the bytes moved evenly, as far as can be told. */
static struct bursts level_bursts(double sent, double received, double window_s)
{
	return (struct bursts){ .directions = { { (float)sent, (float)window_s },
						{ (float)received, (float)window_s } },
				.bytes = (float)(sent + received),
				.slots = 1,
				.shape = { 1 } };
}

static void add_shape(struct traffic *traffic, const struct bursts *bursts)
{
	int slots = traffic->slot_count;
	double levels = 0;

	for (int slot = 0; slot < bursts->slots; slot++)
		levels += bursts->shape[slot];
	for (int slot = 0; levels > 0 && slot < bursts->slots; slot++) {
		int first = slot * slots / bursts->slots,
		    end = MAX((slot + 1) * slots / bursts->slots, first + 1);

		for (int to = first; to < end; to++)
			traffic->slots[to] +=
				bursts->bytes * bursts->shape[slot] / levels / (end - first);
	}
	for (int direction = 0; direction < 2; direction++)
		traffic->bytes[direction] += bursts->directions[direction].bytes;
	traffic->period_s = MAX(traffic->period_s, bursts->period_s);
}

static void add_rail(struct workload *workload, const struct entity_sample *port,
		     const struct port_bursts *own, struct traffic *traffic)
{
	struct rail_speed *rail = &workload->rails.by_handle.items[port->handle];
	struct bursts level =
		level_bursts(rail->window_bytes[0], rail->window_bytes[1], workload->window_s);
	const struct bursts *bursts = own && own->known ? &own->window : &level;
	double chatter_per_s = CHATTER_SHARE * fmax(port_capacity_gbps(port), 1) * 1e9 / 8;
	bool is_ip = rail->recent_ip_bytes > rail->recent_bytes / UNLIKE_FROM;

	rail->window_bytes[0] = rail->window_bytes[1] = 0;
	rail->recent_bytes *= (float)exp(-workload->window_s / NEAR_S);
	rail->recent_ip_bytes *= (float)exp(-workload->window_s / NEAR_S);
	if (isnan(bursts->bytes)) {
		traffic->has_unknown |= rail->works && !port_is_down(port);
		return;
	}
	traffic->rails++;
	traffic->chatter_per_s += chatter_per_s;
	if (is_ip)
		return;
	add_shape(traffic, bursts);
	traffic->moving_rails += bursts->bytes > chatter_per_s * workload->window_s;
	rail_speed_add(rail, port, bursts, workload->now_ns - (int64_t)(workload->window_s * 1e9));
}

struct traffic traffic_gather(struct workload *workload, const struct model *model,
			      const struct sample *sample)
{
	struct traffic traffic = { .slot_count = 1 };

	vec_each (port, &sample->ports) {
		const struct port_bursts *own = model->by_handle.items[port->handle]->bursts;

		if (own && own->known && workload_uses(sample, port))
			traffic.slot_count = MAX(traffic.slot_count, own->window.slots);
	}
	vec_each (port, &sample->ports)
		if (workload_uses(sample, port))
			add_rail(workload, port, model->by_handle.items[port->handle]->bursts,
				 &traffic);
	traffic.aside_per_s =
		(workload->net_bytes[0] + workload->net_bytes[1] + workload->aside_bytes) /
		workload->window_s;
	return traffic;
}

double traffic_rate(const struct workload *workload, const struct traffic *traffic)
{
	return (traffic->bytes[0] + traffic->bytes[1]) / workload->window_s;
}

bool traffic_choose_network(struct workload *workload, struct traffic *traffic)
{
	const double *net = workload->net_bytes;
	struct bursts level = level_bursts(net[0], net[1], workload->window_s);

	if (traffic_rate(workload, traffic) >
	    MAX(traffic->chatter_per_s, MINOR_BELOW * workload->mean_per_s))
		return !workload->is_over_tcp;
	workload->is_over_tcp |= !workload_has_run(workload) &&
				 MIN(net[0], net[1]) >= BULK_BYTES_PER_S / 2 * workload->window_s;
	if (workload->is_over_tcp) {
		*traffic = (struct traffic){ .slot_count = 1,
					     .rails = 1,
					     .moving_rails = 1,
					     .chatter_per_s = MINOR_BELOW * BULK_BYTES_PER_S };
		add_shape(traffic, &level);
	}
	return true;
}
