#include "cli/command.h"
#include "core/clock.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_NOT_RUNNABLE 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

static const int forwarded[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };

static volatile sig_atomic_t target, leads_session;

static void pass_on(int number, siginfo_t *info, void *context)
{
	int saved = errno;
	/* A terminal that hangs up tells only its session's leader, as we are under ssh -t. */
	bool leaders_hangup = number == SIGHUP && leads_session;

	/* What the terminal sends has reached the command too; what it sends itself is for us. */
	if (target && (info->si_code != SI_KERNEL || leaders_hangup) && info->si_pid != target)
		kill(target, number);
	errno = saved;
}

/* The child gets the mask and the dispositions that we were given. Returns its pid or -errno. */
static pid_t spawn(char *const *command)
{
	struct sigaction forward = { .sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART };
	void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
	int failure = 0, ends[2];
	sigset_t all, before;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid = fork();
	if (!pid) {
		signal(SIGCHLD, on_child);
		sigprocmask(SIG_SETMASK, &before, NULL);
		execvp(command[0], command);
		failure = errno;
		_exit(write(ends[1], &failure, sizeof(failure)) < 0 ? STATUS_OUR_FAILURE
								    : STATUS_NOT_FOUND);
	}
	failure = pid < 0 ? errno : 0;
	target = MAX(pid, 0);
	leads_session = getsid(0) == getpid();
	array_each (number, forwarded)
		sigaction(*number, &forward, NULL);
	signal(SIGPIPE, SIG_IGN);
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	if (pid > 0 && TEMP_FAILURE_RETRY(read(ends[0], &failure, sizeof(failure))) > 0) {
		target = 0;
		waitpid(pid, NULL, 0);
	}
	close(ends[0]);
	return failure ? -failure : pid;
}

static int64_t to_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

static struct command_result await(pid_t pid, int64_t began_ns)
{
	struct rusage usage = { 0 };
	int status = 0;

	TEMP_FAILURE_RETRY(wait4(pid, &status, 0, &usage));
	target = 0;
	return (struct command_result){
		.exit_status = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status)
						   : WEXITSTATUS(status),
		.wall_ns = clock_now_ns() - began_ns,
		.user_ns = to_ns(usage.ru_utime),
		.system_ns = to_ns(usage.ru_stime),
		.max_rss_bytes = usage.ru_maxrss * INT64_C(1024),
	};
}

int command_run(char *const *command, struct worker *worker)
{
	struct worker_message message = worker_receive(worker);
	int64_t began_ns = clock_now_ns();
	struct error error;
	int status;
	pid_t pid;

	if (message.kind != WORKER_READY) {
		worker_collect(worker, message);
		return STATUS_OUR_FAILURE;
	}
	pid = spawn(command);
	if (pid < 0) {
		error_system(&error, pid, "cannot run %s", command[0]);
		fprintf(stderr, "rdmatop: %s\n", error.text);
		message = (struct worker_message){ .kind = WORKER_CANCEL };
		status = pid == -ENOENT			    ? STATUS_NOT_FOUND
			 : pid == -EAGAIN || pid == -ENOMEM ? STATUS_OUR_FAILURE
							    : STATUS_NOT_RUNNABLE;
	} else {
		message = (struct worker_message){ .kind = WORKER_RESULT,
						   .result = await(pid, began_ns) };
		status = message.result.exit_status;
	}
	worker_send(worker, message);
	/* From here a signal is meant for us. The command's own failure says more than ours. */
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	return worker_collect(worker, worker_receive(worker)) && !status ? STATUS_OUR_FAILURE
									 : status;
}
