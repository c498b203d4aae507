/*
 * Which host a segment is of, as its first lines tell. One folder may hold the segments of several
 * hosts, and one host may have had several names.
 */
#pragma once

#include "data/frame.h"

#include <zlib.h>

struct segment_origin {
	uint64_t run;
	uint64_t host;	      /* A hash of the host's name; 0 if the name cannot be read. */
	uint64_t former_host; /* A hash of its name in the segment before, or 0. */
	bool is_remote;	      /* Recorded through --hosts, so there may be more hosts. */
};

/*
 * Take in a header or a host line, which need not end with a NUL. Returns true for a host line, and
 * then fills name, which is NULL or has HOST_NAME_SIZE bytes.
 */
bool origin_take_line(struct segment_origin *origin, const char *line, size_t length, char *name);

/* Read a segment up to its first host line, and close it. file and name may be NULL. */
struct segment_origin origin_read(gzFile file, char *name);

/* The names that one machine has had. Zero it, and add the present name. */
struct lineage {
	VEC(uint64_t) hosts;
	uint64_t foreign_run; /* a run that ended under the name of another host */
};

void lineage_add(struct lineage *lineage, uint64_t host);

/*
 * True if a segment is of this machine. Ask about a folder's segments from the newest to the
 * oldest, since a segment that follows a renaming tells the name in those before it.
 */
bool lineage_owns(struct lineage *lineage, const struct segment_origin *origin);
