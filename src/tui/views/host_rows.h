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

	/* A row may stand for a group of hosts. Its host is then the worst of them. */
	const struct host_row *members, *next_member;
	char group[HOST_NAME_SIZE];
};

void host_row_fill(struct host_row *row, const struct ui *ui, uint32_t host);

/* The hosts of a group, or else the row's own. */
#define each_host_row(member, row)                                                                 \
	for (const struct host_row *member = (row)->members ? (row)->members : (row); member;      \
	     member = (row)->members ? member->next_member : NULL)

/* Such as "1 fault, 255 ok", for so many hosts in each condition. */
void conditions_put(struct buffer *out, const size_t counts[CONDITION_OK + 1]);
