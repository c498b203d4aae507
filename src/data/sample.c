#include "data/sample.h"
#include "data/jobs.h"

void sample_clear(struct sample *sample)
{
	struct sample empty = { 0 };

	free(sample->problem);
	entity_unref(sample->description);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		vec_each (entity, &sample->entities[kind])
			entity_unref(entity->entity);
		empty.entities[kind] = sample->entities[kind];
		empty.entities[kind].count = 0;
	}
	vec_each (gpu, &sample->gpu_figures)
		entity_unref(gpu->nearest);
	vec_each (finding, &sample->findings)
		job_verdict_unref(finding->job);
	/* Events are rare and large, and thousands of hosts each keep a sample. */
	events_free(&sample->events);
	qp_snapshots_clear(&sample->qp_snapshots);
	empty.findings = sample->findings;
	empty.counters = sample->counters;
	empty.qp_snapshots = sample->qp_snapshots;
	empty.gpu_figures = sample->gpu_figures;
	empty.gpu_links = sample->gpu_links;
	empty.findings.count = empty.counters.count = 0;
	empty.gpu_figures.count = empty.gpu_links.count = 0;
	*sample = empty;
}

void sample_free(struct sample *sample)
{
	sample_clear(sample);
	array_each (list, sample->entities)
		vec_free(list);
	vec_free(&sample->findings);
	vec_free(&sample->events);
	vec_free(&sample->counters);
	vec_free(&sample->gpu_figures);
	vec_free(&sample->gpu_links);
	vec_free(&sample->qp_snapshots);
}

static int copy_lists(struct sample *to, const struct sample *from, unsigned int wants)
{
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		if (vec_assign(&to->entities[kind], &from->entities[kind]))
			return -ENOMEM;
		vec_each (entity, &to->entities[kind])
			entity_ref(entity->entity);
	}
	if (from->problem && !(to->problem = strdup(from->problem)))
		return -ENOMEM;
	if ((wants & WANT_COUNTERS) && vec_assign(&to->counters, &from->counters))
		return -ENOMEM;
	if (vec_assign(&to->gpu_figures, &from->gpu_figures))
		return -ENOMEM;
	vec_each (gpu, &to->gpu_figures)
		entity_ref(gpu->nearest);
	if (vec_assign(&to->gpu_links, &from->gpu_links))
		return -ENOMEM;
	if (vec_assign(&to->findings, &from->findings))
		return -ENOMEM;
	vec_each (finding, &to->findings)
		job_verdict_ref(finding->job);
	if (events_add(&to->events, from->events.items, from->events.count))
		return -ENOMEM;
	return qp_snapshots_copy(&to->qp_snapshots, &from->qp_snapshots);
}

int sample_copy(struct sample *to, const struct sample *from, unsigned int wants)
{
	struct sample copy = *from;

	sample_clear(to);
	if (copy_lists(to, from, wants)) {
		sample_clear(to);
		return -ENOMEM;
	}
	memcpy(copy.entities, to->entities, sizeof(copy.entities));
	copy.problem = to->problem;
	entity_ref(copy.description);
	copy.findings = to->findings;
	copy.events = to->events;
	copy.counters = to->counters;
	copy.gpu_figures = to->gpu_figures;
	copy.gpu_links = to->gpu_links;
	copy.qp_snapshots = to->qp_snapshots;
	*to = copy;
	sample_link(to);
	return 0;
}

int sample_add_counters(struct sample *sample, const struct entity_sample *port,
			const struct counter_value *values)
{
	size_t first = sample->counters.count;

	if (vec_append(&sample->counters, values, port->entity->counters.count))
		return -ENOMEM;
	for (size_t i = first; port->stale && i < sample->counters.count; i++)
		sample->counters.items[i].per_s = UNKNOWN;
	return 0;
}

static struct findings take_findings(const struct sample *sample, size_t *next,
				     const struct entity *subject)
{
	size_t first = *next;

	while (*next < sample->findings.count && sample->findings.items[*next].entity == subject)
		++*next;
	return (struct findings){ *next > first ? &sample->findings.items[first] : NULL,
				  *next - first };
}

void sample_link(struct sample *sample)
{
	size_t finding = 0, counter = 0, link = 0;

	sample->host_findings = take_findings(sample, &finding, NULL);
	array_each (list, sample->entities)
		vec_each (entity, list)
			entity->findings = take_findings(sample, &finding, entity->entity);
	vec_each (port, &sample->ports) {
		port->counters = sample->counters.count ? sample->counters.items + counter : NULL;
		counter += port->entity->counters.count;
	}
	for (size_t i = 0; i < sample->gpus.count; i++) {
		struct gpu_figures *gpu = &sample->gpu_figures.items[i];

		gpu->links.items = gpu->links.count ? &sample->gpu_links.items[link] : NULL;
		link += gpu->links.count;
		sample->gpus.items[i].gpu = gpu;
	}
}

const char *bytes_source_name(enum bytes_source source)
{
	static const char *const names[] = { [BYTES_RDMA] = "rdma", [BYTES_NETDEV] = "netdev" };

	return names[source];
}

struct totals sample_totals(const struct sample *sample)
{
	struct totals totals = { { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN }, .link_gbps = UNKNOWN };

	vec_each (port, &sample->ports) {
		if (!port_counts_in_totals(port->entity) || port->role == PORT_ROLE_FABRIC_MANAGER)
			continue;
		totals.active_ports += port_is_up(port);
		totals.link_gbps = add_known(totals.link_gbps, port_link_gbps(port));
		for (enum flow flow = 0; flow < FLOW_COUNT; flow++) {
			totals.per_s[flow] = add_known(totals.per_s[flow], port->flows[flow].per_s);
			totals.partial[flow] |=
				isnan(port->flows[flow].per_s) && !port_is_down(port);
		}
	}
	return totals;
}

double port_errors_per_s(const struct entity_sample *port)
{
	double sum = UNKNOWN;

	for (enum error_class which = 0; which < CLASS_COUNT; which++)
		if (which != CLASS_CONGESTION)
			sum = add_known(sum, port->class_per_s[which]);
	return sum;
}

double sample_errors_per_s(const struct sample *sample)
{
	double sum = UNKNOWN;

	vec_each (port, &sample->ports)
		sum = add_known(sum, port_errors_per_s(port));
	return sum;
}

enum severity sample_severity(const struct sample *sample)
{
	enum severity worst = SEVERITY_NONE;

	vec_each (finding, &sample->findings)
		worst = MAX(worst, finding->severity);
	return worst;
}

const struct entity_sample *sample_find_port(const struct sample *sample, uint64_t serial)
{
	vec_each (port, &sample->ports)
		if (port->serial == serial)
			return port;
	return NULL;
}

bool sample_has_bursts(const struct sample *sample)
{
	vec_each (port, &sample->ports)
		if (!isnan(port->bursts.busy_share))
			return true;
	return false;
}

double sample_net_gbps(const struct sample *sample, enum flow flow)
{
	double per_s = sample->netdevs.count ? 0 : UNKNOWN;

	vec_each (netdev, &sample->netdevs)
		per_s += netdev->flows[flow].per_s;
	return gbps(per_s);
}

double port_link_gbps(const struct entity_sample *port)
{
	int mbps = port->attrs[ATTR_LINK_MBPS];

	if (port->outran_speed && port_may_understate_speed(port))
		return UNKNOWN;
	return mbps > 0 && !port_is_down(port) ? mbps / 1e3 : UNKNOWN;
}

double port_capacity_gbps(const struct entity_sample *port)
{
	const char *layer = port->entity->text[PORT_LINK_LAYER];
	int lanes = port->attrs[ATTR_LANES];

	/* SDR, DDR and QDR are signalling rates, of which 80% carries data. */
	if (layer && !strcmp(layer, "InfiniBand") && lanes > 0 &&
	    port->attrs[ATTR_LINK_MBPS] / lanes <= 10000)
		return 0.8 * port_link_gbps(port);
	return port_link_gbps(port);
}

const struct qp_snapshot *qp_snapshot_of(const struct sample *sample, const struct entity *entity)
{
	vec_each (qp_snapshot, &sample->qp_snapshots)
		if ((*qp_snapshot)->device_id == entity->device_id)
			return *qp_snapshot;
	return NULL;
}

const struct entity_sample *sample_port_of_device(const struct sample *sample, uint32_t device_id,
						  int32_t number)
{
	vec_each (own, &sample->ports)
		if (own->entity->device_id == device_id &&
		    (number < 0 || own->entity->number == (uint32_t)number))
			return own;
	return NULL;
}

double port_unexplained(const struct sample *sample, const struct entity_sample *port)
{
	const struct qp_snapshot *qp_snapshot = qp_snapshot_of(sample, port->entity);

	if (qp_snapshot &&
	    (qp_snapshot->error || (int64_t)qp_snapshot->qps.count < qp_snapshot->qp_total))
		return UNKNOWN;
	if (qp_snapshot && !qp_snapshot->qps.count)
		return add_known(port->flows[FLOW_TX_PACKETS].per_s,
				 port->flows[FLOW_RX_PACKETS].per_s) > 0
			       ? 1
			       : UNKNOWN;
	return qp_snapshot ? qp_snapshot_unexplained(qp_snapshot, port->entity->number) : UNKNOWN;
}

const char *port_role_name(enum port_role role)
{
	static const char *const names[] = { NULL,	"rail",	       "other",		 "spare",
					     "virtual", "representor", "fabric_manager", "switch" };

	return names[role];
}

bool sample_has_raised(const struct sample *sample, const struct finding *finding)
{
	vec_each (event, &sample->events)
		if (event->change == CHANGE_RAISED && event->finding.entity == finding->entity &&
		    event->finding.since_wall_ns == finding->since_wall_ns &&
		    event->finding.rule == finding->rule)
			return true;
	return false;
}
