/*
 * What scrapes could not show. It is worked out from the hosts' facts, so a recording of a server
 * gives the same notes as the server.
 */
#pragma once

#include "data/sample.h"
#include "prometheus/exporters.h"

struct prom_noted_host {
	char name[HOST_NAME_SIZE];
	unsigned int exporters; /* a bit for each enum prom_exporter_id */
	bool lacks_gpus, has_namesakes;
};

/* Zero it to start. */
struct prom_notes {
	VEC(struct prom_noted_host) hosts; /* by index */
	double interval_s;		   /* the longest */
	strings limits;			   /* sentences on what the exporters cannot show at all */
};

void prom_notes_add(struct prom_notes *notes, const struct sample *sample);

/* Fill in the limits, and append to unseen what was asked about and not seen. */
void prom_notes_conclude(struct prom_notes *notes, bool needs_gpus, strings *unseen);
void prom_notes_free(struct prom_notes *notes);

typedef VEC(const char *) prom_names;

/* BEFORE, the hosts in brackets, and AFTER; or nothing if there is no host. The list is freed. */
void prom_add_sentence(strings *sentences, const char *before, prom_names *hosts,
		       const char *after);
