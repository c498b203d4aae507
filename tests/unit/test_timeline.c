/* The positions that frames get when the wall clock is stepped, and where a seek enters. */
#include "check.h"
#include "record/read/timeline.h"

#define MOST 6

/* All times are seconds. A list of wall times ends with 0. */
static struct recording folder_of(const int *begins, struct segment *room)
{
	struct recording folder = { .segments.items = room };

	for (; *begins; begins++)
		room[folder.segments.count++] = (struct segment){ .wall_ns = *begins * NS_PER_S };
	return folder;
}

static void frames_are_placed(void **state)
{
	/* clang-format off */
	static const struct {
		const char *name;
		int walls[MOST], positions[MOST]; /* The monotonic clock rises by 8 s a frame. */
		bool is_merged, is_remote;
		int segments[MOST], segment_of[MOST], file_of[MOST], header_wall;
	} cases[] = {
		{ "a steady clock", { 100, 108, 116 }, { 100, 108, 116 } },
		{ "2 s ahead is no step", { 100, 110, 118 }, { 100, 108, 116 } },
		{ "3 s ahead is one", { 100, 111, 119 }, { 100, 111, 119 } },
		{ "a lone file ignores a step back", { 100, 108, 104, 112, 120 }, { 100, 108, 116, 124, 132 } },
		{ "a merged one waits for the clock", { 100, 108, 104, 112, 120 }, { 100, 108, 110, 112, 120 }, true },
		{ "2 s back is no step", { 100, 106, 114 }, { 100, 108, 116 }, true },
		{ "3 s back is one", { 100, 105, 113 }, { 100, 105, 113 }, true },
		{ "a folder waits within a segment", { 100, 108, 104, 112 }, { 100, 108, 110, 112 }, .segments = { 100 } },
		{ "an earlier segment is shifted", { 900, 908, 100, 108 }, { 900, 908, 1200, 1208 },
		  .segments = { 900, 100 }, .segment_of = { 0, 0, 1, 1 } },
		{ "unless it is merged", { 900, 908, 100, 108 }, { 900, 908, 910, 912 }, true,
		  .segments = { 900, 100 }, .segment_of = { 0, 0, 1, 1 } },
		{ "a shift outlasts a segment that is not read", { 900, 400 }, { 900, 1500 },
		  .segments = { 900, 100, 400 }, .segment_of = { 0, 2 } },
		{ "a later recording leaves a gap", { 100, 500, 508 }, { 100, 500, 508 }, .file_of = { 0, 1, 1 } },
		{ "an earlier one follows at once", { 500, 100, 108 }, { 500, 500, 508 }, .file_of = { 0, 1, 1 } },
		{ "the clocks of many hosts are no steps", { 100, 160, 50 }, { 100, 108, 116 }, true, true },
		{ "their header has the viewer's time", { 160, 168 }, { 100, 108 }, false, true, .header_wall = 100 },
	};
	/* clang-format on */

	array_each (each, cases) {
		struct segment room[MOST];
		struct recording recording = folder_of(each->segments, room);
		struct timeline timeline = { &recording, ALL_TIME, each->is_merged };

		for (int i = 0; each->walls[i]; i++) {
			struct frame frame = { .host.remote = each->is_remote,
					       .wall_ns = each->walls[i] * NS_PER_S,
					       .position_ns = 8 * NS_PER_S * i };
			struct frame_origin origin = { each->segment_of[i], 1 + each->file_of[i],
						       each->header_wall * NS_PER_S };
			double position = seconds(timeline_place(&timeline, &frame, origin));

			check_equal(each->name, position, each->positions[i]);
		}
	}
}

static void a_seek_finds_its_segment(void **state)
{
	/* clang-format off */
	static const struct {
		const char *name;
		int segments[MOST], goal;
		size_t segment;
		int position, from;
	} cases[] = {
		{ "a file is entered at its start", { 0 }, 700, 0, 0 },
		{ "before the first", { 300, 600, 900 }, 10, 0, 300 },
		{ "within one", { 300, 600, 900 }, 700, 1, 600 },
		{ "its first frame may come a second after its name", { 300, 600, 900 }, 600, 0, 300 },
		{ "but no later", { 300, 600, 900 }, 601, 1, 600 },
		{ "after the last", { 300, 600, 900 }, 5000, 2, 900 },
		{ "after a step back", { 900, 100, 400 }, 1300, 1, 1200 },
		{ "the period's lead-in needs the one before", { 300, 600, 900 }, 0, 1, 600, 950 },
		{ "a later period does not", { 300, 600, 900 }, 0, 2, 900, 970 },
	};
	/* clang-format on */

	array_each (each, cases) {
		struct segment room[MOST];
		struct recording recording = folder_of(each->segments, room);
		struct timeline timeline = { &recording, { each->from * NS_PER_S, NEVER } };
		struct entry_point entry = timeline_find_entry(&timeline, each->goal * NS_PER_S);

		check_equal(each->name, entry.segment, each->segment);
		check_equal(each->name, seconds(entry.position_ns), each->position);
	}
}

static void a_wall_time_is_shifted_with_its_segment(void **state)
{
	struct segment room[MOST];
	struct recording recording = folder_of((int[]){ 900, 100, 400, 0 }, room);
	struct timeline timeline = { &recording, ALL_TIME };

	assert_int_equal(timeline_position_of(&timeline, 450 * NS_PER_S), 1550 * NS_PER_S);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_are_placed), cmocka_unit_test(a_seek_finds_its_segment),
		cmocka_unit_test(a_wall_time_is_shifted_with_its_segment)
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
