/* The recordings that some paths stand for: files, pipes, and the segments and files in folders. */
#pragma once

#include "record/format/segments.h"
#include "record/read/skim.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#define CATALOG_MOST_RECORDINGS 16384

/* From where a file can be read on, without all that comes before. */
struct checkpoint {
	int64_t position_ns, wall_ns, base_ns;
	struct decoder *decoder;
};

/* What is read in order: one file, or all the segments in one folder. */
struct recording {
	char *name; /* for messages */
	char *path; /* of the file, or of the folder with its slash; NULL if there is nothing */
	segments segments; /* empty for a file */
	int fd;		   /* what the path leads to, where it has no other name; or -1 */
	off_t start;
	bool is_stream; /* it can be read only once, from fd */

	/* A folder that was named as a whole may gain segments. Those that it loses stay listed. */
	bool may_grow;
	size_t removed; /* how many of the first have gone */
	struct timespec modified;
	int listings_due;

	/* Where it was fetched from a host: the name for that, and what went wrong there. Or NULL.
	 */
	char *host, *problem;

	/* What catalog_probe finds. The second line is only for a file. */
	struct period span;
	bool is_joined, steps_back;

	/* A file's, once it is probed. setbacks_find gives a folder one for each segment. */
	stretches stretches;
	bool has_setbacks;

	VEC(struct checkpoint) checkpoints; /* under the lock */
};

struct catalog {
	VEC(struct recording) all;
	size_t parts;	    /* it rises with each file or segment that is added */
	struct period span; /* of the frames' wall times, once probed; to_ns is 0 without any */
	bool is_probed;
	pthread_mutex_t lock;
};

#define CATALOG_EMPTY ((struct catalog){ .lock = PTHREAD_MUTEX_INITIALIZER })

/* "-" is stdin. These return 0 or -errno; this one -ENODATA for a folder without a recording. */
int catalog_add(struct catalog *catalog, const char *path, struct error *error);

/* An empty temporary file, for the caller to fill through its fd. */
int catalog_add_spool(struct catalog *catalog, const char *name, struct error *error);

/* Read each pipe to its end, into a temporary file. give_up is as for buffer_write. */
int catalog_spool_streams(struct catalog *catalog, bool (*give_up)(void), struct error *error);

/* Skim the files, and the first and last segments. What cannot be read shows later. */
void catalog_probe(struct catalog *catalog);

/* True if it has a folder that a recorder may add to, and no pipe. */
bool catalog_may_grow(const struct catalog *catalog);

/* List those folders again, while no other thread reads the catalog. */
void catalog_refresh(struct catalog *catalog);

/* The wall time before which all that it held has been removed; or 0. */
int64_t catalog_removed_until(const struct catalog *catalog);

/* Only the span, from any thread. It ends early once *stop is set. */
struct period catalog_span(const struct catalog *catalog, const atomic_bool *stop);

/* By its start or its name: a folder may also hold a job's other files. */
bool catalog_looks_like_recording(const char *path);

/* True if it reads that very file, or the segments in that folder. */
bool catalog_has_path(const struct catalog *catalog, const char *path);

bool catalog_has_stream(const struct catalog *catalog);
void catalog_free(struct catalog *catalog);

/* The recording's file, or that segment of it, for gzread; or NULL with errno set. size may be
 * NULL. */
struct gzFile_s *recording_open(const struct recording *recording, size_t segment, off_t *size);
