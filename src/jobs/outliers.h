/* Ports whose error totals since boot stand out among all the rails. They do not say when. */
#pragma once

#include "jobs/job_hosts.h"

#define MOST_OUTLIERS 8

struct outlier {
	uint32_t host;
	struct finding finding; /* held; of RULE_ERROR_TOTAL */
};

typedef VEC(struct outlier) outliers; /* the more telling kinds first */

/* Returns 0 or -ENOMEM. Free the list either way. */
int outliers_find(const struct job_hosts *hosts, outliers *found);
void outliers_free(outliers *found);
