/*
 * Times such as -10m and +20m count along a recording, whatever its clock said. If that clock was
 * set back, the frames before the step carry times that are too late. No frame can be later than
 * the recording's end less all that was recorded after that frame, so a stretch that claims to be
 * gets a setback, which moves it there.
 *
 * For example, 30 s stamped 16:00 are followed by an hour from 08:00. The end is 09:00, and the
 * first stretch counts as 07:59:30 to 08:00. The times that are shown stay as they were recorded.
 */
#include "record/format/line.h"
#include "record/read/catalog.h"

/* The names of segments have whole seconds, so stretches may seem to overlap by a little. */
#define LEAST_SETBACK_NS (2 * NS_PER_S)

/* A walk over the stretches of one host, from the last to the first. */
struct walk {
	const struct stretch *later; /* the last one that was passed; or NULL */
	int64_t end_ns;
	int64_t room_ns; /* The latest time at which the next stretch of the walk can end. */
};

/*
 * A segment's name and that of the next one tell its span, unless the recorder stopped or the clock
 * was stepped in between. Returns false if the segment has several hosts, whose clocks differ.
 */
static bool measure_segment(struct recording *recording, size_t at, const struct walk *walk,
			    int64_t depth_ns)
{
	const struct segment *segment = &recording->segments.items[at];
	struct stretch *stretch = &recording->stretches.items[at];
	int64_t length_ns = walk->later ? segment[1].wall_ns - segment->wall_ns : -1;
	bool is_deep =
		walk->end_ns - walk->room_ns > depth_ns + RECORDING_LEAD_IN_NS + SEGMENT_LONGEST_NS;
	struct skim skim = SKIM_START;

	if (at && length_ns >= 0 &&
	    (is_deep || llabs(length_ns - SEGMENT_LONGEST_NS) <= NS_PER_S)) {
		length_ns = length_ns <= SEGMENT_LONGEST_NS + NS_PER_S ? length_ns : 0;
		*stretch = (struct stretch){ { segment->wall_ns, segment->wall_ns + length_ns } };
		return true;
	}
	skim_add(&skim, recording_open(recording, at, NULL), NULL);
	*stretch = (struct stretch){ skim.span, skim.origin };
	if (walk->later && !stretch[1].origin.host)
		stretch[1].origin = origin_read(recording_open(recording, at + 1, NULL), NULL);
	return !skim.has_many_hosts;
}

/* The recordings of several hosts may follow each other, and cover the same time. */
static bool ends_other_host(const struct stretch *stretch, const struct stretch *later)
{
	uint64_t host = stretch->origin.host;

	return stretch->span.to_ns > later->span.from_ns && host && later->origin.host &&
	       host != later->origin.host && host != later->origin.former_host;
}

static void end_walk(const struct walk *walk, struct period *span)
{
	if (walk->later)
		*span = period_union(
			*span, (struct period){
				       MAX(walk->later->span.from_ns - walk->later->setback_ns, 0),
				       walk->end_ns });
}

/* Returns false if the recording has no setbacks, and keeps the span that it was probed to have. */
static bool walk_back(struct recording *recording, int64_t depth_ns, struct period *span)
{
	struct period own = NO_TIME;
	struct walk walk = { NULL };

	for (size_t at = recording->stretches.count; at--;) {
		struct stretch *stretch = &recording->stretches.items[at];
		struct period *times = &stretch->span;

		if (recording->segments.count && !measure_segment(recording, at, &walk, depth_ns))
			return false;
		if (!times->to_ns)
			continue;
		if (!walk.later || ends_other_host(stretch, walk.later)) {
			end_walk(&walk, &own);
			walk.end_ns = walk.room_ns = times->to_ns;
		}
		if (times->to_ns - walk.room_ns > LEAST_SETBACK_NS)
			stretch->setback_ns = times->to_ns - walk.room_ns;
		walk.room_ns = MAX(MAX(walk.room_ns - (times->to_ns - times->from_ns),
				       times->from_ns - stretch->setback_ns),
				   0);
		walk.later = stretch;
	}
	end_walk(&walk, &own);
	*span = period_union(*span, own);
	return walk.later;
}

struct period setbacks_find(struct catalog *catalog, int64_t depth_ns)
{
	struct period span = NO_TIME;

	vec_each (recording, &catalog->all) {
		if (recording->segments.count)
			vec_at(&recording->stretches, recording->segments.count - 1);
		recording->has_setbacks = walk_back(recording, depth_ns, &span);
		if (!recording->has_setbacks)
			span = period_union(span, recording->span);
	}
	return span;
}

int64_t setbacks_at(const struct recording *recording, size_t segment, uint64_t offset)
{
	const struct stretch *list = recording->stretches.items;
	size_t low = 0, high = recording->stretches.count;

	if (!recording->has_setbacks)
		return 0;
	/* A folder may have grown since. */
	if (recording->segments.count)
		return segment < high ? list[segment].setback_ns : 0;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(list[middle].offset < offset ? &low : &high) = middle;
	}
	return list[low].setback_ns;
}
