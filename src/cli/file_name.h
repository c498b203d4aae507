/* The names that -o and --record take. */
#pragma once

#include "util/buffer.h"
#include "util/launcher.h"

/* Append pattern with %h, %p, %r, %j and %% filled in. Returns its first unknown letter, or 0. */
char file_name_expand(struct buffer *path, const char *pattern, const struct launch *launch);

/* Append path with a number before its extension, so that a pattern finds it: run-2.rec.gz. */
void file_name_number(struct buffer *numbered, const char *path, unsigned int number);
