/* The rules on what lies behind a port: its PCIe links, its heat and its bond. */
#pragma once

#include "health/port_health.h"

/* About once a second: raise the conditions that hold. */
void adapter_rules_review(struct rule_context *context, struct port_health *port);
