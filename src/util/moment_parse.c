/*
 * Reads times as people type them and as logs print them. A date and a time are these parts, of
 * which only the day or the clock is needed:
 *
 *     [weekday] [day] [clock [am|pm] [zone]] [year, or a day's word]
 */
#include "util/clock.h"
#include "util/moment.h"
#include "util/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_SIZE 128
#define LAST_S ((UINT64_C(1) << 62) / NS_PER_S)
#define LEAST_BARE_EPOCH_DIGITS 10
#define A_LEAP_YEAR (2000 - 1900)
#define MOST_WEST_S (12 * 3600)

#define DIGITS "0123456789"

/* What is being read, and why that failed where there is more to say than the forms. */
struct parser {
	struct moment *moment;
	const char *cause;
	bool is_iso; /* a T stands between the date and the clock */
	bool has_seconds;
};

/* Those with a year come first. A space stands for any number of them. */
static const char *const date_formats[] = {
	"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%b %d %Y", "%b %d, %Y", "%d %b %Y",
	"%d-%b-%Y", "%d/%b/%Y", "%Y%m%d",   "%b %d",	"%d %b",
};

/* Each pair reads the same text with the day first and with the month first. */
static const char *const numeric_formats[][2] = { { "%d/%m/%Y", "%m/%d/%Y" },
						  { "%d.%m.%Y", "%m.%d.%Y" },
						  { "%d-%m-%Y", "%m-%d-%Y" } };

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " ");
}

/* What follows this word, in any case, and the spaces after it; or NULL. */
static const char *after_word(const char *text, const char *word)
{
	size_t length = strlen(word);

	return strncasecmp(text, word, length) != 0 || isalpha((unsigned char)text[length])
		       ? NULL
		       : skip_spaces(text + length);
}

/* Returns what follows the date, or NULL. Without a year in the format, *date gets a leap year. */
static const char *scan_date(const char *text, const char *format, struct tm *date)
{
	const char *rest;

	/* strptime would take 2026111 too. */
	if (!strcmp(format, "%Y%m%d") && strspn(text, DIGITS) != strlen("20261225"))
		return NULL;
	*date = (struct tm){ .tm_year = A_LEAP_YEAR };
	rest = strptime(text, format, date);
	return rest && !isdigit((unsigned char)*rest) && moment_has_real_date(date) ? rest : NULL;
}

static void set_date(struct moment *moment, const struct tm *date)
{
	moment->kind = MOMENT_DATED;
	moment->fields.tm_mday = date->tm_mday;
	moment->fields.tm_mon = date->tm_mon;
	moment->fields.tm_year = date->tm_year;
}

/* The parse_ functions return what follows their part; the same text if it is absent; or NULL. */
static const char *parse_day_word(struct moment *moment, const char *text)
{
	static const char *const words[] = { "today", "yesterday" };

	array_each (word, words) {
		struct tm day;

		if (!after_word(text, *word))
			continue;
		localtime_r(&(time_t){ clock_wall_ns() / NS_PER_S }, &day);
		day.tm_mday -= (int)(word - words);
		timegm(&day);
		set_date(moment, &day);
		return after_word(text, *word);
	}
	return text;
}

static const char *parse_numeric_date(struct parser *parser, const char *text)
{
	array_each (pair, numeric_formats) {
		struct tm dates[2];
		const char *day_first = scan_date(text, (*pair)[0], &dates[0]),
			   *month_first = scan_date(text, (*pair)[1], &dates[1]);

		if (day_first && month_first && dates[0].tm_mon != dates[1].tm_mon) {
			parser->cause =
				"the day or the month may come first in that date, so begin "
				"with the year";
			return NULL;
		}
		if (day_first || month_first) {
			set_date(parser->moment, &dates[!day_first]);
			return day_first ? day_first : month_first;
		}
	}
	return text;
}

static const char *parse_date(struct parser *parser, const char *text)
{
	struct tm date;
	const char *rest = strptime(text, "%a", &date);

	if (rest)
		text = rest + strspn(rest, ", ");
	array_each (format, date_formats) {
		const char *after = scan_date(text, *format, &date);

		if (!after)
			continue;
		set_date(parser->moment, &date);
		parser->moment->lacks_year = !strstr(*format, "%Y");
		return after;
	}
	text = parse_numeric_date(parser, text);
	if (!text || !rest || parser->moment->kind == MOMENT_DATED)
		return text;
	parser->cause = "a weekday needs its date";
	return NULL;
}

/* Logs write it with a comma too. */
static const char *parse_fraction(const char *text, int64_t *ns)
{
	int64_t place_ns = NS_PER_S;

	*ns = 0;
	if (!text || (*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
		return text;
	while (isdigit((unsigned char)*++text)) {
		place_ns /= 10;
		*ns += place_ns * (*text - '0');
	}
	return text;
}

static const char *parse_am_or_pm(struct moment *moment, const char *text)
{
	static const char *const words[] = { "am", "pm", "a.m.", "p.m." };
	int *hour = &moment->fields.tm_hour;

	array_each (word, words) {
		const char *rest = after_word(skip_spaces(text), *word);

		if (!rest)
			continue;
		if (!*hour || *hour > 12)
			return NULL;
		*hour = *hour % 12 + (**word == 'p' ? 12 : 0);
		moment->has_am_or_pm = true;
		return rest;
	}
	return text;
}

static const char *parse_clock(struct parser *parser, const char *text)
{
	struct moment *moment = parser->moment;
	struct tm *fields = &moment->fields;
	size_t digits = strspn(text, DIGITS);
	bool has_minutes = text[digits] == ':';
	const char *rest;

	if ((rest = after_word(text, "noon")) || (rest = after_word(text, "midnight"))) {
		fields->tm_hour = after_word(text, "noon") ? 12 : 0;
		return rest;
	}
	/* As in the name of a segment. */
	if (parser->is_iso && digits == strlen("030000"))
		return strptime(text, "%H%M%S", fields);
	rest = digits ? strptime(text, has_minutes ? "%H:%M" : "%H", fields) : NULL;
	/* 3:5 may be five past or ten to. */
	if (!rest || (has_minutes && !isdigit((unsigned char)rest[-2])))
		return NULL;
	parser->has_seconds = *rest == ':';
	if (parser->has_seconds)
		rest = parse_fraction(strptime(rest, ":%S", fields), &moment->ns);
	rest = rest ? parse_am_or_pm(moment, rest) : NULL;
	moment->lacks_am_or_pm = !moment->has_am_or_pm && !parser->is_iso && fields->tm_hour &&
				 fields->tm_hour <= 12;
	return has_minutes || moment->has_am_or_pm ? rest : NULL;
}

static bool is_western_offset(int west_s)
{
	return west_s > 0 && west_s <= MOST_WEST_S && west_s % 1800 == 0;
}

static const char *parse_offset(struct parser *parser, const char *text)
{
	/* The end of 02:50-03:10 is no offset, though that of 02:50:00-03:00 is. */
	const char *sign = skip_spaces(text);
	bool may_end_range = *sign == '-' && sign[strspn(sign + 1, DIGITS) + 1] == ':';
	struct tm zone = { 0 };
	const char *rest = strptime(text, "%z", &zone);

	parser->moment->has_zone = true;
	parser->moment->east_s = (int)zone.tm_gmtoff;
	return may_end_range && !parser->is_iso &&
			       !(parser->has_seconds && is_western_offset(-parser->moment->east_s))
		       ? NULL
		       : rest;
}

/* Of the zones' names only UTC is understood, and those of the local zone. */
static const char *parse_zone(struct parser *parser, const char *text)
{
	static const char *const universal[] = { "UTC", "GMT", "Z" };
	struct moment *moment = parser->moment;
	const char *name = skip_spaces(text), *rest;

	if (*name == '+' || *name == '-')
		return parse_offset(parser, text);
	array_each (word, universal) {
		if ((rest = after_word(name, *word))) {
			moment->has_zone = true;
			return rest;
		}
	}
	tzset();
	for (int is_summer = 0; is_summer < 2; is_summer++) {
		if (isalpha((unsigned char)*name) && (rest = after_word(name, tzname[is_summer]))) {
			moment->season = is_summer ? SEASON_SUMMER : SEASON_WINTER;
			return rest;
		}
	}
	if (isupper((unsigned char)name[0]) && isupper((unsigned char)name[1]))
		parser->cause = "a zone's name can mean several offsets, so give one such as +0100";
	return name;
}

/* date prints the year last. */
static const char *parse_late_year(struct moment *moment, const char *text)
{
	const char *rest = *text ? strptime(text, "%Y", &moment->fields) : NULL;

	if (rest) {
		moment->lacks_year = false;
		return moment_has_real_date(&moment->fields) ? rest : NULL;
	}
	moment_choose_year(moment, clock_wall_ns());
	return text;
}

static bool parse_date_and_time(struct parser *parser, const char *text)
{
	struct moment *moment = parser->moment;
	const char *rest = parse_day_word(moment, text);

	if (rest == text)
		rest = parse_date(parser, text);
	if (!rest)
		return false;
	if (moment->kind == MOMENT_DATED) {
		parser->is_iso = toupper((unsigned char)*rest) == 'T';
		rest += parser->is_iso ? 1 : strspn(rest, " _,:");
		rest = after_word(rest, "at") ? after_word(rest, "at") : rest;
	}
	if (*rest || moment->kind != MOMENT_DATED)
		rest = parse_clock(parser, rest);
	rest = rest ? parse_zone(parser, rest) : NULL;
	if (rest && moment->lacks_year)
		rest = parse_late_year(moment, skip_spaces(rest));
	else if (rest && moment->kind != MOMENT_DATED)
		rest = parse_day_word(moment, skip_spaces(rest));
	return rest && !*rest;
}

static bool parse_epoch(struct moment *moment, const char *text)
{
	uint64_t whole;
	int64_t ns;
	const char *rest = parse_fraction(text_scan_u64(text, &whole), &ns);

	if (!rest || *rest || whole >= LAST_S)
		return false;
	*moment = moment_at((int64_t)whole * NS_PER_S + ns, moment->text);
	return true;
}

/* now, now-10m and "10m ago" go by the present clock, and not by the recording's end. */
static bool parse_from_now(struct moment *moment, const char *text)
{
	const char *rest = after_word(text, "now");
	int64_t ns = 0;

	if (rest && *rest == '-')
		rest = units_scan_duration(rest + 1, &ns);
	else if (!rest && (rest = units_scan_duration(text, &ns)))
		rest = after_word(skip_spaces(rest), "ago");
	if (!rest || *rest)
		return false;
	*moment = moment_at(MAX(clock_wall_ns() - ns, 0), moment->text);
	moment->is_now = !ns;
	return true;
}

/* Returns false, with any cause in the parser. The moment keeps its text. */
static bool parse_part(struct parser *parser, const char *start, size_t length)
{
	struct moment *moment = parser->moment;
	char text[TEXT_SIZE];
	const char *rest;

	*moment = (struct moment){ MOMENT_OF_ANY_DAY, moment->text };
	/* Logs put brackets around a time. */
	for (; length && strchr(" \t[", *start); length--)
		start++;
	while (length && strchr(" \t\r\n]", start[length - 1]))
		length--;
	if (length >= sizeof(text))
		return false;
	snprintf(text, sizeof(text), "%.*s", (int)length, start);
	if (*text == '@' || strspn(text, DIGITS) >= LEAST_BARE_EPOCH_DIGITS)
		return parse_epoch(moment, text + (*text == '@'));
	if (*text != '-' && *text != '+')
		return parse_from_now(moment, text) || parse_date_and_time(parser, text);
	moment->kind = *text == '-' ? MOMENT_BEFORE_END : MOMENT_AFTER;
	rest = units_scan_duration(text + 1, &moment->ns);
	return rest && !*rest;
}

static int refuse(const char *cause, struct error *error)
{
	return error_set(error, -EINVAL, "%s%sgive a time such as " MOMENT_FORMS " from the end",
			 cause ? cause : "", cause ? "; " : "");
}

int moment_parse(struct moment *moment, const char *text, struct error *error)
{
	struct parser parser = { moment };

	moment->text = text;
	return parse_part(&parser, text, strlen(text)) ? 0 : refuse(parser.cause, error);
}

static int second_of_day(const struct moment *moment)
{
	return (moment->fields.tm_hour * 60 + moment->fields.tm_min) * 60 + moment->fields.tm_sec;
}

static void lend_zone(struct moment *to, const struct moment *from)
{
	if (to->has_zone || to->season || from->is_now)
		return;
	to->has_zone = from->has_zone;
	to->east_s = from->east_s;
	to->season = from->season;
}

/*
 * In '02:50-03:10 UTC', the zone is meant for both ends. Where only one end says am or pm, as in
 * 2:50-3:10pm, the other lies in the half of the day that gives the shorter range.
 */
static void share_words(struct moment *from, struct moment *to)
{
	struct moment *other = to->has_am_or_pm ? from : to;
	int length_s = (second_of_day(to) - second_of_day(from) + 24 * 3600) % (24 * 3600);

	if (to->kind != MOMENT_OF_ANY_DAY)
		return;
	if (from->has_am_or_pm != to->has_am_or_pm && other->lacks_am_or_pm && length_s > 12 * 3600)
		other->fields.tm_hour = (other->fields.tm_hour + 12) % 24;
	lend_zone(from, to);
	lend_zone(to, from);
}

/* 09:00-05:00 may be a time in New York, or a range that goes on past midnight. */
static bool may_be_offset(const struct moment *from, const struct moment *to, const char *dash)
{
	return *dash == '-' && strlen(dash) == strlen("-05:00") && !from->has_zone &&
	       to->kind == MOMENT_OF_ANY_DAY && is_western_offset(second_of_day(to)) &&
	       (second_of_day(to) <= second_of_day(from) || dash[-1] == ' ');
}

int moment_parse_range(struct moment *from, struct moment *to, const char *text,
		       struct error *error)
{
	static const char *const separators[] = { " to ", "..", "\u2013", "-" };
	int err = moment_parse(from, text, error);

	*to = (struct moment){ MOMENT_NONE, text };
	for (const char *at = text; err && *at && at < text + TEXT_SIZE; at++) {
		array_each (separator, separators) {
			const char *rest = text_after(at, *separator);

			if (!rest || !parse_part(&(struct parser){ from }, text, at - text) ||
			    !parse_part(&(struct parser){ to }, rest, strlen(rest)))
				continue;
			if (may_be_offset(from, to, at))
				return error_set(error, -EINVAL,
						 "%s may be a zone or the end of a range: write a "
						 "zone as %.3s%s, or a range with .. for the dash",
						 at, at, at + strlen("-05:"));
			share_words(from, to);
			return 0;
		}
	}
	return err;
}
