/* Filling a window by queries that are small enough for the server, one after another. */
#pragma once

#include "prometheus/window.h"

/* Zero it, and set the first part. It learns from each page what the server can bear. */
struct prom_pager {
	struct prom_fleet *fleet;
	struct prom_window *window;
	void (*on_progress)(void *context, double share); /* of the window at hand */
	void *context;

	size_t most_hosts, most_scrapes; /* since a page has failed; or 0 */
	size_t series_a_host;		 /* in the last page; or 0 */
	unsigned int successes;		 /* pages since the last that failed */
};

/* How much time a window should hold. */
int64_t prom_pager_window_ns(const struct prom_pager *pager);

/*
 * Replace what the window holds. A host whose smallest page fails gets a failure of its own.
 * Returns 0; -ERANGE if the window must be shorter; -EINTR; or -EIO.
 */
int prom_pager_fill(struct prom_pager *pager, struct period period, struct error *error);
