/* The producer that the options ask for, and the feed that its samples come through. */
#pragma once

#include "cli/options.h"
#include "core/capture.h"
#include "core/feed.h"

struct session {
	const struct options *options;
	struct feed *feed;

	struct source *source;
	struct ring *ring;
	struct capture *capture;
	struct ring_reader *reader;
	struct feed ring_feed;
};

/* Find the devices. Nothing is sampled yet. Returns 0 or -errno; close it either way. */
int session_open(struct session *session, const struct options *options, unsigned int wants,
		 struct error *error);
int session_start(struct session *session, struct error *error);

/*
 * Stop and free everything. If a reader is still inside a driver call, the name of its device is
 * left in stuck; otherwise that is empty.
 */
void session_close(struct session *session, char *stuck, size_t size);
