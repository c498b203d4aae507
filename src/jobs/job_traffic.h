/* The part of one host's traffic that is its job's, in one window of about a second. */
#pragma once

#include "jobs/workload.h"

struct traffic {
	double slots[BURSTS_MOST_SLOTS];
	int slot_count, rails, moving_rails;
	double bytes[2], chatter_per_s;
	double period_s; /* of the reads; 0 if no rail has bursts */
	double aside_per_s;
	bool has_unknown; /* a working rail that is up could not be read */
};

/* With each sample: add its bytes to the open window. Returns 0 or -ENOMEM. */
int traffic_count_sample(struct workload *workload, const struct sample *sample);

/* Close the window, and add it to the rails' open round. */
struct traffic traffic_gather(struct workload *workload, const struct model *model,
			      const struct sample *sample);

/*
 * While the rails have carried nothing, bulk traffic both ways on the netdevs takes their place in
 * *traffic. Returns false if the rails have now begun, which is another job.
 */
bool traffic_choose_network(struct workload *workload, struct traffic *traffic);

/* Both ways, in bytes a second. */
double traffic_rate(const struct workload *workload, const struct traffic *traffic);
