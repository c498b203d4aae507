/*
 * Finds the frames of one host that have been read before, as in a folder that one recording was
 * converted into twice. Such frames agree on both of their clocks, whereas a wall clock that is set
 * back leaves the monotonic one running.
 */
#include "record/read/private.h"

/* A clock that says less than 2020 has not been set, and may say the same after every boot. */
#define EARLIEST_SET_CLOCK_NS (1577836800 * NS_PER_S)

struct read_stretch {
	int64_t from_ns, to_ns; /* By the monotonic clock. */
	int64_t boot_wall_ns;	/* The wall time at which that clock was 0. */
	bool is_lead_in;	/* Its samples have not been shown. */
};

static bool share_clocks(const struct read_stretch *a, const struct read_stretch *b)
{
	return llabs(a->boot_wall_ns - b->boot_wall_ns) < SAME_BOOT_NS;
}

static bool was_read(const struct repeats *repeats, const struct read_stretch *own, bool follows)
{
	vec_each (read, &repeats->read) {
		bool is_last = read + 1 == repeats->read.items + repeats->read.count;

		if (!share_clocks(read, own) || (read->is_lead_in && !own->is_lead_in))
			continue;
		/* A new excerpt may start with the frame that ended an earlier one. */
		if (!follows && own->to_ns == read->to_ns &&
		    (is_last || (repeats->is_repeating && !own->is_lead_in)))
			return true;
		if (own->from_ns < read->to_ns && own->to_ns >= read->from_ns + follows)
			return true;
	}
	return false;
}

bool repeats_check(struct repeats *repeats, const struct frame *frame, bool follows)
{
	size_t last = repeats->read.count - 1;
	struct read_stretch own = { frame->time_ns, frame->time_ns, frame->wall_ns - frame->time_ns,
				    frame->is_lead_in };

	if (frame->problem || frame->wall_ns < EARLIEST_SET_CLOCK_NS)
		return false;
	follows = follows && repeats->read.count && share_clocks(&repeats->read.items[last], &own);
	if (follows)
		own.from_ns = repeats->read.items[last].to_ns;
	repeats->is_repeating =
		frame->wall_ns <= repeats->latest_wall_ns && was_read(repeats, &own, follows);
	if (repeats->is_repeating)
		return true;
	repeats->latest_wall_ns = MAX(repeats->latest_wall_ns, frame->wall_ns);
	if (!follows || repeats->read.items[last].is_lead_in != own.is_lead_in)
		vec_push(&repeats->read, own);
	else
		repeats->read.items[last].to_ns = own.to_ns;
	return false;
}

void repeats_free(struct repeats *repeats)
{
	vec_free(&repeats->read);
	*repeats = (struct repeats){ .latest_wall_ns = 0 };
}
