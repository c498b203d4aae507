#include "reports/command_report.h"
#include "model/mean_rate.h"
#include "util/moment.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>

static struct report_port *port_of(struct report *report, const struct entity_sample *port)
{
	const struct entity_sample *origin = sample_find_port(&report->origin, port->serial);
	struct report_port fresh = { .peak_gbps = { UNKNOWN, UNKNOWN },
				     .limit_gbps = UNKNOWN,
				     .capacity_gbps = UNKNOWN };
	size_t *place = vec_at(&report->by_handle, port->handle);

	if (!place)
		return NULL;
	if (!*place || report->ports.items[*place - 1].last.serial != port->serial) {
		for (enum flow flow = 0; origin && flow < FLOW_COUNT; flow++) {
			fresh.first[flow] = origin->flows[flow];
			fresh.from_start[flow] = origin->flows[flow].known && !report->problem;
			fresh.awaits_read[flow] = !origin->flows[flow].known;
		}
		if (vec_push(&report->ports, fresh))
			return NULL;
		*place = report->ports.count;
	}
	return &report->ports.items[*place - 1];
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(finding_id(a), finding_id(b));
}

/* The report is of the whole run, so when a finding was last seen is no part of its message. */
static void keep_worst(struct report *report, worst_findings *worst,
		       const struct findings *findings)
{
	vec_each (finding, findings) {
		struct finding *kept = NULL;

		vec_each (own, worst)
			kept = finding_id(own) == finding_id(finding) ? own : kept;
		kept = kept ? kept : vec_at(worst, worst->count);
		report->failed |= !kept;
		if (!kept || finding->severity < kept->severity)
			continue;
		finding_replace(kept, finding);
		kept->held_ns = 0;
		vec_sort(worst, compare_ids);
	}
}

static void free_worst(worst_findings *worst)
{
	vec_each (finding, worst)
		finding_release(finding);
	vec_free(worst);
}

/* A port's list of counters can change, so they are matched by key. */
static void count_from_origin(struct report_port *own, const struct entity_sample *origin)
{
	const struct entity *entity = own->last.entity;

	for (size_t then = 0; origin && origin->counters && then < origin->entity->counters.count;
	     then++) {
		const char *key = origin->entity->counters.items[then].key;
		size_t now = origin->entity == entity ? then : 0;

		while (now < own->counters.count &&
		       strcmp(entity->counters.items[now].key, key) != 0)
			now++;
		if (now < own->counters.count)
			own->counters.items[now].rise -=
				MIN(origin->counters[then].rise, own->counters.items[now].rise);
	}
}

static void add_port(struct report *report, struct report_port *own, const struct sample *sample,
		     const struct entity_sample *port)
{
	/* The sliver before the command's end is too short to time a peak by. */
	bool is_sliver =
		sample->last && (sample->end_ns - sample->start_ns) * 2 < report->longest_ns;

	entity_hold(&own->last.entity, port->entity);
	own->last = *port;
	own->present = true;
	own->limit_gbps = fmax(own->limit_gbps, port_limit_gbps(port));
	own->capacity_gbps = fmax(own->capacity_gbps, port_capacity_gbps(port));
	own->counters.count = 0;
	if (port->counters &&
	    vec_append(&own->counters, port->counters, port->entity->counters.count))
		report->failed = true;
	count_from_origin(own, sample_find_port(&report->origin, port->serial));
	for (enum flow flow = 0; flow < FLOW_COUNT; flow++) {
		if (own->awaits_read[flow])
			own->first[flow] = port->flows[flow];
		own->awaits_read[flow] &= !port->flows[flow].known;
		/* A port can be read well into a pass, which matters to a short command's mean. */
		if (!own->first[flow].read_ns)
			own->first[flow].read_ns = port->flows[flow].read_ns;
	}
	for (int direction = 0; !is_sliver && direction < 2; direction++)
		own->peak_gbps[direction] = fmax(own->peak_gbps[direction],
						 mean_gbps(port->flows[byte_flows[direction]].per_s,
							   0, NS_PER_S, port_limit_gbps(port)));
	keep_worst(report, &own->worst, &port->findings);
}

static void add_gpu(struct report *report, struct report_gpu *own, const struct sample *sample,
		    const struct entity_sample *gpu)
{
	double busy = gpu->gpu->of[GPU_BUSY_PERCENT] / 100;

	entity_hold(&own->entity, gpu->entity);
	keep_worst(report, &own->worst, &gpu->findings);
	own->peak_memory = fmax(own->peak_memory, gpu->gpu->of[GPU_MEMORY_USED]);
	/* Bytes that were once unknown stay so. */
	for (int direction = 0; direction < 2; direction++)
		if (!isnan(own->link_bytes[direction]))
			own->link_bytes[direction] =
				gpu->gpu->link_rise[direction] - own->first_link_bytes[direction];
	if (isnan(busy))
		return;
	own->busy_s += busy * sample_interval_s(sample);
	own->known_s += sample_interval_s(sample);
}

static void add_gpus(struct report *report, const struct sample *sample)
{
	for (size_t i = 0; i < sample->gpus.count; i++) {
		const struct sample *origin = &report->origin;
		struct report_gpu fresh = { .link_bytes = { UNKNOWN, UNKNOWN },
					    .peak_memory = UNKNOWN };

		for (int direction = 0; i < origin->gpus.count && direction < 2; direction++) {
			fresh.first_link_bytes[direction] =
				origin->gpus.items[i].gpu->link_rise[direction];
			fresh.link_bytes[direction] = 0;
		}
		if (i == report->gpus.count && vec_push(&report->gpus, fresh)) {
			report->failed = true;
			return;
		}
		add_gpu(report, &report->gpus.items[i], sample, &sample->gpus.items[i]);
	}
}

static int take_origin(struct observer *observer, const struct sample *sample)
{
	struct report *report = container_of(observer, struct report, observer);
	int err = report_peers_skip(&report->peers, sample);

	return err ? err : sample_copy(&report->origin, sample, WANT_COUNTERS);
}

/* A sample that tells of a problem has no time on its host's clock, so the shared clock stands in.
 */
static void follow_time(struct report *report, const struct sample *sample)
{
	if (report->start_wall_ns) {
		report->end_ns += MAX(sample->position_ns - report->end_position_ns, 0);
	} else {
		report->start_wall_ns = sample->start_wall_ns;
		report->end_ns = sample->end_ns - sample->start_ns;
	}
	report->end_position_ns = sample->position_ns;
	if (sample->problem)
		return;
	if (!report->has_clock)
		report->start_ns = sample->end_ns - report->end_ns;
	report->end_ns = sample->end_ns;
	report->has_clock = true;
}

static int take_sample(struct observer *observer, const struct sample *sample)
{
	struct report *report = container_of(observer, struct report, observer);

	report->has_gap |= sample->problem || (sample->baseline && report->start_wall_ns);
	if (!report->start_wall_ns && sample->baseline)
		report->failed |= take_origin(observer, sample) != 0;
	follow_time(report, sample);
	if (sample->problem && !report->problem)
		report->problem = text_dup(sample->problem);
	report->host = sample->host;
	report->longest_ns = MAX(report->longest_ns, sample->end_ns - sample->start_ns);
	keep_worst(report, &report->worst, &sample->host_findings);
	if (report->events.count < REPORT_MOST_EVENTS &&
	    events_add(&report->events, sample->events.items, sample->events.count))
		report->failed = true;
	add_gpus(report, sample);
	vec_each (own, &report->gpus)
		own->is_partial = report->has_gap;
	report->failed |= report_peers_add(&report->peers, sample, report->start_ns) != 0;
	vec_each (own, &report->ports)
		own->present = false;
	vec_each (port, &sample->ports) {
		struct report_port *own = port_of(report, port);

		if (own)
			add_port(report, own, sample, port);
		else
			report->failed = true;
	}
	vec_each (own, &report->ports)
		own->period_ns = report->end_ns - report->start_ns;
	return 0;
}

struct observer *report_observer(struct report *report)
{
	report->observer = (struct observer){ .before = take_origin, .sample = take_sample };
	return &report->observer;
}

void report_free(struct report *report)
{
	vec_each (own, &report->ports) {
		entity_unref(own->last.entity);
		vec_free(&own->counters);
		free_worst(&own->worst);
	}
	vec_each (own, &report->gpus) {
		entity_unref(own->entity);
		free_worst(&own->worst);
	}
	free_worst(&report->worst);
	sample_free(&report->origin);
	report_peers_free(&report->peers);
	free(report->problem);
	vec_free(&report->gpus);
	vec_free(&report->ports);
	vec_free(&report->by_handle);
	events_free(&report->events);
}

static int64_t read_span_ns(const struct report_port *port, enum flow flow)
{
	return port->last.flows[flow].read_ns - port->first[flow].read_ns;
}

enum completeness report_moved(const struct report_port *port, enum flow flow, uint64_t *amount)
{
	const struct flow_value *value = &port->last.flows[flow], *first = &port->first[flow];

	*amount = value->rise - first->rise;
	if (read_span_ns(port, flow) < (value->is_stepped ? SHORTEST_STEPPED_NS : 1))
		return AMOUNT_UNKNOWN;
	if (port->from_start[flow] && port->present && value->known && value->gaps == first->gaps)
		return AMOUNT_WHOLE;
	return *amount ? AMOUNT_PARTIAL : AMOUNT_UNKNOWN;
}

double report_mean_gbps(const struct report_port *port, enum flow flow)
{
	uint64_t bytes;
	enum completeness known = report_moved(port, flow, &bytes);
	int64_t span_ns = read_span_ns(port, flow);

	if (known == AMOUNT_PARTIAL)
		span_ns = MAX(span_ns, port->period_ns);
	return known ? mean_gbps((double)bytes, 0, span_ns, port->limit_gbps) : UNKNOWN;
}

double report_peak_gbps(const struct report_port *port, enum flow flow)
{
	return fmax(port->peak_gbps[flow], report_mean_gbps(port, flow));
}

/* The observer of the sample's host, or NULL without memory. */
static struct observer *host_observer(struct observer *observer, const struct sample *sample)
{
	struct report **report = vec_at(&container_of(observer, struct summary, observer)->hosts,
					sample->host.index);

	if (report && !*report && (*report = calloc(1, sizeof(**report))))
		(*report)->launch.rank = -1;
	return report && *report ? &(*report)->observer : NULL;
}

static int take_hosts_origin(struct observer *observer, const struct sample *sample)
{
	struct observer *own = host_observer(observer, sample);

	return own ? take_origin(own, sample) : -ENOMEM;
}

static int take_hosts_sample(struct observer *observer, const struct sample *sample)
{
	struct observer *own = host_observer(observer, sample);

	return own ? take_sample(own, sample) : -ENOMEM;
}

/* A host that died early in a burn-in must not show the mean of one that lasted. */
static int mark_short_hosts(struct observer *observer, const struct jobs *jobs,
			    const job_summaries *summaries)
{
	struct summary *summary = container_of(observer, struct summary, observer);
	int64_t longest_ns = 0;

	vec_each (each, &summary->hosts)
		if (*each && !(*each)->problem)
			longest_ns = MAX(longest_ns, (*each)->end_ns - (*each)->start_ns);
	vec_each (each, &summary->hosts) {
		struct report *report = *each;
		int64_t own_ns = report ? report->end_ns - report->start_ns : longest_ns;
		char text[128];

		if (!report || longest_ns - own_ns < PERIOD_LEAST_GAP_NS + report->longest_ns)
			continue;
		vec_each (port, &report->ports) {
			port->present = false;
			port->period_ns = longest_ns;
		}
		vec_each (gpu, &report->gpus)
			gpu->is_partial = true;
		report->has_gap = true;
		snprintf(text, sizeof(text), "its samples cover only %s of %s",
			 units_duration(seconds(own_ns)).text,
			 units_duration(seconds(longest_ns)).text);
		if (!report->problem && !(report->problem = text_dup(text)))
			return -ENOMEM;
	}
	return 0;
}

struct observer *summary_observer(struct summary *summary)
{
	summary->observer = (struct observer){ .before = take_hosts_origin,
					       .sample = take_hosts_sample,
					       .end = mark_short_hosts };
	return &summary->observer;
}

void summary_free(struct summary *summary)
{
	vec_each (report, &summary->hosts) {
		if (*report)
			report_free(*report);
		free(*report);
	}
	vec_free(&summary->hosts);
}
