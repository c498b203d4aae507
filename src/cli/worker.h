/*
 * A process cannot be reaped while one of its threads is stuck in a driver. So a run that must
 * end on time does its work in a child, and exits when the child reports its status.
 */
#pragma once

#include "core/base.h"

#include <sys/types.h>

struct worker {
	pid_t pid;   /* 0 in the worker itself */
	int channel; /* a socket to the other side, which keeps messages apart */
};

/* Fork, before any thread exists. Returns 0 in both processes, or -errno. */
int worker_start(struct worker *worker);

/* In the worker, last of all: tell the parent. With stuck, it will not wait for the exit. */
void worker_report(struct worker *worker, int status, bool stuck);

/* In the parent: pass on signals to stop, and return the worker's status. */
int worker_wait(struct worker *worker);

/* Close every descriptor but keep, so that no pipe stays open behind a stuck thread. */
void worker_let_go(int keep);
