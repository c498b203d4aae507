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

int state_line_read(struct saved_state *saved, const json_t *line)
{
	json_t *record, *value;
	const char *key;
	size_t at;

	saved_state_free(saved);
	json_array_foreach (json_object_get(line, "records"), at, record) {
		const char *topic = json_string_value(json_object_get(record, SAVED_TOPIC_KEY));

		if (!topic)
			return -EBADMSG;
		saved_state_add(saved, SAVED_TOPIC_KEY, topic, 0);
		json_object_foreach(record, key,
				    value) if (strcmp(key, SAVED_TOPIC_KEY) != 0 &&
					       json_string_length(value) <= LONGEST_FACT)
			saved_state_add(saved, key, json_string_value(value),
					json_number_value(value));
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

int command_line_read(struct recorded_command *recorded, const json_t *line)
{
	const char *job = json_string_value(json_object_get(line, "job"));
	int64_t status = line_number(json_object_get(line, "exit_status"), -1);
	struct command *command = &recorded->command;
	const json_t *word;
	size_t at;

	recorded_command_free(recorded);
	json_array_foreach (json_object_get(line, "words"), at, word) {
		if (!json_is_string(word))
			return -EBADMSG;
		strings_add(&recorded->words, json_string_value(word));
	}
	vec_reserve(&recorded->words, recorded->words.count + 1);
	recorded->words.items[recorded->words.count] = NULL;
	*command = (struct command){ recorded->words.items,
				     { "", line_number(json_object_get(line, "rank"), -1), -1 },
				     status >= 0,
				     { (int)CLAMP(status, 0, 255) } };
	text_copy(command->launch.job, sizeof(command->launch.job), job ? job : "");
	array_each (field, result_fields)
		*field_of(&command->result, field->offset) =
			line_number(json_object_get(line, field->key), 0);
	return 0;
}

void recorded_command_free(struct recorded_command *recorded)
{
	strings_free(&recorded->words);
	recorded->command.words = NULL;
}
