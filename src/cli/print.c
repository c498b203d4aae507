#include "cli/print.h"
#include "cli/destination.h"
#include "cli/signals.h"

#include <poll.h>
#include <unistd.h>

/* While samples are waiting, text is gathered up to this size before it is written. */
#define BATCH_BYTES 32768

struct printer {
	const struct options *options;
	struct destination destination;
	struct writer writer;
	struct sample sample;
};

static const struct format *format_of(const struct options *options)
{
	return options->format ? options->format : &format_table;
}

unsigned int print_wants(const struct options *options)
{
	return format_of(options)->wants | options_wants(options);
}

static int flush(struct printer *printer, struct error *error)
{
	struct buffer *text = &printer->writer.out;

	return text->bytes.count || text->failed
		       ? destination_write(&printer->destination, text, error)
		       : 0;
}

/* Returns -EPIPE if the output's reader goes away meanwhile, so that we do not linger. */
static int wait_for_sample(const struct printer *printer, const struct feed *feed)
{
	struct pollfd fds[] = { { feed->fd, POLLIN, 0 },
				{ signals_fd(), POLLIN, 0 },
				{ printer->destination.fd, 0, 0 } };

	poll(fds, ARRAY_SIZE(fds), -1);
	return fds[2].revents & (POLLERR | POLLHUP) ? -EPIPE : 0;
}

static int print_samples(struct printer *printer, struct feed *feed, struct verdict *verdict,
			 struct error *error)
{
	struct sample *sample = &printer->sample;
	int err = 0;

	while (!err && !signals_stop_requested()) {
		err = feed->read(feed, sample, error);
		if (err == -EAGAIN) {
			err = flush(printer, error);
			err = err ? err : wait_for_sample(printer, feed);
			continue;
		}
		if (err)
			break;
		verdict_note(verdict, sample);
		if (sample->last || !options_want_last_only(printer->options))
			writer_sample(&printer->writer, sample);
		if (printer->writer.out.bytes.count >= BATCH_BYTES)
			err = flush(printer, error);
	}
	if (!err && verdict->threshold)
		return error_set(error, -EINTR, "the check was interrupted");
	return err == -ENODATA ? 0 : err;
}

int print_run(struct session *session, struct verdict *verdict, struct error *error)
{
	const struct options *options = session->options;
	struct printer printer = { .options = options, .writer.format = format_of(options) };
	int err = destination_open(&printer.destination, options->given[OPTION_OUTPUT],
				   STDOUT_FILENO, DESTINATION_REPLACE, error);
	int late;

	printer.writer.options = (struct format_options){
		.counters = options_have(options, OPTION_COUNTERS),
		.processes = options_wants(options) & WANT_PROCESSES,
		.qps = options_have(options, OPTION_QPS),
		.color = options_want_color(options, isatty(printer.destination.fd)),
	};
	if (!err)
		err = session_start(session, error);
	if (!err) {
		err = print_samples(&printer, session->feed, verdict, error);
		/* What came before a failure is still written, and properly ended. */
		writer_end(&printer.writer);
		late = err == -EPIPE ? 0 : flush(&printer, err ? NULL : error);
		err = err ? err : late;
	}
	late = destination_close(&printer.destination, err ? NULL : error);
	writer_free(&printer.writer);
	sample_free(&printer.sample);
	return err == -EPIPE ? 0 : err ? err : late;
}
