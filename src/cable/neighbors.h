/* A source that adds the far end of each cable to another source's ports. */
#pragma once

#include "capture/source.h"
#include "data/filter.h"

/* It takes over *source and replaces it. name_map is a path or NULL. Returns 0 or -errno. */
int neighbors_open(struct source **source, const char *name_map, struct error *error);

/*
 * In umad_ports.c: a source of the ports that libibumad lists, with their states and no counters.
 * That is all that a simulated fabric shows of a host. Returns 0, or -ENXIO if there are none.
 */
int umad_ports_open(struct source **source, const struct filter *filter, struct error *error);
