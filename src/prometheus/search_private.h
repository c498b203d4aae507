/* What the parts of one search share. */
#pragma once

#include "prometheus/promql.h"
#include "prometheus/search.h"

#define ASSUMED_INTERVAL_NS (60 * NS_PER_S) /* Prometheus' default */

#define TARGET_LABELS "instance,job,cluster,host,node,kubernetes_node,nodename,Hostname,hostname"
#define BY_TARGET "by (" TARGET_LABELS ")"

/* How far back a target that shows nothing now is looked up. */
static const char *const search_offsets[] = { "1h", "1d" };

/* node_exporter comes first, as it knows the hosts' names. */
static const enum prom_exporter_id search_order[] = {
	EXPORTER_NODE, EXPORTER_RDMATOP,      EXPORTER_RDMA,
	EXPORTER_EFA,  EXPORTER_RDMATOP_GPUS, EXPORTER_DCGM,
};

struct search {
	struct prom_fleet *fleet;
	struct period period;
	struct error *error;
	strings node_names;
	struct name_index node_name_of; /* by instance */
	struct name_index cluster_of;	/* by instance: a hash of that label */
	struct name_index shared;	/* the instances that stand for several machines */
	enum prom_exporter_id exporter; /* that is being asked about */
	struct prom_job *job;		/* likewise */
	bool is_over_limit;
	bool has_dead_stranger; /* a target is down, and its job does not tell what it is */
};

/* A reply's series, kept so that a failure or a probe can come before they are used. */
struct found {
	VEC(struct prom_series) series;
};

/* In live_targets.c. */

/* The name that the host gives itself; or NULL. */
const char *search_own_name(const struct search *search, const struct prom_series *series);

/* Or NOT_INDEXED, for a target that is not read. */
uint32_t search_host_for(struct search *search, const struct prom_series *series);

bool search_has_ports(const struct search *search, uint32_t host);
void search_attach(struct search *search, const struct prom_series *series, uint32_t index,
		   int64_t interval_ns);

/* Begin a selector, and leave it open for more matchers. */
void search_open_selector(struct buffer *query, const struct search *search, const char *metric);

void search_put_period(struct buffer *query, const struct search *search);
int search_ask(struct search *search, struct buffer *query, prom_series_fn *take, void *context);
struct prom_job *search_job_named(const struct prom_fleet *fleet, const char *name,
				  enum prom_exporter_id exporter);
void found_keep(void *context, const struct prom_series *series);
void found_free(struct found *found);
int found_by_instance(const void *a, const void *b);

/* A host that is down has the name that it had an hour or a day before. */
int search_node_names(struct search *search);

int search_exporter(struct search *search, enum prom_exporter_id exporter);

/* In dead_targets.c. It comes after the exporters have been searched for. */
int search_dead_targets(struct search *search);
