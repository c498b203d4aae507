#include "source/qps/port_packets.h"
#include "source/ports/flow_total.h"
#include "source/ports/port_reader.h"
#include "util/clock.h"

int port_packets_open(struct port_packets *counter, const struct device *device)
{
	counter->total = counter->per_s = UNKNOWN;
	counter->ports = calloc(device->ports.count + 1, sizeof(*counter->ports));
	counter->device = device_twin(device, NULL);
	if (!counter->ports || !counter->device)
		return -ENOMEM;
	counter->device->traffic_only = true;
	return 0;
}

void port_packets_close(struct port_packets *counter)
{
	for (size_t i = 0; counter->device && counter->ports && i < counter->device->ports.count;
	     i++)
		entity_unref(counter->ports[i].entity);
	if (counter->device)
		counter->device->task.free(&counter->device->task);
	free(counter->ports);
}

bool port_packets_count(struct counted_port *port, struct entity *entity, const readings *taken)
{
	uint64_t totals[2], rise = 0;
	bool whole = port->entity == entity;
	size_t sets[2];

	for (int direction = 0; direction < 2; direction++) {
		struct flow_total total;

		port->count.known = flow_total_read(entity, packet_flows[direction], taken, &total);
		if (!port->count.known)
			return true;
		sets[direction] = total.set;
		totals[direction] = total.value;
		/* A wrap is too rare to be worth telling from a reset. */
		whole &= sets[direction] == port->sets[direction] &&
			 totals[direction] >= port->totals[direction];
		rise += totals[direction] - port->totals[direction];
	}
	port->count.packets += whole ? rise : 0;
	port->count.gaps += !whole;
	entity_hold(&port->entity, entity);
	memcpy(port->sets, sets, sizeof(sets));
	memcpy(port->totals, totals, sizeof(totals));
	return whole;
}

bool port_packets_read(struct port_packets *counter, struct reader *reader)
{
	struct device *device = counter->device;
	double total = 0;
	int64_t now_ns;
	bool whole = true;

	device->pass = (struct pass){ .now_ns = clock_now_ns(),
				      .interval_ns = NS_PER_S,
				      .everything = true };
	device->task.run(&device->task, reader);
	now_ns = clock_now_ns();
	for (size_t i = 0; i < device->ports.count; i++) {
		struct device_port *port = &device->ports.items[i];
		struct entity *entity = port->entity ? port->entity : port->shown;
		struct packet_count *count = &counter->ports[i].count;

		whole &= port_packets_count(&counter->ports[i], entity, &port->readings);
		count->time_ns = now_ns;
		port->readings.count = 0;
		if (!(entity->traits & TRAIT_ECHO))
			total += count->known ? (double)count->packets : UNKNOWN;
	}
	counter->per_s =
		whole ? (total - counter->total) / seconds(now_ns - counter->read_ns) : UNKNOWN;
	counter->total = total;
	counter->read_ns = now_ns;
	return whole;
}
