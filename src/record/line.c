#include "record/line.h"

#include <pthread.h>
#include <stdio.h>

#define SEAL_NAME "\"crc\":"
#define SEAL_KEY "," SEAL_NAME "\""
#define SEAL_LENGTH (sizeof(SEAL_KEY "01234567\"}") - 1)

static uint32_t crc_table[256];

static void make_crc_table(void)
{
	for (uint32_t byte = 0; byte < ARRAY_SIZE(crc_table); byte++) {
		crc_table[byte] = byte;
		for (int bit = 0; bit < 8; bit++)
			crc_table[byte] =
				crc_table[byte] >> 1 ^ (crc_table[byte] & 1 ? 0xedb88320 : 0);
	}
}

/* The seal for this text: the CRC-32 of zlib and Ethernet. */
static void make_seal(const char *text, size_t length, char seal[SEAL_LENGTH + 1])
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	uint32_t crc = UINT32_MAX;

	pthread_once(&once, make_crc_table);
	for (size_t i = 0; i < length; i++)
		crc = crc >> 8 ^ crc_table[(crc ^ (unsigned char)text[i]) & 0xff];
	snprintf(seal, SEAL_LENGTH + 1, SEAL_KEY "%08x\"}", ~crc);
}

void line_put_exact(struct buffer *out, const char *key, uint64_t value)
{
	(value >> 53 ? json_put_text : json_put_raw)(out, key, units_integer(value).text);
}

void line_seal(struct buffer *out, size_t start, uint64_t number)
{
	char seal[SEAL_LENGTH + 1];

	json_put_integer(out, "n", number);
	if (out->failed)
		return;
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
