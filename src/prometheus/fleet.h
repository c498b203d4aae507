/* The hosts that a server knows, and which exporters each is read through. */
#pragma once

#include "data/frame.h"
#include "prometheus/exporters.h"
#include "prometheus/server.h"
#include "util/moment.h"
#include "util/name_index.h"

/* What an exporter is to a host. */
enum prom_part {
	PART_LEAD, /* each of its scrapes makes a frame */
	PART_AID,  /* node_exporter beside another, for what that one lacks */
	PART_GPUS,
	PART_COUNT
};

/* What the server scrapes: an instance, or one of the hosts behind an rdmatop with --hosts. */
struct prom_target {
	char *instance, *host_label;
	uint32_t host;
	unsigned int exporters; /* a bit for each enum prom_exporter_id */
};

struct prom_host {
	char name[HOST_NAME_SIZE];
	VEC(uint32_t) targets;
	enum prom_exporter_id exporter[PART_COUNT];
	int64_t interval_ns[EXPORTER_COUNT]; /* 0 for an exporter that it lacks */
	uint64_t search;		     /* the last one that found it */
	bool is_ambiguous; /* another machine has the same `instance`, so it is not read */
};

/* The targets of one exporter that share a `job` label, and so are scraped alike. */
struct prom_job {
	char *name;
	enum prom_exporter_id exporter;
	strings instances; /* a few of them */
	int64_t interval_ns;
};

/* Zero it, and set the first part, which is borrowed. */
struct prom_fleet {
	struct prom_server *server;
	const char *matchers;  /* each with a comma after it */
	const strings *listed; /* the only hosts to read; or empty for all */
	size_t most_gpu_hosts; /* GPUs are read only in a fleet of up to this many */

	VEC(struct prom_host) hosts; /* they keep their places */
	VEC(struct prom_target) targets;
	VEC(struct prom_job) jobs;
	struct name_index by_name, by_target, by_address;
	strings portless; /* targets that are left out, since their collector has never worked */
	uint64_t searches;
	struct period searched; /* by the last search */
	int64_t interval_ns;	/* the longest of any host's leading exporter */
	int64_t newest_ns;	/* the latest scrape that the last search met; or 0 */
};

#define PROM_KEY_SIZE 1024

struct prom_key {
	char text[PROM_KEY_SIZE];
};

/* The part of an instance before its port. */
struct prom_key prom_address_of(const char *instance);

/*
 * A host's index, or NOT_INDEXED. gpu07 and gpu07.example.org are one host, but gpu07.east and
 * gpu07.west are two.
 */
uint32_t prom_fleet_find(const struct prom_fleet *fleet, const char *name);
uint32_t prom_fleet_add(struct prom_fleet *fleet, const char *name);

/* The target's index. It is added if it is new. */
uint32_t prom_fleet_target_for(struct prom_fleet *fleet, const char *instance,
			       const char *host_label);

/* Or NULL. */
const struct prom_target *prom_fleet_target_of(const struct prom_fleet *fleet, const char *instance,
					       const char *host_label);

/* PART_COUNT if the host is not read through that exporter. */
enum prom_part prom_host_part_of(const struct prom_host *host, enum prom_exporter_id exporter);

void prom_fleet_forget_jobs(struct prom_fleet *fleet);
void prom_fleet_free(struct prom_fleet *fleet);
