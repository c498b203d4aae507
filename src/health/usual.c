#include "health/usual.h"
#include "util/text.h"

#define BUSY_GBPS 1.0

void usual_clear(struct usual *usual)
{
	vec_each (port, &usual->ports)
		entity_unref(port->entity);
	usual->ports.count = usual->hosts.count = 0;
	tally_clear(&usual->facts);
	switch_census_clear(&usual->switches);
}

void usual_free(struct usual *usual)
{
	usual_clear(usual);
	vec_free(&usual->ports);
	vec_free(&usual->hosts);
	tally_free(&usual->facts);
	switch_census_free(&usual->switches);
}

static uint64_t name_of(const struct entity *port)
{
	return text_hash(TEXT_HASH_START, port->label);
}

/* The PCI id does not depend on whether the GPUs are read. Only old recordings lack it. */
static uint64_t gpu_model_of(const struct sample *sample)
{
	const char *name = fact_get(FACT_GPU_DEVICE_ID, sample).text;

	for (size_t i = 0; !name && !sample->description && i < sample->gpus.count; i++)
		name = sample->gpus.items[i].entity->text[GPU_NAME];
	return name ? text_hash(TEXT_HASH_START, name) : 0;
}

/* Boyer and Moore's vote ends at the model of most rails, whichever cards have been replaced. */
uint64_t rail_model_of(const struct sample *sample)
{
	uint64_t model = 0;
	int lead = 0;

	vec_each (port, &sample->ports) {
		if (!port->is_rail_by_model || port_is_down(port))
			continue;
		model = lead ? model : port->entity->peer_group;
		lead += port->entity->peer_group == model ? 1 : -1;
	}
	return model;
}

int usual_add(struct usual *usual, const struct sample *sample)
{
	struct usual_host host = { .rail_model = rail_model_of(sample),
				   .gpu_model = gpu_model_of(sample),
				   .hosts = 1,
				   .position_ns = sample->position_ns };

	host.model = tally_mix(host.rail_model, host.gpu_model);
	vec_each (port, &sample->ports) {
		if (!port->is_rail_by_model || port_is_down(port))
			continue;
		host.rails++;
		host.gbps = add_known(host.gbps, port_link_gbps(port));
	}
	if (!host.rails && (sample->ports.count || !host.gpu_model))
		return 0;
	vec_each (port, &sample->ports) {
		struct usual_port own = { host.model,
					  name_of(port->entity),
					  port->entity,
					  .as_rail = port->is_rail_by_model,
					  .busy = port->load_gbps >= BUSY_GBPS,
					  .mbps = port->attrs[ATTR_LINK_MBPS] };

		if (!port_is_up(port))
			continue;
		if (vec_push(&usual->ports, own))
			return -ENOMEM;
		entity_ref(own.entity);
	}
	return switch_census_add(&usual->switches, sample) ? -ENOMEM
							   : vec_push(&usual->hosts, host);
}

static int by_model_and_size(const void *left, const void *right)
{
	const struct usual_host *a = left, *b = right;

	if (a->model != b->model)
		return COMPARE(a->model, b->model);
	return a->rails != b->rails ? COMPARE(a->rails, b->rails) : COMPARE(a->gbps, b->gbps);
}

static int by_name(const void *left, const void *right)
{
	const struct usual_port *a = left, *b = right;

	return a->model != b->model ? COMPARE(a->model, b->model) : COMPARE(a->name, b->name);
}

static int by_name_and_speed(const void *left, const void *right)
{
	const struct usual_port *a = left, *b = right;

	return by_name(a, b) ? by_name(a, b) : COMPARE(a->mbps, b->mbps);
}

static struct usual_port sum_up(const struct usual_port *first, const struct usual_port *end)
{
	struct usual_port sum = { first->model, first->name, .hosts = (unsigned int)(end - first),
				  .mbps = first[(end - first) / 2].mbps,
				  .most_mbps = end[-1].mbps };
	int lead = 0;

	/* The same vote ends at the slot that most hosts have under this name. */
	for (const struct usual_port *port = first; port < end; port++) {
		sum.entity = lead ? sum.entity : port->entity;
		lead += port_is_same(sum.entity, port->entity) ? 1 : -1;
		sum.as_rail += port->as_rail;
		sum.busy += port->busy;
	}
	entity_ref(sum.entity);
	for (const struct usual_port *port = first; port < end; port++)
		entity_unref(port->entity);
	return sum;
}

void usual_sum_up(struct usual *usual)
{
	struct usual_host *hosts = usual->hosts.items;
	struct usual_port *ports = usual->ports.items;
	size_t kept = 0;

	switch_census_sum_up(&usual->switches);
	vec_sort(&usual->hosts, by_model_and_size);
	for (size_t first = 0, end = 0; first < usual->hosts.count; first = end) {
		int64_t oldest_ns = NEVER;

		for (; end < usual->hosts.count && hosts[end].model == hosts[first].model; end++)
			oldest_ns = MIN(oldest_ns, hosts[end].position_ns);
		hosts[kept] = hosts[(first + end) / 2];
		hosts[kept].position_ns = oldest_ns;
		hosts[kept++].hosts = (unsigned int)(end - first);
	}
	usual->hosts.count = kept;
	kept = 0;
	vec_sort(&usual->ports, by_name_and_speed);
	for (size_t first = 0, end = 0; first < usual->ports.count; first = end) {
		while (end < usual->ports.count && !by_name(&ports[end], &ports[first]))
			end++;
		ports[kept++] = sum_up(&ports[first], &ports[end]);
	}
	usual->ports.count = kept;
	/* Most hosts may each lack another rail. */
	vec_each (model, &usual->hosts) {
		unsigned int names = 0;

		vec_each (port, &usual->ports)
			names += port->model == model->model && 2 * port->as_rail > model->hosts;
		model->most_rails = MAX(model->rails, names);
	}
}

static unsigned int count_of_model(const struct sample *sample, uint64_t model)
{
	unsigned int count = 0;

	vec_each (port, &sample->ports)
		count += port->entity->peer_group == model;
	return count;
}

/* A storage server has no GPU, and may have a few adapters of the rails' model, working or not. */
static bool is_of_smaller_build(const struct sample *sample, uint64_t gpu_model,
				const struct usual_host *hosts)
{
	unsigned int adapters = count_of_model(sample, hosts->rail_model);

	return !gpu_model && hosts->gpu_model && adapters && 2 * adapters <= hosts->rails;
}

/* A host that has lost all its rails is left with ports that the others have too, or with none. */
static bool could_be_remains(const struct usual *usual, const struct usual_host *hosts,
			     const struct sample *sample)
{
	uint64_t model = rail_model_of(sample);

	vec_each (port, &usual->ports)
		if (port->model == hosts->model && port->entity->peer_group == model)
			return true;
	return !model;
}

/* One host's front end may be of the model of another's rails. */
static int likeness(const struct usual_host *hosts, uint64_t rail_model, uint64_t gpu_model)
{
	return 2 * (hosts->rail_model == rail_model) + (hosts->gpu_model == gpu_model);
}

/* A host whose rails are all down still has their model, and one without GPUs may have lost all. */
const struct usual_host *usual_for_host(const struct usual *usual, const struct sample *sample)
{
	const struct usual_host *most = NULL, *like = NULL;
	uint64_t rail_model, gpu_model;
	int best = -1;

	if (!usual || !usual->hosts.count)
		return NULL;
	rail_model = rail_model_of(sample);
	gpu_model = gpu_model_of(sample);
	vec_each (hosts, &usual->hosts) {
		int own = likeness(hosts, rail_model, gpu_model);

		if (hosts->hosts < 2 || (gpu_model && hosts->gpu_model != gpu_model) ||
		    is_of_smaller_build(sample, gpu_model, hosts))
			continue;
		if (!most || hosts->hosts > most->hosts)
			most = hosts;
		if ((!like || own > best || (own == best && hosts->gbps > like->gbps)) &&
		    count_of_model(sample, hosts->rail_model)) {
			like = hosts;
			best = own;
		}
	}
	return like ? like : most && could_be_remains(usual, most, sample) ? most : NULL;
}

const struct usual_port *usual_for_port(const struct usual *usual, const struct usual_host *hosts,
					const struct entity *port)
{
	struct usual_port key = { hosts ? hosts->model : 0, name_of(port) };

	if (!hosts || !usual->ports.count)
		return NULL;
	return bsearch(&key, usual->ports.items, usual->ports.count, sizeof(key), by_name);
}
