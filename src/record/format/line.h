/* What all lines of a recording share. docs/contributing/recording-format.md describes the format.
 */
#pragma once

#include "util/json_tree.h"
#include "util/json_writer.h"

#define RECORDING_VERSION 1
#define RECORDING_MARK "{\"type\":\"header\",\"format\":\"rdmatop-recording\""

/* Every value is written in full this often, so that a reader recovers after damage. */
#define RECORDING_RESTATE_NS (60 * NS_PER_S)

/* With their saved state, the rules have settled after this much of what comes before a period. */
#define RECORDING_LEAD_IN_NS (60 * NS_PER_S)

/* The clocks of the hosts in one recording may differ by this much. */
#define RECORDING_SKEW_NS (60 * NS_PER_S)

#define RECORDING_MOST_LINE_BYTES (32 << 20)
#define RECORDING_MOST_HOSTS 16384
#define RECORDING_MOST_PORTS 65536   /* on one host */
#define RECORDING_MOST_COUNTERS 8192 /* on one port */
#define RECORDING_MOST_COUNTERS_IN_ALL (4 << 20)

/* In one line. Each takes up to 32 bytes to parse, and the longest line of QPs has 10 million. */
#define RECORDING_MOST_VALUES 12000000

/* An integer that any JSON reader keeps exactly: a string from 2^53 on. */
void line_put_exact(struct buffer *out, const char *key, uint64_t value);

/* Close the object that began at start, with the line's number and its checksum. */
void line_seal(struct buffer *out, size_t start, uint64_t number);

enum line_seal { LINE_UNSEALED, LINE_SOUND, LINE_CORRUPT };

/* length is without the line's end. */
enum line_seal line_check(const char *line, size_t length);

/* What follows a key such as "wall": and any space or quote, without parsing the line; or NULL. */
const char *line_peek(const char *line, const char *key);

/* Sums and differences of two such numbers cannot overflow. */
#define LARGEST_NUMBER (INT64_C(1) << 62)

/* A number, or a string of digits. */
bool line_exact(const struct json *value, uint64_t *number);

/* A time or an id, or fallback if it is absent, negative or absurdly large. */
int64_t line_number(const struct json *value, int64_t fallback);
