#include "record/read/merge.h"
#include "record/read/reader.h"
#include "record/read/repeats.h"
#include "util/text.h"

#define NO_INDEX UINT32_MAX

/* A recording that has nothing of a host for this long leaves it to another. */
#define LONGEST_INTERVAL_NS (3601 * NS_PER_S)

struct merge_input {
	struct recording_reader reader;
	VEC(uint32_t) hosts; /* the index of each of its own; or NO_INDEX */
	bool has_frame, has_given;
	bool is_aside; /* it waits in the heap, and must read its first frame again */
};

struct merged_host {
	char name[HOST_NAME_SIZE];
	const struct merge_input *input; /* that it is being read from; or NULL */
	uint32_t its_epoch, its_file, epoch, file;
	int64_t position_ns, wall_ns, period_ns;
	int64_t resumes_wall_ns; /* where its first sample after the period begins; or 0 */
	struct segment_mark mark;
	struct repeats repeats; /* within that input */
	bool has_left;
};

struct merge {
	VEC(struct merge_input) inputs;
	VEC(struct merge_input *) heap; /* those with a frame, the earliest on top */
	size_t primed;			/* the inputs that have been asked for their first */
	struct merge_input *given;	/* whose frame the caller has */
	VEC(struct merged_host) hosts;
	bool has_many_hosts;
	struct error warning;
};

static bool comes_before(const struct merge_input *a, const struct merge_input *b)
{
	return a->reader.position_ns != b->reader.position_ns
		       ? a->reader.position_ns < b->reader.position_ns
		       : a < b;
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

int merge_enter(struct merge *merge, int64_t position_ns, struct error *error)
{
	int err = 0;

	merge->heap.count = merge->primed = 0;
	merge->given = NULL;
	vec_each (host, &merge->hosts)
		host->input = NULL;
	vec_each (input, &merge->inputs) {
		input->hosts.count = 0;
		input->has_frame = input->has_given = input->is_aside = false;
		if (!err)
			err = reader_enter(&input->reader, position_ns, error);
	}
	return err;
}

int merge_open(struct merge **out, struct catalog *catalog, const struct filter *filter,
	       struct period period, bool follows, struct error *error)
{
	struct merge *merge = calloc(1, sizeof(*merge));
	size_t count = catalog->all.count;
	int err;

	if (!merge || vec_reserve(&merge->inputs, count) || vec_reserve(&merge->heap, count)) {
		merge_close(merge);
		return error_system(error, -ENOMEM, "cannot start");
	}
	vec_each (recording, &catalog->all) {
		merge->inputs.items[merge->inputs.count++] =
			(struct merge_input){ { catalog, recording, filter, period, count > 1,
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
	vec_each (input, &merge->inputs) {
		reader_free(&input->reader);
		vec_free(&input->hosts);
	}
	vec_each (host, &merge->hosts)
		repeats_free(&host->repeats);
	vec_free(&merge->inputs);
	vec_free(&merge->heap);
	vec_free(&merge->hosts);
	free(merge);
}

/* Give the host of the input's frame its index, if it has none. */
static int find_host(struct merge *merge, struct merge_input *input, struct error *error)
{
	const struct host *own = &input->reader.frame.host;
	const char *listed = input->reader.recording->host;
	struct merged_host fresh = { .input = NULL };
	uint32_t index = 0;

	if (own->index < input->hosts.count && input->hosts.items[own->index] != NO_INDEX)
		return 0;
	text_copy(fresh.name, sizeof(fresh.name), listed && !own->remote ? listed : own->name);
	while (index < merge->hosts.count &&
	       strcmp(merge->hosts.items[index].name, fresh.name) != 0)
		index++;
	if (index == RECORDING_MOST_HOSTS)
		return error_set(error, -E2BIG, "%s is past a limit: there are more than %d hosts",
				 input->reader.recording->name, RECORDING_MOST_HOSTS);
	while (input->hosts.count <= own->index)
		if (vec_push(&input->hosts, NO_INDEX))
			return error_system(error, -ENOMEM, "cannot keep the hosts");
	if (index == merge->hosts.count && vec_push(&merge->hosts, fresh))
		return error_system(error, -ENOMEM, "cannot keep the hosts");
	input->hosts.items[own->index] = index;
	return 0;
}

/* A host that gave nothing is there all the same, with the reason. */
static void make_absence(struct recording_reader *reader)
{
	frame_clear(&reader->frame);
	reader->frame.problem = reader->recording->problem;
	reader->frame.host.replayed = true;
	reader->frame.wall_ns = reader->period_ns = reader->period.from_ns;
}

static int load(struct merge *merge, struct merge_input *input, int *fd, struct error *error)
{
	struct recording_reader *reader = &input->reader;
	int err = reader_read(reader);

	if (err == -ENODATA && !input->has_given && reader->recording->problem) {
		make_absence(reader);
		err = 0;
	}
	input->has_frame = !err;
	if (err == -EAGAIN) {
		*fd = reader->recording->fd;
		return err;
	}
	if (err)
		return 0;
	push(merge, input);
	return find_host(merge, input, error);
}

/* A file is open only while its time is read, so that any number can follow each other. */
static int prime(struct merge *merge, struct merge_input *input, int *fd, struct error *error)
{
	const struct recording *recording = input->reader.recording;
	int err = load(merge, input, fd, error);

	input->is_aside = !err && input->has_frame && !input->reader.has_ended &&
			  merge->inputs.count > 1 && !recording->segments.count &&
			  !recording->is_stream;
	return input->is_aside ? reader_put_aside(&input->reader, error) : err;
}

/* Two recordings of one host at one time would count its traffic twice. */
static bool is_covered(struct merge *merge, const struct merged_host *host,
		       const struct merge_input *input)
{
	const struct merge_input *other = host->input;
	int64_t position_ns = input->reader.position_ns;

	if (!other || other == input ||
	    (position_ns > host->position_ns &&
	     (!other->has_frame || host->has_left ||
	      other->reader.position_ns - position_ns > LONGEST_INTERVAL_NS)))
		return false;
	if (!*merge->warning.text)
		error_set(&merge->warning, 0,
			  "%.300s and %.300s both hold %s at %s: where they overlap, only the "
			  "first is read",
			  other->reader.recording->name, input->reader.recording->name, host->name,
			  units_local_time(input->reader.frame.wall_ns).text);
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
		return host->its_epoch == frame->host.epoch;
	return mark.run && mark.run == host->mark.run && mark.part == host->mark.part + 1 &&
	       !host->has_left;
}

/* Returns 1 if the input's folder has given this frame before; or else 0 or -ENOMEM. */
static int is_repeated(struct merge *merge, struct merged_host *host,
		       const struct merge_input *input, const struct frame *frame)
{
	int status;

	if (host->input != input)
		repeats_free(&host->repeats);
	if (!input->reader.recording->segments.count)
		return 0;
	status = repeats_check(&host->repeats, frame, follows_on(host, input, frame));
	if (status <= 0)
		return status;
	/* Only a repeat of the very last frame can begin the next sample. */
	host->its_epoch = frame->host.epoch - (frame->wall_ns != host->wall_ns);
	if (frame->wall_ns != host->wall_ns && !frame->is_lead_in && !*merge->warning.text)
		error_set(&merge->warning, 0,
			  "%.300s holds %s twice from %s, as after a second conversion: each "
			  "sample is read once",
			  input->reader.recording->name, host->name,
			  units_local_time(frame->wall_ns).text);
	return 1;
}

static void adopt(struct merge *merge, struct merged_host *host, const struct merge_input *input,
		  struct frame *frame)
{
	bool follows = follows_on(host, input, frame);

	host->epoch += !follows;
	host->file += host->input == input ? host->its_file != frame->file : !follows;
	host->input = input;
	host->its_epoch = frame->host.epoch;
	host->its_file = frame->file;
	host->position_ns = frame->position_ns;
	host->wall_ns = frame->wall_ns;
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
		host = &merge->hosts.items[input->hosts.items[(*frame)->host.index]];
		if (is_covered(merge, host, input))
			continue;
		/* A sample belongs to the period that it begins in: periods that meet share none.
		 */
		start_ns =
			follows_on(host, input, *frame) ? host->period_ns : input->reader.period_ns;
		(*frame)->is_lead_in |= start_ns < input->reader.period.from_ns;
		err = is_repeated(merge, host, input, *frame);
		if (err < 0)
			return error_system(error, err, "cannot keep the hosts");
		if (err)
			continue;
		adopt(merge, host, input, *frame);
		if (start_ns < input->reader.period.to_ns)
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
	vec_each (input, &merge->inputs) {
		reader_end(&input->reader);
		fits_filter |= input->reader.fits_filter;
	}
	vec_each (input, &merge->inputs) {
		const struct recording_reader *reader = &input->reader;

		if (reader->recording->path && reader->recording->problem)
			return error_set(error, -EBADMSG, "%s: %s", reader->recording->name,
					 reader->recording->problem);
		if (reader->failure &&
		    (reader->failure != -ENODEV || !fits_filter || !reader->has_company))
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
	bool gains = false;

	vec_each (input, &merge->inputs) {
		int64_t entry_ns = reader_entry_ns(&input->reader, position_ns);

		if (input->reader.has_ended || !input->has_given)
			continue;
		if (entry_ns <= input->reader.position_ns)
			return false;
		gains = true;
	}
	return gains;
}

int64_t merge_position_of(const struct merge *merge, int64_t wall_ns)
{
	return merge->inputs.count == 1 ? reader_position_of(&merge->inputs.items->reader, wall_ns)
					: wall_ns;
}

void merge_checkpoint(struct merge *merge, struct cluster *cluster)
{
	struct merge_input *input = merge->given;
	struct decoder *copy = input ? reader_begin_checkpoint(&input->reader) : NULL;

	for (uint32_t own = 0; copy && own < input->hosts.count; own++) {
		uint32_t index = input->hosts.items[own];

		if (index != NO_INDEX && merge->hosts.items[index].input == input &&
		    cluster_save_state(cluster, index, decoder_saved_state(copy, own))) {
			decoder_free(copy);
			return;
		}
	}
	if (copy)
		reader_add_checkpoint(&input->reader, copy, merge->hosts.count);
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

int merge_name_hosts(const struct merge *merge, struct coverage *coverage)
{
	size_t index = 0;

	vec_each (host, &merge->hosts)
		if (coverage_name_host(coverage, index++, host->name, host->resumes_wall_ns))
			return -ENOMEM;
	vec_each (input, &merge->inputs) {
		const struct recording *recording = input->reader.recording;

		if (!input->hosts.count && merge->inputs.count > 1 &&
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
