/*
 * qp_user [-q QPS] [-r PACKETS_A_SECOND] [-e] [-t]: holds RC QPs and 64 KiB on the first device.
 * The first QP is connected to itself and writes at that rate; the others stay in INIT.
 * -e puts the last in the error state, and -t makes the QPs in a thread that exits.
 * It prints the first and the last QP's number when it is ready, and runs until it is killed.
 */
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PORT 1
#define IPV4_GID 1
#define DEPTH 64
/* So that the PSNs wrap early in every test. */
#define FIRST_PSN 0xfffe00

struct user {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *first, *last;
	long count;
};

static void require(bool done, const char *what)
{
	if (!done) {
		perror(what);
		exit(1);
	}
}

static void *make_qps(void *argument)
{
	struct user *user = argument;

	for (long i = 0; i < user->count; i++) {
		struct ibv_qp_init_attr wanted = { .send_cq = user->cq,
						   .recv_cq = user->cq,
						   .srq = user->srq,
						   .cap = { .max_send_wr = i ? 1 : DEPTH },
						   .qp_type = IBV_QPT_RC,
						   .sq_sig_all = 1 };
		struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT,
					    .port_num = PORT,
					    .qp_access_flags = IBV_ACCESS_REMOTE_WRITE };

		user->last = ibv_create_qp(user->pd, &wanted);
		require(user->last && !ibv_modify_qp(user->last, &init,
						     IBV_QP_STATE | IBV_QP_PKEY_INDEX |
							     IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
			"making a QP");
		user->first = i ? user->first : user->last;
	}
	return NULL;
}

static void connect_to_itself(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.ah_attr = { .is_global = 1,
			     .port_num = PORT,
			     .grh = { .sgid_index = IPV4_GID, .hop_limit = 1 } },
	};

	require(!ibv_query_gid(qp->context, PORT, IPV4_GID, &attr.ah_attr.grh.dgid), "GID");
	require(!ibv_modify_qp(qp, &attr,
			       IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				       IBV_QP_MIN_RNR_TIMER),
		"RTR");
	attr.qp_state = IBV_QPS_RTS;
	require(!ibv_modify_qp(qp, &attr,
			       IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				       IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC),
		"RTS");
}

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* An empty write is one packet. Those that a stall delays are made up for. */
static void write_for_ever(const struct user *user, long per_s)
{
	double start_s = now_s();

	for (long posted = 0, completed = 0;; usleep(10000)) {
		struct ibv_send_wr write = { .opcode = IBV_WR_RDMA_WRITE }, *refused;
		long due = (long)((now_s() - start_s) * (double)per_s);
		struct ibv_wc done[DEPTH];

		completed += ibv_poll_cq(user->cq, DEPTH, done);
		for (; posted < due && posted - completed < DEPTH; posted++)
			require(!ibv_post_send(user->first, &write, &refused), "writing");
	}
}

static void open_device(struct user *user)
{
	static char memory[65536];
	struct ibv_device **devices = ibv_get_device_list(NULL);

	require(devices && *devices, "finding a device");
	user->context = ibv_open_device(*devices);
	require(user->context, "opening the device");
	user->pd = ibv_alloc_pd(user->context);
	user->cq = ibv_create_cq(user->context, DEPTH, NULL, NULL, 0);
	require(user->pd && user->cq, "making a PD and a CQ");
	user->srq = ibv_create_srq(user->pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1 } });
	require(user->srq && ibv_reg_mr(user->pd, memory, sizeof(memory), 0), "registering");
}

int main(int argc, char **argv)
{
	struct user user = { .count = 1 };
	bool fail = false, in_thread = false;
	pthread_t thread;
	long per_s = 0;

	for (int option; (option = getopt(argc, argv, "q:r:et")) != -1;) {
		if (option == 'q' || option == 'r')
			*(option == 'q' ? &user.count : &per_s) = strtol(optarg, NULL, 10);
		fail |= option == 'e';
		in_thread |= option == 't';
	}
	open_device(&user);
	if (in_thread)
		require(!pthread_create(&thread, NULL, make_qps, &user) &&
				!pthread_join(thread, NULL),
			"thread");
	else
		make_qps(&user);
	require(user.first && user.last, "no QP");
	connect_to_itself(user.first);
	if (fail)
		require(!ibv_modify_qp(user.last, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
				       IBV_QP_STATE),
			"ERR");
	printf("%u %u\n", user.first->qp_num, user.last->qp_num);
	fflush(stdout);
	if (per_s)
		write_for_ever(&user, per_s);
	return pause();
}
