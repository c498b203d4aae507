#include "record/format/encoder.h"
#include "record/format/private.h"

/*
 * A description is repeated too, so that one damaged line cannot lose a port or a host for good:
 * soon at first, and then four times as seldom each time.
 */
#define FIRST_REPEAT_NS (900 * NS_PER_MS)
#define FIRST_REPEAT_FRAMES 32
#define LONGEST_REPEAT_NS (600 * NS_PER_S)
#define MOST_SLOWINGS 8

struct repeat {
	int64_t written_ns;
	uint64_t frames; /* The frames since written_ns. */
	int slowings;
};

struct written_value {
	uint64_t value;
	int64_t time_ns; /* When the value was last read well, or 0. Restating keeps this. */
	bool known;
};

/* A description or a QP snapshot that has been written, and that frames refer to by its id. */
struct written {
	const void *object;
	uint64_t id;
	struct written_value *values; /* For a port: one for each reading index. */
	struct repeat repeat;
	bool restates; /* This frame writes all its values in full. */
};

typedef VEC(struct written) written_list;

struct written_host {
	char name[HOST_NAME_SIZE];
	written_list ports; /* each holds a reference to its description */
	written_list qp_snapshot_ids;
	struct entity *description; /* a reference to the facts that were last written */
	qp_snapshots held;	    /* Kept alive, so that no new snapshot reuses an address. */
	int64_t restated_ns;
	struct repeat repeat;
	uint64_t lost;
	uint32_t epoch, file;
	bool begun;
	bool is_in_segment;
	struct frame *absence; /* A copy of its last frame, if that told of a problem. */
};

struct encoder {
	struct recording_header header;
	struct segment_mark mark;
	VEC(struct written_host) hosts;
	struct buffer *out;
	struct buffer levels; /* This frame's "levels": a list for each port. */
	bool has_levels;
	size_t line_start;
	uint64_t lines, last_id;
};

struct encoder *encoder_new(struct recording_header header)
{
	struct encoder *encoder = allocated(calloc(1, sizeof(*encoder)));

	encoder->header = header;
	return encoder;
}

static void forget_ports(written_list *ports, size_t kept)
{
	while (ports->count > kept) {
		struct written *port = &ports->items[--ports->count];

		entity_unref((struct entity *)port->object);
		free(port->values);
	}
}

static void forget_absence(struct written_host *host)
{
	if (host->absence)
		free((char *)host->absence->problem);
	free(host->absence);
	host->absence = NULL;
}

void encoder_free(struct encoder *encoder)
{
	if (!encoder)
		return;
	vec_each (host, &encoder->hosts) {
		forget_ports(&host->ports, 0);
		forget_absence(host);
		entity_unref(host->description);
		qp_snapshots_clear(&host->held);
		vec_free(&host->ports);
		vec_free(&host->qp_snapshot_ids);
		vec_free(&host->held);
	}
	vec_free(&encoder->hosts);
	buffer_free(&encoder->levels);
	free(encoder);
}

static struct buffer *begin_line(struct encoder *encoder, const char *type, const struct host *host)
{
	encoder->line_start = encoder->out->bytes.count;
	json_open(encoder->out, NULL, '{');
	json_put_text(encoder->out, "type", type);
	if (host)
		json_put_integer(encoder->out, "h", host->index);
	return encoder->out;
}

static void end_line(struct encoder *encoder)
{
	line_seal(encoder->out, encoder->line_start, ++encoder->lines);
}

void encoder_begin(struct encoder *encoder, struct buffer *out)
{
	encoder->out = out;
	if (encoder->lines)
		return;
	begin_line(encoder, "header", NULL);
	json_put_text(out, "format", "rdmatop-recording");
	json_put_integer(out, "version", RECORDING_VERSION);
	json_put_text(out, "release", RDMATOP_RELEASE);
	json_put_integer(out, "expect_ports", encoder->header.expect.ports);
	json_put_integer(out, "expect_mbps", (uint64_t)llround(encoder->header.expect.gbps * 1e3));
	if (encoder->header.expect.gpus)
		json_put_integer(out, "expect_gpus", encoder->header.expect.gpus);
	if (encoder->header.hosts)
		json_put_integer(out, "hosts", encoder->header.hosts);
	if (encoder->mark.run) {
		line_put_exact(out, "run", encoder->mark.run);
		line_put_exact(out, "part", encoder->mark.part);
		line_put_exact(out, "began", MAX(encoder->mark.wall_ns, 0));
	}
	end_line(encoder);
}

void encoder_cut(struct encoder *encoder, struct segment_mark mark)
{
	encoder->mark = mark;
	encoder->lines = 0;
	vec_each (host, &encoder->hosts)
		host->is_in_segment = false;
}

bool encoder_awaits(const struct encoder *encoder, uint32_t host)
{
	return host >= encoder->hosts.count || !encoder->hosts.items[host].is_in_segment;
}

bool encoder_is_renamed(const struct encoder *encoder, const struct host *host)
{
	return host->index < encoder->hosts.count && *encoder->hosts.items[host->index].name &&
	       strcmp(encoder->hosts.items[host->index].name, host->name) != 0;
}

static bool repeat_is_due(struct repeat *repeat, int64_t now_ns)
{
	int64_t factor = INT64_C(1) << 2 * repeat->slowings;

	if (++repeat->frames < (uint64_t)factor * FIRST_REPEAT_FRAMES &&
	    now_ns - repeat->written_ns < MIN(factor * FIRST_REPEAT_NS, LONGEST_REPEAT_NS))
		return false;
	*repeat = (struct repeat){ now_ns, 0, MIN(repeat->slowings + 1, MOST_SLOWINGS) };
	return true;
}

static void put_host(struct encoder *encoder, const char *type, const struct frame *frame,
		     const char *flag)
{
	struct written_host *host = &encoder->hosts.items[frame->host.index];
	struct buffer *out = begin_line(encoder, type, &frame->host);

	if (!host->is_in_segment) {
		if (encoder_is_renamed(encoder, &frame->host))
			json_put_text(out, "was", host->name);
		memcpy(host->name, frame->host.name, sizeof(host->name));
	}
	json_put_text(out, "name", host->name);
	json_put_text(out, "source", frame->host.demo ? "demo" : "live");
	if (flag)
		json_put_raw(out, flag, "true");
	if (frame->expect.ports && !encoder->header.expect.ports)
		json_put_integer(out, "expect_ports", frame->expect.ports);
	if (frame->expect.gpus && !encoder->header.expect.gpus)
		json_put_integer(out, "expect_gpus", frame->expect.gpus);
	if (frame->expect.gbps > 0 && !(encoder->header.expect.gbps > 0))
		json_put_integer(out, "expect_mbps", (uint64_t)llround(frame->expect.gbps * 1e3));
	if (frame->problem) {
		json_put_text(out, "problem", frame->problem);
		if (frame->is_before_first)
			json_put_raw(out, "before_first", "true");
		line_put_exact(out, "wall", MAX(frame->wall_ns, 0));
	}
	end_line(encoder);
}

static void put_facts(struct buffer *out, const struct entity *description)
{
	json_open(out, "facts", '{');
	vec_each (own, &description->facts)
		json_put_text(out, fact_table[own->fact].name, own->text);
	json_close(out, '}');
}

static void put_port(struct encoder *encoder, const struct host *host, const struct entity *entity,
		     uint64_t id)
{
	const char *own_line = kinds[entity->kind].own_line;
	struct buffer *out = begin_line(encoder, own_line ? own_line : "port", host);

	json_put_integer(out, "id", id);
	json_put_integer(out, "device_id", entity->device_id);
	json_put_integer(out, "port", entity->number);
	json_put_integer(out, "flags", entity->flags | kinds[entity->kind].recorded_flag);
	for (enum port_text i = 0; i < PORT_TEXT_COUNT; i++) {
		if (entity->text[i] && i >= PORT_FIRST_LIST)
			json_put_list(out, port_text_names[i], entity_list(entity, i));
		else if (entity->text[i])
			json_put_text(out, port_text_names[i], entity->text[i]);
	}
	if (entity->facts.count)
		put_facts(out, entity);
	json_open(out, "counters", '[');
	vec_each (counter, &entity->counters) {
		json_open(out, NULL, '[');
		json_put_text(out, NULL, origin_names[counter->origin]);
		json_put_text(out, NULL, counter->name);
		json_close(out, ']');
	}
	json_close(out, ']');
	end_line(encoder);
}

static void put_numbers(struct buffer *out, const int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (numbers[i] < 0)
			json_put_signed(out, NULL, numbers[i]);
		else
			line_put_exact(out, NULL, numbers[i]);
}

static void put_qp_snapshot(struct encoder *encoder, const struct host *host,
			    const struct qp_snapshot *qp_snapshot, uint64_t id)
{
	struct buffer *out = begin_line(encoder, "census", host);

	json_put_integer(out, "id", id);
	json_put_integer(out, "device_id", qp_snapshot->device_id);
	json_put_signed(out, "qp_total", qp_snapshot->qp_total);
	json_put_signed(out, "refresh_ns", qp_snapshot->refresh_ns);
	json_put_signed(out, "errno", qp_snapshot->error);
	if (qp_snapshot->owners_only)
		json_put_raw(out, "owners_only", "true");
	json_open(out, "owners", '[');
	vec_each (owner, &qp_snapshot->owners) {
		json_open(out, NULL, '{');
		for (enum owner_text i = 0; i < OWNER_TEXT_COUNT; i++)
			if (owner->text[i])
				json_put_text(out, owner_text_names[i], owner->text[i]);
		for (enum owner_number i = 0; i < OWNER_NUMBER_COUNT; i++)
			if (owner->number[i] >= 0)
				line_put_exact(out, owner_number_names[i], owner->number[i]);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_open(out, "qps", '[');
	vec_each (qp, &qp_snapshot->qps) {
		const int64_t numbers[] = { qp->owner,	    qp->port,	    qp->qpn,
					    qp->peer_qpn,   qp->type,	    qp->state,
					    qp->packets[0], qp->packets[1], qp->span_ns,
					    qp->idle_ns,    qp->seen_moving };

		json_open(out, NULL, '[');
		put_numbers(out, numbers, ARRAY_SIZE(numbers));
		if (qp->peer_address)
			json_put_text(out, NULL, qp->peer_address);
		if (qp->peer_address && qp->peer_port)
			json_put_integer(out, NULL, qp->peer_port);
		json_close(out, ']');
	}
	json_close(out, ']');
	json_open(out, "ports", '[');
	vec_each (port, &qp_snapshot->ports) {
		json_open(out, NULL, '[');
		put_numbers(out, (int64_t[]){ port->number, port->packets, port->span_ns }, 3);
		json_close(out, ']');
	}
	json_close(out, ']');
	end_line(encoder);
}

/* Move the object's entry to this place in the list, adding one with an id of 0 if it is new. */
static struct written *place(written_list *list, size_t at, const void *object)
{
	struct written entry = { .object = object };
	size_t found = at;

	while (found < list->count && list->items[found].object != object)
		found++;
	if (found == list->count)
		vec_push(list, entry);
	entry = list->items[found];
	list->items[found] = list->items[at];
	list->items[at] = entry;
	return &list->items[at];
}

/* Write what the frame refers to and has not been written. */
static void introduce(struct encoder *encoder, struct written_host *host, const struct frame *frame)
{
	for (size_t i = 0; i < frame->ports.count; i++) {
		struct entity *entity = frame->ports.items[i].entity;
		struct written *port = place(&host->ports, i, entity);
		bool described = true;

		if (!port->id) {
			entity_ref(entity);
			port->id = ++encoder->last_id;
			port->repeat.written_ns = frame->time_ns;
			port->values = allocated(
				calloc(ATTR_COUNT + entity->counters.count, sizeof(*port->values)));
		} else {
			described = repeat_is_due(&port->repeat, frame->time_ns) ||
				    !host->is_in_segment;
		}

		if (described)
			put_port(encoder, &frame->host, entity, port->id);
		port->restates = described;
	}
	forget_ports(&host->ports, frame->ports.count);
	for (size_t i = 0; i < frame->qp_snapshots.count; i++) {
		struct written *qp_snapshot =
			place(&host->qp_snapshot_ids, i, frame->qp_snapshots.items[i]);

		if (!qp_snapshot->id || !host->is_in_segment) {
			qp_snapshot->id = qp_snapshot->id ? qp_snapshot->id : ++encoder->last_id;
			put_qp_snapshot(encoder, &frame->host, qp_snapshot->object,
					qp_snapshot->id);
		}
	}
	host->qp_snapshot_ids.count = frame->qp_snapshots.count;
	qp_snapshots_copy(&host->held, &frame->qp_snapshots);
}

static void put_value(struct buffer *out, const struct reading *reading)
{
	if (reading->status == READING_FAILED) {
		json_put_raw(out, NULL, "null");
	} else if (reading->status == READING_UNTIMED) {
		json_open(out, NULL, '[');
		line_put_exact(out, NULL, reading->value);
		json_close(out, ']');
	} else {
		line_put_exact(out, NULL, reading->value);
	}
}

/* Counters begin at index 11 in format 1, so the attributes added later go under "levels". */
static bool is_level(uint32_t index)
{
	return index >= ATTR_FIRST_LEVEL && index < ATTR_COUNT;
}

static uint32_t recorded_index(uint32_t index)
{
	if (is_level(index))
		return index - ATTR_FIRST_LEVEL;
	return index < ATTR_FIRST_LEVEL ? index : index - ATTR_COUNT + ATTR_FIRST_LEVEL;
}

/* Readings of one instant with consecutive indexes make a run. Returns the reading after it. */
static const struct reading *put_run(struct encoder *encoder, const struct frame *frame,
				     const struct reading *first, const struct reading *end,
				     struct written_value *values)
{
	struct buffer *out = is_level(first->index) ? &encoder->levels : encoder->out;
	const struct reading *reading = first;
	int64_t unchanged = 0;

	encoder->has_levels |= is_level(first->index);
	json_open(out, NULL, '[');
	json_put_signed(out, NULL, first->time_ns - frame->time_ns);
	json_put_integer(out, NULL, recorded_index(first->index));
	for (; reading < end && reading->time_ns == first->time_ns &&
	       reading->index == first->index + (reading - first) &&
	       is_level(reading->index) == is_level(first->index);
	     reading++) {
		struct written_value *last = &values[reading->index];

		if (reading->status == READING_OK && last->known && last->value == reading->value) {
			last->time_ns = reading->time_ns;
			unchanged++;
			continue;
		}
		if (unchanged)
			json_put_signed(out, NULL, -unchanged);
		unchanged = 0;
		put_value(out, reading);
		*last = (struct written_value){ reading->value,
						reading->status == READING_OK ? reading->time_ns
									      : 0,
						reading->status != READING_FAILED };
	}
	if (unchanged)
		json_put_signed(out, NULL, -unchanged);
	json_close(out, ']');
	return reading;
}

/* Some levels are read only once, so those that the frame lacks are stated as they last were. */
static void restate(struct encoder *encoder, const struct frame *frame,
		    const struct frame_port *port, struct written_value *values)
{
	struct reading kept[ATTR_COUNT];
	const struct reading *next = kept;
	size_t count = 0;

	for (size_t i = 0; i < port->reading_count; i++)
		values[frame->readings.items[port->first_reading + i].index].known = false;
	for (uint32_t attr = 0; attr < ATTR_COUNT; attr++)
		if (values[attr].known)
			kept[count++] = (struct reading){ values[attr].value, frame->time_ns, attr,
							  READING_OK };
	for (size_t i = 0; i < ATTR_COUNT + port->entity->counters.count; i++)
		values[i].known = false;
	while (next < kept + count)
		next = put_run(encoder, frame, next, kept + count, values);
}

static void put_readings(struct encoder *encoder, const struct frame *frame,
			 const struct frame_port *port, struct written *written)
{
	struct buffer *out = encoder->out;

	json_open(&encoder->levels, NULL, '[');
	json_open(out, NULL, '[');
	json_put_integer(out, NULL, written->id);
	json_put_integer(out, NULL, port->stale);
	if (written->restates)
		restate(encoder, frame, port, written->values);
	if (port->reading_count) {
		const struct reading *reading = &frame->readings.items[port->first_reading];

		for (const struct reading *end = reading + port->reading_count; reading < end;)
			reading = put_run(encoder, frame, reading, end, written->values);
	}
	json_close(out, ']');
	json_close(&encoder->levels, ']');
}

/* Each counter's last reading, for a reader that enters here to count the next from. */
static void put_earlier(struct buffer *out, const struct written_host *host,
			const struct frame *frame)
{
	json_open(out, "earlier", '[');
	for (size_t i = 0; i < frame->ports.count; i++) {
		const struct written_value *values = host->ports.items[i].values;
		uint32_t end = ATTR_COUNT + frame->ports.items[i].entity->counters.count;

		json_open(out, NULL, '[');
		for (uint32_t index = ATTR_COUNT; index < end;) {
			int64_t time_ns = values[index++].time_ns;

			if (!time_ns)
				continue;
			json_open(out, NULL, '[');
			json_put_signed(out, NULL, time_ns - frame->time_ns);
			json_put_integer(out, NULL, recorded_index(--index));
			while (index < end && values[index].time_ns == time_ns)
				line_put_exact(out, NULL, values[index++].value);
			json_close(out, ']');
		}
		json_close(out, ']');
	}
	json_close(out, ']');
}

static void put_flag(struct buffer *out, const char *key, bool set)
{
	if (set)
		json_put_raw(out, key, "true");
}

static void put_frame(struct encoder *encoder, struct written_host *host, const struct frame *frame,
		      bool follows_cut)
{
	struct buffer *out = begin_line(encoder, "frame", &frame->host);
	bool restates = frame->time_ns - host->restated_ns >= RECORDING_RESTATE_NS;

	if (restates)
		host->restated_ns = frame->time_ns;
	line_put_exact(out, "t", frame->time_ns);
	line_put_exact(out, "wall", MAX(frame->wall_ns, 0));
	if (frame->host.remote)
		line_put_exact(out, "at", frame->position_ns);
	if (host->lost + frame->lost)
		line_put_exact(out, "lost", host->lost + frame->lost);
	host->lost = 0;
	put_flag(out, "lead_in", frame->is_lead_in);
	put_flag(out, "last", frame->last);
	put_flag(out, "qp_race", frame->host.qp_race);
	if (frame->host.qp_race > QP_RISK_UNFIXED)
		json_put_integer(out, "qp_risk", frame->host.qp_race);
	put_flag(out, "partial", frame->partial);
	put_flag(out, "doubtful", frame->doubtful);

	put_flag(out, "with_bursts", frame->with_bursts && !frame->bursts.count);
	if (frame->description &&
	    (restates || follows_cut || frame->description != host->description))
		put_facts(out, frame->description);
	entity_hold(&host->description, frame->description);
	if (frame->unbound.count)
		json_put_list(out, "unbound", &frame->unbound);
	if (follows_cut)
		put_earlier(out, host, frame);
	buffer_clear(&encoder->levels);
	encoder->has_levels = false;
	json_open(&encoder->levels, NULL, '[');
	json_open(out, "ports", '[');
	for (size_t i = 0; i < frame->ports.count; i++) {

		host->ports.items[i].restates |= restates;
		put_readings(encoder, frame, &frame->ports.items[i], &host->ports.items[i]);
	}
	json_close(out, ']');
	json_close(&encoder->levels, ']');
	if (encoder->has_levels)
		json_put_raw(out, "levels", buffer_string(&encoder->levels));

	if (frame->bursts.count) {
		json_open(out, "bursts", '[');
		vec_each (port, &frame->ports)
			burst_fields_put(out, port->bursts ? &frame->bursts.items[port->bursts - 1]
							   : NULL);
		json_close(out, ']');
	}
	rank_fields_put(out, frame);
	if (host->qp_snapshot_ids.count) {
		json_open(out, "censuses", '[');
		vec_each (qp_snapshot, &host->qp_snapshot_ids)
			json_put_integer(out, NULL, qp_snapshot->id);
		json_close(out, ']');
	}
	end_line(encoder);
}

/* A host is tried again only now and then, and each segment must tell that it cannot be read. */
static void follow_absences(struct encoder *encoder, struct written_host *own,
			    const struct frame *frame, bool begins_segment)
{
	forget_absence(own);
	vec_each (host, &encoder->hosts) {
		if (!begins_segment)
			break;
		if (!host->absence)
			continue;
		host->absence->wall_ns = encoder->mark.wall_ns;
		put_host(encoder, "host", host->absence, NULL);
	}
	if (!frame->problem || !encoder->mark.run)
		return;
	own->absence = allocated(malloc(sizeof(*own->absence)));
	*own->absence = (struct frame){ frame->host, allocated(strdup(frame->problem)),
					.is_before_first = frame->is_before_first };
}

static struct written_host *host_of(struct encoder *encoder, const struct frame *frame,
				    struct buffer *out)
{
	encoder_begin(encoder, out);
	return vec_at(&encoder->hosts, frame->host.index);
}

void encoder_add(struct encoder *encoder, const struct frame *frame, struct buffer *out)
{
	struct written_host *host = host_of(encoder, frame, out);
	bool follows_cut = false;

	follow_absences(encoder, host, frame, encoder->lines == 1);
	if (!host->begun || host->epoch != frame->host.epoch || frame->problem) {
		forget_ports(&host->ports, 0);
		entity_hold(&host->description, NULL);
		host->qp_snapshot_ids.count = 0;
		host->restated_ns = frame->time_ns;
		host->repeat = (struct repeat){ .written_ns = frame->time_ns };
		host->epoch = frame->host.epoch;
		host->begun = !frame->problem;
		put_host(encoder, "host", frame,
			 host->file && host->file != frame->file ? "joins" : NULL);
		host->file = frame->file;
	} else if (!host->is_in_segment) {
		follows_cut = true;
		put_host(encoder, "host", frame, "continues");
	} else if (repeat_is_due(&host->repeat, frame->time_ns)) {
		put_host(encoder, "host_again", frame, NULL);
	}
	if (frame->problem)
		return;
	introduce(encoder, host, frame);
	if (frame->saved) {
		state_line_put(begin_line(encoder, "memory", &frame->host), frame->saved);
		end_line(encoder);
	}
	if (frame->command) {
		command_line_put(begin_line(encoder, "command", &frame->host), frame->command);
		end_line(encoder);
	}
	put_frame(encoder, host, frame, follows_cut);
	host->is_in_segment = true;
}

void encoder_skip(struct encoder *encoder, const struct frame *frame, struct buffer *out)
{
	host_of(encoder, frame, out)->lost += frame->lost + !frame->problem;
}
