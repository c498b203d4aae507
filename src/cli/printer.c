#include "cli/printer.h"
#include "util/text.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* While samples are waiting, text is gathered up to this size before it is written. */
#define BATCH_BYTES 32768

/* A snapshot's file is replaced no oftener than this, whatever the interval and the hosts. */
#define SNAPSHOT_NS (50 * NS_PER_MS)
#define MANY_HOSTS_SNAPSHOT_NS NS_PER_S

int printer_open(struct printer *printer, const struct session *session, int default_fd,
		 struct error *error)
{
	const struct plan *plan = session->plan;

	struct destination_config config = {
		.path = plan->output,
		.default_fd = default_fd,
		.mode = plan->format->snapshot ? DESTINATION_SNAPSHOT : DESTINATION_REPLACE,
		.host_files = &plan->host_notes.files,
		.command = plan->command,
		.recording_fd = session_recording_fd(session),
		.must_run = plan->command,
	};
	struct winsize size;
	int err;

	*printer = (struct printer){ .cluster = session->cluster,
				     .sorts_hosts = plan_sorts_hosts(plan) };
	if (plan->output && strcmp(plan->output, "-") != 0 &&
	    catalog_has_path(&session->input.catalog, plan->output))
		return error_set(error, -EEXIST, "%s is the recording itself: choose another name",
				 plan->output);
	err = destination_open(&printer->destination, &config, error);
	if (err)
		return err;
	printer->writer = (struct writer){ .format = plan->format,
					   .options = plan->format_options,
					   .coverage = &session->coverage };
	printer->writer.options.color = plan_has_color(plan, isatty(printer->destination.fd));
	if (!ioctl(printer->destination.fd, TIOCGWINSZ, &size))
		printer->writer.options.width = size.ws_col;
	return 0;
}

void printer_commit(struct printer *printer)
{
	if (!printer->failure)
		printer->failure = destination_commit(&printer->destination, &printer->error);
}

static void write_out(struct printer *printer)
{
	struct buffer *text = &printer->writer.out;

	if (!printer->destination.committed)
		return;
	if (!printer->failure && (text->bytes.count || text->failed))
		printer->failure = destination_write(&printer->destination, text, &printer->error);
	buffer_clear(text);
}

/* Hold on to a host's latest sample while it is not shown. */
static void keep(struct printer *printer, const struct sample *sample, bool shown)
{
	struct sample bare = *sample;

	while (!shown && printer->unshown.count <= sample->host.index)
		vec_push(&printer->unshown, (struct sample){ .baseline = true });
	/* These have been counted when it was skipped. */
	bare.events.count = bare.lost = 0;
	if (!shown)
		printer->writer.out.failed |=
			sample_copy(&printer->unshown.items[sample->host.index], &bare,
				    WANT_COUNTERS) != 0;
	else if (sample->host.index < printer->unshown.count)
		printer->unshown.items[sample->host.index].baseline = true;
}

void printer_add(struct printer *printer, const struct sample *sample, bool shown)
{
	struct writer *writer = &printer->writer;

	if (writer->format->snapshot)
		printer->changed |= !sample->baseline || sample->problem || sample->lost;
	else if (shown)
		writer_sample(writer, sample);
	else
		writer_skip(writer, sample);
	if (!sample->baseline && !writer->format->snapshot && !writer->format->takes_baseline &&
	    !writer->options.events)
		keep(printer, sample, shown);
	if (writer->out.bytes.count >= BATCH_BYTES)
		write_out(printer);
}

void printer_hold(struct printer *printer, const struct sample *sample)
{
	printer->holds = true;
	printer_add(printer, sample, false);
	if (sample->problem)
		keep(printer, sample, false);
}

static int by_host_name(const void *a, const void *b)
{
	return text_compare_natural(((const struct sample *)a)->host.name,
				    ((const struct sample *)b)->host.name);
}

void printer_add_unfinished(struct printer *printer)
{
	/* The copy borrows its samples. */
	VEC(struct sample) shown = { 0 };

	vec_assign(&shown, &printer->unshown);
	if (printer->sorts_hosts)
		vec_sort(&shown, by_host_name);
	if (printer->holds)
		printer->writer.format->overview(&printer->writer, shown.items, shown.count);
	vec_each (sample, &shown)
		if (!sample->baseline)
			printer_add(printer, sample, true);
	vec_free(&shown);
}

static void take_snapshot(struct printer *printer)
{
	if (cluster_snapshot(printer->cluster, &printer->state, NO_HOST, WANT_COUNTERS))
		printer->writer.out.failed = true;
	printer->writer.format->snapshot(&printer->writer, &printer->state);
	printer->changed = false;
}

int64_t printer_flush(struct printer *printer)
{
	/* A stream gets one snapshot, at the end. */
	bool wanted = printer->changed && printer->destination.fd < 0;

	if (wanted && clock_now_ns() >= printer->snapshot_due_ns) {
		take_snapshot(printer);
		printer->snapshot_due_ns =
			clock_now_ns() +
			(printer->writer.options.many_hosts ? MANY_HOSTS_SNAPSHOT_NS : SNAPSHOT_NS);
	}
	write_out(printer);
	return wanted && printer->changed ? printer->snapshot_due_ns : NEVER;
}

int printer_close(struct printer *printer, struct error *error)
{
	int err;

	if (printer->changed)
		take_snapshot(printer);
	writer_end(&printer->writer);
	write_out(printer);
	writer_free(&printer->writer);
	vec_each (sample, &printer->unshown)
		sample_free(sample);
	vec_free(&printer->unshown);
	cluster_state_free(&printer->state);
	err = destination_close(&printer->destination, error);
	if (printer->failure && printer->failure != -EPIPE)
		return error_set(error, printer->failure, "%s", printer->error.text);
	return err;
}
