/*
 * Only the start of a segment can be entered, and a plain recording is one long stretch. So while
 * the screen's survey reads files, this writes their merged frames again, cut into short segments.
 * Once the copy is whole, the catalog holds it, and every later seek reads the copy in their place.
 *
 * The segments share one temporary file, which has no name and so goes when the process does. Each
 * is a gzip stream with a zero byte after it, at which zlib stops reading. Every frame bears its
 * position under "at", as those recorded through --hosts do, so the copy repeats them exactly.
 *
 * The copy is given up if it would leave less room on its disk than it takes, or if a write fails.
 * Seeks then go on reading the files from their start.
 */
#include "record/read/private.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A seek reads up to this much text in vain. */
#define SEGMENT_BYTES_A_HOST (256 << 10)

struct copy {
	struct recording recording;
	struct encoder *encoder;
	struct buffer text;
	gzFile segment;	 /* The one that is being written. */
	size_t hosts;	 /* How many have been seen. */
	uint64_t length; /* The text in that segment. */
	bool has_failed;
};

struct copy *copy_new(const struct catalog *catalog)
{
	struct copy *copy;
	int fd;

	/* A folder has segments of its own, and may grow. */
	vec_each (recording, &catalog->all)
		if (recording->segments.count)
			return NULL;
	fd = catalog_open_temporary("a copy", NULL);
	if (fd < 0)
		return NULL;
	copy = allocated(calloc(1, sizeof(*copy)));
	copy->recording = (struct recording){ .fd = fd, .is_copy = true };
	recording_set_name(&copy->recording, "the temporary copy of ");
	copy->encoder = encoder_new((struct recording_header){ .hosts = RECORDING_MOST_HOSTS });
	/* With a run, the encoder repeats in each segment which hosts cannot be read. */
	encoder_cut(copy->encoder, (struct segment_mark){ .run = 1 });
	return copy;
}

static void end_segment(struct copy *copy)
{
	if (copy->segment)
		copy->has_failed |= gzclose(copy->segment) || write(copy->recording.fd, "", 1) != 1;
	copy->segment = NULL;
}

static void begin_segment(struct copy *copy, const struct frame *frame)
{
	struct recording *recording = &copy->recording;
	struct segment segment = { .number = recording->segments.count + 1,
				   .wall_ns = frame->wall_ns,
				   .shift_ns = frame->position_ns - frame->wall_ns };

	end_segment(copy);
	segment.offset = lseek(recording->fd, 0, SEEK_CUR);
	vec_push(&recording->segments, segment);
	encoder_cut(copy->encoder, (struct segment_mark){ 1, segment.number, segment.wall_ns });
	copy->length = 0;
	copy->segment = gzdopen(fcntl(recording->fd, F_DUPFD_CLOEXEC, 0), "wb1");
	copy->has_failed |= !copy->segment;
}

/* Others write to the disk too, so its room is measured anew for every 256 kB of text. */
static bool has_room(const struct copy *copy, size_t length)
{
	struct statvfs disk;

	if (copy->length && copy->length % SEGMENT_BYTES_A_HOST + length < SEGMENT_BYTES_A_HOST)
		return true;
	return !fstatvfs(copy->recording.fd, &disk) &&
	       (!disk.f_blocks ||
		disk.f_bavail * disk.f_frsize >
			lseek(copy->recording.fd, 0, SEEK_CUR) + length + SEGMENT_BYTES_A_HOST);
}

bool copy_add(struct copy *copy, const struct frame *frame, struct cluster *cluster)
{
	struct saved_state saved = { .failed = false };
	struct frame own = *frame;
	size_t length;

	copy->hosts = MAX(copy->hosts, frame->host.index + 1);
	if (!frame->problem && frame->wall_ns &&
	    (!copy->segment || copy->length >= SEGMENT_BYTES_A_HOST * copy->hosts))
		begin_segment(copy, frame);
	own.host.remote = true;
	if (!frame->problem && encoder_awaits(copy->encoder, frame->host.index)) {
		cluster_save_state(cluster, frame->host.index, &saved);
		own.saved = &saved;
	}
	buffer_clear(&copy->text);
	encoder_add(copy->encoder, &own, &copy->text);
	saved_state_free(&saved);
	/* The format has no keys for these two. */
	copy->recording.was_remote |= frame->host.remote;
	copy->recording.was_filtered |= frame->is_filtered;
	length = copy->text.bytes.count;
	/* Before the first segment, only hosts that cannot be read lose nothing by waiting. */
	if (copy->segment)
		copy->has_failed |= !has_room(copy, length) ||
				    !gzfwrite(copy->text.bytes.items, 1, length, copy->segment);
	else
		copy->has_failed |= !frame->problem;
	copy->length += length;
	return !copy->has_failed;
}

void copy_close(struct copy *copy, struct catalog *catalog, int end, const struct error *why)
{
	if (!copy)
		return;
	end_segment(copy);
	/* Files that fit into one segment are as quick to read as their copy. */
	if (end && !copy->has_failed && copy->recording.segments.count > 1) {
		catalog->copy = copy->recording;
		catalog->copy_end = end;
		catalog->copy_error = *why;
		catalog->has_copy = true;
	} else {
		recording_free(&copy->recording);
	}
	encoder_free(copy->encoder);
	buffer_free(&copy->text);
	free(copy);
}
