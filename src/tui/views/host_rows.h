/* What the Hosts view knows of each host. */
#pragma once

#include "output/columns/host.h"
#include "tui/ui.h"

/* Worse conditions sort first. */
enum condition {
	CONDITION_FAULT,
	CONDITION_ABSENT,
	CONDITION_SUSPECT,
	CONDITION_WARNING,
	CONDITION_UNKNOWN,
	CONDITION_RECOVERED,
	CONDITION_WAITING,
	CONDITION_HELD_UP, /* its job is in trouble, and nothing points at it */
	CONDITION_OK
};

struct condition_def {
	const char *name;
	enum severity severity;
};

extern const struct condition_def conditions[CONDITION_OK + 1];

struct host_row {
	struct host_line line; /* first, so that the shared columns can read it */
	const struct host_state *host;
	const struct job_verdict *verdict; /* on its job, above an info; or NULL */
	enum condition condition;
};

void host_row_fill(struct host_row *row, const struct ui *ui, uint32_t host);
