/*
 * --job: the hosts of some of its runs become those of --hosts, and in a replay the times of those
 * runs stand in for the times that were not given.
 */
#include "cli/options.h"
#include "remote/slurm.h"
#include "util/clock.h"

#define MOST_NAMED_RUNS 4

/* Which runs are read. */
struct selection {
	enum { SELECT_RUNNING, SELECT_LATEST, SELECT_IN_PERIOD } by;
	struct period period;
};

static bool is_selected(const struct slurm_run *run, const struct selection *selection)
{
	if (selection->by == SELECT_IN_PERIOD)
		return run->period.from_ns <= selection->period.to_ns &&
		       run->period.to_ns >= selection->period.from_ns;
	return selection->by == SELECT_RUNNING ? run->is_running : run->is_latest;
}

/* Returns how many runs are selected, and sets *span to the time from the first to the last. */
static size_t measure(const struct slurm_job *job, const struct selection *selection,
		      struct period *span)
{
	size_t count = 0;

	*span = (struct period){ NEVER, 0 };
	vec_each (run, &job->runs) {
		if (!is_selected(run, selection))
			continue;
		*span = (struct period){ MIN(span->from_ns, run->period.from_ns),
					 MAX(span->to_ns, run->period.to_ns) };
		count++;
	}
	return count;
}

static struct period until_now(struct period period)
{
	return (struct period){ period.from_ns,
				period.to_ns == NEVER ? clock_wall_ns() : period.to_ns };
}

/* Select the runs of a replay, and fill in its times. Returns true if the job fills the period. */
static bool select_period(struct options *options, const struct slurm_job *job,
			  struct selection *selection)
{
	struct selection asked = { SELECT_IN_PERIOD, ALL_TIME };
	struct error message = { "" };
	struct period ran;

	*selection = (struct selection){ SELECT_LATEST };
	measure(job, &asked, &ran);
	if (!ran.from_ns)
		return false;
	if (plan_has_period(&options->plan)) {
		if (period_find(&asked.period, &options->plan.from, &options->plan.to,
				until_now(ran), &message))
			return false;
		if (options->plan.from.kind)
			options->plan.from =
				moment_at(asked.period.from_ns, options->plan.from.text);
		if (options->plan.to.kind)
			options->plan.to = moment_at(asked.period.to_ns, options->plan.to.text);
		/* Between two runs there is nothing that the job's times could stand in for. */
		if (!measure(job, &asked, &ran))
			return false;
		*selection = asked;
	}
	measure(job, selection, &ran);
	if (!options->plan.from.kind)
		options->plan.from = moment_at(ran.from_ns, "the job's start");
	if (!options->plan.to.kind && ran.to_ns != NEVER)
		options->plan.to = moment_at(ran.to_ns, "the job's end");
	else if (!options->plan.to.kind)
		options->plan.to.is_now = true;
	return !period_find(&asked.period, &options->plan.from, &options->plan.to, until_now(ran),
			    &message) &&
	       !*message.text;
}

static int add_hosts(struct options *options, const struct slurm_run *run, struct error *error)
{
	struct error why;
	int err = hostlist_add(&options->plan.hosts, &options->plan.host_notes, run->hosts, &why);

	if (err)
		return error_set(error, err, "the hosts of job %s: %s", run->part, why.text);
	while (route_names_job(&options->plan.route) &&
	       options->plan.route.jobs.count < options->plan.hosts.count)
		strings_add(&options->plan.route.jobs,
			    strchr(run->part, '+') ? run->part : run->allocation);
	return 0;
}

static void add_unseen(struct options *options, const char *job, const char *rest)
{
	struct error sentence;

	error_set(&sentence, 0, "job %s %s", job, rest);
	strings_add(&options->plan.unseen, sentence.text);
}

static struct error describe(const struct slurm_run *run)
{
	struct error text;

	error_set(&text, 0, "on %.100s from %s to %s (%s)", run->hosts,
		  units_local_time(run->period.from_ns).text,
		  run->is_running ? "now" : units_local_time(run->period.to_ns).text, run->state);
	return text;
}

/* Name the runs of requeued parts that are not read, the latest first. */
static void name_other_runs(struct options *options, const struct slurm_job *job,
			    const struct selection *selection)
{
	const struct slurm_run *runs = job->runs.items;
	size_t others = 0;

	for (size_t i = job->runs.count; i--;) {
		bool is_only_run = runs[i].is_latest && (!i || runs[i - 1].is_latest);

		if (!is_only_run && !is_selected(&runs[i], selection) && others++ < MOST_NAMED_RUNS)
			options_warn(options,
				     "job %s also ran %s; to read that run, give its times "
				     "to %s--from and --to",
				     runs[i].part, describe(&runs[i]).text,
				     plan_replays(&options->plan) ? "" : "--replay with ");
	}
	if (others > MOST_NAMED_RUNS)
		options_warn(options,
			     "%zu more of its runs are not read: sacct --duplicates lists them",
			     others - MOST_NAMED_RUNS);
}

/* Without accounting, Slurm knows only the present run of each part, and not for long. */
static void name_forgotten_runs(struct options *options, const struct slurm_job *job, bool is_live,
				bool fills_period)
{
	static const char requeued[] = "was requeued, and sacct does not tell where it ran before";
	const char *id = options->given[OPTION_JOB];

	if (!is_live && !job->has_accounting && job->is_array)
		add_unseen(options, id,
			   "is an array, and sacct does not tell which of its tasks "
			   "squeue has forgotten");
	else if (job->has_unknown_runs && !is_live && !fills_period)
		add_unseen(options, id, requeued);
	else if (job->has_unknown_runs)
		options_warn(options, "job %s %s", id, requeued);
}

/* An array whose next task is pending still has the hosts of the tasks that have just ended. */
static bool is_only_pending(const struct slurm_job *job)
{
	vec_each (run, &job->runs)
		if (run->is_from_squeue)
			return false;
	return job->is_pending;
}

static int refuse_pending(const char *id, const struct slurm_job *job, struct error *error)
{
	if (job->runs.count)
		return error_set(error, -ENOENT,
				 "job %s is pending, and has no hosts now. Before, it ran %s: "
				 "--replay reads what those hosts recorded",
				 id, describe(&job->runs.items[job->runs.count - 1]).text);
	return error_set(
		error, -ENOENT, "job %s is pending, and has no hosts %s", id,
		job->has_unknown_runs
			? "now. It was requeued, and sacct does not tell where it ran before"
			: "yet");
}

static int take_runs(struct options *options, const struct slurm_job *job, struct error *error)
{
	const char *id = options->given[OPTION_JOB];
	struct selection selection = { SELECT_RUNNING };
	struct period span;
	bool fills_period = measure(job, &selection, &span), lacks_hosts = false;
	/* A server has both the present and the past, so a job that has ended is read as it ran. */
	bool is_live = options->plan.prometheus ? fills_period && !plan_has_period(&options->plan)
						: !options->plan.replays.count;
	int err = 0;

	if (!job->runs.count || (is_live && !fills_period && is_only_pending(job)))
		return refuse_pending(id, job, error);
	if (!is_live) {
		fills_period = select_period(options, job, &selection);
	} else if (!fills_period) {
		selection.by = SELECT_LATEST;
		options_warn(options,
			     "job %s no longer runs, so its hosts are shown as they are now", id);
	}
	vec_each (run, &job->runs) {
		if (err || !is_selected(run, &selection))
			continue;
		err = add_hosts(options, run, error);
		lacks_hosts |= run->lacks_hosts;
	}
	/* The tasks of an array are jobs of their own, and so are two runs. */
	if (fills_period && measure(job, &selection, &span) == 1)
		options->plan.running_job = id;
	if (lacks_hosts)
		add_unseen(options, id,
			   "has other hosts, which are unknown: squeue leaves out those that a "
			   "completing job has released, and sacct does not tell");
	name_other_runs(options, job, &selection);
	name_forgotten_runs(options, job, is_live, fills_period);
	return err;
}

int options_find_job(struct options *options, struct error *error)
{
	const char *id = options->given[OPTION_JOB];
	struct slurm_job job = { .is_pending = false };
	int err;

	if (!id)
		return 0;
	err = slurm_find_job(&job, id, plan_replays(&options->plan), error);
	if (!err)
		err = take_runs(options, &job, error);
	slurm_job_free(&job);
	return err;
}
