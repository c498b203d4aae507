#include "source/linux/procfs.h"
#include "source/linux/sysfs.h"
#include "util/text.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#define SMALL_FILE_BYTES 8192
#define MOST_ENVIRON_BYTES (1 << 20)
#define STARTTIME_FIELD 22
#define THREADS_FIELD 20
#define CONTAINER_ID_DIGITS 64
#define SLURM_SCOPE "slurmstepd.scope/s"
#define BASE_32 "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
#define SLUID_DIGITS 13
#define POD_ID_LENGTH 36
#define HEX "0123456789abcdef"

typedef void parser(const char *text, size_t length, struct proc_info *info);

/* The number after key, or -1. */
static int64_t number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);
	uint64_t value;

	if (!at)
		return -1;
	at += strlen(key);
	return text_scan_u64(at + strspn(at, " \t"), &value) && value <= UINT32_MAX ? (int64_t)value
										    : -1;
}

void proc_parse_status(const char *text, size_t length, struct proc_info *info)
{
	int64_t pid = number_after(text, "\nTgid:");

	info->pid = pid > 0 ? pid : info->pid;
	info->uid = number_after(text, "\nUid:");
}

void proc_parse_stat(const char *text, size_t length, struct proc_info *info)
{
	/* The name may hold anything, parentheses too. */
	const char *open = strchr(text, '('), *at = strrchr(text, ')');

	if (open && at > open && !*info->command) {
		snprintf(info->command, sizeof(info->command), "%.*s", (int)(at - open - 1),
			 open + 1);
		text_clean(info->command);
	}
	if (at && at[1])
		info->state = at[2];
	for (int field = 2; at && field < STARTTIME_FIELD; field++) {
		if (field == THREADS_FIELD)
			info->threads = number_after(at, " ");
		at = strchr(at + 1, ' ');
	}
	if (!at || !text_scan_u64(at + 1, &info->started))
		info->started = 0;
}

void proc_parse_cmdline(const char *text, size_t length, struct proc_info *info)
{
	char joined[PROC_COMMAND_SIZE + 4];

	length = MIN(length, sizeof(joined) - 1);
	for (size_t i = 0; i < length; i++)
		joined[i] = (char)(text[i] ? text[i] : ' ');
	while (length && joined[length - 1] == ' ')
		length--;
	joined[length] = '\0';
	if (length)
		text_copy(info->command, sizeof(info->command), joined);
}

struct environment {
	const char *text, *end;
};

static const char *variable(const char *name, const void *context)
{
	const struct environment *environment = context;

	for (const char *at = environment->text; at < environment->end; at += strlen(at) + 1) {
		const char *rest = text_after(at, name);

		if (rest && *rest == '=')
			return rest + 1;
	}
	return NULL;
}

void proc_parse_environ(const char *text, size_t length, struct proc_info *info)
{
	struct launch launch =
		launcher_read(variable, &(struct environment){ text, text + length });

	if (*launch.job)
		memcpy(info->job, launch.job, sizeof(info->job));
	info->rank = launch.rank;
}

void proc_parse_cgroup(const char *text, size_t length, struct proc_info *info)
{
	const char *slurm = strstr(text, "slurm"), *sluid = strstr(text, SLURM_SCOPE);
	int64_t job = slurm ? number_after(slurm, "/job_") : -1;

	if (job >= 0)
		snprintf(info->job, sizeof(info->job), "%lld", (long long)job);
	/* From Slurm 26.05 the group has the job's SLUID instead. */
	if (job < 0 && sluid && strspn(sluid + strlen(SLURM_SCOPE), BASE_32) == SLUID_DIGITS)
		snprintf(info->job, sizeof(info->job), "s%.*s", SLUID_DIGITS,
			 sluid + strlen(SLURM_SCOPE));
	for (const char *at = text; (at = strstr(at, "pod")); at++) {
		if (strspn(at + 3, HEX "-_") != POD_ID_LENGTH)
			continue;
		snprintf(info->container, sizeof(info->container), "pod %.*s", POD_ID_LENGTH,
			 at + 3);
		/* systemd spells the id's dashes as underscores. */
		for (char *c = info->container; (c = strchr(c, '_'));)
			*c = '-';
		return;
	}
	for (const char *at = text; *at; at += MAX(strspn(at, HEX), 1)) {
		if (strspn(at, HEX) == CONTAINER_ID_DIGITS) {
			snprintf(info->container, sizeof(info->container), "%.12s", at);
			return;
		}
	}
}

static void parse_file_in(int proc, int64_t id, const char *name, size_t most, parser *parse,
			  struct proc_info *info)
{
	char path[64], *text = malloc(most + 1);
	size_t length = 0;
	ssize_t got = 0;
	int fd;

	snprintf(path, sizeof(path), "%s%lld/%s", proc == AT_FDCWD ? "/proc/" : "", (long long)id,
		 name);
	fd = text ? sysfs_open(proc, path) : -1;
	while (fd >= 0 && length < most && (got = read(fd, text + length, most - length)) > 0)
		length += got;
	if (fd >= 0 && got >= 0) {
		text[length] = '\0';
		parse(text, length, info);
	}
	if (fd >= 0)
		close(fd);
	free(text);
}

static void parse_file(int64_t id, const char *name, size_t most, parser *parse,
		       struct proc_info *info)
{
	parse_file_in(AT_FDCWD, id, name, most, parse, info);
}

void proc_read_launch(int proc, int64_t pid, struct proc_info *info)
{
	*info = (struct proc_info){ .pid = pid, .uid = -1, .rank = -1 };
	parse_file_in(proc, pid, "stat", SMALL_FILE_BYTES, proc_parse_stat, info);
	parse_file_in(proc, pid, "cgroup", SMALL_FILE_BYTES, proc_parse_cgroup, info);
	/* A process that waits in the kernel may hold its mmap lock. */
	if (info->state != 'D')
		parse_file_in(proc, pid, "environ", MOST_ENVIRON_BYTES, proc_parse_environ, info);
}

void proc_read_user(struct proc_info *info)
{
	struct passwd entry, *found = NULL;
	char room[4096];

#ifdef RDMATOP_STATIC
	/* A static program cannot load the name service's modules. */
	FILE *file = fopen("/etc/passwd", "re");

	while (file && !fgetpwent_r(file, &entry, room, sizeof(room), &found) &&
	       found->pw_uid != info->uid)
		continue;
	if (file)
		fclose(file);
#else
	getpwuid_r((uid_t)info->uid, &entry, room, sizeof(room), &found);
#endif
	if (found)
		text_copy(info->user, sizeof(info->user), found->pw_name);
}

bool proc_is_ours(void)
{
	struct sysfs_text self;
	uint64_t pid;

	return !sysfs_link_name(AT_FDCWD, "/proc/self", &self) &&
	       !sysfs_parse_count(self.text, &pid) && pid == (uint64_t)getpid();
}

void proc_read(int64_t thread, struct proc_info *info)
{
	*info = (struct proc_info){ .pid = thread, .uid = -1, .rank = -1 };
	if (!proc_is_ours())
		return;
	parse_file(thread, "status", SMALL_FILE_BYTES, proc_parse_status, info);
	parse_file(info->pid, "stat", SMALL_FILE_BYTES, proc_parse_stat, info);
	parse_file(thread, "cgroup", SMALL_FILE_BYTES, proc_parse_cgroup, info);
}

void proc_read_memory(int64_t thread, struct proc_info *info)
{
	parse_file(thread, "cmdline", PROC_COMMAND_SIZE + 4, proc_parse_cmdline, info);
	parse_file(thread, "environ", MOST_ENVIRON_BYTES, proc_parse_environ, info);
}

bool proc_refresh(struct proc_info *info)
{
	struct proc_info now = { .started = 0 };

	if (info->started)
		parse_file(info->pid, "stat", SMALL_FILE_BYTES, proc_parse_stat, &now);
	info->state = now.state;
	return now.started && now.started == info->started;
}
