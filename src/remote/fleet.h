/* The producer for --hosts: one thread reads every host's recording stream into the ring. */
#pragma once

#include "core/model.h"
#include "core/ring.h"

/* All of it is borrowed until fleet_close. */
struct fleet_config {
	const strings *hosts, *ssh;
	const char *command; /* what each host runs */
	const char *command_with_processes;
	struct ring *ring;
	struct expectations expect;
	int64_t interval_ns;
	/* The command's limits, or 0. With one, a host that fails is not tried again. */
	uint64_t count;
	int64_t duration_ns;
};

struct fleet;

/* Start the thread, which ends the ring when it ends. Returns 0 or -errno. */
int fleet_open(struct fleet **fleet, const struct fleet_config *config);
void fleet_close(struct fleet *fleet);

/* From any thread: start this host again with its processes, unless that has been asked before. */
void fleet_add_processes(struct fleet *fleet, uint32_t host);
