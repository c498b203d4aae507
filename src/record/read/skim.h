/* What a quick pass over a recording's lines shows, without parsing them. */
#pragma once

#include "record/format/origin.h"
#include "util/moment.h"

#include <stdatomic.h>

/* Frames of one host, between which its wall clock was not stepped. */
struct stretch {
	struct period span;
	struct segment_origin origin;
	uint64_t offset;    /* where it begins in its file */
	int64_t setback_ns; /* see setbacks.c */
};

typedef VEC(struct stretch) stretches;

struct skim {
	struct period span;	      /* NO_TIME without a frame */
	stretches *stretches;	      /* optional; left empty with many hosts */
	struct segment_origin origin; /* From the last host line. */
	int64_t lead_in_ns;	      /* Where the last lead-in ends. The span begins no earlier. */
	int64_t last_wall_ns, boot_wall_ns;
	unsigned int headers;
	bool steps_back, has_many_hosts;
};

#define SKIM_START ((struct skim){ NO_TIME })

/* Add a file, which may be NULL, and close it. stop may be NULL. */
void skim_add(struct skim *skim, gzFile file, const atomic_bool *stop);
