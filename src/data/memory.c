#include "data/memory.h"
#include "util/text.h"

#define LONGEST_AGE_NS 1e17
#define NOT_KEPT (-1)

void memory_add(struct memory *memory, const char *key, const char *text, double number)
{
	struct fact fact = { .text = text ? text_dup(text) : NULL, .number = number };

	text_copy(fact.key, sizeof(fact.key), key);
	if ((!text || fact.text) && memory->facts.count < MEMORY_MOST_FACTS &&
	    !vec_push(&memory->facts, fact))
		return;
	free(fact.text);
	memory->failed = true;
}

int memory_copy(struct memory *to, const struct memory *from)
{
	vec_each (fact, &from->facts)
		memory_add(to, fact->key, fact->text, fact->number);
	return to->failed ? -ENOMEM : 0;
}

void memory_free(struct memory *memory)
{
	vec_each (fact, &memory->facts)
		free(fact->text);
	vec_free(&memory->facts);
	memory->failed = false;
}

static bool is_topic(const struct fact *fact)
{
	return fact->text && !strcmp(fact->key, MEMORY_TOPIC_KEY);
}

void state_put_text(struct state_writer *out, const char *key, const char *text)
{
	if (text && *text)
		memory_add(out->to, key, text, 0);
}

void state_put_number(struct state_writer *out, const char *key, double number, double most)
{
	if (number != 0)
		memory_add(out->to, key, NULL, number > 0 && number <= most ? number : NOT_KEPT);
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
			memory_add(out->to, field->key, NULL, (double)(now_ns - *time_ns));
	}
}

const char *state_next_record(struct state_reader *in)
{
	while (in->at < in->from->facts.count)
		if (is_topic(&in->from->facts.items[in->at++]))
			return in->from->facts.items[in->at - 1].text;
	return NULL;
}

static const struct fact *find(const struct state_reader *in, const char *key)
{
	const struct fact *facts = in->from->facts.items;

	for (size_t i = in->at; i < in->from->facts.count && !is_topic(&facts[i]); i++)
		if (!strcmp(facts[i].key, key))
			return &facts[i];
	return NULL;
}

const char *state_get_text(const struct state_reader *in, const char *key, const char *otherwise)
{
	const struct fact *fact = find(in, key);

	return fact && fact->text ? fact->text : otherwise;
}

double state_get_number(const struct state_reader *in, const char *key, double otherwise,
			double most)
{
	const struct fact *fact = find(in, key);

	if (!fact)
		return 0;
	return fact->number >= 0 && fact->number <= most ? fact->number : otherwise;
}

void state_get_fields(const struct state_reader *in, const struct saved_field *fields, void *object)
{
	for (const struct saved_field *field = fields; field->key; field++) {
		void *at = (char *)object + field->offset;
		const struct fact *fact = find(in, field->key);
		int64_t now_ns = field->type == SAVED_OWN_TIME ? in->now_ns : in->position_ns;
		double number = fact ? fact->number : 0;

		if (field->type < SAVED_OWN_TIME && number >= 0 && number <= field->most)
			store(field->type, at, number);
		else if (field->type >= SAVED_OWN_TIME && fact && fabs(number) <= LONGEST_AGE_NS)
			*(int64_t *)at = now_ns - (int64_t)number;
	}
}
