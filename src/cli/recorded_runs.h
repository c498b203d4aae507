/* The reports of the commands whose runs a replay passes through. */
#pragma once

#include "cluster/cluster.h"
#include "output/report_text.h"

/* Zero it, and set the first part. */
struct recorded_runs {
	struct report_style style;
	struct cluster_config judged_by; /* without its report or anything else to fill in */
	unsigned int wants;

	VEC(struct recorded_run *) by_host; /* NULL where none is under way */
	struct buffer text; /* of each run that was seen from its start to its end */
	bool has_command;   /* whole or not */
};

void recorded_runs_add(struct recorded_runs *runs, const struct frame *frame,
		       const struct sample *sample);
void recorded_runs_free(struct recorded_runs *runs);
