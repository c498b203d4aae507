/* What NVML says of a GPU's faults: its memory, its Xid events and its place in the NVLink fabric.
 */
#pragma once

#include "source/gpus/values.h"

/* Zero it to start. */
struct nvidia_faults {
	void *events; /* NVML's set, which must be freed before NVML is closed; or NULL */
	bool is_registered;
	int64_t due_ns;
	uint64_t of[GPU_FIGURE_COUNT]; /* the figures that are kept between reads */
};

/* After a handle has been taken. Only the Xids from now on are told. */
void nvidia_faults_begin(struct nvidia_faults *faults, void *gpu);

/* Ask what is due, or everything. Returns a status for which nv_is_fatal holds, or 0. */
int nvidia_faults_ask(struct nvidia_faults *faults, void *gpu, bool everything,
		      struct gpu_values *values);

/* Count the Xids that have come, without waiting. A lost GPU's last ones are still there. */
void nvidia_faults_take_xids(struct nvidia_faults *faults, struct gpu_values *values);
