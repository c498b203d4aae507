#include "record/format/origin.h"
#include "record/format/line.h"
#include "util/text.h"

#include <stdio.h>

#define HOST_MARK "{\"type\":\"host\","
#define LINE_START_BYTES 1024 /* the keys that are needed come early in their lines */
#define FILE_BUFFER_BYTES 1024

static uint64_t hash_name(const struct segment_origin *origin, const char *value, char *name)
{
	char own[HOST_NAME_SIZE];

	if (!value)
		return 0;
	snprintf(own, sizeof(own), "%.*s", (int)strcspn(value, "\""), value);
	if (name)
		text_copy(name, HOST_NAME_SIZE, own);
	return text_hash(TEXT_HASH_START + origin->is_remote, own);
}

static bool begins_with(const char *line, size_t length, const char *mark)
{
	return length >= strlen(mark) && !memcmp(line, mark, strlen(mark));
}

bool origin_take_line(struct segment_origin *origin, const char *line, size_t length, char *name)
{
	bool is_host = begins_with(line, length, HOST_MARK);
	char start[LINE_START_BYTES];
	const char *run;

	if (!is_host && !begins_with(line, length, RECORDING_MARK))
		return false;
	snprintf(start, sizeof(start), "%.*s", (int)MIN(length, sizeof(start) - 1), line);
	if (is_host) {
		origin->host = hash_name(origin, line_peek(start, "\"name\":"), name);
		origin->former_host = hash_name(origin, line_peek(start, "\"was\":"), NULL);
		return true;
	}
	*origin = (struct segment_origin){ .is_remote = line_peek(start, "\"hosts\":") };
	run = line_peek(start, "\"run\":");
	if (run)
		text_scan_u64(run, &origin->run);
	return false;
}

struct segment_origin origin_read(gzFile file, char *name)
{
	struct segment_origin origin = { 0 };
	char line[LINE_START_BYTES];

	if (!file)
		return origin;
	gzbuffer(file, FILE_BUFFER_BYTES);
	/* A segment's header is followed by a host line. */
	for (int i = 0; i < 2 && gzgets(file, line, sizeof(line)); i++)
		origin_take_line(&origin, line, strlen(line), name);
	gzclose(file);
	return origin;
}

static bool has_name(const struct lineage *lineage, uint64_t host)
{
	vec_each (known, &lineage->hosts)
		if (*known == host)
			return true;
	return false;
}

void lineage_add(struct lineage *lineage, uint64_t host)
{
	if (host && !has_name(lineage, host))
		vec_push(&lineage->hosts, host);
}

bool lineage_owns(struct lineage *lineage, const struct segment_origin *origin)
{
	/* Many hosts begin a run as "localhost", so a run belongs to the name that it ends with. */
	if (!has_name(lineage, origin->host) ||
	    (origin->run && origin->run == lineage->foreign_run && !origin->is_remote)) {
		lineage->foreign_run = origin->host ? origin->run : lineage->foreign_run;
		return false;
	}
	lineage_add(lineage, origin->former_host);
	return true;
}
