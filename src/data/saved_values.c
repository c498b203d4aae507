#include "data/saved_values.h"
#include "util/text.h"

#define LONGEST_AGE_NS 1e17
#define NOT_KEPT (-1)

void saved_state_add(struct saved_state *saved, const char *key, const char *text, double number)
{
	struct saved_value value = { .text = text ? text_dup(text) : NULL, .number = number };

	text_copy(value.key, sizeof(value.key), key);
	if ((!text || value.text) && saved->values.count < SAVED_MOST_VALUES &&
	    !vec_push(&saved->values, value))
		return;
	free(value.text);
	saved->failed = true;
}

void saved_state_free(struct saved_state *saved)
{
	vec_each (value, &saved->values)
		free(value->text);
	vec_free(&saved->values);
	saved->failed = false;
}

static bool is_topic(const struct saved_value *value)
{
	return value->text && !strcmp(value->key, SAVED_TOPIC_KEY);
}

void state_put_text(struct state_writer *out, const char *key, const char *text)
{
	if (text && *text)
		saved_state_add(out->to, key, text, 0);
}

void state_put_number(struct state_writer *out, const char *key, double number, double most)
{
	if (number != 0)
		saved_state_add(out->to, key, NULL,
				number > 0 && number <= most ? number : NOT_KEPT);
}

static double load(enum saved_type type, const void *at)
{
	switch (type) {
	case SAVED_BOOL:
		return *(const bool *)at;
	case SAVED_U16:
		return *(const uint16_t *)at;
	case SAVED_32_BITS:
		return *(const int32_t *)at;
	case SAVED_FLOAT:
		return *(const float *)at;
	case SAVED_DOUBLE:
		return *(const double *)at;
	default:
		return (double)*(const int64_t *)at;
	}
}

static void store(enum saved_type type, void *at, double number)
{
	switch (type) {
	case SAVED_BOOL:
		*(bool *)at = number > 0;
		break;
	case SAVED_U16:
		*(uint16_t *)at = (uint16_t)number;
		break;
	case SAVED_32_BITS:
		*(int32_t *)at = (int32_t)number;
		break;
	case SAVED_FLOAT:
		*(float *)at = (float)number;
		break;
	case SAVED_DOUBLE:
		*(double *)at = number;
		break;
	default:
		*(int64_t *)at = (int64_t)number;
	}
}

void state_put_fields(struct state_writer *out, const struct saved_field *fields,
		      const void *object)
{
	for (const struct saved_field *field = fields; field->key; field++) {
		const void *at = (const char *)object + field->offset;
		int64_t now_ns = field->type == SAVED_OWN_TIME ? out->now_ns : out->position_ns;
		const int64_t *time_ns = field->type >= SAVED_OWN_TIME ? at : NULL;

		if (!time_ns)
			state_put_number(out, field->key, load(field->type, at), field->most);
		else if (*time_ns && *time_ns != NEVER)
			saved_state_add(out->to, field->key, NULL, (double)(now_ns - *time_ns));
	}
}

const char *state_next_record(struct state_reader *in)
{
	while (in->at < in->from->values.count)
		if (is_topic(&in->from->values.items[in->at++]))
			return in->from->values.items[in->at - 1].text;
	return NULL;
}

static const struct saved_value *find(const struct state_reader *in, const char *key)
{
	const struct saved_value *values = in->from->values.items;

	for (size_t i = in->at; i < in->from->values.count && !is_topic(&values[i]); i++)
		if (!strcmp(values[i].key, key))
			return &values[i];
	return NULL;
}

const char *state_get_text(const struct state_reader *in, const char *key, const char *otherwise)
{
	const struct saved_value *value = find(in, key);

	return value && value->text ? value->text : otherwise;
}

double state_get_number(const struct state_reader *in, const char *key, double otherwise,
			double most)
{
	const struct saved_value *value = find(in, key);

	if (!value)
		return 0;
	return value->number >= 0 && value->number <= most ? value->number : otherwise;
}

void state_get_fields(const struct state_reader *in, const struct saved_field *fields, void *object)
{
	for (const struct saved_field *field = fields; field->key; field++) {
		void *at = (char *)object + field->offset;
		const struct saved_value *value = find(in, field->key);
		int64_t now_ns = field->type == SAVED_OWN_TIME ? in->now_ns : in->position_ns;
		double number = value ? value->number : 0;

		if (field->type < SAVED_OWN_TIME && number >= 0 && number <= field->most)
			store(field->type, at, number);
		else if (field->type >= SAVED_OWN_TIME && value && fabs(number) <= LONGEST_AGE_NS)
			*(int64_t *)at = now_ns - (int64_t)number;
	}
}
