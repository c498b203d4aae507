/* The producer for --hosts: one thread reads every host's recording stream into the ring. */
#pragma once

#include "core/model.h"
#include "core/ring.h"

/* All of it is borrowed until fleet_close. */
struct fleet_config {
	const strings *hosts, *ssh;
	const char *command; /* what each host runs */
	struct ring *ring;
	struct expectations expect;
	int64_t interval_ns;
	bool bounded; /* the command ends by itself; a host that fails is then not tried again */
};

struct fleet;

/* Start the thread, which ends the ring when it ends. Returns 0 or -errno. */
int fleet_open(struct fleet **fleet, const struct fleet_config *config);
void fleet_close(struct fleet *fleet);
