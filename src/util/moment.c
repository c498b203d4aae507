#include "util/moment.h"

#include <stdio.h>
#include <stdlib.h>

#define DAY_S 86400
#define MINUTE_NS (60 * NS_PER_S)
#define LAST_YEAR 2115 /* that a recording's times reach */
#define YEAR_AHEAD_S (INT64_C(31) * DAY_S)
#define LONGEST_LEAP_CYCLE 8 /* the years from one 29 February to the next */

struct moment moment_at(int64_t wall_ns, const char *text)
{
	struct moment moment = { MOMENT_DATED, text, .ns = wall_ns % NS_PER_S, .has_zone = true };

	gmtime_r(&(time_t){ wall_ns / NS_PER_S }, &moment.fields);
	return moment;
}

bool moment_has_real_date(const struct tm *fields)
{
	struct tm checked = { .tm_mday = fields->tm_mday,
			      .tm_mon = fields->tm_mon,
			      .tm_year = fields->tm_year };

	return fields->tm_year >= 70 && fields->tm_year <= LAST_YEAR - 1900 &&
	       timegm(&checked) >= 0 && checked.tm_mday == fields->tm_mday;
}

void moment_choose_year(struct moment *moment, int64_t wall_ns)
{
	time_t latest = wall_ns / NS_PER_S + YEAR_AHEAD_S;
	struct tm fields = moment->fields, limit;

	fields.tm_year = gmtime_r(&latest, &limit)->tm_year;
	fields.tm_year -= fields.tm_mon * 32 + fields.tm_mday > limit.tm_mon * 32 + limit.tm_mday;
	for (int i = 0; i < LONGEST_LEAP_CYCLE && !moment_has_real_date(&fields); i++)
		fields.tm_year--;
	if (moment_has_real_date(&fields))
		moment->fields = fields;
}

/* The instants that a moment may mean; only the last two are kept, in their order. */
struct instants {
	int64_t ns[2];
	size_t count;
};

/*
 * For a day before those that it has had. A local time comes twice when the clocks go back, and not
 * at all when they go forward.
 */
static void add_on_day(const struct moment *moment, struct tm day, struct period within,
		       struct instants *found)
{
	struct instants own = { .count = 0 };

	for (int is_summer = 1; is_summer >= moment->has_zone; is_summer--) {
		struct tm tm = { moment->fields.tm_sec,
				 moment->fields.tm_min,
				 moment->fields.tm_hour,
				 day.tm_mday,
				 day.tm_mon,
				 day.tm_year,
				 .tm_isdst = is_summer };
		time_t whole = moment->has_zone ? timegm(&tm) - moment->east_s : mktime(&tm);
		int64_t ns = whole * NS_PER_S + moment->ns;

		if ((moment->has_zone || tm.tm_isdst == is_summer) && period_has(within, ns) &&
		    (moment->has_zone || tm.tm_hour == moment->fields.tm_hour ||
		     moment->fields.tm_sec >= 60))
			own.ns[own.count++] = ns;
	}
	if (moment->season && own.count == 2)
		own = (struct instants){ { own.ns[moment->season == SEASON_WINTER] }, 1 };
	while (own.count && found->count < 2)
		*found = (struct instants){ { own.ns[--own.count], found->ns[0] },
					    found->count + 1 };
}

static struct instants instants_within(const struct moment *moment, struct period within)
{
	struct instants found = { .count = 0 };
	struct tm day;

	if (moment->kind == MOMENT_DATED) {
		add_on_day(moment, moment->fields, within, &found);
		return found;
	}
	for (time_t at = within.to_ns / NS_PER_S + DAY_S;
	     found.count < 2 && at / DAY_S >= within.from_ns / NS_PER_S / DAY_S - 1; at -= DAY_S)
		add_on_day(moment, *gmtime_r(&at, &day), within, &found);
	return found;
}

struct moment moment_in_zone(const struct moment *moment, int64_t now_wall_ns)
{
	struct period last_day = { now_wall_ns - NS_PER_S * DAY_S, now_wall_ns };
	struct moment own = *moment;
	struct instants found;
	struct tm tm;

	if (moment->has_zone || moment->kind < MOMENT_OF_ANY_DAY)
		return own;
	found = instants_within(moment, moment->kind == MOMENT_DATED ? ALL_TIME : last_day);
	localtime_r(&(time_t){ (found.count ? found.ns[0] : now_wall_ns) / NS_PER_S }, &tm);
	own.has_zone = true;
	own.east_s = (int)tm.tm_gmtoff;
	return own;
}

struct number_text moment_spell(const struct moment *moment, int64_t now_wall_ns)
{
	int east_s = moment_in_zone(moment, now_wall_ns).east_s;
	struct number_text out;
	size_t length = strftime(out.text, sizeof(out.text),
				 moment->kind == MOMENT_DATED ? "%FT%T" : "%T", &moment->fields);

	if (moment->kind == MOMENT_BEFORE_END || moment->kind == MOMENT_AFTER)
		snprintf(out.text, sizeof(out.text), "%c%.30ss",
			 moment->kind == MOMENT_AFTER ? '+' : '-',
			 units_trimmed(seconds(moment->ns), 9).text);
	else
		snprintf(out.text + length, sizeof(out.text) - length, "%.10s%c%02d:%02d",
			 units_trimmed(seconds(MIN(moment->ns, NS_PER_S - 1)), 9).text + 1,
			 east_s < 0 ? '-' : '+', abs(east_s) / 3600, abs(east_s) / 60 % 60);
	return out;
}

struct error period_describe(struct period whole)
{
	struct error text;

	error_set(&text, 0, "the recording runs from %s to %s",
		  units_local_time(whole.from_ns).text, units_local_time(whole.to_ns).text);
	return text;
}

/* One end of the period. */
struct bound {
	const struct moment *moment;
	struct instants found;
};

static struct bound bound_of(const struct moment *moment, struct period whole, int64_t fallback_ns)
{
	struct bound bound = { moment, { { fallback_ns }, 1 } };
	struct moment dated = *moment;

	if (moment->lacks_year)
		moment_choose_year(&dated, whole.to_ns);
	if (moment->kind == MOMENT_BEFORE_END)
		bound.found.ns[0] = whole.to_ns - moment->ns;
	if (moment->kind == MOMENT_AFTER)
		bound.found.ns[0] = whole.from_ns + moment->ns;
	if (moment->kind == MOMENT_DATED)
		bound.found = instants_within(&dated, ALL_TIME);
	if (moment->kind == MOMENT_OF_ANY_DAY ||
	    (bound.found.count > 1 && instants_within(&dated, whole).count == 1))
		bound.found = instants_within(&dated, whole);
	return bound;
}

/* A time of day is the nearest one on its side of the other end, if that is sure. */
static void settle(struct bound *bound, const struct bound *other, int side)
{
	int64_t near_ns = other->found.ns[0] + side,
		far_ns = other->found.ns[0] + side * NS_PER_S * DAY_S;
	struct instants found;

	if (bound->moment->kind != MOMENT_OF_ANY_DAY || !other->moment->kind ||
	    other->found.count != 1 || bound->found.count == 1)
		return;
	found = instants_within(bound->moment, (struct period){ MAX(MIN(near_ns, far_ns), 0),
								MAX(near_ns, far_ns) });
	if (found.count == 1)
		bound->found = found;
}

static int refuse(const struct bound *bound, struct period whole, struct error *message)
{
	const char *text = bound->moment->text;

	if (bound->found.count && bound->found.ns[1] - bound->found.ns[0] < NS_PER_S * DAY_S / 2)
		return error_set(
			message, -ERANGE,
			"%.64s comes twice, as the clocks go back: add its zone, as in %s; %s",
			text, units_timestamp(bound->found.ns[0], false).text,
			period_describe(whole).text);
	if (bound->found.count)
		return error_set(message, -ERANGE,
				 "%.64s is ambiguous: give its date too, as in '%.16s'; %s", text,
				 units_local_time(bound->found.ns[1]).text,
				 period_describe(whole).text);
	return error_set(message, -ERANGE,
			 bound->moment->kind == MOMENT_DATED
				 ? "%.64s does not exist in this zone, as the clocks go forward; %s"
				 : "%.64s is outside the recording: %s",
			 text, period_describe(whole).text);
}

/* True if much of the period lies beyond the recording at this end. 03:00 names a whole minute. */
static bool overhangs(const struct moment *moment, int64_t by_ns, bool is_in_minute)
{
	bool names_minute =
		moment->kind >= MOMENT_OF_ANY_DAY && !moment->fields.tm_sec && !moment->ns;

	return moment->kind && by_ns >= PERIOD_LEAST_GAP_NS && !(names_minute && is_in_minute);
}

int period_find(struct period *period, const struct moment *from, const struct moment *to,
		struct period whole, struct error *message)
{
	/* 03:00 names a recording that begins at 03:00:20. */
	struct period loose = { whole.from_ns - whole.from_ns % MINUTE_NS,
				whole.to_ns - whole.to_ns % MINUTE_NS + MINUTE_NS };
	struct bound ends[] = { bound_of(from, from->kind < MOMENT_OF_ANY_DAY ? whole : loose, 0),
				bound_of(to, to->kind < MOMENT_OF_ANY_DAY ? whole : loose, NEVER) };

	/* Two times of day may lie on either side of all of it. */
	if (from->kind == MOMENT_OF_ANY_DAY && to->kind == MOMENT_OF_ANY_DAY &&
	    !ends[0].found.count && !ends[1].found.count)
		ends[0].found = instants_within(
			from, (struct period){ MAX(whole.from_ns - NS_PER_S * DAY_S / 2, 0),
					       whole.from_ns });
	settle(&ends[1], &ends[0], 1);
	if (to->kind == MOMENT_AFTER && from->kind)
		ends[1].found.ns[0] = MIN(ends[0].found.ns[0], NEVER - to->ns) + to->ns;
	else if (!ends[0].found.count || to->kind != MOMENT_OF_ANY_DAY)
		settle(&ends[0], &ends[1], -1);
	array_each (end, ends)
		if (end->found.count != 1)
			return refuse(end, whole, message);
	*period = (struct period){ MAX(ends[0].found.ns[0], 0), ends[1].found.ns[0] };
	if (period->from_ns > period->to_ns && from->kind)
		return error_set(message, -ERANGE, "%.64s comes after %.64s; %s", from->text,
				 to->text, period_describe(whole).text);
	if (period->from_ns > whole.to_ns || period->to_ns < whole.from_ns)
		return error_set(message, -ERANGE, "%.64s is outside the recording: %s",
				 (period->from_ns > whole.to_ns ? from : to)->text,
				 period_describe(whole).text);
	*message->text = '\0';
	if (overhangs(from, whole.from_ns - period->from_ns, period->from_ns >= loose.from_ns) ||
	    overhangs(to, period->to_ns - whole.to_ns, period->to_ns <= loose.to_ns))
		error_set(message, 0, "a part of that time is missing: %s",
			  period_describe(whole).text);
	return 0;
}

/* A time of day is sought in the day before the other end, or in the day after it. */
static int instant_of(const struct moment *moment, struct period day, int64_t now_ns, int64_t *ns,
		      struct error *error)
{
	struct bound bound = bound_of(
		moment, moment->kind == MOMENT_OF_ANY_DAY ? day : (struct period){ 0, now_ns },
		*ns);

	*ns = bound.found.ns[0];
	if (bound.found.count == 1)
		return 0;
	return error_set(error, -ERANGE, "%.64s %s, as the clocks change: add its date and zone",
			 moment->text, bound.found.count ? "comes twice" : "does not exist");
}

int period_find_until_now(struct period *period, const struct moment *from, const struct moment *to,
			  int64_t now_ns, struct error *error)
{
	const int64_t day_ns = DAY_S * NS_PER_S - 1;
	bool has_fixed_end =
		to->kind == MOMENT_DATED || to->kind == MOMENT_BEFORE_END || !from->kind;
	int64_t last_ns;

	*period = ALL_TIME;
	if (from->kind == MOMENT_AFTER || (to->kind == MOMENT_AFTER && !from->kind))
		return error_set(error, -ERANGE,
				 "%.64s counts from a start, and a server has none: give a time "
				 "such as -10m or 03:00",
				 (from->kind ? from : to)->text);
	if (has_fixed_end && instant_of(to, (struct period){ now_ns - day_ns, now_ns }, now_ns,
					&period->to_ns, error))
		return -ERANGE;
	last_ns = MIN(period->to_ns, now_ns);
	if (instant_of(from, (struct period){ MAX(last_ns - day_ns, 0), last_ns }, now_ns,
		       &period->from_ns, error))
		return -ERANGE;
	if (to->kind == MOMENT_AFTER)
		period->to_ns = MIN(period->from_ns, NEVER - to->ns) + to->ns;
	else if (!has_fixed_end &&
		 instant_of(to, (struct period){ period->from_ns + 1, period->from_ns + day_ns },
			    now_ns, &period->to_ns, error))
		return -ERANGE;
	if (period->from_ns > now_ns)
		return error_set(error, -ERANGE, "%.64s has not come yet", from->text);
	if (period->from_ns > period->to_ns && from->kind)
		return error_set(error, -ERANGE, "%.64s comes after %.64s", from->text, to->text);
	if ((from->kind ? period->from_ns : period->to_ns) < 2 * day_ns)
		return error_set(error, -ERANGE, "%.64s is too long ago",
				 (from->kind ? from : to)->text);
	return 0;
}
