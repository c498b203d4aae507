#include "util/text.h"
#include "util/vec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

size_t text_decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void text_clean(char *text)
{
	char *to;

	while (*text >= ' ' && *text <= '~')
		text++;
	for (to = text; *text;) {
		uint32_t code;
		size_t length = text_decode(text, &code);

		if (!length || is_control(code)) {
			*to++ = '?';
			text += length ? length : 1;
			continue;
		}
		while (length--)
			*to++ = *text++;
	}
	*to = '\0';
}

void text_copy(char *to, size_t size, const char *from)
{
	size_t length = strnlen(from, size - 1);

	/* Cut between characters. */
	for (int i = 0; i < 3 && length && (from[length] & 0xc0) == 0x80; i++)
		length--;
	memmove(to, from, length);
	to[length] = '\0';
	text_clean(to);
}

char *text_dup(const char *text)
{
	char *copy = allocated(strdup(text));

	if (copy)
		text_clean(copy);
	return copy;
}

int text_compare_natural(const char *a, const char *b)
{
	return strverscmp(a, b);
}

bool text_same(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) ? NULL : text + length;
}

const char *text_scan_u64(const char *text, uint64_t *value)
{
	if (!is_digit(*text))
		return NULL;
	for (*value = 0; is_digit(*text); text++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *text - '0', value))
			return NULL;
	return text;
}

const char *text_scan_decimal(const char *text, double *value)
{
	double divisor = 1;
	bool point = false;
	int digits = 0;

	for (*value = 0; is_digit(*text) || (*text == '.' && !point); text++) {
		if (*text == '.') {
			point = true;
			continue;
		}
		*value = *value * 10 + (*text - '0');
		divisor *= point ? 10 : 1;
		digits++;
	}
	*value /= divisor;
	return digits && isfinite(*value) ? text : NULL;
}

uint64_t text_hash(uint64_t hash, const char *text)
{
	do
		hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
	while (*text++);
	return hash;
}

void text_add_to_list(char *list, size_t size, const char *item)
{
	size_t length = strlen(list);
	bool fits = length + strlen(item) + sizeof(", , ...") <= size;

	if (length < 3 || strcmp(list + length - 3, "...") != 0)
		snprintf(list + length, size - length, "%s%s", length ? ", " : "",
			 fits ? item : "...");
}

bool text_list_has(const char *list, const char *item)
{
	for (; list; list = strstr(list, ", "), list = list ? list + 2 : NULL) {
		const char *rest = text_after(list, item);

		if (rest && (!*rest || text_after(rest, ", ")))
			return true;
	}
	return false;
}

char *text_join(const strings *items)
{
	size_t size = 1;
	char *text, *end;

	vec_each (item, items)
		size += strlen(*item) + strlen(", ");
	end = text = allocated(calloc(1, size));
	for (size_t i = 0; text && i < items->count; i++)
		end = stpcpy(stpcpy(end, i ? ", " : ""), items->items[i]);
	return text;
}

int text_split(strings *items, const char *list)
{
	char *copy = text_dup(list), *rest;
	int err = copy ? 0 : -ENOMEM;

	for (char *item = copy ? strtok_r(copy, ", ", &rest) : NULL; item && !err;
	     item = strtok_r(NULL, ", ", &rest))
		if (strcmp(item, "...") != 0)
			err = strings_add(items, item);
	free(copy);
	return err;
}
