/* Opening and closing NVML, as a task: either can take seconds, or never return. */
#pragma once

#include "util/pool.h"
#include "util/vec.h"

struct nvml_session {
	struct task task;

	/* What the next run does, in this order. */
	VEC(void *) samples, event_sets; /* to free */
	bool closes, opens, lists;

	bool is_open;
	struct error why; /* it is not, after a run that opens */
	bool has_failed;  /* and not because it is missing or kept from us */
	strings addresses;
};

/* NULL without memory. */
struct nvml_session *nvml_session_new(void);
