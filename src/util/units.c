#include "util/units.h"
#include "util/text.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#define LONGEST_NS 4e18
#define MOST_BYTES 1e18

static const struct number_text unknown = { "-" };

static struct number_text suffixed(struct number_text number, const char *suffix)
{
	strncat(number.text, suffix, sizeof(number.text) - 1 - strlen(number.text));
	return number;
}

/* The digits of value, with a point before the last few. */
static struct number_text spell(wide_count value, int decimals, bool negative)
{
	struct number_text out;
	char reversed[sizeof(out.text)], *to = out.text;
	uint64_t low;
	int count = 0;

	for (; value > UINT64_MAX; value /= 10)
		reversed[count++] = (char)('0' + value % 10);
	for (low = (uint64_t)value; low || count <= decimals; low /= 10)
		reversed[count++] = (char)('0' + low % 10);
	if (negative)
		*to++ = '-';
	while (count > 0) {
		if (count == decimals)
			*to++ = '.';
		*to++ = reversed[--count];
	}
	*to = '\0';
	return out;
}

struct number_text units_integer(wide_count value)
{
	return spell(value, 0, false);
}

struct number_text units_fixed(double value, int decimals)
{
	double scaled = fabs(value);

	for (int i = 0; i < decimals; i++)
		scaled *= 10;
	scaled += 0.5;
	if (!(scaled < 1e38))
		return unknown;
	return spell(scaled < 1e19 ? (uint64_t)scaled : (wide_count)scaled, decimals,
		     value < 0 && scaled >= 1);
}

struct number_text units_trimmed(double value, int decimals)
{
	struct number_text out = units_fixed(value, decimals);
	char *point = strchr(out.text, '.'), *end = out.text + strlen(out.text);

	while (point && end > point && (end[-1] == '0' || end[-1] == '.'))
		*--end = '\0';
	return out;
}

struct number_text units_precise(double value)
{
	double scaled = fabs(value);
	int decimals = 0;

	for (; scaled > 0 && scaled < 1e6 && decimals < 15; decimals++)
		scaled *= 10;
	return units_trimmed(value, decimals);
}

/* Three significant digits, and which power of 1000 they stand for. */
static struct number_text three_digits(double value, const char *const suffixes[7])
{
	int power = 0;

	if (!isfinite(value))
		return unknown;
	for (; value >= 999.5 && power < 6; power++)
		value /= 1000;
	if (!power)
		return suffixed(units_trimmed(value, (value < 9.995) + (value < 0.995)),
				suffixes[0]);
	return suffixed(units_fixed(value, (value < 9.995) + (value < 99.95)), suffixes[power]);
}

struct number_text units_count(double value)
{
	static const char *const suffixes[] = { "", "k", "M", "G", "T", "P", "E" };

	if (value > 0 && value < 0.005)
		return (struct number_text){ "<0.01" };
	return three_digits(value, suffixes);
}

struct number_text units_bytes(double value)
{
	static const char *const suffixes[] = { " B", " kB", " MB", " GB", " TB", " PB", " EB" };

	return three_digits(value, suffixes);
}

struct number_text units_rate(double value)
{
	if (value > 0 && value < 0.005)
		return (struct number_text){ "<0.01" };
	return units_fixed(value, value == 0 ? 0 : (value < 9999.95) + (value < 9.995));
}

struct number_text units_percent(double share)
{
	return isnan(share) ? unknown : suffixed(units_count(share * 100), "%");
}

struct number_text units_duration(double s)
{
	struct number_text out;
	long whole, unit;

	if (!(s >= 0 && s < 1e12))
		return unknown;
	if (s > 0 && s < 0.9995e-3)
		return suffixed(units_trimmed(s * 1e6, 0), "us");
	if (s > 0 && s < 0.9995)
		return suffixed(units_trimmed(s * 1e3, s < 0.01), "ms");
	if (s < 59.5)
		return suffixed(units_trimmed(s, s < 10), "s");
	whole = lround(s);
	unit = whole < 3600 ? 1 : 60;
	whole /= unit;
	if (whole % 60)
		snprintf(out.text, sizeof(out.text), unit == 1 ? "%ldm%02lds" : "%ldh%02ldm",
			 whole / 60, whole % 60);
	else
		snprintf(out.text, sizeof(out.text), unit == 1 ? "%ldm" : "%ldh", whole / 60);
	return out;
}

struct number_text units_timestamp(int64_t wall_ns, bool microseconds)
{
	time_t whole = MAX(wall_ns, 0) / NS_PER_S;
	struct number_text out;
	struct tm tm;
	size_t length = strftime(out.text, sizeof(out.text), "%FT%T", gmtime_r(&whole, &tm));

	if (microseconds)
		snprintf(out.text + length, sizeof(out.text) - length, ".%06d",
			 (int)(MAX(wall_ns, 0) % NS_PER_S / NS_PER_US));
	return suffixed(out, "Z");
}

static struct number_text local_time(int64_t wall_ns, const char *format)
{
	time_t whole = wall_ns / NS_PER_S;
	struct number_text out = { "" };
	struct tm tm;

	strftime(out.text, sizeof(out.text), format, localtime_r(&whole, &tm));
	return out;
}

struct number_text units_time_of_day(int64_t wall_ns)
{
	return local_time(wall_ns, "%T");
}

struct number_text units_zoned_time(int64_t wall_ns)
{
	return local_time(wall_ns, "%T %Z");
}

struct number_text units_local_time(int64_t wall_ns)
{
	return local_time(wall_ns, "%F %T %Z");
}

struct unit_names {
	const char *names; /* each between spaces; any letter may be a capital */
	double scale;
};

static const struct unit_names time_units[] = {
	{ " us \u00b5s \u03bcs usec usecs microsecond microseconds ", 1e3 },
	{ " ms msec msecs millisecond milliseconds ", 1e6 },
	{ " s sec secs second seconds ", 1e9 },
	{ " m min mins minute minutes ", 60e9 },
	{ " h hr hrs hour hours ", 3600e9 },
	{ " d day days ", 86400e9 },
	{ " w wk wks week weeks ", 604800e9 },
	{ NULL },
};

static const struct unit_names size_units[] = {
	{ " b byte bytes ", 1 },
	{ " k kb kilobyte kilobytes ", 1e3 },
	{ " m mb megabyte megabytes ", 1e6 },
	{ " g gb gigabyte gigabytes ", 1e9 },
	{ " t tb terabyte terabytes ", 1e12 },
	{ " ki kib ", 0x1p10 },
	{ " mi mib ", 0x1p20 },
	{ " gi gib ", 0x1p30 },
	{ " ti tib ", 0x1p40 },
	{ NULL },
};

/*
 * Read a number and its unit, which must not be spelled exactly as `refused`. Returns what follows
 * them, or NULL.
 */
static const char *scan_amount(const char *text, const struct unit_names *unit, const char *refused,
			       double *value, double *scale)
{
	const char *word = text_scan_decimal(text + strspn(text, " "), value);
	char padded[24];
	int length;

	if (!word)
		return NULL;
	word += strspn(word, " ");
	length = (int)strcspn(word, "0123456789., ");
	snprintf(padded, sizeof(padded), " %.*s ", length, word);
	while (unit->names && !strcasestr(unit->names, padded))
		unit++;
	*scale = unit->scale;
	return unit->names && strcmp(padded, refused) != 0 ? word + length : NULL;
}

const char *units_scan_duration(const char *text, int64_t *ns)
{
	double sum = 0, last_ns = INFINITY, value, unit_ns;
	const char *rest;

	/* Parts come largest first, each with its unit: the 30 of 1h30 may mean minutes. */
	while ((rest = scan_amount(text, time_units, " M ", &value, &unit_ns)) &&
	       unit_ns < last_ns) {
		sum += value * unit_ns;
		last_ns = unit_ns;
		text = rest;
	}
	if (isinf(last_ns) || sum >= LONGEST_NS)
		return NULL;
	*ns = llround(sum);
	return text;
}

const char *units_scan_bytes(const char *text, uint64_t *bytes)
{
	double value, scale;
	const char *rest = scan_amount(text, size_units, " m ", &value, &scale);

	if (rest)
		*bytes = (uint64_t)MIN(value * scale, MOST_BYTES);
	return rest;
}

int units_parse_duration(const char *text, int64_t *ns)
{
	double s;
	const char *rest = text_scan_decimal(text + strspn(text, " "), &s);

	if (rest && !rest[strspn(rest, " ")] && s * 1e9 < LONGEST_NS) {
		*ns = llround(s * 1e9);
		return 0;
	}
	rest = units_scan_duration(text, ns);
	return rest && !rest[strspn(rest, " ")] ? 0 : -EINVAL;
}

struct number_text units_seconds(double s)
{
	return suffixed(units_fixed(s, s < 0.995 ? 2 : s < 99.95), " s");
}
