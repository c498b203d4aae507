#include "record/read/reader.h"
#include "record/read/setbacks.h"
#include "util/text.h"

#include <poll.h>
#include <zlib.h>

#define READ_BYTES 16384
#define LATEST_NS ((INT64_C(1) << 62) - 1)
#define CLOCK_STEP_NS (2 * NS_PER_S)
#define CATCH_UP_SLOWDOWN 4

/* The hosts of one recording have clocks that differ by up to this. */
#define SKEW_NS (60 * NS_PER_S)

#define CHECKPOINT_BYTES (256 << 10)
#define MOST_CHECKPOINTS_OF_HOSTS 4096

static int64_t later_by(int64_t ns, int64_t by_ns)
{
	return MIN(MIN(ns, LATEST_NS) + MIN(by_ns, LATEST_NS), LATEST_NS);
}

/* When a segment begins, as the period counts. */
static int64_t begin_of(const struct recording_reader *reader, size_t at)
{
	return reader->recording->segments.items[at].wall_ns -
	       setbacks_at(reader->recording, at, 0);
}

/*
 * A segment may hold times past the next one's start, if the clock was set back. The first one
 * after the period ends its last sample, and shows whether anything is missing.
 */
static bool is_wanted(const struct recording_reader *reader, size_t at)
{
	int64_t begin_ns = begin_of(reader, at), end_ns = NEVER;

	if (at + 1 < reader->recording->segments.count)
		end_ns = MAX(begin_of(reader, at + 1), begin_ns + SEGMENT_LONGEST_NS) + NS_PER_S;
	return (begin_ns - SKEW_NS <= reader->period.to_ns ||
		(at && begin_of(reader, at - 1) <= reader->period.to_ns)) &&
	       end_ns >= reader->period.from_ns - RECORDING_LEAD_IN_NS;
}

/* A segment whose clock was set back is placed as if the one before had run its full length. */
static int64_t shift_after(const struct recording_reader *reader, size_t at, int64_t shift_ns)
{
	const struct segment *segment = &reader->recording->segments.items[at];

	return at && segment->wall_ns < segment[-1].wall_ns && !reader->has_company
		       ? later_by(shift_ns,
				  segment[-1].wall_ns - segment->wall_ns + SEGMENT_LONGEST_NS)
		       : shift_ns;
}

struct entry {
	size_t index; /* of a segment; or 1 + that of a checkpoint */
	int64_t position_ns, shift_ns;
};

/* The last that begins by this position, or with by_wall by this wall time; or else the first. */
static struct entry find_entry(const struct recording_reader *reader, int64_t ns, bool by_wall)
{
	const struct recording *recording = reader->recording;
	struct entry found = { recording->segments.count };
	int64_t shift_ns = 0;

	for (size_t i = 0; i < recording->segments.count; i++) {
		int64_t wall_ns = recording->segments.items[i].wall_ns;

		shift_ns = shift_after(reader, i, shift_ns);
		if (is_wanted(reader, i) &&
		    (found.index == recording->segments.count ||
		     later_by(wall_ns + NS_PER_S, by_wall ? 0 : shift_ns) <= ns))
			found = (struct entry){ i, later_by(wall_ns, shift_ns), shift_ns };
	}
	vec_each (checkpoint, &recording->checkpoints)
		if ((by_wall ? checkpoint->wall_ns : checkpoint->position_ns) < ns)
			found = (struct entry){ checkpoint - recording->checkpoints.items + 1,
						checkpoint->position_ns,
						checkpoint->position_ns - checkpoint->wall_ns };
	return found;
}

static struct entry look_up(const struct recording_reader *reader, int64_t ns, bool by_wall)
{
	struct entry entry;

	pthread_mutex_lock(&reader->catalog->lock);
	entry = find_entry(reader, ns, by_wall);
	pthread_mutex_unlock(&reader->catalog->lock);
	return entry;
}

int64_t reader_entry_ns(const struct recording_reader *reader, int64_t position_ns)
{
	return look_up(reader, position_ns, false).position_ns;
}

int64_t reader_position_of(const struct recording_reader *reader, int64_t wall_ns)
{
	return later_by(wall_ns, look_up(reader, wall_ns, true).shift_ns);
}

static void close_file(struct recording_reader *reader)
{
	if (reader->file)
		gzclose(reader->file);
	reader->file = NULL;
}

static int seek_file(struct recording_reader *reader, struct error *why)
{
	int code;

	reader->must_seek = false;
	if (!reader->file)
		reader->file = recording_open(reader->recording, 0, &reader->file_bytes);
	if (!reader->file && errno == EMFILE)
		return error_system(why, -EMFILE,
				    "each recording that covers a time needs an open file, so "
				    "raise the hard limit (ulimit -Hn)");
	if (!reader->file)
		return error_system(why, -errno, "cannot open it");
	/* A file that is known not to be compressed is sought without being read. */
	gzrewind(reader->file);
	gzdirect(reader->file);
	if (gzseek(reader->file, (z_off_t)decoder_offset(reader->decoder), SEEK_SET) >= 0)
		return 0;
	gzerror(reader->file, &code);
	return error_system(why, code == Z_MEM_ERROR ? -ENOMEM : -EIO, "cannot read it");
}

static void find_end(struct recording_reader *reader)
{
	for (size_t i = reader->segment; i < reader->recording->segments.count; i++)
		reader->end_segment = is_wanted(reader, i) ? i + 1 : reader->end_segment;
}

int reader_enter(struct recording_reader *reader, int64_t position_ns, struct error *error)
{
	const struct recording *recording = reader->recording;
	struct decoder_config config = { reader->filter, RECORDING_MOST_HOSTS,
					 reader->has_company || recording->is_joined };
	const struct checkpoint *checkpoint;
	struct entry entry;

	decoder_free(reader->decoder);
	pthread_mutex_lock(&reader->catalog->lock);
	entry = find_entry(reader, position_ns, false);
	checkpoint = entry.index && !recording->segments.count
			     ? &recording->checkpoints.items[entry.index - 1]
			     : NULL;
	reader->decoder = checkpoint ? decoder_copy(checkpoint->decoder) : decoder_new(&config);
	reader->base_ns = checkpoint ? checkpoint->base_ns : 0;
	reader->position_ns = checkpoint ? checkpoint->position_ns : 0;
	reader->anchored_file = checkpoint ? decoder_file(checkpoint->decoder) : 0;
	pthread_mutex_unlock(&reader->catalog->lock);
	reader->failure = 0;
	reader->has_ended = !recording->path;
	reader->torn = (struct segment_mark){ 0 };
	reader->follows_empty = reader->is_ahead = false;
	reader->past_period_ns = 0;
	if (!reader->decoder)
		return error_system(error, -ENOMEM, "cannot open %s", recording->name);
	reader->is_reading = recording->path && !recording->segments.count;
	reader->segment = reader->first_segment = reader->end_segment =
		reader->is_reading ? 0 : entry.index;
	reader->shift_ns = reader->is_reading ? 0 : entry.shift_ns;
	reader->is_shifted = true;
	reader->entered_ns = position_ns;
	reader->must_seek = reader->is_reading && !recording->is_stream;
	if (reader->is_reading)
		return 0;
	close_file(reader);
	find_end(reader);
	return 0;
}

static void release(struct recording_reader *reader)
{
	close_file(reader);
	decoder_free(reader->decoder);
	reader->decoder = NULL;
	frame_free(&reader->frame);
}

int reader_put_aside(struct recording_reader *reader, struct error *error)
{
	int64_t position_ns = reader->position_ns;
	int err;

	release(reader);
	err = reader_enter(reader, reader->entered_ns, error);
	reader->position_ns = position_ns;
	return err;
}

static void note_failure(struct recording_reader *reader, int err, size_t segment, const char *why)
{
	const struct recording *recording = reader->recording;
	bool is_alone = !reader->has_company && !recording->segments.count;

	if (reader->failure && reader->failure != -ENODEV)
		return;
	/* What is wrong with one of many is damage to the whole. */
	reader->failure = error_set(&reader->error, is_alone || err == -ENODEV ? err : -EBADMSG,
				    "%s%s: %s", recording->name,
				    recording->segments.count
					    ? segment_name(recording->segments.items[segment]).text
					    : "",
				    why);
}

static void pass_segment(struct recording_reader *reader)
{
	reader->segment++;
	reader->is_shifted = false;
}

static void open_segment(struct recording_reader *reader)
{
	while (reader->segment < reader->end_segment) {
		if (!reader->is_shifted)
			reader->shift_ns = shift_after(reader, reader->segment, reader->shift_ns);
		reader->file = is_wanted(reader, reader->segment)
				       ? recording_open(reader->recording, reader->segment,
							&reader->file_bytes)
				       : NULL;
		reader->is_reading = reader->file;
		if (reader->is_reading) {
			renaming_apply(&reader->renaming, reader->recording, reader->segment,
				       reader->decoder);
			return;
		}
		/* The recorder may have removed it meanwhile. */
		if (is_wanted(reader, reader->segment) && errno != ENOENT)
			note_failure(reader, -errno, reader->segment, strerror(errno));
		pass_segment(reader);
	}
	reader->has_ended = true;
}

static void end_input(struct recording_reader *reader, int err, const char *why)
{
	bool has_segments = reader->recording->segments.count;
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
	reader->has_ended = !has_segments || (err == -ENODEV && !reader->has_company);
	if (has_segments) {
		close_file(reader);
		pass_segment(reader);
	}
}

static void leave_input(struct recording_reader *reader)
{
	struct error why = { "" };
	int err = decoder_damage(reader->decoder, &why);

	end_input(reader, err ? err : -ENODATA, why.text);
}

/* The segment stays open, with any part of a line that has been read. */
static void rest(struct recording_reader *reader)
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
	if (!reader->recording->may_grow || reader->failure == -ENODEV)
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
	int length, status, fd = reader->recording->fd;
	char bytes[READ_BYTES];
	const char *reason;

	if (reader->must_seek)
		return seek_file(reader, why);
	if (reader->recording->is_stream)
		return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) <= 0
			       ? -EAGAIN
			       : error_system(why, decoder_fill(reader->decoder, fd),
					      "cannot read it");
	if (reader->follows && lacks_end(reader->file))
		gzclearerr(reader->file);
	length = gzread(reader->file, bytes, sizeof(bytes));
	if (!length && reader->follows && lacks_end(reader->file) &&
	    reader->segment + 1 == reader->recording->segments.count)
		return -EINPROGRESS;
	if (length >= 0)
		return error_system(why, decoder_add(reader->decoder, bytes, length),
				    "cannot read it");
	reason = gzerror(reader->file, &status);
	if (status == Z_ERRNO || status == Z_MEM_ERROR)
		return error_system(why, status == Z_ERRNO ? -errno : -ENOMEM, "cannot read it");
	return error_set(why, -EBADMSG,
			 "its compression is damaged (%s). What comes before that was read",
			 strstr(reason, ": ") ? strstr(reason, ": ") + 2 : reason);
}

/*
 * Segments and other recordings are found by their wall times. So after a step back that no shift
 * makes up for, positions crawl until the clock has caught up with them.
 */
static void await_clock(struct recording_reader *reader, const struct frame *frame, int64_t wall_ns)
{
	int64_t due_ns = reader->base_ns + frame->position_ns;

	reader->is_ahead = !frame->host.remote && frame->wall_ns &&
			   (reader->has_company || reader->recording->segments.count) &&
			   due_ns - (reader->is_ahead ? 0 : CLOCK_STEP_NS) > wall_ns;
	if (reader->is_ahead)
		reader->base_ns = MAX(reader->position_ns +
					      (due_ns - reader->position_ns) / CATCH_UP_SLOWDOWN,
				      wall_ns) -
				  frame->position_ns;
}

static void place(struct recording_reader *reader, struct frame *frame)
{
	struct segment_mark mark = decoder_mark(reader->decoder);
	bool begins = decoder_file(reader->decoder) != reader->anchored_file;
	int64_t wall_ns = later_by(begins && frame->host.remote && mark.wall_ns ? mark.wall_ns
										: frame->wall_ns,
				   reader->shift_ns);

	if (begins && frame->wall_ns) {
		reader->base_ns = MAX(reader->position_ns, wall_ns) - frame->position_ns;
		reader->anchored_file = decoder_file(reader->decoder);
	} else if (!frame->host.remote &&
		   wall_ns - CLOCK_STEP_NS > reader->base_ns + frame->position_ns) {
		reader->base_ns = wall_ns - frame->position_ns;
	}
	await_clock(reader, frame, wall_ns);
	reader->position_ns =
		CLAMP(reader->base_ns + frame->position_ns, reader->position_ns, LATEST_NS);
	frame->position_ns = reader->position_ns;
	reader->mark = mark;
	reader->period_ns = MAX(frame->wall_ns - setbacks_at(reader->recording, reader->segment,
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
	if (reader->period_ns <= reader->period.to_ns || reader->recording->steps_back)
		return false;
	if (!reader->past_period_ns)
		reader->past_period_ns = reader->period_ns;
	return reader->period_ns - reader->past_period_ns >
	       (frame->host.remote ? SKEW_NS : NS_PER_S);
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
				rest(reader);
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
	if (reader->has_company && !reader->recording->segments.count)
		release(reader);
	return -ENODATA;
}

struct decoder *reader_begin_checkpoint(struct recording_reader *reader)
{
	uint64_t offset = decoder_offset(reader->decoder);

	if (reader->recording->segments.count || !reader->is_reading || reader->frame.problem ||
	    offset - reader->checkpoint_offset < MAX(reader->checkpoint_spacing, CHECKPOINT_BYTES))
		return NULL;
	reader->checkpoint_offset = offset;
	return decoder_copy(reader->decoder);
}

/* Past the limit every other one goes, and the later ones lie twice as far apart. */
void reader_add_checkpoint(struct recording_reader *reader, struct decoder *copy, size_t hosts)
{
	struct recording *recording = reader->recording;
	size_t kept = 0;

	pthread_mutex_lock(&reader->catalog->lock);
	if (vec_push(&recording->checkpoints,
		     (struct checkpoint){ reader->position_ns, reader->frame.wall_ns,
					  reader->base_ns, copy }))
		decoder_free(copy);
	if (recording->checkpoints.count > MAX(MOST_CHECKPOINTS_OF_HOSTS / hosts, 2)) {
		for (size_t i = 0; i < recording->checkpoints.count; i++)
			if (i % 2)
				recording->checkpoints.items[kept++] =
					recording->checkpoints.items[i];
			else
				decoder_free(recording->checkpoints.items[i].decoder);
		recording->checkpoints.count = kept;
		reader->checkpoint_spacing = reader->checkpoint_offset / MAX(kept, 1);
	}
	pthread_mutex_unlock(&reader->catalog->lock);
}

double reader_progress(const struct recording_reader *reader)
{
	double share = 0;

	if (reader->has_ended)
		return 1;
	if (reader->file)
		share = MIN((double)gzoffset(reader->file) / (double)MAX(reader->file_bytes, 1), 1);
	if (!reader->recording->segments.count)
		return reader->recording->is_stream ? UNKNOWN : share;
	return ((double)(reader->segment - reader->first_segment) + share) /
	       (double)MAX(reader->end_segment - reader->first_segment, 1);
}

void reader_free(struct recording_reader *reader)
{
	release(reader);
	renaming_free(&reader->renaming);
}
