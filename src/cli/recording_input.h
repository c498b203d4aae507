/* The recordings that a run reads: those that it replays, and those that it is compared with. */
#pragma once

#include "cli/plan.h"
#include "record/read/catalog.h"
#include "reports/diagnosis.h"

struct recording_input {
	struct catalog catalog;
	struct period period; /* zero for all of it */
	struct error missing; /* says which folders and which part of the period gave nothing; or
				 empty */
	struct error refusal; /* for a viewer: says why the period cannot be found; or empty */
	int64_t fetch_ns;     /* how long the hosts took to cut their excerpts */
};

/* Returns 0 or -errno; free the catalog. */
int recording_input_open(struct recording_input *input, const struct plan *plan,
			 struct error *error);

/*
 * In fetch.c: each host cuts an excerpt, which is kept here in a temporary file and added to an
 * empty catalog. Returns 0, or -errno if no host gave any.
 */
int fetch_recordings(struct catalog *catalog, const struct plan *plan, struct error *error);

/* In earlier.c: the end of --since's, with its counters; and the diagnosis of --against's. */
int earlier_read_since(const struct plan *plan, struct cluster_state *since, struct error *error);
int earlier_read_against(const struct plan *plan, struct diagnosis *against, struct error *error);
