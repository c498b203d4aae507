/* The consumer that writes samples as text. */
#pragma once

#include "cli/session.h"
#include "cli/verdict.h"

/* What the printing needs of each sample, as a set of enum want. */
unsigned int print_wants(const struct options *options);

/* Start the session and print until it ends or a stop is requested. Returns 0 or -errno. */
int print_run(struct session *session, struct verdict *verdict, struct error *error);
