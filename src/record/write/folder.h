/* Writing segments into a folder, and removing the oldest. One thread uses it at a time. */
#pragma once

#include "record/format/segments.h"

#include <zlib.h>

/* --keep: how much of a folder is kept. Each is 0 for no limit. */
struct keep {
	uint64_t bytes;
	int64_t age_ns;
};

/* Set a size such as 500MB, an age such as 7d, or both. Returns 0 or -EINVAL. */
int keep_parse(struct keep *keep, const char *text, struct error *error);

/* How long and how large a segment may be, so that whole ones can be removed. */
int64_t keep_segment_ns(struct keep keep);
uint64_t keep_segment_bytes(struct keep keep);

/*
 * How many of the oldest segments are past the age. began_ns has the wall time at which each began,
 * in the order of their numbers, and the last begins now. interval_ns is the time between frames.
 * With trusts_clock, no allowance is made for a clock that may have leapt ahead.
 */
size_t keep_count_expired(struct keep keep, const int64_t *began_ns, size_t count,
			  int64_t interval_ns, bool trusts_clock);

struct folder_config {
	const char *path; /* it ends with a slash, and is borrowed */
	struct keep keep;
	int64_t interval_ns;
	void (*warn)(const char *text); /* Told if the folder holds segments of other hosts. */
};

struct folder;

/* Returns 0 or -errno; -EBUSY if it has a writer. */
int folder_open(struct folder **folder, const struct folder_config *config, struct error *error);

/*
 * These return 0 or -errno. Text is whole lines, and a segment's file is made with the first of
 * them. After a failure, text is thrown away until the next segment begins.
 */
int folder_begin_segment(struct folder *folder, int64_t wall_ns);
int folder_write(struct folder *folder, const char *text, size_t length);

/* True if the segment has its share of the size that is kept. */
bool folder_segment_is_full(const struct folder *folder);

int folder_close(struct folder *folder);

/* Compress the text and flush it, so that it can be read even after a kill. Returns 0 or -errno. */
int gzip_write(gzFile file, const char *text, size_t length);

/* Write the end of the file, and close it. Returns 0 or -errno. */
int gzip_close(gzFile file);
