#include "source/ranks/rank_scan.h"
#include "source/linux/reader.h"
#include "source/linux/sysfs.h"
#include "source/ranks/rank_finder.h"
#include "util/clock.h"

#include <fcntl.h>
#include <unistd.h>

#define READ_NS NS_PER_S
#define SEARCH_NS (5 * NS_PER_S)

/* A frame waits this long for the reading, which otherwise goes into a later frame. */
#define GRACE_NS (50 * NS_PER_MS)

struct rank_task {
	struct task task;
	struct rank_finder finder;
	bool searches;
	struct rank_list result; /* its time is 0 once it has been taken */
};

static void run(struct task *task, void *context)
{
	struct rank_task *own = container_of(task, struct rank_task, task);
	struct reader *reader = context;
	int err = own->searches ? rank_finder_search(&own->finder, &reader->rdma) : 0;

	if (!err)
		err = rank_finder_read(&own->finder, &own->result);
	own->result.time_ns = err ? 0 : clock_now_ns();
}

static void free_task(struct task *task)
{
	struct rank_task *own = container_of(task, struct rank_task, task);

	rank_finder_free(&own->finder);
	vec_free(&own->result.all);
	free(own);
}

/*
 * The processes that belong to a tree are in the proc beside it, as with /host/sys and /host/proc.
 */
static struct rank_task *task_new(const char *sysfs)
{
	struct rank_task *own = calloc(1, sizeof(*own));
	int root;

	if (!own)
		return NULL;
	root = sysfs_open_folder(AT_FDCWD, sysfs ? sysfs : "/sys");
	own->task.run = run;
	own->task.free = free_task;
	own->finder.cgroups = sysfs_open_folder(root, "fs/cgroup");
	own->finder.proc = sysfs	    ? sysfs_open_folder(root, "../proc")
			   : proc_is_ours() ? sysfs_open_folder(AT_FDCWD, "/proc")
					    : -ESRCH;
	if (root >= 0)
		close(root);
	return own;
}

static int start(struct rank_scan *scan, const struct inventory *inventory, const struct pass *pass)
{
	struct rank_finder *finder = &scan->task->finder;
	int64_t soon_ns = pass->now_ns + pass->interval_ns / 2;

	if (soon_ns < scan->read_due_ns)
		return 0;
	scan->read_due_ns = pass->now_ns + READ_NS;
	scan->task->searches = soon_ns >= scan->search_due_ns;
	if (scan->task->searches)
		scan->search_due_ns = pass->now_ns + SEARCH_NS;
	finder->device_indexes.count = 0;
	vec_each (device, &inventory->devices)
		if ((*device)->listing.index != NO_INDEX && !(*device)->is_netdev &&
		    (*device)->ports.count &&
		    vec_push(&finder->device_indexes, (*device)->listing.index))
			return -ENOMEM;
	pool_add(scan->pool, &scan->task->task, true);
	pool_run(scan->pool, READ_NS, MIN(GRACE_NS, pass->interval_ns / 4));
	return 0;
}

int rank_scan_read(struct rank_scan *scan, const struct inventory *inventory,
		   const struct pass *pass, struct frame *frame)
{
	struct rank_task *own;
	int err = 0;

	if (!(pass->wants & WANT_RANKS))
		return 0;
	if (!scan->task && !(scan->task = task_new(scan->sysfs)))
		return -ENOMEM;
	own = scan->task;
	if (own->finder.proc < 0 || task_is_busy(&own->task))
		return 0;
	if (!own->result.time_ns)
		err = start(scan, inventory, pass);
	if (err || task_is_busy(&own->task) || !own->result.time_ns)
		return err;
	err = rank_list_copy(&frame->ranks, &own->result);
	own->result.time_ns = 0;
	return err;
}

void rank_scan_close(struct rank_scan *scan)
{
	if (scan->task)
		pool_drop(scan->pool, &scan->task->task);
	pool_close(scan->pool);
	free(scan->sysfs);
}
