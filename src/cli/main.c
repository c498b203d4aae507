/* Picks a source and a consumer, and alone decides the exit status. */
#include "cli/destination.h"
#include "cli/print.h"
#include "cli/signals.h"
#include "cli/worker.h"
#include "tui/tui.h"

#include <fcntl.h>
#include <unistd.h>

struct outcome {
	int status;
	char stuck[80]; /* the device that a reader is stuck in */
};

static bool wants_screen(const struct options *options)
{
	return !options_want_text(options) && isatty(STDOUT_FILENO);
}

static int run_screen(struct session *session, struct error *error)
{
	const struct options *options = session->options;
	struct tui_config config = { .feed = session->feed,
				     .stop_fd = signals_fd(),
				     .wants = options_wants(options),
				     .ascii = options_have(options, OPTION_ASCII),
				     .color = options_want_color(options, true) };
	int err = session_start(session, error);

	return err ? err : tui_run(&config, error);
}

static void complain(int err, const struct error *error)
{
	fprintf(stderr, "rdmatop: %s\n", error->text);
	if (err == -ENXIO)
		fputs("rdmatop: check that the driver is loaded, or try it without hardware: "
		      "rdmatop --demo\n",
		      stderr);
}

static struct outcome monitor(const struct options *options)
{
	static struct verdict verdict;
	bool screen = wants_screen(options);
	struct outcome outcome = { STATUS_OK, "" };
	struct session session = { 0 };
	struct error error;
	int err = signals_catch();

	verdict.threshold = options->check;
	if (err)
		error_system(&error, err, "cannot start");
	else
		err = session_open(
			&session, options,
			screen ? TUI_WANTS | options_wants(options) : print_wants(options), &error);
	/* With no port at all, the expected ones are certainly missing. */
	if ((err == -ENXIO || err == -ENODEV) && options->check && options->expect.ports) {
		fprintf(stderr, "rdmatop: check failed: fault on the node: ports_missing\n");
		verdict.failed = true;
	}
	if (!err)
		err = screen ? run_screen(&session, &error) : print_run(&session, &verdict, &error);
	session_close(&session, outcome.stuck, sizeof(outcome.stuck));
	if (err)
		complain(err, &error);
	verdict_print(&verdict, stderr);
	outcome.status = verdict.failed ? STATUS_FINDING : err ? STATUS_FAILED : STATUS_OK;
	return outcome;
}

static int run(const struct options *options)
{
	struct worker worker;
	struct outcome outcome;

	/* If there can be no worker, the run is only slower to end behind a stuck driver. */
	if (options_are_bounded(options) && !options_have(options, OPTION_DEMO) &&
	    !worker_start(&worker)) {
		if (worker.pid)
			return worker_wait(&worker);
		outcome = monitor(options);
		worker_report(&worker, outcome.status, *outcome.stuck);
		return outcome.status;
	}
	outcome = monitor(options);
	if (*outcome.stuck) {
		fprintf(stderr, "rdmatop: waiting for the driver of %s to return\n", outcome.stuck);
		worker_let_go(-1);
		_exit(outcome.status);
	}
	return outcome.status;
}

static int print_and_check(void (*print)(FILE *out))
{
	print(stdout);
	if (!fflush(stdout))
		return STATUS_OK;
	perror("rdmatop: cannot write to stdout");
	return STATUS_FAILED;
}

/* Keep a closed stdin, stdout or stderr from being reused for one of our files. */
static void reserve_standard_fds(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_RDONLY | O_CLOEXEC) < 0)
			return;
}

int main(int argc, char **argv)
{
	struct options options;
	struct error error;
	int status;

	reserve_standard_fds();
	destination_remember_pid();
	status = options_parse(&options, argc, argv, &error);
	if (status) {
		fprintf(stderr, "rdmatop: %s\nTry 'rdmatop --help'.\n", error.text);
		status = status == -ENOMEM ? STATUS_FAILED : STATUS_USAGE;
	} else if (options_have(&options, OPTION_HELP)) {
		status = print_and_check(help_print);
	} else if (options_have(&options, OPTION_VERSION)) {
		status = print_and_check(help_print_version);
	} else {
		status = run(&options);
	}
	options_free(&options);
	return status;
}
