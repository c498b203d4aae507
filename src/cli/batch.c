#include "cli/exporter.h"
#include "cli/printer.h"
#include "cli/progress.h"
#include "cli/runs.h"
#include "cli/signals.h"
#include "health/rules.h"
#include "record/read/replay.h"
#include "remote/wants.h"

#include <poll.h>
#include <unistd.h>

struct batch {
	struct session *session;
	const struct plan *plan;
	struct feed *feed;
	struct printer printer;
	bool prints_samples; /* or their events */
	struct progress_line progress;
	struct exporter *exporter;
	struct viewer viewer;
	struct error trouble; /* of a server, as it was last told */
};

/* The log of a period has no line for what was raised before it. */
static int tell_what_stands(struct observer *observer, const struct sample *sample)
{
	vec_each (finding, &sample->findings)
		if (finding->severity > SEVERITY_INFO && !sample_has_raised(sample, finding))
			fprintf(stderr, "rdmatop: standing since %s%s: %s on %s%s%s: %s: %s\n",
				units_local_time(finding->since_wall_ns).text,
				finding_or_earlier(finding), severity_name(finding->severity),
				sample->host.name, finding->entity ? " " : "",
				finding->entity ? finding->entity->label : "",
				finding_name(finding), finding_message(finding).text);
	return 0;
}

static void take(struct batch *batch, const struct sample *sample)
{
	struct printer *printer = &batch->printer;
	bool is_snapshot = batch->plan->prints && printer->writer.format->snapshot;

	session_warn(batch->session, sample);
	if (!batch->prints_samples)
		return;

	/*
	 * Hosts that cannot be read may be mistyped, but are news to Prometheus and the log. A
	 * recording shows only after its start whether -d fits it.
	 */
	if (sample->problem ? is_snapshot || batch->plan->product == PRODUCT_EVENTS
			    : !batch->feed->recorded || (!sample->baseline && sample->ports.count))
		printer_commit(printer);
	if (sample->host.remote && printer->writer.format->overview &&
	    !printer->writer.options.events && batch->plan->shown != SHOW_EVERY_SAMPLE)
		printer_hold(printer, sample);
	else
		printer_add(printer, sample,
			    sample->last || batch->plan->shown != SHOW_LAST_SAMPLE);
}

static void follow_viewer(struct batch *batch)
{
	struct viewer *viewer = &batch->viewer;

	if (viewer_listen(viewer) && batch->feed->set_wants)
		batch->feed->set_wants(batch->feed, 0, viewer->wants);
	if (viewer->has_gone)
		raise(SIGTERM);
}

static void wait_for_sample(struct batch *batch)
{
	struct pollfd fds[] = { { batch->feed->fd, POLLIN, 0 },
				{ signals_fd(), POLLIN, 0 },
				{ batch->plan->prints ? batch->printer.destination.fd : -1, 0, 0 },
				{ batch->viewer.input, POLLIN, 0 } };
	int64_t until_ns = batch->plan->prints ? printer_flush(&batch->printer) : NEVER;

	if (batch->exporter)
		exporter_sweep(batch->exporter);
	if (batch->exporter || batch->plan->has_viewer || batch->plan->stops_when_sure)
		until_ns = MIN(until_ns, clock_now_ns() + NS_PER_S);
	if (batch->printer.failure || poll(fds, ARRAY_SIZE(fds), clock_timeout_ms(until_ns)) < 0)
		return;
	/* We do not linger for an interval after the output's reader has gone. */
	if (fds[2].revents)
		batch->printer.failure = -EPIPE;
	if (batch->plan->has_viewer)
		follow_viewer(batch);
}

static void tell_trouble(struct batch *batch)
{
	struct fetch_state state = fetch_state_of(batch->feed->stream);

	if (*state.trouble.text && strcmp(state.trouble.text, batch->trouble.text) != 0)
		fprintf(stderr, "rdmatop: warning: %s\n", state.trouble.text);
	batch->trouble = state.trouble;
}

static void show_fetch(struct batch *batch)
{
	struct fetch_state state = fetch_state_of(batch->feed->stream);

	if (state.is_at_present)
		progress_end(&batch->progress);
	else
		progress_show(&batch->progress, "%2.0f%% fetched", floor(state.share * 100));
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
	while (!batch->printer.failure && !signals_stop_requested() &&
	       !(batch->plan->stops_when_sure && batch->session->diagnosis.is_sure)) {
		const struct sample *sample;
		int err = batch->feed->read(batch->feed, &sample, error);

		if (progress_is_due(&batch->progress))
			(batch->feed->stream ? show_fetch : show_progress)(batch);
		if (err == -EAGAIN && batch->feed->stream)
			tell_trouble(batch);
		if (err == -EAGAIN)
			wait_for_sample(batch);
		else if (err)
			return err;
		else
			take(batch, sample);
	}
	return 0;
}

/* Returns 0, or what the run has failed to do. end is what take_samples returned. */
static int judge_end(const struct batch *batch, int end, struct error *error)
{
	const struct check *check = &batch->session->check;
	struct period span = batch->session->input.catalog.span;

	if (end && end != -ENODATA)
		return end;
	/* printer_close tells of a write that failed. */
	if (batch->printer.failure && batch->printer.failure != -EPIPE)
		return 0;
	if (check->threshold && !end)
		return error_set(error, -EINTR, "the check was cut short");
	if (check->absences && batch->plan->needs_every_host)
		return error_set(error, -EHOSTDOWN, "%s host%s could not be read",
				 units_integer(check->absences).text,
				 check->absences > 1 ? "s" : "");

	if (*batch->session->input.refusal.text)
		return error_set(error, -ERANGE, "%s", batch->session->input.refusal.text);
	if (end && plan_has_period(batch->plan) && !check->samples)
		return error_set(error, -ENOMSG,
				 "there is no sample in that time: a sample counts only if it "
				 "starts between --from and --to%s%s",
				 span.to_ns ? "; " : "",
				 span.to_ns ? period_describe(span).text : "");
	if (check->threshold && !check->samples)
		return error_set(error, -ENOMSG, "there was no sample to check");
	if (!check->samples &&
	    (batch->plan->product == PRODUCT_SUMMARY || batch->plan->filter.hosts.count))
		return error_set(error, -ENOMSG, "there was no sample");
	return 0;
}

/* As after the command itself, its report goes to stderr, unless it alone is asked for. */
static int report_commands(struct batch *batch, struct error *error)
{
	const struct recorded_runs *runs = &batch->session->runs;
	struct printer *printer = &batch->printer;

	if (runs->text.failed)
		return error_system(error, -ENOMEM, "cannot make the command's report");
	if (batch->plan->product == PRODUCT_COMMAND_REPORT && !runs->text.bytes.count)
		return error_set(
			error, -ENOMSG,
			runs->has_command
				? "the command's start or end is missing from what was read"
				: "this was not recorded with a command");
	if (!runs->text.bytes.count || !batch->plan->prints)
		return 0;
	if (batch->plan->product == PRODUCT_COMMAND_REPORT) {
		printer_commit(printer);
		buffer_add(&printer->writer.out, runs->text.bytes.items, runs->text.bytes.count);
	} else if (batch->prints_samples && !printer->writer.options.events) {
		printer_flush(printer);
		buffer_write(&runs->text, STDERR_FILENO, signals_stop_overdue);
	}
	return 0;
}

static void announce_wait(const struct plan *plan)
{
	if (!plan_reports_at_end(plan) || !plan->prints || plan_replays(plan) || plan->count ||
	    !isatty(STDERR_FILENO))
		return;
	fprintf(stderr, "rdmatop: watching%s%s%s; Ctrl-C reports on what has been seen\n",
		plan->duration_ns ? " for " : "",
		plan->duration_ns ? units_duration(seconds(plan->duration_ns)).text : "",
		plan->stops_when_sure ? " at most" : "");
}

static int run(struct batch *batch, struct error *error)
{
	int end, err = session_start(batch->session, error);
	bool has_report;

	if (err)
		return err;
	batch->session->output.is_kept = !batch->feed->recorded;
	batch->session->runs.style = plan_report_style(
		batch->plan, batch->printer.writer.options.color && !batch->prints_samples);
	batch->progress =
		progress_begin(batch->feed->recorded &&
			       !(batch->prints_samples && batch->plan->shown != SHOW_LAST_SAMPLE &&
				 isatty(batch->printer.destination.fd)));
	announce_wait(batch->plan);
	end = take_samples(batch, error);
	progress_end(&batch->progress);
	session_stop(batch->session);

	/* What was seen before an interrupt or some damage is still worth its report. */
	has_report = !end || end == -ENODATA || end == -EBADMSG;
	err = session_conclude(batch->session, end == -ENODATA,
			       has_report ? &batch->printer.writer : NULL,
			       end == -EBADMSG ? NULL : error);
	if (batch->plan->prints && (end || batch->printer.holds))
		printer_add_unfinished(&batch->printer);
	if (!err && has_report && batch->plan->prints && plan_reports_at_end(batch->plan))
		printer_commit(&batch->printer);
	else if (!err && has_report && end)
		err = report_commands(batch, end == -EBADMSG ? NULL : error);
	if (!err || end == -EBADMSG)
		err = judge_end(batch, end, error);
	/* A recording without a sample has an output too. */
	batch->session->output.is_kept |= !err;
	if (batch->plan->prints && !signals_stop_requested() && !err && batch->feed->recorded)
		printer_commit(&batch->printer);
	return err;
}

int batch_run(struct session *session, struct error *error)
{
	const struct plan *plan = session->plan;
	struct batch batch = { .session = session,
			       .plan = plan,
			       .feed = session->feed,
			       .prints_samples = plan->product == PRODUCT_SAMPLES ||
						 plan->product == PRODUCT_EVENTS,
			       .viewer = { .input = plan->has_viewer ? STDIN_FILENO : -1,
					   .output = STDOUT_FILENO } };
	static struct observer standing = { .begin = tell_what_stands };
	int err = 0, late;

	if (plan->product == PRODUCT_EVENTS)
		cluster_observe(session->cluster, &standing);
	if (plan->listen)
		err = exporter_open(&batch.exporter, plan->listen, session->cluster,
				    plan->format_options, error);
	if (!err && plan->prints)
		err = printer_open(&batch.printer, session, STDOUT_FILENO, error);
	if (!err)
		err = run(&batch, error);
	/* What came before a failure is still written, and properly ended. */
	late = printer_close(&batch.printer, err ? NULL : error);
	exporter_close(batch.exporter);
	return err ? err : late;
}
