/* What a rule has found, as a record. Its English is made from that, in health/messages.c. */
#pragma once

#include "data/entity.h"
#include "data/services.h"

#define FINDING_MOST_EVIDENCE 6

struct job_verdict;

struct finding {
	/* Its subject is an entity, a job, or with neither the host. */
	struct entity *entity;
	enum rule_id rule;
	enum severity severity;
	uint32_t counter; /* the entity's that is behind it, or NO_COUNTER */
	bool is_total; /* of a rise since an earlier recording; its evidence is that and the time */
	enum holder holder; /* of the host's QPs, for its hint */
	int64_t since_wall_ns, seen_wall_ns;
	bool is_older; /* it stood at the first look, so it may have begun long before since_wall_ns
			*/
	int64_t held_ns; /* since it was last seen, if it only stays so as not to flicker; or 0 */
	double evidence[FINDING_MOST_EVIDENCE]; /* as its rule names them; each may be UNKNOWN */
	char names[NAME_LIST_SIZE]; /* for its message alone, and shortened to fit: never parse it
				     */
	struct job_verdict *job;
	enum fact fact; /* the one that differs, or FACT_NONE */
};

/* Those about one subject, worst first: a part of a sample's. */
struct findings {
	const struct finding *items;
	size_t count;
};

const char *severity_name(enum severity severity);

/* What follows the time at which the finding was raised, wherever people read that. */
static inline const char *finding_or_earlier(const struct finding *finding)
{
	return finding->is_older ? " or earlier" : "";
}

/* Or NULL. */
const struct counter *finding_counter(const struct finding *finding);

/* A finding that is kept holds references to its subject. These are in jobs.c. */
void finding_hold(const struct finding *finding);
void finding_release(const struct finding *finding);
void finding_replace(struct finding *held, const struct finding *by);

/* The entity's label, "job" or "node". */
const char *finding_subject(const struct finding *finding);
