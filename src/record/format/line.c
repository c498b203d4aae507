#include "record/format/line.h"
#include "util/text.h"

#include <stdio.h>
#include <zlib.h>

#define SEAL_NAME "\"crc\":"
#define SEAL_KEY "," SEAL_NAME "\""
#define SEAL_LENGTH (sizeof(SEAL_KEY "01234567\"}") - 1)

static void make_seal(const char *text, size_t length, char seal[SEAL_LENGTH + 1])
{
	snprintf(seal, SEAL_LENGTH + 1, SEAL_KEY "%08x\"}",
		 (unsigned int)crc32_z(0, (const Bytef *)text, length));
}

void line_put_exact(struct buffer *out, const char *key, uint64_t value)
{
	(value >> 53 ? json_put_text : json_put_raw)(out, key, units_integer(value).text);
}

void line_seal(struct buffer *out, size_t start, uint64_t number)
{
	char seal[SEAL_LENGTH + 1];

	json_put_integer(out, "n", number);
	make_seal(out->bytes.items + start, out->bytes.count - start, seal);
	buffer_text(out, seal);
	buffer_text(out, "\n");
}

enum line_seal line_check(const char *line, size_t length)
{
	char seal[SEAL_LENGTH + 1];

	if (length <= SEAL_LENGTH)
		return LINE_UNSEALED;
	/* A line that is whole, with its seal out of place, was edited and not torn. */
	if (memcmp(line + length - SEAL_LENGTH, SEAL_KEY, strlen(SEAL_KEY)) != 0)
		return line[length - 1] == '}' && memmem(line, length, SEAL_NAME, strlen(SEAL_NAME))
			       ? LINE_CORRUPT
			       : LINE_UNSEALED;
	make_seal(line, length - SEAL_LENGTH, seal);
	return memcmp(line + length - SEAL_LENGTH, seal, SEAL_LENGTH) != 0 ? LINE_CORRUPT
									   : LINE_SOUND;
}

const char *line_peek(const char *line, const char *key)
{
	const char *found = strstr(line, key);

	return found ? found + strlen(key) + strspn(found + strlen(key), " \"") : NULL;
}

bool line_exact(const struct json *value, uint64_t *number)
{
	const char *end;

	if (json_is(value, VALUE_INTEGER)) {
		*number = (uint64_t)json_int(value);
		return json_int(value) >= 0;
	}
	end = json_is(value, VALUE_TEXT) ? text_scan_u64(json_text(value), number) : NULL;
	return end && !*end;
}

int64_t line_number(const struct json *value, int64_t fallback)
{
	uint64_t number;

	return line_exact(value, &number) && number < LARGEST_NUMBER ? (int64_t)number : fallback;
}
