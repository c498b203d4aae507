/* A file or stream that output goes to. */
#pragma once

#include "core/buffer.h"

enum destination_mode {
	DESTINATION_REPLACE,
	DESTINATION_NEW,      /* refuse a file that exists */
	DESTINATION_SNAPSHOT, /* each write replaces the file atomically */
};

struct destination {
	struct buffer name; /* the path, or what to call the stream */
	int fd;		    /* or -1 for a snapshot's file */
	bool owned;
};

/*
 * Open pattern, with %h, %p and %% filled in; NULL is default_fd and "-" is stdout.
 * Returns 0 or -errno. Close it either way.
 */
int destination_open(struct destination *destination, const char *pattern, int default_fd,
		     enum destination_mode mode, struct error *error);

/* Write and empty *text. Returns 0 or -errno; -EPIPE means that the reader has gone. */
int destination_write(struct destination *destination, struct buffer *text, struct error *error);
int destination_close(struct destination *destination, struct error *error);

/* True if pattern names the regular file that fd has open. */
bool destination_is_file_of(const char *pattern, int fd);

/* What %p stands for: the process that the user started, and not its worker. */
void destination_remember_pid(void);
