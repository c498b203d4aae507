/* One port's entry in a frame's "bursts". docs/recordings.md describes it. */
#pragma once

#include "data/bursts.h"
#include "util/buffer.h"

#include <jansson.h>

/* bursts is NULL for a port that has none. */
void burst_fields_put(struct buffer *out, const struct bursts *bursts);

/* Returns false if it is malformed. */
bool burst_fields_read(const json_t *fields, struct bursts *bursts);
