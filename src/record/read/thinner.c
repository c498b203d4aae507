/*
 * Makes one frame of many, for a longer interval. Where that would hide a change of state, a wrap,
 * a reset or a failed read, the frames on both sides of it are kept. Bursts are left out.
 */
#include "record/read/private.h"

struct latest {
	struct reading reading;
	bool is_known;
	bool is_held; /* The reading has not been passed on yet. */
};

struct thinned_host {
	struct frame last;	   /* The host's last frame, without its readings. */
	VEC(struct latest) latest; /* One for each reading index of each port. */
	int64_t passed_ns;
	uint64_t lost;
	bool holds;
};

static size_t index_count(const struct frame_port *port)
{
	return ATTR_COUNT + port->entity->counters.count;
}

static bool has_same_ports(const struct frame *a, const struct frame *b)
{
	if (a->ports.count != b->ports.count || a->host.epoch != b->host.epoch || a->problem ||
	    b->problem)
		return false;
	for (size_t i = 0; i < a->ports.count; i++)
		if (a->ports.items[i].entity != b->ports.items[i].entity ||
		    a->ports.items[i].stale != b->ports.items[i].stale)
			return false;
	return true;
}

static bool is_news(const struct entity *entity, const struct reading *before,
		    const struct reading *now)
{
	if ((before->status == READING_FAILED) != (now->status == READING_FAILED))
		return true;
	if (now->index >= ATTR_COUNT) {
		unsigned int flags = entity->counters.items[now->index - ATTR_COUNT].flags;

		return flags & COUNTER_GAUGE
			       ? (flags & COUNTER_ZERO_TELLS) && !now->value != !before->value
			       : now->value < before->value;
	}
	return now->value != before->value && now->index != ATTR_CHIP_MILLIDEGREES &&
	       now->index != ATTR_MODULE_MILLIDEGREES;
}

static bool has_news(const struct thinned_host *host, const struct frame *frame)
{
	const struct latest *latest = host->latest.items;

	vec_each (port, &frame->ports) {
		for (size_t i = 0; i < port->reading_count; i++) {
			const struct reading *now = &frame->readings.items[port->first_reading + i];

			if (latest[now->index].is_known &&
			    is_news(port->entity, &latest[now->index].reading, now))
				return true;
		}
		latest += index_count(port);
	}
	return false;
}

/* All but the readings and the bursts. */
static void copy_outline(struct frame *to, const struct frame *from)
{
	struct rank_list ranks = to->ranks;
	struct frame parts;

	frame_clear(to);
	parts = *to;
	*to = *from;
	memcpy(&to->ports, &parts.ports, sizeof(to->ports));
	memcpy(&to->bursts, &parts.bursts, sizeof(to->bursts));
	to->readings = parts.readings;
	to->qp_snapshots = parts.qp_snapshots;
	to->saved = NULL;
	entity_ref(to->description);
	/* Few frames have the ranks, so the last that came are kept. */
	to->ranks = ranks;
	if (from->ranks.time_ns)
		rank_list_copy(&to->ranks, &from->ranks);
	to->unbound = parts.unbound;
	strings_add_all(&to->unbound, &from->unbound);
	qp_snapshots_copy(&to->qp_snapshots, &from->qp_snapshots);
}

static void note(struct thinned_host *host, const struct frame *frame, bool holds)
{
	bool is_other = !has_same_ports(&host->last, frame);
	size_t first = 0;

	copy_outline(&host->last, frame);
	host->latest.count = is_other ? 0 : host->latest.count;
	vec_each (port, &frame->ports) {
		frame_add_port(&host->last, port->entity, port->stale);
		vec_at(&host->latest, first + index_count(port) - 1);
		for (size_t i = 0; i < port->reading_count; i++) {
			const struct reading *now = &frame->readings.items[port->first_reading + i];

			host->latest.items[first + now->index] =
				(struct latest){ *now, true, holds };
		}
		first += index_count(port);
	}
	host->holds = holds;
	host->lost += holds ? frame->lost : 0;
	host->passed_ns = holds ? host->passed_ns : frame->time_ns;
}

static void release(struct thinner *thinner, struct thinned_host *host, struct thinned *out)
{
	struct latest *latest = host->latest.items;
	struct frame *made = &thinner->made;

	made->ranks.time_ns = 0;
	copy_outline(made, &host->last);
	vec_each (port, &host->last.ports) {
		frame_add_port(made, port->entity, port->stale);
		for (const struct latest *end = latest + index_count(port); latest < end;
		     latest++) {
			if (latest->is_held)
				frame_add_readings(made, &latest->reading, 1);
			latest->is_held = false;
		}
	}
	made->lost = host->lost;
	host->lost = 0;
	host->holds = false;
	host->passed_ns = made->time_ns;
	out->frames[out->count++] = made;
}

void thinner_add(struct thinner *thinner, struct frame *frame, struct thinned *out)
{
	struct thinned_host *host;
	bool is_due;

	out->count = 0;
	host = vec_at(&thinner->hosts, frame->host.index);
	is_due = frame->last || frame->command ||
		 frame->time_ns - host->passed_ns >=
			 thinner->interval_ns - (frame->time_ns - host->last.time_ns) / 2;
	if (frame->is_lead_in || !has_same_ports(&host->last, frame) || has_news(host, frame) ||
	    (is_due && !host->holds)) {
		if (host->holds)
			release(thinner, host, out);
		out->frames[out->count++] = frame;
		note(host, frame, false);
		return;
	}
	note(host, frame, true);
	if (is_due)
		release(thinner, host, out);
}

void thinner_flush(struct thinner *thinner, struct thinned *out)
{
	out->count = 0;
	vec_each (host, &thinner->hosts)
		if (host->holds && !out->count)
			release(thinner, host, out);
}

void thinner_free(struct thinner *thinner)
{
	vec_each (host, &thinner->hosts) {
		frame_free(&host->last);
		vec_free(&host->latest);
	}
	vec_free(&thinner->hosts);
	frame_free(&thinner->made);
}
