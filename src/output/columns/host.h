/* The columns of a list of hosts, which only people see. */
#pragma once

#include "data/sample.h"
#include "output/columns/column.h"

struct host_line {
	const struct sample *sample;
	const char *name, *condition;
	struct totals totals;
	char note[400];
	int gravity; /* higher for a worse condition */

	/* A line may stand for a group of hosts. Its sample is then that of the worst. */
	const struct host_line *members, *next_member;
};

/* The members of a group, or else the line itself. */
#define each_host_line(line, of)                                                                   \
	for (const struct host_line *line = (of)->members ? (of)->members : (of); line;            \
	     line = (of)->members ? line->next_member : NULL)

/* Its note is why it cannot be read, or its worst finding above an info that is not its job's. */
void host_line_fill(struct host_line *line, const struct sample *sample, const char *name);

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
