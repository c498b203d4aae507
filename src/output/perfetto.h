/* Slices for a trace that a format_perfetto writer is writing. */
#pragma once

#include "output/format.h"

/* Open a slice's event, up to its "args" object. The caller fills that, and closes both. */
void perfetto_open_slice(struct writer *writer, const char *name, int pid, int tid, int64_t wall_ns,
			 int64_t duration_ns);
