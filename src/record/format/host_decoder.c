#include "counters/counters.h"
#include "record/format/private.h"
#include "util/text.h"

#define MOST_LEVELS 1024
#define LONGEST_TEXT 1024
#define QP_FIELDS 11

#define MALFORMED(what) error_set(why, -EBADMSG, what " is malformed")

static int64_t number_at(const struct json *object, const char *key)
{
	return line_number(json_member(object, key), -1);
}

/* NULL unless it is a string of a sane length. */
static const char *text_of(const struct json *value)
{
	return json_text_length(value) <= LONGEST_TEXT ? json_text(value) : NULL;
}

/* Release 0.1.0 wrote a list as one text. */
static void read_list(const struct json *value, strings *list)
{
	if (text_of(value))
		text_split(list, text_of(value));
	for (size_t i = 0; i < MIN(json_item_count(value), RECORDING_MOST_PORTS); i++)
		if (text_of(json_item(value, i)))
			(void)vec_push(list, text_dup(text_of(json_item(value, i))));
}

static void read_facts(const struct json *line, enum fact_owner of, struct entity *description)
{
	each_fact (fact, of)
		entity_set_fact(
			description, fact,
			text_of(json_member(json_member(line, "facts"), fact_table[fact].name)));
}

static void read_texts(const struct json *line, struct entity *entity)
{
	for (enum port_text i = PORT_DEVICE + 1; i < PORT_FIRST_LIST; i++)
		entity_set(entity, i, text_of(json_member(line, port_text_names[i])));
	for (enum port_text i = PORT_FIRST_LIST; i < PORT_TEXT_COUNT; i++) {
		strings list = { 0 };

		read_list(json_member(line, port_text_names[i]), &list);
		entity_set_list(entity, i, &list);
		strings_free(&list);
	}
}

static void free_port(struct host_decoder *decoder, struct decoded_port *port)
{
	decoder->counters -= port->entity->counters.count;
	entity_unref(port->entity);
	free(port->values);
	free(port->known);
}

/* Drop what the last frame did not use; ids are never given out again. */
static void drop_unused(struct host_decoder *decoder)
{
	size_t kept = 0;

	vec_each (port, &decoder->ports) {
		if (port->used)
			decoder->ports.items[kept++] = *port;
		else
			free_port(decoder, port);
	}
	decoder->ports.count = kept;
	kept = 0;
	vec_each (qp_snapshot, &decoder->qp_snapshots) {
		if (qp_snapshot->used)
			decoder->qp_snapshots.items[kept++] = *qp_snapshot;
		else
			qp_snapshot_unref(qp_snapshot->qp_snapshot);
	}
	decoder->qp_snapshots.count = kept;
}

static void mark_unused(struct host_decoder *decoder)
{
	vec_each (port, &decoder->ports)
		port->used = false;
	vec_each (qp_snapshot, &decoder->qp_snapshots)
		qp_snapshot->used = false;
}

void host_decoder_reset(struct host_decoder *decoder)
{
	mark_unused(decoder);
	drop_unused(decoder);
	vec_free(&decoder->ports);
	vec_free(&decoder->qp_snapshots);
	saved_state_free(&decoder->saved);
	entity_unref(decoder->description);
	recorded_command_free(&decoder->command);
	*decoder = (struct host_decoder){ .host = decoder->host, .joins = decoder->joins };
}

void host_decoder_doubt_values(struct host_decoder *decoder)
{
	decoder->damaged = true;
	vec_each (port, &decoder->ports)
		memset(port->known, 0, ATTR_COUNT + port->entity->counters.count);
}

static int add_counters(struct entity *entity, const struct json *counters, struct error *why)
{
	for (size_t i = 0; i < json_item_count(counters); i++) {
		const struct json *pair = json_item(counters, i);
		const char *name = text_of(json_item(pair, 1));
		enum origin origin = 0;

		while (origin < ORIGIN_UNKNOWN &&
		       !text_same(origin_names[origin], text_of(json_item(pair, 0))))
			origin++;
		if (!name || !text_of(json_item(pair, 0)))
			return MALFORMED("a counter");
		entity_add(entity, origin, name);
	}
	return 0;
}

static bool admits(struct filter *filter, struct entity *entity)
{
	strings netdevs = { &entity->text[PORT_NETDEV], entity->text[PORT_NETDEV] != NULL, 0 };

	return !kinds[entity->kind].filtered ||
	       filter_admits(filter, entity->text[PORT_DEVICE], entity->number, &netdevs);
}

static void set_flags(struct entity *entity, unsigned int flags)
{
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		if (flags & kinds[kind].recorded_flag)
			entity->kind = kind;
	entity->flags = flags & ~kinds[entity->kind].recorded_flag;
}

/* Ports are mostly named in one order, so the search starts after the last one found. */
static struct decoded_port *find_port(struct host_decoder *decoder, int64_t id)
{
	for (size_t tried = 0; tried < decoder->ports.count; tried++) {
		struct decoded_port *port =
			&decoder->ports.items[decoder->next++ % decoder->ports.count];

		if (port->id == (uint64_t)id)
			return port;
	}
	return NULL;
}

int host_decoder_add_port(struct host_decoder *decoder, const struct json *line,
			  struct filter *filter, struct error *why)
{
	const struct json *counters = json_member(line, "counters");
	const char *device = text_of(json_member(line, "device"));
	int64_t id = number_at(line, "id"), device_id = number_at(line, "device_id"),
		number = number_at(line, "port");
	struct decoded_port port = { .id = (uint64_t)id };
	int err;

	if (!device || id < 0 || device_id != (uint32_t)device_id || number != (uint32_t)number ||
	    !json_is(counters, VALUE_LIST))
		return MALFORMED("a port's description");
	/* It is repeated in case of damage. */
	if (find_port(decoder, id))
		return 0;
	if (json_item_count(counters) > RECORDING_MOST_COUNTERS)
		return error_set(why, -E2BIG, "a port has more than %d counters",
				 RECORDING_MOST_COUNTERS);
	if (decoder->ports.count >= RECORDING_MOST_PORTS)
		return error_set(why, -E2BIG, "a host has more than %d ports",
				 RECORDING_MOST_PORTS);
	port.entity = allocated(entity_new(device_id, device, number));
	set_flags(port.entity, (unsigned int)MAX(number_at(line, "flags"), 0));
	read_texts(line, port.entity);
	read_facts(line, port.entity->kind == KIND_GPU ? OF_GPU : OF_PORT, port.entity);
	err = add_counters(port.entity, counters, why);
	port.entity = allocated(entity_seal_like(
		port.entity, decoder->ports.count
				     ? decoder->ports.items[decoder->ports.count - 1].entity
				     : NULL));
	decoder->counters += port.entity->counters.count;
	port.values =
		allocated(calloc(ATTR_COUNT + port.entity->counters.count, sizeof(*port.values)));
	port.known =
		allocated(calloc(ATTR_COUNT + port.entity->counters.count, sizeof(*port.known)));
	port.admitted = admits(filter, port.entity);
	if (err)
		free_port(decoder, &port);
	else
		vec_push(&decoder->ports, port);
	return err;
}

/* The first count elements of an array, where -1 and -2 are codes. */
static bool read_numbers(const struct json *array, int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct json *item = json_item(array, i);

		numbers[i] = line_number(item,
					 json_is(item, VALUE_INTEGER) ? json_int(item) : INT64_MIN);
		if (numbers[i] < PACKETS_NONE || numbers[i] >= LARGEST_NUMBER)
			return false;
	}
	return true;
}

static int add_qp_snapshot_parts(struct qp_snapshot *qp_snapshot, const struct json *line,
				 struct error *why)
{
	int64_t n[QP_FIELDS];

	json_each (item, json_member(line, "owners")) {
		struct owner owner;

		for (enum owner_text i = 0; i < OWNER_TEXT_COUNT; i++)
			owner.text[i] = (char *)text_of(json_member(item, owner_text_names[i]));
		for (enum owner_number i = 0; i < OWNER_NUMBER_COUNT; i++)
			owner.number[i] = number_at(item, owner_number_names[i]);
		qp_snapshot_add_owner(qp_snapshot, &owner);
	}
	json_each (item, json_member(line, "qps")) {
		if (!read_numbers(item, n, QP_FIELDS) ||
		    (uint64_t)n[0] >= qp_snapshot->owners.count)
			return MALFORMED("a QP");
		qp_snapshot_add_qp(
			qp_snapshot,
			(struct qp){ .owner = (uint32_t)n[0],
				     .port = (int32_t)n[1],
				     .qpn = (uint32_t)n[2],
				     .peer_qpn = (int32_t)n[3],
				     .type = (uint8_t)n[4],
				     .state = (uint8_t)n[5],
				     .packets = { n[6], n[7] },
				     .span_ns = n[8],
				     .idle_ns = n[9],
				     .seen_moving = n[10],
				     .peer_port =
					     (uint16_t)json_int(json_item(item, QP_FIELDS + 1)),
				     .peer_address = (char *)text_of(json_item(item, QP_FIELDS)) });
	}
	json_each (item, json_member(line, "ports")) {
		if (!read_numbers(item, n, 3))
			return MALFORMED("a census's port");
		qp_snapshot_add_port(qp_snapshot,
				     (struct qp_snapshot_port){ (uint32_t)n[0], n[1], n[2] });
	}
	return 0;
}

int host_decoder_add_qp_snapshot(struct host_decoder *decoder, const struct json *line,
				 struct error *why)
{
	struct decoded_qp_snapshot entry = { (uint64_t)number_at(line, "id"), NULL, false };
	int err;

	/* A segment repeats it. */
	vec_each (known, &decoder->qp_snapshots)
		if (known->id == entry.id)
			return 0;
	if (decoder->qp_snapshots.count >= 2 * decoder->ports.count)
		return error_set(why, -EBADMSG, "there are more censuses than ports");
	entry.qp_snapshot = allocated(qp_snapshot_new((uint32_t)number_at(line, "device_id")));
	entry.qp_snapshot->qp_total = MAX(number_at(line, "qp_total"), 0);
	entry.qp_snapshot->refresh_ns = MAX(number_at(line, "refresh_ns"), 0);
	entry.qp_snapshot->error = (int)CLAMP(number_at(line, "errno"), 0, 4095);
	entry.qp_snapshot->owners_only = json_is(json_member(line, "owners_only"), VALUE_TRUE);
	err = add_qp_snapshot_parts(entry.qp_snapshot, line, why);
	entry.qp_snapshot = allocated(qp_snapshot_seal(entry.qp_snapshot));
	if (err)
		qp_snapshot_unref(entry.qp_snapshot);
	else
		vec_push(&decoder->qp_snapshots, entry);
	return err;
}

/* A run being read: where it has got to, by the recording's own indexes. */
struct run {
	struct frame *frame;
	struct decoded_port *port;
	bool of_levels;
	int64_t index, time_ns;
};

/* value is NULL for one that is as it last was. */
static inline void take_value(struct run *run, const uint64_t *value, enum reading_status status)
{
	struct decoded_port *port = run->port;
	int64_t index = run->index++;

	if (run->of_levels)
		index += ATTR_FIRST_LEVEL;
	else if (index >= ATTR_FIRST_LEVEL)
		index += ATTR_COUNT - ATTR_FIRST_LEVEL;
	/* A later release may know more levels. */
	if (run->of_levels && index >= ATTR_COUNT)
		return;
	if (value) {
		port->values[index] = *value;
		port->known[index] = status != READING_FAILED;
	} else if (!port->known[index]) {
		run->frame->doubtful = true;
		port->values[index] = 0;
		status = READING_FAILED;
	}
	if (port->admitted)
		vec_push(&run->frame->readings, (struct reading){ port->values[index], run->time_ns,
								  (uint32_t)index, status });
}

static int read_element(struct run *run, const struct json *item, struct error *why)
{
	int64_t end = run->of_levels
			      ? MOST_LEVELS
			      : (int64_t)(ATTR_FIRST_LEVEL + run->port->entity->counters.count);
	int64_t number = json_int(item);
	uint64_t value = 0;

	if (run->index >= end || number < run->index - end)
		return error_set(why, -EBADMSG, "a reading belongs to no counter");
	if (number < 0) {
		for (int64_t i = 0; i < -number; i++)
			take_value(run, NULL, READING_OK);
	} else if (json_is(item, VALUE_NULL)) {
		take_value(run, &value, READING_FAILED);
	} else if (line_exact(json_is(item, VALUE_LIST) ? json_item(item, 0) : item, &value)) {
		take_value(run, &value, json_is(item, VALUE_LIST) ? READING_UNTIMED : READING_OK);
	} else {
		return MALFORMED("a value");
	}
	return 0;
}

static int read_runs(struct run run, const struct json *runs, size_t first, struct error *why)
{
	const struct frame *frame = run.frame;
	size_t before = frame->readings.count;
	int err = 0;

	for (size_t i = first; !err && i < json_item_count(runs); i++) {
		const struct json *items = json_item(runs, i), *offset = json_item(items, 0);
		int64_t offset_ns = json_int(offset);

		run.index = line_number(json_item(items, 1), -1);
		if (!json_is(offset, VALUE_INTEGER) || run.index < 0 ||
		    offset_ns < -frame->time_ns || offset_ns >= LARGEST_NUMBER - frame->time_ns)
			return MALFORMED("a run of readings");
		/* A late pass and a prompt one can share a frame, but no more. */
		if (frame->readings.count - before >
		    8 * (ATTR_COUNT + run.port->entity->counters.count))
			return error_set(why, -EBADMSG, "a port has too many readings");
		run.time_ns = frame->time_ns + offset_ns;
		for (size_t at = 2; !err && at < json_item_count(items); at++)
			err = read_element(&run, json_item(items, at), why);
	}
	return err;
}

/* A frame's lists, each of which has an entry for a port. */
struct port_lists {
	const struct json *ports, *gpus, *earlier, *levels, *bursts;
};

/* Older recordings list their GPUs under a key of their own. NULL past the last entry. */
static const struct json *entry_at(const struct port_lists *lists, size_t at)
{
	size_t count = json_item_count(lists->ports);

	return at < count ? json_item(lists->ports, at) : json_item(lists->gpus, at - count);
}

static int read_port(const struct host_decoder *decoder, struct frame *frame,
		     struct decoded_port *port, const struct port_lists *lists, size_t at,
		     struct error *why)
{
	const struct json *entry = entry_at(lists, at);
	size_t first = frame->readings.count;
	int err = 0;

	if (port->admitted)
		frame_add_port(frame, port->entity, json_int(json_item(entry, 1)));
	if (!decoder->frames)
		err = read_runs((struct run){ frame, port, false }, json_item(lists->earlier, at),
				0, why);
	if (!err)
		err = read_runs((struct run){ frame, port, false }, entry, 2, why);
	if (!err)
		err = read_runs((struct run){ frame, port, true }, json_item(lists->levels, at), 0,
				why);
	if (port->admitted)
		frame->ports.items[frame->ports.count - 1].reading_count =
			frame->readings.count - first;
	return err;
}

static int read_bursts(struct frame *frame, const struct json *fields, struct error *why)
{
	struct bursts bursts;

	if (!fields || json_is(fields, VALUE_NULL))
		return 0;
	if (!burst_fields_read(fields, &bursts))
		return MALFORMED("a port's summary of bursts");
	return frame_add_bursts(frame, &frame->ports.items[frame->ports.count - 1], &bursts);
}

static int read_ports(struct host_decoder *decoder, const struct json *line, struct frame *frame,
		      struct error *why)
{
	const struct port_lists lists = { json_member(line, "ports"),
					  json_member(line, kinds[KIND_GPU].plural),
					  json_member(line, "earlier"), json_member(line, "levels"),
					  json_member(line, "bursts") };
	const struct json *item;

	for (size_t at = 0; at < RECORDING_MOST_PORTS && (item = entry_at(&lists, at)); at++) {
		struct decoded_port *port = find_port(decoder, line_number(json_item(item, 0), -1));
		int err;

		/* What was described in a damaged line is left out, until it is described again. */
		frame->partial |= !port;
		if (!port || port->used)
			continue;
		port->used = true;
		frame->is_filtered |= !port->admitted;
		if (!port->admitted)
			frame->expect.ports = 0;
		err = read_port(decoder, frame, port, &lists, at, why);
		if (!err && port->admitted)
			err = read_bursts(frame, json_item(lists.bursts, at), why);
		if (err)
			return err;
	}
	return 0;
}

static void read_qp_snapshots(struct host_decoder *decoder, const struct json *ids,
			      struct frame *frame)
{

	json_each (id, ids) {
		vec_each (known, &decoder->qp_snapshots) {
			if (known->used || known->id != (uint64_t)line_number(id, -1))
				continue;
			known->used = true;
			qp_snapshots_add(&frame->qp_snapshots, known->qp_snapshot);
		}
	}
}

int host_decoder_read_frame(struct host_decoder *decoder, const struct json *line,
			    struct frame *frame, struct error *why)
{
	const struct json *ports = json_member(line, "ports");
	int err;

	frame->host = decoder->host;
	frame->host.qp_race =
		json_is(json_member(line, "qp_race"), VALUE_TRUE)
			? CLAMP(number_at(line, "qp_risk"), QP_RISK_UNFIXED, QP_RISK_COUNT - 1)
			: QP_RISK_NONE;
	frame->time_ns = number_at(line, "t");
	frame->wall_ns = number_at(line, "wall");
	frame->last = json_is(json_member(line, "last"), VALUE_TRUE);
	frame->is_lead_in = json_is(json_member(line, "lead_in"), VALUE_TRUE);
	frame->expect = decoder->expect;
	frame->partial = json_is(json_member(line, "partial"), VALUE_TRUE);
	read_list(json_member(line, "unbound"), &frame->unbound);
	if (json_member(line, "facts")) {
		entity_unref(decoder->description);
		decoder->description = allocated(host_description_new());
		read_facts(line, OF_HOST, decoder->description);
	}
	entity_hold(&frame->description, decoder->description);
	if (frame->time_ns < 0 || frame->wall_ns < 0 || !json_is(ports, VALUE_LIST))
		return MALFORMED("a frame");
	if (frame->time_ns < decoder->time_ns)
		return error_set(why, -EBADMSG, "a frame is older than the one before it");
	if (json_item_count(ports) > RECORDING_MOST_PORTS)
		return error_set(why, -E2BIG, "a host has more than %d ports",
				 RECORDING_MOST_PORTS);
	mark_unused(decoder);
	err = read_ports(decoder, line, frame, why);
	if (err)
		return err;
	read_qp_snapshots(decoder, json_member(line, "censuses"), frame);
	rank_fields_read(json_member(line, "ranks"), frame);
	frame->with_bursts =
		frame->bursts.count || json_is(json_member(line, "with_bursts"), VALUE_TRUE);
	if (decoder->damaged)
		decoder->doubtful_until_ns = frame->time_ns + RECORDING_RESTATE_NS;
	decoder->damaged = false;
	frame->doubtful |= frame->time_ns < decoder->doubtful_until_ns ||
			   json_is(json_member(line, "doubtful"), VALUE_TRUE);
	drop_unused(decoder);
	decoder->time_ns = frame->time_ns;
	decoder->frames++;
	frame->lost = decoder->lost + (uint64_t)MAX(number_at(line, "lost"), 0);
	decoder->lost = 0;
	if (!decoder->has_saved_state)
		saved_state_free(&decoder->saved);
	frame->saved = decoder->has_saved_state ? &decoder->saved : NULL;
	frame->command = decoder->has_command ? &decoder->command.command : NULL;
	decoder->has_saved_state = decoder->has_command = false;
	return 0;
}
