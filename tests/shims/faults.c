/*
 * For LD_PRELOAD: faults that a test cannot cause from outside.
 *
 * FAIL_ALLOCATION=N makes the Nth allocation fail, and says so on stderr.
 * BREAK_NETLINK=overrun|truncated|oversized spoils every third reply that recv() gets.
 * CLOCK_STEP_FILE=LINK moves the wall clock by the seconds that the link leads to, once it exists.
 * STUCK_READS_FILE=FILE holds every pread() for as long as that file exists.
 * PAUSE_AT=fork|execl waits a moment before that call, and says [pause] at a fork;
 * PAUSE_AT=parent|child, after a fork.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these are glibc's own. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

static bool announce(void)
{
	static const char text[] = "[fault]\n";

	return write(STDERR_FILENO, text, sizeof(text) - 1) > 0;
}

static bool allocation_fails(void)
{
	static atomic_long made;
	const char *which = getenv("FAIL_ALLOCATION");

	if (!which || ++made != strtol(which, NULL, 10) || !announce())
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return allocation_fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return allocation_fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return allocation_fails() ? NULL : __libc_realloc(old, size);
}

ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
	static atomic_long replies;
	const char *how = getenv("BREAK_NETLINK");
	ssize_t length = recvfrom(fd, buffer, size, flags, NULL, NULL);

	/* Only netlink replies are received with MSG_TRUNC. */
	if (length <= 0 || !how || !(flags & MSG_TRUNC) || ++replies % 3 || !announce())
		return length;
	if (strcmp(how, "overrun") != 0)
		return strcmp(how, "truncated") != 0 ? (ssize_t)size + 1 : length / 2;
	errno = ENOBUFS;
	return -1;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	const char *link = clock == CLOCK_REALTIME ? getenv("CLOCK_STEP_FILE") : NULL;
	int result = (int)syscall(SYS_clock_gettime, clock, time);
	char step[32] = "";

	if (link && readlink(link, step, sizeof(step) - 1) > 0)
		time->tv_sec += strtol(step, NULL, 10);
	return result;
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
	const char *file = getenv("STUCK_READS_FILE");

	while (file && !access(file, F_OK))
		usleep(1000);
	return syscall(SYS_pread64, fd, buffer, size, offset);
}

static void pause_at(const char *place)
{
	const char *wanted = getenv("PAUSE_AT");

	if (!wanted || strcmp(wanted, place) != 0)
		return;
	if (strcmp(place, "fork") != 0 || write(STDERR_FILENO, "[pause]\n", 8) > 0)
		nanosleep(&(struct timespec){ .tv_nsec = 500000000 }, NULL);
}

static void pause_fork(void)
{
	pause_at("fork");
}

static void pause_parent(void)
{
	pause_at("parent");
}

static void pause_child(void)
{
	pause_at("child");
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(pause_fork, pause_parent, pause_child);
}

/* rdmatop gives it no argument but the name. */
int execl(const char *path, const char *arg, ...)
{
	pause_at("execl");
	return execv(path, (char *[]){ (char *)arg, NULL });
}
