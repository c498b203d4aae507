/*
 * Feeds the bytes of one recording to a decoder, and has the timeline place each frame. A file or a
 * pipe is one input. A folder has one input for each segment, and those that are far from the
 * period are never opened. One decoder reads them all, so a sample can span two segments.
 *
 * For example, a folder has segments from 02:50, 02:55, 03:00 and 03:05, and the period is 02:57 to
 * 02:59. The reader opens that of 02:55 and gives all its frames: the merge marks those before
 * 02:57 as a lead-in. A second after 02:59 it leaves the segment. It also gives the first second of
 * that of 03:00, if the recorder stopped before 02:59, to show how long the gap was.
 *
 * A damaged or missing segment ends only itself. The first failure is kept, and told at the end.
 */
#include "record/read/reader.h"

#include <poll.h>

#define READ_BYTES 16384

static void close_file(struct recording_reader *reader)
{
	if (reader->file)
		gzclose(reader->file);
	reader->file = NULL;
}

static int open_file(struct recording_reader *reader, struct error *why)
{
	reader->file = recording_open(reader->timeline.recording, 0, &reader->file_bytes);
	if (reader->file)
		return 0;
	return error_system(why, -errno,
			    errno == EMFILE
				    ? "each recording that covers a time needs an open file, so "
				      "raise the hard limit (ulimit -Hn)"
				    : "cannot open it");
}

static void find_end(struct recording_reader *reader)
{
	for (size_t i = reader->segment; i < reader->timeline.recording->segments.count; i++)
		reader->end_segment =
			timeline_wants(&reader->timeline, i) ? i + 1 : reader->end_segment;
}

void reader_enter(struct recording_reader *reader, int64_t position_ns)
{
	const struct recording *recording = reader->timeline.recording;
	struct entry_point entry = timeline_find_entry(&reader->timeline, position_ns);

	close_file(reader);
	decoder_free(reader->decoder);
	reader->decoder = decoder_new(&(struct decoder_config){
		.filter = reader->filter,
		.most_hosts = RECORDING_MOST_HOSTS,
		.joined = reader->timeline.is_merged || recording->is_joined });
	timeline_enter(&reader->timeline, entry);
	reader->segment = reader->first_segment = reader->end_segment = entry.segment;
	find_end(reader);
	reader->has_ended = !recording->path;
	reader->is_reading = recording->path && !recording->segments.count;
	reader->torn = (struct segment_mark){ 0 };
	reader->follows_empty = false;
	reader->past_period_ns = reader->failure = 0;
}

static void release(struct recording_reader *reader)
{
	close_file(reader);
	decoder_free(reader->decoder);
	reader->decoder = NULL;
	frame_free(&reader->frame);
}

void reader_put_aside(struct recording_reader *reader)
{
	frame_free(&reader->frame);
	reader_enter(reader, 0);
}

static void note_failure(struct recording_reader *reader, int err, size_t segment, const char *why)
{
	const struct recording *recording = reader->timeline.recording;
	bool is_alone = !reader->timeline.is_merged && !recording->segments.count;

	if (reader->failure && reader->failure != -ENODEV)
		return;
	/* An unreadable file or segment among others counts as damage, as the rest is read. */
	reader->failure = error_set(&reader->error, is_alone || err == -ENODEV ? err : -EBADMSG,
				    "%s%s: %s", recording->name,
				    recording->segments.count
					    ? segment_name(recording->segments.items[segment]).text
					    : "",
				    why);
}

static void open_segment(struct recording_reader *reader)
{
	while (reader->segment < reader->end_segment) {

		reader->file = timeline_wants(&reader->timeline, reader->segment)
				       ? recording_open(reader->timeline.recording, reader->segment,
							&reader->file_bytes)
				       : NULL;
		reader->is_reading = reader->file;
		if (reader->is_reading) {
			renaming_apply(&reader->renaming, reader->timeline.recording,
				       reader->segment, reader->decoder);
			return;
		}
		/* The recorder may have removed it meanwhile. */
		if (timeline_wants(&reader->timeline, reader->segment) && errno != ENOENT)
			note_failure(reader, -errno, reader->segment, strerror(errno));
		reader->segment++;
	}
	reader->has_ended = true;
}

static void end_input(struct recording_reader *reader, int err, const char *why)
{
	bool has_segments = reader->timeline.recording->segments.count;
	int status = Z_OK;

	if (reader->file)
		gzerror(reader->file, &status);
	reader->torn =
		status == Z_BUF_ERROR ? decoder_mark(reader->decoder) : (struct segment_mark){ 0 };
	reader->fits_filter |= err == -ENODATA || err == -EBADMSG;
	/* A recorder that is killed may leave a segment without a whole header. */
	reader->follows_empty = has_segments && !decoder_begin_input(reader->decoder) &&
				err == -EPROTO &&
				(!gzdirect(reader->file) || gztell(reader->file) < 2);
	if (reader->follows_empty)
		err = -ENODATA;
	if (err != -ENODATA)
		note_failure(reader, err, reader->segment, why);
	reader->is_reading = false;
	reader->has_ended = !has_segments || (err == -ENODEV && !reader->timeline.is_merged);
	if (has_segments) {
		close_file(reader);
		reader->segment++;
	}
}

static void leave_input(struct recording_reader *reader)
{
	struct error why = { "" };
	int err = decoder_damage(reader->decoder, &why);

	end_input(reader, err ? err : -ENODATA, why.text);
}

/* The followed segment stays open, and the decoder keeps any part of a line. */
static void await_growth(struct recording_reader *reader)
{
	struct error why = { "" };

	if (decoder_damage(reader->decoder, &why))
		note_failure(reader, -EBADMSG, reader->segment, why.text);
	reader->fits_filter = reader->has_ended = true;
}

void reader_end(struct recording_reader *reader)
{
	if (reader->is_reading && !reader->has_ended)
		leave_input(reader);
	reader->has_ended = true;
}

void reader_read_on(struct recording_reader *reader)
{
	if (!reader->timeline.recording->may_grow || reader->failure == -ENODEV)
		return;
	find_end(reader);
	reader->has_ended = false;
}

static bool lacks_end(gzFile file)
{
	int status;

	gzerror(file, &status);
	return status == Z_BUF_ERROR || (status == Z_OK && !gzoffset(file));
}

/* Returns -EINPROGRESS at the end of a segment that is followed and may be added to. */
static int fill(struct recording_reader *reader, struct error *why)
{
	int length, status, fd = reader->timeline.recording->fd;
	char bytes[READ_BYTES];
	const char *reason;

	if (reader->timeline.recording->is_stream)
		return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) <= 0
			       ? -EAGAIN
			       : error_system(why, decoder_fill(reader->decoder, fd),
					      "cannot read it");
	if (!reader->file)
		return open_file(reader, why);
	if (reader->follows && lacks_end(reader->file))
		gzclearerr(reader->file);
	length = gzread(reader->file, bytes, sizeof(bytes));
	if (!length && reader->follows && lacks_end(reader->file) &&
	    reader->segment + 1 == reader->timeline.recording->segments.count)
		return -EINPROGRESS;
	if (length >= 0) {
		decoder_add(reader->decoder, bytes, length);
		return 0;
	}
	reason = gzerror(reader->file, &status);
	if (status == Z_ERRNO || status == Z_MEM_ERROR)
		return error_system(why, -errno, "cannot read it");
	return error_set(why, -EBADMSG,
			 "its compression is damaged (%s). What comes before that was read",
			 strstr(reason, ": ") ? strstr(reason, ": ") + 2 : reason);
}

static void place(struct recording_reader *reader, struct frame *frame)
{
	struct segment_mark mark = decoder_mark(reader->decoder);

	frame->position_ns = timeline_place(&reader->timeline, frame,
					    (struct frame_origin){ reader->segment,
								   decoder_file(reader->decoder),
								   mark.wall_ns });
	if (reader->timeline.recording->is_copy) {
		frame->host.remote = reader->timeline.recording->was_remote;
		frame->is_filtered = reader->timeline.recording->was_filtered;
	}
	reader->mark = mark;
	reader->period_ns =
		MAX(frame->wall_ns - setbacks_at(reader->timeline.recording, reader->segment,
						 decoder_offset(reader->decoder)),
		    0);
	/* Only a recorder's last segment may lack its end. */
	if ((reader->torn.run && reader->torn.run == mark.run &&
	     reader->torn.part + 1 == mark.part) ||
	    (reader->follows_empty && mark.part > 1))
		note_failure(reader, -EBADMSG, reader->segment - 1,
			     "it is cut short. The rest was read");
	reader->torn.run = 0;
	reader->follows_empty = false;
}

/* The first frames after the period still end samples that began in it. */
static bool is_past_period(struct recording_reader *reader, const struct frame *frame)
{
	if (reader->period_ns <= reader->timeline.period.to_ns ||
	    reader->timeline.recording->steps_back)
		return false;
	if (!reader->past_period_ns)
		reader->past_period_ns = reader->period_ns;
	return reader->period_ns - reader->past_period_ns >
	       (frame->host.remote ? RECORDING_SKEW_NS : NS_PER_S);
}

int reader_read(struct recording_reader *reader)
{
	struct frame *frame = &reader->frame;

	while (!reader->has_ended) {
		struct error why;
		int err;

		if (!reader->is_reading) {
			open_segment(reader);
			continue;
		}
		err = decoder_next(reader->decoder, frame, &why);
		if (err == -EAGAIN) {
			err = fill(reader, &why);
			if (err == -EAGAIN)
				return err;
			if (err == -EINPROGRESS)
				await_growth(reader);
			if (!err || err == -EINPROGRESS)
				continue;
		}
		if (err) {
			end_input(reader, err, why.text);
			continue;
		}
		place(reader, frame);
		if (!is_past_period(reader, frame))
			return 0;
		leave_input(reader);
	}
	/* Thousands of files may follow each other. */
	if (reader->timeline.is_merged && !reader->timeline.recording->segments.count)
		release(reader);
	return -ENODATA;
}

double reader_progress(const struct recording_reader *reader)
{
	double share = 0;

	if (reader->has_ended)
		return 1;
	if (reader->file)
		share = MIN((double)gzoffset(reader->file) / (double)MAX(reader->file_bytes, 1), 1);
	if (!reader->timeline.recording->segments.count)
		return reader->timeline.recording->is_stream ? UNKNOWN : share;
	return ((double)(reader->segment - reader->first_segment) + share) /
	       (double)MAX(reader->end_segment - reader->first_segment, 1);
}

void reader_free(struct recording_reader *reader)
{
	release(reader);
	vec_free(&reader->renaming.is_same_host);
}
