/* The frames of all the recordings in a catalog, in the order of time. Hosts go by their names. */
#pragma once

#include "data/filter.h"
#include "record/read/catalog.h"
#include "reports/coverage.h"

struct merge;

/* All is borrowed. Frames before the period are a lead-in. follows allows merge_read_on. */
struct merge *merge_new(const struct catalog *catalog, const struct filter *filter,
			struct period period, bool follows);
void merge_free(struct merge *merge);

/*
 * Point *frame at the next one, which is the caller's to change until the next call. Returns 0;
 * -EAGAIN, with the pipe to wait for in *fd; or what merge_end does.
 */
int merge_read(struct merge *merge, struct frame **frame, int *fd, struct error *error);

/* Stop reading. Returns -ENODATA, or the first thing that was wrong with what was read. */
int merge_end(struct merge *merge, struct error *error);

/* After the end: take up what has been added to the catalog's folders since. */
void merge_read_on(struct merge *merge);

/* Begin again, with each recording at its last entry point before the position. */
void merge_enter(struct merge *merge, int64_t position_ns);

/* True if merge_enter would pass over some frames, and go back over none. */
bool merge_can_skip_to(const struct merge *merge, int64_t position_ns);

int64_t merge_position_of(const struct merge *merge, int64_t wall_ns);

/* True once no more hosts are to be expected. */
bool merge_knows_all_hosts(const struct merge *merge);

double merge_progress(const struct merge *merge);

/* Name the hosts, each folder that gave no frame at all, and a namesake that was left out. */
void merge_name_hosts(const struct merge *merge, struct coverage *coverage);

/* What the user should know of the frames that were left out; or "". */
const char *merge_warning(const struct merge *merge);
