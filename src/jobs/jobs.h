/* The review that looks at all hosts together: which jobs there are, and what ails each. */
#pragma once

#include "data/jobs.h"
#include "health/rules.h"
#include "jobs/job_hosts.h"

/* Zero it, and set the first part. */
struct jobs {
	bool is_asked_about; /* as with --diagnose */
	bool are_asked_for;  /* the verdicts are, as with --bursts */
	struct policy policy;

	VEC(struct job_host) hosts;
	switch_samples switches;
	VEC(double) room;
	uint64_t serial;
};

/*
 * With jobs->switches and jobs->hosts filled in, of which it reorders the hosts: replace
 * *summaries, and give each workload its job. Returns 0 or -ENOMEM.
 */
int jobs_review(struct jobs *jobs, int64_t position_ns, job_summaries *summaries);
void jobs_free(struct jobs *jobs);
