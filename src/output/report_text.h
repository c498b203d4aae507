/* A command's report and a summary, as a table and as JSON. */
#pragma once

#include "reports/command_report.h"
#include "util/buffer.h"

struct report_style {
	bool as_json, color;
	bool all_counters; /* also those that count ordinary traffic */
	bool peers;
};

/* command ends with NULL. */
void report_write(const struct report *report, char *const *command,
		  const struct command_result *result, struct report_style style,
		  struct buffer *out);

/* One table of all the hosts, or a line of JSON for each. */
void summary_write(const struct summary *summary, struct report_style style, struct buffer *out);
