/* Recognises files that are mistaken for a recording, to say what they are and what to do. */
#include "record/format/decoder.h"
#include "record/format/private.h"

#define GZIP_START "\x1f\x8b\x08"
#define OUTPUT(what)                                                                               \
	"this is " what ", which holds results and not raw counters: make a recording with "       \
	"--record"

static const struct sign {
	const char *bytes, *advice;
} signs[] = {
	{ GZIP_START,
	  "gzip is read only from a file: name that, or use zcat FILE | rdmatop --replay -" },
	{ "\"rdmatop-recording\"", "this recording's header has been cut, edited or reformatted, "
				   "as by jq: use the file as it was written" },
	{ "\"type\":\"sample\"", OUTPUT("rdmatop's --json output") },
	{ "\"type\":\"report\"", OUTPUT("a command's report from --json") },
	{ "\"traceEvents\"", OUTPUT("a trace for Perfetto") },
	{ "time,host,source,interval_s", OUTPUT("rdmatop's CSV output") },
	{ "# TYPE rdmatop_", OUTPUT("rdmatop's Prometheus output") },
};

bool wrong_format_line(const char *line, size_t length, struct error *error)
{
	array_each (sign, signs)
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
	static const char *const marks[] = { "\"rdmatop-recording\"", ",\"crc\":\"", GZIP_START };

	array_each (mark, marks)
		if (memmem(bytes, length, *mark, strlen(*mark)))
			return true;
	return false;
}
