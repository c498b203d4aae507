/* A port's counters become its flows and its error classes, and the ports' the node's totals. */
#include "counters/counters.h"
#include "model/host_model.h"
#include "rig.h"
#include "util/units.h"

static double tx_gbps(const struct rig *rig, const struct rig_port *port)
{
	return gbps(rig_sampled(rig, port)->flows[FLOW_TX_BYTES].per_s);
}

static void a_baseline_has_totals_but_no_rates(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = rig_add(rig, &mlx5_ib, 1);
	const struct entity_sample *sampled;

	rig_counter(port, "port_xmit_data")->value = UINT64_MAX - 1;
	rig_step(rig);
	sampled = rig_sampled(rig, port);
	assert_true(rig->sample.baseline);
	assert_string_equal(units_integer(sampled->flows[FLOW_TX_BYTES].total).text,
			    "73786976294838206456");
	array_each (flow, sampled->flows)
		check_equal("flow", flow->per_s, UNKNOWN);
	array_each (per_s, sampled->class_per_s)
		check_equal("class", *per_s, UNKNOWN);
}

static void the_members_of_a_set_are_added(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = rig_add(rig, &irdma_iwarp, 1);

	rig_counter(port, "ip4OutOctets")->per_s = 1e9;
	rig_counter(port, "ip6OutOctets")->per_s = 2e9;
	rig_counter(port, "ip4OutMcastOctets")->per_s = 5e8;
	rig_run(rig, 1);
	check_equal("both", tx_gbps(rig, port), 24);
	rig_counter(port, "ip6OutOctets")->failing = true;
	rig_run(rig, 1);
	check_equal("one of two", tx_gbps(rig, port), UNKNOWN);
}

static void another_set_stands_in_for_one_that_fails(void **state)
{
	struct rig *rig = *state;
	struct port_spec spec = mlx5_roce;
	struct rig_port *port;

	spec.optional = true;
	port = rig_add_busy(rig, &spec, 1);
	rig_counter(port, "rdma_tx_bytes")->value = 7000000000000;
	rig_run(rig, 2);
	rig_counter(port, "port_xmit_data")->failing = true;
	rig_run(rig, 4);
	for (int i = 0; i < 6; i++) {
		rig_counter(port, "port_xmit_data")->failing = i < 3;
		rig_step(rig);
		check_equal("rate", tx_gbps(rig, port), 320);
	}
}

static void one_failed_read_is_bridged_though_there_is_another_set(void **state)
{
	struct rig *rig = *state;
	struct port_spec spec = mlx5_roce;
	struct rig_port *port;

	spec.optional = true;
	port = rig_add_busy(rig, &spec, 1);
	rig_run(rig, 2);
	rig_counter(port, "port_xmit_data")->failing = true;
	rig_step(rig);
	assert_false(rig_sampled(rig, port)->flows[FLOW_TX_BYTES].known);
	rig_counter(port, "port_xmit_data")->failing = false;
	rig_step(rig);
	assert_int_equal(rig_sampled(rig, port)->flows[FLOW_TX_BYTES].gaps, 0);
	check_equal("rise", (double)rig_sampled(rig, port)->flows[FLOW_TX_BYTES].rise, 4 * 40e9);
}

static void a_last_frame_that_missed_a_port_leaves_its_rise_inexact(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = rig_add_busy(rig, &mlx5_roce, 1);

	rig_run(rig, 2);
	rig->frame.time_ns += NS_PER_S;
	rig->frame.ports.items[0].reading_count = 0;
	rig->frame.last = true;
	rig_take(rig, &rig->frame);
	assert_int_equal(rig_sampled(rig, port)->flows[FLOW_TX_BYTES].gaps, 1);
}

static void another_bond_member_starts_its_statistics_afresh(void **state)
{
	struct model model = { 0 };
	static const char *const members[] = { "eth0", "eth0", "eth1", "eth1" };
	struct sample sample = { 0 };
	struct frame frame = { 0 };

	for (int i = 0; i < 4; i++) {
		struct entity *entity = entity_new(1, "mlx5_bond_0", 1);
		struct reading discards = { .value = i < 2 ? 10 : 90000,
					    .time_ns = (i + 1) * NS_PER_S,
					    .index = ATTR_COUNT };

		entity_set(entity, PORT_NETDEV, "bond0");
		entity_set(entity, PORT_BOND_MEMBER, members[i]);
		entity_add(entity, ORIGIN_ETHTOOL, "rx_discards_phy");
		entity = entity_seal(entity);
		frame_clear(&frame);
		frame.time_ns = discards.time_ns;
		assert_false(frame_add_port(&frame, entity, false) ||
			     frame_add_readings(&frame, &discards, 1) ||
			     model_step(&model, &frame, 0, &sample));
		check(sample.ports.items, "frame %d", i);
		assert_int_equal(sample.ports.items[0].class_rise[CLASS_DROPS], 0);
		entity_unref(entity);
	}
	sample_free(&sample);
	frame_free(&frame);
	model_free(&model);
}

static void a_burst_does_not_make_a_rail_of_a_management_port(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port;

	rig_add_busy(rig, &mlx5_roce, 5);
	port = rig_add(rig, &mlx5_roce, 1);
	port->attrs[ATTR_LINK_MBPS] = 100000;
	for (int i = 0; i < 3; i++) {
		rig_set_traffic(port, i == 1 ? 20 : 0);
		rig_run(rig, i == 1 ? 3 : 20);
	}
	rig_check_quiet(rig, NULL, "a burst");
	rig_set_traffic(port, 20);
	rig_run(rig, 20);
	assert_int_equal(rig_finding(rig, port, FINDING_LINK_DEGRADED)->severity, SEVERITY_WARNING);
}

static void frozen_fresh_counters_give_way_to_stepped_ones(void **state)
{
	static const struct {
		const char *label;
		double interval_s, working_s;
	} cases[] = { { "always 0", 0.2, 0 },
		      { "frozen at 200 ms", 0.2, 5 },
		      { "frozen at 1 s", 1, 5 } };
	struct rig *rig = *state;

	array_each (c, cases) {
		struct rig_port *port;

		rig_reset(rig);
		rig->interval_ns = ns_of(c->interval_s);
		port = rig_add_busy(rig, &bnxt_re, 1);
		rig_counter(port, "tx_bytes")->stepped = true;
		rig_run(rig, c->working_s);
		rig_counter(port, "tx_roce_only_bytes")->per_s = 0;
		rig_run(rig, 3);
		for (int i = 0; i < 20; i++) {
			rig_step(rig);
			check_equal(c->label, tx_gbps(rig, port), 320);
		}
	}
}

static void a_pause_in_traffic_is_not_taken_for_a_freeze(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = rig_add(rig, &bnxt_re, 1);

	rig->interval_ns = 200 * NS_PER_MS;
	rig_counter(port, "tx_bytes")->stepped = true;
	rig_step(rig);
	for (int i = 0; i < 100; i++) {
		double expected = i % 23 < 4 ? 320 : 0;

		rig_set_traffic(port, expected);
		rig_step(rig);
		check_equal("rate", tx_gbps(rig, port), expected);
	}
}

static void netdev_bytes_are_labelled_and_doubted(void **state)
{
	const struct port_spec rxe = { .variant = "rxe",
				       .without = "_bytes",
				       .netdev = NAMES("tx_bytes", "rx_bytes") };
	struct rig *rig = *state;
	struct rig_port *port = rig_add_busy(rig, &rxe, 1);

	rig_run(rig, 1);
	assert_int_equal(rig_sampled(rig, port)->bytes_source, BYTES_NETDEV);
	check_equal("over the netdev", tx_gbps(rig, port), 320);
	rig_counter(port, "tx_bytes")->per_s = 100;
	rig_run(rig, 1);
	check_equal("to its own address", tx_gbps(rig, port), UNKNOWN);
}

static void a_class_sums_events_without_repeats_or_ticks(void **state)
{
	static const struct {
		const char *key;
		double per_s;
	} rates[] = { { "packet_seq_err", 30 },	  { "out_of_sequence", 12 },
		      { "req_cqe_error", 107 },	  { "req_cqe_flush_error", 100 },
		      { "port_xmit_wait", 5000 }, { "symbol_error", 2 } };
	static const double expected[CLASS_COUNT] = {
		[CLASS_RETRANSMITS] = 42, [CLASS_LINK_ERRORS] = 2, [CLASS_APP_ERRORS] = 7
	};
	struct rig *rig = *state;
	struct rig_port *port = rig_add(rig, &mlx5_ib, 1);

	array_each (rate, rates)
		rig_counter(port, rate->key)->per_s = rate->per_s;
	rig_step(rig);
	for (int second = 0; second < 10; second++) {
		rig_step(rig);
		for (int i = 0; i < CLASS_COUNT; i++)
			check_equal(class_names[i], rig_sampled(rig, port)->class_per_s[i],
				    expected[i]);
		check_equal("wait", rig_sampled(rig, port)->xmit_wait_per_s, 5000);
	}
}

static void a_class_of_false_zeros_is_unknown(void **state)
{
	const struct port_spec mlx4_roce = { .driver = "mlx4_core",
					     .layer = "Ethernet",
					     .pma = PMA_BASIC };
	struct rig *rig = *state;
	struct rig_port *port = rig_add(rig, &mlx4_roce, 1);

	rig_run(rig, 5);
	check_equal("traffic", tx_gbps(rig, port), 0);
	array_each (per_s, rig_sampled(rig, port)->class_per_s)
		check_equal("class", *per_s, UNKNOWN);
}

static void totals_skip_sub_devices_and_admit_gaps(void **state)
{
	const struct port_spec plane = { .pma = PMA_EXTENDED, .parent = "hca0" };
	const struct port_spec netdev = { .netdev = NAMES("tx_bytes", "rx_bytes"),
					  .kind = KIND_NETDEV };
	struct rig *rig = *state;
	struct rig_port *port = rig_add_busy(rig, &mlx5_ib, 2);
	struct totals totals;

	rig_add_busy(rig, &plane, 1);
	rig_run(rig, 1);
	totals = sample_totals(&rig->sample);
	check_equal("sum", gbps(totals.per_s[FLOW_RX_BYTES]), 640);
	check_equal("links", totals.link_gbps, 800);
	assert_false(totals.partial[FLOW_RX_BYTES]);
	check_equal("no netdev", sample_net_gbps(&rig->sample, FLOW_TX_BYTES), UNKNOWN);

	port->stale = true;
	rig_run(rig, 1);
	totals = sample_totals(&rig->sample);
	check_equal("sum", gbps(totals.per_s[FLOW_RX_BYTES]), 320);
	assert_true(totals.partial[FLOW_RX_BYTES]);

	/* A netdev is no port. */
	port = rig_add(rig, &netdev, 1);
	rig_set_traffic(port, 8);
	rig_run(rig, 2);
	assert_int_equal(rig->sample.ports.count, 3);
	check_equal("netdev", sample_net_gbps(&rig->sample, FLOW_TX_BYTES), 8);
}

static void a_pause_that_ice_counts_for_each_priority_is_one_event(void **state)
{
	struct port_spec ice = irdma_iwarp;
	struct rig *rig = *state;
	struct rig_port *port;
	uint64_t before;

	ice.ethtool =
		NAMES("rx_priority_0_xoff.nic", "rx_priority_1_xoff.nic", "rx_priority_2_xoff.nic",
		      "tx_priority_0_xoff.nic", "tx_priority_1_xoff.nic", "link_xoff_rx.nic",
		      "eth1/rx_priority_0_xoff.nic", "eth1/rx_priority_1_xoff.nic");
	rig->eager = true;
	port = rig_add(rig, &ice, 1);
	for (int i = 0; ice.ethtool[i]; i++)
		rig_counter(port, ice.ethtool[i])->per_s =
			(double[]){ 3, 1000, 1000, 200, 200, 30, 4, 4 }[i];
	rig_run(rig, 2);
	before = rig_sampled(rig, port)->class_rise[CLASS_CONGESTION];
	rig_step(rig);
	check_equal("rate", rig_sampled(rig, port)->class_per_s[CLASS_CONGESTION], 1234);
	assert_int_equal(rig_sampled(rig, port)->class_rise[CLASS_CONGESTION] - before, 1234);
}

static void ionic_has_pauses_discards_and_crc_errors(void **state)
{
	const struct port_spec ionic = {
		.variant = "ionic",
		.layer = "Ethernet",
		.ethtool = NAMES("frames_rx_pause", "frames_tx_pause", "frames_rx_pripause",
				 "frames_tx_pripause", "frames_rx_dropped", "frames_rx_bad_fcs",
				 "rx_pripause_3_1us_count", "tx_pripause_3_1us_count",
				 "rx_pause_1us_count"),
	};
	struct rig *rig = *state;
	struct rig_port *port = rig_add(rig, &ionic, 1);

	rig->eager = true;
	for (int i = 0; ionic.ethtool[i]; i++)
		rig_counter(port, ionic.ethtool[i])->per_s =
			(double[]){ 1, 2, 4, 8, 16, 32, 400000, 64, 128 }[i];
	rig_run(rig, 3);
	check_equal("pauses", rig_sampled(rig, port)->class_per_s[CLASS_CONGESTION], 15);
	check_equal("discards", rig_sampled(rig, port)->class_per_s[CLASS_DROPS], 16);
	check_equal("CRC errors", rig_sampled(rig, port)->class_per_s[CLASS_LINK_ERRORS], 32);
	check_equal("paused", rig_finding(rig, port, FINDING_CONGESTION)->evidence[0], 0.4);
}

static void a_class_is_unknown_while_the_rate_of_its_rising_member_is(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = rig_add(rig, &bnxt_re, 1);

	rig->eager = true;
	rig_run(rig, 3);
	rig_counter(port, "rx_roce_discards")->value += 5000;
	rig->interval_ns = ns_of(1.3);
	rig_step(rig);
	check_equal("drops", rig_sampled(rig, port)->class_per_s[CLASS_DROPS], UNKNOWN);
	check_equal("retransmits", rig_sampled(rig, port)->class_per_s[CLASS_RETRANSMITS], 0);
}

static void efas_stated_speed_is_unknown_once_its_traffic_has_disproved_it(void **state)
{
	struct rig *rig = *state;
	struct rig_port *ports = rig_add(rig, &efa, 3);

	ports[0].attrs[ATTR_LINK_MBPS] = ports[1].attrs[ATTR_LINK_MBPS] = 100000;
	rig_set_traffic(&ports[0], 190);
	rig_set_traffic(&ports[1], 100);
	rig_set_traffic(&ports[2], 390);
	rig_run(rig, 1);
	check_equal("its traffic", tx_gbps(rig, &ports[0]), 190);
	check_equal("too fast for it", port_link_gbps(rig_sampled(rig, &ports[0])), UNKNOWN);
	rig_set_traffic(&ports[0], 0);
	rig_run(rig, 20);
	check_equal("idle again", port_link_gbps(rig_sampled(rig, &ports[0])), UNKNOWN);
	check_equal("a full link", port_link_gbps(rig_sampled(rig, &ports[1])), 100);
	check_equal("a true speed", port_link_gbps(rig_sampled(rig, &ports[2])), 400);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_baseline_has_totals_but_no_rates),
		rig_test(the_members_of_a_set_are_added),
		rig_test(another_set_stands_in_for_one_that_fails),
		rig_test(one_failed_read_is_bridged_though_there_is_another_set),
		rig_test(a_last_frame_that_missed_a_port_leaves_its_rise_inexact),
		cmocka_unit_test(another_bond_member_starts_its_statistics_afresh),
		rig_test(a_burst_does_not_make_a_rail_of_a_management_port),
		rig_test(frozen_fresh_counters_give_way_to_stepped_ones),
		rig_test(a_pause_in_traffic_is_not_taken_for_a_freeze),
		rig_test(netdev_bytes_are_labelled_and_doubted),
		rig_test(a_class_sums_events_without_repeats_or_ticks),
		rig_test(a_class_of_false_zeros_is_unknown),
		rig_test(totals_skip_sub_devices_and_admit_gaps),
		rig_test(a_pause_that_ice_counts_for_each_priority_is_one_event),
		rig_test(ionic_has_pauses_discards_and_crc_errors),
		rig_test(a_class_is_unknown_while_the_rate_of_its_rising_member_is),
		rig_test(efas_stated_speed_is_unknown_once_its_traffic_has_disproved_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
