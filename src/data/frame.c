#include "data/frame.h"

void frame_clear(struct frame *frame)
{
	vec_each (port, &frame->ports)
		entity_unref(port->entity);
	frame->ports.count = 0;
	frame->readings.count = frame->bursts.count = frame->ranks.all.count = 0;
	qp_snapshots_clear(&frame->qp_snapshots);
	strings_free(&frame->unbound);
	entity_unref(frame->description);
	*frame = (struct frame){ .ports = frame->ports,
				 .readings = frame->readings,
				 .bursts = frame->bursts,
				 .qp_snapshots = frame->qp_snapshots,
				 .ranks.all = frame->ranks.all };
}

void frame_free(struct frame *frame)
{
	frame_clear(frame);
	vec_free(&frame->ports);
	vec_free(&frame->readings);
	vec_free(&frame->bursts);
	vec_free(&frame->qp_snapshots);
	vec_free(&frame->ranks.all);
}

int frame_add_port(struct frame *frame, struct entity *entity, bool stale)
{
	struct frame_port port = { entity, frame->readings.count, 0, stale };

	if (vec_push(&frame->ports, port))
		return -ENOMEM;
	entity_ref(entity);
	return 0;
}

int frame_add_readings(struct frame *frame, const struct reading *items, size_t count)
{
	if (vec_append(&frame->readings, items, count))
		return -ENOMEM;
	frame->ports.items[frame->ports.count - 1].reading_count += count;
	return 0;
}

int frame_add_bursts(struct frame *frame, struct frame_port *port, const struct bursts *bursts)
{
	if (vec_push(&frame->bursts, *bursts))
		return -ENOMEM;
	port->bursts = (uint32_t)frame->bursts.count;
	return 0;
}

const char *host_source_name(const struct host *host)
{
	if (host->demo)
		return "demo";
	return host->replayed ? "replay" : "live";
}
