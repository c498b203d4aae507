/* A format joined to a destination. It remembers its first failure, and then writes no more. */
#pragma once

#include "cli/destination.h"
#include "cli/session.h"

struct printer {
	struct destination destination;
	struct writer writer;
	struct cluster *cluster;
	struct cluster_state state; /* room for its snapshots */
	VEC(struct sample) unshown; /* each host's latest, until a later one is shown */
	bool sorts_hosts;	    /* by name */
	bool holds;		    /* them all, for an overview */
	bool changed;		    /* a snapshot format has samples that its file lacks */
	int64_t snapshot_due_ns;
	int failure; /* -EPIPE is no error, but a reason to stop */
	struct error error;
};

/* Open -o, or else use default_fd. Returns 0 or -errno; close it either way. */
int printer_open(struct printer *printer, const struct session *session, int default_fd,
		 struct error *error);

/* The inputs are accepted. Until then, text for a file is held back, and dropped at the close. */
void printer_commit(struct printer *printer);

/* A sample that is not shown leaves its events to the next one that is. */
void printer_add(struct printer *printer, const struct sample *sample, bool shown);

/* Likewise not shown yet, but to open with a line for each host, and follow in their order. */
void printer_hold(struct printer *printer, const struct sample *sample);

/* Show the latest sample of each host that has ended without one that calls itself the last. */
void printer_add_unfinished(struct printer *printer);

/* When no sample is waiting: write what there is. Returns when to call it again, or NEVER. */
int64_t printer_flush(struct printer *printer);

/* End the text properly. Returns 0, or the -errno of the first failure. */
int printer_close(struct printer *printer, struct error *error);
