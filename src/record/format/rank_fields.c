#include "record/format/private.h"
#include "util/json_writer.h"
#include "util/text.h"

enum { AT_PID, AT_NUMBER, AT_HALT, AT_LAUNCHED, AT_WAIT_CHANNEL, AT_TIMES };

void rank_fields_put(struct buffer *out, const struct frame *frame)
{
	const struct rank_list *list = &frame->ranks;

	if (!list->time_ns)
		return;
	json_open(out, "ranks", '{');
	json_put_signed(out, "offset", list->time_ns - frame->time_ns);
	if (*list->job)
		json_put_text(out, "job", list->job);
	json_open(out, "list", '[');
	vec_each (rank, &list->all) {
		json_open(out, NULL, '[');
		json_put_signed(out, NULL, rank->pid);
		json_put_signed(out, NULL, rank->number);
		json_put_signed(out, NULL, rank->halt);
		json_put_signed(out, NULL, rank->is_launched);
		json_put_text(out, NULL, rank->wait_channel);
		array_each (total, rank->total_us)
			json_put_signed(out, NULL, *total);
		json_close(out, ']');
	}
	json_close(out, ']');
	json_close(out, '}');
}

static struct rank_reading read_rank(const struct json *item)
{
	const char *channel = json_text(json_item(item, AT_WAIT_CHANNEL));
	int64_t halt = line_number(json_item(item, AT_HALT), 0);
	struct rank_reading rank = {
		.pid = line_number(json_item(item, AT_PID), -1),
		.number = line_number(json_item(item, AT_NUMBER), -1),
		.halt = halt <= HALT_IN_KERNEL ? (enum halt)halt : HALT_NONE,
		.is_launched = line_number(json_item(item, AT_LAUNCHED), 0),
	};

	text_copy(rank.wait_channel, sizeof(rank.wait_channel), channel ? channel : "");
	for (size_t i = 0; i < RANK_TIME_COUNT; i++)
		rank.total_us[i] = line_number(json_item(item, AT_TIMES + i), -1);
	return rank;
}

void rank_fields_read(const struct json *fields, struct frame *frame)
{
	const struct json *items = json_member(fields, "list");
	const char *job = json_text(json_member(fields, "job"));
	double offset_ns = json_double(json_member(fields, "offset"));
	struct rank_list *list = &frame->ranks;

	if (!json_is(items, VALUE_LIST) || json_item_count(items) > MOST_RANKS ||
	    fabs(offset_ns) > 86400e9)
		return;
	json_each (item, items)
		if (read_rank(item).pid < 0 || vec_push(&list->all, read_rank(item)))
			return;
	text_copy(list->job, sizeof(list->job), job ? job : "");
	list->time_ns = MAX(frame->time_ns + (int64_t)offset_ns, 1);
}
