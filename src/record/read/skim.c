#include "record/read/skim.h"
#include "record/format/line.h"
#include "util/text.h"

#define READ_BYTES 16384
#define LATEST_NS (UINT64_C(1) << 62)

static bool peek_time(const char *line, const char *key, int64_t *ns)
{
	const char *value = line_peek(line, key);
	uint64_t number;

	if (!value || !text_scan_u64(value, &number) || number >= LATEST_NS)
		return false;
	*ns = (int64_t)number;
	return true;
}

static void extend_stretches(struct skim *skim, const char *line, int64_t wall_ns, uint64_t offset)
{
	stretches *list = skim->stretches;
	size_t last = list->count - 1;
	struct period span = { wall_ns, wall_ns };
	int64_t time_ns = 0;

	peek_time(line, "\"t\":", &time_ns);
	/* The first sample begins with the last frame of its lead-in. */
	if (!list->count && skim->lead_in_ns)
		span.from_ns = MIN(skim->lead_in_ns, wall_ns);
	if (list->count && !skim->has_many_hosts &&
	    list->items[last].origin.host == skim->origin.host &&
	    llabs(wall_ns - time_ns - skim->boot_wall_ns) <= NS_PER_S) {
		list->items[last].span = period_union(list->items[last].span, span);
	} else if (skim->has_many_hosts) {
		vec_free(list);
		skim->stretches = NULL;
	} else {
		vec_push(list, (struct stretch){ span, skim->origin, offset });
	}
	skim->boot_wall_ns = wall_ns - time_ns;
}

static void take_line(struct skim *skim, char *line, size_t length, uint64_t offset)
{
	int64_t wall_ns;

	while (length && strchr(" \t\r", line[length - 1]))
		length--;
	line[length] = '\0';
	skim->headers += strstr(line, RECORDING_MARK) != NULL;
	origin_take_line(&skim->origin, line, length, NULL);
	if (!peek_time(line, "\"wall\":", &wall_ns) || !wall_ns ||
	    line_check(line, length) != LINE_SOUND)
		return;
	if (line_peek(line, "\"lead_in\":")) {
		skim->lead_in_ns = wall_ns;
		return;
	}
	skim->has_many_hosts |= skim->origin.is_remote || line_peek(line, "\"at\":");
	if (skim->stretches)
		extend_stretches(skim, line, wall_ns, offset);
	if (skim->lead_in_ns)
		skim->span.from_ns = MIN(skim->span.from_ns, skim->lead_in_ns);
	skim->steps_back |= wall_ns < skim->last_wall_ns - NS_PER_S;
	skim->span = period_union(skim->span, (struct period){ wall_ns, wall_ns });
	skim->last_wall_ns = wall_ns;
}

void skim_add(struct skim *skim, gzFile file, const atomic_bool *stop)
{
	struct buffer text = { 0 };
	char bytes[READ_BYTES];
	uint64_t offset = 0;

	for (int length = file != NULL;
	     length > 0 && !(stop && *stop) && text.bytes.count <= RECORDING_MOST_LINE_BYTES;) {
		size_t taken = 0, searched = text.bytes.count;

		length = gzread(file, bytes, sizeof(bytes));
		buffer_add(&text, length > 0 ? bytes : "\n", MAX(length, 1));
		for (char *end; (end = memchr(text.bytes.items + searched, '\n',
					      text.bytes.count - searched));) {
			take_line(skim, text.bytes.items + taken, end - text.bytes.items - taken,
				  offset + taken);
			taken = searched = end + 1 - text.bytes.items;
		}
		buffer_consume(&text, taken);
		offset += taken;
	}
	buffer_free(&text);
	if (file)
		gzclose(file);
}
