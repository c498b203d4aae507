/*
 * A replay orders, paces and seeks frames by their position. A position is the frame's wall time
 * while the wall clock behaves, but positions never fall. This file reads no clock and no file.
 *
 * The first frame after a header is the anchor: its position is its wall time. From there the
 * positions rise with the monotonic clock. A stepped wall clock needs three corrections:
 *
 * 1. After a step ahead of more than 2 s, the positions leap with the wall clock.
 * 2. A step back begins a new segment. Seeks find segments by name, without reading them, so the
 *    new one and all after it are shifted, as if the one before had run its full five minutes.
 * 3. Merged recordings are never shifted, or hosts would no longer line up. Their positions rise at
 *    a quarter of their pace until the wall clock has caught up. So do those of a folder after a
 *    step that is too small to show in the names of its segments.
 *
 * A lone file needs neither 2 nor 3, as it is never entered by name. For example, with frames that
 * are 8 s apart and a clock that is set back by 12 s after the second:
 *
 *     wall time                          100  108  104  112  120
 *     position in a lone file            100  108  116  124  132
 *     position in a merged recording     100  108  110  112  120
 *
 * Frames that were recorded through --hosts bear the wall times of many hosts. They are anchored at
 * their header's time, and then follow the viewer's monotonic clock without corrections 1 and 3.
 */
#include "record/read/timeline.h"
#include "record/format/line.h"

#define LATEST_NS ((INT64_C(1) << 62) - 1)
#define CLOCK_STEP_NS (2 * NS_PER_S)
#define CATCH_UP_SLOWDOWN 4

static int64_t later_by(int64_t ns, int64_t by_ns)
{
	return MIN(MIN(ns, LATEST_NS) + MIN(by_ns, LATEST_NS), LATEST_NS);
}

/* When a segment begins, on the scale of --from and --to. */
static int64_t begin_of(const struct timeline *timeline, size_t at)
{
	return timeline->recording->segments.items[at].wall_ns -
	       setbacks_at(timeline->recording, at, 0);
}

/*
 * A segment may hold times past the next one's start, if the clock was set back. The first segment
 * after the period is wanted too: it ends the last sample, and shows whether anything is missing.
 */
bool timeline_wants(const struct timeline *timeline, size_t at)
{
	int64_t begin_ns = begin_of(timeline, at), end_ns = NEVER;

	if (at + 1 < timeline->recording->segments.count)
		end_ns = MAX(begin_of(timeline, at + 1), begin_ns + SEGMENT_LONGEST_NS) + NS_PER_S;
	return (begin_ns - RECORDING_SKEW_NS <= timeline->period.to_ns ||
		(at && begin_of(timeline, at - 1) <= timeline->period.to_ns)) &&
	       end_ns >= timeline->period.from_ns - RECORDING_LEAD_IN_NS;
}

/* Correction 2: the shift of a segment, from that of the one before. */
static int64_t shift_of(const struct timeline *timeline, size_t at, int64_t shift_ns)
{
	const struct segment *segment = &timeline->recording->segments.items[at];

	if (timeline->recording->is_copy)
		return segment->shift_ns;
	if (!at || segment->wall_ns >= segment[-1].wall_ns || timeline->is_merged)
		return shift_ns;
	return later_by(shift_ns, segment[-1].wall_ns - segment->wall_ns + SEGMENT_LONGEST_NS);
}

/* ns is a wall time or a position. A segment may begin up to a second after its name says. */
static struct entry_point find_entry(const struct timeline *timeline, int64_t ns, bool is_wall)
{
	const segments *list = &timeline->recording->segments;
	struct entry_point found = { .segment = list->count };
	int64_t shift_ns = 0;

	for (size_t at = 0; at < list->count; at++) {
		int64_t wall_ns = list->items[at].wall_ns;

		shift_ns = shift_of(timeline, at, shift_ns);
		if (timeline_wants(timeline, at) &&
		    (found.segment == list->count ||
		     later_by(wall_ns + NS_PER_S, is_wall ? 0 : shift_ns) <= ns))
			found = (struct entry_point){ at, later_by(wall_ns, shift_ns), shift_ns };
	}
	return found;
}

struct entry_point timeline_find_entry(const struct timeline *timeline, int64_t position_ns)
{
	return find_entry(timeline, position_ns, false);
}

int64_t timeline_position_of(const struct timeline *timeline, int64_t wall_ns)
{
	return later_by(wall_ns, find_entry(timeline, wall_ns, true).shift_ns);
}

void timeline_enter(struct timeline *timeline, struct entry_point entry)
{
	timeline->segment = entry.segment;
	timeline->shift_ns = entry.shift_ns;
	timeline->position_ns = timeline->base_ns = timeline->anchored_file = 0;
	timeline->is_ahead = false;
}

/* Correction 3. It begins 2 s ahead of the wall clock, and ends only once it is level with it. */
static void await_clock(struct timeline *timeline, const struct frame *frame, int64_t wall_ns)
{
	int64_t due_ns = timeline->base_ns + frame->position_ns;
	int64_t slowed_ns =
		timeline->position_ns + (due_ns - timeline->position_ns) / CATCH_UP_SLOWDOWN;

	timeline->is_ahead = !frame->host.remote && frame->wall_ns &&
			     (timeline->is_merged || timeline->recording->segments.count) &&
			     due_ns - (timeline->is_ahead ? 0 : CLOCK_STEP_NS) > wall_ns;
	if (timeline->is_ahead)
		timeline->base_ns = MAX(slowed_ns, wall_ns) - frame->position_ns;
}

int64_t timeline_place(struct timeline *timeline, const struct frame *frame,
		       struct frame_origin origin)
{
	bool is_anchor = origin.file != timeline->anchored_file;
	int64_t wall_ns = frame->wall_ns;

	while (timeline->segment < origin.segment)
		timeline->shift_ns = shift_of(timeline, ++timeline->segment, timeline->shift_ns);
	if (is_anchor && frame->host.remote && origin.segment_wall_ns)
		wall_ns = origin.segment_wall_ns;
	wall_ns = later_by(wall_ns, timeline->shift_ns);
	if (is_anchor && frame->wall_ns) {
		timeline->base_ns = MAX(timeline->position_ns, wall_ns) - frame->position_ns;
		timeline->anchored_file = origin.file;
	} else if (!frame->host.remote &&
		   wall_ns - CLOCK_STEP_NS > timeline->base_ns + frame->position_ns) {
		/* Correction 1. */
		timeline->base_ns = wall_ns - frame->position_ns;
	}
	await_clock(timeline, frame, wall_ns);
	timeline->position_ns =
		CLAMP(timeline->base_ns + frame->position_ns, timeline->position_ns, LATEST_NS);
	return timeline->position_ns;
}
