/*
 * A port whose neighbour was read gets the plan's beside it, and a flag if the two differ. One
 * whose neighbour is unknown gets the plan's in its place. A switch also gains each port that the
 * plan has a cable for, and that has never had a link.
 *
 * A link of a switch is looked up by both of its ends. If the plan has gpu11 mlx5_3 at leaf30, and
 * leaf03 shows that adapter, then leaf03's port is flagged even though the plan does not have it.
 * Each row of the plan remembers whether anything judged it, and the others are named at the end.
 */
#include "cable/cabling.h"
#include "cable/cabling_plan.h"
#include "cable/overlay.h"
#include "counters/counters.h"
#include "fabric/mad.h"
#include "util/buffer.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>
#include <strings.h>

#define MOST_ROWS_NAMED 5

/* What the run has shown of one of the plan's cables. */
struct row {
	bool is_due;	/* a host or a switch of it was watched */
	bool is_judged; /* it was confirmed, or a finding says that it differs */
	bool stands_in; /* it gave its names to a host's port whose neighbour is unknown */
	/* The host is at the planned port with a device named in another way; it is elsewhere. */
	bool has_host_there, has_host_elsewhere;
	char *doubt; /* what was read, and could not be compared with it; or NULL */
};

struct end_text {
	char text[3 * NODE_NAME_SIZE];
};

struct planned_host {
	VEC(struct overlay) overlays;  /* by the port's place in the frame */
	VEC(struct entity *) unlinked; /* by number; a switch's ports that only the plan has */
	bool has_listed_unlinked, has_listed_rows;
};

struct cabling {
	struct frame_editor editor;
	const char *path;
	struct cabling_plan plan;
	struct row *rows; /* one for each of its cables */
	VEC(struct planned_host) hosts;
	struct frame frame; /* the last one, edited; only its ports and readings are its own */
	bool has_seen_port, has_matched_port, has_seen_switch, has_seen_filtered;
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
	port.guid = cabling_plan_guid(&cabling->plan, &port);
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

/* An adapter is known by its name alone. */
static struct end_text spell(const struct cable_end *end, bool with_port)
{
	struct end_text own;

	with_port &= end->port && end->is_switch;
	snprintf(own.text, sizeof(own.text), "%.95s%s%.94s%s%.80s", end->node,
		 end->device ? " " : "", end->device ? end->device : "", with_port ? " port " : "",
		 with_port ? end->port : "");
	return own;
}

static struct end_text spell_cable(const struct cable_end *a, const struct cable_end *b)
{
	struct end_text own;

	snprintf(own.text, sizeof(own.text), "%.140s at %.140s",
		 spell(a->is_switch ? b : a, true).text, spell(a->is_switch ? a : b, true).text);
	return own;
}

static const struct cable_end *opposite(const struct cabling *cabling, const struct cable_end *end)
{
	const struct cable_end *ends = cabling->plan.cables.items[end->cable].ends;

	return &ends[end == ends];
}

/* Hold one end of a link against the plan's. A fabric's switches must be known by name or GUID. */
static bool differs(struct cabling *cabling, const struct cable_end *planned,
		    const struct cable_end *found, const struct cable_end *other, bool is_of_fabric)
{
	enum match match = cabling_plan_match(&cabling->plan, planned, found);
	struct row *row = &cabling->rows[planned->cable];

	cabling->has_matched_port = true;
	if (match != MATCH_UNSURE && (match != MATCH_BY_PORT || !is_of_fabric))
		row->is_judged = true;
	else if (!row->doubt)
		row->doubt = allocated(text_dup(spell_cable(other, found).text));
	return match == MATCH_NO;
}

/* As mlx5_0 and mlx5_3 are, which are therefore two adapters. */
static bool are_named_alike(const char *a, const char *b)
{
	size_t length = strcspn(a, "0123456789");

	return length == strcspn(b, "0123456789") && !strncasecmp(a, b, length);
}

/* A row's ib0 is the adapter that is described as HCA-1, if the fabric has no other of that host.
 */
static void note_host(struct cabling *cabling, const struct cable_end *own,
		      const struct cable_end *adapter)
{
	const struct cable_end *home;

	for (size_t done = 0; (home = cabling_plan_next_far_end(&cabling->plan, adapter, &done));) {
		const struct cable_end *planned = opposite(cabling, home);
		struct row *row = &cabling->rows[home->cable];

		if (planned->guid || !planned->device)
			return;
		if (cabling_plan_match(&cabling->plan, home, own) != MATCH_YES ||
		    (row->has_host_there && !home->port))
			row->has_host_elsewhere = true;
		else if (!adapter->device || !are_named_alike(planned->device, adapter->device))
			row->has_host_there = cabling->has_matched_port = true;
	}
}

/* Returns true if the plan has another link. If that is the adapter's cable, wanted describes it.
 */
static bool judge_link(struct cabling *cabling, const struct entity *entity,
		       const struct cable_end *planned, struct end_text *wanted)
{
	struct number_text number = units_integer(entity->number);
	struct node_name name;
	struct cable_end own = { cabling->frame.host.name, NULL, number.text,
				 guid_parse(entity->text[PORT_GUID]),
				 entity->flags & PORT_OF_SWITCH };
	struct cable_end far = { name.text, NULL, (char *)entity_fact(entity, FACT_NEIGHBOR_PORT),
				 guid_parse(entity_fact(entity, FACT_NEIGHBOR_ID)),
				 port_leads_to_switch(entity) };
	const struct cable_end *home;
	bool is_wrong;

	text_copy(name.text, sizeof(name.text), entity_fact(entity, FACT_NEIGHBOR));
	own.device = own.is_switch ? NULL : entity->text[PORT_DEVICE];
	far.device = far.is_switch ? NULL : strchr(name.text, ' ');
	if (far.device)
		*far.device++ = '\0';
	far.guid = cabling_plan_guid(&cabling->plan, &far);
	is_wrong = planned && differs(cabling, planned, &far, &own, own.is_switch);
	if (far.is_switch)
		return is_wrong;
	note_host(cabling, &own, &far);
	home = cabling_plan_far_end(&cabling->plan, &far);
	/* Where the plan has GUIDs, an adapter with another one may be a namesake. */
	if (!home || (opposite(cabling, home)->guid && opposite(cabling, home)->guid != far.guid) ||
	    !differs(cabling, home, &own, &far, true) || is_wrong)
		return is_wrong;
	*wanted = spell_cable(opposite(cabling, home), home);
	return true;
}

static bool is_down(const struct frame *frame, const struct frame_port *port)
{
	for (size_t i = 0; i < port->reading_count; i++) {
		const struct reading *own = &frame->readings.items[port->first_reading + i];

		if (own->index == ATTR_STATE && own->status == READING_OK)
			return own->value == STATE_DOWN;
	}
	return false;
}

static void hold_against_plan(struct cabling *cabling, struct overlay *overlay,
			      struct frame_port *port)
{
	const struct entity *entity = port->entity;
	const struct cable_end *planned;
	struct additions more = { .flags = 0 };
	struct end_text name, wanted = { "" };

	if (overlay->base == entity) {
		entity_hold(&port->entity, overlay->shown);
		return;
	}
	planned = planned_for(cabling, &cabling->frame.host, entity);
	cabling->has_seen_port = true;
	cabling->has_matched_port |= planned != NULL;
	if (planned)
		wanted = spell(planned, true);
	if (entity_fact(entity, FACT_NEIGHBOR) && !(entity->flags & PORT_NEIGHBOR_IS_PLANNED)) {
		more.flags = judge_link(cabling, entity, planned, &wanted) ? PORT_IS_MISCABLED : 0;
	} else if (planned) {
		if (entity->flags & PORT_OF_SWITCH)
			cabling->rows[planned->cable].is_judged |= is_down(&cabling->frame, port);
		else
			cabling->rows[planned->cable].stands_in = true;
		name = spell(planned, false);
		more.facts[FACT_NEIGHBOR] = name.text;
		more.facts[FACT_NEIGHBOR_PORT] = planned->port;
		more.flags = PORT_NEIGHBOR_IS_PLANNED |
			     (planned->is_switch && (entity->flags & PORT_OF_SWITCH)
				      ? PORT_LEADS_TO_SWITCH
				      : 0);
	}
	more.facts[FACT_PLANNED_NEIGHBOR] = *wanted.text ? wanted.text : NULL;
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

static void list_rows(struct cabling *cabling, bool is_switch)
{
	struct cable_end node = { cabling->frame.host.name, .is_switch = is_switch };
	const struct cable_end *far;

	cabling->has_seen_switch |= is_switch;
	for (size_t done = 0; (far = cabling_plan_next_far_end(&cabling->plan, &node, &done));)
		cabling->rows[far->cable].is_due = true;
}

static const struct frame *edit(struct frame_editor *editor, const struct frame *frame)
{
	struct cabling *cabling = container_of(editor, struct cabling, editor);
	struct planned_host *host = vec_at(&cabling->hosts, frame->host.index);
	bool is_switch = frame->ports.count && (frame->ports.items->entity->flags & PORT_OF_SWITCH);

	copy_frame(&cabling->frame, frame);
	cabling->has_seen_filtered |= frame->is_filtered;
	if (frame->ports.count && !host->has_listed_rows)
		list_rows(cabling, is_switch);
	host->has_listed_rows |= frame->ports.count > 0;
	if (is_switch && !frame->partial && !frame->is_filtered)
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

/* A fabric must show every cable, and a host those that the plan has for it. */
static bool is_left_out(const struct cabling *cabling, const struct planned_cable *cable,
			const struct filter *filter)
{
	const struct cable_end *first = cabling_plan_far_end(&cabling->plan, cable->ends);
	const struct row *row = &cabling->rows[cable->ends->cable];

	if ((first && first->cable != cable->ends->cable) || row->is_judged ||
	    (row->has_host_there && !row->has_host_elsewhere))
		return false;
	if (row->doubt || cabling->has_seen_filtered)
		return row->doubt;
	if (cabling->has_seen_switch)
		return row->is_due || !filter->hosts.count;
	return row->is_due && !row->stands_in && !filter->items.count;
}

void cabling_conclude(const struct cabling *cabling, const struct filter *filter, strings *unseen)
{
	struct buffer sentence = { 0 };
	size_t count = 0;

	if (!cabling || !cabling->has_seen_port)
		return;
	vec_each (cable, &cabling->plan.cables) {
		const char *doubt = cabling->rows[cable->ends->cable].doubt;

		if (!is_left_out(cabling, cable, filter) || count++ >= MOST_ROWS_NAMED)
			continue;
		buffer_printf(&sentence, "%s: line %zu is not judged: it has %s, and %s%s",
			      cabling->path, cable->line,
			      spell_cable(&cable->ends[0], &cable->ends[1]).text,
			      doubt			 ? "what was read is "
			      : cabling->has_seen_switch ? "no such link was read"
							 : "the host has no such port",
			      doubt ? doubt : "");
		strings_add(unseen, buffer_string(&sentence));
		buffer_clear(&sentence);
	}
	if (count > MOST_ROWS_NAMED)
		buffer_printf(&sentence, "%s: further lines that are not judged: %zu",
			      cabling->path, count - MOST_ROWS_NAMED);
	else if (!count && !cabling->has_matched_port)
		buffer_printf(&sentence,
			      "%s has none of these ports: compare its hosts' and devices' names",
			      cabling->path);
	if (sentence.bytes.count)
		strings_add(unseen, buffer_string(&sentence));
	buffer_free(&sentence);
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
	cabling->rows = allocated(calloc(cabling->plan.cables.count + 1, sizeof(*cabling->rows)));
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
	for (size_t i = 0; i < cabling->plan.cables.count; i++)
		free(cabling->rows[i].doubt);
	free(cabling->rows);
	cabling_plan_free(&cabling->plan);
	free(cabling);
}
