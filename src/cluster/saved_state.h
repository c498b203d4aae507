/* Saving and restoring what the rules have learnt of one host. */
#pragma once

#include "health/health.h"
#include "jobs/workload.h"

/* After the host's latest sample. A lack of room shows in to->failed. */
void saved_state_write(struct saved_state *to, const struct health *health,
		       const struct workload *workload, const struct sample *sample);

/* With the host's first frame, once its ports are known. Each alarm is raised with its old time. */
void saved_state_restore_health(const struct saved_state *from, struct health *health,
				struct rule_context *context);

/* After workload_add of that frame's sample. Returns 0 or -ENOMEM. */
int saved_state_restore_workload(const struct saved_state *from, struct workload *workload,
				 const struct sample *sample);
