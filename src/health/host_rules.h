/* The rules about a host as a whole: which of its ports are missing. */
#pragma once

#include "health/health.h"

/* A node that makes and removes devices under new names must not fill the memory. */
#define MOST_MISSING 64

/* Note a port that has gone while it was active. */
void host_rules_miss(struct health *health, struct rule_context *context, struct entity *entity,
		     bool was_rail);

/* Before the roles are assigned: forget those that have come back. */
void host_rules_find_missing(struct health *health, const struct rule_context *context);

/* After they have been: raise the conditions that hold. */
void host_rules_review(struct health *health, struct rule_context *context);
