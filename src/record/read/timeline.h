/* Gives each frame of one recording its position. timeline.c explains what that is. */
#pragma once

#include "record/read/catalog.h"

/* Zero it, and set the first three fields. */
struct timeline {
	const struct recording *recording;
	struct period period; /* Segments that are far from this are not read. */
	bool is_merged;	      /* Other recordings are read together with this one. */

	int64_t position_ns;	/* That of the last frame. */
	int64_t shift_ns;	/* Added to wall times, to make up for a clock that was set back. */
	int64_t base_ns;	/* Added to the decoder's time, to give a position. */
	size_t segment;		/* The segment that shift_ns belongs to. */
	uint32_t anchored_file; /* The decoder_file for which base_ns was taken from the clock. */
	bool is_ahead;		/* The positions have run ahead of the shifted wall clock. */
};

/* The start of a segment, where reading can begin. A file has only its own start, all zero. */
struct entry_point {
	size_t segment; /* The count of segments, if none is wanted. */
	int64_t position_ns, shift_ns;
};

/* True if the segment may hold a part of the period or of its lead-in. */
bool timeline_wants(const struct timeline *timeline, size_t segment);

/* The last wanted segment whose name is a second or more before this position, or the first. */
struct entry_point timeline_find_entry(const struct timeline *timeline, int64_t position_ns);

/* Forget the frames so far: the next one will be the first of this entry point. */
void timeline_enter(struct timeline *timeline, struct entry_point entry);

/* The position at which a wall time lies, as far as the list of segments tells. */
int64_t timeline_position_of(const struct timeline *timeline, int64_t wall_ns);

/* Where a frame was found. */
struct frame_origin {
	size_t segment;
	uint32_t file;		 /* See decoder_file. */
	int64_t segment_wall_ns; /* The header's "began", or 0. */
};

/* Returns the position of the next frame, whose position_ns is still the decoder's time. */
int64_t timeline_place(struct timeline *timeline, const struct frame *frame,
		       struct frame_origin origin);
