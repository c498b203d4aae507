/* How a table is declared, and how it is arranged once the user's choice has been applied. */
#pragma once

#include "output/columns/choice.h"
#include "tui/widgets/draw.h"

struct ui;

/* A column as the screen shows it. */
struct field {
	const struct column *column;
	int priority;	 /* as in struct column_fit; with 0 it is shown only on request */
	int least, most; /* widths. Without most, a field is as wide as its contents. */
	/* These are optional. A field that draws itself cannot be sorted by. */
	bool (*shown)(const struct ui *ui);
	enum style (*style)(const void *row, int argument);
	void (*draw)(const struct ui *ui, struct pen *pen, const void *row, int argument);
	bool (*shows_trouble)(const void *row, int argument); /* besides what its style marks */
	int (*content)(const struct ui *ui);		      /* the width of what it draws */
	bool joins; /* whenever it is shown, also among columns that the user has chosen */
};

struct table {
	enum table_id id; /* or TABLE_COUNT, for one that cannot be arranged */
	const struct field *fields;
	size_t count;
	const struct column *load; /* optional: what its usual order goes by, largest first */
};

/* A column that only the screen has. */
#define OWN(name, title, help, unit, get, argument)                                                \
	(&(const struct column){ name, title, help, unit, get, argument, FOR_SCREEN })

#define FIELDS_OF(array) .fields = (array), .count = ARRAY_SIZE(array)

struct arrangement {
	VEC(struct field) fields;
	VEC(struct column) columns; /* of those fields that the table does not declare */
	const struct choice *choice;
	struct column sort; /* its name is NULL for the usual order */
};
