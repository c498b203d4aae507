/* What the library's reports and traces share. */
#pragma once

#include "lib/monitor.h"

/* The caller's names are outside text. */
struct clean_name {
	char text[RDMATOP_MOST_SPAN_NAME_BYTES + 1];
};

struct clean_name span_clean_name(const char *name);

/* These are keys of the object that is open. */
void span_put_parameters(struct buffer *out, const struct span_row *row);

/* The sum's bytes, margins and rates. */
void span_put_traffic(struct buffer *out, const struct port_amounts *total,
		      const double rates_gbps[2]);

/* Write and empty *text. A closed pipe is an error to return, and no SIGPIPE. */
int library_flush(struct buffer *text, int fd);
