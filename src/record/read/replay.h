/* Recordings as a feed. It is pulled, so it loses nothing, and its memory does not grow. */
#pragma once

#include "capture/editor.h"
#include "capture/feed.h"
#include "data/filter.h"
#include "record/read/catalog.h"
#include "reports/coverage.h"

/* All of it is borrowed. */
struct replay_config {
	struct catalog *catalog;
	const struct filter *filter;
	struct cluster *cluster;
	unsigned int wants;
	struct period period; /* zero for all; otherwise the catalog has been probed */
	int64_t interval_ns;  /* Frames are thinned to this interval, unless it is 0. */

	/* For each host, as in a live run; or 0. */
	uint64_t count;
	int64_t duration_ns;

	/* Optional: told of each frame, those of a lead-in too. False ends the replay cleanly. */
	bool (*observe)(void *context, const struct frame *frame, const struct sample *sample);
	void *context;
	struct frame_editor *editor; /* optional */
	bool leaves_copy;	     /* See copy.c. */
	bool follows;		     /* its feed can read on in a folder that grows */
	struct frame_stream *stream; /* Or NULL. It stands for the catalog, filter and period. */
};

/* Returns 0 or -errno. */
int replay_open(struct feed **feed, const struct replay_config *config, struct error *error);
void replay_close(struct feed *feed);

/* From 0 to 1, or UNKNOWN; and the time that it has come to. */
double replay_progress(const struct feed *feed, int64_t *wall_ns);

/* As merge_name_hosts; and note the hosts that ended before their count or duration. */
void replay_name_hosts(const struct feed *feed, struct coverage *coverage);

/* Or "". */
const char *replay_warning(const struct feed *feed);
