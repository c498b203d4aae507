/* The exporters whose metrics are read, and what each metric means to us. */
#pragma once

#include "data/entity.h"

/* Where a host has several for its ports, or for its GPUs, the first in this order is read. */
enum prom_exporter_id {
	EXPORTER_RDMATOP,
	EXPORTER_RDMA,
	EXPORTER_EFA,
	EXPORTER_NODE,
	EXPORTER_RDMATOP_GPUS,
	EXPORTER_DCGM,
	EXPORTER_COUNT,
	EXPORTER_NONE = EXPORTER_COUNT,
};

/* What a port cannot be called sound without. A site may drop such series to save room. */
enum prom_need {
	NEED_STATE = 1 << 0,
	NEED_SPEED = 1 << 1,
	NEED_BYTES = 1 << 2,
	NEED_ERRORS = 1 << 3, /* any counter of them */
	NEED_ALL = (1 << 4) - 1,
};

struct prom_exporter {
	const char *name;
	const char *markers[3]; /* each port or GPU has one of these metrics; NULL ends the list */
	enum kind kind;
	unsigned int needs; /* the enum prom_need that it has series for */
	const char *lacks;  /* what it cannot show */
	const char *driver; /* of all its ports, or the vendor of its GPUs; or NULL */
};

extern const struct prom_exporter prom_exporters[EXPORTER_COUNT];

enum meaning {
	MEANS_COUNTER,
	MEANS_ATTR,
	MEANS_CHANGES, /* a counter of the times that it has changed to another number above 0 */
	MEANS_DESCRIPTION, /* in its labels */
	MEANS_FACTS,	   /* likewise, under the names of our facts */
	MEANS_STALE,

	/* These are about a whole scrape. */
	MEANS_HOST_FACTS,
	MEANS_FIRST_OF_SCRAPE = MEANS_HOST_FACTS,
	MEANS_UP,
	MEANS_WHOLE,	 /* 1 if the exporter could list and read all the ports */
	MEANS_READ_TIME, /* when the host read them, in seconds by its own clock */
};

static inline bool meaning_is_in_labels(enum meaning meaning)
{
	return meaning == MEANS_DESCRIPTION || meaning == MEANS_FACTS ||
	       meaning == MEANS_HOST_FACTS;
}

struct prom_metric {
	const char *name;
	enum prom_exporter_id exporter; /* EXPORTER_NONE for a metric that every target has */
	enum meaning meaning;

	/* A counter's name, in which {LABEL} stands for that label's value. */
	const char *counter;
	enum origin origin; /* ORIGIN_UNKNOWN: wherever the counter table knows that name */
	enum attr attr;
	unsigned int meets; /* an enum prom_need, or 0 */

	double scale;				/* from its unit to ours; 0 means 1 */
	double (*convert)(double value);	/* optional */
	const char *label;			/* optional: its value is in this label, */
	double (*read_label)(const char *text); /* and is read by this */
};

/* The rows of one name follow each other. */
extern const struct prom_metric prom_metrics[];
extern const size_t prom_metric_count;

/* Which label of a description gives which text. */
struct prom_text_label {
	const char *label;
	enum port_text text;
};

extern const struct prom_text_label prom_text_labels[];
extern const size_t prom_text_label_count;

/* The fact that a label states, or FACT_NONE. */
enum fact prom_fact_of_label(enum fact_owner of, const char *label);
