#include "cli/printer.h"
#include "cli/runs.h"
#include "output/report_text.h"

#include <poll.h>
#include <unistd.h>

struct measurement {
	struct session *session;
	const struct worker *worker;
	struct printer printer;	    /* for the report; or for a trace, with the report on stderr */
	struct worker_message news; /* the parent's latest */
	bool ready, ended;
};

static void wait_for_news(struct measurement *measurement, int timeout_ms)
{
	struct pollfd fds[] = { { measurement->session->feed->fd, POLLIN, 0 },
				{ measurement->ended ? -1 : measurement->worker->channel, POLLIN,
				  0 } };

	if (poll(fds, ARRAY_SIZE(fds), timeout_ms) <= 0 || !fds[1].revents)
		return;
	measurement->news = worker_receive(measurement->worker);
	if (measurement->news.kind == WORKER_STARTED) {
		printer_commit(&measurement->printer);
		return;
	}
	measurement->ended = true;
	if (measurement->news.kind == WORKER_RESULT && measurement->session->output.recorder)
		recorder_end_command(measurement->session->output.recorder,
				     measurement->news.result);
	capture_finish(measurement->session->capture);
}

static int take_samples(struct measurement *measurement, struct error *error)
{
	struct feed *feed = measurement->session->feed;
	bool tracing = measurement->session->plan->product == PRODUCT_SAMPLES;
	const struct sample *sample;
	int err;

	while (!(err = feed->read(feed, &sample, error)) || err == -EAGAIN) {
		/* Behind a slow output there is always a sample, and the command still ends. */
		wait_for_news(measurement, err ? -1 : 0);
		if (err)
			continue;
		if (!measurement->ready)
			worker_send(measurement->worker,
				    (struct worker_message){ .kind = WORKER_READY });
		measurement->ready = true;
		session_warn(measurement->session, sample);
		if (tracing)
			printer_add(&measurement->printer, sample, true);
	}
	return err == -ENODATA ? 0 : err;
}

/* Beside a trace, the report goes to stderr. */
static void write_report(struct measurement *measurement)
{
	const struct plan *plan = measurement->session->plan;
	struct writer *writer = &measurement->printer.writer;
	bool is_beside = plan->product == PRODUCT_SAMPLES;
	struct buffer text = { 0 };

	report_write(&measurement->session->report, plan->command, &measurement->news.result,
		     plan_report_style(plan, writer->options.color && !is_beside),
		     is_beside ? &text : &writer->out);
	fputs(buffer_string(&text), stderr);
	buffer_free(&text);
}

int measure_run(struct session *session, const struct worker *worker, struct error *error)
{
	struct measurement measurement = { .session = session, .worker = worker };
	int err = printer_open(&measurement.printer, session, STDERR_FILENO, error), late;

	if (!err && !session->source->port_count)
		fputs("rdmatop: warning: no RDMA device found; running the command all the same\n",
		      stderr);
	if (!err)
		err = session_start(session, error);
	if (!err)
		err = take_samples(&measurement, error);
	session_stop(session);
	if (!err && measurement.news.kind == WORKER_RESULT) {
		err = session_conclude(session, false, &measurement.printer.writer, error);
		if (session->plan->prints && session->plan->product != PRODUCT_DIAGNOSIS)
			write_report(&measurement);
	}
	session->output.is_kept = measurement.ready && measurement.news.kind != WORKER_CANCEL;

	late = printer_close(&measurement.printer, err ? NULL : error);
	return err ? err : late;
}
