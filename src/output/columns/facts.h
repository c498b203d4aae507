/* Each fact as a column. They are made from the table of facts when the program starts. */
#pragma once

#include "data/sample.h"
#include "output/columns/column.h"

/* A row begins with a struct entity_sample, or for the host with a pointer to its struct sample. */
extern struct columns fact_columns[FACT_OWNER_COUNT];

/* The fact that a column of this owner's shows, or FACT_NONE. */
static inline enum fact column_fact(enum fact_owner of, const struct column *column)
{
	return fact_find(of, column->name);
}
