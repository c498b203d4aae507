/* What the rules remember about one port or GPU. Unlike its rates, it outlasts a connection. */
#pragma once

#include "health/alarm.h"
#include "model/entity_state.h"

/* The stretch over which a counter's rule judges it, by where it began. */
struct window {
	int64_t read_ns;
	uint64_t rise, minus_rise, packets[2];
};

/* Errors that come too slowly for one window to tell a flow from a stray. */
struct error_flow {
	double errors, excess; /* all of them; and those beyond what is allowed for the time */
	double reads;	       /* that saw some */
	int64_t first_ns, last_ns;
};

struct gpu_health {
	int64_t read_ns;	/* or 0 */
	uint64_t links_were_up; /* a bit for each */
	uint64_t links_accused; /* by a finding, and not seen up since */
	double throttled_s, idle_s;
	struct busy_levels last_busy, while_busy; /* one reading, and the better of two */
	int64_t busy_ns;			  /* when those were read, or 0 */
	double xids[2];		 /* as last counted: the node's, and the applications' */
	int64_t unregistered_ns; /* since when it has been seen so, or 0 */
	bool has_xids, was_registered;
	bool was_throttled, was_ever_free, has_worked, has_answered;
};

/* Where a port stands among the node's other ports. */
struct port_place {
	int mbps;		   /* the speed that a rail of its model should have; or 0 */
	unsigned int active_peers; /* the active ports of its model */
	unsigned int card_ports,
		card_links;	  /* the ports on its card, and those that have had a link */
	unsigned int card_active; /* those that are active, and the sum of their speeds */
	double card_gbps;
	bool may_be_rail;	/* nothing about the port alone rules that out */
	bool is_of_rails_model; /* it is of the rails' model, or stands in for one */
	bool could_stand_in;	/* for a rail, though it is of another model */
	bool could_be_cabled;	/* the same socket of a peer's card is, or its card has no other */
	bool fills_set;		/* it is slow, and the rails are short of a full set without it */
};

struct port_health {
	struct subject subject;
	const struct entity_state *model;
	const struct entity_sample *now; /* the model's */
	uint64_t serial;
	struct window *windows; /* one for each counter that has a rule */
	int64_t appeared_ns;
	int64_t stale_since_ns, failing_since_ns, ethtool_stuck_since_ns; /* or NEVER */
	int64_t first_down_ns, last_down_ns;
	uint64_t downs_seen, downs_counted, recent_downs;
	int state, link_mbps, best_mbps; /* the last ones known */
	bool was_up;
	int64_t inactive_since_ns, stateless_since_ns; /* or NEVER */
	struct error_flow flows[2];		       /* on the wire, and on PCIe */
	double timeouts, failed_requests; /* recent ones; and those since the last review */
	uint32_t failed_request_counter;
	int64_t timeout_ns, retries_exceeded_ns; /* when each was last seen, or 0 */

	/* What roles_assign finds. */
	enum port_role role;
	struct port_place place;
	uint64_t sort_key;

	/* Compared with its peer ports. */
	uint64_t reviewed_rise[FLOW_COUNT];
	double gbps;		  /* both directions, since the last review */
	double one_way_gbps;	  /* the busier of them */
	double mean_gbps, mean_s; /* both, smoothed; and over how long */
	double idle_s, lull_s, slow_s, busy_s;
	bool ever_busy, management, has_peers;
	double error_totals[ERROR_TOTAL_COUNT]; /* as of the last review */

	struct gpu_health gpu;	/* where it is one */
	struct entity *nearest; /* likewise: a reference that has its nearest rails, or NULL */
	uint64_t nearest_hash;	/* of what those were found from */
};

typedef VEC(struct port_health *) port_healths;

/* A port that vanished while it was active. */
struct missing_port {
	struct entity *entity; /* a reference */
	bool was_rail;
};

typedef VEC(struct missing_port) missing_ports;

/* Traffic can show that a slow port is no rail after all. */
static inline enum port_role port_health_role(const struct port_health *port)
{
	return port->role == PORT_ROLE_RAIL && port->management ? PORT_ROLE_OTHER : port->role;
}

/* The cable works, whether or not the port is active. */
static inline bool port_health_has_carrier(const struct port_health *port)
{
	return port->state > STATE_DOWN || port->now->attrs[ATTR_PHYS_STATE] == PHYS_STATE_LINK_UP;
}

/* False for those that come and go with pods, guests and the fabric manager. */
static inline bool port_health_is_physical(const struct port_health *port)
{
	return port->role != PORT_ROLE_VIRTUAL && port->role != PORT_ROLE_REPRESENTOR &&
	       port->role != PORT_ROLE_FABRIC_MANAGER;
}
