/* The bytes of a recording become frames. They may come from a stranger, and are not trusted. */
#pragma once

#include "data/filter.h"
#include "record/format/encoder.h"

struct decoder_config {
	const struct filter *filter; /* copied; or NULL */
	size_t most_hosts;
	bool joined; /* The input is several recordings, so any host may still come. */
};

struct decoder;

struct decoder *decoder_new(const struct decoder_config *config);
void decoder_free(struct decoder *decoder);

/* How many bytes of the input have been decoded. */
uint64_t decoder_offset(const struct decoder *decoder);

/*
 * Forget the rest of the input and its damage: what comes next is another segment. Returns true if
 * the last one held more than the start of a header.
 */
bool decoder_begin_input(struct decoder *decoder);

/* Until the next input begins, read a host of the first name as one of the second. */
void decoder_rename(struct decoder *decoder, const char *recorded, const char *shown);

/* Counts the headers so far, without those of segments that continue the one before. */
uint32_t decoder_file(const struct decoder *decoder);

/* Where the segment at hand belongs; zero for a file. */
struct segment_mark decoder_mark(const struct decoder *decoder);

/* Read once from fd, which should be ready. Returns 0 or -errno. */
int decoder_fill(struct decoder *decoder, int fd);

/* The same from memory; a length of 0 ends the input. */
void decoder_add(struct decoder *decoder, const char *bytes, size_t length);

/*
 * Returns 0 with the next frame in *frame; -EAGAIN if more input is needed; -ENODATA at a clean
 * end; or another -errno, described in *error, after which it has ended. Damaged lines are skipped,
 * and make the end -EBADMSG.
 */
int decoder_next(struct decoder *decoder, struct frame *frame, struct error *error);

/* For a reader that stops early: 0, or -EBADMSG for the damage so far. */
int decoder_damage(const struct decoder *decoder, struct error *error);

/* True if the input has ended without a header, as when the program never started. */
bool decoder_saw_nothing(const struct decoder *decoder);

/* True once no more hosts are to be expected. */
bool decoder_knows_all_hosts(const struct decoder *decoder);

/* True if a file with these first bytes is a recording, a piece of one, or gzip that may be one. */
bool wrong_format_recording(const char *bytes, size_t length);
