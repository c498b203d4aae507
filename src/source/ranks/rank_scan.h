/* The capture thread's side of reading the ranks, which a reader of their own does each second. */
#pragma once

#include "source/ports/inventory.h"

/* Set the first part, and zero the rest. */
struct rank_scan {
	struct pool *pool;
	char *sysfs; /* as --sysfs gives it, or NULL; it is taken over */

	struct rank_task *task; /* NULL until ranks are first wanted */
	int64_t read_due_ns, search_due_ns;
};

/* With each pass: add the ranks to the frame, if a new reading is ready. Returns 0 or -ENOMEM. */
int rank_scan_read(struct rank_scan *scan, const struct inventory *inventory,
		   const struct pass *pass, struct frame *frame);
void rank_scan_close(struct rank_scan *scan);
