/* What spans have added up to: a row for each name and set of parameter values. It has no lock. */
#pragma once

#include "lib/amounts.h"
#include "lib/sample_buffer.h"
#include "rdmatop.h"

#define SPAN_TOTALS_MOST_SLICES 100000

/* As the caller gave it. */
struct span_key {
	const char *name;
	enum rdmatop_span_kind kind;
	size_t count;
	const char *const *names;
	const int64_t *values;
};

struct span_row {
	char name[RDMATOP_MOST_SPAN_NAME_BYTES + 1];
	char names[RDMATOP_MOST_SPAN_PARAMETERS][RDMATOP_MOST_SPAN_NAME_BYTES + 1];
	int64_t values[RDMATOP_MOST_SPAN_PARAMETERS];
	size_t count;
	enum rdmatop_span_kind kind;
	size_t index; /* among the rows */

	uint64_t entered; /* and ended */
	int64_t wall_ns, cpu_ns, max_rss_bytes;
	int64_t shortest_ns, longest_ns;
	port_amounts_list ports;
	bool incomplete;   /* memory ran out */
	bool is_owed;	   /* a part of its time awaits a reading */
	int64_t failed_ns; /* spent in exact spans for which no port could be read */

	/* The time spent in it is wall_ns, plus the ages of the spans that are open. */
	uint64_t open, open_since_ns; /* their number, and the sum of their starts */
	int64_t shared_ns;	      /* how much of that time has had its share of a sample */
};

struct slice {
	const struct span_row *row;
	int64_t start_ns, duration_ns;
	int thread;
	bool is_step; /* the next began as it ended, so it need not nest in its thread's others */
	double bytes[2], gbps[2]; /* UNKNOWN for a cheap one */
};

/* Zero it to start. */
struct span_totals {
	VEC(struct span_row *) rows; /* in the order of their first use */
	struct span_row **table;     /* by hash */
	struct slice *slices;	     /* a circle */
	uint64_t slice_count;
	port_amounts_list last, next;	    /* the last good readings, and room for the next */
	VEC(port_amounts_list *) snapshots; /* of the exact spans that are open */
};

/* Find or make the row, and note that a span of it is open. NULL without memory. */
struct span_row *span_totals_enter(struct span_totals *span_totals, const struct span_key *key,
				   int64_t start_ns);
void span_row_enter(struct span_row *row, int64_t start_ns);

/* change is what an exact span's ports did; or NULL for a cheap one, or if they could not be read.
 */
void span_totals_leave(struct span_totals *span_totals, struct span_row *row, struct slice slice,
		       int64_t cpu_ns, const port_amounts_list *change);

/* Give each cheap row its share in time of what the ports did since the last sample. */
void span_totals_share_out(struct span_totals *span_totals, const struct sample *sample,
			   int64_t now_ns);
void span_totals_free(struct span_totals *span_totals);

/*
 * Replace *out with the row's amounts. One is unknown if it was so for over 1% of the row's time;
 * *coverage is the least share for which any byte count that is given was known. 0 or -ENOMEM.
 */
int span_row_amounts(const struct span_row *row, port_amounts_list *out, double *coverage);

/* stretch.c. What the ports moved between two moments, as far as the samples tell. */

/* True once the samples reach that far. */
bool stretch_is_sampled(const struct sample_buffer *samples, int64_t to_ns);

/* Replace *out. All is unknown where the samples do not cover it. Returns 0 or -ENOMEM. */
int stretch_amounts(const struct sample_buffer *samples, int64_t from_ns, int64_t to_ns,
		    port_amounts_list *out);

/* strays.c. An exact span's counters are read just outside its own time, so its bytes include any
 * that moved during those reads. We call these strays. Where they may be many, the span has no
 * rate. For example, reads that add 1 ms to a span of 10 ms inflate steady traffic by 10%. They add
 * nothing to a collective that lies inside the span. One more read after the span tells the two
 * apart. / */

/*
 * Set the strays of a span's change as if its traffic was steady. Returns true if that leaves a
 * rate unknown which a quiet link at the span's end would make known.
 */
bool strays_assume_steady(port_amounts_list *change, int64_t duration_ns);

/* Set them instead by what each port moved just after the span's last read. */
void strays_follow_aftermath(port_amounts_list *change, int64_t duration_ns,
			     const port_amounts_list *aftermath);
