/* The rules about a port's cable: where it leads, its optic, and a switch's links. */
#pragma once

#include "health/health.h"

void cable_rules_review(struct health *health, struct rule_context *context);
