/* --replay, --from and --to: the recordings, and the part of them that is asked for. */
#pragma once

#include "cli/options.h"
#include "record/read/catalog.h"

struct recording_input {
	struct catalog catalog;
	struct period period; /* zero for all of it */
	struct error missing; /* says which part of the period no recording has; or empty */
	int64_t fetch_ns;     /* how long the hosts took to cut their excerpts */
};

/*  Returns 0 or -errno; free the catalog. */
int recording_input_open(struct recording_input *input, const struct options *options,
			 struct error *error);
