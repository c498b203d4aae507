#include "util/json_scanner.h"

#include <stdlib.h>
#include <string.h>

#define MOST_DEPTH 64
#define MOST_PLAIN_DIGITS 19 /* that fit in 64 bits */
#define MOST_EXACT_DIGITS 15 /* that fit in a double */

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Reads \uXXXX. Returns 0 for anything else, and a string may not hold a NUL. */
static uint32_t read_code_unit(char **at)
{
	char digits[5] = "";

	if (strncmp(*at, "\\u", 2) != 0 || strspn(*at + 2, "0123456789abcdefABCDEF") < 4)
		return 0;
	memcpy(digits, *at + 2, 4);
	*at += 6;
	return (uint32_t)strtoul(digits, NULL, 16);
}

static char *put_utf8(char *to, uint32_t code)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*to++ = (char)(leads[more] | code >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return to;
}

/* Returns the end of what it has written, or NULL for a bad escape. */
static char *unescape(char **at, char *to)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	const char *letter = (*at)[1] ? strchr(letters, (*at)[1]) : NULL;
	uint32_t code, low;

	if (letter) {
		*at += 2;
		*to = meanings[letter - letters];
		return to + 1;
	}
	code = read_code_unit(at);
	if (code < 0xd800 || code > 0xdfff)
		return code ? put_utf8(to, code) : NULL;
	low = read_code_unit(at);
	if (code > 0xdbff || low < 0xdc00 || low > 0xdfff)
		return NULL;
	return put_utf8(to, 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00));
}

char *json_scan_string(struct json_scanner *in)
{
	char *text, *at, *to;

	json_expect(in, '"');
	text = at = in->at;
	while (*at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
		at++;
	for (to = at; *at != '"';) {
		if ((unsigned char)*at >= ' ' && *at != '\\') {
			*to++ = *at++;
		} else if (*at != '\\' || !(to = unescape(&at, to))) {
			json_fail(in);
			return in->at;
		}
	}
	*to = '\0';
	in->at = at + 1;
	return text;
}

char *json_scan_key(struct json_scanner *in)
{
	char *key = json_scan_string(in);

	json_expect(in, ':');
	return key;
}

double json_read_double(const char *text, char **end)
{
	const char *at = text;
	uint64_t digits = 0;
	double divisor = 1;
	bool is_plain;

	for (; is_digit(*at); at++)
		digits = digits * 10 + (uint64_t)(*at - '0');
	is_plain = at > text && at - text <= MOST_PLAIN_DIGITS;
	if (is_plain && *at == '.' && is_digit(at[1])) {
		for (at++; is_digit(*at); at++) {
			digits = digits * 10 + (uint64_t)(*at - '0');
			divisor *= 10;
		}
		is_plain = at - text <= MOST_EXACT_DIGITS + 1;
	}
	if (!is_plain || *at == 'e' || *at == 'E')
		return strtod(text, end);
	*end = (char *)at;
	return divisor > 1 ? (double)digits / divisor : (double)digits;
}

double json_scan_number(struct json_scanner *in)
{
	if (is_digit(json_peek(in)) || (*in->at == '-' && is_digit(in->at[1])))
		return json_read_double(in->at, &in->at);
	json_fail(in);
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static void skip_value(struct json_scanner *in, int depth)
{
	static const char *const words[] = { "true", "false", "null" };
	char first = json_peek(in);

	if (first == '"') {
		json_scan_string(in);
		return;
	}
	if ((first == '[' || first == '{') && depth < MOST_DEPTH) {
		for (json_enter(in, first); json_has_more(in, first == '[' ? ']' : '}');) {
			if (first == '{')
				json_scan_key(in);
			skip_value(in, depth + 1);
		}
		return;
	}
	array_each (word, words) {
		if (!strncmp(in->at, *word, strlen(*word))) {
			in->at += strlen(*word);
			return;
		}
	}
	json_scan_number(in);
}

void json_skip(struct json_scanner *in)
{
	skip_value(in, 0);
}
