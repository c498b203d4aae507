#include "cli/recording_output.h"
#include "cli/signals.h"

/* Frames closer together than this are recorded in batches. */
#define BATCH_NS (250 * NS_PER_MS)

static void warn(const char *text)
{
	fprintf(stderr, "rdmatop: warning: %s\n", text);
}

static bool names_gzip(const char *path)
{
	const char *extension = strrchr(path, '.');

	return extension && !strcmp(extension, ".gz");
}

int recording_output_open(struct recording_output *output, const struct plan *plan,
			  struct recorder_config config, struct error *error)
{
	struct destination_config file = { .path = plan->record,
					   .mode = DESTINATION_NEW,
					   .must_run = plan->command };
	struct folder_config folder = { plan->record, plan->keep,
					plan->interval_ns ? plan->interval_ns : NS_PER_S, warn };
	struct command command = { plan->command, plan->launch };
	int err = plan->records_to_folder ? folder_open(&output->folder, &folder, error)
					  : destination_open(&output->file, &file, error);

	if (err)
		return err;
	config.fd = output->folder ? -1 : output->file.fd;
	config.folder = output->folder;
	config.compresses = names_gzip(plan->record);
	config.with_bursts = !config.replays && plan->judges_jobs;
	config.keep = plan->keep;
	config.name = output->folder ? plan->record : buffer_string(&output->file.name);
	config.header = (struct recording_header){ plan->expect, plan->hosts.count };
	config.command = plan->command ? &command : NULL;
	config.batches = config.replays || plan->interval_ns < BATCH_NS || plan->hosts.count > 1 ||
			 plan_watches_fabric(plan);
	/* A server gives the present in one batch for each scrape, and the next is long in coming.
	 */
	config.batches &= !plan->prometheus || plan_has_period(plan);
	config.give_up = signals_stop_overdue;
	config.warn = warn;
	return error_system(error, recorder_open(&output->recorder, &config), "cannot record");
}

int recording_output_close(struct recording_output *output, struct error *error)
{
	int err = recorder_close(output->recorder, error), late;

	if (err == -EBUSY)
		return err;
	if (output->folder) {
		late = error_system(err ? NULL : error, folder_close(output->folder),
				    "cannot end the last segment");
	} else {
		if (output->recorder && output->is_kept)
			destination_commit(&output->file, NULL);
		late = destination_close(&output->file, err ? NULL : error);
	}
	return err ? err : late;
}
