/* --prometheus: the hosts' frames, made of what a server has scraped from their exporters. */
#pragma once

#include "capture/frame_stream.h"
#include "data/filter.h"
#include "util/moment.h"

/* All of it is borrowed until prom_source_close. */
struct prom_config {
	const char *url;
	const char *matchers;	 /* from promql_add_matchers */
	const char *curl_config; /* a path; or NULL */
	const strings *hosts;	 /* empty for all that the server has */
	const struct filter *filter;
	bool wants_gpus;
	bool is_viewed; /* on the screen: it fills the graphs, and has no end */

	/*
	 * A period of the past. Without one it goes on from the present; or with look_back_ns, it
	 * reads that much before the present and ends.
	 */
	struct moment from, to;
	int64_t look_back_ns;

	int stop_fd;		       /* ends the opening when it is readable */
	void (*tell)(const char *why); /* why the opening waits */
};

struct prom_source;

/* Find the hosts, and begin to fetch. Returns 0 or -errno. */
int prom_source_open(struct prom_source **source, const struct prom_config *config,
		     struct error *error);
void prom_source_close(struct prom_source *source);

struct frame_stream *prom_source_stream(struct prom_source *source);

/* What is read. to_ns is NEVER where it has no end. */
struct period prom_source_period(const struct prom_source *source);

/* What there is to say once the frames have ended. Zero it to start. */
struct prom_report {
	strings hosts; /* their names, by index */
	strings warnings;
	strings unseen; /* sentences on what was asked about and not seen */
};

/* Stop fetching. */
void prom_source_conclude(struct prom_source *source, struct prom_report *report);
void prom_report_free(struct prom_report *report);
