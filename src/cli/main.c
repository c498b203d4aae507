/* Picks a source and a consumer, and alone decides the exit status. */
#include "cli/batch.h"
#include "cli/command.h"
#include "cli/measure.h"
#include "cli/signals.h"
#include "cli/topology.h"
#include "tui/app.h"
#include "tui/terminal.h"

#include <fcntl.h>
#include <unistd.h>

static int run_screen(struct session *session, struct options *options, struct error *error)
{
	struct tui_config config = { .feed = session->feed,
				     .survey = session->survey,
				     .settings = &options->settings,
				     .file = &options->settings_file,
				     .notice = options->settings_warnings.count
						       ? *options->settings_warnings.items
						       : NULL,
				     .stop_fd = signals_fd(),
				     .on_processes = options_wants(options) & WANT_PROCESSES,
				     .on_gpus = options_have(options, OPTION_GPUS),
				     .ascii = options_have(options, OPTION_ASCII),
				     .color = options_want_color(options, true) };
	int err = session_start(session, error);

	if (!err)
		err = tui_run(&config, error);
	if (!err)
		err = error_system(error, session_list_unseen(session, false),
				   "cannot tell what was not seen");
	if (session->runs.has_command)
		fputs("rdmatop: this was recorded with a command, whose report --command-report "
		      "prints\n",
		      stderr);
	return err;
}

static int consume(struct session *session, struct options *options, struct worker *worker,
		   struct error *error)
{
	if (session->options->command)
		return measure_run(session, worker, error);
	return session->on_screen ? run_screen(session, options, error) : batch_run(session, error);
}

static void complain(int err, const struct error *error)
{
	fprintf(stderr, "rdmatop: %s\n", error->text);
	if (err == -ENXIO)
		fputs("rdmatop: check that the driver is loaded, or try it without hardware: "
		      "rdmatop --demo\n",
		      stderr);
}

/* worker is NULL where this process is the one that the user waits for. */
static int monitor(struct options *options, struct worker *worker)
{
	static struct check check;
	static struct session session;
	struct report report = { .launch = options->launch };
	struct error error;
	int err = error_system(&error, options->command ? signals_ignore() : signals_catch(),
			       "cannot start");
	bool lacks_ports = false, is_unknown;
	int late, status;

	check.threshold = options->check;
	check.name_hosts = options->hosts.count || options_have(options, OPTION_REPLAY);
	check.tells_times = options->replays.count;
	session.options = options;
	session.on_screen = options_allow_screen(options) && isatty(STDOUT_FILENO);
	/* NVIDIA's stub of its library prints a banner, which must not get into our output. */
	if (!session.on_screen)
		stdout = stderr;
	session.check = &check;
	session.report = options->command ? &report : NULL;
	if (!err)
		err = session_open(&session, &error);
	/* With no port at all, the expected ones are certainly missing. */
	if ((err == -ENXIO || err == -ENODEV) && options->check && options->expect.ports &&
	    (!options->policy.of[FINDING_PORTS_MISSING].is_set ||
	     options->policy.of[FINDING_PORTS_MISSING].severity >= options->check)) {
		fputs("rdmatop: check failed: fault on the node: ports_missing: There is no RDMA "
		      "port to watch\n",
		      stderr);
		lacks_ports = true;
	}
	if (!err)
		err = consume(&session, options, worker, &error);
	late = session_close(&session, err ? NULL : &error);
	report_free(&report);
	if (err || late)
		complain(err, &error);
	check_print(&check, stderr);
	check_free(&check);
	vec_each (sentence, &session.unseen)
		fprintf(stderr, "rdmatop: %s: %s\n",
			options->check ? "check cannot tell" : "warning", *sentence);
	is_unknown = options->check && (check.unknowns.count || session.unseen.count);
	strings_free(&session.unseen);
	status = lacks_ports || check_has_failed(&check) ? STATUS_FINDING
		 : err || late || is_unknown		 ? STATUS_FAILED
							 : STATUS_OK;
	if (worker) {
		worker_report(worker, status, session.stuck);
	} else if (session.stuck) {
		fprintf(stderr, "rdmatop: waiting for %s\n", session.stuck_with.text);
		worker_let_go(-1);
		_exit(status);
	}
	return status;
}

static int run(struct options *options)
{
	bool reads_drivers = !options_have(options, OPTION_DEMO) &&
			     !options_have(options, OPTION_REPLAY) && !options->hosts.count;
	struct worker worker;
	int err;

	if (options_have(options, OPTION_ONE_PER_NODE) && options->launch.local_rank > 0)
		return command_become(options->command);
	vec_each (warning, &options->warnings)
		fprintf(stderr, "rdmatop: warning: %s\n", *warning);
	if (!options->command && !(reads_drivers && options_are_bounded(options)))
		return monitor(options, NULL);
	if (!options->command)
		signals_hold();
	err = worker_start(&worker);
	if (err && options->command) {
		fprintf(stderr, "rdmatop: cannot start: %s\n", strerror(-err));
		return STATUS_OUR_FAILURE;
	}
	/* Without a worker, a run is only slower to end behind a stuck driver. */
	if (err || !worker.pid)
		return monitor(options, err ? NULL : &worker);
	if (options->command)
		return command_run(options->command, &worker);
	worker_forward_signals(&worker);
	signals_release();
	return worker_collect(&worker, worker_receive(&worker));
}

static int print_and_check(void (*print)(FILE *out))
{
	print(stdout);
	if (!fflush(stdout) && !ferror(stdout))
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

static int check(struct options *options, struct error *error)
{
	int err = options_check(options, error);

	return err ? err : options_choose(options, isatty(STDOUT_FILENO), error);
}

static void exit_without_memory(void)
{
	terminal_restore();
	fputs("rdmatop: cannot allocate memory\n", stderr);
	_exit(STATUS_FAILED);
}

int main(int argc, char **argv)
{
	struct options options;
	struct error error;
	int status;

	on_no_memory = exit_without_memory;
	reserve_standard_fds();
	status = options_parse(&options, argc, argv, &error);
	if (!status && !options_have(&options, OPTION_HELP) &&
	    !options_have(&options, OPTION_VERSION))
		status = check(&options, &error);
	if (status) {
		fprintf(stderr, "rdmatop: %s\nTry 'rdmatop --help'.\n", error.text);
		status = status == -ENOMEM ? STATUS_FAILED : STATUS_USAGE;
	} else if (options_have(&options, OPTION_HELP)) {
		status = print_and_check(help_print);
	} else if (options_have(&options, OPTION_VERSION)) {
		status = print_and_check(help_print_version);
	} else if (options_have(&options, OPTION_TOPOLOGY)) {
		status = topology_run(&options, &error) ? STATUS_FAILED : STATUS_OK;
		if (status)
			complain(0, &error);
	} else if (options_find_job(&options, &error)) {
		complain(0, &error);
		status = STATUS_FAILED;
	} else {
		status = run(&options);
	}
	options_free(&options);
	return status;
}
