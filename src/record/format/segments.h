/* A long recording is a folder of segments, each of which is a compressed recording by itself. */
#pragma once

#include "util/units.h"
#include "util/vec.h"

#define FOLDER_LOCK_NAME ".rdmatop.lock"
#define SEGMENT_LONGEST_NS (300 * NS_PER_S)

/* A segment's name holds its number and its time. The number gives the order, as clocks step. */
struct segment {
	uint64_t number;
	int64_t wall_ns; /* When it began. A name has only whole seconds. */
	bool is_plain;	 /* Someone has run gunzip on it, so its name lacks the .gz. */

	/* Only in a temporary copy (record/read/copy.c), where the segments share one file. */
	off_t offset;
	int64_t shift_ns; /* The position of its first frame, less wall_ns. */
};

typedef VEC(struct segment) segments;

struct segment_name {
	char text[64];
};

struct segment_name segment_name(struct segment segment);

/* False for any name that segment_name does not give. */
bool segment_parse(const char *name, struct segment *segment);

/* Add one to a list that is in order, oldest first and without repeats. */
void segments_add(segments *list, struct segment segment);

/* Fill an empty list with those in a folder, in that order. Returns 0 or -errno. */
int segments_list(segments *list, const char *folder);
