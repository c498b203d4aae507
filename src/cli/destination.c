#include "cli/destination.h"
#include "cli/signals.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

static pid_t own_pid;

void destination_remember_pid(void)
{
	own_pid = getpid();
}

static void expand(struct buffer *path, const char *pattern)
{
	struct utsname names;

	for (; *pattern; pattern++) {
		if (*pattern != '%' || !pattern[1] || !strchr("hp%", pattern[1])) {
			buffer_add(path, pattern, 1);
		} else if (*++pattern == 'p') {
			buffer_printf(path, "%d", own_pid);
		} else if (*pattern == 'h' && !uname(&names)) {
			for (const char *c = names.nodename; *c; c++)
				buffer_add(path, *c == '/' ? "_" : c, 1);
		} else {
			buffer_text(path, "%");
		}
	}
}

int destination_open(struct destination *destination, const char *pattern, int default_fd,
		     enum destination_mode mode, struct error *error)
{
	struct stat status;
	const char *path;
	bool special;

	*destination = (struct destination){ .fd = pattern ? STDOUT_FILENO : default_fd };
	if (!pattern || !strcmp(pattern, "-")) {
		buffer_text(&destination->name,
			    destination->fd == STDOUT_FILENO ? "stdout" : "stderr");
		return 0;
	}
	expand(&destination->name, pattern);
	path = buffer_string(&destination->name);
	destination->fd = -1;
	if (destination->name.failed)
		return error_system(error, -ENOMEM, "cannot open %s", pattern);
	/* A device or a FIFO holds nothing to lose, and must not be renamed over. */
	special = !stat(path, &status) && !S_ISREG(status.st_mode);
	if (mode == DESTINATION_SNAPSHOT && !special)
		return 0;
	destination->fd = open(path,
			       O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY |
				       (mode == DESTINATION_NEW && !special ? O_EXCL : O_TRUNC),
			       0666);
	destination->owned = destination->fd >= 0;
	if (destination->owned)
		return 0;
	if (errno == EEXIST)
		return error_set(error, -EEXIST,
				 "%s exists: choose another name, or remove it first", path);
	return error_system(error, -errno, "cannot open %s", path);
}

static int write_all(int fd, const char *bytes, size_t length)
{
	while (length) {
		ssize_t written = write(fd, bytes, length);

		if (written < 0 && errno != EINTR && errno != EAGAIN)
			return -errno;
		if (written < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, 1000);
		if (written <= 0 && signals_stop_overdue())
			return -EPIPE;
		bytes += MAX(written, 0);
		length -= MAX(written, 0);
	}
	return 0;
}

/* The temporary name does not end in .prom, so a collector never reads it. */
static int replace(const char *path, const struct buffer *text)
{
	char temporary[4200];
	int fd, err;

	snprintf(temporary, sizeof(temporary), "%s.%d.tmp", path, getpid());
	unlink(temporary);
	fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return -errno;
	err = write_all(fd, text->bytes.items, text->bytes.count);
	if (close(fd) && !err)
		err = -errno;
	if (!err && rename(temporary, path))
		err = -errno;
	if (err)
		unlink(temporary);
	return err;
}

int destination_write(struct destination *destination, struct buffer *text, struct error *error)
{
	const char *name = buffer_string(&destination->name);
	int err = -ENOMEM;

	if (!text->failed && destination->fd < 0)
		err = replace(name, text);
	else if (!text->failed)
		err = write_all(destination->fd, text->bytes.items, text->bytes.count);
	buffer_clear(text);
	return err ? error_system(error, err, "cannot write to %s", name) : 0;
}

int destination_close(struct destination *destination, struct error *error)
{
	int err = 0;

	/* A network file system may report a full disk only now. */
	if (destination->owned && close(destination->fd))
		err = error_system(error, -errno, "cannot write to %s",
				   buffer_string(&destination->name));
	buffer_free(&destination->name);
	destination->owned = false;
	return err;
}
