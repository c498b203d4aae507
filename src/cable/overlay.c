#include "cable/overlay.h"
#include "counters/counters.h"
#include "util/text.h"

static unsigned int flags_of(const struct entity *base, const struct additions *more)
{
	return (base->flags & ~more->cleared_flags) | more->flags;
}

static bool is_current(const struct overlay *overlay, const struct entity *base,
		       const struct additions *more)
{
	const struct entity *shown = overlay->shown;

	if (overlay->base != base || shown->flags != flags_of(base, more) ||
	    shown->counters.count !=
		    base->counters.count + (more->counters ? more->counters->count : 0))
		return false;
	for (enum fact fact = FACT_NEIGHBOR; fact <= FACT_NEIGHBOR_PROBLEM; fact++)
		if (!text_same(entity_fact(shown, fact),
			       more->facts[fact] ? more->facts[fact] : entity_fact(base, fact)))
			return false;
	return true;
}

static struct entity *describe(struct entity *base, const struct additions *more)
{
	struct entity *entity = allocated(entity_copy(base));

	entity->flags = flags_of(base, more);
	for (enum fact fact = FACT_NEIGHBOR; fact <= FACT_NEIGHBOR_PROBLEM; fact++)
		if (more->facts[fact])
			entity_set_fact(entity, fact, more->facts[fact]);
	for (size_t i = 0; more->counters && i < more->counters->count; i++)
		entity_add(entity, ORIGIN_NEIGHBOR, more->counters->items[i]);
	return allocated(entity_seal_like(entity, base));
}

void overlay_apply(struct overlay *overlay, struct frame_port *port, const struct additions *more)
{
	if (!is_current(overlay, port->entity, more)) {
		entity_unref(overlay->shown);
		overlay->shown = describe(port->entity, more);
		entity_hold(&overlay->base, port->entity);
	}
	entity_hold(&port->entity, overlay->shown);
}

void overlay_free(struct overlay *overlay)
{
	entity_unref(overlay->base);
	entity_unref(overlay->shown);
}

void frame_port_add_readings(struct frame *frame, struct frame_port *port, const readings *more)
{
	size_t first = frame->readings.count;

	if (!more->count)
		return;
	vec_reserve(&frame->readings, first + port->reading_count + more->count);
	for (size_t i = 0; i < port->reading_count; i++)
		frame->readings.items[frame->readings.count++] =
			frame->readings.items[port->first_reading + i];
	vec_append(&frame->readings, more->items, more->count);
	port->first_reading = first;
	port->reading_count += more->count;
}
