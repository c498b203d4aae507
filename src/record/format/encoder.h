/* Frames become the lines of a recording. */
#pragma once

#include "data/frame.h"
#include "record/format/line.h"

/* What the header says, so that a replay finds what the live run did. */
struct recording_header {
	struct expectations expect;
	size_t hosts; /* How many hosts --hosts names, or 0. */
};

/* Where a segment belongs. All of it is 0 in a file. */
struct segment_mark {
	uint64_t run, part; /* The parts of one run follow each other without a gap. */
	int64_t wall_ns;    /* When the segment began. */
};

struct encoder;

struct encoder *encoder_new(struct recording_header header);
void encoder_free(struct encoder *encoder);

/* Append the header now, unless it has been written: it alone is a sound recording. */
void encoder_begin(struct encoder *encoder, struct buffer *out);

/* What follows is a recording by itself: it has a header, and says all of each host again. */
void encoder_cut(struct encoder *encoder, struct segment_mark mark);

/* True if the host has had no frame since the cut. Its next one should bring its saved state. */
bool encoder_awaits(const struct encoder *encoder, uint32_t host);

/* True if the host's name has changed. A recording takes the new name only after a cut. */
bool encoder_is_renamed(const struct encoder *encoder, const struct host *host);

/* Append the frame's lines; or only count it as lost.  */
void encoder_add(struct encoder *encoder, const struct frame *frame, struct buffer *out);
void encoder_skip(struct encoder *encoder, const struct frame *frame, struct buffer *out);
