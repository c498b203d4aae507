/* Small text files and folders, in the live /sys or a saved tree. Calls return 0 or -errno. */
#pragma once

#include "util/vec.h"

#define SYSFS_LINE_SIZE 256

/* A file's contents without the white space at their end. */
struct sysfs_text {
	char text[SYSFS_LINE_SIZE];
};

/* Returns a descriptor or -errno. dir may be a negative errno itself, which is passed on. */
int sysfs_open(int dir, const char *path);
int sysfs_open_folder(int dir, const char *path);

int sysfs_read_fd(int fd, struct sysfs_text *line);
int sysfs_read(int dir, const char *path, struct sysfs_text *line);

/* The last component of a symbolic link's target. */
int sysfs_link_name(int dir, const char *path, struct sysfs_text *line);
bool sysfs_exists(int dir, const char *path);

/* The version of the module behind a link to a driver: "kernel" if it states none; or empty. */
void sysfs_driver_version(int dir, const char *driver, struct sysfs_text *line);

/* Call take() with each entry but "." and "..", until it fails. Allocates nothing. */
int sysfs_each(int dir, const char *path, int (*take)(int folder, const char *name, void *context),
	       void *context);

/* Append a folder's entries, in natural order. */
int sysfs_list(int dir, const char *path, strings *names);

/* True of an error that says nothing about the file: we ran out of memory or descriptors. */
static inline bool sysfs_starved(int err)
{
	return err == -EMFILE || err == -ENFILE || err == -ENOMEM;
}

/* Parsers, which return 0 or -EINVAL. */
int sysfs_parse_count(const char *text, uint64_t *value); /* 123, and not "N/A (no PMA)" */
int sysfs_parse_state(const char *text, uint64_t *value); /* 4: ACTIVE */
int sysfs_parse_hex(const char *text, uint64_t *value);	  /* 0x1f */
int sysfs_parse_mbps(const char *text, uint64_t *value);  /* 2.5 Gb/sec (1X SDR) */
int sysfs_parse_lanes(const char *text, uint64_t *value); /* likewise */
int sysfs_parse_mtps(const char *text, uint64_t *value);  /* 16.0 GT/s PCIe */
