/*
 * Takes frames from the merge, thins them for -i, ends each host at -n or --duration, and passes
 * them through the cluster, which makes the samples.
 *
 * A cluster cannot run backwards, so a seek (restart_at) empties it and begins again at an entry
 * point: the start of a segment. There each host is described in full, and its first frame brings
 * the saved state of the rules. The frames from there to the position that was asked for are a
 * lead-in: the cluster has them, so that rates and findings settle, but they are not shown.
 *
 * For example, a folder has segments from 03:00, 03:05 and 03:10, and the user goes to 03:12. The
 * screen wants its graphs filled, so it asks for 03:08 (tui/player.c). merge_enter has the timeline
 * pick the segment of 03:05. A link that went down at 01:00 is known from that segment's saved
 * state. The frames up to 03:08 are the lead-in, and the screen reads on from there to 03:12.
 *
 * A file has no segments, so it is read from its start, with all before 03:08 as the lead-in. That
 * is slow, and lasts only until the survey has copied the file into temporary segments (copy.c).
 * There is no copy if a folder is replayed beside the file. A pipe cannot be rewound, unless --from
 * or --to has had it kept in a temporary file.
 *
 * A seek forward restarts only if that passes over some frames (can_skip_to), and else reads on.
 */
#include "record/read/replay.h"
#include "record/read/merge.h"
#include "record/read/private.h"

#include <sys/eventfd.h>
#include <unistd.h>

/* The caller gets a turn after this many frames that it is not shown. */
#define MOST_UNSHOWN 256

/* How far one host has come towards the limits. */
struct progress {
	uint64_t samples;
	int64_t elapsed_ns, time_ns;
	uint32_t epoch;
	bool running, done;
};

struct replay {
	struct feed feed;
	struct replay_config config;
	struct merge *merge; /* NULL where the frames come from a stream. */
	struct copy *copy;   /* The one that is being written, or NULL. */
	struct thinner thinner;
	struct thinned next; /* The frames that the cluster has not had yet. */
	bool is_admitted;    /* The first of those is within the limits, and is to be shown. */
	int end;	     /* What the merge has ended with, or 0. */
	struct error why;
	int ready;	       /* An fd that is always readable. */
	int64_t shown_from_ns; /* Frames before this position are the lead-in of a seek. */
	int64_t position_ns, wall_ns;
	unsigned int wants;
	VEC(struct progress) hosts;
	size_t running; /* The hosts that have neither ended nor reached a limit. */
	bool limited;	/* Some host has reached a limit. */
	bool has_samples, has_processes;
	struct error warning;
};

static struct replay *replay_of(const struct feed *feed)
{
	return container_of(feed, struct replay, feed);
}

static void set_running(struct replay *replay, struct progress *host, const struct frame *frame)
{
	replay->running -= host->running;
	host->running = !host->done && !frame->problem && !(frame->last && frame->host.remote);
	replay->running += host->running;
}

/* Returns true if the frame is within its host's limits. */
static bool admit(struct replay *replay, struct progress *host, struct frame *frame)
{
	const struct replay_config *config = &replay->config;
	bool has_interval = !frame->problem && frame->host.epoch == host->epoch;
	int64_t interval_ns = has_interval ? frame->time_ns - host->time_ns : 0;
	bool admitted = !host->done && !(config->duration_ns &&
					 interval_ns / 2 > config->duration_ns - host->elapsed_ns);

	if (frame->is_lead_in) {
		host->time_ns = frame->time_ns;
		host->epoch = frame->host.epoch;
		set_running(replay, host, frame);
		return !host->done;
	}
	host->samples += has_interval;
	host->elapsed_ns += admitted && config->duration_ns ? interval_ns : 0;
	host->time_ns = frame->time_ns;
	host->epoch = frame->host.epoch;
	host->done = !admitted || (config->count && host->samples >= config->count);
	/* As live, the last frame of a short run tells what has been so from the start. */
	frame->last |= host->done || (config->duration_ns && has_interval &&
				      interval_ns / 2 > config->duration_ns - host->elapsed_ns);
	replay->limited |= host->done;
	set_running(replay, host, frame);
	return admitted;
}

static void close_copy(struct replay *replay, int end)
{
	copy_close(replay->copy, replay->config.catalog, end, &replay->why);
	replay->copy = NULL;
}

static int read_frame(struct replay *replay, struct frame **frame)
{
	const struct replay_config *config = &replay->config;
	struct frame_stream *stream = config->stream;

	/* A stream has no end of its own, so a run with a limit also ends once no host can be read.
	 */
	if (stream && (config->count || config->duration_ns) && !replay->running &&
	    stream->knows_all_hosts(stream))
		return -ENODATA;
	if (stream)
		return stream->read(stream, frame, &replay->feed.fd, &replay->why);
	if (replay->limited && !replay->running && merge_knows_all_hosts(replay->merge))
		return merge_end(replay->merge, &replay->why);
	return merge_read(replay->merge, frame, &replay->feed.fd, &replay->why);
}

/* Returns 0, perhaps without a frame. */
static int load(struct replay *replay, struct error *error)
{
	struct frame *frame = NULL;
	int err = replay->end;

	if (!err)
		err = read_frame(replay, &frame);
	if (err == -EAGAIN)
		return err;
	replay->end = err;
	if (err) {
		close_copy(replay, err);
		thinner_flush(&replay->thinner, &replay->next);
	}
	if (err || !frame)
		return replay->next.count ? 0 : error_set(error, err, "%s", replay->why.text);
	frame->is_lead_in |= frame->position_ns < replay->shown_from_ns && !frame->problem;
	replay->wall_ns = frame->wall_ns;
	replay->next = (struct thinned){ { frame }, 1 };
	if (replay->thinner.interval_ns)
		thinner_add(&replay->thinner, frame, &replay->next);
	return 0;
}

static struct frame *take(struct replay *replay)
{
	struct frame *frame = replay->next.frames[0];

	replay->next = (struct thinned){ { replay->next.frames[1] }, replay->next.count - 1 };
	replay->is_admitted = false;
	return frame;
}

static int use(struct replay *replay, const struct sample **sample, struct error *error)
{
	const struct replay_config *config = &replay->config;
	const struct frame *frame = frame_edited(config->editor, take(replay));

	/* A command's report lists the counters that rose. */
	replay->wants |= frame->command ? WANT_COUNTERS : 0;
	if (cluster_add(config->cluster, frame, replay->wants, sample))
		return error_system(error, -ENOMEM, "cannot make a sample");
	replay->has_samples |= !(*sample)->baseline;
	replay->has_processes |= frame->qp_snapshots.count > 0;
	if (replay->copy && !copy_add(replay->copy, frame, config->cluster))
		close_copy(replay, 0);
	return !config->observe || config->observe(config->context, frame, *sample) ? 0 : -ENODATA;
}

/* Come one frame closer to the next that is shown. */
static int advance(struct replay *replay, struct error *error)
{
	struct frame *frame = replay->next.frames[0];
	const struct sample *sample;

	if (!replay->next.count || !frame)
		return load(replay, error);
	if (!admit(replay, vec_at(&replay->hosts, frame->host.index), frame)) {
		take(replay);
		return 0;
	}
	/* A frame that was held back for thinning comes after those of other hosts. */
	replay->position_ns = frame->position_ns = MAX(frame->position_ns, replay->position_ns);
	replay->is_admitted = true;
	return frame->is_lead_in ? use(replay, &sample, error) : 0;
}

static int peek(struct feed *feed, int64_t *position_ns, struct error *error)
{
	struct replay *replay = replay_of(feed);

	for (int turns = 0; !replay->is_admitted; turns++) {
		int err = turns < 2 * MOST_UNSHOWN ? 0 : -EAGAIN;

		feed->fd = replay->ready;
		err = err ? err : advance(replay, error);
		if (err)
			return err;
	}
	*position_ns = replay->position_ns;
	return 0;
}

static int read_sample(struct feed *feed, const struct sample **sample, struct error *error)
{
	int64_t position_ns;
	int err = peek(feed, &position_ns, error);

	return err ? err : use(replay_of(feed), sample, error);
}

static int restart_at(struct feed *feed, int64_t position_ns, struct error *error)
{
	struct replay *replay = replay_of(feed);

	thinner_free(&replay->thinner);
	replay->next.count = replay->hosts.count = replay->running = 0;
	replay->is_admitted = replay->limited = false;
	replay->position_ns = 0;
	replay->shown_from_ns = position_ns;
	cluster_restart(feed->cluster);
	replay->end = 0;
	if (feed->stream)
		feed->stream->enter(feed->stream, position_ns);
	else
		merge_enter(replay->merge, position_ns);
	return 0;
}

static void read_on(struct feed *feed)
{
	struct replay *replay = replay_of(feed);

	if (replay->limited || (replay->end != -ENODATA && replay->end != -EBADMSG))
		return;
	replay->end = 0;
	merge_read_on(replay->merge);
}

static bool can_skip_to(const struct feed *feed, int64_t position_ns)
{
	return feed->stream ? feed->stream->can_skip_to(feed->stream, position_ns)
			    : merge_can_skip_to(replay_of(feed)->merge, position_ns);
}

static int64_t position_of(const struct feed *feed, int64_t wall_ns)
{
	return feed->stream ? wall_ns : merge_position_of(replay_of(feed)->merge, wall_ns);
}

static void open_recordings(struct replay *replay)
{
	const struct replay_config *config = &replay->config;
	bool follows = config->follows && catalog_may_grow(config->catalog);

	/* These must know whether another recording follows the first. */
	if (config->count || config->duration_ns || (config->filter && config->filter->items.count))
		catalog_probe(config->catalog);
	if (catalog_has_stream(config->catalog))
		replay->feed.restart_at = NULL;
	replay->feed.read_on = follows ? read_on : NULL;
	replay->merge = merge_new(config->catalog, config->filter,
				  config->period.to_ns ? config->period : ALL_TIME, follows);
	replay->copy = config->leaves_copy ? copy_new(config->catalog) : NULL;
}

int replay_open(struct feed **feed, const struct replay_config *config, struct error *error)
{
	int ready = eventfd(1, EFD_CLOEXEC);

	struct replay *replay;

	if (ready < 0)
		return error_system(error, -errno, "cannot start");
	replay = allocated(calloc(1, sizeof(*replay)));

	replay->config = *config;
	replay->wants = config->wants;
	replay->thinner.interval_ns = config->interval_ns;
	replay->ready = ready;
	replay->feed = (struct feed){ .read = read_sample,
				      .peek = peek,
				      .fd = replay->ready,
				      .cluster = config->cluster,
				      .recorded = true,
				      .restart_at = restart_at,
				      .can_skip_to = can_skip_to,
				      .position_of = position_of,
				      .stream = config->stream };
	if (config->stream)
		replay->feed.interval_ns =
			MAX(config->interval_ns, fetch_state_of(config->stream).interval_ns);
	else
		open_recordings(replay);
	*feed = &replay->feed;
	return 0;
}

void replay_close(struct feed *feed)
{
	struct replay *replay = feed ? replay_of(feed) : NULL;

	if (!replay)
		return;
	close(replay->ready);
	close_copy(replay, 0);
	if (replay->merge)
		merge_free(replay->merge);
	thinner_free(&replay->thinner);
	vec_free(&replay->hosts);
	free(replay);
}

double replay_progress(const struct feed *feed, int64_t *wall_ns)
{
	*wall_ns = replay_of(feed)->wall_ns;
	return feed->stream ? UNKNOWN : merge_progress(replay_of(feed)->merge);
}

void replay_name_hosts(const struct feed *feed, struct coverage *coverage)
{
	struct replay *replay = replay_of(feed);
	const struct replay_config *config = &replay->config;
	struct period period = config->period;
	int64_t due_ns = 0;

	merge_name_hosts(replay->merge, coverage);
	if (replay->end != -ENODATA || (!config->count && !config->duration_ns))
		return;
	if (period.from_ns && !config->count)
		due_ns = period.from_ns + MIN(config->duration_ns, period.to_ns - period.from_ns);
	for (size_t i = 0; i < coverage->hosts.count; i++)
		if (i >= replay->hosts.count || !replay->hosts.items[i].done)
			coverage_note_shortfall(coverage, i, due_ns);
}

const char *replay_warning(const struct feed *feed)
{
	struct replay *replay = replay_of(feed);
	const char *of_merge = feed->stream ? "" : merge_warning(replay->merge);

	if (!(replay->config.wants & WANT_PROCESSES) || replay->has_processes ||
	    !replay->has_samples)
		return of_merge;
	error_set(&replay->warning, 0,
		  "%s%sthese samples have no processes: a recording has them only if it was made "
		  "with --processes",
		  of_merge, *of_merge ? "; and " : "");
	return replay->warning.text;
}
