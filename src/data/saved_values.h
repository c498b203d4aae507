/*
 * The saved state of a host's rules, as named numbers and texts. A recording carries it, so that
 * findings do not depend on where a reader enters. It is a list of records, each about one topic.
 */
#pragma once

#include "util/vec.h"

#define SAVED_TOPIC_KEY "of"
#define SAVED_MOST_VALUES 1000000

struct saved_value {
	char key[24]; /* MEMORY_TOPIC_KEY begins a record */
	char *text;   /* clean; or NULL for a number */
	double number;
};

struct saved_state {
	VEC(struct saved_value) values;
	bool failed; /* for lack of room */
};

void saved_state_add(struct saved_state *saved, const char *key, const char *text, double number);

/* Append. Returns 0 or -ENOMEM. */

void saved_state_free(struct saved_state *saved);

/* One field of a struct, and the key that it is saved under. A table of these ends with { 0 }. */
struct saved_field {
	const char *key;
	size_t offset;
	enum saved_type {
		SAVED_BOOL,
		SAVED_U16,
		SAVED_32_BITS,
		SAVED_64_BITS,
		SAVED_FLOAT,
		SAVED_DOUBLE,
		SAVED_OWN_TIME,	  /* by the host's clock, kept as an age */
		SAVED_SHARED_TIME /* a position, likewise */
	} type;
	double most; /* a number below 0 or above this is not kept */
};

/* Each makes a row for a member of the struct that the macro TYPE names. */
/* clang-format off */
#define SAVED_TYPE_OF(member) _Generic(((TYPE *)0)->member, bool: SAVED_BOOL, uint16_t: SAVED_U16, \
	int: SAVED_32_BITS, unsigned int: SAVED_32_BITS, int64_t: SAVED_64_BITS, uint64_t: SAVED_64_BITS, \
	float: SAVED_FLOAT, double: SAVED_DOUBLE)
#define SAVED_UP_TO(key, member, most) { key, offsetof(TYPE, member), SAVED_TYPE_OF(member), most }
#define SAVED(key, member) SAVED_UP_TO(key, member, _Generic(((TYPE *)0)->member, \
	uint16_t: 6e4, int: 1e9, unsigned int: 1e9, float: 1e18, double: 1e18, default: 1e15))
#define SAVED_TIME(key, member) { key, offsetof(TYPE, member), SAVED_OWN_TIME }
#define SAVED_POSITION(key, member) { key, offsetof(TYPE, member), SAVED_SHARED_TIME }
/* clang-format on */

struct state_writer {
	struct saved_state *to;
	int64_t now_ns, position_ns;
};

/* An empty text and a 0 are left out. */
void state_put_text(struct state_writer *out, const char *key, const char *text);
void state_put_number(struct state_writer *out, const char *key, double number, double most);
void state_put_fields(struct state_writer *out, const struct saved_field *fields,
		      const void *object);

/* The state may come from a stranger or from another release, so an absurd value changes nothing.
 */
struct state_reader {
	const struct saved_state *from;
	int64_t now_ns, position_ns;
	size_t at; /* 1 + the start of the record at hand; or 0 */
};

/* Go to the next record, and return its topic; or NULL at the end. */
const char *state_next_record(struct state_reader *in);

/* These read the record at hand. A number that is missing is 0. */
const char *state_get_text(const struct state_reader *in, const char *key, const char *otherwise);
double state_get_number(const struct state_reader *in, const char *key, double otherwise,
			double most);
void state_get_fields(const struct state_reader *in, const struct saved_field *fields,
		      void *object);
