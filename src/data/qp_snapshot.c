#include "data/qp_snapshot.h"
#include "util/text.h"

const char *const owner_text_names[OWNER_TEXT_COUNT] = { "command", "user", "job", "container" };
const char *const owner_number_names[OWNER_NUMBER_COUNT] = { "pid", "uid", "rank", "mr_bytes",
							     "halt" };

const char *const qp_risk_warnings[QP_RISK_COUNT] = {
	[QP_RISK_UNFIXED] = "Reading QPs can crash this kernel: it shows no fix for CVE-2026-92512",
	[QP_RISK_NO_SYMBOLS] =
		"Reading QPs may crash this kernel: /proc/kallsyms cannot be read, so "
		"it is unknown whether CVE-2026-92512 is fixed",

};

struct qp_snapshot *qp_snapshot_new(uint32_t device_id)
{
	struct qp_snapshot *qp_snapshot = calloc(1, sizeof(*qp_snapshot));

	if (qp_snapshot) {
		atomic_init(&qp_snapshot->references, 1);
		qp_snapshot->device_id = device_id;
	}
	return qp_snapshot;
}

static char *copy_text(struct qp_snapshot *qp_snapshot, const char *text)
{
	char *copy = text && *text ? text_dup(text) : NULL;

	qp_snapshot->failed |= text && *text && !copy;
	return copy;
}

void qp_snapshot_add_owner(struct qp_snapshot *qp_snapshot, const struct owner *owner)
{
	const char *command = owner->text[OWNER_COMMAND];
	struct owner *own;

	if (!qp_snapshot || (qp_snapshot->failed |= vec_push(&qp_snapshot->owners, *owner) != 0))
		return;
	own = &qp_snapshot->owners.items[qp_snapshot->owners.count - 1];
	own->text[OWNER_COMMAND] =
		copy_text(qp_snapshot, command && *command ? command : "[unknown]");
	for (enum owner_text i = OWNER_COMMAND + 1; i < OWNER_TEXT_COUNT; i++)
		own->text[i] = copy_text(qp_snapshot, owner->text[i]);
}

void qp_snapshot_add_qp(struct qp_snapshot *qp_snapshot, struct qp qp)
{
	if (!qp_snapshot)
		return;
	qp.peer_address = copy_text(qp_snapshot, qp.peer_address);
	if (qp.owner >= qp_snapshot->owners.count || vec_push(&qp_snapshot->qps, qp)) {
		free(qp.peer_address);
		qp_snapshot->failed = true;
	}
}

void qp_snapshot_add_port(struct qp_snapshot *qp_snapshot, struct qp_snapshot_port port)
{
	if (qp_snapshot)
		qp_snapshot->failed |= vec_push(&qp_snapshot->ports, port) != 0;
}

static int by_owner(const void *left, const void *right)
{
	const struct qp *a = left, *b = right;

	if (a->owner != b->owner)
		return COMPARE(a->owner, b->owner);
	return a->port != b->port ? COMPARE(a->port, b->port) : COMPARE(a->qpn, b->qpn);
}

/* Take the run of QPs that starts at *next and shares an owner and a port. */
static struct process take_process(const struct qp_snapshot *qp_snapshot, uint32_t owner,
				   size_t *next)
{
	struct process process = { .owner = &qp_snapshot->owners.items[owner],
				   .port = -1,
				   .has_unread_qps = qp_snapshot->owners_only };
	bool counted[2] = { false, false };

	for (; *next < qp_snapshot->qps.count; ++*next) {
		const struct qp *qp = &qp_snapshot->qps.items[*next];

		if (qp->owner != owner || (process.qp_count && qp->port != process.port))
			break;
		if (!process.qp_count++)
			process.qps = qp;
		process.port = qp->port;
		process.failed_qps += qp_has_failed(qp);
		for (int i = 0; i < 2; i++) {
			counted[i] |= qp->packets[i] != PACKETS_NONE;
			process.partial[i] |=
				qp->packets[i] != PACKETS_NONE && isnan(qp_per_s(qp, i));
			process.per_s[i] = add_known(process.per_s[i], qp_per_s(qp, i));
		}
	}
	for (int i = 0; i < 2; i++)
		if (!counted[i] || (process.partial[i] && !(process.per_s[i] > 0)))
			process.per_s[i] = UNKNOWN;
	return process;
}

struct qp_snapshot *qp_snapshot_seal(struct qp_snapshot *qp_snapshot)
{
	size_t next = 0;

	if (!qp_snapshot)
		return NULL;
	vec_sort(&qp_snapshot->qps, by_owner);
	/* An owner without a listed QP still gets a row, for its memory. */
	for (uint32_t owner = 0; owner < qp_snapshot->owners.count && !qp_snapshot->failed;
	     owner++) {
		do
			qp_snapshot->failed |=
				vec_push(&qp_snapshot->processes,
					 take_process(qp_snapshot, owner, &next)) != 0;
		while (!qp_snapshot->failed && next < qp_snapshot->qps.count &&
		       qp_snapshot->qps.items[next].owner == owner);
	}
	if (!qp_snapshot->failed)
		return qp_snapshot;
	qp_snapshot_unref(qp_snapshot);
	return NULL;
}

void qp_snapshot_unref(struct qp_snapshot *qp_snapshot)
{
	if (!qp_snapshot || atomic_fetch_sub(&qp_snapshot->references, 1) > 1)
		return;
	vec_each (owner, &qp_snapshot->owners)
		array_each (text, owner->text)
			free(*text);
	vec_each (qp, &qp_snapshot->qps)
		free(qp->peer_address);
	vec_free(&qp_snapshot->owners);
	vec_free(&qp_snapshot->qps);
	vec_free(&qp_snapshot->ports);
	vec_free(&qp_snapshot->processes);
	free(qp_snapshot);
}

int qp_snapshots_add(qp_snapshots *list, struct qp_snapshot *qp_snapshot)
{
	if (vec_push(list, qp_snapshot))
		return -ENOMEM;
	atomic_fetch_add_explicit(&qp_snapshot->references, 1, memory_order_relaxed);
	return 0;
}

int qp_snapshots_copy(qp_snapshots *to, const qp_snapshots *from)
{
	qp_snapshots_clear(to);
	vec_each (qp_snapshot, from)
		if (qp_snapshots_add(to, *qp_snapshot))
			return -ENOMEM;
	return 0;
}

void qp_snapshots_clear(qp_snapshots *list)
{
	vec_each (qp_snapshot, list)
		qp_snapshot_unref(*qp_snapshot);
	list->count = 0;
}

bool qp_snapshots_have_qps(const qp_snapshots *list)
{
	return list->count && !list->items[0]->owners_only;
}

double qp_per_s(const struct qp *qp, int direction)
{
	int64_t packets = qp->packets[direction];

	if (packets <= 0)
		return packets ? UNKNOWN : 0;
	return qp->span_ns > 0 ? (double)packets / seconds(qp->span_ns) : UNKNOWN;
}

const char *qp_type_name(const struct qp *qp)
{
	static const char *const names[] = {
		"SMI",		 "GSI",	    "RC",	  "UC",	     "UD",     "RAW_IPV6",
		"RAW_ETHERTYPE", "UNKNOWN", "RAW_PACKET", "XRC_INI", "XRC_TGT"
	};

	if (qp->type == QP_TYPE_DRIVER)
		return "DRIVER";
	return qp->type < ARRAY_SIZE(names) ? names[qp->type] : "UNKNOWN";
}

const char *qp_state_name(const struct qp *qp)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return qp->state < ARRAY_SIZE(names) ? names[qp->state] : "UNKNOWN";
}

double qp_snapshot_unexplained(const struct qp_snapshot *qp_snapshot, uint32_t port)
{
	double explained = 0, total = UNKNOWN;

	vec_each (own, &qp_snapshot->ports)
		if (own->number == port && own->packets > 0 && own->span_ns > 0)
			total = (double)own->packets / seconds(own->span_ns);
	vec_each (qp, &qp_snapshot->qps)
		for (int i = 0; i < 2 && qp->port == (int32_t)port; i++)
			explained += qp->packets[i] == PACKETS_NONE ? 0 : qp_per_s(qp, i);
	return explained > total ? 0 : 1 - explained / total;
}
