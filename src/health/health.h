/* One host's health: it gives each sample its findings and events. It has no clock of its own. */
#pragma once

#include "health/difference_rules.h"
#include "model/host_model.h"

/* Zero it to start. */
struct health {
	port_healths by_handle; /* NULL where no port has the handle */
	union {			/* those of the frame at hand, in its order */
		port_healths entities[KIND_COUNT];
		struct {
			port_healths ports, netdevs, gpus;
		};
	};
	struct subject host;
	port_healths sorted; /* room in which the roles are worked out */
	missing_ports missing;
	strings said; /* the problems among its facts that have had their event */
	struct comparison comparison;
	struct finding absence; /* without a severity while the host can be read */
	uint64_t reason;	/* a hash of why it cannot */
	int64_t reviewed_ns;
	uint32_t file; /* these are the last frame's */
	bool partial, doubtful, was_baseline;
	bool started, had_ports;
};

/* It may be used again. */
void health_free(struct health *health);

/* Likewise, and add the clearing of each finding to the sample's events. Returns 0 or -ENOMEM. */
int health_end(struct health *health, const struct frame *frame, const struct standards *by,
	       struct sample *sample);

/* Judge the sample that model_step has just made of this frame. Returns 0 or -ENOMEM. */
int health_step(struct health *health, const struct model *model, const struct frame *frame,
		const struct standards *by, struct sample *sample);
