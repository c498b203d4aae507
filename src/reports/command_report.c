#include "reports/command_report.h"
#include "model/mean_rate.h"

static struct report_port *port_of(struct report *report, const struct sample *sample,
				   const struct entity_sample *port)
{
	struct report_port fresh = { .peak_gbps = { UNKNOWN, UNKNOWN }, .limit_gbps = UNKNOWN };
	size_t *place;

	while (report->by_handle.count <= port->handle)
		if (vec_push(&report->by_handle, 0))
			return NULL;
	place = &report->by_handle.items[port->handle];
	if (!*place || report->ports.items[*place - 1].last.serial != port->serial) {
		for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
			fresh.from_start[flow] = sample->baseline && port->flows[flow].known;
		if (vec_push(&report->ports, fresh))
			return NULL;
		*place = report->ports.count;
	}
	return &report->ports.items[*place - 1];
}

/* The report is of the whole run, so when a finding was last seen is no part of its message. */
static void keep_worst(struct worst_findings *worst, const struct findings *findings)
{
	vec_each (finding, findings) {
		struct finding *kept = &worst->by_id[finding_id(finding)];

		if (finding->severity < kept->severity)
			continue;
		finding_replace(kept, finding);
		kept->held_ns = 0;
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
	own->counters.count = 0;
	if (port->counters &&
	    vec_append(&own->counters, port->counters, port->entity->counters.count))
		report->failed = true;
	/* A port can be read well into a pass, which matters to a short command's mean. */
	for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
		if (!own->first_read_ns[flow])
			own->first_read_ns[flow] = port->flows[flow].read_ns;
	for (int direction = 0; !is_sliver && direction < 2; direction++)
		own->peak_gbps[direction] = fmax(own->peak_gbps[direction],
						 mean_gbps(port->flows[byte_flows[direction]].per_s,
							   0, NS_PER_S, port_limit_gbps(port)));
	keep_worst(&own->worst, &port->findings);
}

static void add_gpu(struct report_gpu *own, const struct sample *sample,
		    const struct entity_sample *gpu)
{
	double busy = gpu->gpu->of[GPU_BUSY_PERCENT] / 100;

	entity_hold(&own->entity, gpu->entity);
	keep_worst(&own->worst, &gpu->findings);
	own->peak_memory = fmax(own->peak_memory, gpu->gpu->of[GPU_MEMORY_USED]);
	/* Bytes that were once unknown stay so. */
	for (int direction = 0; direction < 2; direction++)
		if (!isnan(own->link_bytes[direction]))
			own->link_bytes[direction] = gpu->gpu->link_rise[direction];
	if (isnan(busy))
		return;
	own->busy_s += busy * sample_interval_s(sample);
	own->known_s += sample_interval_s(sample);
}

static void add_gpus(struct report *report, const struct sample *sample)
{
	double start = sample->baseline ? 0 : UNKNOWN;

	for (size_t i = 0; i < sample->gpus.count; i++) {
		if (i == report->gpus.count &&
		    vec_push(&report->gpus, (struct report_gpu){ .link_bytes = { start, start },
								 .peak_memory = UNKNOWN })) {
			report->failed = true;
			return;
		}
		add_gpu(&report->gpus.items[i], sample, &sample->gpus.items[i]);
	}
}

static int take_sample(struct observer *observer, const struct sample *sample)
{
	struct report *report = container_of(observer, struct report, observer);
	if (!report->start_wall_ns)
		report->start_wall_ns = sample->start_wall_ns;
	report->host = sample->host;
	report->longest_ns = MAX(report->longest_ns, sample->end_ns - sample->start_ns);
	keep_worst(&report->worst, &sample->host_findings);
	if (report->events.count < REPORT_MOST_EVENTS &&
	    events_add(&report->events, sample->events.items, sample->events.count))
		report->failed = true;
	add_gpus(report, sample);
	vec_each (own, &report->ports)
		own->present = false;
	vec_each (port, &sample->ports) {
		struct report_port *own = port_of(report, sample, port);

		if (own)
			add_port(report, own, sample, port);
		else
			report->failed = true;
	}
	return 0;
}

struct observer *report_observer(struct report *report)
{
	report->observer = (struct observer){ .sample = take_sample };
	return &report->observer;
}

void report_free(struct report *report)
{
	vec_each (own, &report->ports) {
		entity_unref(own->last.entity);
		vec_free(&own->counters);
		array_each (finding, own->worst.by_id)
			finding_release(finding);
	}
	vec_each (own, &report->gpus) {
		entity_unref(own->entity);
		array_each (finding, own->worst.by_id)
			finding_release(finding);
	}
	array_each (finding, report->worst.by_id)
		finding_release(finding);
	vec_free(&report->gpus);
	vec_free(&report->ports);
	vec_free(&report->by_handle);
	events_free(&report->events);
}

static int64_t read_span_ns(const struct report_port *port, enum flow flow)
{
	return port->last.flows[flow].read_ns - port->first_read_ns[flow];
}

bool report_moved(const struct report_port *port, enum flow flow, uint64_t *amount)
{
	const struct flow_value *value = &port->last.flows[flow];

	*amount = value->rise;
	if (value->is_stepped && read_span_ns(port, flow) < SHORTEST_STEPPED_NS)
		return false;
	return port->from_start[flow] && port->present && value->known && !value->gaps;
}

double report_mean_gbps(const struct report_port *port, enum flow flow)
{
	uint64_t bytes;

	if (!report_moved(port, flow, &bytes))
		return UNKNOWN;
	return mean_gbps((double)bytes, 0, read_span_ns(port, flow), port->limit_gbps);
}

double report_peak_gbps(const struct report_port *port, enum flow flow)
{
	return fmax(port->peak_gbps[flow], report_mean_gbps(port, flow));
}
