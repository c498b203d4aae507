/* Reader threads, with tasks that stick as a driver call can. */
#include "check.h"
#include "util/clock.h"
#include "util/pool.h"
#include "waiting.h"

#include <pthread.h>
#include <signal.h>

#define MOST_TASKS (POOL_MOST_READERS + 16)
#define INTERVAL_NS (10 * NS_PER_MS)

/* A grace that no passing test waits out, and one that several do. */
#define LONG_GRACE_NS (600 * NS_PER_S)
#define SHORT_GRACE_NS (100 * NS_PER_MS)

struct chore {
	struct task task;
	struct crew *crew;
	bool sticks;
	atomic_int runs, frees;
};

/* Readers that are left behind may still touch it, so each test's lasts as long as the program. */
struct crew {
	const struct pool_context *context;
	struct pool *pool;
	struct chore chores[MOST_TASKS];
	size_t count;
	sem_t stuck, released, freed;
};

static void run_chore(struct task *task, void *context)
{
	struct chore *chore = container_of(task, struct chore, task);

	chore->runs++;
	if (chore->sticks) {
		sem_post(&chore->crew->stuck);
		sem_wait(&chore->crew->released);
	}
}

static void free_chore(struct task *task)
{
	struct chore *chore = container_of(task, struct chore, task);

	chore->frees++;
	sem_post(&chore->crew->freed);
}

/* The first few chores stick. */
static void open_crew(struct crew *crew, size_t count, size_t sticking)
{
	crew->pool = pool_new(crew->context);
	crew->count = count;
	sem_init(&crew->stuck, 0, 0);
	sem_init(&crew->released, 0, 0);
	sem_init(&crew->freed, 0, 0);
	for (size_t i = 0; i < count; i++)
		crew->chores[i] = (struct chore){ .task = { .run = run_chore, .free = free_chore },
						  .crew = crew,
						  .sticks = i < sticking };
}

static void run_idle_chores(struct crew *crew, int64_t grace_ns)
{
	for (size_t i = 0; i < crew->count; i++)
		if (!task_is_busy(&crew->chores[i].task))
			pool_add(crew->pool, &crew->chores[i].task, true);
	assert_int_equal(pool_run(crew->pool, INTERVAL_NS, grace_ns), 0);
}

static void await_stuck(struct crew *crew, int count)
{
	while (count--)
		await_post(&crew->stuck);
}

static void close_crew(struct crew *crew)
{
	for (size_t i = 0; i < crew->count; i++)
		pool_drop(crew->pool, &crew->chores[i].task);
	pool_close(crew->pool);
}

/* Once the stuck calls return, every chore has been freed once. */
static void release_crew(struct crew *crew)
{
	for (size_t i = 0; i < crew->count; i++)
		sem_post(&crew->released);
	for (size_t i = 0; i < crew->count; i++)
		await_post(&crew->freed);
	for (size_t i = 0; i < crew->count; i++)
		assert_int_equal(crew->chores[i].frees, 1);
}

static void each_task_runs_once_a_pass(void **state)
{
	static struct crew crew;

	open_crew(&crew, 8, 0);
	for (int pass = 1; pass <= 200; pass++) {
		run_idle_chores(&crew, LONG_GRACE_NS);
		for (size_t i = 0; i < crew.count; i++)
			assert_int_equal(crew.chores[i].runs, pass);
	}
	close_crew(&crew);
	release_crew(&crew);
}

static void stuck_tasks_do_not_hold_up_the_others(void **state)
{
	static struct crew crew;

	open_crew(&crew, 8, 3);
	run_idle_chores(&crew, 5 * SHORT_GRACE_NS);
	await_stuck(&crew, 3);
	for (int pass = 2; pass <= 20; pass++) {
		run_idle_chores(&crew, LONG_GRACE_NS);
		for (size_t i = 0; i < crew.count; i++)
			assert_int_equal(crew.chores[i].runs, i < 3 ? 1 : pass);
	}
	close_crew(&crew);
	release_crew(&crew);
}

static void threads_stay_bounded_when_every_task_sticks(void **state)
{
	static struct crew crew;
	int started = 0;

	open_crew(&crew, MOST_TASKS, MOST_TASKS);
	for (int pass = 0; pass < 3; pass++)
		run_idle_chores(&crew, SHORT_GRACE_NS);
	await_stuck(&crew, POOL_MOST_READERS);
	close_crew(&crew);
	release_crew(&crew);
	array_each (chore, crew.chores)
		started += chore->runs;
	assert_int_equal(started, POOL_MOST_READERS);
}

static void a_busy_task_that_is_dropped_is_freed_by_its_reader(void **state)
{
	static struct crew crew;

	open_crew(&crew, 1, 1);
	pool_add(crew.pool, &crew.chores[0].task, false);
	assert_int_equal(pool_run(crew.pool, INTERVAL_NS, LONG_GRACE_NS), 0);
	await_stuck(&crew, 1);
	close_crew(&crew);
	assert_int_equal(crew.chores[0].frees, 0);
	release_crew(&crew);
}

static void *interrupt_when_stuck(void *argument)
{
	struct crew *crew = argument;

	sem_wait(&crew->stuck);
	pool_interrupt(crew->pool);
	return NULL;
}

static void an_interrupt_ends_the_wait_for_a_stuck_task(void **state)
{
	static struct crew crew;
	pthread_t thread;

	open_crew(&crew, 1, 1);
	assert_int_equal(pthread_create(&thread, NULL, interrupt_when_stuck, &crew), 0);
	run_idle_chores(&crew, LONG_GRACE_NS);
	pthread_join(thread, NULL);
	assert_true(task_is_busy(&crew.chores[0].task));
	close_crew(&crew);
	release_crew(&crew);
}

/* As after Ctrl-Z or under a CPU quota: all stand still, and the submitter is the first to go on.
 */
static pthread_t submitter;
static _Atomic int64_t resumed_ns;

static void stand_still(int number)
{
	clock_sleep_until(clock_now_ns() + 2 * SHORT_GRACE_NS);
	resumed_ns = clock_now_ns();
}

static void run_through_a_pause(struct task *task, void *context)
{
	pthread_kill(submitter, SIGUSR1);
	while (!resumed_ns)
		clock_sleep_until(clock_now_ns() + NS_PER_MS);
	clock_sleep_until(resumed_ns + SHORT_GRACE_NS / 10);
}

static void a_pause_of_the_whole_process_uses_up_no_grace(void **state)
{
	static struct crew crew;
	struct task *task = &crew.chores[0].task;
	int64_t began_ns = clock_now_ns(), paused_until_ns;

	submitter = pthread_self();
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = stand_still }, NULL);
	open_crew(&crew, 1, 0);
	task->run = run_through_a_pause;
	run_idle_chores(&crew, SHORT_GRACE_NS);
	paused_until_ns = resumed_ns;
	assert_true(!task_is_busy(task) ||
		    clock_now_ns() - MAX(paused_until_ns, began_ns) >= SHORT_GRACE_NS);
	close_crew(&crew);
	release_crew(&crew);
}

/* The C library and NVML keep data for each thread, and free it after its function returns. */
static pthread_key_t thread_data;
static sem_t may_end, has_ended;

static void *keep_data(void)
{
	pthread_setspecific(thread_data, &thread_data);
	return NULL;
}

/* Run one task, and close the pool of a reader whose last act is ending(). */
static void close_reader(struct crew *crew, void (*ending)(void *))
{
	static const struct pool_context context = { .enter = keep_data };

	sem_init(&may_end, 0, 0);
	sem_init(&has_ended, 0, 0);
	assert_int_equal(pthread_key_create(&thread_data, ending), 0);
	crew->context = &context;
	open_crew(crew, 1, 0);
	run_idle_chores(crew, LONG_GRACE_NS);
	close_crew(crew);
}

static void end_slowly(void *data)
{
	clock_sleep_until(clock_now_ns() + POOL_CLOSE_WAIT_NS / 10);
	sem_post(&has_ended);
}

static void closing_waits_until_an_idle_reader_is_gone(void **state)
{
	static struct crew crew;
	int64_t began_ns = clock_now_ns();

	close_reader(&crew, end_slowly);
	if (sem_trywait(&has_ended)) {
		assert_true(clock_now_ns() - began_ns >= POOL_CLOSE_WAIT_NS);
		await_post(&has_ended);
	}
}

static void end_when_allowed(void *data)
{
	sem_wait(&may_end);
	sem_post(&has_ended);
}

static void a_reader_that_sticks_as_it_ends_is_left_behind(void **state)
{
	static struct crew crew;

	close_reader(&crew, end_when_allowed);
	assert_int_equal(sem_trywait(&has_ended), -1);
	sem_post(&may_end);
	await_post(&has_ended);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_task_runs_once_a_pass),
		cmocka_unit_test(stuck_tasks_do_not_hold_up_the_others),
		cmocka_unit_test(threads_stay_bounded_when_every_task_sticks),
		cmocka_unit_test(a_busy_task_that_is_dropped_is_freed_by_its_reader),
		cmocka_unit_test(an_interrupt_ends_the_wait_for_a_stuck_task),
		cmocka_unit_test(a_pause_of_the_whole_process_uses_up_no_grace),
		cmocka_unit_test(closing_waits_until_an_idle_reader_is_gone),
		cmocka_unit_test(a_reader_that_sticks_as_it_ends_is_left_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
