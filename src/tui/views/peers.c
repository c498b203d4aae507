/*
 * The kernel gives only the peer's QP number, and the hosts of a job count theirs alike. A peer is
 * named only if all QPs that point back are on one host, and no other host has a QP that points
 * the same way as ours, since that could be the one that they mean.
 */
#include "tui/views/views.h"

#define MANY_HOSTS EVERY_HOST

/* Rates of one connection, read on two hosts at different moments, differ by less than this. */
#define ALIKE 4.0
#define LEAST_PPS 100.0

bool peers_can_be_told(const struct cluster_state *state, size_t host_count)
{
	vec_each (host, &state->hosts) {
		if (!host->seen || host->sample.problem)
			return false;
		vec_each (port, &host->sample.ports) {
			const struct qp_snapshot *own = qp_snapshot_of(&host->sample, port->entity);

			if (port_is_up(port) &&
			    (!own || own->error || (int64_t)own->qps.count < own->qp_total))
				return false;
		}
	}
	return state->hosts.count == host_count;
}

static bool is_connected(const struct qp *qp)
{
	return qp->state >= QP_STATE_RTR && qp->peer_qpn > 0;
}

static int by_number(const void *a, const void *b)
{
	return COMPARE(((const struct qp *)a)->qpn, ((const struct qp *)b)->qpn);
}

static struct qp_row *find(struct qp_row *rows, size_t count, uint32_t qpn, uint32_t peer_qpn)
{
	struct qp_row *row =
		bsearch(&(struct qp){ .qpn = qpn }, rows, count, sizeof(*rows), by_number);

	return row && is_connected(&row->qp) && (uint32_t)row->qp.peer_qpn == peer_qpn ? row : NULL;
}

static bool far_exceeds(double a, double b)
{
	return a > ALIKE * b + LEAST_PPS;
}

/* Two with the same number may be twins that each talk to a host that is not watched. */
static bool is_mirror(const struct qp *own, const struct qp *other)
{
	double sent = qp_per_s(own, 0), received = qp_per_s(own, 1);
	double its_sent = qp_per_s(other, 0), its_received = qp_per_s(other, 1);

	if (own->type != other->type || !own->peer_address != !other->peer_address)
		return false;
	return own->qpn != other->qpn ||
	       (far_exceeds(sent, received) && far_exceeds(its_received, its_sent)) ||
	       (far_exceeds(received, sent) && far_exceeds(its_sent, its_received));
}

static void consider(struct qp_row *rows, size_t count, const struct qp *other, uint32_t its_host,
		     bool is_own_host)
{
	struct qp_row *mirrored = find(rows, count, other->peer_qpn, other->qpn);
	struct qp_row *copied = find(rows, count, other->qpn, other->peer_qpn);

	if (copied && copied == mirrored && is_own_host)
		return;
	if (copied && copied != mirrored && !is_own_host)
		copied->peer_host = MANY_HOSTS;
	if (mirrored)
		mirrored->peer_host =
			(mirrored->peer_host == NO_HOST || mirrored->peer_host == its_host) &&
					is_mirror(&mirrored->qp, other)
				? its_host
				: MANY_HOSTS;
}

void peers_find(const struct cluster_state *state, uint32_t host, struct qp_row *rows, size_t count)
{
	qsort(rows, count, sizeof(*rows), by_number);
	for (uint32_t i = 0; i < state->hosts.count; i++)
		vec_each (qp_snapshot, &state->hosts.items[i].sample.qp_snapshots)
			vec_each (other, &(*qp_snapshot)->qps)
				if (is_connected(other))
					consider(rows, count, other, i, i == host);
	for (size_t i = 0; i < count; i++)
		if (rows[i].peer_host == MANY_HOSTS)
			rows[i].peer_host = NO_HOST;
}
