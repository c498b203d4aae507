/*
 * Each recording is an input with a reader of its own. A heap holds the inputs by the position of
 * their next frame, and merge_read gives the earliest. Hosts are told apart by name, so a host may
 * pass from one input to another. Where two inputs hold one host at one time, only the input that
 * had the host first is used.
 *
 * For example, a.rec holds gpu01 at 0, 2 and 4 s, b.rec holds gpu02 at 1 and 3 s, and c.rec holds
 * gpu01 at 3 and 6 s. The frames come as a0 b1 a2 b3 a4 c6. c3 is dropped, with a warning. c6 gets
 * a new epoch, so that no rate is made from the counters of two recordings.
 */
#include "record/read/merge.h"
#include "record/read/reader.h"
#include "util/name_index.h"
#include "util/text.h"

/* A recording that has nothing of a host for this long leaves the host to another. */
#define LONGEST_INTERVAL_NS (3601 * NS_PER_S)

/* In place of the index of a host that --only-hosts does not name. */
#define LEFT_OUT UINT32_MAX

struct merge_input {
	const struct recording *recording;
	struct recording_reader reader;
	VEC(uint32_t) hosts; /* For each of the reader's hosts, 1 + its index in the merge; or 0. */
	int64_t position_ns; /* That of its next frame. */
	bool has_frame;	     /* It has a next frame. */
	bool has_given;	     /* A frame has been taken from it since it was entered. */
	bool is_aside;	     /* Its file is closed while it waits in the heap. */
};

struct merged_host {
	char name[HOST_NAME_SIZE];
	const struct merge_input *input;	 /* Where its last frame came from, or NULL. */
	uint32_t input_epoch, input_file;	 /* As that input counts them. */
	uint32_t epoch, file;			 /* As the merge counts them, across inputs. */
	int64_t position_ns, wall_ns, period_ns; /* The times of its last frame. */
	int64_t boot_wall_ns;	 /* The wall time at which its monotonic clock was 0; or 0. */
	int64_t resumes_wall_ns; /* Where its first sample after the period begins, or 0. */
	struct segment_mark mark;
	struct repeats repeats;
	bool has_left; /* Its last frame ended a run, or told of a failure. */
};

struct merge {
	const struct catalog *catalog;
	VEC(struct merge_input) inputs;
	VEC(struct merge_input *) heap; /* The inputs that have a frame, the earliest on top. */
	size_t primed;			/* How many inputs have been asked for their first frame. */
	struct merge_input *given;	/* The input whose frame the caller has. */
	VEC(struct merged_host) hosts;
	struct name_index by_name;
	bool has_many_hosts;
	bool reads_copy; /* The catalog's copy is the only input. */
	struct error warning;
	struct error unseen; /* Tells of dropped frames that no other input has. */
};

static bool comes_before(const struct merge_input *a, const struct merge_input *b)
{
	return a->position_ns != b->position_ns ? a->position_ns < b->position_ns : a < b;
}

static void push(struct merge *merge, struct merge_input *input)
{
	size_t at = merge->heap.count++;

	for (; at && comes_before(input, merge->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap.items[at] = merge->heap.items[(at - 1) / 2];
	merge->heap.items[at] = input;
}

static struct merge_input *pop(struct merge *merge)
{
	struct merge_input **heap = merge->heap.items, *top = *heap,
			   *last = heap[--merge->heap.count];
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

static void add_input(struct merge *merge, struct recording_reader reader)
{
	vec_push(&merge->inputs, (struct merge_input){ reader.timeline.recording, reader });
}

static void drop_inputs(struct merge *merge)
{
	vec_each (input, &merge->inputs) {
		reader_free(&input->reader);
		vec_free(&input->hosts);
	}
	merge->inputs.count = 0;
}

/* The copy is already cut to the period, and filtered. */
static struct timeline timeline_of_copy(const struct merge *merge)
{
	return (struct timeline){ .recording = &merge->catalog->copy, .period = ALL_TIME };
}

void merge_enter(struct merge *merge, int64_t position_ns)
{
	if (merge->catalog->has_copy && !merge->reads_copy) {
		drop_inputs(merge);
		add_input(merge, (struct recording_reader){ .timeline = timeline_of_copy(merge) });
		merge->reads_copy = true;
	}
	merge->heap.count = merge->primed = 0;
	merge->given = NULL;
	vec_each (host, &merge->hosts)
		host->input = NULL;
	vec_each (input, &merge->inputs) {
		input->hosts.count = 0;
		input->has_frame = input->has_given = input->is_aside = false;
		reader_enter(&input->reader, position_ns);
	}
}

struct merge *merge_new(const struct catalog *catalog, const struct filter *filter,
			struct period period, bool follows)
{
	struct merge *merge = allocated(calloc(1, sizeof(*merge)));

	merge->catalog = catalog;
	vec_reserve(&merge->heap, catalog->all.count);
	vec_each (recording, &catalog->all) {
		struct timeline timeline = { .recording = recording,
					     .period = period,
					     .is_merged = catalog->all.count > 1 };

		add_input(merge,
			  (struct recording_reader){ .timeline = timeline,
						     .filter = filter,
						     .follows = follows && recording->may_grow });
		merge->has_many_hosts |= recording->host != NULL;
	}
	merge_enter(merge, 0);
	return merge;
}

void merge_free(struct merge *merge)
{
	drop_inputs(merge);
	vec_each (host, &merge->hosts)
		repeats_free(&host->repeats);
	vec_free(&merge->inputs);
	vec_free(&merge->heap);
	vec_free(&merge->hosts);
	name_index_free(&merge->by_name);
	free(merge);
}

/* Give the host of the input's frame its index, if it has none. */
static int find_host(struct merge *merge, struct merge_input *input, struct error *error)
{
	const struct host *own = &input->reader.frame.host;
	const char *listed = input->recording->host;
	struct merged_host fresh = { .input = NULL };
	uint32_t *known = vec_at(&input->hosts, own->index), index;

	if (*known)
		return 0;
	text_copy(fresh.name, sizeof(fresh.name), listed && !own->remote ? listed : own->name);
	if (input->reader.filter && !filter_admits_host(input->reader.filter, fresh.name)) {
		*known = LEFT_OUT;
		return 0;
	}
	index = name_index_find(&merge->by_name, fresh.name);
	index = MIN(index, (uint32_t)merge->hosts.count);
	if (index == RECORDING_MOST_HOSTS)
		return error_set(error, -E2BIG, "%s is past a limit: there are more than %d hosts",
				 input->recording->name, RECORDING_MOST_HOSTS);
	if (index == merge->hosts.count)
		vec_push(&merge->hosts, fresh);
	name_index_set(&merge->by_name, fresh.name, index);
	*known = 1 + index;
	return 0;
}

/* A host of --hosts that sent no frame gets one, which tells why. */
static void make_absence(struct recording_reader *reader)
{
	frame_clear(&reader->frame);
	reader->frame.problem = reader->timeline.recording->problem;
	reader->frame.host.replayed = true;
	reader->frame.wall_ns = reader->period_ns = reader->timeline.period.from_ns;
}

static int load(struct merge *merge, struct merge_input *input, int *fd, struct error *error)
{
	struct recording_reader *reader = &input->reader;
	int err = reader_read(reader);

	if (err == -ENODATA && !input->has_given && reader->timeline.recording->problem) {
		make_absence(reader);
		err = 0;
	}
	input->has_frame = !err;
	if (err == -EAGAIN) {
		*fd = reader->timeline.recording->fd;
		return err;
	}
	if (err)
		return 0;
	input->position_ns = reader->timeline.position_ns;
	push(merge, input);
	return find_host(merge, input, error);
}

/* A file is open only while its time is read, so that any number can follow each other. */
static int prime(struct merge *merge, struct merge_input *input, int *fd, struct error *error)
{
	const struct recording *recording = input->recording;
	int err = load(merge, input, fd, error);

	input->is_aside = !err && input->has_frame && !input->reader.has_ended &&
			  merge->inputs.count > 1 && !recording->segments.count &&
			  !recording->is_stream;
	if (input->is_aside)
		reader_put_aside(&input->reader);
	return err;
}

static int64_t boot_of(const struct frame *frame)
{
	return frame->problem || !frame->wall_ns ? 0 : frame->wall_ns - frame->time_ns;
}

/* Two recordings of one host at one time would count its traffic twice. */
static bool is_covered(struct merge *merge, const struct merged_host *host,
		       const struct merge_input *input)
{
	const struct merge_input *other = host->input;
	int64_t position_ns = input->position_ns, boot_ns = boot_of(&input->reader.frame);

	if (!other || other == input ||
	    (position_ns > host->position_ns &&
	     (!other->has_frame || host->has_left ||
	      other->position_ns - position_ns > LONGEST_INTERVAL_NS)))
		return false;
	if (!*merge->warning.text)
		error_set(&merge->warning, 0,
			  "%.300s and %.300s both hold %s at %s: where they overlap, only the "
			  "first is read",
			  other->recording->name, input->recording->name, host->name,
			  units_local_time(input->reader.frame.wall_ns).text);
	if (!*merge->unseen.text && boot_ns && host->boot_wall_ns &&
	    llabs(boot_ns - host->boot_wall_ns) >= SAME_BOOT_NS &&
	    period_has(input->reader.timeline.period, input->reader.period_ns))
		error_set(&merge->unseen, 0,
			  "%.300s is left out where it overlaps, though its clock shows another "
			  "machine or boot named %s: replay it alone",
			  input->recording->name, host->name);
	return true;
}

/* True if the frame ends a sample. A segment that was renamed is a file, and still follows on. */
static bool follows_on(const struct merged_host *host, const struct merge_input *input,
		       const struct frame *frame)
{
	struct segment_mark mark = input->reader.mark;

	if (!host->input || frame->problem)
		return false;
	if (host->input == input)
		return host->input_epoch == frame->host.epoch;
	return mark.run && mark.run == host->mark.run && mark.part == host->mark.part + 1 &&
	       !host->has_left;
}

/* True if the input's folder has given this frame before. */
static bool is_repeated(struct merge *merge, struct merged_host *host,
			const struct merge_input *input, const struct frame *frame)
{
	if (host->input != input)
		repeats_free(&host->repeats);
	if (!input->recording->segments.count || merge->reads_copy ||
	    !repeats_check(&host->repeats, frame, follows_on(host, input, frame)))
		return false;
	/* Only a repeat of the very last frame can begin the next sample. */
	host->input_epoch = frame->host.epoch - (frame->wall_ns != host->wall_ns);
	if (frame->wall_ns != host->wall_ns && !frame->is_lead_in && !*merge->warning.text)
		error_set(&merge->warning, 0,
			  "%.300s holds %s twice from %s, as after a second conversion: each "
			  "sample is read once",
			  input->recording->name, host->name,
			  units_local_time(frame->wall_ns).text);
	return true;
}

static void adopt(struct merge *merge, struct merged_host *host, const struct merge_input *input,
		  struct frame *frame)
{
	bool follows = follows_on(host, input, frame);

	host->epoch += !follows;
	host->file += host->input == input ? host->input_file != frame->file : !follows;
	host->input = input;
	host->input_epoch = frame->host.epoch;
	host->input_file = frame->file;
	host->position_ns = frame->position_ns;
	host->wall_ns = frame->wall_ns;
	host->boot_wall_ns = boot_of(frame);
	host->period_ns = input->reader.period_ns;
	host->mark = input->reader.mark;
	host->has_left = frame->last || frame->problem;

	memcpy(frame->host.name, host->name, sizeof(host->name));
	frame->host.index = host - merge->hosts.items;
	frame->host.epoch = host->epoch;
	frame->host.remote |= merge->has_many_hosts;
	frame->file = host->file;
}

int merge_read(struct merge *merge, struct frame **frame, int *fd, struct error *error)
{
	for (; merge->primed < merge->inputs.count; merge->primed++) {
		int err = prime(merge, &merge->inputs.items[merge->primed], fd, error);

		if (err)
			return err;
		merge->has_many_hosts |= merge->inputs.count > 1 && merge->hosts.count > 1;
	}
	for (;;) {
		int err = merge->given ? load(merge, merge->given, fd, error) : 0;
		struct merged_host *host;
		struct merge_input *input;
		int64_t start_ns;

		while (!err && merge->heap.count && (*merge->heap.items)->is_aside) {
			(*merge->heap.items)->is_aside = false;
			err = load(merge, pop(merge), fd, error);
		}
		if (err)
			return err;
		merge->given = input = merge->heap.count ? pop(merge) : NULL;
		if (!input)
			return merge_end(merge, error);
		input->has_given = true;
		*frame = &input->reader.frame;
		if (input->hosts.items[(*frame)->host.index] == LEFT_OUT)
			continue;
		host = &merge->hosts.items[input->hosts.items[(*frame)->host.index] - 1];
		if (is_covered(merge, host, input))
			continue;
		/* A sample belongs to the period that it begins in. */
		start_ns =
			follows_on(host, input, *frame) ? host->period_ns : input->reader.period_ns;
		(*frame)->is_lead_in |= start_ns < input->reader.timeline.period.from_ns;
		if (is_repeated(merge, host, input, *frame))
			continue;
		adopt(merge, host, input, *frame);
		if (start_ns < input->reader.timeline.period.to_ns)
			return 0;
		if (!host->resumes_wall_ns && !(*frame)->is_lead_in)
			host->resumes_wall_ns = start_ns;
	}
}

int merge_end(struct merge *merge, struct error *error)
{
	bool fits_filter = false;

	merge->heap.count = 0;
	merge->given = NULL;
	vec_each (input, &merge->inputs) {
		reader_end(&input->reader);
		fits_filter |= input->reader.fits_filter;
	}
	if (merge->reads_copy)
		return error_set(error, merge->catalog->copy_end, "%s",
				 merge->catalog->copy_error.text);
	vec_each (input, &merge->inputs) {
		const struct recording_reader *reader = &input->reader;

		if (reader->timeline.recording->path && reader->timeline.recording->problem)
			return error_set(error, -EBADMSG, "%s: %s",
					 reader->timeline.recording->name,
					 reader->timeline.recording->problem);
		if (reader->failure &&
		    (reader->failure != -ENODEV || !fits_filter || !reader->timeline.is_merged))
			return error_set(error, reader->failure, "%s", reader->error.text);
	}
	return -ENODATA;
}

void merge_read_on(struct merge *merge)
{
	merge->primed = 0;
	vec_each (input, &merge->inputs)
		reader_read_on(&input->reader);
}

bool merge_can_skip_to(const struct merge *merge, int64_t position_ns)
{
	struct timeline copy = timeline_of_copy(merge);
	bool gains = false;

	if (merge->catalog->has_copy)
		return merge->given && timeline_find_entry(&copy, position_ns).position_ns >
					       merge->given->position_ns;
	vec_each (input, &merge->inputs) {
		if (input->reader.has_ended || !input->has_given)
			continue;
		if (timeline_find_entry(&input->reader.timeline, position_ns).position_ns <=
		    input->position_ns)
			return false;
		gains = true;
	}
	return gains;
}

int64_t merge_position_of(const struct merge *merge, int64_t wall_ns)
{
	struct timeline copy = timeline_of_copy(merge);

	/* Merged recordings are never shifted. */
	if (merge->catalog->all.count != 1)
		return wall_ns;
	return timeline_position_of(
		merge->catalog->has_copy ? &copy : &merge->inputs.items->reader.timeline, wall_ns);
}

bool merge_knows_all_hosts(const struct merge *merge)
{
	return merge->inputs.count == 1 &&
	       decoder_knows_all_hosts(merge->inputs.items->reader.decoder);
}

double merge_progress(const struct merge *merge)
{
	double sum = 0;

	vec_each (input, &merge->inputs)
		sum += reader_progress(&input->reader);
	return sum / (double)merge->inputs.count;
}

void merge_name_hosts(const struct merge *merge, struct coverage *coverage)
{
	size_t index = 0;

	coverage->left_out = merge->unseen;
	vec_each (host, &merge->hosts)
		coverage_name_host(coverage, index++, host->name, host->resumes_wall_ns);
	vec_each (input, &merge->inputs) {
		const struct recording *recording = input->recording;

		if (!input->hosts.count && merge->inputs.count > 1 &&
		    (recording->host || recording->segments.count))
			coverage_name_host(coverage, index++,
					   recording->host ? recording->host : recording->name, 0);
	}
}

const char *merge_warning(const struct merge *merge)
{
	return merge->warning.text;
}
