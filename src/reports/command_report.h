/* What one host's ports did while a command ran, or in the period of a summary. */
#pragma once

#include "cluster/observer.h"
#include "health/rules.h"
#include "reports/report_peers.h"

#define REPORT_MOST_EVENTS 100000

/* The worst of each id, in the order of the ids. They are held. */
typedef VEC(struct finding) worst_findings;

struct report_port {
	struct entity_sample last;	    /* its entity is a reference, and it has no parts */
	VEC(struct counter_value) counters; /* their rises count from the start of the report */
	worst_findings worst;
	double peak_gbps[2];
	double limit_gbps;		     /* the highest that its link has had, or UNKNOWN */
	double capacity_gbps;		     /* likewise, also where that is no limit */
	int64_t period_ns;		     /* the time that the report is about */
	struct flow_value first[FLOW_COUNT]; /* as they were at the start, or when first read */
	bool from_start[FLOW_COUNT];
	bool awaits_read[FLOW_COUNT]; /* its next rise would hold bytes from before the start */
	bool present;
};

struct report_gpu {
	struct entity *entity; /* a reference */
	worst_findings worst;
	double link_bytes[2], peak_memory; /* these may be UNKNOWN */
	double first_link_bytes[2];
	double busy_s, known_s;
	bool is_partial; /* its bytes miss a part of the time */
};

/* Zero it, and set its launch. */
struct report {
	struct launch launch;

	struct observer observer;
	struct host host;
	struct sample origin; /* the totals at the start */
	int64_t start_wall_ns;
	int64_t start_ns, end_ns; /* on the host's monotonic clock */
	int64_t end_position_ns;  /* on the clock that all hosts share */
	char *problem; /* why the host could not be read for some or all of the time; or NULL */
	int64_t longest_ns;	       /* of the samples so far */
	VEC(struct report_port) ports; /* those that have gone too */
	VEC(size_t) by_handle;	       /* 1 + an index in ports, or 0 */
	VEC(struct report_gpu) gpus;
	struct report_peers peers;
	worst_findings worst;
	events events;	/* the first ones */
	bool has_clock; /* until its host has been read, its times count from 0 */
	bool has_gap;	/* the samples miss a part of its time */
	bool failed;
};

/* Its samples must have their counters. */
struct observer *report_observer(struct report *report);
void report_free(struct report *report);

/* Zero it to start. A report for each host, by its index; NULL for a host without a sample. */
struct summary {
	struct observer observer;
	VEC(struct report *) hosts;
	bool sorts_hosts; /* it is written in the order of their names */
};

struct observer *summary_observer(struct summary *summary);
void summary_free(struct summary *summary);

enum completeness {
	AMOUNT_UNKNOWN, /* also where the run was too short for the counter to show */
	AMOUNT_PARTIAL, /* a part of the time was missed, so it is a lower bound */
	AMOUNT_WHOLE,
};

enum completeness report_moved(const struct report_port *port, enum flow flow, uint64_t *amount);

/* Of that amount, and as complete as it is: time that was missed counts as idle. */
double report_mean_gbps(const struct report_port *port, enum flow flow);
double report_peak_gbps(const struct report_port *port, enum flow flow);
