#include "source/demo/demo.h"
#include "counters/counters.h"
#include "source/demo/cluster_story.h"
#include "source/demo/gpus.h"
#include "source/demo/processes.h"
#include "util/text.h"

#include <stdio.h>

#define PACKET_BYTES 4130.0
#define UPTIME_S 86400.0
#define SHORTEST_STEP_S 0.005
#define MOST_STEPS 2000
#define GPU_PERIOD_NS (150 * NS_PER_MS)

enum fabric { ON_IB = 1, ON_ROCE = 2, ON_BOTH = 3 };

/* Each counter is a multiple of one of the story's totals. */
static const struct demo_counter {
	const char *name;
	enum origin origin;
	enum fabric fabric;
	enum demo_rate rate;
	double factor;
} counters[] = {
	{ "port_xmit_data", ORIGIN_PMA, ON_BOTH, DEMO_TX_BYTES, 0.25 },
	{ "port_rcv_data", ORIGIN_PMA, ON_BOTH, DEMO_RX_BYTES, 0.25 },
	{ "port_xmit_packets", ORIGIN_PMA, ON_BOTH, DEMO_TX_BYTES, 1 / PACKET_BYTES },
	{ "port_rcv_packets", ORIGIN_PMA, ON_BOTH, DEMO_RX_BYTES, 1 / PACKET_BYTES },
	{ "unicast_xmit_packets", ORIGIN_PMA, ON_IB, DEMO_TX_BYTES, 1 / PACKET_BYTES },
	{ "unicast_rcv_packets", ORIGIN_PMA, ON_IB, DEMO_RX_BYTES, 1 / PACKET_BYTES },
	{ "port_xmit_wait", ORIGIN_PMA, ON_IB, DEMO_CREDIT_WAIT, 1 },
	{ "symbol_error", ORIGIN_PMA, ON_IB, DEMO_SYMBOL_ERRORS, 1 },
	{ "port_rcv_errors", ORIGIN_PMA, ON_IB, DEMO_SYMBOL_ERRORS, 0.02 },
	{ "link_error_recovery", ORIGIN_PMA, ON_IB, DEMO_STILL, 0 },
	{ "port_xmit_discards", ORIGIN_PMA, ON_IB, DEMO_STILL, 0 },
	{ "rx_write_requests", ORIGIN_HW, ON_BOTH, DEMO_RX_BYTES, 1 / 524288.0 },
	{ "out_of_buffer", ORIGIN_HW, ON_BOTH, DEMO_STILL, 0 },
	{ "out_of_sequence", ORIGIN_HW, ON_BOTH, DEMO_SEQUENCE_ERRORS, 0.3 },
	{ "packet_seq_err", ORIGIN_HW, ON_BOTH, DEMO_SEQUENCE_ERRORS, 1 },
	{ "local_ack_timeout_err", ORIGIN_HW, ON_BOTH, DEMO_SEQUENCE_ERRORS, 0.001 },
	{ "rnr_nak_retry_err", ORIGIN_HW, ON_BOTH, DEMO_STILL, 0 },
	{ "req_transport_retries_exceeded", ORIGIN_HW, ON_BOTH, DEMO_RETRIES_EXCEEDED, 1 },
	{ "req_cqe_error", ORIGIN_HW, ON_BOTH, DEMO_STILL, 0 },
	{ "req_cqe_flush_error", ORIGIN_HW, ON_BOTH, DEMO_STILL, 0 },
	{ "roce_slow_restart", ORIGIN_HW, ON_BOTH, DEMO_STILL, 0 },
	{ "np_ecn_marked_roce_packets", ORIGIN_HW, ON_ROCE, DEMO_ECN_MARKS, 0.1 },
	{ "rp_cnp_handled", ORIGIN_HW, ON_ROCE, DEMO_ECN_MARKS, 1 },
	{ "rx_icrc_encapsulated", ORIGIN_HW, ON_ROCE, DEMO_STILL, 0 },
	{ "rx_prio3_pause", ORIGIN_ETHTOOL, ON_ROCE, DEMO_PAUSED_US, 0.02 },
	{ "rx_prio3_pause_duration", ORIGIN_ETHTOOL, ON_ROCE, DEMO_PAUSED_US, 1 },
	{ "rx_discards_phy", ORIGIN_ETHTOOL, ON_ROCE, DEMO_STILL, 0 },
	{ "rx_crc_errors_phy", ORIGIN_ETHTOOL, ON_ROCE, DEMO_STILL, 0 },
};

struct demo_port {
	struct entity *entity; /* NULL if the filter leaves it out */
	unsigned int host, index;
	struct burst_meter meter;
	double totals[DEMO_RATE_COUNT];
	struct qp_snapshot *qp_snapshot; /* NULL unless processes are wanted */
	double counted[2];		 /* the bytes at the last QP snapshot */
	int64_t counted_ns;
	struct demo_qp_motion qp_motions[2];
};

struct demo_gpu {
	struct shown_gpu shown;
	struct gpu_values values;
	struct demo_port
		rail; /* only for its totals, since the filter may leave the real one out */
};

struct demo_host {
	struct demo_port ports[DEMO_PORTS];
	struct demo_gpu *gpus; /* one for each rail; NULL until they are wanted */
	int64_t gpus_read_ns;  /* or 0 while they are not measured */
	int64_t read_ns, slow_due_ns;
	uint64_t frames;
};

struct demo {
	struct source source;
	const struct cluster_story *story; /* or NULL for one node */
	struct demo_host hosts[DEMO_HOSTS];
	struct entity *netdev, *description;
	struct topology topology;
	int64_t start_ns, burst_period_ns;
};

static struct demo_moment moment_of(const struct demo *demo, const struct demo_port *port,
				    double at_s)
{
	return demo->story ? cluster_story_at(demo->story, port->host, port->index, at_s)
			   : demo_story(port->index, at_s);
}

static enum fabric fabric_of(unsigned int port)
{
	return port < DEMO_RAILS ? ON_IB : ON_ROCE;
}

static struct entity *describe(unsigned int port, const char *name)
{
	struct entity *entity = entity_new(port + 1, name, 1);
	bool ib = fabric_of(port) == ON_IB;
	char text[32];

	entity_set(entity, PORT_LINK_LAYER, ib ? "InfiniBand" : "Ethernet");
	entity_set(entity, PORT_PROTOCOL, ib ? "ib" : "roce");
	entity_set(entity, PORT_NETDEV, ib ? NULL : "ens1np0");
	entity_set(entity, PORT_DRIVER, "mlx5_core");
	entity_set(entity, PORT_FIRMWARE, ib ? "28.39.1002" : "22.39.1002");
	entity_set(entity, PORT_BOARD, ib ? "MT_0000000838" : "MT_0000000436");
	snprintf(text, sizeof(text), "0000:%02x:00.0", demo_buses[port]);
	entity_set(entity, PORT_PCI_ADDRESS, text);
	snprintf(text, sizeof(text), "0200:0000:de00:%04x", 0x10 + port);
	entity_set(entity, PORT_GUID, text);
	entity_set_fact(entity, FACT_HAS_CHAR_DEVICE, "1");
	entity_set_fact(entity, ib ? FACT_PKEYS : FACT_PFC, ib ? "ffff" : "3");
	array_each (counter, counters)
		if (counter->fabric & fabric_of(port))
			entity_add(entity, counter->origin, counter->name);
	return entity_seal(entity);
}

static void advance(const struct demo *demo, struct demo_port *port, int64_t from_ns, int64_t to_ns)
{
	double from_s = seconds(from_ns - demo->start_ns), span_s = seconds(to_ns - from_ns);
	int steps = (int)CLAMP(span_s / SHORTEST_STEP_S, 1, MOST_STEPS);

	for (int i = 0; i < steps; i++) {
		struct demo_moment moment =
			moment_of(demo, port, from_s + (i + 0.5) * span_s / steps);

		for (enum demo_rate rate = 0; rate < DEMO_RATE_COUNT; rate++)
			port->totals[rate] += moment.per_s[rate] * span_s / steps;
	}
}

/* Like advance, with the reads that a node would make on the way. Returns 0 or -ENOMEM. */
static int advance_in_bursts(const struct demo *demo, struct demo_port *port, int64_t from_ns,
			     struct frame *frame)
{
	int64_t span_ns = frame->time_ns - from_ns,
		reads = CLAMP(span_ns / demo->burst_period_ns, 1, MOST_STEPS);
	struct bursts bursts;

	/* It starts afresh if bursts were not wanted last time. */
	port->meter.last.gaps += port->meter.last.time_ns[0] != from_ns;
	for (int64_t read = 0; read <= reads; read++) {
		int64_t at_ns = from_ns + span_ns * read / reads;

		if (read)
			advance(demo, port, from_ns + span_ns * (read - 1) / reads, at_ns);
		if (at_ns != port->meter.last.time_ns[0])
			burst_meter_add(
				&port->meter,
				&(struct byte_totals){ { (uint64_t)port->totals[DEMO_TX_BYTES],
							 (uint64_t)port->totals[DEMO_RX_BYTES] },
						       { at_ns, at_ns } });
	}
	return burst_meter_close(&port->meter, seconds(span_ns), &bursts)
		       ? frame_add_bursts(frame, &frame->ports.items[frame->ports.count - 1],
					  &bursts)
		       : 0;
}

static int add(struct frame *frame, uint32_t index, uint64_t value)
{
	return frame_add_readings(frame,
				  &(struct reading){ value, frame->time_ns, index, READING_OK }, 1);
}

static int add_attrs(struct frame *frame, unsigned int index, struct demo_moment moment)
{
	bool ib = fabric_of(index) == ON_IB;
	const int attrs[ATTR_FIRST_LEVEL] = {
		[ATTR_STATE] = moment.down ? STATE_DOWN : STATE_ACTIVE,
		[ATTR_PHYS_STATE] = moment.down ? 2 : 5,
		[ATTR_LINK_MBPS] = moment.lanes * (ib ? 100000 : 50000),
		[ATTR_LANES] = moment.lanes,
		[ATTR_LID] = ib ? 137 + (int)index : ATTR_UNKNOWN,
		[ATTR_MTU] = ib ? ATTR_UNKNOWN : 9000,
		[ATTR_NUMA_NODE] = (int)index / 4 % 2,
		[ATTR_PCIE_MTPS] = ib ? 32000 : 16000,
		[ATTR_PCIE_MAX_MTPS] = ib ? 32000 : 16000,
		[ATTR_PCIE_LANES] = moment.pcie_lanes,
		[ATTR_PCIE_MAX_LANES] = 16,
	};

	for (enum attr attr = 0; attr < ATTR_FIRST_LEVEL; attr++)
		if (attrs[attr] != ATTR_UNKNOWN && add(frame, attr, attrs[attr]))
			return -ENOMEM;
	return 0;
}

static int add_counters(struct frame *frame, const struct demo_port *port, unsigned int index,
			bool all)
{
	uint32_t next = 0;

	array_each (row, counters) {
		uint64_t value = (uint64_t)(port->totals[row->rate] * row->factor);
		const struct counter *counter;

		if (!(row->fabric & fabric_of(index)))
			continue;
		counter = &port->entity->counters.items[next++];
		/* These wrap, as if an administrator cleared them, so that a long demo keeps its
		 * story. */
		if (counter->bits < 64 && !role_is_flow(counter->role))
			value %= (UINT64_C(1) << counter->bits) -
				 (counter->flags & COUNTER_SATURATES ? 1 : 0);
		if ((all || role_is_flow(counter->role)) &&
		    add(frame, ATTR_COUNT + next - 1, value))
			return -ENOMEM;
	}
	return 0;
}

static int add_qp_snapshot(struct frame *frame, struct demo_port *port, unsigned int index,
			   const struct pass *pass, bool due)
{
	bool first = !port->qp_snapshot,
	     wanted = pass->wants & (WANT_PROCESSES | WANT_PROCESSES_IF_SAFE);
	double packets[2];

	if (due || !wanted) {
		qp_snapshot_unref(port->qp_snapshot);
		port->qp_snapshot = NULL;
	}
	if (!wanted) {
		memset(port->qp_motions, 0, sizeof(port->qp_motions));
		return 0;
	}
	if (!port->qp_snapshot) {
		for (int i = 0; i < 2; i++) {
			packets[i] =
				(port->totals[DEMO_TX_BYTES + i] - port->counted[i]) / PACKET_BYTES;
			port->counted[i] = port->totals[DEMO_TX_BYTES + i];
		}
		port->qp_snapshot = demo_qp_snapshot(port->host, index, port->entity->device_id,
						     packets, port->qp_motions,
						     first ? 0 : pass->now_ns - port->counted_ns);
		port->counted_ns = pass->now_ns;
	}
	return port->qp_snapshot ? qp_snapshots_add(&frame->qp_snapshots, port->qp_snapshot)
				 : -ENOMEM;
}

static int add_port(const struct demo *demo, struct demo_port *port, const struct pass *pass,
		    bool all, struct frame *frame)
{
	int64_t read_ns = demo->hosts[port->host].read_ns;

	if (frame_add_port(frame, port->entity, false))
		return -ENOMEM;
	if (!(pass->wants & WANT_BURSTS) ||
	    pass->interval_ns < BURSTS_LEAST_READS * demo->burst_period_ns)
		advance(demo, port, read_ns, pass->now_ns);
	else if (advance_in_bursts(demo, port, read_ns, frame))
		return -ENOMEM;
	if (all && add_attrs(frame, port->index,
			     moment_of(demo, port, seconds(pass->now_ns - demo->start_ns))))
		return -ENOMEM;
	if (add_counters(frame, port, port->index, all))
		return -ENOMEM;
	return add_qp_snapshot(frame, port, port->index, pass, all);
}

static void read_gpu(const struct demo *demo, struct demo_gpu *gpu, int64_t from_ns, int64_t now_ns)
{
	double *bytes = &gpu->rail.totals[DEMO_TX_BYTES], per_s[] = { bytes[0], bytes[1] };

	advance(demo, &gpu->rail, from_ns, now_ns);
	for (int direction = 0; direction < 2; direction++)
		per_s[direction] =
			(bytes[direction] - per_s[direction]) / seconds(MAX(now_ns - from_ns, 1));
	demo_gpu_read(&gpu->values, gpu->rail.index,
		      moment_of(demo, &gpu->rail, seconds(now_ns - demo->start_ns)).gpu, bytes,
		      from_ns < now_ns ? per_s : NULL, now_ns);
}

static int add_gpus(struct demo *demo, const struct pass *pass, struct frame *frame)
{
	struct demo_host *host = &demo->hosts[pass->host];
	bool is_wanted = pass->wants & WANT_GPUS;
	bool is_due = is_wanted && (pass->everything || !host->gpus_read_ns ||
				    pass->now_ns - host->gpus_read_ns >= GPU_PERIOD_NS);

	if (!host->gpus && !(host->gpus = calloc(DEMO_RAILS, sizeof(*host->gpus))))
		return -ENOMEM;
	for (unsigned int i = 0; i < DEMO_RAILS; i++) {
		struct demo_gpu *gpu = &host->gpus[i];

		gpu->rail.host = pass->host;
		gpu->rail.index = i;
		if (is_due)
			read_gpu(demo, gpu, host->gpus_read_ns ? host->gpus_read_ns : pass->now_ns,
				 pass->now_ns);
		if ((!gpu->shown.place && shown_gpu_place(&gpu->shown, &demo->topology, i)) ||
		    shown_gpu_add(&gpu->shown, is_wanted ? &gpu->values : NULL, is_due, false,
				  frame))
			return -ENOMEM;
	}
	host->gpus_read_ns = is_due ? pass->now_ns : host->gpus_read_ns;
	return 0;
}

/* A rank that has left its GPU idle waits for its data. */
static unsigned int blocked_ranks(const struct demo *demo, unsigned int host, double at_s)
{
	unsigned int blocked = 0;

	for (unsigned int rail = 0; demo->story && rail < DEMO_RAILS; rail++)
		if (cluster_story_at(demo->story, host, rail, at_s).gpu == DEMO_GPU_IDLES)
			blocked |= 1U << rail;
	return blocked;
}

static int demo_read(struct source *source, const struct pass *pass, struct frame *frame,
		     struct error *error)
{
	struct demo *demo = container_of(source, struct demo, source);
	struct demo_host *host = &demo->hosts[pass->host];
	bool all = pass->everything || host->frames < 2 ||
		   pass->now_ns + pass->interval_ns / 2 >= host->slow_due_ns;
	double at_s;
	int err = 0;

	if (!host->frames++)
		demo->start_ns = host->read_ns = pass->now_ns;
	at_s = seconds(pass->now_ns - demo->start_ns);
	frame->host = (struct host){
		.name = "demo", .index = pass->host, .demo = true, .remote = demo->story
	};
	frame->description = entity_ref(demo->description);
	if (demo->story)
		snprintf(frame->host.name, sizeof(frame->host.name), "gpu%02u", pass->host + 1);
	array_each (port, host->ports)
		if (!err && port->entity)
			err = add_port(demo, port, pass, all, frame);
	err = err || frame_add_port(frame, demo->netdev, false) ||
	      add(frame, ATTR_COUNT, (uint64_t)(at_s * 2.5e6)) ||
	      add(frame, ATTR_COUNT + 1, (uint64_t)(at_s * 1.4e7));
	if (!err && all && (pass->wants & WANT_RANKS))
		err = demo_ranks(pass->host, blocked_ranks(demo, pass->host, at_s), frame,
				 pass->now_ns);
	if (!(pass->wants & WANT_GPUS))
		host->gpus_read_ns = 0;
	if (!err && (pass->wants & (WANT_GPUS | WANT_GPU_PLACES)))
		err = add_gpus(demo, pass, frame);
	host->read_ns = pass->now_ns;
	if (all)
		host->slow_due_ns = pass->now_ns + NS_PER_S;
	return err ? error_system(error, -ENOMEM, "cannot make a frame") : 0;
}

static void demo_close(struct source *source)
{
	struct demo *demo = container_of(source, struct demo, source);

	array_each (host, demo->hosts) {
		array_each (port, host->ports) {
			entity_unref(port->entity);
			qp_snapshot_unref(port->qp_snapshot);
			burst_meter_free(&port->meter);
		}
		for (unsigned int i = 0; host->gpus && i < DEMO_RAILS; i++)
			shown_gpu_free(&host->gpus[i].shown);
		free(host->gpus);
	}
	topology_free(&demo->topology);
	entity_unref(demo->netdev);
	entity_unref(demo->description);
	free(demo);
}

static int add_ports(struct demo *demo, struct filter *filter, strings *names)
{
	struct entity *netdev = entity_new(DEMO_PORTS + 1, "eno1", 0);

	if (netdev)
		netdev->kind = KIND_NETDEV;
	entity_add(netdev, ORIGIN_NETDEV, "tx_bytes");
	entity_add(netdev, ORIGIN_NETDEV, "rx_bytes");
	demo->netdev = entity_seal(netdev);
	for (unsigned int i = 0; i < DEMO_PORTS; i++) {
		struct demo_port *port = &demo->hosts->ports[i];
		strings netdevs = { 0 };
		char name[16];

		snprintf(name, sizeof(name), "mlx5_%u", i);
		port->entity = describe(i, name);
		if (!port->entity || strings_add(names, name))
			return -ENOMEM;
		netdevs.items = &port->entity->text[PORT_NETDEV];
		netdevs.count = *netdevs.items != NULL;
		if (!filter_admits(filter, name, 1, &netdevs))
			entity_hold(&port->entity, NULL);
		demo->source.port_count += port->entity != NULL;
		port->totals[DEMO_TX_BYTES] = UPTIME_S * (2.1e10 + 1e7 * i);
		port->totals[DEMO_RX_BYTES] = UPTIME_S * (2.0e10 + 3e7 * i);
		port->index = i;
		for (unsigned int host = 1; demo->story && host < DEMO_HOSTS; host++) {
			demo->hosts[host].ports[i] = *port;
			demo->hosts[host].ports[i].host = host;
			entity_ref(port->entity);
		}
	}
	return demo->netdev ? 0 : -ENOMEM;
}

static int describe_host(struct demo *demo)
{
	demo->description = host_description_new();
	entity_set_fact(demo->description, FACT_KERNEL, "6.8.0-51-generic");
	topology_state_facts(&demo->topology, demo->description);
	return demo->description && !demo->description->failed ? 0 : -ENOMEM;
}

int demo_open(struct source **source, const struct demo_config *config, struct error *error)
{
	struct demo *demo = calloc(1, sizeof(*demo));
	struct filter own = { 0 };
	strings names = { 0 };
	int err;

	if (demo) {
		demo->story = config->story ? cluster_story_find(config->story) : NULL;
		demo->burst_period_ns = config->burst_period_ns ? config->burst_period_ns
								: BURSTS_DEFAULT_PERIOD_NS;
		demo->source.more_hosts = demo->story ? DEMO_HOSTS - 1 : 0;
	}
	if (!demo || filter_copy(&own, config->filter) || add_ports(demo, &own, &names) ||
	    demo_topology(&demo->topology) || describe_host(demo))
		err = error_system(error, -ENOMEM, "cannot start the demo");
	else
		err = filter_check(&own, demo->source.port_count, &names, error);
	filter_free(&own);
	strings_free(&names);
	if (!demo)
		return -ENOMEM;
	demo->source.read = demo_read;
	demo->source.close = demo_close;
	if (err)
		demo_close(&demo->source);
	else
		*source = &demo->source;
	return err;
}
