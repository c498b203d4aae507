#include "record/format/wrong_format.h"
#include "record/format/line.h"

struct sign {
	const char *bytes, *advice;
};

#define COMPRESSED(name, tool)                                                                     \
	"this is compressed with " name ": use " tool " FILE | rdmatop --replay -"
#define UTF_16 "this was saved as UTF-16: use iconv -f UTF-16 -t UTF-8 FILE | rdmatop --replay -"
#define OUTPUT(what)                                                                               \
	"this is " what ", which holds results and not raw counters: make a recording with "       \
	"--record"

static const struct sign starts[] = {
	{ "\x1f\x8b",
	  "gzip is read only from a file: name that, or use zcat FILE | rdmatop --replay -" },
	{ "\x28\xb5\x2f\xfd", COMPRESSED("zstd", "zstdcat") },
	{ "\xfd\x37zXZ", COMPRESSED("xz", "xzcat") },
	{ "BZh", COMPRESSED("bzip2", "bzcat") },
	{ "\x04\x22\x4d\x18", COMPRESSED("lz4", "lz4cat") },
	{ "PK\x03\x04", COMPRESSED("zip", "unzip -p") },
	{ "\xff\xfe", UTF_16 },
	{ "\xfe\xff", UTF_16 },
};

static const struct sign parts[] = {
	{ "\"rdmatop-recording\"", "this recording's header has been cut, edited or reformatted, "
				   "as by jq: use the file as it was written" },
	{ "\"type\":\"sample\"", OUTPUT("rdmatop's --json output") },
	{ "\"type\":\"report\"", OUTPUT("a command's report from --json") },
	{ "\"traceEvents\"", OUTPUT("a trace for Perfetto") },
	{ "time,host,source,interval_s", OUTPUT("rdmatop's CSV output") },
	{ "# TYPE rdmatop_", OUTPUT("rdmatop's Prometheus output") },
};

bool wrong_format_start(const char *bytes, size_t length, struct error *error)
{
	array_each (sign, starts)
		if (length >= strlen(sign->bytes) &&
		    !memcmp(bytes, sign->bytes, strlen(sign->bytes)))
			return error_set(error, true, "%s", sign->advice);
	return false;
}

bool wrong_format_line(const char *line, size_t length, struct error *error)
{
	array_each (sign, parts)
		if (memmem(line, length, sign->bytes, strlen(sign->bytes)))
			return error_set(error, true, "%s", sign->advice);
	if (line_check(line, length) != LINE_UNSEALED)
		return error_set(error, true,
				 "this recording has lost its header and the descriptions after "
				 "it: only its end can be cut off");
	return false;
}

bool wrong_format_recording(const char *bytes, size_t length)
{
	static const char *const marks[] = { "\"rdmatop-recording\"", ",\"crc\":\"" };

	array_each (mark, marks)
		if (memmem(bytes, length, *mark, strlen(*mark)))
			return true;
	return wrong_format_start(bytes, length, NULL);
}
