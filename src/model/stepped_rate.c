/*
 * A stepped counter moves by whole refreshes, so its rise is divided by their number and not by the
 * time between our reads. We cannot see when firmware refreshes, so that number must be inferred:
 *
 * - Reads under a second apart catch one refresh at most.
 * - Reads a whole number of seconds apart catch that number, unless they fall on the refresh.
 * - Any other reads, as after a pause of ours, catch one of two numbers. Reads 1.3 s apart catch
 *   one refresh or two. If the last refreshes each added 40 GB and this rise is 80 GB, they caught
 *   two. If the traffic has not been steady, the rate is unknown.
 */
#include "model/figures.h"

/*
 * Reads that are this near to whole seconds apart count as on time. The share of a refresh is also
 * the chance that they catch another number of refreshes.
 */
#define ON_TIME_REFRESHES 0.005

/* Rises count as equal within this share. */
#define STEADY_SHARE 0.02

/* Among this many refreshes, one more or less is an error of only 2%. */
#define MANY_REFRESHES 50

static double refreshes_in(int64_t span_ns)
{
	return seconds(span_ns) / REFRESH_S;
}

void stepped_rate_forget(struct motion *motion)
{
	memset(motion->earlier, 0, sizeof(motion->earlier));
	motion->steady_per_s = 0;
}

/* True if steady traffic explains the earlier rises, and this one as that many refreshes. */
static bool fits_steady_traffic(const struct motion *motion, struct stepped_rise now, double count)
{
	double each = now.rise / count, surplus = count - now.refreshes;

	array_each (then, motion->earlier) {
		double own_count = round(then->rise / each);

		surplus += own_count - then->refreshes;
		if (!own_count || fabs(then->rise / each - own_count) > STEADY_SHARE * own_count ||
		    fabs(own_count - then->refreshes) >= 1 || fabs(surplus) >= 1)
			return false;
	}
	return true;
}

static double rate_off_time(const struct motion *motion, struct stepped_rise now, double periods)
{
	bool fewer = fits_steady_traffic(motion, now, floor(periods));
	bool more = fits_steady_traffic(motion, now, ceil(periods));

	if (fewer != more)
		return now.rise / (fewer ? floor(periods) : ceil(periods)) / REFRESH_S;
	return periods >= MANY_REFRESHES ? now.rise / periods / REFRESH_S : UNKNOWN;
}

/*
 * Reads that fall on the refresh catch one too many, and later one too few. The first of those
 * looks just like a real change of the traffic, and the second shows that it was none.
 */
static double rate_on_time(struct motion *motion, struct stepped_rise now, double whole)
{
	double extra =
		motion->steady_per_s > 0 ? now.rise / REFRESH_S / motion->steady_per_s - whole : 0;
	int slip = extra > 0 ? 1 : -1;
	bool makes_up =
		motion->slip && whole + slip > 0 && fits_steady_traffic(motion, now, whole + slip);

	if (fabs(fabs(extra) - 1) <= STEADY_SHARE && whole + slip > 0 && slip != motion->slip) {
		motion->slip = slip;
		return makes_up ? motion->steady_per_s : UNKNOWN;
	}
	motion->slip = 0;
	return now.rise / whole / REFRESH_S;
}

static double rate_of_still(struct motion *motion, double held_per_s, double periods, double still)
{
	bool makes_up = motion->slip > 0;

	motion->is_continuous = false;
	/* One read that spans a refresh may call it idle; short ones wait longer. */
	if (still >= (motion->moved ? 1.5 : periods > 0.9 ? 0.95 : 1.1)) {
		stepped_rate_forget(motion);
		return 0;
	}
	motion->slip = -1;
	if (periods < 1 - ON_TIME_REFRESHES)
		return held_per_s;
	/* Either the traffic has stopped, or this read came just before the refresh. */
	return makes_up ? motion->steady_per_s : UNKNOWN;
}

static double rate_of_rise(const struct rate_state *state, struct stepped_rise now, int64_t now_ns)
{
	struct motion *motion = state->motion;
	double periods = refreshes_in(now_ns - state->read_ns), whole = round(periods);

	/* Two moves within one refresh show that it is faster than we thought; one cannot tell. */
	if (periods < 0.45 && motion->moved_ns == state->read_ns) {
		if (!motion->moved)
			return UNKNOWN;
		motion->is_continuous |= refreshes_in(now_ns - motion->before_move_ns) < 0.95;
	}
	if (motion->is_continuous)
		return now.rise / periods / REFRESH_S;
	if (whole > 0 && fabs(periods - whole) <= ON_TIME_REFRESHES)
		return rate_on_time(motion, now, whole);
	motion->slip = 0;
	return periods < 1 ? now.rise / REFRESH_S : rate_off_time(motion, now, periods);
}

double stepped_rate(const struct rate_state *state, double held_per_s, double rise, int64_t now_ns)
{
	struct motion *motion = state->motion;
	struct stepped_rise now = { rise, refreshes_in(now_ns - motion->moved_ns) };
	double per_s;

	if (rise == 0)
		return rate_of_still(motion, held_per_s, refreshes_in(now_ns - state->read_ns),
				     now.refreshes);
	per_s = rate_of_rise(state, now, now_ns);
	if (!isnan(per_s))
		motion->steady_per_s = per_s;
	memmove(motion->earlier + 1, motion->earlier, sizeof(motion->earlier) - sizeof(now));
	motion->earlier[0] = now;
	return per_s;
}
