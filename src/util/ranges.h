/* Lists of names with numbers in brackets, as Slurm and pdsh write them: gpu[001-016,020],login. */
#pragma once

#include "util/buffer.h"

#define RANGES_MOST_NAMES 16384

enum brackets {
	BRACKETS_ARE_NUMBERS,
	/* Only those that make no sense as a glob are numbers: [10-12] and [1,10], but not [0-3].
	 */
	BRACKETS_MAY_BE_GLOBS,
};

/* The length of the first item: up to one of the separators outside brackets. */
size_t ranges_item_length(const char *list, const char *separators);

/*
 * Append the names that pattern stands for, each as wide as its range's first number. Returns 0;
 * -E2BIG past RANGES_MOST_NAMES in *names; -EINVAL; or -ENOMEM.
 */
int ranges_expand(const char *pattern, enum brackets brackets, strings *names, struct error *error);

/* The reverse: append a list that stands for these names, which it sorts. */
void ranges_put(struct buffer *out, const char **names, size_t count);
