#include "util/pool.h"
#include "util/clock.h"
#include "util/thread.h"

#include <stdlib.h>

#define LONGEST_PASS_NS (100 * NS_PER_MS)

/* A wait that ends this late shows that we stood still, as under Ctrl-Z or a CPU quota. */
#define AWAY_NS (5 * NS_PER_MS)

struct queue {
	struct task *first, *last;
	size_t count;
};

struct pool {
	const struct pool_context *context;
	pthread_mutex_t lock;
	pthread_cond_t work, progress;
	struct queue queue;
	uint64_t batch;
	size_t awaited;		 /* of this batch, and not yet done */
	size_t readers, running; /* threads; and those in a task */
	int64_t began_ns;	 /* when a task was last taken */
	bool interrupted, closing, closed;
	pthread_t ending[POOL_MOST_READERS]; /* readers for pool_close to join */
	size_t ending_count;

	/* The submitter's own: what pool_add has gathered. */
	struct queue prompt, slow;
	int64_t work_ns;
};

static void enqueue(struct queue *queue, struct queue *more)
{
	if (!more->first)
		return;
	*(queue->first ? &queue->last->next : &queue->first) = more->first;
	queue->last = more->last;
	queue->count += more->count;
	*more = (struct queue){ 0 };
}

struct pool *pool_new(const struct pool_context *context)
{
	struct pool *pool = calloc(1, sizeof(*pool));

	if (pool) {
		pool->context = context;
		pthread_mutex_init(&pool->lock, NULL);
		clock_cond_init(&pool->work);
		clock_cond_init(&pool->progress);
	}
	return pool;
}

/* Unlock, and free the pool if this was its last user. */
static void leave(struct pool *pool)
{
	bool last = pool->closed && !pool->readers;

	pthread_mutex_unlock(&pool->lock);
	if (!last)
		return;
	pthread_cond_destroy(&pool->work);
	pthread_cond_destroy(&pool->progress);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

static struct task *dequeue(struct queue *queue)
{
	struct task *task = queue->first;

	if (task) {
		queue->first = task->next;
		queue->count--;
	}
	return task;
}

/* Called and returning with the lock held. */
static void run_job(struct pool *pool, struct task *task, void *context)
{
	int64_t began_ns = pool->began_ns = clock_now_ns();
	bool ends_batch, abandoned;

	pool->running++;
	if (!task->abandoned) {
		pthread_mutex_unlock(&pool->lock);
		task->run(task, context);
		task->took_ns[1] = task->took_ns[0];
		task->took_ns[0] = clock_now_ns() - began_ns;
		pthread_mutex_lock(&pool->lock);
	}
	pool->running--;
	ends_batch = task->batch == pool->batch && !--pool->awaited;
	abandoned = task->abandoned;
	atomic_store_explicit(&task->busy, false, memory_order_release);
	if (!ends_batch && !abandoned)
		return;
	pthread_mutex_unlock(&pool->lock);
	if (ends_batch)
		pthread_cond_signal(&pool->progress);
	if (abandoned)
		task->free(task);
	pthread_mutex_lock(&pool->lock);
}

static void *serve(void *argument)
{
	struct pool *pool = argument;
	void *context = pool->context ? pool->context->enter() : NULL;

	pthread_mutex_lock(&pool->lock);
	while (pool->queue.first || !pool->closing) {
		if (pool->queue.first)
			run_job(pool, dequeue(&pool->queue), context);
		else
			clock_wait(&pool->work, &pool->lock, NEVER);
	}
	if (context)
		pool->context->leave(context);
	pool->readers--;
	if (pool->closed)
		pthread_detach(pthread_self());
	else
		pool->ending[pool->ending_count++] = pthread_self();
	pthread_cond_signal(&pool->progress);
	leave(pool);
	return NULL;
}

/*
 * Set this many more readers to work, waking idle ones before starting new ones. The lock is let
 * go meanwhile, or each would wake only to wait for it.
 */
static int wake_readers(struct pool *pool, size_t wanted)
{
	size_t idle = pool->readers - pool->running;
	int err = 0;

	wanted = MIN(wanted, pool->queue.count);
	for (size_t i = idle; !err && i < wanted && pool->readers < POOL_MOST_READERS; i++) {
		pthread_t thread;

		err = thread_start(&thread, "rdmatop-reader", serve, pool);
		pool->readers += !err;
	}
	pthread_mutex_unlock(&pool->lock);
	if (wanted >= idle)
		pthread_cond_broadcast(&pool->work);
	for (size_t i = 0; i < wanted && wanted < idle; i++)
		pthread_cond_signal(&pool->work);
	pthread_mutex_lock(&pool->lock);
	return pool->readers ? 0 : err;
}

void pool_add(struct pool *pool, struct task *task, bool awaited)
{
	atomic_store_explicit(&task->busy, true, memory_order_relaxed);
	task->next = NULL;
	task->batch = awaited ? pool->batch + 1 : 0;
	enqueue(awaited ? &pool->prompt : &pool->slow, &(struct queue){ task, task, 1 });
	pool->work_ns += awaited ? task_usual_ns(task) : 0;
}

int pool_run(struct pool *pool, int64_t interval_ns, int64_t grace_ns)
{
	int64_t timeout_ns = CLAMP(interval_ns / 2, 2 * NS_PER_MS, 20 * NS_PER_MS);
	int64_t target_ns = MIN(interval_ns * 2 / 5, LONGEST_PASS_NS), helped_ns = clock_now_ns();
	size_t readers_needed = pool->slow.count;
	bool outnumbered, was_away = false;
	int err;

	if (pool->prompt.count)
		readers_needed += MIN((size_t)(pool->work_ns / target_ns) + 1, pool->prompt.count);
	pool->work_ns = 0;
	pthread_mutex_lock(&pool->lock);
	pool->batch++;
	pool->awaited = pool->prompt.count;
	pool->began_ns = helped_ns;
	enqueue(&pool->queue, &pool->prompt);
	readers_needed += pool->queue.count - pool->awaited;
	enqueue(&pool->queue, &pool->slow);
	outnumbered = pool->queue.count > readers_needed;
	err = readers_needed ? wake_readers(pool, readers_needed) : 0;
	while (!err && pool->awaited && !pool->interrupted) {
		int64_t now_ns = clock_now_ns(), until_ns = pool->began_ns + grace_ns;

		/* Readers that stood still with us get their grace once more. */
		if (now_ns >= until_ns + AWAY_NS && !was_away) {
			was_away = true;
			pool->began_ns = now_ns;
			continue;
		}
		if (now_ns >= until_ns)
			break;
		/* Jobs are waiting behind readers that are slow or stuck. */
		if (outnumbered && pool->queue.first &&
		    now_ns >= MAX(pool->began_ns, helped_ns) + timeout_ns) {
			wake_readers(pool, MAX(pool->running, 1));
			helped_ns = now_ns;
			continue;
		}
		if (outnumbered && pool->queue.first)
			until_ns = MIN(until_ns, MAX(pool->began_ns, helped_ns) + timeout_ns);
		clock_wait(&pool->progress, &pool->lock, until_ns);
	}
	pthread_mutex_unlock(&pool->lock);
	return err;
}

void pool_run_serially(struct pool *pool, int64_t grace_ns, int64_t deadline_ns)
{
	pool->work_ns = 0;
	pthread_mutex_lock(&pool->lock);
	pool->batch++;
	pool->awaited = pool->prompt.count;
	enqueue(&pool->queue, &pool->prompt);
	if (pool->queue.first && !pool->running) {
		pool->began_ns = clock_now_ns();
		wake_readers(pool, 1);
	}
	while (pool->awaited && !pool->interrupted &&
	       clock_now_ns() < MIN(pool->began_ns + grace_ns, deadline_ns))
		clock_wait(&pool->progress, &pool->lock,
			   MIN(pool->began_ns + grace_ns, deadline_ns));
	pthread_mutex_unlock(&pool->lock);
}

void pool_await(struct pool *pool, struct task *task, int64_t deadline_ns)
{
	pthread_mutex_lock(&pool->lock);
	task->batch = ++pool->batch;
	pool->awaited = 1;
	while (task_is_busy(task) && !pool->interrupted && clock_now_ns() < deadline_ns)
		clock_wait(&pool->progress, &pool->lock, deadline_ns);
	pthread_mutex_unlock(&pool->lock);
}

void pool_interrupt(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->interrupted = true;
	pthread_cond_signal(&pool->progress);
	pthread_mutex_unlock(&pool->lock);
}

void pool_drop(struct pool *pool, struct task *task)
{
	bool busy;

	pthread_mutex_lock(&pool->lock);
	busy = task->abandoned = task_is_busy(task);
	pthread_mutex_unlock(&pool->lock);
	if (!busy)
		task->free(task);
}

void pool_close(struct pool *pool)
{
	int64_t until_ns = clock_now_ns() + POOL_CLOSE_WAIT_NS;

	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	while (pool->queue.first) {
		struct task *task = dequeue(&pool->queue);

		task->free(task);
	}
	pthread_cond_broadcast(&pool->work);
	while (pool->readers > pool->running && clock_now_ns() < until_ns)
		clock_wait(&pool->progress, &pool->lock, until_ns);
	while (pool->ending_count) {
		pthread_t thread = pool->ending[--pool->ending_count];

		if (!thread_ends_within(thread, until_ns - clock_now_ns()))
			pthread_detach(thread);
	}
	pool->closed = true;
	leave(pool);
}
