/* A port's description with more added, which is made again only when either part has changed. */
#pragma once

#include "data/frame.h"

/* Zero it to start. */
struct overlay {
	struct entity *base, *shown; /* references */
};

/* What to add. Of the facts, only those from FACT_NEIGHBOR to FACT_NEIGHBOR_PROBLEM count. */
struct additions {
	const char *facts[FACT_COUNT];
	unsigned int flags, cleared_flags;
	const strings *counters; /* of ORIGIN_NEIGHBOR; or NULL */
};

/* Put the description with its additions into the frame, in place of the port's own. */
void overlay_apply(struct overlay *overlay, struct frame_port *port, const struct additions *more);

void overlay_free(struct overlay *overlay);

/* Append readings to any port of a frame, and not only to its last. */
void frame_port_add_readings(struct frame *frame, struct frame_port *port, const readings *more);
