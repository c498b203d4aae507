#include "cli/recorded_runs.h"

/* It has a stage of its own, as it had live, so no rise or finding of an earlier run counts. */
struct recorded_run {
	struct report report;
	struct cluster *cluster;
};

static void drop(struct recorded_run **run)
{
	if (!*run)
		return;
	cluster_free((*run)->cluster);
	report_free(&(*run)->report);
	free(*run);
	*run = NULL;
}

static struct recorded_run *begin(struct cluster_config config, const struct command *command)
{
	struct recorded_run *run = allocated(calloc(1, sizeof(*run)));

	run->report.launch = command->launch;
	run->cluster = allocated(cluster_new(&config));
	cluster_observe(run->cluster, report_observer(&run->report));
	return run;
}

static int add_frame(struct recorded_run *run, const struct frame *frame, unsigned int wants)
{
	const struct sample *sample;
	struct frame own = *frame;

	own.host.index = 0;
	own.host.remote = false;
	own.saved = NULL;
	return cluster_add(run->cluster, &own, wants | WANT_COUNTERS, &sample);
}

void recorded_runs_add(struct recorded_runs *runs, const struct frame *frame,
		       const struct sample *sample)
{
	const struct command *command = frame->command;
	struct recorded_run **run;

	runs->has_command |= command != NULL;
	if (!runs->has_command)
		return;
	run = vec_at(&runs->by_host, frame->host.index);
	if (frame->is_lead_in || sample->baseline)
		drop(run);
	if (command && !command->has_ended && !frame->is_lead_in && sample->baseline)
		*run = begin(runs->judged_by, command);
	if (!*run)
		return;
	runs->text.failed |= add_frame(*run, frame, runs->wants) != 0;
	if (command && command->has_ended) {
		report_write(&(*run)->report, command->words, &command->result, runs->style,
			     &runs->text);
		drop(run);
	}
}

void recorded_runs_free(struct recorded_runs *runs)
{
	vec_each (run, &runs->by_host)
		drop(run);
	vec_free(&runs->by_host);
	buffer_free(&runs->text);
}
