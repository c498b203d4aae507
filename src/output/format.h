/* The text formats. Each turns samples into bytes in a buffer, and touches no file. */
#pragma once

#include "cluster/state.h"
#include "output/backlog.h"
#include "output/columns/choice.h"
#include "output/columns/process.h"

struct format_options {
	bool counters, processes, qps, gpus;
	bool events; /* instead of samples */
	bool many_hosts;
	bool neighbors; /* they were asked for, so a port without one says so */
	bool color;
	int width;		      /* of the terminal that shows the text; or 0 */
	const struct choice *choices; /* for the table, by enum table_id; or NULL */
};

struct coverage;

struct writer {
	const struct format *format;
	struct format_options options;
	struct buffer out;	/* the caller empties it, and checks out.failed */
	uint64_t samples;	/* written so far */
	process_rows processes; /* these two are kept between samples, to save allocations */
	peer_rows peers;
	struct backlog backlog;
	const struct coverage *coverage; /* optional, for the overview: the gaps in a replay */
	void *state;			 /* the format's */
};

struct format {
	const char *name;
	bool takes_baseline; /* it is given samples without an interval too */
	void (*sample)(struct writer *writer, const struct sample *sample);
	void (*events)(struct writer *writer,
		       const struct sample *sample); /* optional: only those */
	/* Optional: a line for each host, before their only samples. Those without a name have
	 * none. */
	void (*overview)(struct writer *writer, const struct sample *samples, size_t count);
	void (*end)(struct writer *writer); /* optional: finish the text and free the state */

	/* Instead of all those, if the text is the latest state. That must have its counters. */
	void (*snapshot)(struct writer *writer, const struct cluster_state *state);
};

extern const struct format format_table, format_json, format_csv, format_prometheus,
	format_perfetto;

/* Ends with NULL. */
extern const struct format *const formats[];

const struct format *format_find(const char *name);

/* The formats that write --inventory as a table, JSON or CSV, and --topology as the first two. */
const struct format *format_topology_as(const struct format *format);
const struct format *format_inventory_as(const struct format *format);

/* Fill the writer's processes and peers with the sample's. */
static inline void writer_gather_processes(struct writer *writer, const struct sample *sample)
{
	writer->out.failed |= process_rows_of(sample, &writer->processes) ||
			      peer_rows_of(&writer->processes, &writer->peers);
}

void writer_sample(struct writer *writer, const struct sample *sample);

/* Write no sample, but lose none of its events. */
void writer_skip(struct writer *writer, const struct sample *sample);

/* Append the format's ending. Only writer_free may follow. */
void writer_end(struct writer *writer);
void writer_free(struct writer *writer);
