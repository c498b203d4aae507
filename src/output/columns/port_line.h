/* The columns of a port that people may add beside its facts, and its raw counters. */
#pragma once

#include "output/columns/port.h"

#define COUNTER_PREFIX "counter:"
#define TOTAL_SUFFIX ":total"

struct port_line {
	struct entity_sample port; /* first, so that the port's columns can read it */
	const char *host;
	struct number_text gpus;
	char pcie_link[24], finding_ids[128], far_end[128];
};

struct port_line port_line_of(const struct sample *sample, const struct entity_sample *port);

enum port_line_column { LINE_GPUS, LINE_FAR_END };

extern const struct column port_line_column[];
extern const struct columns port_line_columns;

/* For counter:NAME or counter:NAME:total, which the column borrows. */
bool counter_column_of(const char *name, struct column *column);

/* Where that column's counter is among the port's, or NO_COUNTER. */
uint32_t counter_column_index(const struct column *column, const struct entity *port);

/* What must be read for a port's column of this name, as a set of enum want. */
unsigned int port_line_wants(const char *name);
