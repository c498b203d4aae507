/* The source that watches a fabric's switches, each as a host. */
#pragma once

#include "capture/source.h"
#include "data/filter.h"
#include "fabric/exchange.h"

#define FABRIC_LEAST_INTERVAL_NS (2 * NS_PER_S)

struct fabric_config {
	struct mad_transport *transport; /* which it takes over; NULL for a port of this host */
	const struct filter *filter;	 /* chooses that port */
	const char *name_map;		 /* a path; or NULL for the usual one */
	struct clock *clock;
	unsigned int per_s;	 /* the most datagrams a second; 0 for no limit */
	bool (*must_stop)(void); /* optional: ends the discovery */
	bool is_demo;
};

/* Discover the fabric, which takes seconds. Returns 0 or -errno. */
int fabric_open(struct source **source, const struct fabric_config *config, struct error *error);

/* While nothing reads from it: how many datagrams it has sent. */
uint64_t fabric_sent(struct source *source);
