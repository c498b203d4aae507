#include "source/gpus/values.h"
#include "counters/counters.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>

/* Beyond those of the ports, so that no key is the same. */
#define FIRST_DEVICE_ID (UINT32_C(1) << 31)

void gpu_values_forget(struct gpu_values *values, int64_t now_ns)
{
	*values->problem = '\0';
	values->pids.count = 0;
	values->time_ns = values->link_time_ns = now_ns;
	values->links_are_untimed = false;
	memset(values->of, 0xff, sizeof(values->of));
	memset(values->of_link, 0xff, sizeof(values->of_link));
}

void gpu_values_set_throttles(struct gpu_values *values, unsigned int bits)
{
	values->of[GPU_SLOWDOWNS] = bits & THROTTLE_TROUBLE;
	values->of[GPU_LIMITS] = bits & ~THROTTLE_TROUBLE;
}

void gpu_values_add_pid(struct gpu_values *values, uint64_t pid)
{
	vec_each (known, &values->pids)
		if (*known == pid)
			return;
	if (pid && pid <= UINT32_MAX && values->pids.count < GPU_MOST_PIDS)
		values->pids.items[values->pids.count++] = (uint32_t)pid;
}

int shown_gpu_place(struct shown_gpu *shown, const struct topology *topology, size_t index)
{
	const struct placed_gpu *gpu = &topology->gpus.items[index];
	strings ports = { 0 };
	char text[32];
	struct entity *entity;

	snprintf(text, sizeof(text), "GPU%zu", index);
	entity = entity_new(FIRST_DEVICE_ID + (uint32_t)index, text, (uint32_t)index);
	if (!entity)
		return -ENOMEM;
	entity->kind = KIND_GPU;
	entity->flags = topology_is_hidden(topology) ? GPU_PLACE_IS_HIDDEN : 0;
	entity->flags |= topology->has_nvswitch ? GPU_HOST_HAS_SWITCH : 0;
	entity_set(entity, PORT_PCI_ADDRESS, gpu->pci.address);
	entity_set(entity, GPU_VENDOR, gpu_vendor_name(gpu->vendor));
	entity_set_fact(entity, FACT_GPU_DRIVER, gpu->pci.driver);
	entity_set_fact(entity, FACT_GPU_DRIVER_VERSION, gpu->pci.driver_version);
	entity_set_fact(entity, FACT_GPU_IOMMU_TYPE, gpu->pci.iommu);
	if (gpu->pci.numa_node >= 0)
		entity_set_fact(entity, FACT_GPU_NUMA_NODE, units_integer(gpu->pci.numa_node).text);
	for (enum pci_path path = 0; path < PATH_UNKNOWN; path++) {
		entity->failed |= topology_list_ports(topology, gpu, path, &ports) != 0;
		entity_set_list(entity, GPU_PORTS_AT + path, &ports);
		if (path == topology_nearest(topology, gpu))
			entity_set_list(entity, GPU_NEAREST_PORTS, &ports);
	}
	strings_free(&ports);
	entity = entity_seal(entity);
	if (!entity)
		return -ENOMEM;
	shown_gpu_free(shown);
	shown->place = entity;
	return 0;
}

static bool has_text(const struct entity *entity, enum port_text which, const char *text)
{
	return !strcmp(entity->text[which] ? entity->text[which] : "", text);
}

static bool fits(const struct shown_gpu *shown, const struct gpu_values *values)
{
	const struct entity *entity = shown->measured;

	return entity && shown->links == values->links &&
	       entity->flags == (shown->place->flags | values->flags) &&
	       text_same(entity_fact(entity, FACT_GPU_FABRIC), values->fabric) &&
	       has_text(entity, GPU_NAME, values->name) &&
	       has_text(entity, GPU_PROBLEM, values->problem) &&
	       shown->pids.count == values->pids.count &&
	       (!values->pids.count || !memcmp(shown->pids.items, values->pids.items,
					       values->pids.count * sizeof(*values->pids.items)));
}

static void add_link(struct entity *entity, unsigned int link)
{
	for (int figure = 0; figure < LINK_FIGURE_COUNT; figure++) {
		char name[64];

		snprintf(name, sizeof(name), "link%u%s", link,
			 strchr(counter_name_of_figure(figure, true), '#') + 1);
		entity_add(entity, ORIGIN_GPU, name);
	}
}

static void set_pids(struct entity *entity, const struct gpu_values *values)
{
	strings pids = { 0 };

	vec_each (pid, &values->pids)
		entity->failed |= strings_add(&pids, units_integer(*pid).text) != 0;
	entity_set_list(entity, GPU_PIDS, &pids);
	strings_free(&pids);
}

static int describe(struct shown_gpu *shown, const struct gpu_values *values)
{
	struct entity *entity = entity_copy(shown->place);

	if (!entity)
		return -ENOMEM;
	entity->flags |= values->flags;
	entity_set(entity, GPU_NAME, values->name);
	entity_set(entity, GPU_PROBLEM, values->problem);
	entity_set_fact(entity, FACT_GPU_FABRIC, values->fabric);
	set_pids(entity, values);
	for (int figure = 0; figure < GPU_FIGURE_COUNT; figure++)
		entity_add(entity, ORIGIN_GPU, counter_name_of_figure(figure, false));
	for (unsigned int link = 0; link < GPU_MOST_LINKS; link++)
		if (values->links >> link & 1)
			add_link(entity, link);
	entity = entity_seal(entity);
	if (!entity)
		return -ENOMEM;
	entity_unref(shown->measured);
	shown->measured = entity;
	shown->links = values->links;
	return vec_assign(&shown->pids, &values->pids);
}

static struct reading reading_of(const struct counter *counter, const struct gpu_values *values)
{
	struct reading reading = { values->of[0], values->time_ns };

	if (counter->def->of_link)
		reading = (struct reading){ values->of_link[counter->link][counter->def->figure],
					    values->link_time_ns,
					    .status = values->links_are_untimed ? READING_UNTIMED
										: READING_OK };
	else
		reading.value = values->of[counter->def->figure];
	if (reading.value == GPU_NO_VALUE)
		reading = (struct reading){ 0, reading.time_ns, .status = READING_FAILED };
	return reading;
}

int shown_gpu_add(struct shown_gpu *shown, const struct gpu_values *values, bool are_new,
		  bool stale, struct frame *frame)
{
	if (!values)
		return frame_add_port(frame, shown->place, false);
	if ((!fits(shown, values) && describe(shown, values)) ||
	    frame_add_port(frame, shown->measured, stale))
		return -ENOMEM;
	for (uint32_t i = 0; are_new && i < shown->measured->counters.count; i++) {
		struct reading reading = reading_of(&shown->measured->counters.items[i], values);

		reading.index = ATTR_COUNT + i;
		if (frame_add_readings(frame, &reading, 1))
			return -ENOMEM;
	}
	return 0;
}

void shown_gpu_free(struct shown_gpu *shown)
{
	entity_hold(&shown->place, NULL);
	entity_hold(&shown->measured, NULL);
	vec_free(&shown->pids);
}
