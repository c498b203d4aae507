#include "source/qps/qp_scans.h"
#include "source/ports/port_reader.h"

#define PUBLISH_NS NS_PER_S
#define LONGEST_CHECK_NS (10 * NS_PER_S)
#define RECHECK_NS (50 * NS_PER_MS)

/* A frame waits this long for a QP snapshot, and a first or last frame longer. */
#define GRACE_NS (100 * NS_PER_MS)
#define FULL_GRACE_NS (600 * NS_PER_MS)

/* The rates of a scan that has been in one round for this long are no longer shown. */
#define OVERDUE_NS (5 * NS_PER_S)

/* Keep one scan for each device that can have one. New ones are made only while they are wanted. */
static int match_devices(struct qp_scans *qp_scans, const struct inventory *inventory)
{
	size_t kept = 0;
	int err = 0;

	for (size_t i = 0; !err && i < inventory->devices.count; i++) {
		const struct device *device = inventory->devices.items[i];
		struct qp_scan *qp_scan;
		size_t at = kept;

		if (device->listing.index == NO_INDEX || !device->ports.count)
			continue;
		while (at < qp_scans->all.count &&
		       !device_is_twin(qp_scans->all.items[at]->port_packets.device, device))
			at++;
		if (at == qp_scans->all.count && !qp_scans->depth)
			continue;
		if (at == qp_scans->all.count) {
			qp_scan = qp_scan_new(device, qp_scans->qps_per_s, qp_scans->processes);
			err = qp_scan ? vec_push(&qp_scans->all, qp_scan) : -ENOMEM;
			if (err && qp_scan)
				qp_scan->task.free(&qp_scan->task);
			if (err)
				break;
		}
		qp_scan = qp_scans->all.items[at];
		qp_scans->all.items[at] = qp_scans->all.items[kept];
		qp_scans->all.items[kept++] = qp_scan;
	}
	while (qp_scans->all.count > kept)
		pool_drop(qp_scans->pool, &qp_scans->all.items[--qp_scans->all.count]->task);
	return err;
}

int qp_scans_check_kernel(struct qp_scans *qp_scans, bool wait)
{
	if (qp_scans->check)
		return 0;
	qp_scans->check = qp_race_check_new();
	if (!qp_scans->check)
		return -ENOMEM;
	pool_add(qp_scans->pool, &qp_scans->check->task, wait);
	return pool_run(qp_scans->pool, NS_PER_S, LONGEST_CHECK_NS);
}

static bool is_kernel_checked(const struct qp_scans *qp_scans)
{
	return qp_scans->check && !task_is_busy(&qp_scans->check->task) && qp_scans->check->has_run;
}

static enum scan_depth depth_for(const struct qp_scans *qp_scans, unsigned int wants)
{
	if (wants & WANT_PROCESSES)
		return SCAN_QPS;
	if (!is_kernel_checked(qp_scans))
		return SCAN_NOTHING;
	if (qp_scans->check->result == QP_RISK_NONE)
		return wants & WANT_PROCESSES_IF_SAFE ? SCAN_QPS : SCAN_NOTHING;
	return wants & WANT_OWNERS ? SCAN_OWNERS : SCAN_NOTHING;
}

static void collect(struct qp_scan *qp_scan)
{
	if (task_is_busy(&qp_scan->task) || !qp_scan->result)
		return;
	qp_snapshot_unref(qp_scan->shown);
	qp_scan->shown = qp_scan->rested ? NULL : qp_scan->result;
	if (qp_scan->rested)
		qp_snapshot_unref(qp_scan->result);
	qp_scan->result = NULL;
}

/* It keeps its allowance and any stuck reader, but what it has read grows old. */
static void rest(struct qp_scan *qp_scan)
{
	collect(qp_scan);
	qp_snapshot_unref(qp_scan->shown);
	qp_scan->shown = NULL;
	qp_scan->publish_due_ns = 0;
	qp_scan->rested = true;
}

static int follow_wants(struct qp_scans *qp_scans, const struct inventory *inventory,
			unsigned int wants)
{
	enum scan_depth before = qp_scans->depth;
	int err = 0;

	if ((wants & (WANT_PROCESSES | WANT_PROCESSES_IF_SAFE | WANT_OWNERS)) &&
	    inventory_has_netlink(inventory))
		err = qp_scans_check_kernel(qp_scans, false);
	if (err)
		return err;
	qp_scans->depth = depth_for(qp_scans, wants);
	if (qp_scans->depth && !qp_scans->processes)
		qp_scans->processes = process_cache_new();
	if (qp_scans->depth && !qp_scans->processes)
		return -ENOMEM;
	vec_each (qp_scan, &qp_scans->all)
		if (!qp_scans->depth || qp_scans->depth != before)
			rest(*qp_scan);
	return qp_scans->processes ? match_devices(qp_scans, inventory) : 0;
}

static void start(struct qp_scans *qp_scans, struct qp_scan *qp_scan, const struct pass *pass,
		  bool publish, bool awaited)
{
	qp_scan->publish = publish;
	qp_scan->owners_only = qp_scans->depth == SCAN_OWNERS;
	qp_scan->afresh = qp_scan->rested;
	qp_scan->rested = false;
	qp_scan->thorough = publish && pass->everything;
	qp_scan->started_ns = pass->now_ns;
	if (publish)
		qp_scan->publish_due_ns = pass->now_ns + PUBLISH_NS;
	pool_add(qp_scans->pool, &qp_scan->task, awaited);
}

/* A round that began between passes is let finish, so that the one that publishes can follow. */
static void let_rounds_end(struct qp_scans *qp_scans, const struct pass *pass)
{
	vec_each (item, &qp_scans->all)
		if (pass->everything && pass->now_ns - (*item)->started_ns < FULL_GRACE_NS)
			pool_await(qp_scans->pool, &(*item)->task, pass->now_ns + FULL_GRACE_NS);
}

int qp_scans_read(struct qp_scans *qp_scans, const struct inventory *inventory,
		  const struct pass *pass, struct frame *frame)
{
	int64_t grace_ns = pass->everything ? FULL_GRACE_NS : MIN(GRACE_NS, pass->interval_ns / 4);
	int err = follow_wants(qp_scans, inventory, pass->wants);

	frame->host.qp_race = is_kernel_checked(qp_scans) ? qp_scans->check->result : QP_RISK_NONE;
	if (!qp_scans->depth)
		return err;
	let_rounds_end(qp_scans, pass);
	vec_each (item, &qp_scans->all) {
		struct qp_scan *qp_scan = *item;

		collect(qp_scan);
		if (!task_is_busy(&qp_scan->task) &&
		    (pass->everything ||
		     pass->now_ns + pass->interval_ns / 2 >= qp_scan->publish_due_ns))
			start(qp_scans, qp_scan, pass, true,
			      pass->everything || task_usual_ns(&qp_scan->task) < grace_ns);
	}
	pool_run(qp_scans->pool, NS_PER_S, grace_ns);
	vec_each (item, &qp_scans->all) {
		struct qp_scan *qp_scan = *item;

		collect(qp_scan);
		if (!err && qp_scan->shown &&
		    !(task_is_busy(&qp_scan->task) &&
		      pass->now_ns - qp_scan->started_ns > OVERDUE_NS))
			err = qp_snapshots_add(&frame->qp_snapshots, qp_scan->shown);
	}
	return err;
}

int64_t qp_scans_poll(struct qp_scans *qp_scans, const struct inventory *inventory,
		      const struct pass *pass)
{
	struct pass between = { .now_ns = pass->now_ns };
	int64_t next_ns = NEVER;
	bool started = false;

	if (follow_wants(qp_scans, inventory, pass->wants) || !qp_scans->depth)
		return NEVER;
	vec_each (item, &qp_scans->all) {
		struct qp_scan *qp_scan = *item;
		bool busy = task_is_busy(&qp_scan->task);

		/* The coming pass makes a round of its own. */
		if (!busy && (pass->now_ns >= qp_scan->next_ns || !qp_scan->publish_due_ns) &&
		    (pass->due_ns - pass->now_ns > RECHECK_NS ||
		     pass->due_ns + pass->interval_ns / 2 < qp_scan->publish_due_ns)) {
			start(qp_scans, qp_scan, &between, !qp_scan->publish_due_ns, false);
			busy = started = true;
		}
		next_ns = MIN(next_ns, busy || qp_scan->next_ns <= pass->now_ns
					       ? pass->now_ns + RECHECK_NS
					       : qp_scan->next_ns);
	}
	if (started)
		pool_run(qp_scans->pool, NS_PER_S, 0);
	return next_ns;
}

const char *qp_scans_busy_device(const struct qp_scans *qp_scans)
{
	vec_each (qp_scan, &qp_scans->all)
		if (task_is_busy(&(*qp_scan)->task))
			return (*qp_scan)->port_packets.device->listing.name;
	return NULL;
}

void qp_scans_close(struct qp_scans *qp_scans)
{
	vec_each (qp_scan, &qp_scans->all)
		pool_drop(qp_scans->pool, &(*qp_scan)->task);
	process_cache_unref(qp_scans->processes);
	vec_free(&qp_scans->all);
	if (qp_scans->check)
		pool_drop(qp_scans->pool, &qp_scans->check->task);
	pool_close(qp_scans->pool);
}
