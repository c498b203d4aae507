#include "cli/batch.h"
#include "cli/exporter.h"
#include "cli/printer.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "health/rules.h"
#include "record/read/replay.h"
#include "remote/wants.h"
#include "util/text.h"

#include <poll.h>
#include <unistd.h>

struct batch {
	struct session *session;
	const struct options *options;
	struct feed *feed;
	struct printer printer;
	bool prints, prints_samples;
	struct progress_line progress;
	struct exporter *exporter;
	int viewer; /* where one may say what it wants, or -1 */
	bool has_heard_viewer;
};

/* The log of a period has no line for what was raised before it. */
static int tell_what_stands(struct observer *observer, const struct sample *sample)
{
	vec_each (finding, &sample->findings)
		if (finding->severity > SEVERITY_INFO && !sample_has_raised(sample, finding))
			fprintf(stderr, "rdmatop: standing since %s: %s on %s%s%s: %s: %s\n",
				units_local_time(finding->since_wall_ns).text,
				severity_name(finding->severity), sample->host.name,
				finding->entity ? " " : "",
				finding->entity ? finding->entity->label : "",
				finding_name(finding), finding_message(finding).text);
	return 0;
}

static void take(struct batch *batch, const struct sample *sample)
{
	struct printer *printer = &batch->printer;
	bool is_snapshot = batch->prints && printer->writer.format->snapshot;

	session_warn(batch->session, sample);
	if (!batch->prints_samples)
		return;

	/*
	 * Hosts that cannot be read may be mistyped, but are news to Prometheus and the log. A
	 * recording shows only after its start whether -d fits it.
	 */
	if (sample->problem ? is_snapshot || options_have(batch->options, OPTION_EVENTS)
			    : !batch->feed->recorded || (!sample->baseline && sample->ports.count))
		printer_commit(printer);
	if (sample->host.remote && printer->writer.format->overview &&
	    !printer->writer.options.events &&
	    (options_have(batch->options, OPTION_ONCE) || options_want_last_only(batch->options)))
		printer_hold(printer, sample);
	else
		printer_add(printer, sample,
			    sample->last || !options_want_last_only(batch->options));
}

static void hear_viewer(struct batch *batch)
{
	unsigned int wants;
	int err = wants_receive(batch->viewer, &wants);

	/* Behind a container runtime, only the end of stdin shows that the viewer has gone. */
	if (err == -EPIPE && batch->has_heard_viewer)
		raise(SIGTERM);
	if (err) {
		batch->viewer = -1;
		return;
	}
	batch->has_heard_viewer = true;
	batch->feed->set_wants(batch->feed, 0, wants);
	recorder_acknowledge_wants(batch->session->output.recorder);
}

static void wait_for_sample(struct batch *batch)
{
	struct pollfd fds[] = { { batch->feed->fd, POLLIN, 0 },
				{ signals_fd(), POLLIN, 0 },
				{ batch->prints ? batch->printer.destination.fd : -1, 0, 0 },
				{ batch->viewer, POLLIN, 0 } };
	int64_t until_ns = batch->prints ? printer_flush(&batch->printer) : NEVER;

	if (batch->exporter) {
		exporter_sweep(batch->exporter);
		until_ns = MIN(until_ns, clock_now_ns() + NS_PER_S);
	}
	if (batch->printer.failure || poll(fds, ARRAY_SIZE(fds), clock_timeout_ms(until_ns)) <= 0)
		return;
	/* We do not linger for an interval after the output's reader has gone. */
	if (fds[2].revents)
		batch->printer.failure = -EPIPE;
	if (fds[3].revents)
		hear_viewer(batch);
}

static void show_progress(struct batch *batch)
{
	int64_t wall_ns;
	double share = replay_progress(batch->feed, &wall_ns);

	if (!isnan(share))
		progress_show(&batch->progress, "%2.0f%%, at %s", floor(share * 100),
			      units_local_time(wall_ns).text);
	else if (wall_ns)
		progress_show(&batch->progress, "at %s", units_local_time(wall_ns).text);
}

/* Returns what ended it, or 0 if that was not the feed. */
static int take_samples(struct batch *batch, struct error *error)
{
	while (!batch->printer.failure && !signals_stop_requested()) {
		const struct sample *sample;
		int err = batch->feed->read(batch->feed, &sample, error);

		if (progress_is_due(&batch->progress))
			show_progress(batch);
		if (err == -EAGAIN)
			wait_for_sample(batch);
		else if (err)
			return err;
		else
			take(batch, sample);
	}
	return 0;
}

static int conclude(const struct batch *batch, int end, struct error *error)
{
	const struct check *check = batch->session->check;
	struct period span = batch->session->input.catalog.span;

	if (end && end != -ENODATA)
		return end;
	/* printer_close tells of a write that failed. */
	if (batch->printer.failure && batch->printer.failure != -EPIPE)
		return 0;
	if (check->threshold && !end)
		return error_set(error, -EINTR, "the check was cut short");
	if (check->absences && (options_are_bounded(batch->options) ||
				(batch->feed->recorded && batch->options->hosts.count)))
		return error_set(error, -EHOSTDOWN, "%s host%s could not be read",
				 units_integer(check->absences).text,
				 check->absences > 1 ? "s" : "");

	if (end && options_have_period(batch->options) && !check->samples)
		return error_set(error, -ENOMSG,
				 "there is no sample in that time, since none begins in it%s%s",
				 span.to_ns ? "; " : "",
				 span.to_ns ? period_describe(span).text : "");
	if (check->threshold && !check->samples)
		return error_set(error, -ENOMSG, "there was no sample to check");
	return 0;
}

/* What was seen before an interrupt or some damage is still worth its report. */
static int diagnose(struct batch *batch, struct error *error)
{
	struct writer *writer = &batch->printer.writer;
	int err = session_diagnose(batch->session, writer->options.color,
				   batch->prints ? &writer->out : NULL, error);

	if (!err && batch->prints)
		printer_commit(&batch->printer);
	return err;
}

/* As after the command itself, its report goes to stderr, unless it alone is asked for. */
static int report_commands(struct batch *batch, struct error *error)
{
	const struct recorded_runs *runs = &batch->session->runs;
	struct printer *printer = &batch->printer;

	if (runs->text.failed)
		return error_system(error, -ENOMEM, "cannot make the command's report");
	if (options_have(batch->options, OPTION_COMMAND_REPORT) && !runs->text.bytes.count)
		return error_set(
			error, -ENOMSG,
			runs->has_command
				? "the command's start or end is missing from what was read"
				: "this was not recorded with a command");
	if (!runs->text.bytes.count || !batch->prints)
		return 0;
	if (options_have(batch->options, OPTION_COMMAND_REPORT)) {
		printer_commit(printer);
		buffer_add(&printer->writer.out, runs->text.bytes.items, runs->text.bytes.count);
	} else if (batch->prints_samples && !printer->writer.options.events) {
		printer_flush(printer);
		buffer_write(&runs->text, STDERR_FILENO, signals_stop_overdue);
	}
	return 0;
}

static void announce_wait(const struct batch *batch)
{
	const struct options *options = batch->options;

	if (options_want_diagnosis(options) && batch->prints && !batch->feed->recorded &&
	    options->duration_ns && isatty(STDERR_FILENO))
		fprintf(stderr, "rdmatop: watching for %s; Ctrl-C reports on what has been seen\n",
			units_duration(seconds(options->duration_ns)).text);
}

static int run(struct batch *batch, struct error *error)
{
	int end, err = session_start(batch->session, error);

	if (err)
		return err;
	batch->session->output.is_kept = !batch->feed->recorded;
	batch->session->runs.color = batch->printer.writer.options.color && !batch->prints_samples;
	batch->progress =
		progress_begin(batch->feed->recorded &&
			       !(batch->prints_samples && !options_want_last_only(batch->options) &&
				 isatty(batch->printer.destination.fd)));
	announce_wait(batch);
	end = take_samples(batch, error);
	progress_end(&batch->progress);
	session_stop(batch->session);
	if (session_list_unseen(batch->session, end == -ENODATA))
		return error_system(error, -ENOMEM, "cannot tell what was not seen");
	if (batch->prints && (end || batch->printer.holds))
		printer_add_unfinished(&batch->printer);
	if (options_want_diagnosis(batch->options) && (!end || end == -ENODATA || end == -EBADMSG))
		err = diagnose(batch, end == -EBADMSG ? NULL : error);
	else if (end == -ENODATA || end == -EBADMSG)
		err = report_commands(batch, end == -EBADMSG ? NULL : error);
	if (!err || end == -EBADMSG)
		err = conclude(batch, end, error);
	/* A recording without a sample has an output too. */
	batch->session->output.is_kept |= !err;
	if (batch->prints && !signals_stop_requested() && !err && batch->feed->recorded)
		printer_commit(&batch->printer);
	return err;
}

int batch_run(struct session *session, struct error *error)
{
	const struct options *options = session->options;
	bool has_viewer = text_same(options->given[OPTION_RECORD], "-") && session->source &&
			  wants_may_come_from(STDIN_FILENO);
	struct batch batch = { .session = session,
			       .options = options,
			       .feed = session->feed,
			       .prints = options_want_text(options),
			       .viewer = has_viewer ? STDIN_FILENO : -1 };
	static struct observer standing = { tell_what_stands };
	int err = 0, late;

	if (options_have(options, OPTION_EVENTS) && batch.prints)
		cluster_observe(session->cluster, &standing);
	batch.prints_samples = batch.prints && !options_have(options, OPTION_DIAGNOSE) &&
			       !options_have(options, OPTION_COMMAND_REPORT);
	if (options_have(options, OPTION_LISTEN))
		err = exporter_open(&batch.exporter, options->given[OPTION_LISTEN],
				    session->cluster, printer_options(options), error);
	if (!err && batch.prints)
		err = printer_open(&batch.printer, session, STDOUT_FILENO, error);
	if (!err)
		err = run(&batch, error);
	/* What came before a failure is still written, and properly ended. */
	late = printer_close(&batch.printer, err ? NULL : error);
	exporter_close(batch.exporter);
	return err ? err : late;
}
