/* This host's InfiniBand ports, through libibumad, which is loaded when it is first needed. */
#pragma once

#include "fabric/exchange.h"

#define UMAD_NAME_SIZE 20

struct local_port {
	char device[UMAD_NAME_SIZE];
	uint32_t number;
	uint64_t node_guid;
	unsigned int state, phys_state, lid, gbps;
};

typedef VEC(struct local_port) local_ports;

/* Replace the list, in natural order. No datagram is sent. Returns 0 or -errno. */
int umad_list_ports(local_ports *ports, struct error *error);

/* Returns 0; -EACCES if this user may not; or another -errno. */
int umad_open(struct mad_transport **transport, const char *device, uint32_t number,
	      struct error *error);
