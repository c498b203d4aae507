#include "cli/destination.h"
#include "cli/signals.h"

#include <fcntl.h>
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

bool destination_is_file_of(const char *pattern, int fd)
{
	struct buffer path = { 0 };
	struct stat named, open;
	bool same;

	expand(&path, pattern);
	same = fd >= 0 && !fstat(fd, &open) && S_ISREG(open.st_mode) &&
	       !stat(buffer_string(&path), &named) && named.st_dev == open.st_dev &&
	       named.st_ino == open.st_ino;
	buffer_free(&path);
	return same;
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
	err = buffer_write(text, fd, NULL);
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
	int err = destination->fd < 0 ? replace(name, text)
				      : buffer_write(text, destination->fd, signals_stop_overdue);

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
