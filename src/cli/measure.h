/* The consumer for `rdmatop -- COMMAND`, in the worker: it samples, and writes the report. */
#pragma once

#include "cli/session.h"
#include "cli/worker.h"

/* Start the session, and measure between the parent's messages. Returns 0 or -errno. */
int measure_run(struct session *session, const struct worker *worker, struct error *error);
