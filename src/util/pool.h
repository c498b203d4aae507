/*
 * Reader threads, which alone make driver calls. A call can block for a minute where no signal
 * reaches it, so a busy reader is not joined: it owns what it touches, and frees it if left behind.
 * One thread submits; only pool_interrupt may be called from another.
 */
#pragma once

#include "util/base.h"

#include <stdatomic.h>

#define POOL_MOST_READERS 64
#define POOL_CLOSE_WAIT_NS (100 * NS_PER_MS)

/* What each thread keeps from one task to the next. It calls both itself. */
struct pool_context {
	void *(*enter)(void);
	void (*leave)(void *context);
};

struct task {
	void (*run)(struct task *task, void *context);
	void (*free)(struct task *task);
	int64_t took_ns[2]; /* its last two runs; valid while it is not busy */

	/* The pool's own. */
	atomic_bool busy;
	struct task *next;
	uint64_t batch; /* the one that waits for it, or 0 */
	bool abandoned;
};

struct pool;

/* NULL without memory. context may be NULL. Threads start as they are needed. */
struct pool *pool_new(const struct pool_context *context);

/*
 * Every task must have been dropped. Busy readers are left behind. Idle ones are joined, for
 * POOL_CLOSE_WAIT_NS at most, so that none is still ending while the program exits.
 */
void pool_close(struct pool *pool);

/* While a task is busy its submitter may touch nothing that run() uses. */
static inline bool task_is_busy(const struct task *task)
{
	return atomic_load_explicit(&task->busy, memory_order_acquire);
}

/* The length of a run, leaving out a single slow one. */
static inline int64_t task_usual_ns(const struct task *task)
{
	return MIN(task->took_ns[0], task->took_ns[1]);
}

/* Add an idle task to the next pool_run, which waits for it if awaited. */
void pool_add(struct pool *pool, struct task *task, bool awaited);

/*
 * Start what was added, on enough readers to finish within a fraction of interval_ns. Returns
 * when the awaited tasks are done, or when none has begun for grace_ns; a pause of the process that
 * outlasts the grace renews it, once. Returns 0, or -errno if there is no reader and none can be
 * started.
 */
int pool_run(struct pool *pool, int64_t interval_ns, int64_t grace_ns);

/*
 * Instead of pool_run, for tasks that would only wait for each other: one reader takes them in
 * turn. Returns when they are done, when one has taken grace_ns, or at deadline_ns.
 */
void pool_run_serially(struct pool *pool, int64_t grace_ns, int64_t deadline_ns);

/* Wait for one task that no pool_run is waiting for, until deadline_ns at most. */
void pool_await(struct pool *pool, struct task *task, int64_t deadline_ns);

/* Make this pool_run and all later ones return without waiting. */
void pool_interrupt(struct pool *pool);

/* Free a task now, or when its reader returns. */
void pool_drop(struct pool *pool, struct task *task);
