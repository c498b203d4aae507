/*
 * A device's QPs are published about once a second, so at a shorter interval several samples share
 * one snapshot, and each snapshot is counted once. A QP's packets are those of its own span, which
 * is usually the time since the snapshot before. A QP that is read only every 10 s stands in ten
 * snapshots with the same figures, and so each of them counts a tenth.
 */
#include "reports/report_peers.h"
#include "data/services.h"

#include <stdio.h>

/* A span and the time between two snapshots count as the same within this ratio. */
#define SAME_TIME_RATIO 1.5

/* NULL without memory. */
static struct report_peer *peer_of(struct report_peers *peers, struct entity *port,
				   const char *address, const char *service)
{
	struct report_peer fresh = { .service = service, .packets = { UNKNOWN, UNKNOWN } };
	char key[512];
	uint32_t at;

	snprintf(key, sizeof(key), "%.200s\t%.200s\t%s", port->label, address,
		 service ? service : "");
	at = name_index_find(&peers->by_key, key);
	if (at == NOT_INDEXED) {
		at = (uint32_t)peers->all.count;
		fresh.address = strdup(address);
		if (!fresh.address || vec_push(&peers->all, fresh)) {
			free(fresh.address);
			return NULL;
		}
	}
	entity_hold(&peers->all.items[at].entity, port);
	return name_index_set(&peers->by_key, key, at) ? NULL : &peers->all.items[at];
}

/* The seconds up to a snapshot: from the one before it, and from the report's start. */
struct elapsed {
	double last_s, all_s;
};

static void add_qp(struct report_peer *peer, const struct qp *qp, struct elapsed elapsed)
{
	double span_s = seconds(qp->span_ns);
	double counted_s = span_s > elapsed.last_s * SAME_TIME_RATIO ? elapsed.last_s
								     : MIN(span_s, elapsed.all_s);

	peer->new_qps++;
	for (int direction = 0; direction < 2; direction++) {
		double per_s = qp_per_s(qp, direction);

		peer->packets[direction] = add_known(peer->packets[direction], per_s * counted_s);
		peer->partial[direction] |=
			qp->packets[direction] != PACKETS_NONE &&
			(isnan(per_s) || span_s * SAME_TIME_RATIO < elapsed.last_s);
	}
}

static int add_process(struct report_peers *peers, const struct process *process,
		       const struct entity_sample *port, struct elapsed elapsed)
{
	for (size_t i = 0; i < process->qp_count; i++) {
		const struct qp *qp = &process->qps[i];
		struct report_peer *peer;

		if (!qp->peer_address)
			continue;
		peer = peer_of(peers, port->entity, qp->peer_address,
			       service_of(process->owner, qp));
		if (!peer)
			return -ENOMEM;
		add_qp(peer, qp, elapsed);
		array_each (partial, peer->partial)
			*partial |= process_is_lower_bound(process, port);
	}
	return 0;
}

static int add_snapshot(struct report_peers *peers, const struct sample *sample,
			const struct qp_snapshot *snapshot, int64_t start_ns)
{
	struct counted_device *device = NULL;
	struct elapsed elapsed;

	vec_each (own, &peers->devices)
		device = own->id == snapshot->device_id ? own : device;
	if (!device) {
		if (vec_push(&peers->devices,
			     (struct counted_device){ snapshot->device_id, start_ns }))
			return -ENOMEM;
		device = &peers->devices.items[peers->devices.count - 1];
	}
	elapsed = (struct elapsed){ seconds(sample->end_ns - device->until_ns),
				    seconds(sample->end_ns - start_ns) };
	vec_each (process, &snapshot->processes) {
		const struct entity_sample *port =
			sample_port_of_device(sample, snapshot->device_id, process->port);

		if (port && add_process(peers, process, port, elapsed))
			return -ENOMEM;
	}
	device->until_ns = sample->end_ns;
	vec_each (peer, &peers->all) {
		if (peer->entity->device_id != snapshot->device_id)
			continue;
		/* A QP that has gone takes its last packets with it. */
		array_each (partial, peer->partial)
			*partial |= peer->new_qps < peer->last_qps;
		peer->most_qps = MAX(peer->most_qps, peer->new_qps);
		peer->last_qps = peer->new_qps;
		peer->new_qps = 0;
		peer->until_ns = sample->end_ns;
	}
	return 0;
}

int report_peers_skip(struct report_peers *peers, const struct sample *sample)
{
	return qp_snapshots_copy(&peers->counted, &sample->qp_snapshots);
}

int report_peers_add(struct report_peers *peers, const struct sample *sample, int64_t start_ns)
{
	vec_each (snapshot, &sample->qp_snapshots) {
		bool is_new = !sample->baseline && !(*snapshot)->owners_only;

		vec_each (counted, &peers->counted)
			is_new &= *counted != *snapshot;
		peers->has_qps |= is_new;
		if (is_new && add_snapshot(peers, sample, *snapshot, start_ns))
			return -ENOMEM;
	}
	return report_peers_skip(peers, sample);
}

void report_peers_free(struct report_peers *peers)
{
	vec_each (peer, &peers->all) {
		free(peer->address);
		entity_unref(peer->entity);
	}
	vec_free(&peers->all);
	name_index_free(&peers->by_key);
	vec_free(&peers->devices);
	qp_snapshots_clear(&peers->counted);
	vec_free(&peers->counted);
}
