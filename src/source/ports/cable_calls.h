/* What the rtnl task asks about a port's cable: why it is down, its FEC blocks and its optic. */
#pragma once

#include "source/ports/device.h"

/* The task's while it is busy. Zero it to start. */
struct cable_state {
	int64_t state;	       /* the one that the reason is about */
	bool has_asked_reason; /* in this state */
	bool lacks_fec_blocks;
	bool has_read_optic; /* since the last finding or change of state */
	bool is_optic_refused;
	int64_t optic_rest_ns;
};

/* How calls are made: begin says whether one may be, and end is told its result. */
struct cable_caller {
	bool (*begin)(void *context);
	void (*end)(void *context, int err);
	void *context;
	struct ethtool_netlink *ethtool;
	struct device_port *port;
	struct cable_state *own;
};

/* Replace the list with the FEC totals that the driver has. Without memory it stays short. */
void cable_call_fec(const struct cable_caller *caller, struct ethtool_table *table);

/* State the facts that are due. state is the port's. */
void cable_call_facts(const struct cable_caller *caller, int64_t state, const struct pass *pass);

/* The name of a port's own IPoIB netdev among those in its device's folder; or "". */
void cable_find_ipoib(int device_folder, uint32_t number, char name[IF_NAMESIZE]);
