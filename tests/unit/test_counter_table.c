/* What each driver's counter names are taken to mean. */
#include "check.h"
#include "counters/counters.h"
#include "drivers.h"
#include "util/buffer.h"

#define PMA_SET(scale)                                                                             \
	"port_xmit_data*" #scale " port_rcv_data*" #scale " port_xmit_packets port_rcv_packets"
#define PLAIN_SET "tx_bytes rx_bytes tx_pkts rx_pkts"
#define ROCE_ONLY_SET "tx_roce_only_bytes rx_roce_only_bytes tx_roce_only_pkts rx_roce_only_pkts"
#define IRDMA_SET                                                                                  \
	"ip4OutOctets+ip6OutOctets ip4InOctets+ip6InOctets ip4OutPkts+ip6OutPkts "                 \
	"ip4InPkts+ip6InPkts"

static const struct traffic_case {
	struct port_spec spec;
	const char *flows; /* the counters preferred for each flow; - for none */
} traffic_cases[] = {
	{ { .variant = "mlx5-roce", .pma = PMA_EXTENDED, .optional = true }, PMA_SET(4) },
	{ { .variant = "mlx5-ib", .pma = PMA_EXTENDED }, PMA_SET(4) },
	{ { .variant = "mlx5-ib", .optional = true },
	  "rdma_tx_bytes rdma_rx_bytes rdma_tx_packets rdma_rx_packets" },
	{ { .variant = "mlx5-ib" }, "- - - -" },
	{ { .variant = "mlx5-switchdev", .pma = PMA_EXTENDED }, PMA_SET(4) },
	{ { .variant = "mlx5-switchdev", .pma = PMA_EXTENDED, .number = 2 }, "- - - -" },
	{ { .variant = "mlx4", .pma = PMA_BASIC }, PMA_SET(4) },
	{ { .variant = "efa" }, PLAIN_SET },
	{ { .variant = "bnxt_re" }, ROCE_ONLY_SET },
	{ { .variant = "bnxt_re", .without = "roce_only" }, PLAIN_SET },
	{ { .variant = "bnxt_re-6.18", .pma = PMA_EXTENDED }, ROCE_ONLY_SET },
	{ { .variant = "bnxt_re-oot" }, PLAIN_SET },
	{ { .variant = "irdma" }, IRDMA_SET },
	{ { .variant = "irdma-6.18" }, IRDMA_SET },
	{ { .variant = "irdma-oot" }, IRDMA_SET },
	{ { .variant = "erdma" }, "tx_bytes_cnt rx_bytes_cnt tx_packets_cnt rx_packets_cnt" },
	{ { .variant = "erdma-oot" },
	  "hw_tx_bytes_cnt hw_rx_bytes_cnt hw_tx_packets_cnt hw_rx_packets_cnt" },
	{ { .variant = "hns" }, "- - tx_pkt rx_pkt" },
	{ { .variant = "mana" }, "tx_bytes rx_bytes tx_packets rx_packets" },
	{ { .variant = "mana", .number = 2 }, "- - - -" },
	{ { .variant = "ionic" },
	  "tx_rdma_ucast_bytes+tx_rdma_mcast_bytes rx_rdma_ucast_bytes+rx_rdma_mcast_bytes "
	  "tx_rdma_ucast_pkts+tx_rdma_mcast_pkts rx_rdma_ucast_pkts+rx_rdma_mcast_pkts" },
	{ { .variant = "rxe" }, "sent_bytes rcvd_bytes sent_pkts rcvd_pkts" },
	{ { .variant = "rxe", .without = "_bytes" }, "- - sent_pkts rcvd_pkts" },
	{ { .variant = "cxgb4" }, "- - ip4OutSegs+ip6OutSegs ip4InSegs+ip6InSegs" },
	{ { .protocol = "opa", .pma = PMA_EXTENDED }, PMA_SET(8) },
	{ { .driver = "hfi1", .pma = PMA_EXTENDED }, PMA_SET(8) },
	{ { .hw = NAMES("TxWords"), .pma = PMA_EXTENDED }, PMA_SET(8) },
	{ { .hw = NAMES("TxWords", "RxWords", "TxPkt", "RxPkt") },
	  "TxWords*4 RxWords*4 TxPkt RxPkt" },
	{ { .driver = "be2net", .pma = PMA_BASIC }, PMA_SET(4) },
	{ { .driver = "qede", .pma = PMA_BASIC }, "- - - -" },
	{ { .pma = PMA_BASIC, .pma_ext = NAMES("port_xmit_data_64", "port_rcv_packets_64") },
	  "port_xmit_data_64*4 port_rcv_data*4 port_xmit_packets port_rcv_packets_64" },
};

static void spell_preferred_set(struct buffer *out, const struct entity *entity, enum role role)
{
	size_t first = 0;

	while (first < entity->flow_counters.count &&
	       entity->counters.items[entity->flow_counters.items[first]].role != role)
		first++;
	if (first == entity->flow_counters.count) {
		buffer_text(out, "-");
		return;
	}
	for (size_t i = first; i < port_flow_set_end(entity, first); i++) {
		const struct counter *counter =
			&entity->counters.items[entity->flow_counters.items[i]];

		buffer_printf(out, "%s%s", i > first ? "+" : "", counter->name);
		if (counter->scale != 1)
			buffer_printf(out, "*%d", counter->scale);
	}
}

static void each_driver_has_its_traffic_counters_and_scale(void **state)
{
	array_each (c, traffic_cases) {
		/* The device's name must not decide anything. */
		struct entity *entity = spec_describe(&c->spec, 0, "hfi1_0");
		struct buffer flows = { 0 };

		for (enum role role = ROLE_TX_BYTES; role <= ROLE_RX_PACKETS; role++) {
			buffer_text(&flows, role == ROLE_TX_BYTES ? "" : " ");
			spell_preferred_set(&flows, entity, role);
		}
		assert_string_equal(buffer_string(&flows), c->flows);
		buffer_free(&flows);
		entity_unref(entity);
	}
}

static void every_listed_variant_has_a_traffic_case(void **state)
{
	size_t count;
	const struct driver_row *rows = driver_rows(&count);

	assert_true(count > 800);
	for (size_t i = 0; i < count; i++) {
		bool found = false;

		array_each (c, traffic_cases)
			found |= c->spec.variant && !strcmp(c->spec.variant, rows[i].variant);
		check(found, "%s", rows[i].variant);
	}
}

static void exactly_the_listed_gauges_are_gauges(void **state)
{
	size_t count;
	const struct driver_row *rows = driver_rows(&count);

	for (const struct driver_row *row = rows; row < rows + count; row++) {
		bool gauge = counter_lookup(row->name, row->origin, 0)->flags & COUNTER_GAUGE;

		check(gauge == row->gauge, "%s of %s", row->name, row->variant);
	}
}

static const struct class_case {
	enum role role;
	enum origin origin;
	const char *names; /* separated by '|' */
} class_cases[] = {
	{ ROLE_DROPS, ORIGIN_PMA,
	  "port_xmit_discards|port_xmit_constraint_errors|port_rcv_constraint_errors|"
	  "VL15_dropped" },
	{ ROLE_DROPS, ORIGIN_HW,
	  "out_of_buffer|rx_out_of_buffer|resp_rx_outof_buf|resp_tx_rnr_retry_err|"
	  "responder_rnr_nak|rq_num_rnr|rq_num_udsdprd|RNR sent|send_rnr_err|rx_drops|"
	  "rx_roce_discards|ip4InDiscards|ip6InDiscards|PktDrop|RcvHdrOvr17|RcvOverflow,32|"
	  "tx_roce_discards|tx_roce_errors|tx_err_pkt|XmitDscd,32|TxDropped,32|send_err|"
	  "ip4OutNoRoutes|ip6OutNoRoutes|tx_bps_limit_drop_cnt|rx_bps_limit_drop_cnt|"
	  "tx_pps_limit_drop_cnt|rx_pps_limit_drop_cnt|tx_disable_drop_cnt|rx_disable_drop_cnt|"
	  "rx_rdma_mtu_discard_pkts|rxVlanErrors" },
	{ ROLE_RETRANSMITS, ORIGIN_HW,
	  "out_of_sequence|oos_drop_count|resp_rx_outouf_seq|resp_tx_pkt_seq_err|responder_oos|"
	  "rq_num_oos|Rcvd Out of order packets|out_of_seq_request|packet_seq_err|"
	  "seq_err_naks_rcvd|req_rx_pkt_seq_err|requester_oos_nak|sq_num_oos|Nak Sequence Error|"
	  "RcSeqNak|rcvd_seq_err|implied_nak_seq_err|missing_resp|req_rx_impl_nak_seq_err|"
	  "requester_implicit_nak|Nak Sequence Error Implied|local_ack_timeout_err|"
	  "roce_adp_retrans_to|to_retransmits|retrans_timeout_events|tx_rdma_ack_timeout|"
	  "requester_timeout|sq_num_to|RTO|RcTimeOut|retrans_pkts|retrans_bytes|"
	  "tx_rdma_retx_pkts|tx_rdma_retx_bytes|roce_adp_retrans|tcpRetransSegs|RetransSegs|"
	  "ip4RetransSegs|ip6RetransSegs|RcResend|completer_retry_err|duplicate_request|dup_req|"
	  "resp_rx_dup_request|responder_dup_request|dup_rx_requests|rq_num_dup|RcDupRew|"
	  "rnr_nak_retry_err|rnr_naks_rcvd|req_rx_rnr_retry_err|requester_rnr_nak|sq_num_rnr|"
	  "RNR received|RnrNak|rcvd_rnr_err|req_transport_retries_exceeded|max_retry_exceeded|"
	  "req_tx_retry_excd_err|requester_retries_exceeded|sq_num_tree|retry_exceeded_err|"
	  "req_rnr_retries_exceeded|requester_rnr_nak_retries_exceeded|sq_num_rree|"
	  "retry_rnr_exceeded_err|unresponsive_remote_events|impaired_remote_conn_events" },
	{ ROLE_CONGESTION, ORIGIN_PMA, "port_xmit_wait" },
	{ ROLE_CONGESTION, ORIGIN_HW,
	  "np_ecn_marked_roce_packets|cc_rx_ce_pkts|rx_ecn_marked_pkts|RxECNMrkd|"
	  "rx_rdma_ecn_pkts|received_ecns|np_cnp_sent|cc_tx_cnp_pkts|tx_cnp_pkts|cnpSent|"
	  "tx_rdma_cnp_pkts|tx_cnp_pkt|sent_cnps|rp_cnp_handled|cc_rx_cnp_pkts|rx_cnp_pkts|"
	  "cnpHandled|rx_rdma_cnp_pkts|rx_cnp_pkt|received_cnps|rp_cnp_ignored|cnpIgnored|"
	  "roce_slow_restart|roce_slow_restart_cnps|roce_slow_restart_trans|TxWait|np_cnp_pkts" },
	{ ROLE_LINK_ERRORS, ORIGIN_PMA,
	  "link_downed|link_error_recovery|symbol_error|local_link_integrity_errors|"
	  "port_rcv_errors|port_rcv_remote_physical_errors|excessive_buffer_overrun_errors|"
	  "port_rcv_switch_relay_errors" },
	{ ROLE_LINK_ERRORS, ORIGIN_HW,
	  "link_downed|SwLinkDown,32|rx_icrc_encapsulated|rx_roce_errors|rx_err_pkt|CRC errors|"
	  "ip4InTruncatedPkts|ip6InTruncatedPkts|tcpInProtoErrors|tcpInOptErrors" },
	{ ROLE_APP_ERRORS, ORIGIN_HW,
	  "req_cqe_error|resp_cqe_error|req_rx_cqe_err|resp_rx_cqe_err|rdma_read_wr_err|"
	  "rdma_write_wr_err|req_cqe_flush_error|resp_cqe_flush_error|req_rx_cqe_flush|"
	  "resp_rx_cqe_flush|sq_num_wrfe|rq_num_wrfe|req_remote_access_errors|remote_access_err|"
	  "req_rx_rmt_acc_err|nak_access_error|sq_num_rae|resp_remote_access_errors|"
	  "res_rx_invalid_rkey|res_rx_domain_err|res_rx_no_perm|res_rx_range_err|"
	  "res_tx_invalid_rkey|res_tx_domain_err|res_tx_no_perm|res_tx_range_err|"
	  "resp_tx_rmt_acc_err|responder_rem_access_error|rq_num_rae|req_remote_invalid_request|"
	  "remote_invalid_req_err|remote_op_err|res_opcode_err|req_rx_rmt_req_err|"
	  "req_rx_oper_err|resp_rx_inval_request|nak_inv_req|nak_opp_error|sq_num_rire|"
	  "rq_num_rire|sq_num_roe|resp_local_length_error|res_length_mismatch|res_exceeds_wqe|"
	  "resp_rx_loc_len_err|responder_local_len_error|rq_num_lle|sq_num_lle|"
	  "local_protection_err|local_qp_op_err|mem_mgmt_op_err|req_tx_loc_acc_err|"
	  "req_tx_loc_oper_err|req_tx_mem_mgmt_err|requestor_local_prot_error|"
	  "responder_malformed_wqe|sq_num_lpe|rq_num_lpe|sq_num_lqpoe|rq_num_lqpoe|num_cqovf|"
	  "reg_mr_err|create_qp_err|create_cq_err|create_ah_err|alloc_pd_err|unrecoverable_err|"
	  "res_tx_pci_err|res_rx_pci_err|res_mem_err|general_hw_error|total_fatal_error|cmds_err|"
	  "no_completion_cmds" },
};

static void each_error_counter_is_in_its_class(void **state)
{
	array_each (c, class_cases) {
		char *names = strdup(c->names), *rest = names, *name;

		while ((name = strsep(&rest, "|"))) {
			const struct counter_def *def = counter_lookup(name, c->origin, 0);

			check(def->role == c->role && def->help, "%s", name);
		}
		free(names);
	}
}

static void widths_and_quirks_depend_on_the_port(void **state)
{
	const struct port_spec opa = { .protocol = "opa",
				       .pma = PMA_EXTENDED,
				       .hw = NAMES("TxWords", "XmitDscd,32") };
	const struct port_spec mlx4 = { .variant = "mlx4", .pma = PMA_BASIC };
	const struct port_spec mlx4_vf = { .driver = "mlx4_core",
					   .pma = PMA_BASIC,
					   .flags = PORT_IS_VIRTUAL };
	const struct port_spec ocrdma = { .driver = "be2net",
					  .layer = "Ethernet",
					  .pma = PMA_BASIC };
	const struct port_spec new_bnxt = { .variant = "bnxt_re-6.18", .pma = PMA_EXTENDED };
	const struct port_spec optional = { .variant = "mlx5-roce", .optional = true };
	const struct port_spec switchdev = { .variant = "mlx5-switchdev" };
	const struct {
		const struct port_spec *spec;
		const char *key;
		int bits;
		unsigned int flags;
	} cases[] = {
		{ &mlx5_ib, "port_xmit_data", 64, 0 },
		{ &mlx5_ib, "packet_seq_err", 32, 0 },
		{ &mlx5_ib, "roce_slow_restart_trans", 32, 0 },
		{ &mlx5_ib, "symbol_error", 16, COUNTER_SATURATES },
		{ &mlx5_ib, "link_downed", 8, COUNTER_SATURATES },
		{ &mlx5_ib, "local_link_integrity_errors", 4, COUNTER_SATURATES },
		{ &mlx5_ib, "port_xmit_wait", 32, COUNTER_SATURATES | COUNTER_UNCOUNTED },
		{ &mlx5_ib, "req_cqe_flush_error", 32, COUNTER_UNCOUNTED },
		{ &mlx5_roce, "np_cnp_sent", 64, 0 },
		{ &mlx5_roce, "rx_icrc_encapsulated", 64, 0 },
		{ &mlx5_roce, "symbol_error", 64, COUNTER_FALSE_ZERO },
		{ &optional, "cc_tx_cnp_pkts", 64, COUNTER_UNCOUNTED },
		{ &switchdev, "vport_out_of_buffer", 32, 0 },
		{ &mlx4, "port_xmit_data", 32, COUNTER_SATURATES | COUNTER_MAYBE_WIDER },
		{ &mlx4, "device/sq_num_oos", 32, COUNTER_UNCOUNTED },
		{ &mlx4_vf, "port_rcv_errors", 64, COUNTER_FALSE_ZERO },
		{ &ocrdma, "port_xmit_data", 32, COUNTER_CACHED },
		{ &opa, "symbol_error", 64, COUNTER_FALSE_ZERO },
		{ &opa, "port_xmit_wait", 64, COUNTER_FALSE_ZERO },
		{ &opa, "XmitDscd,32", 32, 0 },
		{ &efa, "tx_bytes", 64, 0 },
		{ &efa, "retrans_bytes", 64, COUNTER_UNCOUNTED },
		{ &bnxt_re, "tx_bytes", 48, COUNTER_STEPPED },
		{ &bnxt_re, "tx_roce_only_bytes", 64, COUNTER_MAY_FREEZE },
		{ &new_bnxt, "req_cqe_error", 64, COUNTER_UNCOUNTED },
		{ &new_bnxt, "port_rcv_errors", 64, COUNTER_FALSE_ZERO },
	};

	array_each (c, cases) {
		struct entity *entity = spec_describe(c->spec, 0, "hca");
		const struct counter *counter =
			&entity->counters.items[counter_index(entity, c->key)];

		check(counter->bits == c->bits && counter->flags == c->flags,
		      "%s: %d bits, flags %#x", c->key, counter->bits, counter->flags);
		entity_unref(entity);
	}
}

static void harmless_and_unknown_names_have_no_role(void **state)
{
	static const char *const names[] = { "",
					     "new_counter",
					     "out_of_buffer2",
					     "RcvHdrOvr",
					     "RcvHdrOvr1x",
					     "rx_write_requests",
					     "rx_dct_connect",
					     "ack_deferred",
					     "keep_alive_rcvd",
					     "rx_buffer",
					     "trp_rx_sof",
					     "ecn_doorbell",
					     "cq_poe",
					     "send_bytes",
					     "ip4InMcastOctets",
					     "RxUDP",
					     "rx_roce_good_bytes" };

	array_each (name, names) {
		const struct counter_def *def = counter_lookup(*name, ORIGIN_HW, 0);

		check(def->role == ROLE_OTHER && def->rule == RULE_NONE, "%s", *name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_driver_has_its_traffic_counters_and_scale),
		cmocka_unit_test(every_listed_variant_has_a_traffic_case),
		cmocka_unit_test(exactly_the_listed_gauges_are_gauges),
		cmocka_unit_test(each_error_counter_is_in_its_class),
		cmocka_unit_test(widths_and_quirks_depend_on_the_port),
		cmocka_unit_test(harmless_and_unknown_names_have_no_role),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
