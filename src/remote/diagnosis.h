/* Why a host cannot be read, from what ssh wrote to stderr and how it ended. */
#pragma once

#include "core/base.h"

/* Zero it for each attempt. */
struct diagnosis {
	char line[200]; /* the one being read */
	size_t length;
	char said[200]; /* the most telling one so far */
	bool from_rdmatop;
	bool had_recording; /* on stdout; the caller sets it */
};

void diagnosis_hear(struct diagnosis *diagnosis, const char *bytes, size_t length);

/* status is ssh's, or -1 if it was killed. */
void diagnosis_explain(struct diagnosis *diagnosis, int status, struct error *reason);
