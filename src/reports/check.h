/* What --check makes of a run: what was bad enough at any time during it, and what was not seen. */
#pragma once

#include "cluster/observer.h"

#include <stdio.h>

/* Of each kind, so that no number of warnings can crowd out a fault. */
#define CHECK_MOST_LINES 64

struct check_lines {
	struct {
		uint64_t key;
		int64_t since_wall_ns; /* of the host, the entity and the finding's id */
		char text[HOST_NAME_SIZE + sizeof(struct sentence) + 256];
	} items[CHECK_MOST_LINES];
	size_t count;
	bool has_more;
};

/* Zero it, and set the first part. */
struct check {
	enum severity threshold; /* SEVERITY_NONE for no check */
	bool name_hosts, tells_times;

	struct observer observer;
	uint64_t samples;     /* with an interval */
	size_t absences;      /* hosts that could not be read, at any time */
	VEC(bool) was_absent; /* by host */
	struct check_lines faults, warnings, unknowns;
};

struct observer *check_observer(struct check *check);
/* The run cannot begin for lack of its ports. That is a finding if ports were expected. */
void check_without_ports(struct check *check, struct expectations expect,
			 const struct policy *policy);

void check_free(struct check *check);

static inline bool check_has_failed(const struct check *check)
{
	return check->faults.count || check->warnings.count;
}

/* The failures, worst first, and then the unknowns. */
void check_print(const struct check *check, FILE *out);
