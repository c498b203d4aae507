/* A long recording is a folder of segments, each of which is a compressed recording by itself. */
#pragma once

#include "util/units.h"
#include "util/vec.h"

#define FOLDER_LOCK_NAME ".rdmatop.lock"
#define SEGMENT_LONGEST_NS (300 * NS_PER_S)

/* Its name says both. The numbers give the order, since a clock can be set back. */
struct segment {
	uint64_t number;
	int64_t wall_ns; /* when it began, in whole seconds */
	bool is_plain;	 /* someone has run gunzip on it, so its name lacks the .gz */
};

typedef VEC(struct segment) segments;

struct segment_name {
	char text[64];
};

struct segment_name segment_name(struct segment segment);

/* False for any name that segment_name does not give. */
bool segment_parse(const char *name, struct segment *segment);

/* Add one to a list that is in order, oldest first and without repeats. Returns 0 or -ENOMEM. */
int segments_add(segments *list, struct segment segment);

/* Fill an empty list with those in a folder, in that order. Returns 0 or -errno. */
int segments_list(segments *list, const char *folder);
