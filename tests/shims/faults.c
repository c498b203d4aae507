/*
 * For LD_PRELOAD: faults that a test cannot cause from outside.
 *
 * FAIL_ALLOCATION=N makes the Nth allocation fail, and says so on stderr.
 * BREAK_NETLINK=overrun|truncated|oversized spoils every third reply that recv() gets.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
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
