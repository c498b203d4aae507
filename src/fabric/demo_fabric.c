/*
 * The fabric of --demo=fabric. Each of eight leaves serves one rail of 16 hosts, and has two links
 * to each of four spines. One host's cable has bit errors, one link between switches has trained
 * to two lanes and is full, and another goes down for a while in every two minutes.
 */
#include "fabric/simulation.h"

#include <stdio.h>

#define LEAVES 8
#define SPINES 4
#define HOSTS 16
#define LINKS_A_SPINE 2
#define UPLINKS (SPINES * LINKS_A_SPINE)
#define SWITCH_PORTS 32

#define STEP_NS (500 * NS_PER_MS)
#define PACKET_WORDS 1032.0
#define WORDS_A_GBIT (1e9 / 32)
#define WIDTH_2X 16

/* The troubles, by the leaf's place among the nodes and its port. */
#define NOISY_LEAF 3
#define NOISY_PORT 11
#define NARROW_LEAF 5
#define NARROW_PORT 19
#define FLAPPING_LEAF 1
#define FLAPPING_PORT 24

static void set_flow(struct simulated_port *from, double rate_gbps)
{
	struct simulated_port *to = &from->far->ports[from->far_port];

	from->per_s[PMA_TX_WORDS] = to->per_s[PMA_RX_WORDS] = rate_gbps * WORDS_A_GBIT;
	from->per_s[PMA_TX_PACKETS] = to->per_s[PMA_RX_PACKETS] =
		rate_gbps * WORDS_A_GBIT / PACKET_WORDS;
}

/* What a leaf receives from its hosts, it sends to them; and a part crosses the spines. */
static void load_leaf(struct simulated_node *leaf, unsigned int place, double at_s)
{
	double host_gbps = 290 + 45 * sin(at_s / 7) + 12 * sin(at_s / 2 + place);

	for (unsigned int number = 1; number <= HOSTS + UPLINKS; number++) {
		struct simulated_port *port = &leaf->ports[number];
		double rate_gbps = host_gbps * (number <= HOSTS ? 1 : 0.75) *
				   (1 + 0.03 * sin(number * 2.4 + place));

		if (port->width == WIDTH_2X) {
			port->per_s[PMA_WAITS] = 4e7 * rate_gbps / 200;
			rate_gbps = MIN(rate_gbps, 196);
		}
		set_flow(port, rate_gbps);
		set_flow(&port->far->ports[port->far_port], rate_gbps);
	}
}

static void tell_story(struct simulation *simulation)
{
	struct simulated_node **leaves = simulation->nodes.items;
	int64_t now_ns = simulation->clock->now_ns(simulation->clock);
	double at_s = seconds(now_ns - simulation->start_ns), in_cycle_s = fmod(at_s, 120);

	if (simulation->told_ns && now_ns - simulation->told_ns < STEP_NS)
		return;
	simulation->told_ns = now_ns;
	vec_each (node, &simulation->nodes)
		(*node)->has_changed = false;
	for (unsigned int i = 0; i < LEAVES; i++)
		load_leaf(leaves[i], i, at_s);
	leaves[NOISY_LEAF]->ports[NOISY_PORT].per_s[PMA_SYMBOL_ERRORS] = 140;
	leaves[NOISY_LEAF]->ports[NOISY_PORT].per_s[PMA_RX_ERRORS] = 3;
	simulation_set_down(leaves[FLAPPING_LEAF], FLAPPING_PORT,
			    in_cycle_s >= 30 && in_cycle_s < 45);
}

struct mad_transport *demo_fabric_new(struct clock *clock)
{
	struct simulation *simulation = simulation_new(clock);
	struct simulated_node *switches[LEAVES + SPINES];
	struct simulated_port *narrow;
	char name[NODE_DESCRIPTION_SIZE];

	for (unsigned int i = 0; i < LEAVES + SPINES; i++) {
		snprintf(name, sizeof(name), "MF0;%s%02u:MQM9700/U1", i < LEAVES ? "leaf" : "spine",
			 i % LEAVES);
		switches[i] = simulation_add(simulation, NODE_SWITCH, SWITCH_PORTS, name);
	}
	for (unsigned int leaf = 0; leaf < LEAVES; leaf++) {
		for (unsigned int host = 1; host <= HOSTS; host++) {
			snprintf(name, sizeof(name), "gpu%02u mlx5_%u", host, leaf);
			simulation_link(switches[leaf], host,
					simulation_add(simulation, NODE_ADAPTER, 1, name), 1);
		}
		for (unsigned int i = 0; i < UPLINKS; i++)
			simulation_link(switches[leaf], HOSTS + 1 + i,
					switches[LEAVES + i / LINKS_A_SPINE],
					1 + leaf * LINKS_A_SPINE + i % LINKS_A_SPINE);
	}
	narrow = &switches[NARROW_LEAF]->ports[NARROW_PORT];
	narrow->width = narrow->far->ports[narrow->far_port].width = WIDTH_2X;
	simulation->before_send = tell_story;
	simulation->start_ns = clock->now_ns(clock);
	return &simulation->transport;
}
