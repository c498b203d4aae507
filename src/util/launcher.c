#include "util/launcher.h"
#include "util/text.h"

#include <stdlib.h>

/*
 * The innermost launcher comes first. Torchrun under srun sets both RANK and SLURM_PROCID. MPICH's
 * ranks have their own PMI_RANK, and inherit the PMIX_RANK of the proxy that srun started.
 */
static const char *const ranks[] = {
	"RANK",	       "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
	"PALS_RANKID", "FLUX_TASK_RANK",       "SLURM_PROCID",	      NULL
};

static const char *const local_ranks[] = { "LOCAL_RANK",
					   "OMPI_COMM_WORLD_LOCAL_RANK",
					   "MV2_COMM_WORLD_LOCAL_RANK",
					   "MPI_LOCALRANKID",
					   "PALS_LOCAL_RANKID",
					   "FLUX_TASK_LOCAL_ID",
					   "SLURM_LOCALID",
					   NULL };

static const char *const jobs[] = { "SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID", "LSB_JOBID",
				    "FLUX_JOB_ID" };

static int64_t first_number(const char *const *names, launcher_lookup_fn *lookup,
			    const void *environment)
{
	for (; *names; names++) {
		const char *value = lookup(*names, environment);
		uint64_t number = 0;
		const char *end = value ? text_scan_u64(value, &number) : NULL;

		if (end && !*end && number <= INT32_MAX)
			return (int64_t)number;
	}
	return -1;
}

struct launch launcher_read(launcher_lookup_fn *lookup, const void *environment)
{
	struct launch launch = { .rank = first_number(ranks, lookup, environment),
				 .local_rank = first_number(local_ranks, lookup, environment) };

	array_each (name, jobs) {
		const char *value = *launch.job ? NULL : lookup(*name, environment);

		if (value)
			text_copy(launch.job, sizeof(launch.job), value);
	}
	return launch;
}

static const char *own_variable(const char *name, const void *unused)
{
	return getenv(name);
}

struct launch launcher_read_own(void)
{
	return launcher_read(own_variable, NULL);
}
