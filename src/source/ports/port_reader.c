#include "source/ports/port_reader.h"
#include "counters/counters.h"

#include <stdio.h>
#include <unistd.h>

/* A firmware command takes well under a millisecond. */
#define SLOW_CALL_NS (100 * NS_PER_MS)

/* In switchdev mode a device has a port for every function that it could have. */
#define UNUSED_PERIOD_NS (16 * NS_PER_S)

static void read_port(struct read_context *read_context, struct device_port *port)
{
	const struct pass *pass = read_context->pass;
	bool with_slow = !read_context->device->traffic_only && !pass->only_traffic &&
			 (pass->everything || pass->wants != port->wants ||
			  port->slow_due_ns <= pass->now_ns + pass->interval_ns / 2);

	if (!pass->everything && pass->now_ns < port->unused_until_ns)
		return;
	port->wants = pass->wants;
	if (with_slow)
		port->slow_due_ns = NEVER;
	read_traffic(read_context, port, with_slow);
	if (with_slow && !read_context->device->is_netdev)
		read_link(read_context, port);
	if (with_slow)
		read_slow_counters(read_context, port);
	if (with_slow && !read_context->device->is_netdev) {
		read_adapter(read_context, port);
		read_facts(read_context, port);
	}
	port->unused_until_ns = (port->entity->traits & TRAIT_ECHO) && port->state == STATE_DOWN
					? pass->now_ns + UNUSED_PERIOD_NS
					: 0;
}

static void run(struct task *task, void *reader)
{
	struct device *device = container_of(task, struct device, task);
	struct read_context read_context = { device, reader, &device->pass, -1, false };
	bool again = device->pass.now_ns >= device->describe_again_ns;

	if (again)
		device->describe_again_ns = NEVER;
	device->next_ns = 0;
	device->ailing = false;
	vec_each (port, &device->ports) {
		if ((!port->entity || port->outdated || again) &&
		    !describe_port(&read_context, port))
			port->outdated = false;
		if (!port->entity || device->describe_only)
			continue;
		read_port(&read_context, port);
		describe_changes(port);
		device->ailing |= read_context.slowest_ns >= SLOW_CALL_NS ||
				  counters_are_failing(port) ||
				  port->requests[REQUEST_QUERY].failures;
		if (device->is_netdev)
			device->next_ns = port->slow_due_ns;
	}
	if (read_context.folder >= 0)
		close(read_context.folder);
}

static void free_device(struct task *task)
{
	struct device *device = container_of(task, struct device, task);

	vec_each (port, &device->ports) {
		device_port_release(device, port);
		entity_unref(port->described);
		entity_unref(port->shown);
		free(port->pci_path);
		stated_facts_free(&port->facts);
		vec_free(&port->readings);
		vec_free(&port->late);
	}
	vec_free(&device->ports);
	free(device->path);
	free(device);
}

struct device *device_new(const struct listing *listing, uint32_t id, const char *class_path)
{
	struct device *device = calloc(1, sizeof(*device));

	if (!device || asprintf(&device->path, "%s/%s", class_path, listing->name) < 0) {
		free(device);
		return NULL;
	}
	device->task.run = run;
	device->task.free = free_device;
	device->listing = *listing;
	device->id = id;
	device->describe_again_ns = NEVER;
	return device;
}

int device_add_port(struct device *device, uint32_t number, double phase)
{
	/* What is shown until a reader has described it, which a stuck driver can prevent. */
	struct entity *bare = entity_new(device->id, device->listing.name, number);
	struct device_port port = { .number = number,
				    .phase = phase,
				    .state = ATTR_UNKNOWN,
				    .netdev_state = ATTR_UNKNOWN };

	entity_set(bare, PORT_PARENT, device->listing.parent);
	if (bare && device->is_netdev)
		bare->kind = KIND_NETDEV;
	port.shown = entity_seal(bare);
	if (port.shown && !vec_push(&device->ports, port))
		return 0;
	entity_unref(port.shown);
	return -ENOMEM;
}

struct device *device_twin(const struct device *device,
			   bool (*admits)(const struct device_port *port))
{
	struct device *twin = device_new(&device->listing, device->id, "");
	int err;

	if (!twin)
		return NULL;
	free(twin->path);
	twin->path = strdup(device->path);
	twin->inode = device->inode;
	err = twin->path ? 0 : -ENOMEM;
	for (size_t i = 0; !err && i < device->ports.count; i++)
		if (!admits || admits(&device->ports.items[i]))
			err = device_add_port(twin, device->ports.items[i].number,
					      device->ports.items[i].phase);
	if (!err)
		return twin;
	free_device(&twin->task);
	return NULL;
}

bool device_is_twin(const struct device *twin, const struct device *device)
{
	return twin->id == device->id && !strcmp(twin->listing.name, device->listing.name);
}
