/* What /proc tells about a process. Another user's simply has fewer fields. */
#pragma once

#include "util/launcher.h"

#define PROC_COMMAND_SIZE 512

/* An empty text or a negative number is unknown. */
struct proc_info {
	int64_t pid, uid, rank, threads;
	uint64_t started; /* tells it from a later process with the same pid */
	char state;	  /* as in ps; or 0 */
	char command[PROC_COMMAND_SIZE], user[64], job[JOB_ID_SIZE], container[48];
};

/* Describe the process that this thread belongs to. If it cannot be seen, pid is the thread's id.
 */
void proc_read(int64_t thread, struct proc_info *info);

/* These can block for good: behind the process's mmap lock, and in the name service. */
void proc_read_memory(int64_t thread, struct proc_info *info); /* its command line, job and rank */
void proc_read_user(struct proc_info *info);

/* Its state, job and rank, from the /proc that this descriptor names. This too can block. */
void proc_read_launch(int proc, int64_t pid, struct proc_info *info);

/* Netlink gives ids in our pid namespace, and /proc may be another's. */
bool proc_is_ours(void);

/* Read its state again. Returns false once the process that was described has ended. */
bool proc_refresh(struct proc_info *info);

/* The parsers. Each text has a NUL after its length bytes. */
void proc_parse_status(const char *text, size_t length, struct proc_info *info);
void proc_parse_stat(const char *text, size_t length, struct proc_info *info);
void proc_parse_cmdline(const char *text, size_t length, struct proc_info *info);
void proc_parse_environ(const char *text, size_t length, struct proc_info *info);
void proc_parse_cgroup(const char *text, size_t length, struct proc_info *info);
