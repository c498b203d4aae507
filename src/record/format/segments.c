#include "record/format/segments.h"
#include "util/text.h"

#include <dirent.h>
#include <stdio.h>
#include <time.h>

#define PREFIX "rdmatop-"
#define ENDING "-%Y%m%dT%H%M%SZ.rec"
#define HIGHEST_NUMBER (UINT64_C(1) << 53)
#define LATEST_S ((INT64_C(1) << 62) / NS_PER_S)

struct segment_name segment_name(struct segment segment)
{
	time_t whole = segment.wall_ns / NS_PER_S;
	struct segment_name name;
	struct tm tm;
	int length = snprintf(name.text, sizeof(name.text), PREFIX "%06llu",
			      (unsigned long long)segment.number);

	strftime(name.text + length, sizeof(name.text) - length,
		 segment.is_plain ? ENDING : ENDING ".gz", gmtime_r(&whole, &tm));
	return name;
}

bool segment_parse(const char *name, struct segment *segment)
{
	const char *rest = text_after(name, PREFIX);
	struct tm tm = { 0 };
	time_t whole;

	rest = rest ? text_scan_u64(rest, &segment->number) : NULL;
	rest = rest ? strptime(rest, ENDING, &tm) : NULL;
	if (!rest || segment->number > HIGHEST_NUMBER)
		return false;
	segment->is_plain = !*rest;
	whole = timegm(&tm);
	segment->wall_ns = CLAMP(whole, 0, LATEST_S) * NS_PER_S;
	return !strcmp(segment_name(*segment).text, name);
}

static int by_number(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;

	return a->number != b->number ? COMPARE(a->number, b->number)
				      : COMPARE(a->wall_ns, b->wall_ns);
}

void segments_add(segments *list, struct segment segment)
{
	size_t at = 0;

	for (size_t end = list->count; at < end;) {
		size_t middle = (at + end) / 2;

		if (by_number(&list->items[middle], &segment) < 0)
			at = middle + 1;
		else
			end = middle;
	}
	/* If a segment is there both packed and unpacked, gunzip may not have finished. */
	if (at < list->count && !by_number(&list->items[at], &segment)) {
		list->items[at].is_plain &= segment.is_plain;
		return;
	}
	vec_reserve(list, list->count + 1);
	memmove(list->items + at + 1, list->items + at, (list->count++ - at) * sizeof(segment));
	list->items[at] = segment;
}

int segments_list(segments *list, const char *folder)
{
	DIR *dir = opendir(folder);
	segments found = { 0 };
	struct segment segment;

	if (!dir)
		return -errno;
	for (struct dirent *entry; (entry = readdir(dir));)
		if (segment_parse(entry->d_name, &segment))
			vec_push(&found, segment);
	closedir(dir);
	vec_sort(&found, by_number);
	vec_each (each, &found)
		segments_add(list, *each);
	vec_free(&found);
	return 0;
}
