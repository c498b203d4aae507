/*
 * A port whose neighbour was read gets the plan's beside it, and a flag if the two differ. One
 * whose neighbour is unknown gets the plan's in its place. A switch also gains each port that the
 * plan has a cable for, and that has never had a link.
 */
#include "cable/cabling.h"
#include "cable/cabling_plan.h"
#include "cable/overlay.h"
#include "counters/counters.h"
#include "fabric/mad.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>

struct planned_host {
	VEC(struct overlay) overlays;  /* by the port's place in the frame */
	VEC(struct entity *) unlinked; /* by number; a switch's ports that only the plan has */
	bool has_listed_unlinked;
};

struct cabling {
	struct frame_editor editor;
	const char *path;
	struct cabling_plan plan;
	VEC(struct planned_host) hosts;
	struct frame frame; /* the last one, edited; only its ports and readings are its own */
	bool has_seen_port, has_matched_port;
};

static const struct cable_end *planned_for(const struct cabling *cabling, const struct host *host,
					   const struct entity *entity)
{
	static const enum port_text names[] = { PORT_DEVICE, PORT_BOND_MEMBER, PORT_NETDEV };
	struct number_text number = units_integer(entity->number);
	struct cable_end port = { (char *)host->name, NULL, number.text,
				  guid_parse(entity->text[PORT_GUID]),
				  entity->flags & PORT_OF_SWITCH };
	const struct cable_end *far = NULL;

	if (port.is_switch)
		return cabling_plan_far_end(&cabling->plan, &port);
	array_each (name, names) {
		port.device = entity->text[*name];
		if (!far && port.device)
			far = cabling_plan_far_end(&cabling->plan, &port);
		/* A netdev is one port, whatever its number on its adapter. */
		port.port = (char *)"1";
		port.guid = 0;
	}
	return far;
}

static bool agrees(const struct cabling *cabling, const struct cable_end *planned,
		   const struct entity *entity)
{
	struct node_name name;
	struct cable_end found = { name.text, NULL, (char *)entity_fact(entity, FACT_NEIGHBOR_PORT),
				   guid_parse(entity_fact(entity, FACT_NEIGHBOR_ID)),
				   port_leads_to_switch(entity) };

	text_copy(name.text, sizeof(name.text), entity_fact(entity, FACT_NEIGHBOR));
	found.device = found.is_switch ? NULL : strchr(name.text, ' ');
	if (found.device)
		*found.device++ = '\0';
	return cabling_plan_agrees(&cabling->plan, planned, &found);
}

static void hold_against_plan(struct cabling *cabling, struct overlay *overlay,
			      struct frame_port *port)
{
	const struct entity *entity = port->entity;
	const struct cable_end *planned;
	struct additions more = { .flags = 0 };
	char name[2 * NODE_NAME_SIZE], whole[3 * NODE_NAME_SIZE];

	if (overlay->base == entity) {
		entity_hold(&port->entity, overlay->shown);
		return;
	}
	planned = planned_for(cabling, &cabling->frame.host, entity);
	cabling->has_seen_port = true;
	cabling->has_matched_port |= planned != NULL;
	if (planned) {
		snprintf(name, sizeof(name), "%.95s%s%.94s", planned->node,
			 planned->device ? " " : "", planned->device ? planned->device : "");
		snprintf(whole, sizeof(whole),
			 planned->port && planned->is_switch ? "%s port %.80s" : "%s", name,
			 planned->port);
		more.facts[FACT_PLANNED_NEIGHBOR] = whole;
	}
	if (planned && entity_fact(entity, FACT_NEIGHBOR) &&
	    !(entity->flags & PORT_NEIGHBOR_IS_PLANNED)) {
		more.flags = agrees(cabling, planned, entity) ? 0 : PORT_IS_MISCABLED;
	} else if (planned) {
		more.facts[FACT_NEIGHBOR] = name;
		more.facts[FACT_NEIGHBOR_PORT] = planned->port;
		more.flags = PORT_NEIGHBOR_IS_PLANNED |
			     (planned->is_switch && (entity->flags & PORT_OF_SWITCH)
				      ? PORT_LEADS_TO_SWITCH
				      : 0);
	}
	/* A recording may have been made with another plan. */
	more.cleared_flags = planned ? PORT_IS_MISCABLED : 0;
	overlay_apply(overlay, port, &more);
}

static struct entity *describe_unlinked(const struct entity *sibling, uint32_t number)
{
	struct entity *entity =
		allocated(entity_new(sibling->device_id, sibling->text[PORT_DEVICE], number));

	entity->flags = PORT_OF_SWITCH;
	entity_set(entity, PORT_LINK_LAYER, sibling->text[PORT_LINK_LAYER]);
	entity_set(entity, PORT_GUID, sibling->text[PORT_GUID]);
	return allocated(entity_seal(entity));
}

static int by_number(const void *left, const void *right)
{
	return COMPARE(((const struct frame_port *)left)->entity->number,
		       ((const struct frame_port *)right)->entity->number);
}

static void add_unlinked(struct cabling *cabling, struct planned_host *host)
{
	struct frame *frame = &cabling->frame;
	struct reading down = { STATE_DOWN, frame->time_ns, ATTR_STATE };
	bool is_there[MAD_MOST_PORTS + 1] = { false };

	for (uint32_t number = 1; !host->has_listed_unlinked && number <= MAD_MOST_PORTS;
	     number++) {
		struct entity *entity = describe_unlinked(frame->ports.items->entity, number);

		if (planned_for(cabling, &frame->host, entity))
			vec_push(&host->unlinked, entity);
		else
			entity_unref(entity);
	}
	host->has_listed_unlinked = true;
	vec_each (port, &frame->ports)
		is_there[MIN(port->entity->number, MAD_MOST_PORTS)] = true;
	vec_each (entity, &host->unlinked) {
		if (is_there[(*entity)->number])
			continue;
		frame_add_port(frame, *entity, false);
		frame_add_readings(frame, &down, 1);
	}
	vec_sort(&frame->ports, by_number);
}

static void copy_frame(struct frame *to, const struct frame *from)
{
	struct frame own = *to;

	vec_each (port, &own.ports)
		entity_unref(port->entity);
	*to = *from;
	to->ports = own.ports;
	to->readings = own.readings;
	vec_assign(&to->ports, &from->ports);
	vec_assign(&to->readings, &from->readings);
	vec_each (port, &to->ports)
		entity_ref(port->entity);
}

static const struct frame *edit(struct frame_editor *editor, const struct frame *frame)
{
	struct cabling *cabling = container_of(editor, struct cabling, editor);
	struct planned_host *host = vec_at(&cabling->hosts, frame->host.index);

	copy_frame(&cabling->frame, frame);
	if (frame->ports.count && (frame->ports.items->entity->flags & PORT_OF_SWITCH) &&
	    !frame->partial && !frame->is_filtered)
		add_unlinked(cabling, host);
	for (size_t i = 0; i < cabling->frame.ports.count; i++)
		if (cabling->frame.ports.items[i].entity->kind == KIND_PORT)
			hold_against_plan(cabling, vec_at(&host->overlays, i),
					  &cabling->frame.ports.items[i]);
	return &cabling->frame;
}

struct frame_editor *cabling_editor(struct cabling *cabling)
{
	return cabling ? &cabling->editor : NULL;
}

void cabling_conclude(const struct cabling *cabling, strings *unseen)
{
	struct error sentence;

	if (!cabling || !cabling->has_seen_port || cabling->has_matched_port)
		return;
	error_set(&sentence, 0, "%s has none of these ports: compare its hosts' and devices' names",
		  cabling->path);
	strings_add(unseen, sentence.text);
}

int cabling_open(struct cabling **out, const char *path, const char *map_path, struct error *error)
{
	struct cabling *cabling = allocated(calloc(1, sizeof(*cabling)));
	name_map names = { 0 };
	int err = name_map_read(&names, map_path, error);

	cabling->editor.edit = edit;
	cabling->path = path;
	if (!err)
		err = cabling_plan_read(&cabling->plan, path, &names, error);
	vec_free(&names);
	if (err)
		cabling_close(cabling);
	else
		*out = cabling;
	return err;
}

void cabling_close(struct cabling *cabling)
{
	if (!cabling)
		return;
	vec_each (host, &cabling->hosts) {
		vec_each (overlay, &host->overlays)
			overlay_free(overlay);
		vec_each (entity, &host->unlinked)
			entity_unref(*entity);
		vec_free(&host->overlays);
		vec_free(&host->unlinked);
	}
	vec_each (port, &cabling->frame.ports)
		entity_unref(port->entity);
	vec_free(&cabling->frame.ports);
	vec_free(&cabling->frame.readings);
	vec_free(&cabling->hosts);
	cabling_plan_free(&cabling->plan);
	free(cabling);
}
