#include "cli/plan.h"
#include "cli/runs.h"
#include "cli/signals.h"
#include "cli/witness.h"
#include "util/clock.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_NOT_RUNNABLE 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

#define WITNESS_CHECK_NS (250 * NS_PER_MS)

/* What we were given, and the command is to have. */
struct inheritance {
	sigset_t mask;
	void (*on_child)(int);
};

/* What came before the fork has not reached the command, whoever else it was sent to. */
static void pass_on_early(pid_t pid, struct witness *witness)
{
	sigset_t early;
	int number;

	sigpending(&early);
	sigdelset(&early, SIGCHLD);
	while ((number = sigtimedwait(&early, NULL, &(struct timespec){ 0 })) > 0) {
		kill(pid, number);
		witness_saw(witness, number);
	}
}

/* Returns its pid or -errno. */
static pid_t spawn(char *const *command, const struct inheritance *inheritance,
		   struct witness *witness)
{
	int failure = 0, ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	pid = fork();
	if (!pid) {
		/* Signals stay blocked, so one passed on early merges with its own copy. */
		close(ends[0]);
		TEMP_FAILURE_RETRY(recv(ends[1], &failure, sizeof(failure), 0));
		signal(SIGCHLD, inheritance->on_child);
		sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
		execvp(command[0], command);
		failure = errno;
		_exit(write(ends[1], &failure, sizeof(failure)) < 0 ? STATUS_OUR_FAILURE
								    : STATUS_NOT_FOUND);
	}
	failure = pid < 0 ? errno : 0;
	signal(SIGPIPE, SIG_IGN);
	close(ends[1]);
	if (pid > 0)
		pass_on_early(pid, witness);
	shutdown(ends[0], SHUT_WR);
	if (pid > 0 && TEMP_FAILURE_RETRY(read(ends[0], &failure, sizeof(failure))) > 0)
		waitpid(pid, NULL, 0);
	close(ends[0]);
	return failure ? -failure : pid;
}

static void pass_on(pid_t pid, const siginfo_t *info, struct witness *witness)
{
	/* A terminal that hangs up tells only its session's leader, as we are under ssh -t. */
	bool from_terminal =
		info->si_code == SI_KERNEL && !(info->si_signo == SIGHUP && getsid(0) == getpid());
	bool sent_to_all = witness_saw(witness, info->si_signo) || from_terminal;

	/* What the command sends itself is for us. It may have left our group, as timeout does. */
	if (info->si_pid != pid && !(sent_to_all && getpgid(pid) == getpgrp()))
		kill(pid, info->si_signo);
}

static int64_t to_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

/* Pass signals on until the command ends. */
static struct command_result await(pid_t pid, int64_t began_ns, const sigset_t *awaited,
				   struct witness *witness)
{
	struct rusage usage = { 0 };
	int status = 0;

	while (!wait4(pid, &status, WNOHANG, &usage)) {
		siginfo_t info;

		if (sigtimedwait(awaited, &info, &(struct timespec){ 0, WITNESS_CHECK_NS }) < 0)
			witness_forget_strays(witness);
		else if (info.si_signo != SIGCHLD)
			pass_on(pid, &info, witness);
	}
	return (struct command_result){
		.exit_status = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status)
						   : WEXITSTATUS(status),
		.wall_ns = clock_now_ns() - began_ns,
		.user_ns = to_ns(usage.ru_utime),
		.system_ns = to_ns(usage.ru_stime),
		.max_rss_bytes = usage.ru_maxrss * INT64_C(1024),
	};
}

/* Say why it did not start, and return the status for that. */
static int refuse(char *const *command, int err)
{
	struct error error;

	error_system(&error, err, "cannot run %s", command[0]);
	fprintf(stderr, "rdmatop: %s\n", error.text);
	if (err == -ENOENT)
		return STATUS_NOT_FOUND;
	return err == -EAGAIN || err == -ENOMEM ? STATUS_OUR_FAILURE : STATUS_NOT_RUNNABLE;
}

/* Returns the command's status. */
static int supervise(char *const *command, const struct worker *worker)
{
	struct inheritance inheritance = { .on_child = signal(SIGCHLD, SIG_DFL) };
	struct worker_message ending = { .kind = WORKER_CANCEL };
	struct witness witness;
	int64_t began_ns;
	sigset_t awaited;
	pid_t pid;

	signals_for_command(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigprocmask(SIG_BLOCK, &awaited, &inheritance.mask);
	witness_start(&witness);
	began_ns = clock_now_ns();
	pid = spawn(command, &inheritance, &witness);
	if (pid > 0) {
		worker_send(worker, (struct worker_message){ .kind = WORKER_STARTED });
		ending = (struct worker_message){
			.kind = WORKER_RESULT, .result = await(pid, began_ns, &awaited, &witness)
		};
	}
	worker_send(worker, ending);
	witness_stop(&witness);
	/* What is pending was for the command. From here an interrupt is meant for us. */
	signals_ignore();
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	sigprocmask(SIG_SETMASK, &inheritance.mask, NULL);
	return pid > 0 ? ending.result.exit_status : refuse(command, pid);
}

int command_run(char *const *command, struct worker *worker)
{
	struct worker_message message = worker_receive(worker);
	int status, ours;

	if (message.kind != WORKER_READY) {
		worker_collect(worker, message);
		return STATUS_OUR_FAILURE;
	}
	status = supervise(command, worker);
	ours = worker_collect(worker, worker_receive(worker));
	/* The command's own failure says more than a finding, or a failure of ours. */
	if (status || !ours)
		return status;
	return ours == STATUS_FINDING ? ours : STATUS_OUR_FAILURE;
}

int command_become(char *const *command)
{
	execvp(command[0], command);
	return refuse(command, -errno);
}
