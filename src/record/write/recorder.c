#include "record/write/recorder.h"

#include "util/clock.h"
#include "util/thread.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A batch is written when it is this old or this large. */
#define FLUSH_NS (250 * NS_PER_MS)
#define BATCH_BYTES 65536

/* How much may wait before routine frames are lost; and before all are. */
#define ROUTINE_BYTES (256 << 10)
#define MOST_BYTES (64 << 20)

/* A seek reads a segment or two, so they are kept small. */
#define SEGMENT_BYTES_A_HOST (2 << 20)

#define LEAD_IN_BYTES (1 << 20)
#define CLOCK_STEP_NS (2 * NS_PER_S)
#define RETRY_NS NS_PER_S

/* Text, and where new segments begin in it. */
struct batch {
	struct buffer text;
	VEC(struct cut {
		size_t offset;
		int64_t wall_ns;
	})
	cuts;
};

struct recorder {
	struct recorder_config config;
	pthread_t thread;
	int wakeup;
	size_t batch_bytes;

	/* The producer's. */
	struct encoder *encoder;
	struct segment_mark mark;
	int64_t cut_position_ns, cut_wall_ns;
	uint64_t segment_bytes;
	bool has_cut;
	bool is_under_way; /* False while a replay's lead-in may still begin again. */

	pthread_mutex_t lock;
	struct batch waiting;
	struct command command;
	uint64_t frames;
	bool woken, closing;
	bool has_stopped;	 /* The writer has given up. */
	bool is_full, is_broken; /* These are about the segment that is being written. */

	/* The writer's. */
	struct batch writing;
	gzFile gzip; /* With config.compresses, from the first text on. */
	int failure;
	struct error error;
};

static void wake(struct recorder *recorder)
{
	if (!recorder->woken)
		eventfd_write(recorder->wakeup, 1);
	recorder->woken = true;
}

static void clear_batch(struct batch *batch)
{
	buffer_clear(&batch->text);
	batch->cuts.count = 0;
}

static void cut(struct recorder *recorder, const struct frame *frame, int64_t wall_ns)
{
	struct batch *batch = &recorder->waiting;
	struct segment_mark *mark = &recorder->mark;

	if (recorder->config.folder) {
		/* What was thrown away leaves a gap, so the run is a new one. */
		if (!mark->run || recorder->is_broken)
			*mark = (struct segment_mark){ (uint64_t)(clock_wall_ns() / NS_PER_US) +
						       1 };
		mark->part++;
		mark->wall_ns = wall_ns;
		vec_push(&batch->cuts, (struct cut){ batch->text.bytes.count, wall_ns });
	}
	encoder_cut(recorder->encoder, *mark);
	recorder->has_cut = true;
	recorder->is_full = false;
	recorder->cut_position_ns = frame->position_ns;
	recorder->cut_wall_ns = wall_ns;
	recorder->segment_bytes = 0;
}

static bool segment_is_over(const struct recorder *recorder, const struct frame *frame,
			    int64_t wall_ns)
{
	const struct recorder_config *config = &recorder->config;
	int64_t age_ns = frame->position_ns - recorder->cut_position_ns;

	if (recorder->is_broken)
		return age_ns >= RETRY_NS;
	/* The clocks of a recording's hosts differ, which is no step. */
	return age_ns >= keep_segment_ns(config->keep) || recorder->is_full ||
	       encoder_is_renamed(recorder->encoder, &frame->host) ||
	       recorder->segment_bytes >= SEGMENT_BYTES_A_HOST * MAX(config->header.hosts,
								     frame->host.remote ? 16 : 1) ||
	       (llabs(wall_ns - recorder->cut_wall_ns - age_ns) > CLOCK_STEP_NS &&
		!(config->replays && frame->host.remote));
}

/*
 * An excerpt needs only the last minute before its period. So the frames before that are thrown
 * away, and the excerpt begins anew, each time that half of the remaining way has been covered.
 */
static bool lead_in_is_too_long(const struct recorder *recorder, const struct frame *frame)
{
	int64_t ahead_ns = recorder->config.from_wall_ns - RECORDING_LEAD_IN_NS - frame->wall_ns;

	return !recorder->is_under_way && ahead_ns >= 0 &&
	       (frame->wall_ns - recorder->cut_wall_ns >= ahead_ns ||
		recorder->waiting.text.bytes.count >= LEAD_IN_BYTES);
}

static void encode(struct recorder *recorder, struct frame *frame)
{
	const struct recorder_config *config = &recorder->config;
	int64_t wall_ns = frame->host.remote && !config->replays ? clock_wall_ns() : frame->wall_ns;
	struct buffer *out = &recorder->waiting.text;
	struct saved_state saved = { .failed = false };
	size_t before;

	recorder->is_under_way |= !frame->is_lead_in;
	if (lead_in_is_too_long(recorder, frame)) {
		clear_batch(&recorder->waiting);
		recorder->has_cut = false;
	}
	if (recorder->has_cut ? config->folder && recorder->is_under_way &&
					segment_is_over(recorder, frame, wall_ns)
			      : config->folder || config->replays)
		cut(recorder, frame, wall_ns);
	frame->saved = NULL;
	if (recorder->has_cut && encoder_awaits(recorder->encoder, frame->host.index) &&
	    !frame->problem) {
		cluster_save_state(config->cluster, frame->host.index, &saved);
		frame->saved = &saved;
	}
	before = out->bytes.count;
	encoder_add(recorder->encoder, frame, out);
	recorder->segment_bytes += out->bytes.count - before;
	frame->saved = NULL;
	saved_state_free(&saved);
}

static bool write_batch(struct recorder *recorder);

bool recorder_add(void *context, const struct frame *frame, bool routine)
{
	struct recorder *recorder = context;
	struct buffer *out = &recorder->waiting.text;
	struct frame own = *frame;
	size_t room =
		routine ? ROUTINE_BYTES * MAX(recorder->config.header.hosts / 16, 1) : MOST_BYTES;
	bool is_ready;

	own.with_bursts |= recorder->config.with_bursts;
	pthread_mutex_lock(&recorder->lock);
	if (recorder->command.words &&
	    (!recorder->frames || (frame->last && recorder->command.has_ended)))
		own.command = &recorder->command;
	/* A command goes on without its recording, which must then take no memory. */
	if (recorder->has_stopped)
		clear_batch(&recorder->waiting);
	if (out->bytes.count < MIN(room, MOST_BYTES) || frame->last || recorder->config.replays)
		encode(recorder, &own);
	else
		encoder_skip(recorder->encoder, &own, out);
	is_ready = (!recorder->config.batches || out->bytes.count >= recorder->batch_bytes) &&
		   recorder->is_under_way;
	/* The first frame goes at once: a viewer is waiting for it. */
	if (!recorder->config.replays && (!recorder->frames || is_ready))
		wake(recorder);
	recorder->frames++;
	pthread_mutex_unlock(&recorder->lock);
	return !recorder->config.replays ||
	       (!recorder->failure && (!is_ready || write_batch(recorder)));
}

void recorder_end_command(struct recorder *recorder, struct command_result result)
{
	pthread_mutex_lock(&recorder->lock);
	recorder->command.has_ended = true;
	recorder->command.result = result;
	pthread_mutex_unlock(&recorder->lock);
}

/* Returns true if nothing will follow it. */
static bool take_text(struct recorder *recorder)
{
	struct batch spare = recorder->writing;
	eventfd_t ignored;
	bool closing;

	clear_batch(&spare);
	if (spare.text.bytes.capacity > MOST_BYTES / 16)
		buffer_free(&spare.text);
	pthread_mutex_lock(&recorder->lock);
	recorder->writing = recorder->waiting;
	recorder->waiting = spare;
	if (recorder->woken)
		eventfd_read(recorder->wakeup, &ignored);
	recorder->woken = false;
	closing = recorder->closing;
	pthread_mutex_unlock(&recorder->lock);
	return closing;
}

/* Returns how the last of it went. */
static int write_segments(struct recorder *recorder)
{
	const struct batch *batch = &recorder->writing;
	struct folder *folder = recorder->config.folder;
	int err = recorder->failure;
	size_t done = 0;

	for (size_t i = 0; i <= batch->cuts.count; i++) {
		size_t end = i < batch->cuts.count ? batch->cuts.items[i].offset
						   : batch->text.bytes.count;

		if (!err && end > done)
			err = folder_write(folder, batch->text.bytes.items + done, end - done);
		if (i < batch->cuts.count && !(err && recorder->config.replays))
			err = folder_begin_segment(folder, batch->cuts.items[i].wall_ns);
		done = end;
	}
	pthread_mutex_lock(&recorder->lock);
	recorder->is_broken = err;
	recorder->is_full = !recorder->waiting.cuts.count && folder_segment_is_full(folder);
	pthread_mutex_unlock(&recorder->lock);
	return err;
}

static int write_file(struct recorder *recorder, bool is_last)
{
	const struct recorder_config *config = &recorder->config;
	const struct buffer *text = &recorder->writing.text;
	int err = 0;

	if (!config->compresses)
		return buffer_write(text, config->fd, config->give_up);
	if (!recorder->gzip)
		recorder->gzip = gzdopen(fcntl(config->fd, F_DUPFD_CLOEXEC, 0), "wb");
	if (!recorder->gzip)
		return -errno;
	if (text->bytes.count)
		err = gzip_write(recorder->gzip, text->bytes.items, text->bytes.count);
	if (err || !is_last)
		return err;
	err = gzip_close(recorder->gzip);
	recorder->gzip = NULL;
	return err;
}

/* Returns false if it is of no use to go on. A live folder outlasts a full disk. */
static bool write_text(struct recorder *recorder, bool is_last)
{
	const struct recorder_config *config = &recorder->config;
	bool may_recover = config->folder && !config->replays;
	int err = config->folder ? write_segments(recorder) : write_file(recorder, is_last);
	struct error news;

	if (err && err != recorder->failure)
		error_system(&recorder->error, err, "cannot write to %s", config->name);
	if (may_recover && !err != !recorder->failure) {
		error_set(&news, 0,
			  err ? "%s; the recording has a gap until that passes"
			      : "%s is being written again",
			  err ? recorder->error.text : config->name);
		config->warn(news.text);
	}
	recorder->failure = err;
	return !err || may_recover;
}

static bool write_batch(struct recorder *recorder)
{
	bool is_last = take_text(recorder);

	return write_text(recorder, is_last);
}

static void *run(void *argument)
{
	struct recorder *recorder = argument;
	const struct recorder_config *config = &recorder->config;
	struct pollfd fds[] = { { recorder->wakeup, POLLIN, 0 },
				{ config->folder ? -1 : config->fd, 0, 0 } };

	for (bool closing = false; !closing;) {
		closing = take_text(recorder);
		if (!write_text(recorder, closing) || closing)
			break;
		/* A remote rdmatop learns here, at once, that its viewer has gone. */
		closing = poll(fds, ARRAY_SIZE(fds), config->batches ? FLUSH_NS / NS_PER_MS : -1) >
				  0 &&
			  fds[1].revents;
		recorder->failure = closing ? -EPIPE : recorder->failure;
	}
	if (recorder->failure && config->ring)
		ring_end(config->ring, recorder->failure == -EPIPE ? 0 : recorder->failure,
			 &recorder->error);
	pthread_mutex_lock(&recorder->lock);
	recorder->has_stopped = true;
	pthread_mutex_unlock(&recorder->lock);
	return NULL;
}

static void free_recorder(struct recorder *recorder)
{
	if (recorder->wakeup >= 0)
		close(recorder->wakeup);
	encoder_free(recorder->encoder);
	if (recorder->gzip)
		gzclose(recorder->gzip);
	buffer_free(&recorder->waiting.text);
	buffer_free(&recorder->writing.text);
	vec_free(&recorder->waiting.cuts);
	vec_free(&recorder->writing.cuts);
	pthread_mutex_destroy(&recorder->lock);
	free(recorder);
}

int recorder_open(struct recorder **out, const struct recorder_config *config)
{
	struct recorder *recorder = allocated(calloc(1, sizeof(*recorder)));
	int err;

	recorder->config = *config;
	recorder->batch_bytes =
		config->keep.bytes ? MIN(config->keep.bytes / 8, BATCH_BYTES) : BATCH_BYTES;
	if (config->command)
		recorder->command = *config->command;
	pthread_mutex_init(&recorder->lock, NULL);
	recorder->encoder = encoder_new(config->header);

	recorder->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	err = recorder->wakeup < 0 ? -errno : 0;
	if (!config->folder && !config->replays)
		encoder_begin(recorder->encoder, &recorder->waiting.text);
	if (!err && !config->replays)
		err = thread_start(&recorder->thread, "rdmatop-record", run, recorder);
	if (err)
		free_recorder(recorder);
	else
		*out = recorder;
	return err;
}

int recorder_close(struct recorder *recorder, struct error *error)
{
	int err;

	if (!recorder)
		return 0;
	pthread_mutex_lock(&recorder->lock);
	recorder->closing = true;
	wake(recorder);
	pthread_mutex_unlock(&recorder->lock);
	if (recorder->config.replays && !recorder->failure &&
	    (recorder->is_under_way || recorder->config.keeps_lead_in))
		write_batch(recorder);
	while (!recorder->config.replays && !thread_ends_within(recorder->thread, FLUSH_NS))
		if (recorder->config.give_up && recorder->config.give_up())
			return error_set(
				error, -EBUSY,
				"the end of the recording is lost: its file does not take it");
	err = recorder->failure == -EPIPE ? 0 : recorder->failure;
	if (err)
		error_set(error, err, "%s", recorder->error.text);
	free_recorder(recorder);
	return err;
}
