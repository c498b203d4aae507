#include "cli/worker.h"
#include "cli/plan.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Descriptors that we inherit lie low; ours are closed on exec, and hold no one up. */
#define HIGHEST_INHERITED_FD 1023

static pid_t worker_pid;

int worker_start(struct worker *worker)
{
	pid_t parent = getpid();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	worker->pid = fork();
	if (worker->pid < 0) {
		int err = -errno;

		close(ends[0]);
		close(ends[1]);
		return err;
	}
	worker->channel = ends[!worker->pid];
	close(ends[!!worker->pid]);
	if (!worker->pid &&
	    (prctl(PR_SET_PDEATHSIG, SIGKILL, 0UL, 0UL, 0UL) || getppid() != parent))
		_exit(STATUS_FAILED);
	return 0;
}

void worker_let_go(int keep)
{
	for (int fd = 0; fd <= HIGHEST_INHERITED_FD; fd++)
		if (fd != keep)
			close(fd);
}

void worker_send(const struct worker *worker, struct worker_message message)
{
	TEMP_FAILURE_RETRY(send(worker->channel, &message, sizeof(message), MSG_NOSIGNAL));
}

struct worker_message worker_receive(const struct worker *worker)
{
	struct worker_message message = { .kind = WORKER_DONE, .status = STATUS_FAILED };

	TEMP_FAILURE_RETRY(recv(worker->channel, &message, sizeof(message), 0));
	return message;
}

void worker_report(struct worker *worker, int status, bool stuck)
{
	if (stuck)
		worker_let_go(worker->channel);
	worker_send(worker, (struct worker_message){
				    .kind = WORKER_DONE, .status = status, .stuck = stuck });
	if (stuck)
		_exit(status);
}

static void pass_on(int number)
{
	int saved = errno;

	kill(worker_pid, number);
	errno = saved;
}

void worker_forward_signals(const struct worker *worker)
{
	struct sigaction action = { .sa_handler = pass_on, .sa_flags = SA_RESTART };

	worker_pid = worker->pid;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
}

int worker_collect(struct worker *worker, struct worker_message done)
{
	int status = 0;

	close(worker->channel);
	if (done.stuck || TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0)) < 0)
		return done.status;
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	fprintf(stderr, "rdmatop: the measuring process was ended by signal %d\n",
		WTERMSIG(status));
	return STATUS_FAILED;
}
