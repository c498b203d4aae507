/* The ways to carry out a plan. Unless it says otherwise, each returns 0 or -errno. */
#pragma once

#include "cli/session.h"
#include "cli/worker.h"

/* Without a screen or a COMMAND: start the session, and print and serve until it ends. */
int batch_run(struct session *session, struct error *error);

/* For a COMMAND, in the worker: start the session, and measure between the parent's messages. */
int measure_run(struct session *session, const struct worker *worker, struct error *error);

/* In the parent: wait for the worker's baseline, run the COMMAND, and return the exit status. */
int command_run(char *const *command, struct worker *worker);

/* Become the COMMAND, with no measuring. Returns the exit status if it cannot start. */
int command_become(char *const *command);
