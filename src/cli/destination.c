#include "cli/destination.h"
#include "cli/file_name.h"
#include "cli/signals.h"
#include "record/format/decoder.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define WRITE_FLAGS (O_WRONLY | O_CLOEXEC | O_NOCTTY)
#define MOST_NUMBERED_NAMES 1000000

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* As with /dev/stdout: the shell has chosen whether that file is appended to. */
static int standard_fd_of(const struct stat *file)
{
	struct stat stream;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &stream) && is_same_file(file, &stream))
			return fd;
	return -1;
}

static bool is_named(const struct stat *file, const char *name)
{
	struct stat other;

	return !stat(name, &other) && is_same_file(file, &other);
}

/* Why a regular file must be kept, or NULL. */
static const char *reason_to_keep(const char *path, const struct stat *file,
				  const struct destination_config *config)
{
	char start[65536];
	ssize_t length;
	int fd;

	vec_each (name, config->host_files)
		if (is_named(file, *name))
			return "is the list of hosts";
	for (char *const *word = config->command; word && *word; word++)
		if (is_named(file, *word))
			return "is named by the command";
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return file->st_size ? "cannot be read, and so may be a recording" : NULL;
	length = read(fd, start, sizeof(start));
	close(fd);
	return length > 0 && wrong_format_recording(start, length)
		       ? "is a recording, or compressed like one, and -o never overwrites that"
		       : NULL;
}

static int open_fd(struct destination *destination, const char *path, int flags,
		   struct error *error)
{
	destination->fd = open(path, WRITE_FLAGS | flags, 0666);
	destination->owned = destination->fd >= 0;
	if (destination->owned)
		return 0;
	if (errno == EEXIST)
		return error_set(error, -EEXIST, "%s exists", path);
	return error_system(error, -errno, "cannot open %s", path);
}

static int find_file(struct destination *destination, const char *path, struct error *error)
{
	destination->file = realpath(path, NULL);
	return destination->file ? 0 : error_system(error, -errno, "cannot open %s", path);
}

/* Returns -EBUSY if another process writes to it. A file system without locks cannot tell. */
static int open_locked(struct destination *destination, const char *path, int flags, bool created,
		       struct error *error)
{
	/* Unlike flock, this kind of lock reaches across the nodes of a parallel file system. */
	struct flock whole = { .l_type = F_WRLCK };
	int err = open_fd(destination, path, O_CREAT | flags, error);

	if (err)
		return err;
	if (fcntl(destination->fd, F_OFD_SETLK, &whole) && (errno == EAGAIN || errno == EACCES)) {
		close(destination->fd);
		destination->owned = false;
		return error_set(error, -EBUSY, "%s is being written by another process", path);
	}
	destination->created = created;
	destination->committed = false;
	return created ? find_file(destination, path, error) : 0;
}

/* A network file system may report a full disk only now. */
static int close_file(struct destination *destination)
{
	int err;

	if (destination->created && !destination->committed && destination->file)
		unlink(destination->file);
	err = destination->owned && close(destination->fd) ? -errno : 0;
	destination->owned = destination->created = false;
	destination->fd = -1;
	return err;
}

/* A snapshot is renamed into place, so it has to know where a link leads. */
static int open_snapshot(struct destination *destination, const char *path, bool exists,
			 struct error *error)
{
	struct stat link;
	int err;

	if (lstat(path, &link)) {
		destination->file = allocated(strdup(path));
		return 0;
	}
	err = open_locked(destination, path, 0, !exists, error);
	/* A file that has lost its name, as /dev/fd can give, is written as a stream. */
	if (err == -EBUSY || (exists && find_file(destination, path, NULL)))
		return err;
	close_file(destination);
	return exists ? 0 : err;
}

static int open_path(struct destination *destination, const char *path,
		     const struct destination_config *config, struct error *error)
{
	struct stat file, recording;
	bool exists = !stat(path, &file);
	const char *reason;

	if (exists && config->mode != DESTINATION_NEW && !S_ISCHR(file.st_mode) &&
	    !fstat(config->recording_fd, &recording) && is_same_file(&file, &recording))
		return error_set(error, -EEXIST, "%s is the recording itself", path);
	/* A device or a FIFO holds nothing to lose, and must not be renamed over. */
	if (exists && !S_ISREG(file.st_mode))
		return open_fd(destination, path, 0, error);
	if (config->mode == DESTINATION_NEW)
		return open_locked(destination, path, O_EXCL, true, error);
	destination->fd = exists ? standard_fd_of(&file) : -1;
	if (destination->fd >= 0)
		return 0;
	reason = exists ? reason_to_keep(path, &file, config) : NULL;
	if (reason)
		return error_set(error, -EEXIST, "%s %s", path, reason);
	if (config->mode == DESTINATION_SNAPSHOT)
		return open_snapshot(destination, path, exists, error);
	return open_locked(destination, path, 0, !exists, error);
}

static int open_beside(struct destination *destination, const char *path, const struct error *why,
		       struct error *error)
{
	int err = -EEXIST;

	for (unsigned int number = 2;
	     (err == -EEXIST || err == -EBUSY) && number < MOST_NUMBERED_NAMES; number++) {
		buffer_clear(&destination->name);
		file_name_number(&destination->name, path, number);
		err = open_locked(destination, buffer_string(&destination->name), O_EXCL, true,
				  error);
	}
	if (!err) {
		struct error news;

		error_set(&news, 0, "%s: writing to %s instead", why->text,
			  buffer_string(&destination->name));
		fprintf(stderr, "rdmatop: warning: %s\n", news.text);
	}
	return err;
}

int destination_open(struct destination *destination, const struct destination_config *config,
		     struct error *error)
{
	const char *path = config->path;
	struct error why;
	bool taken;
	int err;

	*destination = (struct destination){ .fd = -1, .mode = config->mode, .committed = true };
	if (!path || !strcmp(path, "-")) {
		destination->fd = path ? STDOUT_FILENO : config->default_fd;
		buffer_text(&destination->name,
			    destination->fd == STDOUT_FILENO ? "stdout" : "stderr");
		return 0;
	}
	buffer_text(&destination->name, path);
	err = open_path(destination, path, config, &why);
	if (err == -EISDIR && config->mode == DESTINATION_NEW)
		error_set(&why, err, "%s is a folder (to record into it, add a final slash: %s/)",
			  path, path);
	/* A folder has the name, or another user's file. */
	taken = err == -EEXIST || (err && basename(path)[strspn(basename(path), ".")] &&
				   !access(path, F_OK) && (err == -EISDIR || err == -EACCES));
	if (err == -EBUSY || (taken && config->must_run))
		return open_beside(destination, path, &why, error);
	if (err == -EEXIST)
		return error_set(error, err, "%s: choose another name, or remove it first",
				 why.text);
	return err ? error_set(error, err, "%s", why.text) : 0;
}

static int write_failure(struct destination *destination, int err, struct error *error)
{
	return error_system(error, err, "cannot write to %s", buffer_string(&destination->name));
}

int destination_commit(struct destination *destination, struct error *error)
{
	bool empties = !destination->committed && destination->owned &&
		       destination->mode != DESTINATION_NEW;

	destination->committed = true;
	return empties && ftruncate(destination->fd, 0) ? write_failure(destination, -errno, error)
							: 0;
}

/*
 * The temporary name does not end in .prom, so a collector never reads it. It has the host's name
 * as well as the pid, for a folder that nodes share.
 */
static int replace(const char *path, const struct buffer *text)
{
	char temporary[PATH_MAX + HOST_NAME_MAX + 32], host[HOST_NAME_MAX + 1] = "";
	int fd, err;

	gethostname(host, sizeof(host));
	snprintf(temporary, sizeof(temporary), "%s.%s.%d.tmp", path, basename(host), getpid());
	unlink(temporary);
	fd = open(temporary, WRITE_FLAGS | O_CREAT | O_EXCL, 0666);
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
	int err = destination->fd < 0 ? replace(destination->file, text)
				      : buffer_write(text, destination->fd, signals_stop_overdue);

	buffer_clear(text);
	return err ? write_failure(destination, err, error) : 0;
}

int destination_close(struct destination *destination, struct error *error)
{
	int err = close_file(destination);

	if (err)
		write_failure(destination, err, error);
	buffer_free(&destination->name);
	free(destination->file);
	destination->file = NULL;
	return err;
}
