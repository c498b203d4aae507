/* Which columns a person has chosen for a table, and what it is sorted by. */
#pragma once

#include "output/columns/column.h"

#define CHOICE_MOST_COLUMNS 64
#define COLUMN_NAME_SIZE 128

enum table_id {
	TABLE_PORTS,
	TABLE_PROCESSES,
	TABLE_GPUS,
	TABLE_HOSTS,
	TABLE_PEERS,
	TABLE_QPS,
	TABLE_LINKS,
	TABLE_FINDINGS,
	TABLE_EVENTS,
	TABLE_COUNTERS,

	TABLE_COUNT
};

struct table_def {
	const char *name;
	const struct columns *columns[3]; /* those that are not the screen's own; or NULL */
};

extern const struct table_def tables[TABLE_COUNT];

/* Zero it for the usual columns in the usual order. Names need not be known ones. */
struct choice {
	strings columns;
	bool adds; /* they follow the usual ones */
	char sort[COLUMN_NAME_SIZE];
	bool downward; /* without a sort: the usual order, reversed */
};

/* a,b,c or +a,b; and NAME or -NAME. These return 0, -EINVAL or -ENOMEM. */
int choice_parse_columns(struct choice *choice, const char *list, struct error *error);
int choice_parse_sort(struct choice *choice, const char *text, struct error *error);

/* The reverse. */
void choice_put_columns(const struct choice *choice, struct buffer *out);
void choice_put_sort(const struct choice *choice, struct buffer *out);

static inline bool choice_keeps_usual(const struct choice *choice)
{
	return choice->adds || !choice->columns.count;
}

/* What must be read for it, as a set of enum want. */
unsigned int choice_wants(const struct choice *choice, enum table_id table);

/* A counter's column borrows the name. */
bool column_find(enum table_id table, const char *name, struct column *column);

/* Likewise for JSON and CSV, but false for a column that they write among the usual ones. */
bool choice_finds_extra(const struct choice *choice, enum table_id table, const char *name,
			struct column *column);

/* Unknown values are last in either direction. */
int choice_compare(const struct choice *choice, const struct cell *a, const struct cell *b);
