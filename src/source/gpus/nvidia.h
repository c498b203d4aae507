/* Reading one NVIDIA GPU, while NVML is open. */
#pragma once

#include "source/gpus/nvidia_faults.h"
#include "source/gpus/nvlinks.h"

/* Zero it to start, and again when NVML has been closed. */
struct nvidia_gpu {
	void *handle;
	int64_t retry_ns;	  /* for a handle that was refused or lost */
	int64_t failing_since_ns; /* or 0 */
	int failure;		  /* the worst status in the read at hand */
	bool has_answered, has_mig;
	bool is_known; /* its name, MIG and GPM have been asked for without an error */
	struct nvlinks links;
	struct nvidia_faults faults;
	void *samples[2]; /* GPM's last and next; they must be freed before NVML is closed */
	int64_t sampled_ns;
	uint64_t pcie[2], tensor_percent;
};

/* A brief read makes no call that waits. */
void nvidia_read(struct nvidia_gpu *gpu, const char *root, const char *address, bool is_brief,
		 struct gpu_values *values);

/* Append the addresses of the GPUs that NVML knows. Returns 0 or -ENOMEM. */
int nvidia_list(strings *addresses);

/* From NVML's reasons for a low clock to bits of enum throttle. */
unsigned int nvidia_throttles_of(uint64_t reasons);
