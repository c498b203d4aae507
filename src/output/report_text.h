/* A command's report as a table, and as JSON. command ends with NULL. */
#pragma once

#include "reports/command_report.h"
#include "util/buffer.h"

void report_write_table(const struct report *report, char *const *command,
			const struct command_result *result, bool color, struct buffer *out);
void report_write_json(const struct report *report, char *const *command,
		       const struct command_result *result, struct buffer *out);
