#include "cli/worker.h"
#include "cli/options.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Descriptors that we inherit lie low; ours are closed on exec, and hold no one up. */
#define HIGHEST_INHERITED_FD 1023

struct farewell {
	int status;
	int stuck;
};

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

void worker_report(struct worker *worker, int status, bool stuck)
{
	struct farewell farewell = { status, stuck };

	if (stuck)
		worker_let_go(worker->channel);
	send(worker->channel, &farewell, sizeof(farewell), MSG_NOSIGNAL);
	if (stuck)
		_exit(status);
}

static void pass_on(int number)
{
	int saved = errno;

	kill(worker_pid, number);
	errno = saved;
}

int worker_wait(struct worker *worker)
{
	struct sigaction action = { .sa_handler = pass_on, .sa_flags = SA_RESTART };
	struct farewell farewell = { STATUS_FAILED, false };
	int status = 0;

	worker_pid = worker->pid;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
	while (recv(worker->channel, &farewell, sizeof(farewell), 0) < 0 && errno == EINTR)
		continue;
	close(worker->channel);
	if (farewell.stuck || waitpid(worker->pid, &status, 0) < 0)
		return farewell.status;
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	fprintf(stderr, "rdmatop: the measuring process was ended by signal %d\n",
		WTERMSIG(status));
	return STATUS_FAILED;
}
