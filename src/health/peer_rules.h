/* The rules that compare a port with the peer ports beside it. */
#pragma once

#include "health/port_health.h"

/* About once a second: compare each port with its like, over the last span_s. */
void peer_rules_review(struct rule_context *context, const port_healths *ports, double span_s);

/* What to compare with other hosts' rails: its recent Gb/s, or UNKNOWN if it is no such rail. */
double peer_rules_load(const struct port_health *port);
