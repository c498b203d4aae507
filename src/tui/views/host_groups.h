/* The Hosts view's groups: one row for all the hosts of a job or a switch, or with like names. */
#pragma once

#include "tui/views/host_rows.h"

/*
 * Link the hosts into groups, in the order in which those first appear. groups has room for one a
 * host. Returns how many there are.
 */
size_t host_groups_gather(const struct ui *ui, struct host_row *hosts, size_t count,
			  struct host_row *groups);

/* The key of a group's row. */
uint64_t host_group_key(const char *name);

/* From a group's hosts back to the list of groups, with that one selected. */
void hosts_leave_group(struct ui *ui);
