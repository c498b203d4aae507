/* The fields of a CSV line. All but the first function begin with a comma. */
#pragma once

#include "output/columns/column.h"

void csv_put_first(struct buffer *out, const char *text);
void csv_put_cell(struct buffer *out, struct cell cell);
void csv_put_name(struct buffer *out, const char *prefix, const char *name);
