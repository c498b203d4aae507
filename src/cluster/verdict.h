/* What --check makes of a run: what was bad enough at any time during it, and what was not seen. */
#pragma once

#include "data/sample.h"

#include <stdio.h>

/* Of each kind, so that no number of warnings can crowd out a fault. */
#define VERDICT_MOST_LINES 64

struct verdict_lines {
	struct {
		uint64_t key; /* of the host, the entity and the finding's id */
		char text[768];
	} items[VERDICT_MOST_LINES];
	size_t count;
	bool has_more;
};

/* Zero it, and set the first part. */
struct verdict {
	enum severity threshold; /* SEVERITY_NONE for no check */
	bool name_hosts, tells_times;

	uint64_t samples;  /* with an interval */
	uint64_t absences; /* hosts that could not be read, at any time */
	struct verdict_lines faults, warnings, unknowns;
};

void verdict_note(struct verdict *verdict, const struct sample *sample);
void verdict_note_finding(struct verdict *verdict, const struct host *host,
			  const struct finding *finding);

static inline bool verdict_has_failed(const struct verdict *verdict)
{
	return verdict->faults.count || verdict->warnings.count;
}

/* The failures, worst first, and then the unknowns. */
void verdict_print(const struct verdict *verdict, FILE *out);
