/*
 * A segment's age cannot simply be read off the clock, which may be wrong now or may have been
 * wrong then. So the age is the sum of the steps between the starts of the later segments. A step
 * of more than a quarter of the kept age is a leap, and counts as that quarter, forward or back. A
 * boot in 1970 and the return to the true time therefore cancel each other. Whatever that sum
 * says, a segment stays while the present clock calls it young.
 */
#include "record/format/segments.h"
#include "record/write/folder.h"

#define SEGMENTS_A_LIMIT 8
#define LEAST_KEPT_BYTES 10000

#define LEAP_SHARE 4
#define LEAST_LEAP_NS (60 * NS_PER_S)

/* A clock that begins at the same time after each boot calls every segment young. */
#define MOST_KEPT_AGES 4

int keep_parse(struct keep *keep, const char *text, struct error *error)
{
	struct keep found = { 0 };

	do {
		uint64_t bytes = 0;
		int64_t ns = 0;
		const char *rest = units_scan_bytes(text += strspn(text, " "), &bytes);

		if (!rest)
			rest = units_scan_duration(text, &ns);
		if (!rest || (bytes < LEAST_KEPT_BYTES && ns < NS_PER_S))
			return error_set(error, -EINVAL,
					 "give a size from 10kB, such as 500MB or 2GiB, or an age "
					 "from 1s, such as 12h or 7d");
		if (bytes ? found.bytes : (uint64_t)found.age_ns)
			return error_set(error, -EINVAL, "that is two %s",
					 bytes ? "sizes" : "ages: m is minutes, and MB megabytes");
		found = (struct keep){ found.bytes + bytes, found.age_ns + ns };
		text = rest + strspn(rest, ", ");
	} while (*text);
	*keep = (struct keep){ found.bytes ? found.bytes : keep->bytes,
			       found.age_ns ? found.age_ns : keep->age_ns };
	return 0;
}

int64_t keep_segment_ns(struct keep keep)
{
	return keep.age_ns ? CLAMP(keep.age_ns / SEGMENTS_A_LIMIT, NS_PER_S / 2, SEGMENT_LONGEST_NS)
			   : SEGMENT_LONGEST_NS;
}

uint64_t keep_segment_bytes(struct keep keep)
{
	return keep.bytes / SEGMENTS_A_LIMIT;
}

/* The time that has passed since a segment began. The sums are doubles, which cannot overflow. */
struct elapsed {
	double ns;	    /* Pauses and leaps of the clock included. */
	double recorded_ns; /* Without those, so this much has certainly passed. */
	bool has_leap;
};

static void add_step(struct elapsed *elapsed, struct keep keep, int64_t step_ns,
		     int64_t interval_ns)
{
	int64_t leap_ns = MAX(MAX(keep.age_ns / LEAP_SHARE, LEAST_LEAP_NS), 2 * interval_ns);
	double counted_ns = (double)CLAMP(step_ns, -leap_ns, leap_ns);

	/* The latest leap ahead may yet be undone, so it counts only as far as it has lasted. */
	if (step_ns > leap_ns && !elapsed->has_leap)
		counted_ns = CLAMP(elapsed->ns, 0, counted_ns);
	elapsed->has_leap |= llabs(step_ns) > leap_ns;
	elapsed->ns += counted_ns;
	if (step_ns <= MIN(leap_ns, 2 * MAX(SEGMENT_LONGEST_NS, interval_ns)))
		elapsed->recorded_ns += (double)(step_ns < 0 ? keep_segment_ns(keep) : step_ns);
}

static bool is_expired(struct keep keep, const struct elapsed *elapsed, int64_t by_clock_ns,
		       bool trusts_clock)
{
	double most_ns = (double)keep.age_ns;

	/* If the segment lies in the future, the clock is wrong now or was wrong then. */
	if (by_clock_ns < -SEGMENT_LONGEST_NS)
		return elapsed->recorded_ns > most_ns;
	if (by_clock_ns <= keep.age_ns)
		return elapsed->recorded_ns > MOST_KEPT_AGES * most_ns;
	return trusts_clock || MAX(elapsed->ns, elapsed->recorded_ns) > most_ns;
}

size_t keep_count_expired(struct keep keep, const int64_t *began_ns, size_t count,
			  int64_t interval_ns, bool trusts_clock)
{
	size_t expired = keep.age_ns && count ? count - 1 : 0;
	struct elapsed elapsed = { 0 };

	/* A segment ends where the next begins, and goes only after all that are older. */
	for (size_t next = expired; next; next--) {
		int64_t step_ns = began_ns[next] - began_ns[next - 1];
		int64_t ended_ns =
			step_ns < 0 ? began_ns[next - 1] + keep_segment_ns(keep) : began_ns[next];
		int64_t by_clock_ns = began_ns[count - 1] - ended_ns;

		if (!is_expired(keep, &elapsed, by_clock_ns, trusts_clock))
			expired = next - 1;
		add_step(&elapsed, keep, step_ns, interval_ns);
	}
	return expired;
}
