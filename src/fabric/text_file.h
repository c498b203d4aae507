/* A text file as people save it: with a byte order mark, in UTF-16, or with any line ends. */
#pragma once

#include "util/buffer.h"

#define TEXT_FILE_MOST_MB 256

/* Make the contents plain UTF-8 with \n line ends. Returns 0, or -EINVAL if they are no text. */
int text_file_normalize(struct buffer *text, struct error *error);

/* Read a file into the empty buffer, and normalize it. Returns 0 or -errno. */
int text_file_read(const char *path, struct buffer *text, struct error *error);
