/* One gzip stream, made a part at a time. Each part can be read without those after it. */
#pragma once

#include "util/buffer.h"

struct compressor;

/* NULL without memory. */
struct compressor *compressor_new(void);
void compressor_free(struct compressor *compressor);

/* The bytes that stand for this text, valid until the next call. Any failure is noted in them. */
const struct buffer *compressor_add(struct compressor *compressor, const struct buffer *text,
				    bool is_last);
