/* Numbers as text. The decimal mark is always a point, and an unknown value is "-". */
#pragma once

#include "util/base.h"

/* Returned by value, so that a call can stand in a printf argument: units_count(n).text */
struct number_text {
	char text[48];
};

struct number_text units_integer(wide_count value);
struct number_text units_fixed(double value, int decimals);
struct number_text units_trimmed(double value, int decimals); /* without trailing zeros */
struct number_text units_precise(double value); /* for machines: at least 7 significant digits */
struct number_text units_count(double value);	/* 0.25, 987, 12.3k, 4.10M: at most 5 columns */
struct number_text units_rate(double value);	/* 0, <0.01, 0.25, 391.2: for Gb/s and GB/s */
struct number_text units_bytes(double value);	/* 512 B, 1.50 GB */
struct number_text units_percent(double share); /* 0.005 is 0.5% */
struct number_text units_duration(double s);	/* 250us, 1.5s, 4m10s, 2h05m */
struct number_text units_seconds(double s);	/* 0.25 s, 2.9 s, 25 s: for a step */

/* RFC 3339 in UTC, with microseconds or whole seconds. */
struct number_text units_timestamp(int64_t wall_ns, bool microseconds);

/* HH:MM:SS in the local zone. */
struct number_text units_time_of_day(int64_t wall_ns);

/* 03:00:07 CET. */
struct number_text units_zoned_time(int64_t wall_ns);

/* 2026-12-25 03:00:07 CET, in the local zone. */
struct number_text units_local_time(int64_t wall_ns);

/*
 * Read a duration such as 250us, 1h30m or "7 days"; or a size such as 500MB, 1Gi or "2 GiB". A lone
 * m is minutes, and a lone M megabytes. They return what follows, or NULL.
 */
const char *units_scan_duration(const char *text, int64_t *ns);
const char *units_scan_bytes(const char *text, uint64_t *bytes);

/* A text that is a duration and no more; a bare number is seconds. Returns 0 or -EINVAL. */
int units_parse_duration(const char *text, int64_t *ns);
