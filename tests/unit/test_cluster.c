/* What the cluster stage remembers between samples, over reconnects, and across hosts. */
#include "reports/command_report.h"
#include "site.h"

static const struct entity_sample *port_at(const struct cluster_state *state, size_t host,
					   size_t row)
{
	check(host < state->hosts.count && row < state->hosts.items[host].sample.ports.count,
	      "row");
	return &state->hosts.items[host].sample.ports.items[row];
}

static const struct port_history *history_at_row(const struct cluster_state *state, size_t row)
{
	return host_state_history(state->hosts.items, port_at(state, 0, row));
}

static double sent_since_mark(const struct cluster_state *state)
{
	return port_history_flow_rise(history_at_row(state, 0), port_at(state, 0, 0),
				      FLOW_TX_BYTES);
}

/* The log from its start, as words like "raised:link_down@h1". */
static void check_log(const struct cluster_state *state, const char *expected)
{
	struct buffer words = { 0 };

	for (size_t age = state->log.count; age--;) {
		const struct event *event = cluster_state_event(state, age);

		buffer_printf(&words, "%s:%s@%s%s", change_name(event->change),
			      finding_name(&event->finding), event->host_name, age ? " " : "");
	}
	assert_string_equal(buffer_string(&words), expected);
	buffer_free(&words);
}

static void totals_count_from_the_mark_unless_a_reset_intervenes(void **state)
{
	struct site *site = *state;
	struct rig_port *port;
	uint32_t drops;

	site_add(site, 1, 1);
	port = site->hosts[0]->ports;
	drops = counter_index(port->entity, "out_of_buffer");
	port->counters[drops].per_s = 3;
	site_run(site, 6);
	check_equal("since the start", sent_since_mark(&site->state), 200e9);
	assert_int_equal(cluster_mark(site->cluster, site->hosts[0]->frame.wall_ns), 0);
	site_run(site, 2);
	check_equal("since the mark", sent_since_mark(&site->state), 80e9);
	assert_int_equal(port_history_counter_rise(history_at_row(&site->state, 0),
						   port_at(&site->state, 0, 0), drops),
			 6);
	rig_counter(port, "port_xmit_data")->value = 0;
	site_run(site, 2);
	check_equal("over a reset", sent_since_mark(&site->state), UNKNOWN);
}

static void a_ports_past_follows_it_to_another_row(void **state)
{
	struct site *site = *state;
	struct entity_sample mean;
	struct rig_port *ports;

	site_add(site, 1, 2);
	ports = site->hosts[0]->ports;
	rig_set_traffic(&ports[1], 0);
	site_run(site, 5);
	ports[0].absent = true;
	rig_set_traffic(&ports[1], 100);
	site_run(site, 1);
	mean = port_history_mean(history_at_row(&site->state, 0), port_at(&site->state, 0, 0), 10);
	check_near("mean", gbps(mean.flows[FLOW_TX_BYTES].per_s), 20, 1e-3);
}

static void a_handle_is_used_again_without_its_past(void **state)
{
	struct site *site = *state;
	struct entity_sample before;

	site_add(site, 1, 1);
	site_run(site, 5);
	before = *port_at(&site->state, 0, 0);
	site->hosts[0]->ports->absent = true;
	site_run(site, 1);
	rig_add(site->hosts[0], &mlx5_ib, 1);
	site_run(site, 3);
	assert_int_equal(port_at(&site->state, 0, 0)->handle, before.handle);
	assert_int_not_equal(port_at(&site->state, 0, 0)->serial, before.serial);
	check_equal("peak", history_peak(&history_at_row(&site->state, 0)->bytes, 0, 60 * NS_PER_S),
		    0);
}

static void a_snapshot_stands_still(void **state)
{
	struct site *site = *state;
	struct cluster_state paused = { 0 };

	site_add(site, 1, 1);
	site_run(site, 3);
	assert_int_equal(cluster_snapshot(site->cluster, &paused, 0, 0), 0);
	rig_set_traffic(site->hosts[0]->ports, 8);
	site_run(site, 3);
	check_equal("total", sent_since_mark(&paused), 80e9);
	check_near("history",
		   history_at(&history_at_row(&paused, 0)->bytes, HISTORY_LEVELS - 1, 0)->mean[0],
		   40e9, 1e-3);
	cluster_state_free(&paused);
}

static void the_log_keeps_the_newest_events(void **state)
{
	struct rig *rig = *state;
	struct rig_port *port = rig_add(rig, &(struct port_spec){ .flags = PORT_IS_VIRTUAL }, 1);
	struct cluster_state kept = { 0 };

	for (int i = 0; i < LOG_MOST_EVENTS + 10; i++) {
		port->absent = i % 2;
		rig_step(rig);
	}
	assert_int_equal(cluster_snapshot(rig->cluster, &kept, NO_HOST, 0), 0);
	assert_int_equal(kept.log.count, LOG_MOST_EVENTS);
	assert_string_equal(finding_name(&cluster_state_event(&kept, 0)->finding), "port_removed");
	for (int age = 1; age < LOG_MOST_EVENTS; age++)
		assert_in_range(cluster_state_event(&kept, age - 1)->wall_ns -
					cluster_state_event(&kept, age)->wall_ns,
				0, NS_PER_S);
	cluster_state_free(&kept);
}

static void a_reconnect_keeps_a_fault_a_mark_and_the_graphs(void **state)
{
	struct site *site = *state;
	struct rig_port *broken;
	int64_t since_ns;

	site_add(site, 1, 2);
	broken = &site->hosts[0]->ports[1];
	site_run(site, 3);
	broken->attrs[ATTR_STATE] = STATE_DOWN;
	site_run(site, 2);
	since_ns = port_at(&site->state, 0, 1)->findings.items->since_wall_ns;
	assert_int_equal(cluster_mark(site->cluster, site->hosts[0]->frame.wall_ns), 0);
	site->problems[0] = "the connection closed";
	site_run(site, 20);
	site->problems[0] = NULL;
	rig_set_traffic(site->hosts[0]->ports, 8);
	site_run(site, 10);
	assert_string_equal(finding_name(port_at(&site->state, 0, 1)->findings.items), "link_down");
	assert_int_equal(port_at(&site->state, 0, 1)->findings.items->since_wall_ns, since_ns);
	assert_non_null(history_at_row(&site->state, 0)->mark);
	check_near("peak", history_peak(&history_at_row(&site->state, 0)->bytes, 0, 60 * NS_PER_S),
		   40e9, 1e-3);
	broken->attrs[ATTR_STATE] = STATE_ACTIVE;
	site_run(site, 10);
	check_log(&site->state,
		  "noted:state_changed@h0 raised:link_down@h0 raised:unreachable@h0 "
		  "cleared:unreachable@h0 noted:state_changed@h0 cleared:link_down@h0");
}

static void a_link_that_broke_while_its_host_was_unread_is_found(void **state)
{
	struct site *site = *state;

	site_add(site, 1, 2);
	site_run(site, 3);
	site->problems[0] = "silent";
	site_run(site, 1);
	assert_false(check_has_failed(&site->verdict));
	site->hosts[0]->ports[1].attrs[ATTR_STATE] = STATE_DOWN;
	site->problems[0] = NULL;
	site_run(site, 2);
	assert_true(check_has_failed(&site->verdict));
	assert_non_null(
		strstr(site->verdict.faults.items[0].text, "fault on h0 hca1/1: link_down"));
}

static void a_mark_set_while_a_host_is_unread_counts_from_its_return(void **state)
{
	struct site *site = *state;

	site_add(site, 1, 1);
	site_run(site, 5);
	site->problems[0] = "silent";
	site_run(site, 2);
	assert_int_equal(site->verdict.absences, 1);
	assert_int_equal(cluster_mark(site->cluster, site->hosts[0]->frame.wall_ns), 0);
	site->problems[0] = NULL;
	site_run(site, 3);
	check_equal("since its return", sent_since_mark(&site->state), 80e9);
}

static void a_gap_is_no_time_in_which_a_driver_was_stuck_or_a_rail_slow(void **state)
{
	struct site *site = *state;

	site_add(site, 1, 2);
	rig_set_traffic(&site->hosts[0]->ports[1], 10);
	site_run(site, 12);
	site->hosts[0]->ports->stale = true;
	site_run(site, 1);
	site->problems[0] = "silent";
	site_run(site, 60);
	site->problems[0] = NULL;
	rig_set_traffic(&site->hosts[0]->ports[1], 320);
	site_run(site, 2);
	site->hosts[0]->ports->stale = false;
	site_run(site, 3);
	assert_false(check_has_failed(&site->verdict));
	check_equal("load", port_at(&site->state, 0, 1)->load_gbps, 640);
}

static void a_recording_of_another_time_clears_the_findings_before_it(void **state)
{
	struct rig *rig = *state;

	rig_add(rig, &mlx5_ib, 1);
	rig_run(rig, 2);
	rig->ports->attrs[ATTR_STATE] = STATE_DOWN;
	rig_run(rig, 2);
	rig->now_ns += 3600 * NS_PER_S;
	rig->ports->attrs[ATTR_STATE] = STATE_ACTIVE;
	rig->host.epoch++;
	rig_next_frame(rig);
	rig->frame.file++;
	rig_take(rig, &rig->frame);
	assert_int_equal(rig->sample.findings.count, 0);
	assert_int_equal(rig->sample.events.count, 1);
	assert_int_equal(rig->sample.events.items->change, CHANGE_CLEARED);
}

static void a_tick_is_one_sample_of_every_host_that_can_be_read(void **state)
{
	struct site *site = *state;
	uint64_t ticks;

	site_add(site, 3, 1);
	site_run(site, 2);
	ticks = site->state.hosts.items[2].sample.ticks;
	site->problems[1] = "silent";
	site_run(site, 5);
	assert_int_equal(site->state.hosts.items[2].sample.ticks, ticks + 5);
	assert_int_equal(site->state.hosts.items[0].sample.ticks, ticks + 4);
}

static void a_report_keeps_the_worst_of_the_hosts_findings(void **state)
{
	struct rig *rig = *state;
	struct rig_port *ports = rig_add(rig, &mlx5_ib, 2);
	struct report report = { 0 };

	rig->cluster = cluster_new(&(struct cluster_config){ .host_count = 0 });
	cluster_observe(rig->cluster, report_observer(&report));
	rig_run(rig, 2);
	rig_next_frame(rig);
	rig->frame.expect.ports = 3;
	rig_take(rig, &rig->frame);
	rig_run(rig, 30);
	ports[1].absent = true;
	rig_run(rig, 2);
	assert_int_equal(rig->host_findings[FINDING_PORTS_MISSING].now, SEVERITY_WARNING);
	assert_int_equal(finding_id(report.worst.items), FINDING_PORTS_MISSING);
	assert_int_equal(report.worst.items->severity, SEVERITY_FAULT);
	report_free(&report);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		site_test(totals_count_from_the_mark_unless_a_reset_intervenes),
		site_test(a_ports_past_follows_it_to_another_row),
		site_test(a_handle_is_used_again_without_its_past),
		site_test(a_snapshot_stands_still),
		rig_test(the_log_keeps_the_newest_events),
		site_test(a_reconnect_keeps_a_fault_a_mark_and_the_graphs),
		site_test(a_link_that_broke_while_its_host_was_unread_is_found),
		site_test(a_mark_set_while_a_host_is_unread_counts_from_its_return),
		site_test(a_gap_is_no_time_in_which_a_driver_was_stuck_or_a_rail_slow),
		rig_test(a_recording_of_another_time_clears_the_findings_before_it),
		site_test(a_tick_is_one_sample_of_every_host_that_can_be_read),
		rig_test(a_report_keeps_the_worst_of_the_hosts_findings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
