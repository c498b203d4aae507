/* The packets of each of a host's peers, over the time of a report. */
#pragma once

#include "data/sample.h"
#include "util/name_index.h"

struct report_peer {
	char *address;
	const char *service;   /* or NULL */
	struct entity *entity; /* a reference to its port's */
	size_t most_qps, last_qps,
		new_qps;   /* in any snapshot, the latest, and the one being added */
	double packets[2]; /* or UNKNOWN */
	bool partial[2];   /* some of its packets were missed */
	int64_t until_ns;  /* the time of its device's latest snapshot */
};

struct counted_device {
	uint32_t id;
	int64_t until_ns; /* the time of its latest snapshot */
};

/* Zero it to start. */
struct report_peers {
	VEC(struct report_peer) all;
	struct name_index by_key;
	VEC(struct counted_device) devices;
	qp_snapshots counted; /* references, so that no new snapshot has the address of one */
	bool has_qps;	      /* some sample had them */
};

/* The sample's snapshots are from before the report. Both return 0 or -ENOMEM. */
int report_peers_skip(struct report_peers *peers, const struct sample *sample);

/* The report began at start_ns. */
int report_peers_add(struct report_peers *peers, const struct sample *sample, int64_t start_ns);
void report_peers_free(struct report_peers *peers);
