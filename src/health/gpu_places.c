/* A GPU's nearest rails. Its description has the nearest ports of any role. */
#include "health/gpu_rules.h"
#include "health/tally.h"
#include "util/text.h"

/* One that -d leaves out has no role, and may be a rail. */
static bool may_be_rail(const port_healths *ports, const char *label)
{
	vec_each (port, ports)
		if (!strcmp((*port)->now->entity->label, label))
			return (*port)->role == PORT_ROLE_RAIL ||
			       (*port)->role == PORT_ROLE_UNKNOWN;
	return true;
}

/* NULL without memory. */
static struct entity *find_nearest(const struct entity *gpu, const port_healths *ports)
{
	const strings *any = entity_list(gpu, GPU_NEAREST_PORTS);
	struct entity *nearest = entity_new(gpu->device_id, gpu->label, gpu->number);
	strings rails = { 0 };
	int err = 0;

	for (enum pci_path path = 0; any->count && !rails.count && path < PATH_UNKNOWN; path++)
		vec_each (label, entity_list(gpu, GPU_PORTS_AT + path))
			err |= may_be_rail(ports, *label) ? strings_add(&rails, *label) : 0;
	entity_set_list(nearest, GPU_NEAREST_PORTS, rails.count ? &rails : any);
	strings_free(&rails);
	if (nearest && !nearest->failed && !err)
		return nearest;
	entity_unref(nearest);
	return NULL;
}

void gpu_places_review(struct rule_context *context, const port_healths *gpus,
		       const port_healths *ports)
{
	uint64_t roles = TEXT_HASH_START;

	for (size_t i = 0; gpus->count && i < ports->count; i++)
		roles = tally_mix(text_hash(roles, ports->items[i]->now->entity->label),
				  ports->items[i]->role);
	vec_each (item, gpus) {
		struct port_health *gpu = *item;
		const char *any = gpu->now->entity->text[GPU_NEAREST_PORTS];
		uint64_t hash = text_hash(roles, any ? any : "");

		if (gpu->nearest && hash == gpu->nearest_hash)
			continue;
		entity_unref(gpu->nearest);
		gpu->nearest = find_nearest(gpu->now->entity, ports);
		gpu->nearest_hash = hash;
		context->failed |= !gpu->nearest;
	}
}
