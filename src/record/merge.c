#include "record/merge.h"
#include "record/repeats.h"
#include "record/track.h"
#include "util/text.h"

#define NO_INDEX UINT32_MAX

/* A recording that has nothing of a host for this long leaves it to another. */
#define LONGEST_INTERVAL_NS (3601 * NS_PER_S)

struct lane {
	struct track track;
	VEC(uint32_t) hosts; /* the index of each of its own; or NO_INDEX */
	bool has_frame, has_given;
	bool is_aside; /* it waits in the heap, and must read its first frame again */
};

struct merged_host {
	char name[HOST_NAME_SIZE];
	const struct lane *lane; /* that it is being read from; or NULL */
	uint32_t its_epoch, its_file, epoch, file;
	int64_t position_ns, wall_ns, period_ns;
	int64_t resumes_wall_ns; /* where its first sample after the period begins; or 0 */
	struct segment_mark mark;
	struct repeats repeats; /* within that lane */
	bool has_left;
};

struct merge {
	VEC(struct lane) lanes;
	VEC(struct lane *) heap; /* those with a frame, the earliest on top */
	size_t primed;		 /* the lanes that have been asked for their first */
	struct lane *given;	 /* whose frame the caller has */
	VEC(struct merged_host) hosts;
	bool has_many_hosts;
	struct error warning;
};

static bool comes_before(const struct lane *a, const struct lane *b)
{
	return a->track.position_ns != b->track.position_ns
		       ? a->track.position_ns < b->track.position_ns
		       : a < b;
}

static void push(struct merge *merge, struct lane *lane)
{
	size_t at = merge->heap.count++;

	for (; at && comes_before(lane, merge->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap.items[at] = merge->heap.items[(at - 1) / 2];
	merge->heap.items[at] = lane;
}

static struct lane *pop(struct merge *merge)
{
	struct lane **heap = merge->heap.items, *top = *heap, *last = heap[--merge->heap.count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
		child +=
			child + 1 < merge->heap.count && comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return top;
}

int merge_enter(struct merge *merge, int64_t position_ns, struct error *error)
{
	int err = 0;

	merge->heap.count = merge->primed = 0;
	merge->given = NULL;
	vec_each (host, &merge->hosts)
		host->lane = NULL;
	vec_each (lane, &merge->lanes) {
		lane->hosts.count = 0;
		lane->has_frame = lane->has_given = lane->is_aside = false;
		if (!err)
			err = track_enter(&lane->track, position_ns, error);
	}
	return err;
}

int merge_open(struct merge **out, struct catalog *catalog, const struct filter *filter,
	       struct period period, bool follows, struct error *error)
{
	struct merge *merge = calloc(1, sizeof(*merge));
	size_t count = catalog->all.count;
	int err;

	if (!merge || vec_reserve(&merge->lanes, count) || vec_reserve(&merge->heap, count)) {
		merge_close(merge);
		return error_system(error, -ENOMEM, "cannot start");
	}
	vec_each (recording, &catalog->all) {
		merge->lanes.items[merge->lanes.count++] =
			(struct lane){ { catalog, recording, filter, period, count > 1,
					 follows && recording->may_grow } };
		merge->has_many_hosts |= recording->host != NULL;
	}
	err = merge_enter(merge, 0, error);
	if (err)
		merge_close(merge);
	else
		*out = merge;
	return err;
}

void merge_close(struct merge *merge)
{
	if (!merge)
		return;
	vec_each (lane, &merge->lanes) {
		track_free(&lane->track);
		vec_free(&lane->hosts);
	}
	vec_each (host, &merge->hosts)
		repeats_free(&host->repeats);
	vec_free(&merge->lanes);
	vec_free(&merge->heap);
	vec_free(&merge->hosts);
	free(merge);
}

/* Give the host of the lane's frame its index, if it has none. */
static int find_host(struct merge *merge, struct lane *lane, struct error *error)
{
	const struct host *own = &lane->track.frame.host;
	const char *listed = lane->track.recording->host;
	struct merged_host fresh = { .lane = NULL };
	uint32_t index = 0;

	if (own->index < lane->hosts.count && lane->hosts.items[own->index] != NO_INDEX)
		return 0;
	text_copy(fresh.name, sizeof(fresh.name), listed && !own->remote ? listed : own->name);
	while (index < merge->hosts.count &&
	       strcmp(merge->hosts.items[index].name, fresh.name) != 0)
		index++;
	if (index == RECORDING_MOST_HOSTS)
		return error_set(error, -E2BIG, "%s is past a limit: there are more than %d hosts",
				 lane->track.recording->name, RECORDING_MOST_HOSTS);
	while (lane->hosts.count <= own->index)
		if (vec_push(&lane->hosts, NO_INDEX))
			return error_system(error, -ENOMEM, "cannot keep the hosts");
	if (index == merge->hosts.count && vec_push(&merge->hosts, fresh))
		return error_system(error, -ENOMEM, "cannot keep the hosts");
	lane->hosts.items[own->index] = index;
	return 0;
}

/* A host that gave nothing is there all the same, with the reason. */
static void make_absence(struct track *track)
{
	frame_clear(&track->frame);
	track->frame.problem = track->recording->problem;
	track->frame.host.replayed = true;
	track->frame.wall_ns = track->period_ns = track->period.from_ns;
}

static int load(struct merge *merge, struct lane *lane, int *fd, struct error *error)
{
	struct track *track = &lane->track;
	int err = track_read(track);

	if (err == -ENODATA && !lane->has_given && track->recording->problem) {
		make_absence(track);
		err = 0;
	}
	lane->has_frame = !err;
	if (err == -EAGAIN) {
		*fd = track->recording->fd;
		return err;
	}
	if (err)
		return 0;
	push(merge, lane);
	return find_host(merge, lane, error);
}

/* A file is open only while its time is read, so that any number can follow each other. */
static int prime(struct merge *merge, struct lane *lane, int *fd, struct error *error)
{
	const struct recording *recording = lane->track.recording;
	int err = load(merge, lane, fd, error);

	lane->is_aside = !err && lane->has_frame && !lane->track.has_ended &&
			 merge->lanes.count > 1 && !recording->segments.count &&
			 !recording->is_stream;
	return lane->is_aside ? track_put_aside(&lane->track, error) : err;
}

/* Two recordings of one host at one time would count its traffic twice. */
static bool is_covered(struct merge *merge, const struct merged_host *host, const struct lane *lane)
{
	const struct lane *other = host->lane;
	int64_t position_ns = lane->track.position_ns;

	if (!other || other == lane ||
	    (position_ns > host->position_ns &&
	     (!other->has_frame || host->has_left ||
	      other->track.position_ns - position_ns > LONGEST_INTERVAL_NS)))
		return false;
	if (!*merge->warning.text)
		error_set(&merge->warning, 0,
			  "%.300s and %.300s both hold %s at %s: where they overlap, only the "
			  "first is read",
			  other->track.recording->name, lane->track.recording->name, host->name,
			  units_local_time(lane->track.frame.wall_ns).text);
	return true;
}

/* True if the frame ends a sample. A segment that was renamed is a file, and still follows on. */
static bool follows_on(const struct merged_host *host, const struct lane *lane,
		       const struct frame *frame)
{
	struct segment_mark mark = lane->track.mark;

	if (!host->lane || frame->problem)
		return false;
	if (host->lane == lane)
		return host->its_epoch == frame->host.epoch;
	return mark.run && mark.run == host->mark.run && mark.part == host->mark.part + 1 &&
	       !host->has_left;
}

/* Returns 1 if the lane's folder has given this frame before; or else 0 or -ENOMEM. */
static int is_repeated(struct merge *merge, struct merged_host *host, const struct lane *lane,
		       const struct frame *frame)
{
	int status;

	if (host->lane != lane)
		repeats_free(&host->repeats);
	if (!lane->track.recording->segments.count)
		return 0;
	status = repeats_check(&host->repeats, frame, follows_on(host, lane, frame));
	if (status <= 0)
		return status;
	/* Only a repeat of the very last frame can begin the next sample. */
	host->its_epoch = frame->host.epoch - (frame->wall_ns != host->wall_ns);
	if (frame->wall_ns != host->wall_ns && !frame->is_lead_in && !*merge->warning.text)
		error_set(&merge->warning, 0,
			  "%.300s holds %s twice from %s, as after a second conversion: each "
			  "sample is read once",
			  lane->track.recording->name, host->name,
			  units_local_time(frame->wall_ns).text);
	return 1;
}

static void adopt(struct merge *merge, struct merged_host *host, const struct lane *lane,
		  struct frame *frame)
{
	bool follows = follows_on(host, lane, frame);

	host->epoch += !follows;
	host->file += host->lane == lane ? host->its_file != frame->file : !follows;
	host->lane = lane;
	host->its_epoch = frame->host.epoch;
	host->its_file = frame->file;
	host->position_ns = frame->position_ns;
	host->wall_ns = frame->wall_ns;
	host->period_ns = lane->track.period_ns;
	host->mark = lane->track.mark;
	host->has_left = frame->last || frame->problem;

	memcpy(frame->host.name, host->name, sizeof(host->name));
	frame->host.index = host - merge->hosts.items;
	frame->host.epoch = host->epoch;
	frame->host.remote |= merge->has_many_hosts;
	frame->file = host->file;
}

int merge_read(struct merge *merge, struct frame **frame, int *fd, struct error *error)
{
	for (; merge->primed < merge->lanes.count; merge->primed++) {
		int err = prime(merge, &merge->lanes.items[merge->primed], fd, error);

		if (err)
			return err;
		merge->has_many_hosts |= merge->lanes.count > 1 && merge->hosts.count > 1;
	}
	for (;;) {
		int err = merge->given ? load(merge, merge->given, fd, error) : 0;
		struct merged_host *host;
		struct lane *lane;
		int64_t start_ns;

		while (!err && merge->heap.count && (*merge->heap.items)->is_aside) {
			(*merge->heap.items)->is_aside = false;
			err = load(merge, pop(merge), fd, error);
		}
		if (err)
			return err;
		merge->given = lane = merge->heap.count ? pop(merge) : NULL;
		if (!lane)
			return merge_end(merge, error);
		lane->has_given = true;
		*frame = &lane->track.frame;
		host = &merge->hosts.items[lane->hosts.items[(*frame)->host.index]];
		if (is_covered(merge, host, lane))
			continue;
		/* A sample belongs to the period that it begins in: periods that meet share none.
		 */
		start_ns = follows_on(host, lane, *frame) ? host->period_ns : lane->track.period_ns;
		(*frame)->is_lead_in |= start_ns < lane->track.period.from_ns;
		err = is_repeated(merge, host, lane, *frame);
		if (err < 0)
			return error_system(error, err, "cannot keep the hosts");
		if (err)
			continue;
		adopt(merge, host, lane, *frame);
		if (start_ns < lane->track.period.to_ns)
			return 0;
		if (!host->resumes_wall_ns)
			host->resumes_wall_ns = start_ns;
	}
}

int merge_end(struct merge *merge, struct error *error)
{
	bool fits_filter = false;

	merge->heap.count = 0;
	merge->given = NULL;
	vec_each (lane, &merge->lanes) {
		track_end(&lane->track);
		fits_filter |= lane->track.fits_filter;
	}
	vec_each (lane, &merge->lanes) {
		const struct track *track = &lane->track;

		if (track->recording->path && track->recording->problem)
			return error_set(error, -EBADMSG, "%s: %s", track->recording->name,
					 track->recording->problem);
		if (track->failure &&
		    (track->failure != -ENODEV || !fits_filter || !track->has_company))
			return error_set(error, track->failure, "%s", track->error.text);
	}
	return -ENODATA;
}

void merge_read_on(struct merge *merge)
{
	merge->primed = 0;
	vec_each (lane, &merge->lanes)
		track_read_on(&lane->track);
}

bool merge_can_skip_to(const struct merge *merge, int64_t position_ns)
{
	bool gains = false;

	vec_each (lane, &merge->lanes) {
		int64_t entry_ns = track_entry_ns(&lane->track, position_ns);

		if (lane->track.has_ended || !lane->has_given)
			continue;
		if (entry_ns <= lane->track.position_ns)
			return false;
		gains = true;
	}
	return gains;
}

int64_t merge_position_of(const struct merge *merge, int64_t wall_ns)
{
	return merge->lanes.count == 1 ? track_position_of(&merge->lanes.items->track, wall_ns)
				       : wall_ns;
}

void merge_checkpoint(struct merge *merge, struct cluster *cluster)
{
	struct lane *lane = merge->given;
	struct decoder *copy = lane ? track_begin_checkpoint(&lane->track) : NULL;

	for (uint32_t own = 0; copy && own < lane->hosts.count; own++) {
		uint32_t index = lane->hosts.items[own];

		if (index != NO_INDEX && merge->hosts.items[index].lane == lane &&
		    cluster_save_state(cluster, index, decoder_saved_state(copy, own))) {
			decoder_free(copy);
			return;
		}
	}
	if (copy)
		track_add_checkpoint(&lane->track, copy, merge->hosts.count);
}

bool merge_knows_all_hosts(const struct merge *merge)
{
	return merge->lanes.count == 1 &&
	       decoder_knows_all_hosts(merge->lanes.items->track.decoder);
}

double merge_progress(const struct merge *merge)
{
	double sum = 0;

	vec_each (lane, &merge->lanes)
		sum += track_progress(&lane->track);
	return sum / (double)merge->lanes.count;
}

int merge_name_hosts(const struct merge *merge, struct coverage *coverage)
{
	size_t index = 0;

	vec_each (host, &merge->hosts)
		if (coverage_name_host(coverage, index++, host->name, host->resumes_wall_ns))
			return -ENOMEM;
	vec_each (lane, &merge->lanes) {
		const struct recording *recording = lane->track.recording;

		if (!lane->hosts.count && merge->lanes.count > 1 &&
		    (recording->host || recording->segments.count) &&
		    coverage_name_host(coverage, index++,
				       recording->host ? recording->host : recording->name, 0))
			return -ENOMEM;
	}
	return 0;
}

const char *merge_warning(const struct merge *merge)
{
	return merge->warning.text;
}
