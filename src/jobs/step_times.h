/* The recent steps of one host, and whether they have grown longer. Times are the host's own. */
#pragma once

#include "util/vec.h"

#define MOST_SAMPLES 96

/* One step; or the mean of as many short ones as fill a second. */
struct step_sample {
	int64_t start_ns;
	float step_s, span_s;
};

struct pace {
	double step_s; /* of late, or 0 */
	double spread; /* how far those steps stray from it, as a share */

	double baseline_s; /* what they took before they grew longer; or 0 */
	int64_t since_ns;
	bool is_sure; /* that has lasted, and is beyond their noise */
};

/* Zero it to start. */
struct step_times {
	VEC(struct step_sample) samples;
	struct step_sample open;
	unsigned int open_steps;
	uint64_t steps;
	double best_s; /* over many samples; or 0 */
	int64_t near_best_ns;
	struct pace pace;
};

/* Returns 0 or -ENOMEM. */
int step_times_add(struct step_times *times, int64_t start_ns, int64_t end_ns);

double step_times_span_s(const struct step_times *times);

/* It may be used again. */
void step_times_free(struct step_times *times);
