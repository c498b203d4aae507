/* Columns are data. One table for each kind of row drives the screen, sorting and every format. */
#pragma once

#include "util/buffer.h"

enum cell_kind {
	CELL_UNKNOWN,
	CELL_TEXT,
	CELL_NUMBER,
	CELL_INTEGER,
	CELL_BOOL,
	CELL_SECOND,  /* a wall time; the screen shows it as a time of day, with its zone */
	CELL_INSTANT, /* likewise, and machines get its microseconds */
};

struct cell {
	enum cell_kind kind;
	char footnote;	     /* follows the value where people read it, and has a footnote */
	bool has_rank;	     /* a text that sorts by its number, as a severity does */
	const char *text;    /* borrowed from the row */
	const strings *list; /* likewise: the items that the text joins, for JSON; or NULL */
	double number;	     /* set for integers and booleans too */
	wide_count integer;  /* or a time's nanoseconds */
};

#define FOOTNOTE_NETDEV '*'
#define FOOTNOTE_PARTIAL '+'
#define FOOTNOTE_ESTIMATE '~'

/* How people see a number. Machines get it in full. */
enum unit {
	UNIT_TEXT,
	UNIT_PLAIN,
	UNIT_GBPS,
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_LINK,
	UNIT_SECONDS,
	UNIT_SHARE,
	UNIT_WHOLE
};

enum audience {
	FOR_ALL,    /* JSON, CSV and the library; and people, if it has a title */
	FOR_PEOPLE, /* the printed table and the screen */
	FOR_SCREEN,
	FOR_CSV, /* it spells out a list that JSON nests, and has no get */
};

struct column {
	const char *name;  /* stable: the key in JSON and CSV */
	const char *title; /* %s is the unit of rates; NULL where it is shown only on request */
	const char *help;
	enum unit unit;
	struct cell (*get)(const void *row, int argument);
	int argument;
	enum audience audience;
	bool is_list; /* its text is words with ", " between, and JSON makes it an array */
	/* Instead of get. Its name is PREFIX:KEY, and its argument the length of the counter's key.
	 */
	struct cell (*get_counter)(const void *row, const struct column *column);
};

/* A table of columns. */
struct columns {
	const struct column *items;
	size_t count;
};

static inline struct cell column_get(const struct column *column, const void *row)
{
	return column->get ? column->get(row, column->argument) : column->get_counter(row, column);
}

/* For the printed table, or with unit for a screen that shows another. */
struct number_text column_title_in(const struct column *column, const char *unit);
#define column_title(column) column_title_in(column, "Gb/s")

/* NULL, UNKNOWN and a negative optional integer make unknown cells. */
struct cell cell_text(const char *text);
struct cell cell_ranked(const char *text, int rank);
struct cell cell_number(double number);
struct cell cell_integer(wide_count integer);
struct cell cell_whole(double number); /* without its fraction; unknown if NAN or too large */
struct cell cell_optional(int64_t integer);
struct cell cell_bool(bool value);
struct cell cell_time(enum cell_kind kind, int64_t wall_ns);

/* For people. The result may point into *room. */
const char *cell_show(const struct cell *cell, enum unit unit, struct number_text *room);

/* For machines: a cell as text, or NULL if it is unknown. The result may point into *room. */
const char *cell_spell(const struct cell *cell, struct number_text *room);

static inline bool cell_is_time(const struct cell *cell)
{
	return cell->kind == CELL_SECOND || cell->kind == CELL_INSTANT;
}

static inline bool cell_is_ranked(const struct cell *cell)
{
	return cell->kind != CELL_TEXT || cell->has_rank;
}

/* Text in natural order, what is ranked largest first, unknown last. */
int cell_compare(const struct cell *a, const struct cell *b);
