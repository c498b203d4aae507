/*
 * Which clues explain a job's symptom, and whom they accuse. A wrong accusation is worse than none.
 */
#pragma once

#include "jobs/clues.h"

/*
 * Leave only the clues that explain the symptom, strongest first, and set each slow rail's weight.
 */
void attribution_match(const struct reviewed_job *job, struct symptom *symptom, clues *list);

/* Of matched clues: true if one shows that something broke, as an idle GPU does not. */
bool attribution_has_cause(const clues *matches);

/*
 * Likewise: true if one says more than that a rank is unlike the rest, as any that saves a file is.
 */
bool attribution_has_weight(const clues *matches);

/* Of matched clues: add the suspects to the verdict, if there are few enough. 0 or -ENOMEM. */
int attribution_accuse(const struct reviewed_job *job, const clues *matches,
		       struct job_verdict *verdict);

/* In suspects.c: add the clue's host, with its port or GPU unless is_whole_host. 0 or -ENOMEM. */
int suspect_add(struct job_verdict *verdict, const struct clue *clue, bool is_whole_host,
		bool drains);

/* In switch_suspects.c: add the switch that these strongest clues share, if any. 0 or -ENOMEM. */
int switch_accuse_by_clues(const struct clue *tied, size_t count, struct job_verdict *verdict);

/* Likewise, for slow rails without a suspect: add a fabric's bad links, or the rails' one switch.
 */
int switch_accuse_for_rails(const struct reviewed_job *job, const struct finding *verdict,
			    bool hosts_are_clean);

/* Likewise: add the switch port that has counted this clue's errors. */
int switch_accuse_far_end(const struct clue *clue, struct job_verdict *verdict);
