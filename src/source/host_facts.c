#include "source/host_facts.h"
#include "source/gpus/topology_scan.h"
#include "source/linux/sysfs.h"
#include "source/ports/schedule.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

/* A device that comes or goes brings the next search forward, but not oftener than this. */
#define LEAST_PERIOD_NS (10 * NS_PER_S)

static struct entity *describe(const char *root)
{
	struct entity *description = host_description_new();
	struct topology topology = { .peer_memory = NULL };
	struct sysfs_text release;
	char path[PATH_MAX];

	if (!description)
		return NULL;
	/* /proc is taken from beside the sysfs, so that a saved tree does not get our own kernel.
	 */
	snprintf(path, sizeof(path), "%s/../proc/sys/kernel/osrelease", root);
	sysfs_read(AT_FDCWD, path, &release);
	entity_set_fact(description, FACT_KERNEL, release.text);
	description->failed |=
		topology_scan_gpus(&topology, root) || topology_scan_adapters(&topology, root);
	topology_state_facts(&topology, description);
	topology_free(&topology);
	if (!description->failed)
		return description;
	entity_unref(description);
	return NULL;
}

void host_facts_read(struct host_facts *own, const char *root, int64_t now_ns, struct frame *frame)
{
	if (now_ns >= own->due_ns || (frame->ports.count != own->port_count &&
				      now_ns >= own->due_ns - PERIOD_FACTS + LEAST_PERIOD_NS)) {
		struct entity *description = describe(root);

		/* Without memory or descriptors, the last description stands. */
		if (description &&
		    (!own->description || !entity_equal(description, own->description)))
			entity_hold(&own->description, description);
		entity_unref(description);
		own->due_ns = now_ns + PERIOD_FACTS;
		own->port_count = frame->ports.count;
	}
	entity_hold(&frame->description, own->description);
}
