#include "source/linux/sysfs.h"
#include "util/text.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_in(int dir, const char *path, int flags)
{
	int fd;

	if (dir < 0 && dir != AT_FDCWD)
		return dir;
	/* A saved tree may hold a FIFO, which must not block us. */
	fd = openat(dir, path, flags | O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return fd < 0 ? -errno : fd;
}

int sysfs_open(int dir, const char *path)
{
	return open_in(dir, path, 0);
}

int sysfs_open_folder(int dir, const char *path)
{
	return open_in(dir, path, O_DIRECTORY);
}

int sysfs_read_fd(int fd, struct sysfs_text *line)
{
	ssize_t length = pread(fd, line->text, sizeof(line->text) - 1, 0);
	int err = length < 0 ? -errno : 0;

	length = MAX(length, 0);
	while (length && strchr(" \t\r\n", line->text[length - 1]))
		length--;
	line->text[length] = '\0';
	return err;
}

int sysfs_read(int dir, const char *path, struct sysfs_text *line)
{
	int fd = sysfs_open(dir, path), err;

	*line->text = '\0';
	if (fd < 0)
		return fd;
	err = sysfs_read_fd(fd, line);
	close(fd);
	return err;
}

int sysfs_link_name(int dir, const char *path, struct sysfs_text *line)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir, path, target, sizeof(target) - 1);
	const char *slash;

	*line->text = '\0';
	if (length < 0)
		return -errno;
	while (length && target[length - 1] == '/')
		length--;
	target[length] = '\0';
	slash = strrchr(target, '/');
	text_copy(line->text, sizeof(line->text), slash ? slash + 1 : target);
	return 0;
}

bool sysfs_exists(int dir, const char *path)
{
	return !faccessat(dir, path, F_OK, 0);
}

void sysfs_driver_version(int dir, const char *driver, struct sysfs_text *line)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/module/version", driver);
	if (sysfs_read(dir, path, line) != -ENOENT)
		return;
	snprintf(path, sizeof(path), "%s/module", driver);
	if (sysfs_exists(dir, path))
		text_copy(line->text, sizeof(line->text), "kernel");
}

int sysfs_each(int dir, const char *path, int (*take)(int folder, const char *name, void *context),
	       void *context)
{
	_Alignas(struct dirent64) char buffer[8192];
	int folder = sysfs_open_folder(dir, path), err = MIN(folder, 0);
	long length;

	while (!err && (length = syscall(SYS_getdents64, folder, buffer, sizeof(buffer)))) {
		if (length < 0)
			err = -errno;
		for (long at = 0; !err && at < length;) {
			const char *name = buffer + at + offsetof(struct dirent64, d_name);
			unsigned short size;

			memcpy(&size, buffer + at + offsetof(struct dirent64, d_reclen),
			       sizeof(size));
			if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
				err = take(folder, name, context);
			at += size;
		}
	}
	if (folder >= 0)
		close(folder);
	return err;
}

static int add_name(int folder, const char *name, void *names)
{
	return strings_add(names, name);
}

static int by_name(const void *a, const void *b)
{
	return text_compare_natural(*(char *const *)a, *(char *const *)b);
}

int sysfs_list(int dir, const char *path, strings *names)
{
	int err = sysfs_each(dir, path, add_name, names);

	vec_sort(names, by_name);
	return err;
}

int sysfs_parse_count(const char *text, uint64_t *value)
{
	const char *end = text_scan_u64(text + strspn(text, " "), value);

	return end && !*end ? 0 : -EINVAL;
}

int sysfs_parse_state(const char *text, uint64_t *value)
{
	const char *end = text_scan_u64(text, value);

	return end && (!*end || *end == ':') ? 0 : -EINVAL;
}

int sysfs_parse_hex(const char *text, uint64_t *value)
{
	char *end;

	if (!text_after(text, "0x") || !isxdigit((unsigned char)text[2]))
		return -EINVAL;
	*value = strtoull(text, &end, 16);
	return *end ? -EINVAL : 0;
}

/* A positive decimal before this unit, in thousandths. */
static int parse_thousandths(const char *text, const char *unit, uint64_t *value)
{
	double number;
	const char *end = text_scan_decimal(text, &number);

	if (!end || strncasecmp(end, unit, strlen(unit)) != 0 || number < 0.001 || number > 1e6)
		return -EINVAL;
	*value = (uint64_t)llround(number * 1000);
	return 0;
}

int sysfs_parse_mbps(const char *text, uint64_t *value)
{
	return parse_thousandths(text, " Gb/s", value);
}

int sysfs_parse_lanes(const char *text, uint64_t *value)
{
	const char *open = strchr(text, '('), *end = open ? text_scan_u64(open + 1, value) : NULL;

	return end && *end == 'X' && *value ? 0 : -EINVAL;
}

int sysfs_parse_mtps(const char *text, uint64_t *value)
{
	return parse_thousandths(text, " GT/s", value);
}
