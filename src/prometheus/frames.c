/*
 * Each scrape of a host's leading exporter is a frame. Its other exporters add their newest
 * samples, as readings with their own times. A series that a scrape lacks is a failed reading, and
 * so is unknown. A port has gone only when its exporter has twice vouched for a list without it.
 */
#include "prometheus/frames.h"
#include "util/text.h"

#define SCRAPES_TO_LOSE_A_PORT 2

struct series_range {
	uint32_t first, end;
};

/* One port or GPU of one host. */
struct prom_slot {
	uint32_t place;
	uint32_t missed;		/* whole scrapes in a row that lacked it */
	unsigned int met;		/* the enum prom_need that its last scrape had series for */
	const struct prom_shape *shape; /* NULL until it has been seen, and once it has gone */
	struct series_range own, of_device; /* in the window */

	/* For a quantity that MEANS_CHANGES, of which a slot has at most one. */
	bool has_watched;
	float watched;
	uint32_t changes;
};

/* What the series of one slot give at the time at hand. */
struct gathering {
	struct prom_shape_key key;
	uint64_t hits[QUANTITY_WORDS];
	bool is_listed, is_stale;
	enum prom_exporter_id exporter; /* the first in their order that lists it */
	unsigned int met;		/* as a slot's */
	double watched;			/* the value of a quantity that MEANS_CHANGES, or UNKNOWN */
	uint32_t changing;		/* that quantity */
	double values[PROM_MOST_QUANTITIES];
	enum prom_part parts[PROM_MOST_QUANTITIES];
};

static int by_place(const void *left, const void *right)
{
	const struct prom_values *a = left, *b = right;

	return a->place != b->place ? COMPARE(a->place, b->place)
				    : COMPARE(a->timeline, b->timeline);
}

static int by_time(const void *left, const void *right)
{
	const struct prom_scrape *a = left, *b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->host, b->host);
}

static bool is_shown_before(const struct prom_window *window, uint32_t a, uint32_t b)
{
	const struct prom_device *of_a = &window->devices.items[PLACE_DEVICE(a)],
				 *of_b = &window->devices.items[PLACE_DEVICE(b)];

	if (of_a->kind != of_b->kind)
		return of_a->kind < of_b->kind;
	return of_a == of_b ? a < b : text_compare_natural(of_a->name, of_b->name) < 0;
}

static struct prom_slot *slot_for(const struct prom_window *window, struct prom_framed_host *host,
				  uint32_t place)
{
	size_t at;

	vec_each (slot, &host->slots)
		if (slot->place == place)
			return slot;
	vec_push(&host->slots, (struct prom_slot){ place });
	for (at = host->slots.count - 1;
	     at && is_shown_before(window, place, host->slots.items[at - 1].place); at--)
		host->slots.items[at] = host->slots.items[at - 1];
	host->slots.items[at] = (struct prom_slot){ place };
	return &host->slots.items[at];
}

/* Give each slot its series. In their order, a device's own come just before those of its ports. */
static void find_slots(struct prom_window *window, uint32_t index, struct prom_framed_host *host)
{
	prom_values_list *series = &vec_at(&window->hosts, index)->series;
	struct series_range range = { 0 }, of_device = { 0 };

	vec_sort(series, by_place);
	vec_each (slot, &host->slots)
		slot->own = slot->of_device = range;
	for (; range.first < series->count; range.first = range.end) {
		uint32_t place = series->items[range.first].place;
		struct prom_slot *slot;

		while (range.end < series->count && series->items[range.end].place == place)
			range.end++;
		if (!PLACE_HAS_NUMBER(place)) {
			of_device = range;
			continue;
		}
		slot = slot_for(window, host, place);
		slot->own = range;
		if (PLACE_DEVICE(series->items[of_device.first].place) == PLACE_DEVICE(place))
			slot->of_device = of_device;
	}
}

void prom_framer_begin(struct prom_framer *framer, struct period period, int64_t stored_ns)
{
	struct prom_window *window = framer->window;

	framer->scrapes.count = framer->next = 0;
	for (uint32_t i = 0; i < window->fleet->hosts.count; i++) {
		struct prom_framed_host *host = vec_at(&framer->hosts, i);
		enum prom_exporter_id lead = window->fleet->hosts.items[i].exporter[PART_LEAD];

		/* Another exporter has other counters, and another stream. */
		if (host->lead != lead)
			host->slots.count = host->pace.stream = 0;
		host->lead = lead;
		find_slots(window, i, host);
		prom_find_scrapes(window, i, period, framer->asked.from_ns, stored_ns, &host->pace,
				  &framer->scrapes);
	}
	vec_sort(&framer->scrapes, by_time);
}

int64_t prom_framer_awaited_ns(const struct prom_framer *framer)
{
	int64_t earliest_ns = NEVER;

	vec_each (host, &framer->hosts)
		if (host->pace.last_ns && !host->pace.is_silent)
			earliest_ns = MIN(earliest_ns, host->pace.last_ns);
	return earliest_ns;
}

/* The newest scrape of an exporter beside the leading one, if that has not been used. */
static void follow_part(struct prom_followed_part *followed, struct prom_host_window *own,
			enum prom_part part, int64_t time_ns, int64_t interval_ns)
{
	struct prom_followed_part same = *followed, other = *followed;

	vec_each (timeline, &own->timelines) {
		struct prom_followed_part *newest =
			timeline->stream == followed->stream ? &same : &other;
		int64_t sample_ns =
			timeline->part == part ? prom_timeline_pass(timeline, own, time_ns) : 0;

		if (sample_ns > newest->last_ns)
			*newest = (struct prom_followed_part){ sample_ns, timeline->stream };
	}
	if (same.last_ns == followed->last_ns &&
	    (double)(other.last_ns - followed->last_ns) >
		    PROM_TAKE_OVER_INTERVALS * (double)interval_ns)
		same = other;
	vec_each (timeline, &own->timelines)
		if (timeline->part == part)
			timeline->is_hit =
				same.last_ns > followed->last_ns &&
				prom_timeline_pass(timeline, own, time_ns) == same.last_ns;
	same.is_due =
		same.last_ns > followed->last_ns ||
		(double)(time_ns - same.last_ns) > PROM_SILENT_INTERVALS * (double)interval_ns;
	*followed = same;
}

static void follow_parts(struct prom_framer *framer, const struct prom_scrape *scrape)
{
	const struct prom_host *known = &framer->window->fleet->hosts.items[scrape->host];
	struct prom_host_window *own = &framer->window->hosts.items[scrape->host];
	struct prom_followed_part *parts = framer->hosts.items[scrape->host].parts;

	parts[PART_LEAD] = (struct prom_followed_part){ scrape->read_ns, scrape->stream, true };
	vec_each (timeline, &own->timelines)
		timeline->is_hit =
			timeline->part == PART_LEAD &&
			prom_timeline_pass(timeline, own, scrape->time_ns) == scrape->time_ns;
	for (enum prom_part part = PART_LEAD + 1; part < PART_COUNT; part++)
		follow_part(&parts[part], own, part, scrape->time_ns,
			    known->exporter[part] == EXPORTER_NONE
				    ? 0
				    : known->interval_ns[known->exporter[part]]);
}

static void gather(struct prom_framer *framer, uint32_t index, struct series_range range,
		   struct gathering *all)
{
	const struct prom_host_window *own = &framer->window->hosts.items[index];
	struct prom_framed_host *host = &framer->hosts.items[index];

	for (uint32_t i = range.first; i < range.end; i++) {
		const struct prom_values *series = &own->series.items[i];
		const struct prom_timeline *timeline = &own->timelines.items[series->timeline];
		const struct prom_quantity *quantity =
			&framer->window->quantities.items[series->quantity];
		enum meaning meaning = quantity->meaning;
		double value;

		if (!timeline->is_hit)
			continue;
		value = prom_value_now(series, own);
		all->is_listed |= PLACE_HAS_NUMBER(series->place);
		if (PLACE_HAS_NUMBER(series->place))
			all->exporter = MIN(all->exporter, quantity->exporter);
		all->met |= quantity->meets;
		if (meaning == MEANS_DESCRIPTION) {
			all->key.descriptions[timeline->part] = (uint32_t)value + 1;
		} else if (meaning == MEANS_FACTS) {
			all->key.facts = (uint32_t)value + 1;
		} else if (meaning == MEANS_CHANGES) {
			all->watched = fmax(all->watched, value);
			all->changing = series->quantity;
			all->parts[series->quantity] = timeline->part;
		} else if (meaning == MEANS_STALE) {
			all->is_stale = value > 0;
		} else {
			bool is_repeat = quantities_have(all->hits, series->quantity);

			host->pace.has_rival |= is_repeat && timeline->part == PART_LEAD &&
						fabs(value - all->values[series->quantity]) > 0;
			if (!is_repeat || timeline->stream == host->parts[timeline->part].stream)
				all->values[series->quantity] = value;
			all->parts[series->quantity] = timeline->part;
			quantities_add(all->hits, series->quantity);
		}
	}
}

static void count_changes(struct prom_slot *slot, struct gathering *all)
{
	float now = (float)MIN(all->watched, UINT32_MAX);

	slot->changes += slot->has_watched && now > 0 && now != slot->watched;
	slot->watched = now > 0 ? now : slot->watched;
	slot->has_watched = true;
	all->values[all->changing] = slot->changes;
	quantities_add(all->hits, all->changing);
}

/* Returns false if the slot has no place in the frame. */
static bool update_slot(struct prom_framer *framer, const struct prom_scrape *scrape,
			struct prom_slot *slot, struct gathering *all)
{
	all->key = slot->shape ? slot->shape->key : (struct prom_shape_key){ .place = slot->place };
	memset(all->hits, 0, sizeof(all->hits));
	all->is_listed = all->is_stale = false;
	all->exporter = EXPORTER_NONE;
	all->met = 0;
	all->watched = UNKNOWN;
	gather(framer, scrape->host, slot->of_device, all);
	gather(framer, scrape->host, slot->own, all);
	if (!all->is_listed) {
		slot->missed += scrape->is_whole;
		if (slot->shape && slot->shape->entity->kind == KIND_PORT &&
		    slot->missed >= SCRAPES_TO_LOSE_A_PORT)
			slot->shape = NULL;
		return slot->shape;
	}
	slot->missed = 0;
	/* What only one scrape lacks is not missing, and a stale port has a finding of its own. */
	if (all->is_stale)
		all->met = NEED_ALL;
	all->key.unmet = prom_exporters[all->exporter].needs & ~(all->met | slot->met);
	slot->met = all->met;
	if (!isnan(all->watched))
		count_changes(slot, all);
	for (size_t i = 0; i < QUANTITY_WORDS; i++)
		all->key.quantities[i] |= all->hits[i];
	if (!slot->shape || memcmp(&all->key, &slot->shape->key, sizeof(all->key)) != 0)
		slot->shape = prom_shape_for(&framer->shapes, &all->key, framer->window);
	return true;
}

static bool is_admitted(struct prom_framer *framer, struct entity *entity)
{
	strings netdevs = { &entity->text[PORT_NETDEV], entity->text[PORT_NETDEV] != NULL };

	if (!kinds[entity->kind].filtered)
		return true;
	if (framer->filter.items.count &&
	    !filter_admits(&framer->filter, entity->text[PORT_DEVICE], entity->number, &netdevs))
		return false;
	framer->admitted++;
	return true;
}

static void add_readings(struct prom_framer *framer, uint32_t index, const struct prom_shape *shape,
			 const struct gathering *all, struct frame *frame)
{
	const struct prom_host *known = &framer->window->fleet->hosts.items[index];
	const struct prom_followed_part *parts = framer->hosts.items[index].parts;
	struct reading taken[PROM_MOST_QUANTITIES];
	size_t count = 0;

	vec_each (field, &shape->fields) {
		double value = quantities_have(all->hits, field->quantity)
				       ? all->values[field->quantity]
				       : UNKNOWN;
		enum prom_part part;

		if (value < 0x1p64) {
			taken[count++] =
				(struct reading){ (uint64_t)(value + 0.5),
						  parts[all->parts[field->quantity]].last_ns,
						  field->index };
			continue;
		}
		part = prom_host_part_of(
			known, framer->window->quantities.items[field->quantity].exporter);
		if (!all->is_stale && (part == PART_COUNT || parts[part].is_due))
			taken[count++] =
				(struct reading){ 0, frame->time_ns, field->index, READING_FAILED };
	}
	frame_add_port(frame, shape->entity, all->is_stale);
	frame_add_readings(frame, taken, count);
}

static uint32_t count_namesakes(const struct prom_fleet *fleet, const struct prom_host *host)
{
	uint32_t count = 0;

	vec_each (target, &host->targets)
		count += fleet->targets.items[*target].exporters >> host->exporter[PART_LEAD] & 1;
	return count ? count - 1 : 0;
}

static void describe_host(struct prom_framer *framer, uint32_t index, uint32_t gpu_count,
			  bool has_all_gpus, struct frame *frame)
{
	const struct prom_fleet *fleet = framer->window->fleet;
	const struct prom_host *known = &fleet->hosts.items[index];
	const struct prom_host_window *own = &framer->window->hosts.items[index];
	const struct prom_shape **shape = &framer->hosts.items[index].shape;
	struct prom_shape_key key =
		*shape ? (*shape)->key : (struct prom_shape_key){ .place = PLACE_OF_HOST };

	key.gpu_count = gpu_count;
	key.exporter = known->exporter[PART_LEAD];
	key.gpu_exporter = gpu_count && has_all_gpus ? known->exporter[PART_GPUS] : EXPORTER_NONE;
	key.interval_ms = (uint32_t)(known->interval_ns[key.exporter] / NS_PER_MS);
	key.namesakes =
		framer->hosts.items[index].pace.has_rival ? count_namesakes(fleet, known) : 0;
	vec_each (sign, &own->signs) {
		const struct prom_timeline *timeline = &own->timelines.items[sign->timeline];

		if (timeline->is_hit &&
		    framer->window->quantities.items[sign->quantity].meaning == MEANS_HOST_FACTS)
			key.descriptions[timeline->part] = (uint32_t)sign->constant + 1;
	}
	if (!*shape || memcmp(&key, &(*shape)->key, sizeof(key)) != 0)
		*shape = prom_shape_for(&framer->shapes, &key, framer->window);
	frame->description = entity_ref((*shape)->entity);
}

static void add_ports(struct prom_framer *framer, const struct prom_scrape *scrape,
		      struct frame *frame)
{
	struct prom_framed_host *host = &framer->hosts.items[scrape->host];
	struct gathering all;
	uint32_t gpu_count = 0;
	bool has_all_gpus = true;

	follow_parts(framer, scrape);
	vec_each (slot, &host->slots) {
		if (!update_slot(framer, scrape, slot, &all) ||
		    !is_admitted(framer, slot->shape->entity))
			continue;
		add_readings(framer, scrape->host, slot->shape, &all, frame);
		gpu_count += slot->shape->entity->kind == KIND_GPU;
		if (slot->shape->entity->kind == KIND_GPU && host->parts[PART_GPUS].is_due)
			has_all_gpus &= all.is_listed;
	}
	describe_host(framer, scrape->host, gpu_count, has_all_gpus, frame);
}

static void explain_absence(const struct prom_framer *framer, const struct prom_scrape *scrape,
			    struct error *problem)
{
	static const char *const reasons[] = {
		[ABSENCE_SILENT] = "the server has no scrapes of %s",
		[ABSENCE_DOWN] = "the server cannot scrape %s",
		[ABSENCE_INCOMPLETE] = "%s answers, but cannot read the ports",
		[ABSENCE_FROZEN] = "%s gives only old values",
	};
	enum prom_exporter_id lead = framer->hosts.items[scrape->host].lead;
	const char *failure = framer->window->hosts.items[scrape->host].failure;

	if (failure)
		error_set(problem, 0, "%s", failure);
	else if (framer->window->fleet->hosts.items[scrape->host].is_ambiguous)
		error_set(problem, 0,
			  "several machines have its `instance` label: choose one cluster with "
			  "--match");
	else if (lead == EXPORTER_NONE)
		error_set(problem, 0, "the server has no RDMA metrics of a host by this name");
	else
		error_set(problem, 0, reasons[scrape->absence], prom_exporters[lead].name);
}

bool prom_framer_next(struct prom_framer *framer, struct frame *frame, struct error *problem)
{
	while (framer->next < framer->scrapes.count) {
		const struct prom_scrape *scrape = &framer->scrapes.items[framer->next++];
		struct prom_framed_host *host = &framer->hosts.items[scrape->host];
		int64_t start_ns =
			scrape->absence || scrape->restarts ? scrape->time_ns : host->framed_ns;

		host->framed_ns = scrape->time_ns;
		if (start_ns >= framer->asked.to_ns)
			continue;
		host->epoch += scrape->restarts;
		frame->host = (struct host){ .index = scrape->host,
					     .epoch = host->epoch,
					     .replayed = framer->is_past,
					     .remote = true };
		memcpy(frame->host.name, framer->window->fleet->hosts.items[scrape->host].name,
		       HOST_NAME_SIZE);
		frame->wall_ns = frame->position_ns = scrape->time_ns;
		frame->is_lead_in = start_ns < framer->asked.from_ns;
		frame->listed_hosts = framer->window->fleet->hosts.count;
		frame->is_filtered = framer->filter.items.count;
		if (scrape->absence) {
			explain_absence(framer, scrape, problem);
			frame->problem = problem->text;
			frame->is_before_first = scrape->is_before_first;
		} else {
			frame->time_ns = scrape->read_ns;
			add_ports(framer, scrape, frame);
		}
		return true;
	}
	return false;
}

void prom_framer_restart(struct prom_framer *framer)
{
	vec_each (host, &framer->hosts)
		vec_free(&host->slots);
	framer->hosts.count = framer->scrapes.count = 0;
}

int prom_framer_check_filter(const struct prom_framer *framer, struct error *error)
{
	strings devices = { 0 }; /* its names are borrowed */
	int err;

	vec_each (device, &framer->window->devices)
		if (device->kind == KIND_PORT)
			vec_push(&devices, device->name);
	err = framer->filter.items.count && devices.count
		      ? filter_check(&framer->filter, framer->admitted, &devices, error)
		      : 0;
	vec_free(&devices);
	return err;
}

void prom_framer_free(struct prom_framer *framer)
{
	prom_framer_restart(framer);
	vec_free(&framer->hosts);
	vec_free(&framer->scrapes);
	filter_free(&framer->filter);
	prom_shapes_free(framer->shapes);
}
