/* What the ports did while a command ran. */
#pragma once

#include "cluster/observer.h"
#include "health/rules.h"

#define REPORT_MOST_EVENTS 100000

/* The worst of each id, or SEVERITY_NONE. They are held. */
struct worst_findings {
	struct finding by_id[FINDING_COUNT];
};

struct report_port {
	struct entity_sample last; /* its entity is a reference, and it has no parts */
	VEC(struct counter_value) counters;
	struct worst_findings worst;
	double peak_gbps[2];
	double limit_gbps; /* the highest that its link has had, or UNKNOWN */
	int64_t first_read_ns[FLOW_COUNT];
	bool from_start[FLOW_COUNT]; /* it was read before the command began */
	bool present;
};

struct report_gpu {
	struct entity *entity; /* a reference */
	struct worst_findings worst;
	double link_bytes[2], peak_memory; /* these may be UNKNOWN */
	double busy_s, known_s;
};

/* Zero it, and set its launch. */
struct report {
	struct launch launch;

	struct observer observer;
	struct host host;
	int64_t start_wall_ns;
	int64_t longest_ns;	       /* of the samples so far */
	VEC(struct report_port) ports; /* those that have gone too */
	VEC(size_t) by_handle;	       /* 1 + an index in ports, or 0 */
	VEC(struct report_gpu) gpus;
	struct worst_findings worst;
	events events; /* the first ones */
	bool failed;
};

/* Its samples must have their counters. */
struct observer *report_observer(struct report *report);
void report_free(struct report *report);

/* False if a part of the run was missed, or the run was too short for the counter to show. */
bool report_moved(const struct report_port *port, enum flow flow, uint64_t *amount);
double report_mean_gbps(const struct report_port *port, enum flow flow);
double report_peak_gbps(const struct report_port *port, enum flow flow);
