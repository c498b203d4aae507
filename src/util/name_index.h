/* A hash table from texts to numbers, such as their places in a vector. */
#pragma once

#include "util/vec.h"

#define NOT_INDEXED UINT32_MAX

/* Zero it to start. */
struct name_index {
	struct indexed_name {
		char *name; /* a copy; or NULL in a free slot */
		uint32_t number;
	} * slots;
	size_t count, capacity;
};

/* The name's number, or NOT_INDEXED. */
uint32_t name_index_find(const struct name_index *index, const char *name);

/* Give a name its number, or a new one. Returns 0 or -ENOMEM. */
int name_index_set(struct name_index *index, const char *name, uint32_t number);

void name_index_free(struct name_index *index);
