/* Differences become findings here: once they have lasted, and one for each subject and id. */
#pragma once

#include "health/differences.h"
#include "health/port_health.h"

struct noticed_difference {
	uint64_t serial; /* its entity's, or 0 for the host */
	enum fact fact;
	int64_t settles_ns; /* the position from which it is told */
	bool stands;	    /* in the review at hand */
};

/* A difference on its way to being told. */
struct told_difference {
	struct subject *subject;
	const struct difference *difference;
	enum rule_id rule;
	enum severity severity; /* under the site's policy */
};

/* What a host remembers between reviews. Zero it to start. */
struct comparison {
	VEC(struct noticed_difference) noticed;
	double first_rails, first_gbps;
	bool links_have_changed, has_compared;

	/* Room that is kept. */
	struct usual alone; /* for a host that is the only one */
	differences found;
	VEC(struct told_difference) told;
};

/* About once a second, after the other rules, and once the sample has its roles. */
void difference_rules_review(struct health *health, struct rule_context *context);
void comparison_free(struct comparison *comparison);
