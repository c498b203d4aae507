/* The rules for GPUs. */
#pragma once

#include "health/port_health.h"

/* After every frame, and about once a second. */
void gpu_rules_judge(struct rule_context *context, struct port_health *gpu);
void gpu_rules_review(struct rule_context *context, struct port_health *gpu);

/* About once a second, once the ports have their roles: the GPUs beside each other and the rails.
 */
void gpu_rules_compare(struct rule_context *context, struct subject *host, const port_healths *gpus,
		       const port_healths *ports);
