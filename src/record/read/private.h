/* The small parts of a replay. Each .c file says at its top what it is for. */
#pragma once

#include "cluster/cluster.h"
#include "record/format/decoder.h"
#include "record/read/catalog.h"

/* Frames are of one boot of one machine if their two clocks are as far apart, within this. */
#define SAME_BOOT_NS NS_PER_S

/* renaming.c. Zero it to start. */
struct renaming {
	char name[HOST_NAME_SIZE]; /* The name in the folder's last segment, when reading began. */
	VEC(bool) is_same_host;	   /* One for each segment, filled once another name is met. */
};

/* Before a segment is decoded: have the decoder replace a former name of the folder's host. */
void renaming_apply(struct renaming *renaming, const struct recording *folder, size_t segment,
		    struct decoder *decoder);

/* repeats.c. Zero it to start. */
struct repeats {
	VEC(struct read_stretch) read;
	int64_t latest_wall_ns;
	bool is_repeating; /* The last frame was a repeat. */
};

/*
 * Returns true if the frame is a repeat, or else notes it as read. follows is true if the frame
 * ends a sample that began with the last frame that was read.
 */
bool repeats_check(struct repeats *repeats, const struct frame *frame, bool follows);
void repeats_free(struct repeats *repeats);

/* thinner.c. Zero it, and set the interval. It may be used again after thinner_free. */
struct thinner {
	int64_t interval_ns;
	VEC(struct thinned_host) hosts;
	struct frame made;
};

/* Frames that are to be used in this order, before the next call. */
struct thinned {
	struct frame *frames[2];
	size_t count;
};

void thinner_add(struct thinner *thinner, struct frame *frame, struct thinned *out);

/* At the end: each call gives what one host has left over, until it gives nothing. */
void thinner_flush(struct thinner *thinner, struct thinned *out);
void thinner_free(struct thinner *thinner);

/* copy.c. NULL if the catalog has a folder, or no temporary file can be made. */
struct copy *copy_new(const struct catalog *catalog);

/* Add the merged frame that the cluster has just had. Returns false if the copy has failed. */
bool copy_add(struct copy *copy, const struct frame *frame, struct cluster *cluster);

/* end is what the merge ended with: the copy then goes to the catalog. With 0 it is discarded. */
void copy_close(struct copy *copy, struct catalog *catalog, int end, const struct error *why);
