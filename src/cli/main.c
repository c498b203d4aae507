/* Makes the plan, picks the way to carry it out, and alone decides the exit status. */
#include "cli/options.h"
#include "cli/runs.h"
#include "cli/signals.h"
#include "tui/app.h"
#include "tui/terminal.h"

#include <fcntl.h>
#include <unistd.h>

#define MANY_CONNECTIONS 2048

static int run_screen(struct session *session, struct preferences *preferences, struct error *error)
{
	const struct plan *plan = session->plan;
	struct tui_config config = { .feed = session->feed,
				     .survey = session->survey,
				     .settings = &preferences->settings,
				     .file = &preferences->file,
				     .notice = preferences->warnings.count
						       ? *preferences->warnings.items
						       : NULL,
				     .stop_fd = signals_fd(),
				     .on_processes = plan->wants & WANT_PROCESSES,
				     .on_gpus = plan->asks_for_gpus,
				     .ascii = plan->ascii,
				     .color = plan_has_color(plan, true) };
	int err = session_start(session, error);

	if (!err)
		err = tui_run(&config, error);
	session_stop(session);
	if (!err)
		err = session_conclude(session, false, NULL, error);
	if (session->runs.has_command)
		fputs("rdmatop: this was recorded with a command, whose report --command-report "
		      "prints\n",
		      stderr);
	return err;
}

static int consume(struct session *session, struct preferences *preferences, struct worker *worker,
		   struct error *error)
{
	if (session->plan->command)
		return measure_run(session, worker, error);
	if (session->plan->product == PRODUCT_SCREEN)
		return run_screen(session, preferences, error);
	return batch_run(session, error);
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
static int monitor(const struct plan *plan, struct preferences *preferences, struct worker *worker)
{
	static struct session session;
	struct check *check = &session.check;
	struct error error;
	int err = error_system(&error, plan->command ? signals_ignore() : signals_catch(),
			       "cannot start");
	bool is_unknown;
	int late, status;

	session.plan = plan;
	/* NVIDIA's stub of its library prints a banner, which must not get into our output. */
	if (plan->product != PRODUCT_SCREEN)
		stdout = stderr;
	if (!err)
		err = session_open(&session, &error);
	if (err == -ENXIO || err == -ENODEV)
		check_without_ports(check, plan->expect, &plan->policy);
	if (!err)
		err = consume(&session, preferences, worker, &error);
	late = session_close(&session, err ? NULL : &error);
	if (err || late)
		complain(err, &error);
	check_print(check, stderr);
	vec_each (sentence, &session.unseen)
		fprintf(stderr, "rdmatop: %s: %s\n", plan->check ? "check cannot tell" : "warning",
			*sentence);
	is_unknown = plan->check && (check->unknowns.count || session.unseen.count);
	if (check_has_failed(check))
		status = STATUS_FINDING;
	else
		status = err || late || is_unknown ? STATUS_FAILED : STATUS_OK;
	check_free(check);
	strings_free(&session.unseen);
	if (worker) {
		worker_report(worker, status, session.stuck);
	} else if (session.stuck) {
		fprintf(stderr, "rdmatop: waiting for %s\n", session.stuck_with.text);
		worker_let_go(-1);
		_exit(status);
	}
	return status;
}

static int run(const struct plan *plan, struct preferences *preferences)
{
	struct worker worker;
	int err;

	if (plan->only_runs_command)
		return command_become(plan->command);
	vec_each (warning, &plan->warnings)
		fprintf(stderr, "rdmatop: warning: %s\n", *warning);
	if (plan->input == INPUT_HOSTS && plan->hosts.count > MANY_CONNECTIONS)
		fprintf(stderr,
			"rdmatop: warning: this starts %zu connections, each with a process here; "
			"--prometheus reads a fleet from its server with one\n",
			plan->hosts.count);
	if (!plan->command && !(plan->input == INPUT_LOCAL && plan_is_bounded(plan)))
		return monitor(plan, preferences, NULL);
	if (!plan->command)
		signals_hold();
	err = worker_start(&worker);
	if (err && plan->command) {
		fprintf(stderr, "rdmatop: cannot start: %s\n", strerror(-err));
		return STATUS_OUR_FAILURE;
	}
	/* Without a worker, a run is only slower to end behind a stuck driver. */
	if (err || !worker.pid)
		return monitor(plan, preferences, err ? NULL : &worker);
	if (plan->command)
		return command_run(plan->command, &worker);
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
		status = options_resolve(&options, isatty(STDOUT_FILENO), &error);
	if (status) {
		fprintf(stderr, "rdmatop: %s\nTry 'rdmatop --help'.\n", error.text);
		status = status == -ENOMEM ? STATUS_FAILED : STATUS_USAGE;
	} else if (options_have(&options, OPTION_HELP)) {
		status = print_and_check(options.wants_brief_help ? help_print_brief : help_print);
	} else if (options_have(&options, OPTION_VERSION)) {
		status = print_and_check(help_print_version);

	} else if (options_find_job(&options, &error)) {
		complain(0, &error);
		status = STATUS_FAILED;
	} else {
		options_spell_remote_command(&options);
		status = run(&options.plan, &options.preferences);
	}
	options_free(&options);
	return status;
}
