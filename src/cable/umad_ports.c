#include "cable/neighbors.h"
#include "counters/counters.h"
#include "fabric/node_names.h"
#include "fabric/umad.h"
#include "util/text.h"

#include <sys/utsname.h>

struct umad_ports {
	struct source source;
	VEC(struct entity *) entities;
	local_ports listed;
};

static int read_ports(struct source *source, const struct pass *pass, struct frame *frame,
		      struct error *error)
{
	struct umad_ports *own = container_of(source, struct umad_ports, source);
	struct utsname names;

	text_copy(frame->host.name, sizeof(frame->host.name),
		  uname(&names) ? "localhost" : names.nodename);
	umad_list_ports(&own->listed, NULL);
	vec_each (entity, &own->entities) {
		vec_each (port, &own->listed) {
			const struct reading states[] = {
				{ port->state, pass->now_ns, ATTR_STATE },
				{ port->phys_state, pass->now_ns, ATTR_PHYS_STATE },
				{ port->lid, pass->now_ns, ATTR_LID },
			};

			if (strcmp(port->device, (*entity)->text[PORT_DEVICE]) != 0 ||
			    port->number != (*entity)->number)
				continue;
			frame_add_port(frame, *entity, false);
			frame_add_readings(frame, states, ARRAY_SIZE(states));
		}
	}
	return 0;
}

static void close_ports(struct source *source)
{
	struct umad_ports *own = container_of(source, struct umad_ports, source);

	vec_each (entity, &own->entities)
		entity_unref(*entity);
	vec_free(&own->entities);
	vec_free(&own->listed);
	free(own);
}

static struct entity *describe(const struct local_port *port, size_t device_id)
{
	struct entity *entity = entity_new((uint32_t)device_id, port->device, port->number);

	entity_set(entity, PORT_LINK_LAYER, "InfiniBand");
	entity_set(entity, PORT_PROTOCOL, "ib");
	entity_set(entity, PORT_GUID, guid_with_colons(port->node_guid).text);
	return allocated(entity_seal(entity));
}

int umad_ports_open(struct source **source, const struct filter *filter, struct error *error)
{
	struct umad_ports *own = allocated(calloc(1, sizeof(*own)));
	struct filter chosen = { 0 };
	strings names = { 0 };
	int err;

	own->source = (struct source){ .read = read_ports, .close = close_ports };
	umad_list_ports(&own->listed, NULL);
	filter_copy(&chosen, filter);
	vec_each (port, &own->listed) {
		if (!strings_contain(&names, port->device))
			strings_add(&names, port->device);
		if (filter_admits(&chosen, port->device, port->number, NULL))
			vec_push(&own->entities, describe(port, names.count));
	}
	own->source.port_count = own->entities.count;
	err = names.count ? filter_check(&chosen, own->entities.count, &names, error) : -ENXIO;
	filter_free(&chosen);
	strings_free(&names);
	if (err)
		close_ports(&own->source);
	else
		*source = &own->source;
	return err;
}
