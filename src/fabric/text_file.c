#include "fabric/text_file.h"

#include <stdio.h>

#define UTF8_MARK "\xef\xbb\xbf"

static bool starts_with(const struct buffer *text, const char *prefix)
{
	return text->bytes.count >= strlen(prefix) &&
	       !memcmp(text->bytes.items, prefix, strlen(prefix));
}

/* No name has a character beyond 16 bits, so each half of one is left to become a '?' later. */
static void convert_utf16(struct buffer *text, bool is_big_endian)
{
	const unsigned char *bytes = (const unsigned char *)text->bytes.items;
	struct buffer utf8 = { 0 };

	for (size_t i = 2; i + 1 < text->bytes.count; i += 2) {
		unsigned int code = bytes[i + !is_big_endian] << 8 | bytes[i + is_big_endian];

		if (code < 0x80)
			buffer_repeat(&utf8, (char)code, 1);
		else if (code < 0x800)
			buffer_printf(&utf8, "%c%c", 0xc0 | code >> 6, 0x80 | (code & 0x3f));
		else
			buffer_printf(&utf8, "%c%c%c", 0xe0 | code >> 12, 0x80 | (code >> 6 & 0x3f),
				      0x80 | (code & 0x3f));
	}
	buffer_free(text);
	*text = utf8;
}

int text_file_normalize(struct buffer *text, struct error *error)
{
	size_t kept = 0;

	if (starts_with(text, "PK\3\4") || starts_with(text, "\xd0\xcf\x11\xe0"))
		return error_set(error, -EINVAL, "it is a spreadsheet: save it as CSV");
	if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff"))
		convert_utf16(text, starts_with(text, "\xfe"));
	if (starts_with(text, UTF8_MARK))
		buffer_consume(text, strlen(UTF8_MARK));
	for (size_t i = 0; i < text->bytes.count; i++) {
		char c = text->bytes.items[i];

		if (!c)
			return error_set(error, -EINVAL, "it is not text");
		if (c == '\r' && i + 1 < text->bytes.count && text->bytes.items[i + 1] == '\n')
			continue;
		text->bytes.items[kept++] = (char)(c == '\r' ? '\n' : c);
	}
	text->bytes.count = kept;
	return 0;
}

int text_file_read(const char *path, struct buffer *text, struct error *error)
{
	const size_t most = (size_t)TEXT_FILE_MOST_MB * 1000000;
	FILE *file = fopen(path, "re");
	char block[65536];
	struct error why;
	size_t length;
	int err;

	if (!file)
		return error_system(error, -errno, "cannot read %s", path);
	while (text->bytes.count <= most && (length = fread(block, 1, sizeof(block), file)))
		buffer_add(text, block, length);
	err = ferror(file) ? -errno : 0;
	fclose(file);
	if (err)
		return error_system(error, err, "cannot read %s", path);
	if (text->bytes.count > most)
		return error_set(error, -EFBIG, "%s is larger than %d MB", path, TEXT_FILE_MOST_MB);
	return text_file_normalize(text, &why) ? error_set(error, -EINVAL, "%s: %s", path, why.text)
					       : 0;
}
