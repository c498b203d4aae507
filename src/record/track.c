#include "record/track.h"
#include "record/setbacks.h"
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
static int64_t begin_of(const struct track *track, size_t at)
{
	return track->recording->segments.items[at].wall_ns - setbacks_at(track->recording, at, 0);
}

/*
 * A segment may hold times past the next one's start, if the clock was set back. The first one
 * after the period ends its last sample, and shows whether anything is missing.
 */
static bool is_wanted(const struct track *track, size_t at)
{
	int64_t begin_ns = begin_of(track, at), end_ns = NEVER;

	if (at + 1 < track->recording->segments.count)
		end_ns = MAX(begin_of(track, at + 1), begin_ns + SEGMENT_LONGEST_NS) + NS_PER_S;
	return (begin_ns - SKEW_NS <= track->period.to_ns ||
		(at && begin_of(track, at - 1) <= track->period.to_ns)) &&
	       end_ns >= track->period.from_ns - RECORDING_LEAD_IN_NS;
}

/* A segment whose clock was set back is placed as if the one before had run its full length. */
static int64_t shift_after(const struct track *track, size_t at, int64_t shift_ns)
{
	const struct segment *segment = &track->recording->segments.items[at];

	return at && segment->wall_ns < segment[-1].wall_ns && !track->has_company
		       ? later_by(shift_ns,
				  segment[-1].wall_ns - segment->wall_ns + SEGMENT_LONGEST_NS)
		       : shift_ns;
}

struct entry {
	size_t index; /* of a segment; or 1 + that of a checkpoint */
	int64_t position_ns, shift_ns;
};

/* The last that begins by this position, or with by_wall by this wall time; or else the first. */
static struct entry find_entry(const struct track *track, int64_t ns, bool by_wall)
{
	const struct recording *recording = track->recording;
	struct entry found = { recording->segments.count };
	int64_t shift_ns = 0;

	for (size_t i = 0; i < recording->segments.count; i++) {
		int64_t wall_ns = recording->segments.items[i].wall_ns;

		shift_ns = shift_after(track, i, shift_ns);
		if (is_wanted(track, i) &&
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

static struct entry look_up(const struct track *track, int64_t ns, bool by_wall)
{
	struct entry entry;

	pthread_mutex_lock(&track->catalog->lock);
	entry = find_entry(track, ns, by_wall);
	pthread_mutex_unlock(&track->catalog->lock);
	return entry;
}

int64_t track_entry_ns(const struct track *track, int64_t position_ns)
{
	return look_up(track, position_ns, false).position_ns;
}

int64_t track_position_of(const struct track *track, int64_t wall_ns)
{
	return later_by(wall_ns, look_up(track, wall_ns, true).shift_ns);
}

static void close_file(struct track *track)
{
	if (track->file)
		gzclose(track->file);
	track->file = NULL;
}

static int seek_file(struct track *track, struct error *why)
{
	int code;

	track->must_seek = false;
	if (!track->file)
		track->file = recording_open(track->recording, 0, &track->file_bytes);
	if (!track->file && errno == EMFILE)
		return error_system(why, -EMFILE,
				    "each recording that covers a time needs an open file, so "
				    "raise the hard limit (ulimit -Hn)");
	if (!track->file)
		return error_system(why, -errno, "cannot open it");
	/* A file that is known not to be compressed is sought without being read. */
	gzrewind(track->file);
	gzdirect(track->file);
	if (gzseek(track->file, (z_off_t)decoder_offset(track->decoder), SEEK_SET) >= 0)
		return 0;
	gzerror(track->file, &code);
	return error_system(why, code == Z_MEM_ERROR ? -ENOMEM : -EIO, "cannot read it");
}

static void find_end(struct track *track)
{
	for (size_t i = track->segment; i < track->recording->segments.count; i++)
		track->end_segment = is_wanted(track, i) ? i + 1 : track->end_segment;
}

int track_enter(struct track *track, int64_t position_ns, struct error *error)
{
	const struct recording *recording = track->recording;
	struct decoder_config config = { track->filter, RECORDING_MOST_HOSTS,
					 track->has_company || recording->is_joined };
	const struct checkpoint *checkpoint;
	struct entry entry;

	decoder_free(track->decoder);
	pthread_mutex_lock(&track->catalog->lock);
	entry = find_entry(track, position_ns, false);
	checkpoint = entry.index && !recording->segments.count
			     ? &recording->checkpoints.items[entry.index - 1]
			     : NULL;
	track->decoder = checkpoint ? decoder_copy(checkpoint->decoder) : decoder_new(&config);
	track->base_ns = checkpoint ? checkpoint->base_ns : 0;
	track->position_ns = checkpoint ? checkpoint->position_ns : 0;
	track->anchored_file = checkpoint ? decoder_file(checkpoint->decoder) : 0;
	pthread_mutex_unlock(&track->catalog->lock);
	track->failure = 0;
	track->has_ended = !recording->path;
	track->torn = (struct segment_mark){ 0 };
	track->follows_empty = track->is_ahead = false;
	track->past_period_ns = 0;
	if (!track->decoder)
		return error_system(error, -ENOMEM, "cannot open %s", recording->name);
	track->is_reading = recording->path && !recording->segments.count;
	track->segment = track->first_segment = track->end_segment =
		track->is_reading ? 0 : entry.index;
	track->shift_ns = track->is_reading ? 0 : entry.shift_ns;
	track->is_shifted = true;
	track->entered_ns = position_ns;
	track->must_seek = track->is_reading && !recording->is_stream;
	if (track->is_reading)
		return 0;
	close_file(track);
	find_end(track);
	return 0;
}

static void release(struct track *track)
{
	close_file(track);
	decoder_free(track->decoder);
	track->decoder = NULL;
	frame_free(&track->frame);
}

int track_put_aside(struct track *track, struct error *error)
{
	int64_t position_ns = track->position_ns;
	int err;

	release(track);
	err = track_enter(track, track->entered_ns, error);
	track->position_ns = position_ns;
	return err;
}

static void note_failure(struct track *track, int err, size_t segment, const char *why)
{
	const struct recording *recording = track->recording;
	bool is_alone = !track->has_company && !recording->segments.count;

	if (track->failure && track->failure != -ENODEV)
		return;
	/* What is wrong with one of many is damage to the whole. */
	track->failure = error_set(&track->error, is_alone || err == -ENODEV ? err : -EBADMSG,
				   "%s%s: %s", recording->name,
				   recording->segments.count
					   ? segment_name(recording->segments.items[segment]).text
					   : "",
				   why);
}

static void pass_segment(struct track *track)
{
	track->segment++;
	track->is_shifted = false;
}

static void open_segment(struct track *track)
{
	while (track->segment < track->end_segment) {
		if (!track->is_shifted)
			track->shift_ns = shift_after(track, track->segment, track->shift_ns);
		track->file = is_wanted(track, track->segment)
				      ? recording_open(track->recording, track->segment,
						       &track->file_bytes)
				      : NULL;
		track->is_reading = track->file;
		if (track->is_reading) {
			renaming_apply(&track->renaming, track->recording, track->segment,
				       track->decoder);
			return;
		}
		/* The recorder may have removed it meanwhile. */
		if (is_wanted(track, track->segment) && errno != ENOENT)
			note_failure(track, -errno, track->segment, strerror(errno));
		pass_segment(track);
	}
	track->has_ended = true;
}

static void end_input(struct track *track, int err, const char *why)
{
	bool has_segments = track->recording->segments.count;
	int status = Z_OK;

	if (track->file)
		gzerror(track->file, &status);
	track->torn =
		status == Z_BUF_ERROR ? decoder_mark(track->decoder) : (struct segment_mark){ 0 };
	track->fits_filter |= err == -ENODATA || err == -EBADMSG;
	/* A recorder that is killed may leave a segment without a whole header. */
	track->follows_empty = has_segments && !decoder_begin_input(track->decoder) &&
			       err == -EPROTO &&
			       (!gzdirect(track->file) || gztell(track->file) < 2);
	if (track->follows_empty)
		err = -ENODATA;
	if (err != -ENODATA)
		note_failure(track, err, track->segment, why);
	track->is_reading = false;
	track->has_ended = !has_segments || (err == -ENODEV && !track->has_company);
	if (has_segments) {
		close_file(track);
		pass_segment(track);
	}
}

static void leave_input(struct track *track)
{
	struct error why = { "" };
	int err = decoder_damage(track->decoder, &why);

	end_input(track, err ? err : -ENODATA, why.text);
}

/* The segment stays open, with any part of a line that has been read. */
static void rest(struct track *track)
{
	struct error why = { "" };

	if (decoder_damage(track->decoder, &why))
		note_failure(track, -EBADMSG, track->segment, why.text);
	track->fits_filter = track->has_ended = true;
}

void track_end(struct track *track)
{
	if (track->is_reading && !track->has_ended)
		leave_input(track);
	track->has_ended = true;
}

void track_read_on(struct track *track)
{
	if (!track->recording->may_grow || track->failure == -ENODEV)
		return;
	find_end(track);
	track->has_ended = false;
}

static bool lacks_end(gzFile file)
{
	int status;

	gzerror(file, &status);
	return status == Z_BUF_ERROR || (status == Z_OK && !gzoffset(file));
}

/* Returns -EINPROGRESS at the end of a segment that is followed and may be added to. */
static int fill(struct track *track, struct error *why)
{
	int length, status, fd = track->recording->fd;
	char bytes[READ_BYTES];
	const char *reason;

	if (track->must_seek)
		return seek_file(track, why);
	if (track->recording->is_stream)
		return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) <= 0
			       ? -EAGAIN
			       : error_system(why, decoder_fill(track->decoder, fd),
					      "cannot read it");
	if (track->follows && lacks_end(track->file))
		gzclearerr(track->file);
	length = gzread(track->file, bytes, sizeof(bytes));
	if (!length && track->follows && lacks_end(track->file) &&
	    track->segment + 1 == track->recording->segments.count)
		return -EINPROGRESS;
	if (length >= 0)
		return error_system(why, decoder_add(track->decoder, bytes, length),
				    "cannot read it");
	reason = gzerror(track->file, &status);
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
static void await_clock(struct track *track, const struct frame *frame, int64_t wall_ns)
{
	int64_t due_ns = track->base_ns + frame->position_ns;

	track->is_ahead = !frame->host.remote && frame->wall_ns &&
			  (track->has_company || track->recording->segments.count) &&
			  due_ns - (track->is_ahead ? 0 : CLOCK_STEP_NS) > wall_ns;
	if (track->is_ahead)
		track->base_ns =
			MAX(track->position_ns + (due_ns - track->position_ns) / CATCH_UP_SLOWDOWN,
			    wall_ns) -
			frame->position_ns;
}

static void place(struct track *track, struct frame *frame)
{
	struct segment_mark mark = decoder_mark(track->decoder);
	bool begins = decoder_file(track->decoder) != track->anchored_file;
	int64_t wall_ns = later_by(begins && frame->host.remote && mark.wall_ns ? mark.wall_ns
										: frame->wall_ns,
				   track->shift_ns);

	if (begins && frame->wall_ns) {
		track->base_ns = MAX(track->position_ns, wall_ns) - frame->position_ns;
		track->anchored_file = decoder_file(track->decoder);
	} else if (!frame->host.remote &&
		   wall_ns - CLOCK_STEP_NS > track->base_ns + frame->position_ns) {
		track->base_ns = wall_ns - frame->position_ns;
	}
	await_clock(track, frame, wall_ns);
	track->position_ns =
		CLAMP(track->base_ns + frame->position_ns, track->position_ns, LATEST_NS);
	frame->position_ns = track->position_ns;
	track->mark = mark;
	track->period_ns = MAX(frame->wall_ns - setbacks_at(track->recording, track->segment,
							    decoder_offset(track->decoder)),
			       0);
	/* Only a recorder's last segment may lack its end. */
	if ((track->torn.run && track->torn.run == mark.run && track->torn.part + 1 == mark.part) ||
	    (track->follows_empty && mark.part > 1))
		note_failure(track, -EBADMSG, track->segment - 1,
			     "it is cut short. The rest was read");
	track->torn.run = 0;
	track->follows_empty = false;
}

/* The first frames after the period still end samples that began in it. */
static bool is_past_period(struct track *track, const struct frame *frame)
{
	if (track->period_ns <= track->period.to_ns || track->recording->steps_back)
		return false;
	if (!track->past_period_ns)
		track->past_period_ns = track->period_ns;
	return track->period_ns - track->past_period_ns > (frame->host.remote ? SKEW_NS : NS_PER_S);
}

int track_read(struct track *track)
{
	struct frame *frame = &track->frame;

	while (!track->has_ended) {
		struct error why;
		int err;

		if (!track->is_reading) {
			open_segment(track);
			continue;
		}
		err = decoder_next(track->decoder, frame, &why);
		if (err == -EAGAIN) {
			err = fill(track, &why);
			if (err == -EAGAIN)
				return err;
			if (err == -EINPROGRESS)
				rest(track);
			if (!err || err == -EINPROGRESS)
				continue;
		}
		if (err) {
			end_input(track, err, why.text);
			continue;
		}
		place(track, frame);
		if (!is_past_period(track, frame))
			return 0;
		leave_input(track);
	}
	/* Thousands of files may follow each other. */
	if (track->has_company && !track->recording->segments.count)
		release(track);
	return -ENODATA;
}

struct decoder *track_begin_checkpoint(struct track *track)
{
	uint64_t offset = decoder_offset(track->decoder);

	if (track->recording->segments.count || !track->is_reading || track->frame.problem ||
	    offset - track->checkpoint_offset < MAX(track->checkpoint_spacing, CHECKPOINT_BYTES))
		return NULL;
	track->checkpoint_offset = offset;
	return decoder_copy(track->decoder);
}

/* Past the limit every other one goes, and the later ones lie twice as far apart. */
void track_add_checkpoint(struct track *track, struct decoder *copy, size_t hosts)
{
	struct recording *recording = track->recording;
	size_t kept = 0;

	pthread_mutex_lock(&track->catalog->lock);
	if (vec_push(&recording->checkpoints,
		     (struct checkpoint){ track->position_ns, track->frame.wall_ns, track->base_ns,
					  copy }))
		decoder_free(copy);
	if (recording->checkpoints.count > MAX(MOST_CHECKPOINTS_OF_HOSTS / hosts, 2)) {
		for (size_t i = 0; i < recording->checkpoints.count; i++)
			if (i % 2)
				recording->checkpoints.items[kept++] =
					recording->checkpoints.items[i];
			else
				decoder_free(recording->checkpoints.items[i].decoder);
		recording->checkpoints.count = kept;
		track->checkpoint_spacing = track->checkpoint_offset / MAX(kept, 1);
	}
	pthread_mutex_unlock(&track->catalog->lock);
}

double track_progress(const struct track *track)
{
	double share = 0;

	if (track->has_ended)
		return 1;
	if (track->file)
		share = MIN((double)gzoffset(track->file) / (double)MAX(track->file_bytes, 1), 1);
	if (!track->recording->segments.count)
		return track->recording->is_stream ? UNKNOWN : share;
	return ((double)(track->segment - track->first_segment) + share) /
	       (double)MAX(track->end_segment - track->first_segment, 1);
}

void track_free(struct track *track)
{
	release(track);
	renaming_free(&track->renaming);
}
