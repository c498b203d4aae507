/* The report of --diagnose. against is an earlier run's, or NULL. */
#pragma once

#include "reports/diagnosis.h"
#include "util/buffer.h"

void diagnosis_write_text(const struct diagnosis *diagnosis, const struct diagnosis *against,
			  bool color, struct buffer *out);
void diagnosis_write_json(const struct diagnosis *diagnosis, const struct diagnosis *against,
			  struct buffer *out);

/* In wording.c. What ails a job, its suspects and what to do, each ended by separator. */
void verdict_put(struct buffer *out, const struct finding *about_job, const char *separator);

/* For a job that has run and has no verdict. It claims only what could be seen. */
void job_put_what_was_seen(struct buffer *out, const struct job_summary *job);

/* As gpu[01-16]; or where that would be long, the first and a count. */
void diagnosis_put_hosts(struct buffer *out, const struct diagnosis *diagnosis,
			 const host_indexes *hosts);

/* What an episode was, without a full stop. With counts, it says how many findings it has. */
void episode_put_message(struct buffer *out, const struct diagnosis *diagnosis,
			 const struct episode *episode, bool counts);
const char *episode_hint(const struct episode *episode);

/* In unseen.c: append sentences on what could not be judged. Returns 0 or -ENOMEM. */
int diagnosis_list_unseen(const struct diagnosis *diagnosis, bool has_against, strings *unseen);
