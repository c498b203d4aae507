/* A program that we run and listen to. No shell is involved. */
#pragma once

#include "util/base.h"

#include <sys/types.h>

struct child {
	pid_t pid;	  /* 0 for none; it leads its own process group */
	int in, out, err; /* its stdin, stdout and stderr, which do not block; or -1 */
};

enum child_option {
	CHILD_WITH_INPUT = 1 << 0, /* otherwise its stdin is empty */
	CHILD_CLEANS_UP = 1 << 1,  /* at the thread's end it gets SIGTERM, and not SIGKILL */
};

/*
 * It dies with the calling thread. One that cannot be run
 * says so, and exits with 255. Returns 0 or -errno.
 */
int child_start(struct child *child, const char *const *argv, unsigned int options);

/* End it if it has not ended, and return its exit status, or -1 if we had to end it. */
int child_stop(struct child *child);

void child_close_input(struct child *child);

/* Ask it to end. It is still there for child_stop to collect. */
void child_ask_to_end(const struct child *child);

/* True once it has exited. It is still there for child_stop to collect. */
bool child_has_exited(const struct child *child);
