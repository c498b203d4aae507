/*
 * A process cannot be reaped while one of its threads is stuck in a driver. So a run that must
 * end on time does its work in a child, and exits when the child reports its status. The same
 * split keeps a COMMAND, which the parent runs, clear of all that the measuring does.
 */
#pragma once

#include "reports/command_report.h"

#include <sys/types.h>

struct worker {
	pid_t pid;   /* 0 in the worker itself */
	int channel; /* a socket to the other side */
};

struct worker_message {
	enum {
		WORKER_READY,	/* to the parent: the baseline is taken, so start the command */
		WORKER_STARTED, /* to the worker: the command runs */
		WORKER_RESULT,	/* to the worker: the command has ended */
		WORKER_CANCEL,	/* to the worker: it could not be started */
		WORKER_DONE,	/* to the parent, last of all */
	} kind;
	int status;
	int stuck; /* with WORKER_DONE: do not wait for the exit */
	struct command_result result;
};

/* Fork, before any thread exists. Returns 0 in both processes, or -errno. */
int worker_start(struct worker *worker);

void worker_send(const struct worker *worker, struct worker_message message);

/* Wait for a message. If the other side has gone, it is WORKER_DONE with a failure. */
struct worker_message worker_receive(const struct worker *worker);

/* In the worker: send WORKER_DONE. With stuck, this does not return. */
void worker_report(struct worker *worker, int status, bool stuck);

/* In the parent: from now on, pass signals that ask for a stop to the worker. */
void worker_forward_signals(const struct worker *worker);

/* In the parent, with the last message: return the worker's status. */
int worker_collect(struct worker *worker, struct worker_message done);

/* Close every descriptor but keep, so that no pipe stays open behind a stuck thread. */
void worker_let_go(int keep);
