/* Reads the frames of one recording in order. reader.c has an example. */
#pragma once

#include "record/read/private.h"
#include "record/read/timeline.h"

/* Zero it, set the first three fields, and call reader_enter. What they point to is borrowed. */
struct recording_reader {
	struct timeline timeline; /* It names the recording and the period. */
	const struct filter *filter;
	bool follows; /* Keep a folder's unfinished last segment open, for what is added to it. */

	/* What reader_read gives. */
	struct frame frame;
	struct segment_mark mark; /* The header of the frame's segment. */
	int64_t period_ns;	  /* The frame's time on the scale of --from and --to. */

	struct decoder *decoder; /* NULL once a merged file has ended. */
	struct renaming renaming;
	struct gzFile_s *file; /* NULL until it is needed, and for a pipe. */
	off_t file_bytes;
	size_t segment;			   /* The one that is being read, or is next. */
	size_t first_segment, end_segment; /* The wanted ones from the entry point on. */
	bool is_reading; /* The decoder is in the middle of a file, a pipe or a segment. */
	bool has_ended;
	bool fits_filter;	  /* Some input had what -d names. */
	struct segment_mark torn; /* The header of the segment before, if that lacked its end. */
	bool follows_empty;	  /* The segment before had not even a whole header. */
	int64_t past_period_ns;	  /* The time of the first frame after the period, or 0. */

	int failure; /* The first one, as -errno. */
	struct error error;
};

/* Go to the last segment that begins by this position, or to the start of a file. */
void reader_enter(struct recording_reader *reader, int64_t position_ns);

/* Close a file and free its frame. The next read gives its first frame again. */
void reader_put_aside(struct recording_reader *reader);

/* Returns 0 with the next frame; -EAGAIN from a pipe; or -ENODATA, which sets any failure. */
int reader_read(struct recording_reader *reader);

/* After the end: take up what has been added to the folder since. */
void reader_read_on(struct recording_reader *reader);

/* Stop reading, and note the damage so far. */
void reader_end(struct recording_reader *reader);

/* From 0 to 1; UNKNOWN for a pipe. */
double reader_progress(const struct recording_reader *reader);
void reader_free(struct recording_reader *reader);
