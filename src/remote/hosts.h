/* The producer for --hosts: one thread reads every host's recording into a sink. */
#pragma once

#include "capture/sink.h"
#include "remote/ssh.h"

/* What each host runs: a program and then arguments. */
struct remote_command {
	strings program;
	strings other_program; /* for where the first is not found; or empty */
	strings arguments;
};

void remote_command_free(struct remote_command *command);

/* All of it is borrowed until remote_hosts_close. */
struct remote_hosts_config {
	const strings *names;
	const struct route *route;
	const struct remote_command *command;
	struct sink *sink;
	const int *files; /* optional: each host's output is only copied to its own, and the sink
			     hears of failures */
	uint64_t most_copied_bytes;

	int64_t interval_ns;
	/* The command's limits, or 0. With one, a host that fails is not tried again. */
	uint64_t count;
	int64_t duration_ns;
};

struct remote_hosts;

/* Start the thread, which ends the sink when it ends. Returns 0 or -errno. */
int remote_hosts_open(struct remote_hosts **hosts, const struct remote_hosts_config *config);
void remote_hosts_close(struct remote_hosts *hosts);
