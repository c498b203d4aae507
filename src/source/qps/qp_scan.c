#include "source/qps/qp_scan.h"
#include "source/qps/psn.h"
#include "util/clock.h"

#define SHORTEST_ROUND_NS (50 * NS_PER_MS)
#define LONGEST_ROUND_NS (250 * NS_PER_MS)
#define SCAN_NS (900 * NS_PER_MS)
#define OWNERS_NS (2 * NS_PER_S)

/* An unused allowance is kept for this long. */
#define SAVED_S 0.5

static int64_t device_index(const struct qp_scan *qp_scan)
{
	return qp_scan->port_packets.device->listing.index;
}

static int take_qp(const struct resource *qp, void *context)
{
	struct qp_scan *qp_scan = context;

	qp_scan->allowance--;
	qp_scan->dump.stamp.qp = *qp;
	return vec_push(&qp_scan->qp_readings, qp_scan->dump.stamp);
}

/* The kernel fills each datagram of a dump during the call before the one that receives it. */
static void stamp_next_datagram(struct qp_scan *qp_scan, int64_t began_ns, double packets)
{
	qp_scan->dump.stamp.time_ns = began_ns + (clock_now_ns() - began_ns) / 2;
	qp_scan->dump.stamp.packets_before = packets;
}

static void end_dump(struct qp_scan *qp_scan, int err)
{
	/* One failure may be a QP that was destroyed under the dump. */
	if (!err || qp_scan->dump.error)
		qp_scan->dump.oldest = qp_scan->dump.stamp.dump;
	qp_scan->dump.error = -err;
	qp_scan->dump.open = false;
	qp_scan->dump.took_ns = clock_now_ns() - qp_scan->dump.began_ns;
}

/* Half of the budget goes to dumps, so a device with very many QPs refreshes slowly. */
static int64_t dump_period_ns(const struct qp_scan *qp_scan)
{
	return MAX((int64_t)(2e9 * (double)qp_scan->qp_total / qp_scan->qps_per_s), SCAN_NS);
}

static bool dump_is_due(const struct qp_scan *qp_scan, int64_t now_ns)
{
	int64_t period_ns = dump_period_ns(qp_scan);

	if (qp_scan->dump.open || qp_scan->allowance <= 0)
		return false;
	/* A quick dump is made just before each publication, and otherwise only as a last resort.
	 */
	if (qp_scan->thorough || (qp_scan->publish && period_ns == SCAN_NS))
		return true;
	return now_ns - qp_scan->dump.began_ns >= MAX(period_ns, 2 * SCAN_NS);
}

static void open_dump(struct qp_scan *qp_scan, double packets)
{
	int err = resources_begin_dump(&qp_scan->dump.link, device_index(qp_scan), RESOURCE_QP);
	int64_t began_ns = clock_now_ns();

	if (!err)
		err = netlink_send(&qp_scan->dump.link);
	stamp_next_datagram(qp_scan, began_ns, packets);
	qp_scan->dump.open = true;
	if (err)
		end_dump(qp_scan, err);
}

static void continue_dump(struct qp_scan *qp_scan, double reserve, double packets)
{
	struct resource_sink sink = { RESOURCE_QP, take_qp, qp_scan };

	while (qp_scan->dump.open && qp_scan->allowance > reserve) {
		int64_t began_ns = clock_now_ns();
		int status = netlink_receive(&qp_scan->dump.link, resources_parse, &sink);

		stamp_next_datagram(qp_scan, began_ns, packets);
		if (status <= 0)
			end_dump(qp_scan, status);
	}
}

static size_t count_busy(const struct qp_scan *qp_scan, int64_t now_ns)
{
	size_t busy = 0;

	vec_each (qp, &qp_scan->table.qps)
		busy += qp->shown.seen_moving && qp_is_busy(qp, now_ns);
	return busy;
}

static void read_one(struct qp_scan *qp_scan, struct reader *reader, struct tracked_qp *qp,
		     double packets)
{
	struct qp_reading qp_reading = { .packets_before = packets,
					 .dump = qp_scan->dump.stamp.dump };
	int err = resources_get_qp(&reader->rdma, device_index(qp_scan), qp->shown.port,
				   qp->shown.qpn, &qp_reading.qp);

	qp_scan->allowance--;
	qp_reading.time_ns = clock_now_ns();
	qp_reading.qp.port = qp->shown.port;
	qp->gone = err == -ENOENT;
	if (!err)
		(void)vec_push(&qp_scan->qp_readings, qp_reading);
}

/* The few heavy ones come first, and the others take turns. */
static void read_busy(struct qp_scan *qp_scan, struct reader *reader, double packets, bool new_too)
{
	size_t count = qp_scan->table.qps.count;

	vec_each (qp, &qp_scan->table.qps)
		if (qp->is_heavy && qp_scan->allowance >= 1 && qp_is_busy(qp, qp_scan->round_ns))
			read_one(qp_scan, reader, qp, packets);
	for (size_t i = 0; i < count && qp_scan->allowance >= 1; i++) {
		struct tracked_qp *qp = &qp_scan->table.qps.items[qp_scan->next_single++ % count];

		if (!qp->is_heavy && qp_is_busy(qp, qp_scan->round_ns) &&
		    (new_too || qp->shown.seen_moving))
			read_one(qp_scan, reader, qp, packets);
	}
}

static double count_packets(struct qp_scan *qp_scan, struct reader *reader)
{
	if (!port_packets_read(&qp_scan->port_packets, reader)) {
		vec_each (qp, &qp_scan->table.qps)
			qp->packets_before = UNKNOWN;
		vec_each (qp_reading, &qp_scan->qp_readings)
			qp_reading->packets_before = UNKNOWN;
		qp_scan->dump.stamp.packets_before = UNKNOWN;
	}
	return qp_scan->port_packets.total;
}

/* Read the port, then QPs, then the port again, so that its count brackets every reading. */
static void read_round(struct qp_scan *qp_scan, struct reader *reader, bool new_dump)
{
	double before = count_packets(qp_scan, reader), after;
	double reserve =
		MIN((double)count_busy(qp_scan, qp_scan->round_ns), qp_scan->allowance / 2);

	qp_scan->qp_readings.count = 0;
	if (new_dump)
		open_dump(qp_scan, before);
	continue_dump(qp_scan,
		      new_dump && (double)qp_scan->qp_total < qp_scan->allowance ? 0 : reserve,
		      before);
	if (!new_dump || qp_scan->dump.open)
		read_busy(qp_scan, reader, before, !qp_scan->dump.open);
	after = count_packets(qp_scan, reader);
	vec_each (port, &qp_scan->port_packets.device->ports)
		qp_scan->table.live |= port->entity && (port->entity->traits & TRAIT_LIVE_PSN);
	vec_each (qp_reading, &qp_scan->qp_readings)
		if (qp_table_note(&qp_scan->table, qp_reading, after))
			break;
	qp_table_tidy(&qp_scan->table, qp_scan->dump.oldest);
}

static void publish_ports(struct qp_scan *qp_scan, struct qp_snapshot *qp_snapshot)
{
	const struct device *device = qp_scan->port_packets.device;

	for (size_t i = 0; i < device->ports.count; i++) {
		struct packet_count now = qp_scan->port_packets.ports[i].count, *then;

		if (i == qp_scan->published.count && vec_push(&qp_scan->published, now))
			return;
		then = &qp_scan->published.items[i];
		if (now.gaps == then->gaps && now.known && then->known)
			qp_snapshot_add_port(
				qp_snapshot,
				(struct qp_snapshot_port){ device->ports.items[i].number,
							   (int64_t)(now.packets - then->packets),
							   now.time_ns - then->time_ns });
		*then = now;
	}
}

static void begin_owners(struct qp_scan *qp_scan, struct reader *reader)
{
	int64_t now_ns = clock_now_ns();

	if (now_ns >= qp_scan->owners_due_ns || qp_scan->thorough) {
		owners_refresh(&qp_scan->owners, &reader->rdma, device_index(qp_scan),
			       !qp_scan->owners_only);
		qp_scan->owners_due_ns = now_ns + MAX(OWNERS_NS, 50 * (clock_now_ns() - now_ns));
	}
	owners_begin(&qp_scan->owners);
}

/* Counting the QPs touches none of them. */
static struct qp_snapshot *publish_owners(struct qp_scan *qp_scan, struct reader *reader)
{
	struct qp_snapshot *qp_snapshot = qp_snapshot_new(qp_scan->port_packets.device->id);
	int64_t total = resources_count_qps(&reader->rdma, device_index(qp_scan));

	if (!qp_snapshot)
		return NULL;
	begin_owners(qp_scan, reader);
	owners_add_without_qps(&qp_scan->owners, qp_snapshot);
	owners_end(&qp_scan->owners, qp_snapshot);
	qp_snapshot->owners_only = true;
	qp_snapshot->qp_total = MAX(total, 0);
	qp_snapshot->error = (int)MAX(-total, 0);
	qp_snapshot->refresh_ns = OWNERS_NS;
	return qp_snapshot_seal(qp_snapshot);
}

static struct qp_snapshot *publish(struct qp_scan *qp_scan, struct reader *reader)
{
	struct qp_snapshot *qp_snapshot = qp_snapshot_new(qp_scan->port_packets.device->id);

	if (!qp_snapshot)
		return NULL;
	begin_owners(qp_scan, reader);
	qp_table_weigh(&qp_scan->table);
	vec_each (tracked, &qp_scan->table.qps) {
		struct qp qp = qp_table_publish(&qp_scan->table, tracked);

		owners_describe_qp(&qp_scan->owners, &tracked->creator, &qp, qp_snapshot);
		qp_snapshot_add_qp(qp_snapshot, qp);
	}
	owners_end(&qp_scan->owners, qp_snapshot);
	publish_ports(qp_scan, qp_snapshot);
	qp_snapshot->qp_total = qp_scan->dump.open || qp_scan->dump.error
					? qp_scan->qp_total
					: (int64_t)qp_snapshot->qps.count;
	qp_snapshot->refresh_ns = MAX(dump_period_ns(qp_scan), qp_scan->dump.took_ns);
	qp_snapshot->error = qp_scan->dump.error;
	return qp_snapshot_seal(qp_snapshot);
}

/* Often enough that a PSN stays well within one wrap. */
static int64_t round_period_ns(const struct qp_scan *qp_scan)
{
	double per_s = qp_scan->port_packets.per_s;

	if (!qp_scan->dump.open && !count_busy(qp_scan, qp_scan->round_ns) && !(per_s > 0))
		return 2 * LONGEST_ROUND_NS;
	return per_s > 1 ? (int64_t)CLAMP(1e9 * PSN_RANGE / 4 / per_s, SHORTEST_ROUND_NS,
					  LONGEST_ROUND_NS)
			 : LONGEST_ROUND_NS;
}

static void start_afresh(struct qp_scan *qp_scan)
{
	netlink_close(&qp_scan->dump.link);
	qp_scan->dump.open = false;
	qp_scan->dump.began_ns = qp_scan->owners_due_ns = qp_scan->qp_total = 0;
	qp_scan->table.qps.count = qp_scan->table.sorted = qp_scan->published.count = 0;
}

static void run(struct task *task, void *context)
{
	struct qp_scan *qp_scan = container_of(task, struct qp_scan, task);
	struct reader *reader = context;
	int64_t now_ns = clock_now_ns();
	size_t known;
	bool new_dump;

	if (qp_scan->afresh)
		start_afresh(qp_scan);
	known = qp_scan->table.qps.count;
	qp_scan->allowance =
		MIN(qp_scan->allowance + seconds(now_ns - qp_scan->round_ns) * qp_scan->qps_per_s,
		    qp_scan->qps_per_s * SAVED_S);
	qp_scan->round_ns = now_ns;
	new_dump = !qp_scan->owners_only && dump_is_due(qp_scan, now_ns);
	if (new_dump) {
		int64_t total = resources_count_qps(&reader->rdma, device_index(qp_scan));

		qp_scan->dump.began_ns = now_ns;
		qp_scan->dump.stamp.dump++;
		qp_scan->qp_total = MAX(total, 0);
		new_dump = total > 0;
		if (!new_dump)
			end_dump(qp_scan, (int)total);
	}
	if (new_dump || qp_scan->dump.open || known)
		read_round(qp_scan, reader, new_dump);
	if (qp_scan->table.qps.count != known)
		qp_scan->owners_due_ns =
			MIN(qp_scan->owners_due_ns, now_ns + qp_scan->dump.took_ns * 10);
	if (qp_scan->publish) {
		qp_snapshot_unref(qp_scan->result);
		qp_scan->result =
			(qp_scan->owners_only ? publish_owners : publish)(qp_scan, reader);
	}
	qp_scan->next_ns = qp_scan->qp_total ? now_ns + round_period_ns(qp_scan) : NEVER;
}

static void free_qp_scan(struct task *task)
{
	struct qp_scan *qp_scan = container_of(task, struct qp_scan, task);

	qp_snapshot_unref(qp_scan->result);
	qp_snapshot_unref(qp_scan->shown);
	port_packets_close(&qp_scan->port_packets);
	owners_free(&qp_scan->owners);
	netlink_close(&qp_scan->dump.link);
	vec_free(&qp_scan->table.qps);
	vec_free(&qp_scan->qp_readings);
	vec_free(&qp_scan->published);
	free(qp_scan);
}

struct qp_scan *qp_scan_new(const struct device *device, unsigned int qps_per_s,
			    struct process_cache *processes)
{
	struct qp_scan *qp_scan = calloc(1, sizeof(*qp_scan));

	if (!qp_scan)
		return NULL;
	qp_scan->task.run = run;
	qp_scan->task.free = free_qp_scan;
	qp_scan->dump.link.protocol = NETLINK_RDMA;
	qp_scan->qps_per_s = qps_per_s;
	qp_scan->owners.processes = process_cache_ref(processes);
	if (!port_packets_open(&qp_scan->port_packets, device))
		return qp_scan;
	free_qp_scan(&qp_scan->task);
	return NULL;
}
