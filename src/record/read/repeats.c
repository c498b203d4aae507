#include "record/read/repeats.h"

/* A clock that says less than 2020 has not been set, and may say the same after every boot. */
#define EARLIEST_SET_CLOCK_NS (1577836800 * NS_PER_S)

#define SAME_BOOT_NS NS_PER_S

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
		/* The frame that ends an earlier stretch is read again if a new excerpt starts with
		 * it. */
		if (!follows && own->to_ns == read->to_ns &&
		    (is_last || (repeats->is_repeating && !own->is_lead_in)))
			return true;
		if (own->from_ns < read->to_ns && own->to_ns >= read->from_ns + follows)
			return true;
	}
	return false;
}

int repeats_check(struct repeats *repeats, const struct frame *frame, bool follows)
{
	size_t last = repeats->read.count - 1;
	struct read_stretch own = { frame->time_ns, frame->time_ns, frame->wall_ns - frame->time_ns,
				    frame->is_lead_in };

	if (frame->problem || frame->wall_ns < EARLIEST_SET_CLOCK_NS)
		return 0;
	follows = follows && repeats->read.count && share_clocks(&repeats->read.items[last], &own);
	if (follows)
		own.from_ns = repeats->read.items[last].to_ns;
	repeats->is_repeating =
		frame->wall_ns <= repeats->latest_wall_ns && was_read(repeats, &own, follows);
	if (repeats->is_repeating)
		return 1;
	repeats->latest_wall_ns = MAX(repeats->latest_wall_ns, frame->wall_ns);
	if (!follows || repeats->read.items[last].is_lead_in != own.is_lead_in)
		return vec_push(&repeats->read, own);
	repeats->read.items[last].to_ns = own.to_ns;
	return 0;
}

void repeats_free(struct repeats *repeats)
{
	vec_free(&repeats->read);
	*repeats = (struct repeats){ .latest_wall_ns = 0 };
}
