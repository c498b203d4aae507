/* The rules about a port's cable: where it leads, its optic, and a switch's links. */
#pragma once

#include "health/health.h"

void cable_rules_review(struct health *health, struct rule_context *context);

/* The port has a new description. before is its last one, or NULL. */
void cable_rules_follow(struct rule_context *context, struct port_health *port,
			const struct entity *before);
