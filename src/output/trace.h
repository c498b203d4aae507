/* What the library adds to a trace that a writer of format_perfetto or this format is writing. */
#pragma once

#include "output/format.h"

extern const struct format format_readable_trace;

/* Before the first sample: write only this stretch, timed from origin_ns. All are monotonic. */
void trace_crop(struct writer *writer, int64_t from_ns, int64_t to_ns, int64_t origin_ns);

struct traced_span {
	const char *name;
	int thread;
	bool is_step;
	int64_t start_ns, duration_ns; /* By the monotonic clock. */
	int64_t wall_offset_ns;	       /* From that clock to the wall clock. */
};

/* After the samples: open a span's slice, as trace_open_slice does. False if it is cropped away. */
bool trace_open_span(struct writer *writer, const struct traced_span *span);
