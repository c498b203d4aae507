/* --replay with --hosts: each host cuts an excerpt, which is kept here in a temporary file. */
#pragma once

#include "cli/options.h"
#include "record/read/catalog.h"

/* Add a recording for each host to an empty catalog. Returns 0, or -errno if none gave any. */
int fetch_recordings(struct catalog *catalog, const struct options *options, struct error *error);
