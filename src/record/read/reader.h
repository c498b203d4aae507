/*
 * Reads one recording in order, from any of its entries: its start, a segment or a checkpoint. A
 * frame's position is its wall time, but for a clock that was set back: positions never fall.
 */
#pragma once

#include "record/format/decoder.h"
#include "record/read/renaming.h"

/* Zero it, and set the first part. All of that is borrowed. */
struct recording_reader {
	struct catalog *catalog;
	struct recording *recording;
	const struct filter *filter;
	struct period period; /* segments that are far from it are not read */
	bool has_company;     /* so -d need not fit it, and its failure ends no other */
	bool follows; /* a folder's last segment, if it is unfinished, is kept open for more */

	struct frame frame;	  /* the last one */
	struct segment_mark mark; /* of its segment */
	int64_t period_ns;	  /* its wall time less any setback, to compare with the period */

	struct decoder *decoder; /* NULL after the end of a file that has company */
	struct renaming renaming;
	int64_t entered_ns; /* the position that reader_enter was given */
	bool must_seek;	    /* a file is opened only when it is read */
	struct gzFile_s *file;
	off_t file_bytes; /* when it was opened */
	size_t segment, first_segment, end_segment;
	int64_t shift_ns, base_ns, position_ns;
	uint32_t anchored_file;
	bool is_reading, has_ended, fits_filter;
	struct segment_mark torn; /* of the last segment, if it lacks its end */
	bool follows_empty;
	bool is_shifted;	/* shift_ns is already that of the segment at hand */
	bool is_ahead;		/* its positions are, of its clock */
	int64_t past_period_ns; /* the time of the first frame after the period; or 0 */
	uint64_t checkpoint_offset, checkpoint_spacing;

	int failure; /* the first */
	struct error error;
};

/* Go to the last entry at or before the position. Returns 0 or -errno. */
int reader_enter(struct recording_reader *reader, int64_t position_ns, struct error *error);

/*
 * For a file whose first frame is not needed yet: give back its descriptor and its memory, and go
 * back to before that frame. Its position stays that of the frame. Returns 0 or -errno.
 */
int reader_put_aside(struct recording_reader *reader, struct error *error);

/* Where reader_enter would go. */
int64_t reader_entry_ns(const struct recording_reader *reader, int64_t position_ns);

/* The position at which a wall time lies, as far as is known. */
int64_t reader_position_of(const struct recording_reader *reader, int64_t wall_ns);

/* Returns 0 with the next frame; -EAGAIN from a pipe; or -ENODATA, which sets any failure. */
int reader_read(struct recording_reader *reader);

/* After its end: take up what has been added to its folder since. */
void reader_read_on(struct recording_reader *reader);

/* Stop reading, and note the damage so far. */
void reader_end(struct recording_reader *reader);

/* If one is due after the last frame, a decoder for reader_add_checkpoint; else NULL. */
struct decoder *reader_begin_checkpoint(struct recording_reader *reader);
void reader_add_checkpoint(struct recording_reader *reader, struct decoder *copy, size_t hosts);

/* From 0 to 1; UNKNOWN for a pipe. */
double reader_progress(const struct recording_reader *reader);
void reader_free(struct recording_reader *reader);
