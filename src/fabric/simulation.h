/*
 * A fabric in memory that answers datagrams. It is the demo, and tests use it for what ibsim lacks:
 * traffic, 64-bit error counters, keys and NDR.
 */
#pragma once

#include "fabric/exchange.h"

struct simulated_port {
	struct simulated_node *far; /* or NULL without a cable */
	uint8_t far_port;
	bool is_down;
	uint8_t width, speed; /* as PortInfo's active width and extended speed encode them */
	double totals[PMA_COUNTER_COUNT], per_s[PMA_COUNTER_COUNT];
	int64_t counted_ns;
};

struct simulated_node {
	struct node_info info;
	char description[NODE_DESCRIPTION_SIZE];
	uint16_t lid;
	unsigned int abilities; /* a set of enum pma_ability */
	bool ignores_smps, ignores_pma, has_changed;
	struct simulated_port ports[]; /* by number */
};

struct simulated_reply {
	uint8_t mad[MAD_SIZE];
	int result;
};

struct simulation {
	struct mad_transport transport; /* closing it frees the simulation */
	struct clock *clock;
	VEC(struct simulated_node *) nodes;
	struct simulated_node *own; /* the adapter that sends */
	VEC(struct simulated_reply) replies;

	void (*before_send)(struct simulation *simulation); /* optional: moves a story on */
	int64_t start_ns, told_ns;			    /* the story's own */
};

struct simulation *simulation_new(struct clock *clock);

/* The first adapter is our own. A switch has all abilities. */
struct simulated_node *simulation_add(struct simulation *simulation, enum node_type type,
				      unsigned int port_count, const char *description);

/* The link is NDR, on four lanes. */
void simulation_link(struct simulated_node *a, unsigned int a_port, struct simulated_node *b,
		     unsigned int b_port);

/* Both ends follow. Going down is counted, and any change is noted for the subnet manager. */
void simulation_set_down(struct simulated_node *node, unsigned int number, bool is_down);

/* In demo_fabric.c: eight leaves and four spines under a training job, with a few troubles. */
struct mad_transport *demo_fabric_new(struct clock *clock);
