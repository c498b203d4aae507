/* The reader, the merge and the temporary copy, on recordings whose frames have only their times.
 */
#include "check.h"
#include "record/read/merge.h"
#include "record/read/reader.h"
#include "record/read/replay.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define START_NS (1800000000 * NS_PER_S)
#define LONG_S 9000 /* Enough frames for several segments of a copy. */

static char folder[64];
static struct catalog catalog;

static int make_folder(void **state)
{
	strcpy(folder, "/tmp/rdmatop-test-XXXXXX");
	catalog = (struct catalog){ .parts = 0 };
	return !mkdtemp(folder) || chdir(folder) || setenv("TMPDIR", folder, 1);
}

static int remove_folder(void **state)
{
	vec_each (recording, &catalog.all) {
		vec_each (segment, &recording->segments)
			unlink(segment_name(*segment).text);
		unlink(recording->path);
	}
	catalog_free(&catalog);
	/* This fails if a temporary file has been left. */
	return rmdir(folder);
}

/* Frames from one second to another. From step_at on, the wall clock is off by step. */
struct script {
	const char *host;
	int from, to, every, step_at, step;
	struct segment_mark mark;
};

static void add_file(const char *name, struct script script)
{
	struct encoder *encoder = encoder_new((struct recording_header){ 0 });
	int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct frame frame = { .host.epoch = 1 };
	struct buffer text = { 0 };

	snprintf(frame.host.name, sizeof(frame.host.name), "%s", script.host);
	encoder_cut(encoder, script.mark);
	for (int second = script.from; second <= script.to; second += script.every) {
		frame.time_ns = (1000 + second) * NS_PER_S;
		frame.wall_ns = START_NS +
				(second + (second >= script.step_at ? script.step : 0)) * NS_PER_S;
		encoder_add(encoder, &frame, &text);
	}
	assert_int_equal(buffer_write(&text, fd, NULL), 0);
	assert_int_equal(catalog_add(&catalog, name, NULL), 0);
	close(fd);
	buffer_free(&text);
	encoder_free(encoder);
}

/* Segments of five minutes each, with a frame every 100 s. */
static void add_segments(int count)
{
	for (int i = 0; i < count; i++) {
		struct segment segment = { i + 1, START_NS + 300 * NS_PER_S * i, .is_plain = true };

		add_file(segment_name(segment).text,
			 (struct script){ "a", 300 * i, 300 * i + 299, 100,
					  .mark = { 1, segment.number, segment.wall_ns } });
	}
}

static void note(struct buffer *seen, const struct frame *frame)
{
	buffer_printf(seen, "%s%s%g ", frame->is_lead_in ? "-" : "", frame->host.name,
		      seconds(frame->position_ns - START_NS));
}

static void check_read(struct recording_reader *reader, int second, const char *expected)
{
	struct buffer seen = { 0 };

	reader_enter(reader, START_NS + second * NS_PER_S);
	while (!reader_read(reader))
		note(&seen, &reader->frame);
	assert_string_equal(buffer_string(&seen), expected);
	buffer_free(&seen);
}

static void a_folder_is_entered_at_a_segment(void **state)
{
	struct recording_reader reader = { .timeline.period = ALL_TIME };

	add_segments(3);
	reader.timeline.recording = catalog.all.items;
	check_read(&reader, 450, "a300 a400 a500 a600 a700 a800 ");
	check_read(&reader, 650, "a600 a700 a800 ");
	reader.timeline.period =
		(struct period){ START_NS + 400 * NS_PER_S, START_NS + 420 * NS_PER_S };
	check_read(&reader, 0, "a300 a400 a500 ");
	assert_int_equal(reader.failure, 0);
	reader_free(&reader);
}

static void a_bad_segment_ends_only_itself(void **state)
{
	struct recording_reader reader = { .timeline.period = ALL_TIME };
	struct segment_name second;

	add_segments(3);
	reader.timeline.recording = catalog.all.items;
	second = segment_name(catalog.all.items->segments.items[1]);
	assert_int_equal(truncate(second.text, 20), 0);
	check_read(&reader, 0, "a0 a100 a200 a600 a700 a800 ");
	assert_int_equal(reader.failure, -EBADMSG);
	assert_non_null(strstr(reader.error.text, second.text));
	reader_free(&reader);
}

/* Returns the epoch of the last frame. */
static uint32_t check_merged(struct merge *merge, const char *expected)
{
	struct buffer seen = { 0 };
	struct frame *frame;
	uint32_t epoch = 0;
	int err, fd;

	while (!(err = merge_read(merge, &frame, &fd, NULL))) {
		note(&seen, frame);
		epoch = frame->host.epoch;
	}
	assert_int_equal(err, -ENODATA);
	assert_string_equal(buffer_string(&seen), expected);
	buffer_free(&seen);
	return epoch;
}

static void a_host_is_read_from_one_input_at_a_time(void **state)
{
	struct merge *merge;

	add_file("first", (struct script){ "a", 0, 4, 2 });
	add_file("second", (struct script){ "b", 1, 3, 2 });
	add_file("third", (struct script){ "a", 3, 6, 3 });
	merge = merge_new(&catalog, NULL, ALL_TIME, false);
	assert_int_equal(check_merged(merge, "a0 b1 a2 b3 a4 a6 "), 2);
	assert_non_null(strstr(merge_warning(merge), "first and third both hold a"));
	merge_free(merge);
}

static void a_sample_belongs_to_the_period_that_it_begins_in(void **state)
{
	struct merge *merge;

	add_file("file", (struct script){ "a", 0, 50, 10 });
	merge = merge_new(&catalog, NULL,
			  (struct period){ START_NS + 15 * NS_PER_S, START_NS + 35 * NS_PER_S },
			  false);
	check_merged(merge, "-a0 -a10 -a20 a30 a40 ");
	merge_free(merge);
}

/* As the screen's survey does. */
static void read_through(void)
{
	struct replay_config config = { .catalog = &catalog,
					.cluster = cluster_new(
						&(struct cluster_config){ .host_count = 0 }),
					.leaves_copy = true };
	const struct sample *sample;
	struct feed *feed;
	int err = replay_open(&feed, &config, NULL);

	while (!err || err == -EAGAIN)
		err = feed->read(feed, &sample, NULL);
	replay_close(feed);
	cluster_free(config.cluster);
}

/* A merge that was opened before the survey enters late, and gives what reading on would have. */
static void check_seek(bool expects_copy, int end)
{
	struct merge *whole = merge_new(&catalog, NULL, ALL_TIME, false),
		     *sought = merge_new(&catalog, NULL, ALL_TIME, false);
	int64_t goal_ns = START_NS + LONG_S * NS_PER_S * 2 / 3;
	struct frame *expected, *frame;
	int err, fd;

	read_through();
	assert_int_equal(catalog.has_copy, expects_copy);
	merge_enter(sought, goal_ns);
	assert_int_equal(merge_read(sought, &frame, &fd, NULL), 0);
	assert_true(frame->position_ns <= goal_ns);
	assert_int_equal(frame->position_ns > START_NS, expects_copy);
	do
		assert_int_equal(merge_read(whole, &expected, &fd, NULL), 0);
	while (expected->time_ns != frame->time_ns ||
	       strcmp(expected->host.name, frame->host.name) != 0);
	do {
		assert_string_equal(frame->host.name, expected->host.name);
		assert_int_equal(frame->position_ns, expected->position_ns);
		assert_int_equal(frame->wall_ns, expected->wall_ns);
		assert_int_equal(frame->host.remote, expected->host.remote);
		err = merge_read(whole, &expected, &fd, NULL);
		assert_int_equal(merge_read(sought, &frame, &fd, NULL), err);
	} while (!err);
	assert_int_equal(err, end);
	merge_free(whole);
	merge_free(sought);
}

static void the_copy_keeps_positions_across_a_clock_step(void **state)
{
	struct stat file;

	add_file("file", (struct script){ "a", 0, LONG_S, 1, 1000, -3600 });
	check_seek(true, -ENODATA);
	assert_int_equal(fstat(catalog.copy.fd, &file), 0);
	assert_int_equal(file.st_nlink, 0);
	assert_int_equal(file.st_mode & 077, 0);
}

static void the_copy_of_many_files_ends_with_their_damage(void **state)
{
	add_file("first", (struct script){ "a", 0, LONG_S, 1, 7000, -50 });
	add_file("second", (struct script){ "b", 0, LONG_S, 1, 8000, 50 });
	add_file("third", (struct script){ "c", 0, 1, 1 });
	assert_int_equal(truncate("third", 20), 0);
	check_seek(true, -EBADMSG);
}

static void without_room_a_file_is_read_from_its_start(void **state)
{
	struct rlimit before;

	add_file("file", (struct script){ "a", 0, LONG_S, 1 });
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100000, before.rlim_max });
	check_seek(false, -ENODATA);
	setrlimit(RLIMIT_FSIZE, &before);
}

#define folder_test(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		folder_test(a_folder_is_entered_at_a_segment),
		folder_test(a_bad_segment_ends_only_itself),
		folder_test(a_host_is_read_from_one_input_at_a_time),
		folder_test(a_sample_belongs_to_the_period_that_it_begins_in),
		folder_test(the_copy_keeps_positions_across_a_clock_step),
		folder_test(the_copy_of_many_files_ends_with_their_damage),
		folder_test(without_room_a_file_is_read_from_its_start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
