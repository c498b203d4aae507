/* A source yields frames to the capture thread: the kernel, the demo, or a test's script. */
#pragma once

#include "data/frame.h"

struct pass {
	int64_t now_ns, interval_ns;
	unsigned int wants; /* a set of enum want */
	bool everything;    /* a first or last frame: read all that is wanted, due or not */
	bool only_counters; /* no rule will judge it */
	bool only_traffic;  /* and nothing else is read */
	uint32_t host;	    /* which of the source's to read */
	int64_t due_ns;	    /* for poll(): when the next pass is */
};

struct source {
	/*
	 * Add ports and readings to the emptied *frame, and set its host. It returns within a
	 * bounded grace, whatever the devices do, and fails only if they cannot be listed.
	 */
	int (*read)(struct source *source, const struct pass *pass, struct frame *frame,
		    struct error *error);

	/* Optional. Start work that is due between passes, and say when more will be. */
	int64_t (*poll)(struct source *source, const struct pass *pass);

	/* Optional, from any thread: make this read and all later ones return at once. */
	void (*interrupt)(struct source *source);

	/* Optional, while nothing reads from it: true, with what it waits for, if a reader is in a
	 * call. */
	bool (*is_busy)(struct source *source, struct error *with);

	/* Optional, between reads: this port has a new finding, so read again what is read only on
	 * request. */
	void (*recheck)(struct source *source, const struct entity *port);

	void (*close)(struct source *source);

	uint32_t more_hosts;	   /* beyond the first, where it stands for a cluster */
	size_t port_count;	   /* when it was opened */
	int64_t least_interval_ns; /* it must not be read more often; or 0 */
};

static inline void source_close(struct source *source)
{
	if (source)
		source->close(source);
}
