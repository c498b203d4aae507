#include "output/columns/process.h"
#include "output/columns/gpu.h"
#include "util/text.h"

/* Acknowledgements alone leave a few percent unexplained. */
#define NOTABLE_SHARE 0.1
#define NOTABLE_PPS 100
#define SLOW_REFRESH_NS (2 * NS_PER_S)

typedef const struct process_row *row;

static int busiest_first(const void *left, const void *right)
{
	const struct process *a = ((row)left)->process, *b = ((row)right)->process;
	struct cell load[] = { cell_number(add_known(a->per_s[0], a->per_s[1])),
			       cell_number(add_known(b->per_s[0], b->per_s[1])) };
	int order = cell_compare(&load[0], &load[1]);

	/* As unsigned numbers, the kernel's pids of -1 come last. */
	if (!order)
		order = COMPARE((uint64_t)a->owner->number[OWNER_PID],
				(uint64_t)b->owner->number[OWNER_PID]);
	if (!order)
		order = text_compare_natural(((row)left)->entity->label,
					     ((row)right)->entity->label);
	return order ? order : strcmp(a->owner->text[OWNER_COMMAND], b->owner->text[OWNER_COMMAND]);
}

int process_rows_of(const struct sample *sample, process_rows *rows)
{
	rows->count = 0;
	vec_each (qp_snapshot, &sample->qp_snapshots) {
		vec_each (process, &(*qp_snapshot)->processes) {
			const struct entity_sample *port = sample_port_of_device(
				sample, (*qp_snapshot)->device_id, process->port);

			if (port &&
			    vec_push(rows,
				     (struct process_row){
					     process, port->entity,
					     process_is_lower_bound(process, port),
					     gpus_of_process(sample,
							     process->owner->number[OWNER_PID]) }))
				return -ENOMEM;
		}
	}
	vec_sort(rows, busiest_first);
	return 0;
}

uint64_t process_row_key(const struct process_row *own)
{
	const struct owner *owner = own->process->owner;
	uint64_t key = ((uint64_t)own->entity->device_id << 48) +
		       ((uint64_t)own->process->port << 32) + (uint64_t)owner->number[OWNER_PID];

	return owner->number[OWNER_PID] < 0 ? text_hash(key, owner->text[OWNER_COMMAND]) : key;
}

void process_notes(const struct sample *sample, struct buffer *out)
{
	if (sample->qp_snapshots.count && !qp_snapshots_have_qps(&sample->qp_snapshots))
		buffer_text(out, "QPs are not read, so their counts and rates are unknown\n");
	vec_each (item, &sample->qp_snapshots) {
		const struct qp_snapshot *qp_snapshot = *item;
		const struct entity_sample *port =
			sample_port_of_device(sample, qp_snapshot->device_id, -1);
		const struct entity *entity = port ? port->entity : NULL;
		char cause[128];

		if (entity && qp_snapshot->error)
			buffer_printf(out, "%s: the driver cannot list its QPs: %s\n",
				      entity->text[PORT_DEVICE],
				      strerror_r(qp_snapshot->error, cause, sizeof(cause)));
		else if (entity && qp_snapshot->refresh_ns > SLOW_REFRESH_NS)
			buffer_printf(
				out,
				"%s: %zu of %lld QPs listed; idle ones refresh slowly, every %s\n",
				entity->text[PORT_DEVICE], qp_snapshot->qps.count,
				(long long)qp_snapshot->qp_total,
				units_duration(seconds(qp_snapshot->refresh_ns)).text);
	}
	vec_each (port, &sample->ports) {
		const struct qp_snapshot *qp_snapshot = qp_snapshot_of(sample, port->entity);
		double pps = add_known(port->flows[FLOW_TX_PACKETS].per_s,
				       port->flows[FLOW_RX_PACKETS].per_s);
		double share =
			qp_snapshot && pps >= NOTABLE_PPS ? port_unexplained(sample, port) : 0;

		if (share >= NOTABLE_SHARE)
			buffer_printf(out, "%s: %s of the packets belong to no listed QP\n",
				      port->entity->label, units_percent(share).text);
	}
}

static struct cell get_text(const void *data, int which)
{
	return cell_text(((row)data)->process->owner->text[which]);
}

static struct cell get_number(const void *data, int which)
{
	return cell_optional(((row)data)->process->owner->number[which]);
}

static struct cell get_device(const void *data, int unused)
{
	return cell_text(((row)data)->entity->text[PORT_DEVICE]);
}

static struct cell get_port(const void *data, int unused)
{
	return cell_optional(((row)data)->process->port);
}

static struct cell get_label(const void *data, int unused)
{
	return ((row)data)->process->port < 0 ? get_device(data, 0)
					      : cell_text(((row)data)->entity->label);
}

static struct cell get_gpus(const void *data, int unused)
{
	return cell_text(*((row)data)->gpus.text ? ((row)data)->gpus.text : NULL);
}

static struct cell get_qp_count(const void *data, int unused)
{
	const struct process *process = ((row)data)->process;

	return process->has_unread_qps ? cell_text(NULL) : cell_integer(process->qp_count);
}

static struct cell get_rate(const void *data, int direction)
{
	row own = data;
	struct cell cell = cell_number(own->process->per_s[direction]);

	cell.footnote = own->lower_bound || own->process->partial[direction] ? FOOTNOTE_PARTIAL : 0;
	return cell;
}

static struct cell get_lower_bound(const void *data, int unused)
{
	struct cell sent = get_rate(data, 0), received = get_rate(data, 1);

	return cell_bool((sent.kind != CELL_UNKNOWN && sent.footnote) ||
			 (received.kind != CELL_UNKNOWN && received.footnote));
}

/* A QP that cannot be followed, or is not listed, may be moving. */
static struct cell get_idle(const void *data, int unused)
{
	const struct process *process = ((row)data)->process;
	bool is_whole = !((row)data)->lower_bound;
	const struct qp *latest = NULL;
	struct cell cell;

	for (size_t i = 0; i < process->qp_count; i++) {
		const struct qp *qp = &process->qps[i];

		is_whole &= qp->idle_ns >= 0 || qp->state < QP_STATE_RTR || qp_has_failed(qp);
		if (qp->idle_ns >= 0 && (!latest || qp->idle_ns < latest->idle_ns))
			latest = qp;
	}
	if (!latest || (latest->idle_ns && !is_whole))
		return cell_text(NULL);
	cell = cell_number(seconds(latest->idle_ns));
	cell.footnote = latest->seen_moving ? 0 : FOOTNOTE_PARTIAL;
	return cell;
}

static struct cell get_qp(const void *data, int column)
{
	const struct qp *qp = data;
	struct cell idle = cell_number(qp->idle_ns < 0 ? UNKNOWN : seconds(qp->idle_ns));

	idle.footnote = qp->seen_moving ? 0 : FOOTNOTE_PARTIAL;
	switch (column) {
	case QP_NUMBER:
		return cell_integer(qp->qpn);
	case QP_PEER:
		return cell_optional(qp->state >= QP_STATE_RTR ? qp->peer_qpn : -1);
	case QP_TYPE:
		return cell_text(qp_type_name(qp));
	case QP_STATE:
		return cell_text(qp_state_name(qp));
	case QP_IDLE:
		return idle;
	case QP_ADDRESS:
		return cell_text(qp->peer_address);
	case QP_PEER_PORT:
		return cell_optional(qp->peer_port ? qp->peer_port : -1);
	default:
		return cell_number(qp_per_s(qp, column == QP_RQ_PPS));
	}
}

/* clang-format off */
const struct column process_column[PROCESS_COLUMN_COUNT] = {
	[PROCESS_PID] = { "pid", "PID", "The process; unknown for a kernel user or an owner that cannot be seen", UNIT_PLAIN, get_number, OWNER_PID },
	[PROCESS_UID] = { "uid", NULL, "Its real user id", UNIT_PLAIN, get_number, OWNER_UID },
	[PROCESS_USER] = { "user", "USER", "That user's name", UNIT_TEXT, get_text, OWNER_USER },
	[PROCESS_DEVICE] = { "device", NULL, "The device's name", UNIT_TEXT, get_device, 0 },
	[PROCESS_PORT] = { "port", NULL, "The port's number; unknown until a QP is given one", UNIT_PLAIN, get_port, 0 },
	[PROCESS_LABEL] = { "label", "PORT", "The device and the port's number", UNIT_TEXT, get_label, 0, FOR_PEOPLE },
	[PROCESS_QPS] = { "qp_count", "QPS", "Its listed QPs on this port", UNIT_PLAIN, get_qp_count, 0 },
	[PROCESS_MEMORY] = { "mr_bytes", "MEMORY", "The memory that it has registered with the device", UNIT_BYTES, get_number, OWNER_MR_BYTES },
	[PROCESS_SQ_PPS] = { "sq_pps", "SEND pps", "Packets a second of the requests that it makes, reads included", UNIT_COUNT, get_rate, 0 },
	[PROCESS_RQ_PPS] = { "rq_pps", "RECV pps", "Packets a second of the requests that its peers make", UNIT_COUNT, get_rate, 1 },
	[PROCESS_JOB] = { "job", "JOB", "Its job's id in Slurm, PBS, LSF or Flux", UNIT_TEXT, get_text, OWNER_JOB },
	[PROCESS_RANK] = { "rank", "RANK", "Its rank in the job", UNIT_PLAIN, get_number, OWNER_RANK },
	[PROCESS_CONTAINER] = { "container", "CONTAINER", "Its container's short id, or its pod's id", UNIT_TEXT, get_text, OWNER_CONTAINER },
	[PROCESS_COMMAND] = { "command", "COMMAND", "Its command line, up to 511 bytes; [MODULE] for a kernel user, or [unknown]", UNIT_TEXT, get_text, OWNER_COMMAND },
	[PROCESS_LOWER_BOUND] = { "lower_bound", NULL, "True if its rates may be too low: that of one of its QPs is unknown, or most of the port's packets belong to no listed QP", UNIT_PLAIN, get_lower_bound, 0 },
	[PROCESS_GPUS] = { "gpus", "GPU", "The GPUs that it runs on", UNIT_TEXT, get_gpus, 0, FOR_SCREEN },
	[PROCESS_IDLE] = { "idle_s", "IDLE", "The time since any of its QPs on this port moved", UNIT_SECONDS, get_idle, 0, FOR_SCREEN },
};

const struct column qp_column[QP_COLUMN_COUNT] = {
	[QP_NUMBER] = { "qpn", "QPN", "The QP's number", UNIT_PLAIN, get_qp, QP_NUMBER },
	[QP_PEER] = { "peer_qpn", "PEER QPN", "The number of the QP that it is connected to", UNIT_PLAIN, get_qp, QP_PEER },
	[QP_TYPE] = { "type", "TYPE", "RC, UC, UD and so on; DRIVER for EFA's SRD and mlx5's DCI", UNIT_TEXT, get_qp, QP_TYPE },
	[QP_STATE] = { "state", "STATE", "RESET, INIT, RTR, RTS, SQD, SQE or ERR", UNIT_TEXT, get_qp, QP_STATE },
	[QP_SQ_PPS] = { "sq_pps", "SEND pps", "The rise of its send PSN a second", UNIT_COUNT, get_qp, QP_SQ_PPS },
	[QP_RQ_PPS] = { "rq_pps", "RECV pps", "The rise of its receive PSN a second; RC and UC only", UNIT_COUNT, get_qp, QP_RQ_PPS },
	[QP_IDLE] = { "idle_s", "IDLE", "Seconds since either moved; or, if neither has, for which it has been watched", UNIT_SECONDS, get_qp, QP_IDLE },
	[QP_ADDRESS] = { "peer_address", "PEER ADDRESS", "The peer's IP address, for a connection made through the RDMA CM", UNIT_TEXT, get_qp, QP_ADDRESS },
	[QP_PEER_PORT] = { "peer_port", "IP PORT", "The port of that address, such as 4420 on an NVMe target", UNIT_PLAIN, get_qp, QP_PEER_PORT },
};
/* clang-format on */

const struct columns process_columns = { process_column, PROCESS_COLUMN_COUNT };
const struct columns qp_columns = { qp_column, QP_COLUMN_COUNT };
