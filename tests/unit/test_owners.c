/* Who owns a QP: what netlink and /proc say, and the QP snapshot made of it. */
#include "check.h"
#include "source/qps/owners.h"

#include <unistd.h>

#define TEXT(literal) literal, sizeof(literal) - 1
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define FIELDS_3_TO_21 "S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 "
/* Above the kernel's highest pid. */
#define NO_SUCH_THREAD 5000000

static const struct proc_info nothing = { .pid = 7, .uid = -1, .rank = -1 };

static void a_thread_gives_its_process_whatever_its_name(void **state)
{
	struct proc_info info = nothing;

	proc_parse_status(TEXT("Name:\tx\\nTgid: 1 Uid:\nTgid:\t42\nUid:\t1000\t0\n"), &info);
	proc_parse_stat(TEXT("42 (a) 1 \033(b) " FIELDS_3_TO_21 "777 0\n"), &info);
	check(info.pid == 42 && info.uid == 1000 && info.started == 777, "sound");
	assert_string_equal(info.command, "a) 1 ?(b");
	proc_parse_status(TEXT("\nTgid:\t99999999999999999999\nUid:\t-5"), &info);
	proc_parse_stat(TEXT(") 1 ("), &info);
	check(info.pid == 42 && info.uid == -1 && !info.started, "damaged");
}

static void a_command_line_is_bounded_and_harmless(void **state)
{
	struct proc_info info = nothing;
	char endless[4096] = "";

	proc_parse_cmdline(TEXT("python\0\033]0;x\a\0\xff\n\0caf\xc3\xa9\0\0"), &info);
	assert_string_equal(info.command, "python ?]0;x? ?? caf\xc3\xa9");
	memset(endless, 'x', sizeof(endless) - 1);
	proc_parse_cmdline(endless, strlen(endless), &info);
	assert_int_equal(strlen(info.command), PROC_COMMAND_SIZE - 1);
}

static void the_environment_gives_a_job_and_a_rank(void **state)
{
	static const struct {
		const char *text;
		size_t length;
		const char *job;
		int rank;
	} cases[] = {
		{ TEXT("SLURM_PROCID=1\0RANK=3\0SLURM_JOB_ID=81723\0"), "81723", 3 },
		{ TEXT("SLURM_PROCID=1\0OMPI_COMM_WORLD_RANK=0\0"), "", 0 },
		{ TEXT("PMI_RANK=5"), "", 5 },
		{ TEXT("PBS_JOBID=17.head\0PALS_RANKID=2\0RANKS=8\0"), "17.head", 2 },
		{ TEXT("PMIX_RANK=6\0"), "", 6 },
		{ TEXT("SLURM_PROCID=0\0PMIX_RANK=0\0PMI_RANK=2\0"), "", 2 },
		{ TEXT("RANK=\0SLURM_PROCID=7\0"), "", 7 },
		{ TEXT("LOCAL_RANK=2\0X=RANK=4\0"), "", -1 },
		{ TEXT("RANK=-1\0PMI_RANK=4294967296\0SLURM_JOB_ID=\033c\0"), "?c", -1 },
		{ TEXT(""), "", -1 },
	};

	array_each (c, cases) {
		struct proc_info info = nothing;

		proc_parse_environ(c->text, c->length, &info);
		check(info.rank == c->rank && !strcmp(info.job, c->job), "%s", c->text);
	}
}

static void the_cgroup_gives_a_job_or_a_container(void **state)
{
	static const struct {
		const char *text, *job, *container;
	} cases[] = {
		{ "0::/system.slice/slurmstepd.scope/job_81723/step_0\n", "81723", "" },
		{ "0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0\n", "sEKNKTV3WPV500",
		  "" },
		{ "0::/system.slice/slurmstepd.scope/system\n", "", "" },
		{ "4:memory:/slurm/uid_1000/job_9/step_0\n", "9", "" },
		{ "0::/system.slice/docker-" ID ".scope\n", "", "0123456789ab" },
		{ "0::/machine.slice/libpod-" ID ".scope\n", "", "0123456789ab" },
		{ "0::/kubepods-pod0a1b2c3d_0000_1111_2222_333344445555.slice/crio-" ID ".scope\n",
		  "", "pod 0a1b2c3d-0000-1111-2222-333344445555" },
		{ "0::/user.slice/job_5/" ID "0/pod", "", "" },
	};

	array_each (c, cases) {
		struct proc_info info = nothing;

		proc_parse_cgroup(c->text, strlen(c->text), &info);
		assert_string_equal(info.job, c->job);
		assert_string_equal(info.container, c->container);
	}
}

static void a_reused_pid_is_another_process(void **state)
{
	struct proc_info info;

	proc_read(getpid(), &info);
	assert_int_equal(info.uid, getuid());
	assert_true(proc_refresh(&info));
	info.started--;
	assert_false(proc_refresh(&info));
}

static void a_thread_that_exited_leaves_its_qps_to_its_process(void **state)
{
	const struct creator makers[] = {
		{ getpid(), 1 }, { -1, 1 }, { -1, 2 }, { NO_SUCH_THREAD, 2 }
	};
	struct qp_snapshot *qp_snapshot = qp_snapshot_new(1);
	struct owners owners = { .memory_known = true };

	check(qp_snapshot && !vec_push(&owners.pds, (struct id_link){ 1, getpid(), 0 }) &&
		      !vec_push(&owners.pds, (struct id_link){ 2, -1, 5 }) &&
		      !vec_push(&owners.contexts, (struct id_link){ 5, getpid(), 0 }) &&
		      !vec_push(&owners.memory, (struct id_link){ 1, getpid(), 4096 }) &&
		      !vec_push(&owners.memory, (struct id_link){ 2, -1, 100 }),
	      "memory");
	owners_begin(&owners);
	array_each (creator, makers)
		assert_int_equal(owners_find(&owners, creator, qp_snapshot), 0);
	assert_int_equal(owners_find(&owners, &(struct creator){ -1, 9 }, qp_snapshot), 1);
	assert_int_equal(owners_find(&owners, &(struct creator){ -1, 1, "nvme_rdma" }, qp_snapshot),
			 2);
	owners_end(&owners, qp_snapshot);
	assert_int_equal(qp_snapshot->owners.items[0].number[OWNER_PID], getpid());
	assert_int_equal(qp_snapshot->owners.items[0].number[OWNER_MR_BYTES], 4196);
	assert_string_equal(qp_snapshot->owners.items[1].text[OWNER_COMMAND], "[unknown]");
	assert_string_equal(qp_snapshot->owners.items[2].text[OWNER_COMMAND], "[nvme_rdma]");
	owners_free(&owners);
	qp_snapshot_unref(qp_snapshot);
}

static void a_qp_snapshot_sums_each_owners_qps_on_each_port(void **state)
{
	static const struct qp qps[] = {
		{ { 100, 10 }, NS_PER_S, .owner = 0, .port = 1 },
		{ { 50, PACKETS_UNKNOWN }, NS_PER_S, .owner = 1, .port = 1 },
		{ { 7, PACKETS_NONE }, NS_PER_S, .owner = 0, .port = 2 },
		{ { 400, PACKETS_NONE }, 2 * NS_PER_S, .owner = 0, .port = 1 },
		{ { 0, 40 }, NS_PER_S, .owner = 1, .port = 1, .state = QP_STATE_ERR },
	};
	static const struct process expected[] = {
		{ .qp_count = 2, .port = 1, .per_s = { 300, 10 } },
		{ .qp_count = 1, .port = 2, .per_s = { 7, UNKNOWN } },
		{ .qp_count = 2,
		  .failed_qps = 1,
		  .port = 1,
		  .per_s = { 50, 40 },
		  .partial = { false, true } },
		{ .qp_count = 0, .port = -1, .per_s = { UNKNOWN, UNKNOWN } },
	};
	struct qp_snapshot *qp_snapshot = qp_snapshot_new(1);

	for (int i = 0; i < 3; i++)
		qp_snapshot_add_owner(qp_snapshot, &(struct owner){ 0 });
	array_each (qp, qps)
		qp_snapshot_add_qp(qp_snapshot, *qp);
	qp_snapshot = qp_snapshot_seal(qp_snapshot);
	check(qp_snapshot && qp_snapshot->processes.count == ARRAY_SIZE(expected), "rows");
	array_each (want, expected) {
		const struct process *got = &qp_snapshot->processes.items[want - expected];

		check(got->qp_count == want->qp_count && got->port == want->port &&
			      got->failed_qps == want->failed_qps &&
			      got->partial[1] == want->partial[1],
		      "row %td", want - expected);
		check_equal("send", got->per_s[0], want->per_s[0]);
		check_equal("receive", got->per_s[1], want->per_s[1]);
	}
	qp_snapshot_unref(qp_snapshot);
}

static void packets_are_unexplained_only_where_every_qp_is_known(void **state)
{
	static const struct {
		const char *label;
		int64_t second_qp[2], port_packets;
		double share;
	} cases[] = {
		{ "all known", { 200, 100 }, 1000, 0.6 },
		{ "a QP without a receive PSN", { 300, PACKETS_NONE }, 1000, 0.6 },
		{ "an unknown QP", { 200, PACKETS_UNKNOWN }, 1000, UNKNOWN },
		{ "an unknown port", { 200, 100 }, PACKETS_UNKNOWN, UNKNOWN },
		{ "more than the port has counted", { 2000, 100 }, 1000, 0 },
	};

	array_each (c, cases) {
		struct qp_snapshot *taken = qp_snapshot_new(1);

		qp_snapshot_add_owner(taken, &(struct owner){ 0 });
		qp_snapshot_add_qp(taken, (struct qp){ { 90, 10 }, NS_PER_S, .port = 1 });
		qp_snapshot_add_qp(
			taken,
			(struct qp){ { c->second_qp[0], c->second_qp[1] }, NS_PER_S, .port = 1 });
		qp_snapshot_add_port(taken,
				     (struct qp_snapshot_port){ 1, c->port_packets, NS_PER_S });
		taken = qp_snapshot_seal(taken);
		check_equal(c->label, qp_snapshot_unexplained(taken, 1), c->share);
		qp_snapshot_unref(taken);
	}
}

static int keep(const struct resource *resource, void *next)
{
	*(*(struct resource **)next)++ = *resource;
	return 0;
}

static void a_dump_gives_what_each_entry_has(void **state)
{
	struct sockaddr_in6 peer = { .sin6_family = AF_INET6,
				     .sin6_port = htons(4420),
				     .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	struct nl_msg *reply = nlmsg_alloc();
	struct nlattr *table = nla_nest_start(reply, RDMA_NLDEV_ATTR_RES_QP);
	struct nlattr *entry = nla_nest_start(reply, RDMA_NLDEV_ATTR_RES_QP_ENTRY);
	struct resource got[3] = { 0 }, *next = got;

	nla_put_u32(reply, RDMA_NLDEV_ATTR_RES_LQPN, 17);
	nla_put_u32(reply, RDMA_NLDEV_ATTR_RES_PID, 42);
	nla_put_u32(reply, RDMA_NLDEV_ATTR_RES_SQ_PSN, 5);
	nla_put_u32(reply, RDMA_NLDEV_ATTR_RES_RQ_PSN, 6);
	nla_put(reply, RDMA_NLDEV_ATTR_RES_DST_ADDR, sizeof(peer), &peer);
	nla_nest_end(reply, entry);
	nla_put_u32(reply, RDMA_NLDEV_ATTR_PAD, 0);
	entry = nla_nest_start(reply, RDMA_NLDEV_ATTR_RES_QP_ENTRY);
	nla_put_u32(reply, RDMA_NLDEV_ATTR_RES_PID, 0);
	nla_put_string(reply, RDMA_NLDEV_ATTR_RES_KERN_NAME, "ib\033core");
	nla_put(reply, RDMA_NLDEV_ATTR_RES_DST_ADDR, 4, &peer);
	nla_nest_end(reply, entry);
	nla_nest_end(reply, table);
	resources_parse(nlmsg_hdr(reply), &(struct resource_sink){ RESOURCE_MR, keep, &next });
	resources_parse(nlmsg_hdr(reply), &(struct resource_sink){ RESOURCE_QP, keep, &next });
	nlmsg_free(reply);
	assert_int_equal(next - got, 2);
	check(got[0].qpn == 17 && got[0].thread == 42 && got[0].psn[0] == 5 && got[0].psn[1] == 6,
	      "a user's");
	assert_string_equal(got[0].peer_address, "::1");
	assert_int_equal(got[0].peer_port, 4420);
	check(got[1].thread == -1 && got[1].psn[1] == -1 && !*got[1].peer_address, "the kernel's");
	assert_string_equal(got[1].module, "ib?core");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_gives_its_process_whatever_its_name),
		cmocka_unit_test(a_command_line_is_bounded_and_harmless),
		cmocka_unit_test(the_environment_gives_a_job_and_a_rank),
		cmocka_unit_test(the_cgroup_gives_a_job_or_a_container),
		cmocka_unit_test(a_reused_pid_is_another_process),
		cmocka_unit_test(a_thread_that_exited_leaves_its_qps_to_its_process),
		cmocka_unit_test(a_qp_snapshot_sums_each_owners_qps_on_each_port),
		cmocka_unit_test(packets_are_unexplained_only_where_every_qp_is_known),
		cmocka_unit_test(a_dump_gives_what_each_entry_has),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
