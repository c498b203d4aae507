/* The fabric's source on a simulated fabric and a simulated clock: what ibsim cannot show. */
#include "cable/far_port.h"
#include "check.h"
#include "cluster/cluster.h"
#include "fabric/fabric.h"
#include "fabric/simulation.h"
#include "health/rules.h"
#include "util/text.h"

#include <stdio.h>

#define LEAVES 12
#define HOSTS 32
#define SPINES 2
#define LEAF_PORTS 36
#define LINKED_PORTS (LEAVES * (HOSTS + 2 * SPINES))
#define REPLY_NS (50 * NS_PER_US)

/* It stands between the source and the simulation, counts what passes, and keeps the time. */
static struct world {
	struct mad_transport transport;
	struct clock clock;
	int64_t now_ns;
	struct simulation *simulation;
	struct simulated_node *leaves[LEAVES], *spines[SPINES];
	struct source *source;
	struct cluster *cluster;
	struct cluster_state state;

	uint8_t lost_port; /* every SMP about a port of this number is lost, unless it is 0 */
	bool loses_descriptions;

	size_t smps, pma_queries, to_lid[1024];
	size_t sent_this_second, most_a_second;
	int64_t second;
} world;

static int64_t world_now_ns(struct clock *clock)
{
	return world.now_ns;
}

static int spy_send(struct mad_transport *transport, const uint8_t mad[MAD_SIZE], uint16_t lid)
{
	size_t window = mad[1] == MAD_SMP ? MAD_SMP_WINDOW : MAD_PMA_WINDOW;

	check(mad[3] == 1, "the method is Get");
	check(mad[1] == MAD_SMP || !mad_number(mad + MAD_DATA_OFFSET + 2, 6),
	      "no counter is selected");
	check(world.simulation->replies.count < window, "%zu in flight", window);
	world.smps += mad[1] == MAD_SMP;
	world.pma_queries += mad[1] == MAD_PMA;
	world.to_lid[lid]++;
	if (world.now_ns / NS_PER_S != world.second)
		world.sent_this_second = 0;
	world.second = world.now_ns / NS_PER_S;
	world.sent_this_second++;
	world.most_a_second = MAX(world.most_a_second, world.sent_this_second);
	if (mad[1] == MAD_SMP && world.lost_port && mad[23] == world.lost_port)
		return 0;
	if (world.loses_descriptions && mad[1] == MAD_SMP && mad[17] == SMP_NODE_DESCRIPTION)
		return 0;
	return world.simulation->transport.send(&world.simulation->transport, mad, lid);
}

static int spy_receive(struct mad_transport *transport, uint8_t mad[MAD_SIZE], int timeout_ms)
{
	int err =
		world.simulation->replies.count
			? world.simulation->transport.receive(&world.simulation->transport, mad, 0)
			: -EAGAIN;

	world.now_ns += err == -EAGAIN ? timeout_ms * NS_PER_MS
			: err	       ? MAD_TIMEOUT_MS * NS_PER_MS
				       : REPLY_NS;
	return err;
}

static void spy_close(struct mad_transport *transport)
{
}

static int build(void **state)
{
	char name[32];

	world = (struct world){ { spy_send, spy_receive, spy_close, 1, "mlx5_0/1" },
				{ world_now_ns },
				NS_PER_S };
	world.simulation = simulation_new(&world.clock);
	world.cluster = cluster_new(&(struct cluster_config){ .keeps_history = false });
	for (unsigned int i = 0; i < SPINES; i++) {
		snprintf(name, sizeof(name), "spine%u", i);
		world.spines[i] = simulation_add(world.simulation, NODE_SWITCH, LEAVES + 1, name);
	}
	for (unsigned int i = 0; i < LEAVES; i++) {
		snprintf(name, sizeof(name), "leaf%u", i);
		world.leaves[i] = simulation_add(world.simulation, NODE_SWITCH, LEAF_PORTS, name);
		for (unsigned int port = 1; port <= HOSTS; port++)
			simulation_link(world.leaves[i], port,
					simulation_add(world.simulation, NODE_ADAPTER, 1,
						       "localhost HCA-1"),
					1);
		for (unsigned int spine = 0; spine < SPINES; spine++)
			simulation_link(world.leaves[i], HOSTS + 1 + spine, world.spines[spine],
					1 + i);
	}
	return 0;
}

static int take_down(void **state)
{
	source_close(world.source);
	cluster_free(world.cluster);
	cluster_state_free(&world.state);
	world.simulation->transport.close(&world.simulation->transport);
	return 0;
}

static int try_open(void)
{
	struct fabric_config config = { &world.transport, .clock = &world.clock,
					.per_s = MAD_SAFE_PER_S };

	return fabric_open(&world.source, &config, NULL);
}

/* The subnet manager clears each note of a change before we can see it. */
static void sweep(int times)
{
	struct frame frame = { 0 };
	const struct sample *sample;

	check(world.source || !try_open(), "the discovery");
	while (times--) {
		struct pass pass = { world.now_ns += 2 * NS_PER_S, 2 * NS_PER_S };

		vec_each (node, &world.simulation->nodes)
			(*node)->has_changed = false;
		for (; pass.host <= world.source->more_hosts; pass.host++) {
			frame_clear(&frame);
			frame.time_ns = frame.wall_ns = frame.position_ns = pass.now_ns;
			check(!world.source->read(world.source, &pass, &frame, NULL) &&
				      !cluster_add(world.cluster, &frame, 0, &sample),
			      "a frame");
		}
	}
	frame_free(&frame);
	check(!cluster_snapshot(world.cluster, &world.state, 0, 0), "a snapshot");
}

static const struct sample *sample_of(const char *name)
{
	vec_each (host, &world.state.hosts)
		if (!strcmp(host->sample.host.name, name))
			return &host->sample;
	check(false, "there is a %s", name);
}

static const struct entity_sample *port_of(const char *name, uint32_t number)
{
	vec_each (port, &sample_of(name)->ports)
		if (port->entity->number == number)
			return port;
	check(false, "%s has a port %u", name, number);
}

static enum rule_id rule_of(const char *name, uint32_t number)
{
	const struct entity_sample *port = port_of(name, number);

	return port->findings.count ? port->findings.items->rule : RULE_NONE;
}

static size_t count_findings(void)
{
	size_t count = 0;

	vec_each (host, &world.state.hosts)
		count += host->sample.findings.count + (host->sample.problem != NULL);
	return count;
}

static void a_sweep_takes_one_datagram_a_port_and_keeps_to_the_rate(void **state)
{
	sweep(1);
	world.smps = world.pma_queries = 0;
	sweep(10);
	check_equal("counter queries", world.pma_queries, 10 * LINKED_PORTS);
	check(world.smps < (size_t)10 * (LEAVES + SPINES + REFRESHED_PORTS + 2 * LEAF_PORTS),
	      "%zu SMPs", world.smps);
	check(world.most_a_second > 1000 && world.most_a_second <= MAD_SAFE_PER_S + 10,
	      "%zu a second", world.most_a_second);
	check_equal("findings", count_findings(), 0);
	check_equal("cabled ports", sample_of("leaf3")->ports.count, HOSTS + SPINES);
	check_equal("NDR", port_link_gbps(port_of("leaf3", 1)), 400);
}

static void wide_counters_have_rates_where_narrow_ones_are_unknown(void **state)
{
	static const struct {
		unsigned int abilities;
		double tx_gbps, waits_per_s, errors_per_s;
	} cases[] = {
		{ PMA_WIDE_TRAFFIC | PMA_WIDE_ERRORS | PMA_XMIT_WAIT, 320, 5e9, 1e5 },
		{ PMA_WIDE_TRAFFIC | PMA_XMIT_WAIT, 320, UNKNOWN, UNKNOWN },
		{ 0, UNKNOWN, UNKNOWN, UNKNOWN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		double *per_s = world.leaves[i]->ports[5].per_s;

		world.leaves[i]->abilities = cases[i].abilities;
		per_s[PMA_TX_WORDS] = 1e10;
		per_s[PMA_WAITS] = 5e9;
		per_s[PMA_SYMBOL_ERRORS] = 1e5;
	}
	sweep(4);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct entity_sample *port = port_of(world.leaves[i]->description, 5);

		check_near("traffic", gbps(port->flows[FLOW_TX_BYTES].per_s), cases[i].tx_gbps,
			   0.001);
		check_near("waits", port->xmit_wait_per_s, cases[i].waits_per_s, 0.001);
		check_near("errors", port->class_per_s[CLASS_LINK_ERRORS], cases[i].errors_per_s,
			   0.001);
	}
}

static void a_reset_by_another_tool_is_an_unknown_interval(void **state)
{
	struct simulated_port *port = &world.leaves[1]->ports[5];

	port->totals[PMA_TX_WORDS] = 1e15;
	port->totals[PMA_SYMBOL_ERRORS] = 70000;
	port->per_s[PMA_TX_WORDS] = 1e9;
	sweep(2);
	port->totals[PMA_TX_WORDS] = port->totals[PMA_SYMBOL_ERRORS] = 0;
	sweep(1);
	check(isnan(port_of("leaf1", 5)->flows[FLOW_TX_BYTES].per_s) && !count_findings(),
	      "the reset");
	sweep(1);
	check_near("after it", port_of("leaf1", 5)->flows[FLOW_TX_BYTES].per_s, 4e9, 0.001);
}

static void a_link_that_drops_is_seen_in_one_sweep_and_a_new_switch_soon(void **state)
{
	struct simulated_node *late;

	sweep(2);
	for (unsigned int i = 0; i < LEAVES; i++)
		simulation_set_down(world.leaves[i], 7, true);
	sweep(1);
	for (unsigned int i = 0; i < LEAVES; i++)
		check_equal("down", rule_of(world.leaves[i]->description, 7), RULE_LINK_DOWN);
	late = simulation_add(world.simulation, NODE_SWITCH, 4, "leaf3");
	simulation_link(late, 2, world.spines[1], LEAVES + 1);
	late->ignores_pma = true; /* The subnet manager has yet to give it routes. */
	for (int i = 0; i < 8; i++) {
		sweep(1);
		late->ignores_pma &= i < 3;
		check_equal("findings while it joins", count_findings(), LEAVES);
	}
	check(!strcmp(entity_fact(port_of(node_name_with_guid("leaf3", late->info.guid).text, 2)
					  ->entity,
				  FACT_NEIGHBOR),
		      "spine1"),
	      "the namesake's neighbour");
}

static void a_new_switch_that_never_gives_counters_is_shown_at_last(void **state)
{
	struct simulated_node *late = simulation_add(world.simulation, NODE_SWITCH, 4, "late");

	sweep(2);
	late->ignores_pma = true;
	simulation_link(late, 2, world.spines[1], LEAVES + 1);
	sweep(20);
	check(strstr(sample_of("late")->problem, "PM_Key"), "it says why");
}

static void a_description_that_was_lost_is_asked_for_again(void **state)
{
	world.loses_descriptions = true;
	sweep(2);
	sample_of(guid_text(world.leaves[3]->info.guid).text);
	world.loses_descriptions = false;
	sweep(4);
	check(text_same(entity_fact(port_of("leaf3", HOSTS + 1)->entity, FACT_NEIGHBOR), "spine0"),
	      "both have their names");
}

static void a_silent_switch_is_asked_seldom_and_routed_around(void **state)
{
	struct simulated_node *spine = world.spines[0];

	sweep(2);
	spine->ignores_smps = spine->ignores_pma = true;
	world.to_lid[spine->lid] = 0;
	sweep(100);
	check(sample_of("spine0")->problem && count_findings() == 1, "only it is unknown");
	check(world.to_lid[spine->lid] <= 40, "%zu queries", world.to_lid[spine->lid]);
	spine->ignores_smps = spine->ignores_pma = false;
	sweep(31);
	check_equal("findings once it answers", count_findings(), 0);

	for (unsigned int i = 1; i <= LEAVES; i++)
		simulation_set_down(spine, i, true);
	sweep(3);
	check(strstr(sample_of("spine0")->problem, "every link"), "it is cut off");
	check_equal("its links and itself", count_findings(), LEAVES + 1);
	for (unsigned int i = 1; i <= LEAVES; i++)
		simulation_set_down(spine, i, false);
	for (int i = 0; i < 4; i++) {
		sweep(1);
		check(!sample_of("spine0")->problem || !strstr(sample_of("spine0")->problem, "Key"),
		      "it is back, and wants no key");
	}
	check(!sample_of("spine0")->problem, "it is read again");
}

static void protect(enum node_type type, bool but_own_switch)
{
	vec_each (node, &world.simulation->nodes)
		(*node)->ignores_smps |=
			(*node)->info.type == type && !(but_own_switch && *node == world.leaves[0]);
}

static void a_key_at_the_first_hop_costs_two_datagrams(void **state)
{
	protect(NODE_SWITCH, false);
	check(try_open() && world.smps == 2 && !world.pma_queries, "%zu SMPs", world.smps);
}

static void keys_beyond_the_first_hop_end_the_discovery(void **state)
{
	protect(NODE_SWITCH, true);
	protect(NODE_ADAPTER, false);
	check(try_open() == -EACCES && world.smps < 120, "%zu SMPs", world.smps);
}

static void a_few_hung_hosts_are_unknown_and_end_nothing(void **state)
{
	for (unsigned int port = 2; port <= HOSTS - 4; port++)
		world.leaves[0]->ports[port].far->ignores_smps = true;
	sweep(2);
	check_equal("the rule", rule_of("leaf0", 9), RULE_FAR_END_SILENT);
	check_equal("findings", count_findings(), HOSTS - 5);
}

static size_t count_silent(const char *name)
{
	size_t count = 0;

	vec_each (port, &sample_of(name)->ports)
		count += (port->entity->flags & PORT_FAR_END_IS_SILENT) != 0;
	return count;
}

static void a_rack_that_boots_pauses_the_probes_and_ends_nothing(void **state)
{
	struct simulated_node *rack = world.leaves[3];

	sweep(2);
	for (unsigned int port = 1; port <= HOSTS; port++) {
		rack->ports[port].far->ignores_smps = true;
		simulation_set_down(rack, port, true);
	}
	sweep(1);
	for (unsigned int port = 1; port <= HOSTS; port++)
		simulation_set_down(rack, port, false);
	sweep(4);
	check_equal("the hosts", count_silent("leaf3"), HOSTS);
	for (unsigned int port = 1; port <= HOSTS; port++)
		rack->ports[port].far->ignores_smps = false;
	simulation_set_down(world.leaves[5], 7, true);
	sweep(10);
	check_equal("another leaf's link", rule_of("leaf5", 7), RULE_LINK_DOWN);
	check_equal("during the pause", count_silent("leaf3"), HOSTS);
	sweep(160);
	check_equal("after it", count_silent("leaf3"), 0);
}

static void a_port_that_was_never_read_is_unknown_and_not_uncabled(void **state)
{
	world.lost_port = LEAF_PORTS;
	sweep(2);
	check(sample_has_unknown(sample_of("leaf3")), "it is unknown");
	world.lost_port = 0;
	sweep(4);
	check(!sample_has_unknown(sample_of("leaf3")) && !count_findings(), "it has no cable");
}

static void a_key_that_comes_later_stops_the_smps_and_not_the_counters(void **state)
{
	world.leaves[4]->ports[1].per_s[PMA_TX_WORDS] = 1e9;
	sweep(2);
	protect(NODE_SWITCH, false);
	world.smps = 0;
	sweep(200);
	check(world.smps <= 12, "%zu SMPs", world.smps);
	check_near("traffic", port_of("leaf4", 1)->flows[FLOW_TX_BYTES].per_s, 4e9, 0.001);
	check(sample_has_unknown(sample_of("leaf4")), "the states are unknown");
	check(entity_fact(port_of("leaf4", 1)->entity, FACT_NEIGHBOR_PROBLEM), "it says why");
}

static void narrow(struct simulated_node *leaf, unsigned int number)
{
	leaf->ports[number].width = leaf->ports[number].far->ports[1].width = 16;
}

static void a_slow_link_is_degraded_unless_its_kind_is_slow(void **state)
{
	narrow(world.leaves[2], 3);
	narrow(world.leaves[7], 9); /* These two are the halves of a splitter cable. */
	narrow(world.leaves[7], 10);
	for (unsigned int port = 1; port <= 7; port += 2) {
		narrow(world.leaves[5], port);
		world.leaves[5]->ports[port].far->info.device_id = 0x101b;
	}
	sweep(2);
	check(rule_of("leaf2", 3) == RULE_SLOWER_THAN_PEERS && count_findings() == 1, "one link");
}

static void many_slow_links_are_the_design(void **state)
{
	for (unsigned int i = 0; i < 2 * LEAVES / 3; i++)
		for (unsigned int port = 1; port <= HOSTS; port += 2)
			narrow(world.leaves[i], port);
	sweep(2);
	check_equal("findings", count_findings(), 0);
}

static void the_far_port_costs_one_query_a_read_and_gives_up_on_a_key(void **state)
{
	struct far_port far = { { &world.transport, &world.clock } };

	world.leaves[0]->ports[1].totals[PMA_SYMBOL_ERRORS] = 1e6;
	for (int i = 0; i < 10; i++, world.now_ns += 2 * NS_PER_S)
		far_port_read(&far);
	check(world.smps == 3 && world.pma_queries == 11, "%zu and %zu", world.smps,
	      world.pma_queries);
	check(!strcmp(far.description, "leaf0") &&
		      far.counters.values[PMA_SYMBOL_ERRORS] == 1000000,
	      "it");

	protect(NODE_SWITCH, false);
	far_port_forget_silence(&far);
	world.smps = 0;
	for (int i = 0; i < 2000; i++, world.now_ns += 2 * NS_PER_S)
		far_port_read(&far);
	check(world.smps == 6 && !far.node.guid, "%zu SMPs", world.smps);
}

/* The bits are where libibmad's table of fields has them. */
static void speeds_are_decoded_from_sdr_to_xdr(void **state)
{
	static const struct {
		uint32_t capabilities;
		uint8_t speed, extended, extended2;
		int mbps;
	} cases[] = { { 0, 0x10, 0x80, 0, 2500 },	    { 0x4000, 0x40, 0, 0, 10000 },
		      { 0x4000, 0x40, 0x10, 0, 14000 },	    { 0x4000, 0x10, 0x20, 0, 25000 },
		      { 0x4000, 0x10, 0x80, 0x40, 100000 }, { 0xc000, 0x10, 0x80, 0x40, 200000 } };

	array_each (own, cases) {
		uint8_t data[MAD_DATA_SIZE] = {
			[35] = own->speed, [56] = own->extended2, [60] = 0x08, [62] = own->extended
		};

		mad_put_number(data + 20, 4, own->capabilities);
		check_equal("a lane", mad_port_info(data, NULL).lane_mbps, own->mbps);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, build, take_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_sweep_takes_one_datagram_a_port_and_keeps_to_the_rate),
		TEST(wide_counters_have_rates_where_narrow_ones_are_unknown),
		TEST(a_reset_by_another_tool_is_an_unknown_interval),
		TEST(a_link_that_drops_is_seen_in_one_sweep_and_a_new_switch_soon),
		TEST(a_new_switch_that_never_gives_counters_is_shown_at_last),
		TEST(a_description_that_was_lost_is_asked_for_again),
		TEST(a_silent_switch_is_asked_seldom_and_routed_around),
		TEST(a_key_at_the_first_hop_costs_two_datagrams),
		TEST(keys_beyond_the_first_hop_end_the_discovery),
		TEST(a_few_hung_hosts_are_unknown_and_end_nothing),
		TEST(a_rack_that_boots_pauses_the_probes_and_ends_nothing),
		TEST(a_port_that_was_never_read_is_unknown_and_not_uncabled),
		TEST(a_key_that_comes_later_stops_the_smps_and_not_the_counters),
		TEST(a_slow_link_is_degraded_unless_its_kind_is_slow),
		TEST(many_slow_links_are_the_design),
		TEST(the_far_port_costs_one_query_a_read_and_gives_up_on_a_key),
		cmocka_unit_test(speeds_are_decoded_from_sdr_to_xdr),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
