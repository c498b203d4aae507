/*
 * A kernel without the fix for CVE-2026-92512 frees a QP before it takes it off the list that we
 * read, and can crash if a read comes in between.
 */
#pragma once

#include "data/qp_snapshot.h"
#include "util/pool.h"

/* Finding out reads all the kernel's symbols, which is too slow for the capture thread. */
struct qp_race_check {
	struct task task;
	enum qp_risk result; /* these two are valid while the task is not busy */
	bool has_run;
};

/* NULL without memory. Freed through its task. */
struct qp_race_check *qp_race_check_new(void);
