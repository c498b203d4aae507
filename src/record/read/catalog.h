/* The recordings that some paths stand for: files, pipes, and the segments and files in folders. */
#pragma once

#include "record/format/segments.h"
#include "record/read/skim.h"

#include <stdatomic.h>
#include <sys/types.h>

#define CATALOG_MOST_RECORDINGS 16384

/* What is read in order: one file, or all the segments in one folder. */
struct recording {
	char *name;	   /* For messages. */
	char *path;	   /* A folder's ends with a slash. NULL if a host has sent nothing. */
	segments segments; /* Empty for a file. */
	int fd;		   /* Holds a pipe or a temporary file open; otherwise -1. */
	off_t start; /* Where the recording begins in its file, as stdin may have been read from. */
	bool is_stream; /* It can be read only once, from fd. */

	/* A folder that was named as a whole may gain segments. Those that it loses stay listed. */
	bool may_grow;
	size_t removed; /* How many of the first segments have gone. */
	struct timespec modified;
	int listings_due;

	/* With --hosts: the host that sent it, and what went wrong there. Otherwise NULL. */
	char *host, *problem;

	/* What catalog_probe finds. */
	struct period span;
	bool is_joined;	 /* The file has several headers. */
	bool steps_back; /* The file's wall times fall somewhere. */

	/* catalog_probe finds a file's stretches. setbacks_find gives a folder one a segment. */
	stretches stretches;
	bool has_setbacks;

	/* For the catalog's copy: what to put back into each frame that is read from it. */
	bool is_copy, was_remote, was_filtered;
};

/* Zero it to start. */
struct catalog {
	VEC(struct recording) all;
	size_t parts;  /* The files and segments that have been added. */
	strings empty; /* Folders that were named, or may be a host's, and gave no recording. */
	struct period span; /* The frames' wall times, once probed; to_ns is 0 without any. */
	bool is_probed;

	/* All the files as one recording in segments. The survey's thread sets has_copy last. */
	atomic_bool has_copy;
	struct recording copy;
	int copy_end; /* What reading the files ended with, as the copy has none of their damage. */
	struct error copy_error;
};

/* "-" is stdin. These return 0 or -errno; this one -ENODATA for a folder without a recording. */
int catalog_add(struct catalog *catalog, const char *path, struct error *error);

/* A file in $TMPDIR that has no name, and that only this user can open. Returns its fd. */
int catalog_open_temporary(const char *name, struct error *error);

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

/* Set the name, and from that or the fd the path. */
void recording_set_name(struct recording *recording, const char *name);
void recording_free(struct recording *recording);

/* The file or that segment, for gzread; or NULL with errno set. size may be NULL. */
struct gzFile_s *recording_open(const struct recording *recording, size_t segment, off_t *size);

/*
 * Give the recordings of a probed catalog their setbacks (see setbacks.c), and return the time from
 * the first frame to the last. Steps of under five minutes are looked for only within depth_ns of a
 * folder's end.
 */
struct period setbacks_find(struct catalog *catalog, int64_t depth_ns);

/* The setback of a folder's segment, or of the line that ends at this offset in a file. */
int64_t setbacks_at(const struct recording *recording, size_t segment, uint64_t offset);
