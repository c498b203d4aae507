/* The switch port at the far end of one InfiniBand cable: who it is, and what it has counted. */
#pragma once

#include "fabric/subnet.h"

/* Zero it, and set the exchange. */
struct far_port {
	struct exchange exchange;
	struct node_info node; /* its GUID is 0 until it has answered */
	char description[NODE_DESCRIPTION_SIZE];
	uint16_t lid;
	bool has_abilities;
	unsigned int abilities;
	struct port_counters counters;
	struct backoff smp, pma;
};

/* Our link has come up, so anything may be behind it now. */
void far_port_forget_silence(struct far_port *far);

/* Ask what is due. The counters that were not read have no time. */
void far_port_read(struct far_port *far);
