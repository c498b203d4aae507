/*
 * One JSON text as a tree, for the lines of recordings. It takes three allocations, where a
 * general library takes one or more for each value. Each function here accepts NULL or a value of
 * another type, and then gives NULL, 0 or false.
 */
#pragma once

#include "util/vec.h"

enum json_kind {
	VALUE_NULL,
	VALUE_FALSE,
	VALUE_TRUE,
	VALUE_INTEGER,
	VALUE_REAL,
	VALUE_TEXT,
	VALUE_LIST,
	VALUE_OBJECT
};

struct json {
	enum json_kind kind;
	uint32_t
		count; /* a text's bytes, a list's items, or an object's keys and values together */
	union {
		int64_t integer;
		double real;
		const char *text;
		const struct json *items; /* in an object, each key is followed by its value */
		size_t first;		  /* while it is built: where those are */
	};
};

/* Zero it to start. */
struct json_tree {
	const struct json *root;
	char *text;
	VEC(struct json) values;
};

/* Returns 0, -EBADMSG, -E2BIG past most_values, or -ENOMEM. Free it either way. */
int json_tree_read(struct json_tree *tree, const char *text, size_t length, size_t most_values);
void json_tree_free(struct json_tree *tree);

static inline bool json_is(const struct json *value, enum json_kind kind)
{
	return value && value->kind == kind;
}

static inline int64_t json_int(const struct json *value)
{
	return json_is(value, VALUE_INTEGER) ? value->integer : 0;
}

static inline double json_double(const struct json *value)
{
	return json_is(value, VALUE_REAL) ? value->real : (double)json_int(value);
}

static inline const char *json_text(const struct json *value)
{
	return json_is(value, VALUE_TEXT) ? value->text : NULL;
}

static inline size_t json_text_length(const struct json *value)
{
	return json_is(value, VALUE_TEXT) ? value->count : 0;
}

static inline size_t json_item_count(const struct json *list)
{
	return list && list->kind == VALUE_LIST ? list->count : 0;
}

static inline const struct json *json_item(const struct json *list, size_t index)
{
	return index < json_item_count(list) ? &list->items[index] : NULL;
}

/* The time that this takes grows with the object's keys. Of two equal keys, the last counts. */
static inline const struct json *json_member(const struct json *object, const char *key)
{
	size_t length = strlen(key);

	for (size_t i = object && object->kind == VALUE_OBJECT ? object->count : 0; i; i -= 2)
		if (object->items[i - 2].count == length &&
		    !memcmp(object->items[i - 2].text, key, length))
			return &object->items[i - 1];
	return NULL;
}

#define json_each(item, list)                                                                      \
	for (const struct json *item##_list = (list), *item = json_item(item##_list, 0); item;     \
	     item = json_item(item##_list, (size_t)(item - item##_list->items) + 1))
