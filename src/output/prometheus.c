/* Prometheus' text format: the latest state of each host. The names are API. */
#include "output/prometheus.h"
#include "output/format.h"
#include "util/text.h"

/* Where the writing of one family has got to. */
struct exposition {
	struct writer *writer;
	const struct metric *metric;
	const struct host_state *host;
	const struct job_summary *job; /* the host's, or NULL */
	const struct sample *sample;
	const struct entity_sample *port; /* or NULL for the host */
	bool many_hosts, announced, labelled;
};

static void put_label(struct exposition *at, const char *name, const char *value)
{
	struct buffer *out = &at->writer->out;

	buffer_text(out, at->labelled ? "," : "{");
	buffer_text(out, name);
	buffer_text(out, "=\"");
	/* Clean text has no line breaks. */
	for (; value && *value; value++) {
		buffer_text(out, *value == '"' || *value == '\\' ? "\\" : "");
		buffer_add(out, value, 1);
	}
	buffer_text(out, "\"");
	at->labelled = true;
}

static void begin_series(struct exposition *at)
{
	const struct metric *metric = at->metric;

	if (!at->announced)
		buffer_printf(&at->writer->out, "# HELP %s %s.\n# TYPE %s %s\n", metric->name,
			      metric->help, metric->name, metric->type);
	at->announced = true;
	at->labelled = false;
	buffer_text(&at->writer->out, metric->name);
	if (at->many_hosts)
		put_label(at, "host", at->sample->host.name);
	if (at->port && at->port->gpu) {
		put_label(at, "gpu", units_integer(at->port->entity->number).text);
	} else if (at->port) {
		put_label(at, "device", at->port->entity->text[PORT_DEVICE]);
		put_label(at, "port", units_integer(at->port->entity->number).text);
	}
}

static void end_series(struct exposition *at, struct number_text value)
{
	buffer_text(&at->writer->out, at->labelled ? "} " : " ");
	buffer_number_text(&at->writer->out, value);
	buffer_text(&at->writer->out, "\n");
}

static void put_gauge(struct exposition *at, double value)
{
	if (!(fabs(value) < 1e30))
		return;
	begin_series(at);
	end_series(at, units_precise(value));
}

static void put_total(struct exposition *at, int flow)
{
	if (!at->port->flows[flow].known)
		return;
	begin_series(at);
	end_series(at, units_integer(at->port->flows[flow].total));
}

static void put_up(struct exposition *at, int unused)
{
	put_gauge(at, at->port->attrs[ATTR_STATE] == ATTR_UNKNOWN ? UNKNOWN : port_is_up(at->port));
}

static void put_stale(struct exposition *at, int unused)
{
	put_gauge(at, at->port->stale);
}

static void put_speed(struct exposition *at, int unused)
{
	put_gauge(at, port_link_gbps(at->port) * 1e9 / 8);
}

static void put_peak(struct exposition *at, int direction)
{
	put_gauge(at, at->host->ports.items[at->port->handle].peak_per_s[direction]);
}

static void put_busy_share(struct exposition *at, int unused)
{
	put_gauge(at, at->port->bursts.busy_share);
}

static void put_busy_rate(struct exposition *at, int unused)
{
	put_gauge(at, at->port->bursts.busy_per_s);
}

static void put_burst_peak(struct exposition *at, int direction)
{
	put_gauge(at, at->port->bursts.peak_per_s[direction]);
}

enum counter_family {
	FAMILY_EVENTS,
	FAMILY_WAIT,
	FAMILY_PAUSED,
	FAMILY_RAW_TOTAL,
	FAMILY_RAW_LEVEL
};

static bool belongs(const struct exposition *at, const struct counter *counter,
		    enum counter_family family)
{
	if (family == FAMILY_EVENTS)
		return role_is_error(counter->role) && !(counter->flags & COUNTER_UNCOUNTED);
	if (family == FAMILY_WAIT)
		return counter->rule == RULE_CREDIT_WAIT;
	if (family == FAMILY_PAUSED)
		return counter->rule == RULE_PAUSED;
	return at->writer->options.counters &&
	       (family == FAMILY_RAW_LEVEL) == !!(counter->flags & COUNTER_GAUGE);
}

static void put_counters(struct exposition *at, int family)
{
	const struct counter_value *values = at->port->stale ? NULL : at->port->counters;

	for (size_t i = 0; values && i < at->port->entity->counters.count; i++) {
		const struct counter *counter = &at->port->entity->counters.items[i];

		if (!values[i].known || values[i].saturated || !belongs(at, counter, family))
			continue;
		begin_series(at);
		if (family == FAMILY_EVENTS)
			put_label(at, "class", class_names[role_class(counter->role)]);
		put_label(at, "counter", counter->key);
		end_series(at, family == FAMILY_PAUSED
				       ? units_fixed((double)values[i].value / 1e6, 6)
				       : units_integer(family == FAMILY_EVENTS &&
								       counter->minus != NO_COUNTER
							       ? values[i].net
							       : values[i].value));
	}
}

static void put_findings(struct exposition *at, int unused)
{
	vec_each (finding, at->port ? &at->port->findings : &at->sample->host_findings) {
		begin_series(at);
		put_label(at, "id", finding_name(finding));
		put_label(at, "severity", severity_name(finding->severity));
		end_series(at, units_integer(1));
	}
}

static void put_count(struct exposition *at, const struct raised_count *count)
{
	begin_series(at);
	put_label(at, "id", finding_id_name(count->id));
	put_label(at, "severity", severity_name(count->severity));
	end_series(at, units_integer(count->times));
}

/* increase() cannot see a series begin at 1, so the commonest fault starts at 0. */
static void put_raised(struct exposition *at, int usual_id)
{
	struct raised_count usual = { .id = usual_id, .severity = SEVERITY_FAULT };

	vec_each (count, &at->host->raised) {
		if (count->serial != (at->port ? at->port->serial : 0))
			continue;
		if (count->id == usual.id && count->severity == usual.severity)
			usual = *count;
		else
			put_count(at, count);
	}
	put_count(at, &usual);
}

static void put_role(struct exposition *at, int unused)
{
	if (!at->port->role)
		return;
	begin_series(at);
	put_label(at, "role", port_role_name(at->port->role));
	end_series(at, units_integer(1));
}

static void put_temperatures(struct exposition *at, int unused)
{
	static const struct {
		const char *name;
		enum attr attr;
	} sensors[] = { { "adapter", ATTR_CHIP_MILLIDEGREES },
			{ "transceiver", ATTR_MODULE_MILLIDEGREES } };

	array_each (sensor, sensors) {
		if (at->port->attrs[sensor->attr] <= 0)
			continue;
		begin_series(at);
		put_label(at, "sensor", sensor->name);
		end_series(at, units_precise(at->port->attrs[sensor->attr] / 1e3));
	}
}

static void put_port_info(struct exposition *at, int unused)
{
	static const enum port_text shown[] = { PORT_NETDEV, PORT_LINK_LAYER, PORT_DRIVER,
						PORT_FIRMWARE, PORT_PCI_ADDRESS };

	begin_series(at);
	array_each (which, shown)
		put_label(at, port_text_names[*which], at->port->entity->text[*which]);
	put_label(at, "bytes_source", bytes_source_name(at->port->bytes_source));
	end_series(at, units_integer(1));
}

static void put_gpu_info(struct exposition *at, int unused)
{
	static const enum port_text shown[] = { GPU_VENDOR, GPU_NAME, PORT_PCI_ADDRESS };

	begin_series(at);
	array_each (which, shown)
		put_label(at, port_text_names[*which], at->port->entity->text[*which]);
	put_label(at, port_text_names[GPU_NEAREST_PORTS],
		  gpu_nearest(at->port)->text[GPU_NEAREST_PORTS]);
	end_series(at, units_integer(1));
}

/* A label that changed with the load would make a new series each time. */
static void put_facts(struct exposition *at, int of)
{
	if (at->sample->problem)
		return;
	begin_series(at);
	each_fact (fact, (enum fact_owner)of) {
		struct number_text room;
		const char *text = fact_spell(
			fact, fact_get(fact, at->port ? (const void *)at->port : at->sample),
			&room);

		if (text && !fact_table[fact].is_fleeting)
			put_label(at, fact_table[fact].name, text);
	}
	end_series(at, units_integer(1));
}

static void put_gpu_level(struct exposition *at, int figure)
{
	static const double scales[GPU_FIGURE_COUNT] = {
		[GPU_BUSY_PERCENT] = 0.01, [GPU_CLOCK_MHZ] = 1e6, [GPU_POWER_MW] = 1e-3
	};

	put_gauge(at, at->port->gpu->of[figure] * (scales[figure] > 0 ? scales[figure] : 1));
}

static void put_gpu_throttles(struct exposition *at, int unused)
{
	const struct gpu_figures *gpu = at->port->gpu;

	for (int bit = 1; !isnan(gpu->of[GPU_SLOWDOWNS]) && bit <= THROTTLE_APPLICATION_CLOCKS;
	     bit *= 2) {
		char reason[32] = "";

		gpu_list_throttles(reason, sizeof(reason), bit);
		begin_series(at);
		put_label(at, "reason", reason);
		end_series(at, units_integer(text_list_has(gpu->throttled, reason)));
	}
}

static void put_gpu_pcie(struct exposition *at, int figure)
{
	if (isnan(at->port->gpu->of[figure]))
		return;
	begin_series(at);
	put_label(at, "estimate",
		  at->port->entity->flags & GPU_PCIE_IS_ESTIMATE ? "true" : "false");
	end_series(at, units_precise(at->port->gpu->of[figure]));
}

static void put_gpu_links(struct exposition *at, int figure)
{
	vec_each (link, &at->port->gpu->links) {
		double value = link->of[figure];

		if (isnan(value))
			continue;
		begin_series(at);
		put_label(at, "link", units_integer(link->number).text);
		end_series(at, units_integer(figure == LINK_STATE  ? value != LINK_DOWN
					     : figure == LINK_MBPS ? (wide_count)value * 125000
								   : (wide_count)value));
	}
}

static void put_info(struct exposition *at, int unused)
{
	if (at->sample->problem)
		return;
	begin_series(at);
	put_label(at, "version", RDMATOP_RELEASE);
	put_label(at, "source", host_source_name(&at->sample->host));
	end_series(at, units_integer(1));
}

static void put_timestamp(struct exposition *at, int unused)
{
	if (at->sample->problem)
		return;
	begin_series(at);
	end_series(at, units_fixed(seconds(at->sample->end_wall_ns), 3));
}

static void put_host_up(struct exposition *at, int unused)
{
	put_gauge(at, at->many_hosts ? !at->sample->problem : UNKNOWN);
}

static void put_peers(struct exposition *at, int column)
{
	if (!at->writer->options.processes)
		return;
	writer_gather_processes(at->writer, at->sample);
	vec_each (peer, &at->writer->peers) {
		struct cell cell = column_get(&peer_column[column], peer);

		if (cell.kind == CELL_UNKNOWN)
			continue;
		begin_series(at);
		put_label(at, "device", peer->entity->text[PORT_DEVICE]);
		put_label(at, "port", units_integer(peer->entity->number).text);
		put_label(at, "address", peer->address);
		put_label(at, "service", peer->service);
		end_series(at, units_precise(cell.number));
	}
}

static void put_unknown(struct exposition *at, int unused)
{
	put_gauge(at, sample_has_unknown(at->sample));
}

static void put_step(struct exposition *at, int unused)
{
	put_gauge(at, at->job && at->job->is_running ? at->job->step_s : UNKNOWN);
}

/* It has the host's name even on a single node, so that an alert can always give that. */
static void put_suspects(struct exposition *at, int unused)
{
	const struct job_verdict *verdict =
		at->job && at->job->verdict.severity > SEVERITY_INFO ? at->job->verdict.job : NULL;

	for (size_t i = 0; verdict && i < verdict->suspects.count; i++) {
		char *const *text = verdict->suspects.items[i].text;
		uint32_t witness = verdict->suspects.items[i].witness;
		bool many_hosts = at->many_hosts;

		if (witness ? witness != at->sample->host.index + 1
			    : strcmp(text[SUSPECT_HOST], at->sample->host.name) != 0)
			continue;
		/* The label is the suspect's, which for a switch is not this host's. */
		at->many_hosts = false;
		begin_series(at);
		at->many_hosts = many_hosts;
		put_label(at, "host", text[SUSPECT_HOST]);
		put_label(at, "device", text[SUSPECT_DEVICE]);
		end_series(at, units_integer(1));
	}
}

/* clang-format off */
const struct metric metrics[] = {
	{ "rdmatop_info", "gauge", "version, source", "Always 1; source is live, demo or replay", put_info, 0, true },
	{ "rdmatop_facts_info", "gauge", "the host's facts", "Always 1; a fact that is unknown, a total or one that follows the load has no label", put_facts, OF_HOST, true },
	{ "rdmatop_sample_timestamp_seconds", "gauge", NULL, "When the latest sample ended", put_timestamp, 0, true },
	{ "rdmatop_host_up", "gauge", NULL, "1 if a host of --hosts is being read, and 0 if it cannot be", put_host_up, 0, true },
	{ "rdmatop_unknown", "gauge", NULL, "1 while something on the host cannot be seen, so that a check could not pass", put_unknown, 0, true },
	{ "rdmatop_finding", "gauge", "id, severity", "1 for each current finding about the host", put_findings, 0, true },
	{ "rdmatop_findings_total", "counter", "id, severity", "The times that a finding about the host, or unreachable, has been raised", put_raised, FINDING_PORTS_MISSING, true },
	{ "rdmatop_job_step_seconds", "gauge", NULL, "Where jobs are judged, the step time of the job that runs on the host", put_step, 0, true },
	{ "rdmatop_job_suspect", "gauge", "host, device", "1 for each suspect of a warning about a job; device is empty for a whole host", put_suspects, 0, true },
	{ "rdmatop_peer_qps", "gauge", "device, port, address, service", "With --processes, the QPs that are connected to a peer", put_peers, PEER_QPS, true },
	{ "rdmatop_peer_send_packets_per_second", "gauge", "device, port, address, service", "With --processes, the packets of this host's requests to a peer", put_peers, PEER_SQ_PPS, true },
	{ "rdmatop_peer_receive_packets_per_second", "gauge", "device, port, address, service", "With --processes, the packets of a peer's requests to this host", put_peers, PEER_RQ_PPS, true },
	{ "rdmatop_port_info", "gauge", "netdev, link_layer, driver, firmware, pci_address, bytes_source", "Always 1", put_port_info, 0 },
	{ "rdmatop_port_facts_info", "gauge", "the port's facts", "Always 1", put_facts, OF_PORT },
	{ "rdmatop_port_role", "gauge", "role", "Always 1", put_role, 0 },
	{ "rdmatop_port_up", "gauge", NULL, "1 if the port is active", put_up, 0 },
	{ "rdmatop_port_stale", "gauge", NULL, "1 while the port's read is overdue", put_stale, 0 },
	{ "rdmatop_port_speed_bytes_per_second", "gauge", NULL, "The link's speed", put_speed, 0 },
	{ "rdmatop_port_transmit_bytes_total", "counter", NULL, "Bytes sent", put_total, FLOW_TX_BYTES },
	{ "rdmatop_port_receive_bytes_total", "counter", NULL, "Bytes received", put_total, FLOW_RX_BYTES },
	{ "rdmatop_port_transmit_packets_total", "counter", NULL, "Packets sent", put_total, FLOW_TX_PACKETS },
	{ "rdmatop_port_receive_packets_total", "counter", NULL, "Packets received", put_total, FLOW_RX_PACKETS },
	{ "rdmatop_port_transmit_peak_bytes_per_second", "gauge", NULL, "The highest sample of the last minute", put_peak, 0 },
	{ "rdmatop_port_receive_peak_bytes_per_second", "gauge", NULL, "The highest sample of the last minute", put_peak, 1 },
	{ "rdmatop_port_busy_ratio", "gauge", NULL, "With --bursts, the share of the last interval spent in bursts", put_busy_share, 0 },
	{ "rdmatop_port_busy_bytes_per_second", "gauge", NULL, "With --bursts, the rate within them", put_busy_rate, 0 },
	{ "rdmatop_port_transmit_burst_peak_bytes_per_second", "gauge", NULL, "With --bursts, the highest read of the last interval", put_burst_peak, 0 },
	{ "rdmatop_port_receive_burst_peak_bytes_per_second", "gauge", NULL, "With --bursts, the highest read of the last interval", put_burst_peak, 1 },
	{ "rdmatop_port_events_total", "counter", "class, counter", "One member of an error class, less any flushed work", put_counters, FAMILY_EVENTS },
	{ "rdmatop_port_transmit_wait_ticks_total", "counter", "counter", "Ticks spent waiting for link credits", put_counters, FAMILY_WAIT },
	{ "rdmatop_port_paused_seconds_total", "counter", "counter", "Time paused by Ethernet's flow control", put_counters, FAMILY_PAUSED },
	{ "rdmatop_port_temperature_celsius", "gauge", "sensor", "That of the adapter, and of its transceiver", put_temperatures, 0 },
	{ "rdmatop_port_finding", "gauge", "id, severity", "1 for each current finding", put_findings, 0 },
	{ "rdmatop_port_findings_total", "counter", "id, severity", "The times that a finding has been raised", put_raised, FINDING_LINK_DOWN },
	{ "rdmatop_port_raw_total", "counter", "counter", "With --counters, each counter in the kernel's unit", put_counters, FAMILY_RAW_TOTAL },
	{ "rdmatop_port_raw_level", "gauge", "counter", "With --counters, each level in the kernel's unit", put_counters, FAMILY_RAW_LEVEL },
	{ "rdmatop_gpu_info", "gauge", "vendor, name, pci_address, nearest_ports", "With --gpus, as are all that follow, which have the label gpu. Always 1", put_gpu_info, 0, .kind = KIND_GPU },
	{ "rdmatop_gpu_facts_info", "gauge", "the GPU's facts", "Always 1", put_facts, OF_GPU, .kind = KIND_GPU },
	{ "rdmatop_gpu_stale", "gauge", NULL, "1 while the GPU's read is overdue", put_stale, 0, .kind = KIND_GPU },
	{ "rdmatop_gpu_busy_ratio", "gauge", NULL, "The share of the last moment in which a kernel ran", put_gpu_level, GPU_BUSY_PERCENT, .kind = KIND_GPU },
	{ "rdmatop_gpu_memory_used_bytes", "gauge", NULL, "Its memory in use", put_gpu_level, GPU_MEMORY_USED, .kind = KIND_GPU },
	{ "rdmatop_gpu_memory_total_bytes", "gauge", NULL, "All of its memory", put_gpu_level, GPU_MEMORY_TOTAL, .kind = KIND_GPU },
	{ "rdmatop_gpu_clock_hertz", "gauge", NULL, "The clock of its compute units", put_gpu_level, GPU_CLOCK_MHZ, .kind = KIND_GPU },
	{ "rdmatop_gpu_power_watts", "gauge", NULL, "The power that it draws", put_gpu_level, GPU_POWER_MW, .kind = KIND_GPU },
	{ "rdmatop_gpu_temperature_celsius", "gauge", NULL, "Its temperature", put_gpu_level, GPU_CELSIUS, .kind = KIND_GPU },
	{ "rdmatop_gpu_throttled", "gauge", "reason", "1 while that holds its clock down", put_gpu_throttles, 0, .kind = KIND_GPU },
	{ "rdmatop_gpu_pcie_transmit_bytes_per_second", "gauge", "estimate", "Traffic from it over PCIe, in the last interval or 20 ms of that", put_gpu_pcie, GPU_PCIE_TX, .kind = KIND_GPU },
	{ "rdmatop_gpu_pcie_receive_bytes_per_second", "gauge", "estimate", "Likewise, to it", put_gpu_pcie, GPU_PCIE_RX, .kind = KIND_GPU },
	{ "rdmatop_gpu_link_up", "gauge", "link", "1 if an NVLink or XGMI link is up or asleep", put_gpu_links, LINK_STATE, .kind = KIND_GPU },
	{ "rdmatop_gpu_link_speed_bytes_per_second", "gauge", "link", "Its speed each way", put_gpu_links, LINK_MBPS, .kind = KIND_GPU },
	{ "rdmatop_gpu_link_transmit_bytes_total", "counter", "link", "Bytes sent on it", put_gpu_links, LINK_TX_BYTES, .kind = KIND_GPU },
	{ "rdmatop_gpu_link_receive_bytes_total", "counter", "link", "Bytes received on it", put_gpu_links, LINK_RX_BYTES, .kind = KIND_GPU },
	{ "rdmatop_gpu_link_errors_total", "counter", "link", "Data that arrived damaged", put_gpu_links, LINK_DAMAGES, .kind = KIND_GPU },
	{ "rdmatop_gpu_link_replays_total", "counter", "link", "The times that it sent something again", put_gpu_links, LINK_REPLAYS, .kind = KIND_GPU },
	{ "rdmatop_gpu_link_recoveries_total", "counter", "link", "The times that it retrained", put_gpu_links, LINK_RECOVERIES, .kind = KIND_GPU },
	{ "rdmatop_gpu_finding", "gauge", "id, severity", "1 for each current finding", put_findings, 0, .kind = KIND_GPU },
	{ "rdmatop_gpu_findings_total", "counter", "id, severity", "The times that a finding has been raised", put_raised, FINDING_GPU_LOST, .kind = KIND_GPU },
};
/* clang-format on */

const size_t metric_count = ARRAY_SIZE(metrics);

static void put_host(struct exposition *at)
{
	const struct metric *metric = at->metric;

	if (metric->of_host) {
		metric->put(at, metric->argument);
		return;
	}
	vec_each (entity, &at->sample->entities[metric->kind]) {
		at->port = entity;
		metric->put(at, metric->argument);
	}
}

static void snapshot(struct writer *writer, const struct cluster_state *state)
{
	array_each (metric, metrics) {
		/* A recording of many hosts shows itself only in its samples. */
		struct exposition at = { writer, metric,
					 .many_hosts = writer->options.many_hosts ||
						       state->hosts.count > 1 };

		vec_each (host, &state->hosts) {
			at.host = host;
			at.job = cluster_state_job(state, host);
			at.sample = &host->sample;
			at.many_hosts |= host->sample.host.remote;
			if (host->seen && (metric->kind != KIND_GPU || writer->options.gpus))
				put_host(&at);
		}
	}
}

const struct format format_prometheus = { "prometheus", .snapshot = snapshot };
