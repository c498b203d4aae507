/* The table that every view lists its rows in: filtered, sorted, scrolled and fitted. */
#pragma once

#include "tui/ui.h"
#include "util/base.h"

/* In an update: filter and sort the rows of the view, and settle its selection. */
void table_settle(struct ui *ui);

/* Draw their titles and as many as fit. empty says why there are none. */
struct viewport table_draw(const struct ui *ui, struct area area, const char *empty);

/* The same two for the picker, which lies over the view. */
void table_settle_picker(struct ui *ui);
struct viewport table_draw_picker(const struct ui *ui, struct area area);

/* In an update, and then in drawing: the first rows of another view's table, with no selection. */
void table_settle_side(struct ui *ui, enum view_id view, struct rows *rows);
void table_draw_side(const struct ui *ui, enum view_id view, const struct rows *rows,
		     struct area area);

/* Whether the view's table has room for this column, at the width that it was last drawn in. */
bool table_shows(const struct ui *ui, const char *name);

/* Sort the view by this column, or reverse that if it does; NULL is its usual order. */
void table_sort_by(struct ui *ui, const char *name);
void table_reverse(struct ui *ui);

/* Sort by its next or previous field; past the last comes the usual order again. */
void table_step_sort(struct ui *ui, int step);

/* arrangement.c. From a table's declaration and the user's choice to the fields that are drawn. */
void arrange(const struct ui *ui, const struct table *table, struct arrangement *arrangement);

/* The declared field of this name, or NULL. */
const struct field *table_field(const struct table *table, const char *name);

/* A declared column, or any other that the table can have. */
bool table_column(const struct table *table, const char *name, struct column *column);

/* Or NULL. */
const struct field *arrangement_field(const struct arrangement *arrangement, const char *name);

/* layout.c. Fitting columns into a width. */
struct column_fit {
	int priority;	 /* 1 is kept longest. Columns of one priority come and go together. */
	int least, most; /* widths */
	bool yields;	 /* where not all of priority 1 fit, it gets only the room that is left */
	int x, width;	 /* the result; a width of 0 means dropped */
};

/* Drop whole columns until the rest fit, then share out what is left. */
void layout_fit(struct column_fit *fits, size_t count, int width);

/* order.c. Sorting a table's rows, so that those whose rates are about equal keep their places. */

/* By a column, or as they are if that is NULL. The list remembers the result. */
void order_rows(struct list *list, struct rows *rows, const struct column *column,
		const struct choice *choice);

/* row_filter.c. What the user has typed after a slash: a part of a text, or names as -d and --hosts
 * take. */

/* Keep only the rows that match in a field of the table or of its arrangement. */
void row_filter_apply(const struct ui *ui, const char *typed, const struct table *table,
		      struct rows *rows);

/* A cell as the screen shows it. The result may point into *room. */
const char *cell_on_screen(const struct ui *ui, const struct column *column, const void *data,
			   struct cell *cell, struct number_text *room);
