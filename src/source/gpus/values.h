/* One read of one GPU, whoever made it, and how that becomes a part of a frame. */
#pragma once

#include "data/frame.h"
#include "data/gpu.h"

#define GPU_NO_VALUE UINT64_MAX
#define GPU_MOST_PIDS 512

struct gpu_values {
	char name[96];
	char problem[192]; /* why it cannot be read, in whole or in part; or empty */
	struct {
		uint32_t items[GPU_MOST_PIDS];
		size_t count;
	} pids;
	const char *fabric; /* a constant, as FACT_GPU_FABRIC has it; or NULL */
	unsigned int flags;
	uint64_t links; /* a bit for each that it has */
	int64_t time_ns, link_time_ns;
	bool links_are_untimed;
	uint64_t of[GPU_FIGURE_COUNT], of_link[GPU_MOST_LINKS][LINK_FIGURE_COUNT];
};

/* Begin a read. Only its name, its fabric, its flags and which links it has are kept. */
void gpu_values_forget(struct gpu_values *values, int64_t now_ns);

/* bits are those of enum throttle. */
void gpu_values_set_throttles(struct gpu_values *values, unsigned int bits);
void gpu_values_add_pid(struct gpu_values *values, uint64_t pid);

/* A GPU's descriptions. Zero it to start. */
struct shown_gpu {
	struct entity *place;	 /* what sysfs alone tells */
	struct entity *measured; /* that, and what the last read added; or NULL */
	VEC(uint32_t) pids;	 /* these two are what measured was made of */
	uint64_t links;
};

/* These return 0 or -ENOMEM. Call this first, and again when the topology has changed. */
int shown_gpu_place(struct shown_gpu *shown, const struct topology *topology, size_t index);

/* values is NULL to add only its place. They become readings only if they are new. */
int shown_gpu_add(struct shown_gpu *shown, const struct gpu_values *values, bool are_new,
		  bool stale, struct frame *frame);
void shown_gpu_free(struct shown_gpu *shown);
