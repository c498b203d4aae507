/* Rows of text, printed with their columns aligned. */
#pragma once

#include "data/event.h"
#include "output/columns/column.h"

#define GRID_MOST_COLUMNS 128

static inline bool grid_shows(const struct column *column)
{
	return column->title && column->audience != FOR_SCREEN;
}

/* Zero it to start. It keeps its memory between tables. */
struct grid {
	struct buffer cells; /* each ends with a tab, and each row with a newline */
	int widths[GRID_MOST_COLUMNS];
	bool on_right[GRID_MOST_COLUMNS];
	size_t column;
	bool has_netdev_mark, has_partial_mark, has_estimate_mark;
};

/* A column is aligned as its last cell was. */
void grid_add(struct grid *grid, const char *text, bool on_right);
void grid_add_cell(struct grid *grid, struct cell cell, enum unit unit);
void grid_end_row(struct grid *grid);

/* Add the columns that are for the printed table: the titles if row is NULL. Does not end the row.
 */
void grid_add_columns(struct grid *grid, const struct columns *columns, const void *row);

/* Append the table with the footnotes of its marks, and empty the grid. */
void grid_print(struct grid *grid, struct buffer *out, int indent);

/*
 * Likewise, but the columns that go past the width follow in further tables, each of which repeats
 * the first `keys` columns. With a width of 0 or no keys, it is one table.
 */
void grid_print_within(struct grid *grid, struct buffer *out, int width, size_t keys);
void grid_free(struct grid *grid);

void grid_put_severity(struct buffer *out, enum severity severity, bool color);

/* Findings on two lines each, as they stand under a table. One without a severity is left out. */
void grid_print_findings(struct buffer *out, const struct findings *findings, bool color);

/* An event on one line. */
void grid_print_event(struct buffer *out, const struct event *event, bool color);
