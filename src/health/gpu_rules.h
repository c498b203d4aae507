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

/* In gpu_faults.c: after a read of the GPU; about once a second; and then for --expect-gpus. */
void gpu_faults_judge(struct rule_context *context, struct port_health *gpu,
		      const struct gpu_figures *figures);
void gpu_faults_review(struct rule_context *context, struct port_health *gpu,
		       const struct gpu_figures *figures);
void gpu_faults_count(struct rule_context *context, struct subject *host, const port_healths *gpus);

/* In gpu_places.c, once the ports have their roles: find each GPU's nearest rails. */
void gpu_places_review(struct rule_context *context, const port_healths *gpus,
		       const port_healths *ports);
