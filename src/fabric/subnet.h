/* What is known of the switches and their links, and how that is kept current. */
#pragma once

#include "data/frame.h"
#include "fabric/exchange.h"
#include "fabric/node_names.h"

#define SUBNET_MOST_SWITCHES 8192

/* A port's counters, as they were last read. */
struct port_counters {
	uint64_t values[PMA_COUNTER_COUNT];
	int64_t read_ns[PMA_COUNTER_COUNT]; /* or 0 if the last sweep got none */
};

/* What is at the other end of a switch's port. It is kept while the link is down. */
struct far_end {
	struct node_info node; /* its GUID is 0 while it is unknown */
	struct fabric_switch *as_switch;
	char description[NODE_DESCRIPTION_SIZE]; /* these two are only for other nodes */
	struct port_info info;
};

struct switch_port {
	struct fabric_switch *owner;
	uint8_t number;
	struct port_info info;
	bool is_current; /* its info came with the switch's last refresh */
	bool is_watched; /* it has had a link, or its first query got no answer */
	bool is_moving;	 /* it received packets between the last two sweeps */

	struct far_end far;
	struct backoff probe; /* when to ask who is at the far end */
	int peers_mbps; /* the speed of most links of its kind, if it should have that; or 0 */

	struct port_counters counters;
	struct entity *entity; /* as it was last shown; or NULL */
};

struct fabric_switch {
	struct node_info node;
	char description[NODE_DESCRIPTION_SIZE];
	struct node_name name; /* unique; empty until the walk that found it has ended */
	bool has_description;
	bool is_listed; /* among the hosts */
	int64_t found_ns;

	struct smp_route route;
	bool has_route;
	struct backoff smp, pma;
	int64_t refresh_ns; /* when its ports' states are due again; 0 if one has changed */
	bool has_abilities;
	unsigned int abilities; /* a set of enum pma_ability */
	bool has_counted;	/* the last sweep got counters from it */

	struct switch_port ports[]; /* by number; port 0 is the switch itself */
};

/* Zero it, and set the exchange and the map. */
struct subnet {
	struct exchange exchange;
	name_map names;
	VEC(struct fabric_switch *) switches; /* the first is the one that we are cabled to */
	struct backoff smp;		      /* while no switch answers an SMP */
	bool is_key_refused;		      /* so no SMP is sent any more */
	int64_t probes_ns;		      /* until then, nobody is asked for behind a link */
	queries list;			      /* memory for the step at hand */
};

#define each_switch_port(port, node_switch)                                                        \
	for (struct switch_port *port = (node_switch)->ports + 1;                                  \
	     port <= (node_switch)->ports + (node_switch)->node.port_count; port++)

static inline bool switch_port_has_link(const struct switch_port *port)
{
	return port->info.state > STATE_DOWN;
}

/* In discovery.c. Find every switch and link. Returns 0, or -errno if there is no switch to ask. */
int subnet_discover(struct subnet *subnet, struct error *error);

/* Likewise: read the ports of the switches that are due, and follow the links that are new. */
void subnet_refresh(struct subnet *subnet);

/* Likewise: note that a switch has answered an SMP, or has not. */
void subnet_note_smp(struct subnet *subnet, struct fabric_switch *node, bool has_answered);

void subnet_free(struct subnet *subnet);

/* In link_speeds.c: set each port's peers_mbps. */
void subnet_compare_speeds(struct subnet *subnet);

/* In sweep.c. Read the counters of every watched port, and then refresh. */
void subnet_sweep(struct subnet *subnet);

/* Likewise: ask what counters the switches have. Returns about the datagrams of a sweep. */
size_t subnet_prepare_sweeps(struct subnet *subnet);

/* Likewise, for any switch port: ask for its counters, and take them from one of the replies. */
void port_counters_ask(queries *list, uint16_t lid, unsigned int abilities, unsigned int port,
		       const void *agent, void *subject);
void port_counters_take(struct port_counters *counters, const struct query *query,
			unsigned int abilities);

#define SILENT_LEAST_WAIT_NS (3 * NS_PER_S)
#define SILENT_MOST_WAIT_NS (60 * NS_PER_S)

/* The ports whose state is read in each sweep, beside those of switches that tell of a change. */
#define REFRESHED_PORTS 256
