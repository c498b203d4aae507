/*
 * A process is a candidate if it has opened an RDMA device, which netlink tells of every user, or
 * if its environment gives it a rank, which finds a job that runs over TCP.
 *
 * A rank's shell and its data loaders inherit that environment. So a candidate is listed only if no
 * other stands for its rank better. For example, srun starts bash, which starts python, which forks
 * four loaders, and all six have SLURM_PROCID=3. Python is listed, because it has opened the
 * device, or failing that because it has the most threads.
 */
#include "source/ranks/rank_finder.h"
#include "source/linux/nldev_resources.h"
#include "source/linux/sysfs.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>
#include <unistd.h>

/* A process that is examined between its fork and its exec still has its parent's environment. */
#define EXAMINATIONS 2

#define MOST_CANDIDATES (16 * (size_t)MOST_RANKS)
#define SMALL_FILE_BYTES 4096

static bool is_launched(const struct rank_candidate *candidate)
{
	return candidate->number >= 0 || *candidate->job;
}

static void read_small(int dir, const char *folder, const char *name, char text[SMALL_FILE_BYTES])
{
	char path[SMALL_FILE_BYTES];
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", folder ? folder : "", name);
	fd = folder ? sysfs_open(dir, path) : -1;
	length = fd < 0 ? 0 : read(fd, text, SMALL_FILE_BYTES - 1);
	text[MAX(length, 0)] = '\0';
	if (fd >= 0)
		close(fd);
}

/* The number after key, or -1. */
static int64_t number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);
	uint64_t value;

	return at && text_scan_u64(at + strlen(key), &value) && value <= INT64_MAX ? (int64_t)value
										   : -1;
}

/* Cgroups */

/* The folder of the hierarchy whose line has this key, under a mount point; or NULL. */
static char *cgroup_folder(const char *lines, const char *key, const char *mount)
{
	const char *at = strstr(lines, key);
	char *folder;

	/* A group outside our cgroup namespace has a path with "..". */
	if (!at || strstr(at, "/.."))
		return NULL;
	at += strlen(key);
	return asprintf(&folder, "%s%.*s", mount, (int)strcspn(at, "\n"), at) < 0 ? NULL : folder;
}

/* A quota may be set on a group above the process's own, as on a pod or a Slurm job. */
static void climb_to_quota(const struct rank_finder *finder, char *folder)
{
	char text[SMALL_FILE_BYTES], *above = strdupa(folder);

	for (char *slash = strchr(above, '\0'); slash; slash = strrchr(above, '/')) {
		*slash = '\0';
		read_small(finder->cgroups, above, "cpu.stat", text);
		if (number_after(text, "nr_periods ") > 0) {
			folder[strlen(above)] = '\0';
			return;
		}
	}
}

static void find_cgroups(const struct rank_finder *finder, struct rank_candidate *candidate)
{
	char lines[SMALL_FILE_BYTES + 1] = "\n";
	const char *unified = sysfs_exists(finder->cgroups, "unified") ? "unified" : ".";

	read_small(finder->proc, units_integer(candidate->pid).text, "cgroup", lines + 1);
	free(candidate->cgroup_folder);
	free(candidate->quota_folder);
	candidate->cgroup_folder = cgroup_folder(lines, "\n0::", unified);
	candidate->quota_folder = cgroup_folder(lines, ":cpu,cpuacct:", "cpu");
	if (!candidate->quota_folder)
		candidate->quota_folder = cgroup_folder(lines, ":cpu:", "cpu");
	if (!candidate->quota_folder)
		candidate->quota_folder = cgroup_folder(lines, "\n0::", unified);
	if (candidate->quota_folder)
		climb_to_quota(finder, candidate->quota_folder);
}

/* Searching */

static struct rank_candidate *candidate_of(const struct rank_finder *finder, int64_t pid)
{
	vec_each (candidate, &finder->candidates)
		if (candidate->pid == pid)
			return candidate;
	return NULL;
}

static int examine(struct rank_finder *finder, int64_t pid, bool opens_device)
{
	struct rank_candidate *known = candidate_of(finder, pid), fresh = { pid };
	struct proc_info info;

	if (known) {
		known->opens_device |= opens_device;
		return 0;
	}
	proc_read_launch(finder->proc, pid, &info);
	if (!info.started || (!opens_device && info.rank < 0) ||
	    finder->candidates.count == MOST_CANDIDATES)
		return 0;
	fresh.number = info.rank;
	fresh.started = info.started;
	fresh.opens_device = opens_device;
	memcpy(fresh.job, info.job, sizeof(fresh.job));
	return vec_push(&finder->candidates, fresh);
}

static int take_context(const struct resource *context, void *argument)
{
	struct rank_finder *finder = argument;
	char status[SMALL_FILE_BYTES];
	int64_t pid;

	if (context->thread < 0)
		return 0;
	read_small(finder->proc, units_integer(context->thread).text, "status", status);
	pid = number_after(status, "\nTgid:\t");
	return pid > 0 ? examine(finder, pid, true) : 0;
}

static int by_pid(const void *a, const void *b)
{
	return COMPARE(((const struct examined_pid *)a)->pid,
		       ((const struct examined_pid *)b)->pid);
}

static int take_process(int folder, const char *name, void *argument)
{
	struct rank_finder *finder = argument;
	const struct examined_pid *known = NULL;
	struct examined_pid own = { 0 };
	uint64_t pid;

	if (sysfs_parse_count(name, &pid) || pid > INT32_MAX)
		return 0;
	own.pid = (int64_t)pid;
	if (finder->examined.count)
		known = bsearch(&own, finder->examined.items, finder->examined.count, sizeof(own),
				by_pid);
	own.times = known ? MIN(known->times, EXAMINATIONS) + 1 : 1;
	if (vec_push(&finder->next_examined, own))
		return -ENOMEM;
	/* Inside a job's step, rdmatop and whatever started it have a rank too. */
	return own.times > EXAMINATIONS || own.pid == getpid() || own.pid == getppid()
		       ? 0
		       : examine(finder, own.pid, false);
}

static bool stands_in_for(const struct rank_candidate *a, const struct rank_candidate *b)
{
	if (a->opens_device || b->opens_device)
		return !b->opens_device && is_launched(a);
	return a->number == b->number && !strcmp(a->job, b->job) &&
	       (a->threads != b->threads ? a->threads > b->threads : a->pid < b->pid);
}

/* Returns false if the process has ended. */
static bool read_state(const struct rank_finder *finder, struct rank_candidate *candidate,
		       char *state)
{
	struct proc_info info = { .started = 0 };
	char text[SMALL_FILE_BYTES];

	read_small(finder->proc, units_integer(candidate->pid).text, "stat", text);
	proc_parse_stat(text, strlen(text), &info);
	candidate->threads = info.threads;
	*state = info.state;
	/* A process whose main thread has exited is a zombie too, but has other threads. */
	return info.started == candidate->started && (info.state != 'Z' || info.threads > 1);
}

/* When a rank ends, its shell must not take its place. */
static void drop_ended(struct rank_finder *finder, bool has_lost_rank)
{
	size_t kept = 0;

	vec_each (candidate, &finder->candidates) {
		if (candidate->started && (candidate->is_listed || !has_lost_rank)) {
			finder->candidates.items[kept++] = *candidate;
			continue;
		}
		free(candidate->quota_folder);
		free(candidate->cgroup_folder);
	}
	finder->candidates.count = kept;
}

int rank_finder_search(struct rank_finder *finder, struct netlink *link)
{
	bool has_lost_rank = false;
	char state;
	int err;

	vec_each (candidate, &finder->candidates) {
		if (read_state(finder, candidate, &state))
			continue;
		candidate->started = 0;
		has_lost_rank |= candidate->is_listed;
	}
	drop_ended(finder, has_lost_rank);
	/* A device that has just gone has no users. */
	vec_each (index, &finder->device_indexes)
		resources_dump(link, *index,
			       (struct resource_sink){ RESOURCE_CONTEXT, take_context, finder });
	finder->next_examined.count = 0;
	err = sysfs_each(finder->proc, ".", take_process, finder);
	vec_sort(&finder->next_examined, by_pid);
	if (!err)
		err = vec_assign(&finder->examined, &finder->next_examined);
	vec_each (candidate, &finder->candidates)
		if (!candidate->threads)
			read_state(finder, candidate, &state);
	vec_each (candidate, &finder->candidates) {
		candidate->is_listed = true;
		vec_each (other, &finder->candidates)
			candidate->is_listed &= !stands_in_for(other, candidate);
		if (candidate->is_listed)
			find_cgroups(finder, candidate);
	}
	return err;
}

/* Reading */

static void read_times(const struct rank_finder *finder, const struct rank_candidate *candidate,
		       int64_t total_us[RANK_TIME_COUNT])
{
	static const char *const pressures[] = { "cpu.pressure", "memory.pressure", "io.pressure" };
	char text[SMALL_FILE_BYTES];
	int64_t ran_ns, throttled_ns;

	/* A kernel without these statistics prints zeros. */
	read_small(finder->proc, units_integer(candidate->pid).text, "schedstat", text);
	ran_ns = number_after(text, "");
	total_us[RANK_ON_CPU] = ran_ns > 0 ? ran_ns / NS_PER_US : -1;
	total_us[RANK_IN_RUN_QUEUE] = ran_ns > 0 ? number_after(text, " ") / NS_PER_US : -1;
	read_small(finder->cgroups, candidate->quota_folder, "cpu.stat", text);
	throttled_ns = number_after(text, "throttled_time ");
	total_us[RANK_THROTTLED] = throttled_ns >= 0 ? throttled_ns / NS_PER_US
						     : number_after(text, "throttled_usec ");
	for (size_t i = 0; i < ARRAY_SIZE(pressures); i++) {
		read_small(finder->cgroups, candidate->cgroup_folder, pressures[i], text);
		total_us[RANK_CPU_PRESSURE + i] = number_after(text, "total=");
	}
}

static struct rank_reading read_rank(const struct rank_finder *finder,
				     const struct rank_candidate *candidate, char state)
{
	struct rank_reading reading = { candidate->pid, candidate->number,
					.halt = halt_of_state(state),
					.is_launched = is_launched(candidate) };
	char text[SMALL_FILE_BYTES];

	read_times(finder, candidate, reading.total_us);
	/* The kernel prints 0 for another user's process, and for one that runs. */
	read_small(finder->proc, units_integer(candidate->pid).text, "wchan", text);
	text[strcspn(text, ".\n")] = '\0';
	if (state == 'R' || strcmp(text, "0") != 0)
		text_copy(reading.wait_channel, sizeof(reading.wait_channel),
			  state == 'R' ? RANK_RUNNING : text);
	return reading;
}

int rank_finder_read(struct rank_finder *finder, struct rank_list *list)
{
	bool has_lost_rank = false;
	int err = 0;

	list->all.count = 0;
	*list->job = '\0';
	vec_each (candidate, &finder->candidates) {
		char state;

		if (!candidate->is_listed || list->all.count == MOST_RANKS)
			continue;
		if (!read_state(finder, candidate, &state)) {
			candidate->started = 0;
			has_lost_rank = true;
			continue;
		}
		if (vec_push(&list->all, read_rank(finder, candidate, state)))
			err = -ENOMEM;
		if (!*list->job)
			memcpy(list->job, candidate->job, sizeof(list->job));
	}
	drop_ended(finder, has_lost_rank);
	return err;
}

void rank_finder_free(struct rank_finder *finder)
{
	vec_each (candidate, &finder->candidates)
		candidate->started = 0;
	drop_ended(finder, true);
	vec_free(&finder->candidates);
	vec_free(&finder->examined);
	vec_free(&finder->next_examined);
	vec_free(&finder->device_indexes);
	if (finder->proc >= 0)
		close(finder->proc);
	if (finder->cgroups >= 0)
		close(finder->cgroups);
}
