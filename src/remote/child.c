#include "remote/child.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_NOT_RUN 255

static void become(char *const *argv, int in, int out, int err, pid_t parent,
		   unsigned long death_signal)
{
	static char before[] = "cannot run ", after[] = ": install it, or check its name\n";
	struct iovec complaint[] = { { before, sizeof(before) - 1 },
				     { argv[0], strlen(argv[0]) },
				     { after, sizeof(after) - 1 } };
	sigset_t none;

	/* In a session of its own it has no terminal to ask for a password on. */
	setsid();
	prctl(PR_SET_PDEATHSIG, death_signal, 0UL, 0UL, 0UL);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (getppid() == parent &&
	    dup2(in >= 0 ? in : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
	    dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0)
		execvp(argv[0], argv);
	_exit(writev(err, complaint, ARRAY_SIZE(complaint)) < 0 ? EXIT_FAILURE : STATUS_NOT_RUN);
}

/* A fork would copy the tables of all our memory, which is a gigabyte with many hosts. */
static pid_t spawn(char *const *argv, int in, int out, int err, unsigned long death_signal)
{
	pid_t parent = getpid();
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
	pid_t pid = vfork();

	if (!pid)
		become(argv, in, out, err, parent, death_signal);
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
	return pid;
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

int child_start(struct child *child, const char *const *argv, unsigned int options)
{
	bool with_input = options & CHILD_WITH_INPUT;
	int in[2] = { -1, -1 }, out[2] = { -1, -1 }, err[2] = { -1, -1 }, failure;
	pid_t pid = -1;

	if (!(with_input && pipe2(in, O_CLOEXEC)) && !pipe2(out, O_CLOEXEC) &&
	    !pipe2(err, O_CLOEXEC))
		pid = spawn((char *const *)argv, in[0], out[1], err[1],
			    options & CHILD_CLEANS_UP ? SIGTERM : SIGKILL);
	failure = pid < 0 ? -errno : 0;
	close_if_open(in[0]);
	close_if_open(out[1]);
	close_if_open(err[1]);
	*child = (struct child){ MAX(pid, 0), in[1], out[0], err[0] };
	if (failure) {
		child_stop(child);
		return failure;
	}
	if (with_input)
		fcntl(child->in, F_SETFL, O_NONBLOCK);
	fcntl(child->out, F_SETFL, O_NONBLOCK);
	fcntl(child->err, F_SETFL, O_NONBLOCK);
	return 0;
}

void child_close_input(struct child *child)
{
	close_if_open(child->in);
	child->in = -1;
}

void child_ask_to_end(const struct child *child)
{
	if (child->pid)
		kill(child->pid, SIGTERM);
}

bool child_has_exited(const struct child *child)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

int child_stop(struct child *child)
{
	int status = 0;
	bool exited = false;

	close_if_open(child->in);
	close_if_open(child->out);
	close_if_open(child->err);
	if (child->pid) {
		/* Until it is collected, its pid cannot be another's. */
		kill(-child->pid, SIGKILL);
		kill(child->pid, SIGKILL);
		exited = TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0)) > 0 &&
			 WIFEXITED(status);
	}
	*child = (struct child){ 0, -1, -1, -1 };
	return exited ? WEXITSTATUS(status) : -1;
}
