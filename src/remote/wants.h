/*
 * A viewer tells a host what it wants on the host's stdin, a line each time:
 * "rdmatop-wants counters processes". Words that a host does not know are skipped. The viewer sends
 * a first line at once and holds stdin open, so the end of stdin after a line is the viewer's end.
 * A route that passes no input on shows that end only by no longer taking the host's output.
 */
#pragma once

#include "util/base.h"

/* fd does not block. Returns 0 or -errno. */
int wants_send(int fd, unsigned int wants);

/* A host's end of the connection. Zero it, and set the two descriptors. */
struct viewer {
	int input; /* -1 once it has ended */
	int output;
	unsigned int wants;
	bool has_gone;

	bool was_heard;
	int64_t blocked_since_ns; /* of the output; or 0 */
	char line[256];
	size_t length;
};

/* At least once a second, and whenever the input is ready. Returns true if wants has changed. */
bool viewer_listen(struct viewer *viewer);
