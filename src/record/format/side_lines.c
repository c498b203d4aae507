#include "record/format/private.h"

#include "util/text.h"

#define LONGEST_FACT 1024

void state_line_put(struct buffer *out, const struct saved_state *saved)
{
	json_open(out, "records", '[');
	vec_each (item, &saved->values) {
		if (!strcmp(item->key, SAVED_TOPIC_KEY))
			buffer_text(out, item == saved->values.items ? "{" : "},{");
		if (item->text) {
			json_put_text(out, item->key, item->text);
		} else {
			json_key(out, item->key);
			buffer_printf(out,
				      item->number == (float)item->number &&
						      item->number != floor(item->number)
					      ? "%.9g"
					      : "%.17g",
				      item->number);
		}
	}
	buffer_text(out, saved->values.count ? "}]" : "]");
}

int state_line_read(struct saved_state *saved, const struct json *line)
{

	saved_state_free(saved);
	json_each (record, json_member(line, "records")) {
		const char *topic = json_text(json_member(record, SAVED_TOPIC_KEY));

		if (!topic)
			return -EBADMSG;
		saved_state_add(saved, SAVED_TOPIC_KEY, topic, 0);
		for (const struct json *key = record->items; key < record->items + record->count;
		     key += 2)
			if (strcmp(key->text, SAVED_TOPIC_KEY) != 0 &&
			    json_text_length(key + 1) <= LONGEST_FACT)
				saved_state_add(saved, key->text, json_text(key + 1),
						json_double(key + 1));
	}
	return saved->failed ? -EBADMSG : 0;
}

static const struct {
	const char *key;
	size_t offset;
} result_fields[] = { { "wall_ns", offsetof(struct command_result, wall_ns) },
		      { "user_ns", offsetof(struct command_result, user_ns) },
		      { "system_ns", offsetof(struct command_result, system_ns) },
		      { "max_rss_bytes", offsetof(struct command_result, max_rss_bytes) } };

static int64_t *field_of(struct command_result *result, size_t offset)
{
	return (int64_t *)(void *)((char *)result + offset);
}

void command_line_put(struct buffer *out, const struct command *command)
{
	struct command_result result = command->result;

	json_open(out, "words", '[');
	for (char *const *word = command->words; *word; word++) {
		char *clean = allocated(text_dup(*word));

		json_put_text(out, NULL, clean);
		free(clean);
	}
	json_close(out, ']');
	if (*command->launch.job)
		json_put_text(out, "job", command->launch.job);
	if (command->launch.rank >= 0)
		line_put_exact(out, "rank", command->launch.rank);
	if (!command->has_ended)
		return;
	json_put_integer(out, "exit_status", result.exit_status);
	array_each (field, result_fields)
		line_put_exact(out, field->key, *field_of(&result, field->offset));
}

int command_line_read(struct recorded_command *recorded, const struct json *line)
{
	const char *job = json_text(json_member(line, "job"));
	int64_t status = line_number(json_member(line, "exit_status"), -1);
	struct command *command = &recorded->command;

	recorded_command_free(recorded);
	json_each (word, json_member(line, "words")) {
		if (!json_is(word, VALUE_TEXT))
			return -EBADMSG;
		strings_add(&recorded->words, json_text(word));
	}
	vec_reserve(&recorded->words, recorded->words.count + 1);
	recorded->words.items[recorded->words.count] = NULL;
	*command = (struct command){ recorded->words.items,
				     { "", line_number(json_member(line, "rank"), -1), -1 },
				     status >= 0,
				     { (int)CLAMP(status, 0, 255) } };
	text_copy(command->launch.job, sizeof(command->launch.job), job ? job : "");
	array_each (field, result_fields)
		*field_of(&command->result, field->offset) =
			line_number(json_member(line, field->key), 0);
	return 0;
}

void recorded_command_free(struct recorded_command *recorded)
{
	strings_free(&recorded->words);
	recorded->command.words = NULL;
}
