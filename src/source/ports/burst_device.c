#include "source/ports/burst_device.h"
#include "source/ports/flow_total.h"
#include "source/ports/port_reader.h"

/* No port moves 6.4 Tb/s, so such a leap is a reset. */
#define MOST_BYTES_PER_S 8e11

static bool has_fresh_bytes(const struct entity *entity)
{
	vec_each (index, &entity->flow_counters) {
		const struct counter *counter = &entity->counters.items[*index];

		if (role_is_bytes(counter->role))
			return !(counter->flags & (COUNTER_STEPPED | COUNTER_CACHED));
	}
	return false;
}

static bool port_suits(const struct device_port *port)
{
	return port->described && !(port->described->traits & TRAIT_ECHO) &&
	       has_fresh_bytes(port->described);
}

bool burst_device_suits(const struct device *device)
{
	vec_each (port, &device->ports)
		if (port_suits(port) && port->state != STATE_DOWN)
			return !device->is_netdev && !device->ailing;
	return false;
}

struct burst_device *burst_device_new(const struct device *device)
{
	struct burst_device *own = calloc(1, sizeof(*own));

	if (!own)
		return NULL;
	own->twin = device_twin(device, port_suits);
	own->ports = calloc(device->ports.count, sizeof(*own->ports));
	if (!own->twin || !own->ports) {
		burst_device_free(own);
		return NULL;
	}
	own->twin->traffic_only = own->twin->bytes_only = true;
	own->twin->fd_allowance = MIN(device->fd_allowance, 2 * own->twin->ports.count);
	return own;
}

void burst_device_free(struct burst_device *own)
{
	for (size_t i = 0; own->twin && own->ports && i < own->twin->ports.count; i++)
		burst_meter_free(&own->ports[i].meter);
	if (own->twin)
		own->twin->task.free(&own->twin->task);
	free(own->ports);
	free(own);
}

void burst_device_read(struct burst_device *own, struct reader *reader, const struct pass *pass)
{
	own->twin->pass = *pass;
	own->twin->task.run(&own->twin->task, reader);
}

static void take_port(struct burst_port *own, const struct device_port *port)
{
	struct flow_total totals[2];

	if (!port->entity ||
	    !flow_total_read(port->entity, FLOW_TX_BYTES, &port->readings, totals) ||
	    !flow_total_read(port->entity, FLOW_RX_BYTES, &port->readings, totals + 1))
		return;
	for (int direction = 0; direction < 2; direction++) {
		double span_s = seconds(totals[direction].time_ns - own->totals.time_ns[direction]);

		/* A wrap looks the same, and costs one read. */
		own->totals.gaps +=
			totals[direction].set != own->sets[direction] ||
			(double)(totals[direction].value - own->totals.bytes[direction]) >
				MOST_BYTES_PER_S * span_s;
		own->sets[direction] = totals[direction].set;
		own->totals.bytes[direction] = totals[direction].value;
		own->totals.time_ns[direction] = totals[direction].time_ns;
	}
	burst_meter_add(&own->meter, &own->totals);
}

void burst_device_take(struct burst_device *own)
{
	for (size_t i = 0; i < own->twin->ports.count; i++) {
		take_port(&own->ports[i], &own->twin->ports.items[i]);
		own->twin->ports.items[i].readings.count = 0;
	}
}
