/* Times as people type them, and which part of a recording two of them mean. */
#pragma once

#include "util/units.h"

#include <time.h>

#define MOMENT_FORMS "03:00, 3am, 'yesterday 03:00', '2026-12-25 03:00', '10m ago', +20m or -1h30m"

/* Both ends are part of it. */
struct period {
	int64_t from_ns, to_ns;
};

/* Less than this is not missing from a period: a recorder that is restarted is back by then. */
#define PERIOD_LEAST_GAP_NS (10 * NS_PER_S)

#define ALL_TIME ((struct period){ 0, NEVER })
#define NO_TIME ((struct period){ NEVER, 0 })

struct moment {
	enum { MOMENT_NONE, MOMENT_BEFORE_END, MOMENT_AFTER, MOMENT_OF_ANY_DAY, MOMENT_DATED } kind;
	const char *text; /* borrowed */
	struct tm fields;
	int64_t ns; /* the fraction of its second; or how far it lies before the end, or after the
		       start */
	bool has_zone;
	bool is_now;	 /* With MOMENT_NONE, this is the open end of a job that still runs. */
	bool lacks_year; /* as in syslog: the one in fields is only a guess from the present */
	bool has_am_or_pm;
	bool lacks_am_or_pm; /* It has neither, and its hour is from 1 to 12. */
	int east_s;
	enum { SEASON_ANY, SEASON_WINTER, SEASON_SUMMER } season; /* by the local zone's name */
};

/* Returns 0, or -EINVAL with the cause and the forms that there are. */
int moment_parse(struct moment *moment, const char *text, struct error *error);

/* Likewise, but the text may be a range such as 02:50-03:10. If not, *to is MOMENT_NONE. */
int moment_parse_range(struct moment *from, struct moment *to, const char *text,
		       struct error *error);

/* True if the fields name a day of the calendar, from 1970 on. */
bool moment_has_real_date(const struct tm *fields);

/* Give a date the last year in which it comes before this time, or up to a month after it. */
void moment_choose_year(struct moment *moment, int64_t wall_ns);

/* text is borrowed, for messages. */
struct moment moment_at(int64_t wall_ns, const char *text);

/* A local time gets the offset of its date; or without one, that of the last time that it came. */
struct moment moment_in_zone(const struct moment *moment, int64_t now_wall_ns);

/* So that it means the same on a host in another zone. */
struct number_text moment_spell(const struct moment *moment, int64_t now_wall_ns);

/*
 * The period from one moment to the other, either of which may be MOMENT_NONE, in a recording that
 * spans `whole`. A `to` that is MOMENT_AFTER counts from `from`. Returns 0, with a warning or an
 * empty text in *message; or -ERANGE.
 */
int period_find(struct period *period, const struct moment *from, const struct moment *to,
		struct period whole, struct error *message);

/*
 * Likewise where all of the past is there, as in a server. A time of day is the last one that has
 * come. Returns 0 or -ERANGE.
 */
int period_find_until_now(struct period *period, const struct moment *from, const struct moment *to,
			  int64_t now_ns, struct error *error);

/* "the recording runs from ... to ...". */
struct error period_describe(struct period whole);

static inline bool period_has(struct period period, int64_t wall_ns)
{
	return wall_ns >= period.from_ns && wall_ns <= period.to_ns;
}

static inline struct period period_union(struct period a, struct period b)
{
	return (struct period){ MIN(a.from_ns, b.from_ns), MAX(a.to_ns, b.to_ns) };
}
