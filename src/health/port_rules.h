/* The rules that look at one port alone. */
#pragma once

#include "health/port_health.h"

/* After every frame: judge the counters that were read, and the link. */
void port_rules_judge(struct rule_context *context, struct port_health *port);

/* About once a second: raise the conditions that hold. */
void port_rules_review(struct rule_context *context, struct port_health *port);
