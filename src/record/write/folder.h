/* Writing segments into a folder, and removing the oldest. One thread uses it at a time. */
#pragma once

#include "record/format/segments.h"
#include "record/write/keep.h"

struct folder_config {
	const char *path; /* it ends with a slash, and is borrowed */
	struct keep keep;
	int64_t interval_ns;
	void (*warn)(const char *text); /* of the segments of other hosts, which are not removed */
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
