#include "source/demo/processes.h"
#include "source/demo/cluster_story.h"

#define QPS_A_RANK 8
#define FIRST_RANK 16
#define JOB_ID "81723"

/* The rest of a port's packets are acknowledgements. */
#define DATA_SHARE 0.98

static int64_t rank_number(unsigned int host, unsigned int rail)
{
	return (FIRST_RANK + host * DEMO_RAILS + rail) % (DEMO_HOSTS * DEMO_RAILS);
}

struct qp_snapshot *demo_qp_snapshot(unsigned int host, unsigned int port, uint32_t device_id,
				     const double packets[2], struct demo_qp_motion motions[2],
				     int64_t span_ns)
{
	const struct owner trainer = {
		{ [OWNER_COMMAND] = "python train.py --config 70b.yaml",
		  [OWNER_USER] = "train",
		  [OWNER_JOB] = JOB_ID },
		{ [OWNER_PID] = DEMO_FIRST_PID + port,
		  [OWNER_UID] = 1000,
		  [OWNER_RANK] = rank_number(host, port),
		  [OWNER_MR_BYTES] = INT64_C(6) << 30,
		  [OWNER_HALT] = -1 },
	};
	const struct owner storage = { { [OWNER_COMMAND] = "[nvme_rdma]" },
				       { -1, -1, -1, -1, -1 } };
	struct qp_snapshot *qp_snapshot = qp_snapshot_new(device_id);
	bool is_rail = port < DEMO_RAILS;
	int64_t moved[2];

	for (int direction = 0; direction < 2; direction++) {
		/* In a ring, half of the QPs send to the next rank and half receive from the last.
		 */
		moved[direction] =
			span_ns ? (int64_t)(packets[direction] * DATA_SHARE * 2 / QPS_A_RANK) : 0;
		motions[direction].idle_ns =
			moved[direction] ? 0 : motions[direction].idle_ns + span_ns;
		motions[direction].seen_moving |= moved[direction] > 0;
	}
	qp_snapshot_add_owner(qp_snapshot, is_rail ? &trainer : &storage);
	for (unsigned int i = 0; i < QPS_A_RANK; i++) {
		struct qp qp = { .span_ns = span_ns,
				 .qpn = 312 + i,
				 .port = 1,
				 .peer_qpn = (int32_t)(408 + i),
				 .type = QP_TYPE_RC,
				 .state = QP_STATE_RTS,
				 .seen_moving = motions[i % 2].seen_moving,
				 .idle_ns = motions[i % 2].idle_ns,
				 .peer_address = is_rail ? NULL : "192.0.2.40",
				 .peer_port = is_rail ? 0 : 4420 };

		qp.packets[i % 2] = moved[i % 2];
		if (!span_ns)
			qp.packets[0] = qp.packets[1] = qp.idle_ns = PACKETS_UNKNOWN;
		qp_snapshot_add_qp(qp_snapshot, qp);
	}
	qp_snapshot_add_port(qp_snapshot, (struct qp_snapshot_port){
						  1, (int64_t)(packets[0] + packets[1]), span_ns });
	if (qp_snapshot) {
		qp_snapshot->qp_total = QPS_A_RANK;
		qp_snapshot->refresh_ns = NS_PER_S;
	}
	return qp_snapshot_seal(qp_snapshot);
}

int demo_ranks(unsigned int host, unsigned int blocked, struct frame *frame, int64_t now_ns)
{
	frame->ranks.time_ns = now_ns;
	strcpy(frame->ranks.job, JOB_ID);
	for (unsigned int rail = 0; rail < DEMO_RAILS; rail++) {
		struct rank_reading rank = { DEMO_FIRST_PID + rail, rank_number(host, rail),
					     .is_launched = true, .wait_channel = RANK_RUNNING };

		if (blocked >> rail & 1)
			strcpy(rank.wait_channel, "do_poll");
		array_each (total, rank.total_us)
			*total = -1;
		if (vec_push(&frame->ranks.all, rank))
			return -ENOMEM;
	}
	return 0;
}
