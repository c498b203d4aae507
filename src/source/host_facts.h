/* The description of this host as a whole. It comes from files that call no driver. */
#pragma once

#include "data/frame.h"

/* Zero it to start. */
struct host_facts {
	struct entity *description; /* a reference, or NULL */
	int64_t due_ns;
	size_t port_count; /* when it was made */
};

/* After the ports: give the frame its host's description. root is sysfs. */
void host_facts_read(struct host_facts *own, const char *root, int64_t now_ns, struct frame *frame);
