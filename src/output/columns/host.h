/* The columns of a list of hosts, which only people see. */
#pragma once

#include "data/sample.h"
#include "output/columns/column.h"

struct host_line {
	const struct sample *sample;
	const char *name, *condition;
	struct totals totals;
	double errors_per_s;
	bool errors_are_partial; /* in a group's line */
	int gravity;		 /* higher for a worse condition */
	char note[400];
};

/* Its note is why it cannot be read, or its worst finding above an info that is not its job's. */
void host_line_fill(struct host_line *line, const struct sample *sample, const char *name);

/* Likewise, but it leaves the totals and the errors to the caller, and so reads no port. */
void host_line_begin(struct host_line *line, const struct sample *sample, const char *name);

enum host_column {
	HOST_COLUMN_NAME,
	HOST_COLUMN_CONDITION,
	HOST_COLUMN_ACTIVE,
	HOST_COLUMN_TX_GBPS,
	HOST_COLUMN_RX_GBPS,
	HOST_COLUMN_ERRORS,
	HOST_COLUMN_NOTE,
	HOST_COLUMN_COUNT
};

extern const struct column host_column[HOST_COLUMN_COUNT];
extern const struct columns host_columns;

/* Of the findings that are its own, or SEVERITY_NONE. */
enum severity host_own_severity(const struct sample *sample);
