/*
 * Reads JSON from front to back without building a tree, for texts that are mostly numbers. After
 * the first mistake every call fails, so a caller checks once at the end:
 *
 *	for (json_enter(&in, '['); json_has_more(&in, ']');)
 *		sum += json_scan_number(&in);
 */
#pragma once

#include "util/base.h"

/* Set `at` to a text that ends with a NUL. Its strings are unescaped in place. */
struct json_scanner {
	char *at;
	bool is_first; /* nothing has been read of the list or object that was entered last */
	bool failed;
};

static inline void json_fail(struct json_scanner *in)
{
	in->failed = true;
	in->at = (char *)"";
}

/* The first character of what comes next. */
static inline char json_peek(struct json_scanner *in)
{
	while (*in->at <= ' ' &&
	       (*in->at == ' ' || *in->at == '\n' || *in->at == '\t' || *in->at == '\r'))
		in->at++;
	return *in->at;
}

static inline void json_expect(struct json_scanner *in, char c)
{
	if (json_peek(in) == c)
		in->at++;
	else
		json_fail(in);
}

static inline void json_enter(struct json_scanner *in, char bracket)
{
	json_expect(in, bracket);
	in->is_first = true;
}

/* Step to the next item, or past the closing bracket. */
static inline bool json_has_more(struct json_scanner *in, char bracket)
{
	bool is_first = in->is_first;

	in->is_first = false;
	if (json_peek(in) == bracket) {
		in->at++;
		return false;
	}
	if (!is_first)
		json_expect(in, ',');
	return !in->failed;
}

/* These give "" or 0 for a mistake. A string's bytes are not checked for being UTF-8. */
char *json_scan_string(struct json_scanner *in);
char *json_scan_key(struct json_scanner *in);
double json_scan_number(struct json_scanner *in);

/* Pass over a value of any kind. */
void json_skip(struct json_scanner *in);

/* As strtod, but quick for the plain numbers that counters and times are. */
double json_read_double(const char *text, char **end);
