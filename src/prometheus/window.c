#include "prometheus/window.h"
#include "counters/counters.h"
#include "util/text.h"

#include <ctype.h>
#include <stdio.h>

#define MOST_TIMELINES 4096
#define MOST_DEVICES 100000
#define NO_PLACE UINT32_MAX

/* The labels of a series that say where it belongs. Each is "" where it is missing. */
struct address {
	const char *name, *instance, *host, *device, *port, *gpu;
	uint64_t stream;
};

/* These tell one target's series apart, as do those of a description. */
static bool is_label_of_series(const char *name)
{
	static const char *const names[] = {
		"counter",   "class",	     "direction",  "priority",	 "severity",   "link",
		"hca_type",  "state",	     "phys_state", "link_width", "link_speed", "is_vf",
		"pf_device", "bytes_source", "UUID",	   "collector",	 "err_code",   "err_msg"
	};

	array_each (own, names)
		if (**own == *name && !strcmp(*own, name))
			return true;
	for (size_t i = 0; i < prom_text_label_count; i++)
		if (*prom_text_labels[i].label == *name && !strcmp(prom_text_labels[i].label, name))
			return true;
	return false;
}

static struct address address_of(const struct prom_series *series)
{
	struct address own = { "", "", "", "", "", "" };
	const struct {
		const char *name, **value;
		bool is_of_target;
	} known[] = {
		{ "__name__", &own.name },	     { "device", &own.device },
		{ "instance", &own.instance, true }, { "port", &own.port },
		{ "host", &own.host, true },	     { "gpu", &own.gpu },
	};

	vec_each (label, &series->labels) {
		size_t i = 0;

		while (i < ARRAY_SIZE(known) &&
		       (*known[i].name != *label->name || strcmp(known[i].name, label->name) != 0))
			i++;
		if (i < ARRAY_SIZE(known))
			*known[i].value = label->value;
		if (i < ARRAY_SIZE(known) ? known[i].is_of_target
					  : !is_label_of_series(label->name))
			own.stream +=
				text_hash(text_hash(TEXT_HASH_START, label->name), label->value);
	}
	return own;
}

/* NOT_INDEXED for a port that is named like a GPU. */
static uint32_t device_named(struct prom_window *window, const char *name, enum kind kind)
{
	uint32_t index = name_index_find(&window->device_named, name);

	if (index == NOT_INDEXED && window->devices.count < MOST_DEVICES) {
		index = (uint32_t)window->devices.count;
		vec_push(&window->devices, (struct prom_device){ allocated(text_dup(name)), kind });
		name_index_set(&window->device_named, name, index);
	}
	return index != NOT_INDEXED && window->devices.items[index].kind == kind ? index
										 : NOT_INDEXED;
}

static uint32_t place_of(struct prom_window *window, const struct address *address,
			 const struct prom_metric *metric)
{
	enum kind kind = prom_exporters[metric->exporter].kind;
	const char *text = kind == KIND_GPU ? address->gpu : address->port, *end;
	uint64_t number = 0;
	char gpu[32];
	uint32_t device;

	end = text_scan_u64(text, &number);
	if (*text ? !end || *end || number >= PLACE_NUMBERS - 1
		  : kind == KIND_GPU || metric->meaning != MEANS_DESCRIPTION)
		return NO_PLACE;
	if (kind == KIND_GPU)
		snprintf(gpu, sizeof(gpu), "GPU%u", (unsigned int)number);
	device = kind == KIND_GPU || *address->device
			 ? device_named(window, kind == KIND_GPU ? gpu : address->device, kind)
			 : NOT_INDEXED;
	return device == NOT_INDEXED ? NO_PLACE
				     : device * PLACE_NUMBERS + (*text ? (uint32_t)number + 1 : 0);
}

static void fill_in_labels(struct buffer *out, const char *pattern,
			   const struct prom_series *series)
{
	char label[32];

	for (size_t length; *pattern; pattern += length) {
		length = strcspn(pattern, "{");
		buffer_add(out, pattern, length);
		if (length)
			continue;
		length = strcspn(pattern, "}") + 1;
		snprintf(label, sizeof(label), "%.*s", (int)length - 2, pattern + 1);
		buffer_text(out, prom_series_label(series, label));
	}
}

/* rdmatop names a counter by its key, which begins with its origin only if it has a namesake. */
static void find_origin(struct prom_quantity *quantity)
{
	char *name = quantity->counter;

	for (enum origin origin = 0; origin < ORIGIN_GPU; origin++) {
		const char *rest = text_after(name, origin_names[origin]);

		if (rest && *rest == '/') {
			memmove(name, rest + 1, strlen(rest + 1) + 1);
			quantity->origin = origin;
			return;
		}
	}
	for (quantity->origin = 0; quantity->origin < ORIGIN_GPU; quantity->origin++)
		if (counter_lookup(name, quantity->origin, 0)->names)
			return;
	quantity->origin = ORIGIN_HW;
}

/* Or NOT_INDEXED. */
static uint32_t quantity_of(struct prom_window *window, const struct prom_metric *metric,
			    const struct prom_series *series)
{
	uint32_t *known = vec_at(&window->quantity_of_metric, (size_t)(metric - prom_metrics)),
		 index;
	struct prom_quantity quantity = { metric->exporter, metric->meaning, metric->attr,
					  metric->origin, metric->meets };
	struct buffer *key = &window->key;
	size_t name_at;

	if (*known)
		return *known - 1;
	buffer_clear(key);
	buffer_printf(key, "%d %d %d %d ", metric->exporter, metric->meaning, metric->attr,
		      metric->origin);
	name_at = key->bytes.count;
	fill_in_labels(key, metric->counter ? metric->counter : "", series);
	index = name_index_find(&window->quantity_named, buffer_string(key));
	if (index == NOT_INDEXED && window->quantities.count < PROM_MOST_QUANTITIES) {
		index = (uint32_t)window->quantities.count;
		quantity.counter = allocated(text_dup(buffer_string(key) + name_at));
		if (quantity.origin == ORIGIN_UNKNOWN)
			find_origin(&quantity);
		vec_push(&window->quantities, quantity);
		name_index_set(&window->quantity_named, buffer_string(key), index);
	}
	if (!metric->counter || !strchr(metric->counter, '{'))
		*known = index + 1;
	return index;
}

/* DCGM writes 00000000:3B:00.0 for 0000:3b:00.0. */
static void tidy_pci_address(char *address)
{
	if (text_after(address, "0000") && strcspn(address, ":") == 8)
		memmove(address, address + 4, strlen(address + 4) + 1);
	for (; *address; address++)
		*address = (char)tolower((unsigned char)*address);
}

/* A label's text, or its fact. Neither is set for a label that says nothing to us. */
struct label_use {
	enum port_text text;
	enum fact fact;
};

static struct label_use use_of(const char *label, const struct prom_metric *metric)
{
	enum fact_owner of = metric->meaning == MEANS_HOST_FACTS		 ? OF_HOST
			     : prom_exporters[metric->exporter].kind == KIND_GPU ? OF_GPU
										 : OF_PORT;

	for (size_t i = 0; of != OF_HOST && i < prom_text_label_count; i++)
		if (!strcmp(prom_text_labels[i].label, label) &&
		    (of == OF_PORT || prom_text_labels[i].text != PORT_DRIVER))
			return (struct label_use){ prom_text_labels[i].text };
	return (struct label_use){ .fact = prom_fact_of_label(of, label) };
}

static struct prom_description describe(const struct prom_metric *metric,
					const struct prom_series *series)
{
	struct prom_description own = { .is_virtual = !strcmp(prom_series_label(series, "is_vf"),
							      "true") };

	vec_each (label, &series->labels) {
		struct label_use use = use_of(label->name, metric);
		bool is_yes_no = fact_table[use.fact].type == TYPE_YES_NO;

		if (use.text && *label->value && !own.text[use.text])
			own.text[use.text] = allocated(text_dup(label->value));
		if (use.fact)
			stated_facts_set(&own.facts, use.fact,
					 !is_yes_no			? label->value
					 : strchr("yt1", *label->value) ? "1"
									: "0");
	}
	if (own.text[PORT_PCI_ADDRESS])
		tidy_pci_address(own.text[PORT_PCI_ADDRESS]);
	return own;
}

static uint32_t description_of(struct prom_window *window, const struct prom_metric *metric,
			       const struct prom_series *series)
{
	struct buffer *key = &window->key;
	uint32_t index;

	buffer_clear(key);
	buffer_text(key, metric->name);
	buffer_text(key, prom_series_label(series, "is_vf"));
	vec_each (label, &series->labels) {
		struct label_use use = use_of(label->name, metric);

		if (use.text || use.fact)
			buffer_printf(key, "\n%s=%s", label->name, label->value);
	}
	index = name_index_find(&window->description_named, buffer_string(key));
	if (index != NOT_INDEXED)
		return index;
	name_index_set(&window->description_named, buffer_string(key),
		       (uint32_t)window->descriptions.count);
	vec_push(&window->descriptions, describe(metric, series));
	return (uint32_t)window->descriptions.count - 1;
}

/* Or NULL. */
static struct prom_timeline *timeline_for(struct prom_host_window *host,
					  struct prom_timeline wanted, const int64_t *times_ns)
{
	vec_each (own, &host->timelines)
		if (own->stream == wanted.stream && own->part == wanted.part &&
		    own->count == wanted.count &&
		    !memcmp(host->times_ns.items + own->first, times_ns,
			    own->count * sizeof(*times_ns)))
			return own;
	if (host->timelines.count == MOST_TIMELINES)
		return NULL;
	wanted.first = (uint32_t)host->times_ns.count;
	vec_append(&host->times_ns, times_ns, wanted.count);
	vec_push(&host->timelines, wanted);
	return &host->timelines.items[host->timelines.count - 1];
}

/* No quantity is below 0, so that is as unknown as NaN is. */
static double in_our_unit(const struct prom_metric *metric, double value)
{
	if (!(value >= 0))
		return UNKNOWN;
	return metric->convert	   ? metric->convert(value)
	       : metric->scale > 0 ? value * metric->scale
				   : value;
}

static void keep_values(struct prom_window *window, struct prom_host_window *host,
			struct prom_values *own, const struct prom_metric *metric,
			const struct prom_series *series)
{
	const double *values = series->values.items;

	if (meaning_is_in_labels(metric->meaning)) {
		own->constant = description_of(window, metric, series);
	} else if (metric->label) {
		own->constant = in_our_unit(
			metric, metric->read_label(prom_series_label(series, metric->label)));
	} else if (!memcmp(values, values + 1, (series->values.count - 1) * sizeof(*values))) {
		own->constant = in_our_unit(metric, *values);
	} else {
		own->varies = true;
		own->first = host->values.count;
		vec_each (value, &series->values)
			vec_push(&host->values, in_our_unit(metric, *value));
	}
}

bool prom_host_uses(const struct prom_host *host, enum prom_part part,
		    const struct prom_metric *metric)
{
	if (part != PART_AID)
		return part != PART_COUNT;
	/* Only the EFA exporter leaves out a port's state, and the ports of other drivers. */
	return meaning_is_in_labels(metric->meaning) ||
	       (host->exporter[PART_LEAD] == EXPORTER_EFA &&
		metric->meaning < MEANS_FIRST_OF_SCRAPE);
}

static void take_as(struct prom_window *window, const struct prom_metric *metric,
		    const struct prom_target *target, const struct address *address,
		    const struct prom_series *series)
{
	const struct prom_host *host = &window->fleet->hosts.items[target->host];
	enum prom_exporter_id exporter =
		metric->exporter == EXPORTER_NONE ? host->exporter[PART_LEAD] : metric->exporter;
	enum prom_part part = prom_host_part_of(host, exporter);
	struct prom_host_window *own = vec_at(&window->hosts, target->host);
	bool is_sign = metric->meaning >= MEANS_FIRST_OF_SCRAPE;
	struct prom_timeline *timeline;
	struct prom_values values = { .place = 0 };
	uint32_t quantity;

	if (host->is_ambiguous || !(target->exporters & 1U << exporter) ||
	    !prom_host_uses(host, part, metric))
		return;
	values.place = is_sign ? 0 : place_of(window, address, metric);
	quantity = quantity_of(window, metric, series);
	timeline = timeline_for(own,
				(struct prom_timeline){ address->stream, 0,
							(uint32_t)series->times_ns.count, part },
				series->times_ns.items);
	if (values.place == NO_PLACE || quantity == NOT_INDEXED || !timeline)
		return;
	timeline->has_ports |= !is_sign && !metric->label && !meaning_is_in_labels(metric->meaning);
	/* rdmatop gives no speed, lanes or MTU of a port that is down. */
	timeline->series_count +=
		!is_sign && (exporter != EXPORTER_RDMATOP || metric->meaning != MEANS_ATTR ||
			     metric->attr == ATTR_STATE);
	values.quantity = (uint16_t)quantity;
	values.timeline = (uint16_t)(timeline - own->timelines.items);
	keep_values(window, own, &values, metric, series);
	vec_push(is_sign ? &own->signs : &own->series, values);
}

void prom_window_take(void *context, const struct prom_series *series)
{
	struct prom_window *window = context;
	struct address address = address_of(series);
	const struct prom_target *target =
		prom_fleet_target_of(window->fleet, address.instance, address.host);

	if (!window->metric_named.count)
		for (size_t i = prom_metric_count; i--;)
			name_index_set(&window->metric_named, prom_metrics[i].name, (uint32_t)i);
	window->series_taken++;
	for (size_t i = name_index_find(&window->metric_named, address.name);
	     target && i < prom_metric_count && !strcmp(prom_metrics[i].name, address.name); i++)
		take_as(window, &prom_metrics[i], target, &address, series);
}

struct prom_host_window *prom_window_trim(struct prom_window *window, uint32_t host)
{
	struct prom_host_window *own = vec_at(&window->hosts, host);

	vec_trim(&own->timelines);
	vec_trim(&own->series);
	vec_trim(&own->signs);
	vec_trim(&own->values);
	return own;
}

struct prom_host_window *prom_window_clear(struct prom_window *window, uint32_t host)
{
	struct prom_host_window *own = vec_at(&window->hosts, host);

	vec_free(&own->timelines);
	vec_free(&own->times_ns);
	vec_free(&own->series);
	vec_free(&own->signs);
	vec_free(&own->values);
	free(own->failure);
	own->failure = NULL;
	return own;
}

void prom_window_free(struct prom_window *window)
{
	for (uint32_t host = 0; host < window->hosts.count; host++)
		prom_window_clear(window, host);
	vec_each (quantity, &window->quantities)
		free(quantity->counter);
	vec_each (device, &window->devices)
		free(device->name);
	vec_each (description, &window->descriptions) {
		array_each (text, description->text)
			free(*text);
		stated_facts_free(&description->facts);
	}
	vec_free(&window->hosts);
	vec_free(&window->quantities);
	vec_free(&window->devices);
	vec_free(&window->descriptions);
	vec_free(&window->quantity_of_metric);
	name_index_free(&window->metric_named);
	name_index_free(&window->quantity_named);
	name_index_free(&window->device_named);
	name_index_free(&window->description_named);
	buffer_free(&window->key);
}
