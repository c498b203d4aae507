/* Asks a server for its fleet. */
#pragma once

#include "prometheus/fleet.h"

/*
 * Find the targets that have series in this period, and those that should have. Returns as
 * prom_server_ask does, or -EOVERFLOW for too many hosts.
 */
int prom_fleet_search(struct prom_fleet *fleet, struct period period, struct error *error);

/* The middle one of the steps between these times, the shorter if in doubt; or 0. */
int64_t prom_usual_step_ns(const int64_t *times_ns, size_t count);
