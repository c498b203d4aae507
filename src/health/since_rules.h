/* --since: the rules on what has changed since a host's last sample in an earlier recording. */
#pragma once

#include "health/health.h"

/* About once a second, before the other reviews. */
void since_rules_review(struct health *health, struct rule_context *context);
