/* Each fault is found on its own port, stands without flicker, and clears. */
#include "rig.h"

#define RAILS 8

static const double intervals_s[] = { 0.1, 1, 5 };

/* Busy rails that have run soundly for a while. Returns one to break. */
static struct rig_port *start_job(struct rig *rig, const struct port_spec *spec, double interval_s)
{
	rig_reset(rig);
	rig->interval_ns = ns_of(interval_s);
	rig_add_busy(rig, spec, RAILS);
	rig_run(rig, 5);
	return &rig->ports[2];
}

static void check_seen(const char *label, const struct sighting *seen, enum severity now,
		       unsigned int changes)
{
	check(seen->now == now && seen->changes == changes, "%s: %s after %u changes", label,
	      severity_name(seen->now), seen->changes);
}

static void check_message(const struct rig *rig, const struct rig_port *port, enum finding_id id,
			  const char *part)
{
	const struct finding *finding = rig_finding(rig, port, id);
	struct sentence message = finding_message(finding);

	check(strstr(message.text, part), "\"%s\" in \"%s\"", part, message.text);
	check(strlen(finding_hint(finding)) > 10, "%s", message.text);
}

static void a_rising_counter_is_found_held_and_cleared(void **state)
{
	static const struct {
		const struct port_spec *spec;
		const char *key;
		double per_s;
		enum finding_id id;
		enum severity severity;
		const char *message;
	} cases[] = {
		{ &mlx5_ib, "symbol_error", 50, FINDING_LINK_ERRORS, SEVERITY_WARNING,
		  "symbol_error at 50/s" },
		{ &mlx5_ib, "packet_seq_err", 5e4, FINDING_RETRANSMITS, SEVERITY_WARNING,
		  "50.0k/s (0.5% of packets)" },
		{ &bnxt_re, "seq_err_naks_rcvd", 5e4, FINDING_RETRANSMITS, SEVERITY_WARNING,
		  "0.5% of packets" },
		{ &efa, "retrans_pkts", 7e6, FINDING_RETRANSMITS, SEVERITY_WARNING,
		  "70% of packets" },
		{ &mlx5_roce, "out_of_buffer", 3000, FINDING_DROPS, SEVERITY_WARNING, "3.00k/s" },
		{ &mlx5_ib, "req_transport_retries_exceeded", 1, FINDING_RETRIES_EXCEEDED,
		  SEVERITY_WARNING, "Retries ran out" },
		{ &mlx5_ib, "link_error_recovery", 1, FINDING_LINK_ERRORS, SEVERITY_WARNING,
		  "retrained" },
		{ &efa, "unresponsive_remote_events", 1, FINDING_PEER_UNRESPONSIVE,
		  SEVERITY_WARNING, "stopped answering" },
		{ &mlx5_ib, "req_rnr_retries_exceeded", 1, FINDING_RETRIES_EXCEEDED,
		  SEVERITY_WARNING, "retries ran out" },
		{ &mlx5_ib, "req_cqe_error", 200, FINDING_APP_ERRORS, SEVERITY_WARNING, "200/s" },
		{ &bnxt_re, "res_rx_pci_err", 1, FINDING_APP_ERRORS, SEVERITY_WARNING,
		  "bus failed" },
		{ &mlx5_roce, "rp_cnp_handled", 2e4, FINDING_CONGESTION, SEVERITY_INFO, "20.0k/s" },
	};
	struct rig *rig = *state;

	array_each (c, cases) {
		array_each (interval_s, intervals_s) {
			struct rig_port *port = start_job(rig, c->spec, *interval_s);
			const struct sighting *seen = &port->findings[c->id];
			int64_t onset_ns = rig->frame.wall_ns, since_ns;
			unsigned int changes;

			rig_counter(port, c->key)->per_s = c->per_s;
			rig_run(rig, 10);
			check(seen->now == c->severity, "%s at %g s", c->key, *interval_s);
			changes = seen->changes;
			since_ns = rig_finding(rig, port, c->id)->since_wall_ns;
			assert_in_range(since_ns, onset_ns, rig->frame.wall_ns);

			rig_run(rig, 25);
			check_seen(c->key, seen, c->severity, changes);
			check_message(rig, port, c->id, c->message);
			assert_int_equal(rig_finding(rig, port, c->id)->since_wall_ns, since_ns);
			assert_string_equal(finding_counter(rig_finding(rig, port, c->id))->key,
					    c->key);

			rig_counter(port, c->key)->per_s = 0;
			rig_run(rig, 30);
			check(seen->now == SEVERITY_NONE, "%s at %g s", c->key, *interval_s);
			rig_check_quiet(rig, port, c->key);
		}
	}
}

static const struct level_case {
	enum attr attr;
	int value;
	enum finding_id id;
	enum severity severity;
	const char *message;
} level_cases[] = {
	{ ATTR_STATE, STATE_DOWN, FINDING_LINK_DOWN, SEVERITY_FAULT, "now DOWN" },
	{ ATTR_STATE, 2, FINDING_LINK_DOWN, SEVERITY_FAULT, "now INIT" },
	{ ATTR_LINK_MBPS, 200000, FINDING_LINK_DEGRADED, SEVERITY_WARNING, "200 Gb/s" },
	{ ATTR_PCIE_LANES, 8, FINDING_PCIE_DEGRADED, SEVERITY_WARNING, "32 GT/s x8" },
	{ ATTR_PCIE_MTPS, 2500, FINDING_PCIE_DEGRADED, SEVERITY_WARNING, "2.5 GT/s x16" },
};

static void a_bad_link_is_found_held_and_cleared(void **state)
{
	struct rig *rig = *state;

	array_each (c, level_cases) {
		array_each (interval_s, intervals_s) {
			struct rig_port *port = start_job(rig, &mlx5_ib, *interval_s);
			int sound = port->attrs[c->attr];

			port->attrs[c->attr] = c->value;
			rig_run(rig, 2);
			check_seen(c->message, &port->findings[c->id], c->severity, 1);
			rig_run(rig, 30);
			check_message(rig, port, c->id, c->message);
			port->attrs[c->attr] = sound;
			rig_run(rig, 15);
			check_seen(c->message, &port->findings[c->id], SEVERITY_NONE, 2);
			rig_check_quiet(rig, port, c->message);
		}
	}
}

static void one_failed_read_of_the_link_does_not_clear_its_finding(void **state)
{
	struct rig *rig = *state;

	array_each (c, level_cases) {
		struct rig_port *port = start_job(rig, &mlx5_ib, 1);

		for (int i = 0; i < 3; i++) {
			port->attrs[c->attr] = i == 1 ? ATTR_UNKNOWN : c->value;
			rig_run(rig, seconds(PERIOD_SLOW));
		}
		check_seen(c->message, &port->findings[c->id], c->severity, 1);
	}
}

static void a_rate_that_hovers_at_the_threshold_does_not_flicker(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = start_job(rig, &mlx5_ib, 1);

	for (int i = 0; i < 6; i++) {
		rig_counter(port, "out_of_buffer")->per_s =
			rules[RULE_DROPS].per_s * (i % 2 ? 0.8 : 1.2);
		rig_run(rig, 20);
	}
	check_seen("drops", &port->findings[FINDING_DROPS], SEVERITY_WARNING, 1);
}

static void a_link_that_was_slow_from_the_start_is_found(void **state)
{
	static const double loads_gbps[] = { 0, 150 };
	struct rig *rig = *state;

	array_each (load_gbps, loads_gbps) {
		struct rig_port *port;

		rig_reset(rig);
		port = rig_add(rig, &mlx5_ib, 4);
		for (int i = 0; i < 4; i++)
			rig_set_traffic(&port[i], *load_gbps);
		port->attrs[ATTR_LINK_MBPS] = 200000;
		port->attrs[ATTR_LANES] = 2;
		rig_run(rig, 10);
		check_seen("slow", &port->findings[FINDING_LINK_DEGRADED], SEVERITY_WARNING, 1);
		check_message(rig, port, FINDING_LINK_DEGRADED,
			      "200 Gb/s, and its peer ports at 400. It is on 2 lanes");
		rig_check_quiet(rig, port, "slow");
	}
}

/* An outage that the state shows, that link_downed counts, or both. */
static void interrupt_link(struct rig *rig, struct rig_port *port, bool shown, bool counted)
{
	rig_counter(port, "link_downed")->value += counted;
	port->attrs[ATTR_STATE] = shown ? STATE_DOWN : STATE_ACTIVE;
	rig_run(rig, 2);
	port->attrs[ATTR_STATE] = STATE_ACTIVE;
	rig_run(rig, 3);
}

static void one_outage_is_a_fault_and_two_are_a_flap(void **state)
{
	static const struct {
		const char *label;
		bool shown, counted;
	} cases[] = { { "state", true, false },
		      { "counter", false, true },
		      { "both", true, true } };
	struct rig *rig = *state;

	array_each (c, cases) {
		struct rig_port *port = start_job(rig, &mlx5_ib, 1);

		interrupt_link(rig, port, c->shown, c->counted);
		check_seen(c->label, &port->findings[FINDING_LINK_DOWN], SEVERITY_FAULT, 1);
		rig_run(rig, 20);
		check_seen(c->label, &port->findings[FINDING_LINK_FLAP], SEVERITY_NONE, 0);
		interrupt_link(rig, port, c->shown, c->counted);
		check_message(rig, port, FINDING_LINK_FLAP, "2 times");
		rig_run(rig, 70);
		check_seen(c->label, &port->findings[FINDING_LINK_FLAP], SEVERITY_NONE, 2);
		rig_check_quiet(rig, port, c->label);
	}
}

/* Losing the subnet manager changes the state, and link_downed does not count it. */
static void an_uncounted_outage_does_not_hide_a_later_short_one(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = start_job(rig, &mlx5_ib, 1);

	interrupt_link(rig, port, true, false);
	rig_run(rig, 120);
	interrupt_link(rig, port, false, true);
	check_seen("short outage", &port->findings[FINDING_LINK_DOWN], SEVERITY_FAULT, 3);
}

static void an_idle_rail_is_found_held_and_cleared(void **state)
{
	static const struct port_spec hns = { .variant = "hns", .layer = "Ethernet" };
	static const struct port_spec *const specs[] = { &mlx5_ib, &efa, &hns };
	struct rig *rig = *state;

	array_each (spec, specs) {
		struct rig_port *port = start_job(rig, *spec, 1);

		rig_set_traffic(port, 0.001);
		rig_run(rig, 10);
		check_message(rig, port, FINDING_IDLE_RAIL, "7 of 7");

		/* The job computes between its bursts. */
		for (int second = 0; second < 30; second++) {
			for (struct rig_port *other = rig->ports; other < rig->ports + RAILS;
			     other++)
				rig_set_traffic(other, other != port && second % 3 == 2 ? 320 : 0);
			rig_step(rig);
		}
		check_seen((*spec)->variant, &port->findings[FINDING_IDLE_RAIL], SEVERITY_WARNING,
			   1);
		rig_set_traffic(port, 320);
		rig_run(rig, 10);
		check_seen((*spec)->variant, &port->findings[FINDING_IDLE_RAIL], SEVERITY_NONE, 2);
		rig_check_quiet(rig, port, (*spec)->variant);
	}
}

static void set_unreadable(struct rig_port *port, bool stuck, bool failing)
{
	port->stale = stuck;
	array_each (counter, port->counters)
		counter->failing = failing;
}

static void an_unreadable_port_is_found_and_is_no_idle_rail(void **state)
{
	struct rig *rig = *state;

	for (int stuck = 0; stuck < 2; stuck++) {
		struct rig_port *port = start_job(rig, &mlx5_ib, 1);

		set_unreadable(port, stuck, !stuck);
		rig_run(rig, 10);
		check_message(rig, port, FINDING_UNREADABLE,
			      stuck ? "has not answered" : "cannot be read");
		set_unreadable(port, false, false);
		rig_run(rig, 10);
		check_seen("unreadable", &port->findings[FINDING_UNREADABLE], SEVERITY_NONE, 2);
		check_seen("idle", &port->findings[FINDING_IDLE_RAIL], SEVERITY_NONE, 0);
		rig_check_quiet(rig, port, "unreadable");
	}
}

static void a_single_sample_reports_what_was_wrong_from_the_start(void **state)
{
	struct rig *rig = *state;
	struct rig_port *ports = rig_add(rig, &mlx5_ib, 4);

	set_unreadable(&ports[0], true, false);
	ports[1].attrs[ATTR_LINK_MBPS] = 200000;
	rig_counter(&ports[2], "symbol_error")->per_s = 50;
	rig_step(rig);
	rig->last = true;
	rig_step(rig);
	assert_int_equal(ports[0].findings[FINDING_UNREADABLE].now, SEVERITY_WARNING);
	assert_int_equal(ports[1].findings[FINDING_LINK_DEGRADED].now, SEVERITY_WARNING);
	assert_int_equal(ports[2].findings[FINDING_LINK_ERRORS].now, SEVERITY_WARNING);
	assert_int_equal(rig_sampled(rig, &ports[3])->findings.count, 0);
}

static void saturated_and_hidden_counters_are_explained(void **state)
{
	const struct port_spec contained = { .variant = "mlx5-ib",
					     .layer = "InfiniBand",
					     .flags = PORT_HAS_NO_FOLDERS };
	struct rig *rig = *state;
	struct rig_port *full = rig_add(rig, &mlx5_ib, 1), *hidden = rig_add(rig, &contained, 1);

	rig_counter(full, "symbol_error")->value = 65535;
	rig_counter(full, "port_rcv_errors")->value = 65535;
	rig_run(rig, 10);
	check_message(rig, full, FINDING_COUNTER_SATURATED,
		      "symbol_error is stuck at its maximum of 65535");
	check_message(rig, full, FINDING_COUNTER_SATURATED, "Also stuck: port_rcv_errors");
	assert_non_null(
		strstr(finding_hint(rig_finding(rig, hidden, FINDING_COUNTERS_HIDDEN)), "--sysfs"));
	rig_check_quiet(rig, NULL, "explained");
}

static void a_missed_expectation_is_a_fault(void **state)
{
	struct rig *rig = *state;
	struct rig_port *ports = rig_add(rig, &mlx5_ib, 3);

	rig->expect = (struct expectations){ .ports = 3, .gbps = 400 };
	ports[0].attrs[ATTR_STATE] = STATE_DOWN;
	ports[0].attrs[ATTR_PHYS_STATE] = 2; /* Polling */
	ports[0].attrs[ATTR_LINK_MBPS] = 10000;
	ports[1].attrs[ATTR_LINK_MBPS] = 200000;
	rig_run(rig, 10);
	check_seen("missing", &rig->host_findings[FINDING_PORTS_MISSING], SEVERITY_FAULT, 1);
	check_seen("slow", &ports[1].findings[FINDING_LINK_DEGRADED], SEVERITY_FAULT, 1);
	check_message(rig, &ports[1], FINDING_LINK_DEGRADED, "200 Gb/s, and 400 are expected");
	assert_int_equal(rig->sample.findings.count, 2);

	ports[0].attrs[ATTR_STATE] = STATE_ACTIVE;
	ports[0].attrs[ATTR_LINK_MBPS] = ports[1].attrs[ATTR_LINK_MBPS] = 400000;
	rig_run(rig, 10);
	assert_int_equal(sample_severity(&rig->sample), SEVERITY_NONE);
	ports[2].absent = true;
	rig_run(rig, 1);
	assert_int_equal(rig->host_findings[FINDING_PORTS_MISSING].now, SEVERITY_FAULT);
}

static void a_slow_steady_flow_of_symbol_errors_is_a_warning(void **state)
{
	static const struct {
		double per_hour, within_s;
		enum severity worst;
	} cases[] = { { 10800, 10, SEVERITY_WARNING },
		      { 3600, 10, SEVERITY_WARNING },
		      { 360, 180, SEVERITY_WARNING },
		      { 100, 7200, SEVERITY_INFO },
		      { 10, 7200, SEVERITY_INFO } };
	struct rig *rig = *state;

	array_each (c, cases) {
		struct rig_port *port;

		rig_reset(rig);
		port = rig_add_busy(rig, &mlx5_ib, 1);
		rig_counter(port, "symbol_error")->per_s = c->per_hour / 3600;
		rig_run(rig, c->within_s - 1);
		rig->last = true;
		rig_step(rig);
		check(port->findings[FINDING_LINK_ERRORS].worst == c->worst, "%g an hour",
		      c->per_hour);
	}
}

static void a_steady_flow_does_not_flicker_and_a_burst_is_none(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = rig_add_busy(rig, &mlx5_ib, 2);
	unsigned int changes;

	rig_counter(port, "symbol_error")->per_s = 200 / 3600.0;
	rig_run(rig, 600);
	check_message(rig, port, FINDING_LINK_ERRORS, " an hour");
	changes = port->findings[FINDING_LINK_ERRORS].changes;
	rig_counter(&port[1], "symbol_error")->value += 12;
	rig_run(rig, 600);
	check_seen("steady", &port->findings[FINDING_LINK_ERRORS], SEVERITY_WARNING, changes);
	assert_int_equal(port[1].findings[FINDING_LINK_ERRORS].worst, SEVERITY_INFO);
}

static void retries_that_ran_out_are_a_fault_only_beside_a_bad_link(void **state)
{
	static const struct {
		const char *retries, *symptom;
		enum severity worst;
	} cases[] = {
		{ "req_transport_retries_exceeded", "packet_seq_err", SEVERITY_WARNING },
		{ "req_transport_retries_exceeded", "link_error_recovery", SEVERITY_FAULT },
		{ "req_transport_retries_exceeded", "link_downed", SEVERITY_FAULT },
		{ "req_transport_retries_exceeded", "port_rcv_remote_physical_errors",
		  SEVERITY_WARNING },
		{ "req_rnr_retries_exceeded", "link_error_recovery", SEVERITY_WARNING },
	};
	struct rig *rig = *state;

	array_each (c, cases) {
		struct rig_port *port = start_job(rig, &mlx5_ib, 1);

		rig_counter(port, c->retries)->value++;
		rig_counter(port, c->symptom)->value += 100;
		rig_run(rig, 40);
		check(port->findings[FINDING_RETRIES_EXCEEDED].worst == c->worst, "%s", c->symptom);
		assert_int_equal(port->findings[FINDING_RETRIES_EXCEEDED].now, SEVERITY_NONE);
	}
}

static void failed_requests_after_timeouts_are_retries_on_an_old_driver(void **state)
{
	static const struct {
		uint64_t timeouts, failed, flushed;
		enum severity worst;
	} cases[] = { { 14, 2, 0, SEVERITY_WARNING },
		      { 8, 301, 300, SEVERITY_WARNING },
		      { 14, 300, 300, SEVERITY_NONE },
		      { 0, 2, 0, SEVERITY_NONE },
		      { 14, 0, 0, SEVERITY_NONE } };
	const struct port_spec old = { .variant = "mlx5-roce",
				       .layer = "Ethernet",
				       .without = "retries_exceeded" };
	struct rig *rig = *state;

	array_each (c, cases) {
		struct rig_port *port = start_job(rig, &old, 1);

		rig_counter(port, "local_ack_timeout_err")->value += c->timeouts;
		rig_run(rig, 3);
		rig_counter(port, "req_cqe_error")->value += c->failed;
		rig_counter(port, "req_cqe_flush_error")->value += c->flushed;
		rig_run(rig, 3);
		check(port->findings[FINDING_RETRIES_EXCEEDED].worst == c->worst, "case %td",
		      c - cases);
	}
}

static void a_rail_that_vanished_is_missed_until_it_is_back(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = start_job(rig, &mlx5_ib, 1);

	port->absent = true;
	rig_run(rig, 300);
	check_seen("gone", &rig->host_findings[FINDING_PORTS_MISSING], SEVERITY_WARNING, 1);
	assert_string_equal(rig->sample.host_findings.items->names, "hca2/1");
	port->absent = false;
	rig_run(rig, 12);
	check_seen("back", &rig->host_findings[FINDING_PORTS_MISSING], SEVERITY_NONE, 2);
}

static void a_held_finding_says_when_it_was_last_seen(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = start_job(rig, &mlx5_roce, 1);
	const struct finding *finding;
	int64_t seen_ns;

	rig_counter(port, "out_of_buffer")->per_s = 3000;
	rig_run(rig, 5);
	finding = rig_finding(rig, port, FINDING_DROPS);
	assert_int_equal(finding->held_ns, 0);
	check_equal("evidence", finding->evidence[0], 3000);
	assert_null(strstr(finding_message(finding).text, "Last seen"));
	seen_ns = rig->frame.wall_ns;
	rig_counter(port, "out_of_buffer")->per_s = 0;
	rig_run(rig, 4);
	check_equal("column", rig_sampled(rig, port)->class_per_s[CLASS_DROPS], 0);
	assert_int_equal(rig_finding(rig, port, FINDING_DROPS)->seen_wall_ns, seen_ns);
	check_message(rig, port, FINDING_DROPS, "Last seen 4s ago: ");
}

static void the_worst_finding_comes_first_and_survives_a_rename(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = start_job(rig, &mlx5_roce, 1);
	const struct finding *findings;
	uint32_t id = port->entity->device_id;

	rig_counter(port, "np_cnp_sent")->per_s = rig_counter(port, "out_of_buffer")->per_s = 5000;
	rig_counter(port, "req_transport_retries_exceeded")->value++;
	rig_run(rig, 3);
	entity_unref(port->entity);
	port->entity = spec_describe(&mlx5_roce, id, "renamed");
	rig_step(rig);
	assert_int_equal(rig->sample.events.count, 1);
	assert_string_equal(rig->sample.events.items[0].message.text, "The port is now renamed/1");
	assert_int_equal(rig_sampled(rig, port)->findings.count, 3);
	findings = rig_sampled(rig, port)->findings.items;
	assert_string_equal(finding_name(&findings[0]), "retries_exceeded");
	assert_string_equal(finding_name(&findings[1]), "drops");
	assert_string_equal(finding_name(&findings[2]), "congestion");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_rising_counter_is_found_held_and_cleared),
		rig_test(a_bad_link_is_found_held_and_cleared),
		rig_test(one_failed_read_of_the_link_does_not_clear_its_finding),
		rig_test(a_rate_that_hovers_at_the_threshold_does_not_flicker),
		rig_test(a_link_that_was_slow_from_the_start_is_found),
		rig_test(one_outage_is_a_fault_and_two_are_a_flap),
		rig_test(an_uncounted_outage_does_not_hide_a_later_short_one),
		rig_test(an_idle_rail_is_found_held_and_cleared),
		rig_test(an_unreadable_port_is_found_and_is_no_idle_rail),
		rig_test(a_single_sample_reports_what_was_wrong_from_the_start),
		rig_test(saturated_and_hidden_counters_are_explained),
		rig_test(a_missed_expectation_is_a_fault),
		rig_test(a_slow_steady_flow_of_symbol_errors_is_a_warning),
		rig_test(a_steady_flow_does_not_flicker_and_a_burst_is_none),
		rig_test(retries_that_ran_out_are_a_fault_only_beside_a_bad_link),
		rig_test(failed_requests_after_timeouts_are_retries_on_an_old_driver),
		rig_test(a_rail_that_vanished_is_missed_until_it_is_back),
		rig_test(a_held_finding_says_when_it_was_last_seen),
		rig_test(the_worst_finding_comes_first_and_survives_a_rename),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
