#include "source/qps/process_cache.h"
#include "util/clock.h"
#include "util/pool.h"
#include "util/vec.h"

#define WAIT_NS (50 * NS_PER_MS)

/* A process may rewrite its command line. */
#define REREAD_NS (10 * NS_PER_S)
#define REREAD_USER_NS (600 * NS_PER_S)

/* Of one process; or, with a start time of 0, of one user. */
struct lookup {
	struct task task;
	int64_t thread;
	struct proc_info found; /* the task's while it is busy */

	int64_t id; /* a pid or a uid */
	uint64_t started;
	struct proc_info known;
	int64_t due_ns, used_ns;
	bool awaited;
};

struct process_cache {
	atomic_uint references;
	pthread_mutex_t lock;
	struct pool *pool;
	VEC(struct lookup *) lookups;
};

struct process_cache *process_cache_new(void)
{
	struct process_cache *cache = calloc(1, sizeof(*cache));

	if (cache)
		cache->pool = pool_new(NULL);
	if (!cache || !cache->pool) {
		free(cache);
		return NULL;
	}
	atomic_init(&cache->references, 1);
	pthread_mutex_init(&cache->lock, NULL);
	return cache;
}

struct process_cache *process_cache_ref(struct process_cache *cache)
{
	if (cache)
		cache->references++;
	return cache;
}

void process_cache_unref(struct process_cache *cache)
{
	if (!cache || --cache->references)
		return;
	vec_each (lookup, &cache->lookups)
		pool_drop(cache->pool, &(*lookup)->task);
	vec_free(&cache->lookups);
	pool_close(cache->pool);
	pthread_mutex_destroy(&cache->lock);
	free(cache);
}

static void run(struct task *task, void *context)
{
	struct lookup *lookup = container_of(task, struct lookup, task);

	if (lookup->started)
		proc_read_memory(lookup->thread, &lookup->found);
	else
		proc_read_user(&lookup->found);
}

static void free_lookup(struct task *task)
{
	free(container_of(task, struct lookup, task));
}

/* NULL without memory. Those that have gone unused are dropped on the way. */
static struct lookup *find(struct process_cache *cache, int64_t id, uint64_t started,
			   int64_t now_ns)
{
	struct lookup *found = NULL;
	size_t kept = 0;

	vec_each (item, &cache->lookups) {
		struct lookup *lookup = *item;

		if (lookup->id == id && lookup->started == started)
			found = lookup;
		if (lookup != found && now_ns - lookup->used_ns > REREAD_NS &&
		    !task_is_busy(&lookup->task))
			free(lookup);
		else
			cache->lookups.items[kept++] = lookup;
	}
	cache->lookups.count = kept;
	if (found)
		return found;
	found = calloc(1, sizeof(*found));
	if (!found || vec_push(&cache->lookups, found)) {
		free(found);
		return NULL;
	}
	*found = (struct lookup){
		.task = { run, free_lookup }, .id = id, .started = started, .known.rank = -1
	};
	return found;
}

static void collect(struct lookup *lookup)
{
	if (lookup->awaited && !task_is_busy(&lookup->task)) {
		lookup->known = lookup->found;
		lookup->awaited = false;
	}
}

/* The last answer, which has no texts if there has been none; or NULL without memory. */
static const struct proc_info *look_up(struct process_cache *cache, int64_t id, uint64_t started,
				       int64_t thread)
{
	int64_t now_ns = clock_now_ns();
	struct lookup *lookup = find(cache, id, started, now_ns);

	if (!lookup)
		return NULL;
	lookup->used_ns = now_ns;
	collect(lookup);
	if (!lookup->awaited && now_ns >= lookup->due_ns) {
		lookup->thread = thread;
		lookup->found = (struct proc_info){ .uid = id, .rank = -1 };
		lookup->due_ns = now_ns + (started ? REREAD_NS : REREAD_USER_NS);
		lookup->awaited = true;
		pool_add(cache->pool, &lookup->task, true);
		pool_run(cache->pool, NS_PER_S, WAIT_NS);
		collect(lookup);
	}
	return &lookup->known;
}

void process_cache_fill(struct process_cache *cache, int64_t thread, struct proc_info *info)
{
	const struct proc_info *known;

	if (!cache || !info->started)
		return;
	pthread_mutex_lock(&cache->lock);
	known = look_up(cache, info->pid, info->started, thread);
	if (known && *known->command)
		memcpy(info->command, known->command, sizeof(info->command));
	if (known && *known->job)
		memcpy(info->job, known->job, sizeof(info->job));
	if (known && known->rank >= 0)
		info->rank = known->rank;
	known = info->uid < 0 ? NULL : look_up(cache, info->uid, 0, -1);
	if (known)
		memcpy(info->user, known->user, sizeof(info->user));
	pthread_mutex_unlock(&cache->lock);
}
