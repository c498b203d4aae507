/* --topology: how each host's GPUs and ports are connected, from its latest sample. */
#include "output/grid.h"
#include "output/json_parts.h"
#include "output/latest.h"
#include "util/text.h"

static const char *const legend[] = {
	"under one PCIe switch",
	"through several switches, and not the CPU",
	"through one host bridge of the CPU",
	"between host bridges on one NUMA node",
	"between NUMA nodes",
};

static const char *text_of(enum fact fact, const void *owner)
{
	return fact_get(fact, owner).text;
}

static double numa_node_of(const struct entity_sample *entity)
{
	return fact_get(entity->gpu ? FACT_GPU_NUMA_NODE : FACT_NUMA_NODE, entity).number;
}

static bool is_hidden(const struct sample *sample)
{
	return sample->gpus.count && (sample->gpus.items->entity->flags & GPU_PLACE_IS_HIDDEN);
}

/* An adapter on the PCI bus stands here for all its ports, which follow each other in a sample. */
static bool begins_adapter(const struct sample *sample, const struct entity_sample *port)
{
	return port->entity->text[PORT_PCI_ADDRESS] &&
	       (port == sample->ports.items ||
		port[-1].entity->device_id != port->entity->device_id);
}

static void add_place(struct grid *grid, const char *name, const struct entity_sample *entity)
{
	grid_add(grid, name, false);
	grid_add_cell(grid, cell_text(entity ? entity->entity->text[PORT_PCI_ADDRESS] : "PCI"),
		      UNIT_TEXT);
	grid_add_cell(grid, entity ? cell_number(numa_node_of(entity)) : cell_text("NUMA"),
		      UNIT_PLAIN);
}

static void add_adapter(struct grid *grid, const struct sample *sample,
			const struct entity_sample *first)
{
	struct buffer labels = { 0 };

	for (const struct entity_sample *port = first;
	     port < sample->ports.items + sample->ports.count &&
	     port->entity->device_id == first->entity->device_id;
	     port++)
		buffer_printf(&labels, "%s%s", port > first ? ", " : "", port->entity->label);
	add_place(grid, buffer_string(&labels), first);
	buffer_free(&labels);
}

static void put_paths(const struct sample *sample, struct buffer *out)
{
	struct grid grid = { 0 };
	unsigned int used = 0;

	add_place(&grid, "PORT", NULL);
	vec_each (gpu, &sample->gpus)
		grid_add(&grid, gpu->entity->label, false);
	grid_end_row(&grid);
	vec_each (port, &sample->ports) {
		if (!begins_adapter(sample, port))
			continue;
		add_adapter(&grid, sample, port);
		vec_each (gpu, &sample->gpus) {
			enum pci_path path = gpu_path_to(gpu->entity, port->entity);

			grid_add_cell(&grid, cell_text(pci_path_name(path)), UNIT_TEXT);
			used |= 1U << path;
		}
		grid_end_row(&grid);
	}
	if (used)
		grid_print(&grid, out, 0);
	else
		buffer_text(out, "There is no RDMA adapter on the PCI bus.\n");
	grid_free(&grid);
	buffer_text(out, used & ~(1U << PATH_UNKNOWN) ? "\n" : "");
	for (enum pci_path path = 0; path < PATH_UNKNOWN; path++)
		if (used >> path & 1)
			buffer_printf(out, "  %-5s %s\n", pci_path_name(path), legend[path]);
}

static void put_gpus(const struct sample *sample, struct buffer *out)
{
	struct grid grid = { 0 };

	add_place(&grid, "GPU", NULL);
	grid_add(&grid, "VENDOR", false);
	grid_add(&grid, "DRIVER", false);
	grid_add(&grid, "NEAREST", false);
	grid_end_row(&grid);
	vec_each (gpu, &sample->gpus) {
		add_place(&grid, gpu->entity->label, gpu);
		grid_add_cell(&grid, cell_text(gpu->entity->text[GPU_VENDOR]), UNIT_TEXT);
		grid_add_cell(&grid, cell_text(text_of(FACT_GPU_DRIVER, gpu)), UNIT_TEXT);
		grid_add_cell(&grid, cell_text(gpu_nearest(gpu)->text[GPU_NEAREST_PORTS]),
			      UNIT_TEXT);
		grid_end_row(&grid);
	}
	grid_print(&grid, out, 0);
	grid_free(&grid);
}

static const char *peer_memory_of(const struct sample *sample)
{
	const char *module = text_of(FACT_PEER_MEMORY, sample);

	return text_same(module, "none") ? NULL : module;
}

static bool implies_acs(const struct sample *sample)
{
	return text_same(text_of(FACT_ACS, sample), "likely");
}

static const char *explain(const char *answer)
{
	static const char *const sentences[][2] = {
		{ "likely", "likely: NVIDIA's open module and an adapter that supports it" },
		{ "no", "no: that takes NVIDIA's open kernel module" },
		{ "translated", "translates, which can send peer traffic through the CPU" },
	};

	array_each (sentence, sentences)
		if (text_same((*sentence)[0], answer))
			return (*sentence)[1];
	return answer ? answer : "unknown";
}

static void write_text(const struct sample *sample, struct buffer *out)
{
	double guests = fact_get(FACT_GUEST_GPUS, sample).number;

	buffer_printf(out, "%s%s%s\n\n", out->bytes.count ? "\n" : "", sample->host.name,
		      sample->host.demo ? "  DEMO (simulated)" : "");
	if (guests > 0)
		buffer_printf(out, "GPUs that are set aside for guests, and left out: %.0f.\n\n",
			      guests);
	if (!sample->gpus.count) {
		buffer_printf(out, "There is no %sGPU on the PCI bus.\n",
			      guests > 0 ? "other " : "");
		return;
	}
	put_paths(sample, out);
	buffer_text(out, "\n");
	put_gpus(sample, out);
	if (is_hidden(sample))
		buffer_text(out, "\nNo GPU has a PCIe switch above it. In a virtual machine that "
				 "means that the\ntopology is hidden, so no path is judged.\n");
	buffer_printf(
		out,
		"\nGPUDirect RDMA needs peer memory or dma-buf:\n"
		"  peer memory  %s\n  dma-buf      %s\n  IOMMU        %s\n  ACS          %s\n",
		peer_memory_of(sample) ? peer_memory_of(sample) : "no module is loaded",
		explain(text_of(FACT_DMA_BUF, sample)), explain(text_of(FACT_IOMMU, sample)),
		implies_acs(sample)
			? "likely on, which sends peer traffic through the CPU; guests need it"
			: "unknown: only root can read it, with lspci -vv");
}

static void put_function(struct buffer *out, const struct entity_sample *entity)
{
	json_put_text(out, "pci_address", entity->entity->text[PORT_PCI_ADDRESS]);
	json_put_number(out, "numa_node", numa_node_of(entity));
	json_put_text(out, "driver", text_of(entity->gpu ? FACT_GPU_DRIVER : FACT_DRIVER, entity));
	json_put_text(out, "iommu_type",
		      text_of(entity->gpu ? FACT_GPU_IOMMU_TYPE : FACT_IOMMU_TYPE, entity));
}

static void put_entities(const struct sample *sample, struct buffer *out)
{
	json_open(out, "gpus", '[');
	vec_each (gpu, &sample->gpus) {
		json_open(out, NULL, '{');
		json_put_integer(out, "index", gpu->entity->number);
		json_put_text(out, "vendor", gpu->entity->text[GPU_VENDOR]);
		put_function(out, gpu);
		json_put_list(out, "nearest_ports",
			      entity_list(gpu_nearest(gpu), GPU_NEAREST_PORTS));
		json_close(out, '}');
	}
	json_close(out, ']');
	json_open(out, "devices", '[');
	vec_each (port, &sample->ports) {
		if (!begins_adapter(sample, port))
			continue;
		json_open(out, NULL, '{');
		json_put_text(out, "device", port->entity->text[PORT_DEVICE]);
		put_function(out, port);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void write_json(const struct sample *sample, struct buffer *out)
{
	json_open_line(out, "topology", &sample->host, sample->end_wall_ns);
	json_put_raw(out, "hidden", is_hidden(sample) ? "true" : "false");
	put_entities(sample, out);
	json_open(out, "paths", '[');
	vec_each (gpu, &sample->gpus) {
		vec_each (port, &sample->ports) {
			if (!begins_adapter(sample, port))
				continue;
			json_open(out, NULL, '{');
			json_put_text(out, "gpu", gpu->entity->text[PORT_PCI_ADDRESS]);
			json_put_text(out, "device", port->entity->text[PORT_DEVICE]);
			json_put_text(out, "path",
				      pci_path_name(gpu_path_to(gpu->entity, port->entity)));
			json_close(out, '}');
		}
	}
	json_close(out, ']');
	json_open(out, "gpudirect", '{');
	json_put_text(out, "peer_memory", peer_memory_of(sample));
	json_put_text(out, "dma_buf", text_of(FACT_DMA_BUF, sample));
	json_put_text(out, "iommu", text_of(FACT_IOMMU, sample));
	json_put_text(out, "acs", implies_acs(sample) ? "likely" : NULL);
	buffer_text(out, "}}\n");
}

static void write_each(struct writer *writer, void (*write)(const struct sample *, struct buffer *))
{
	const latest_samples *samples = writer->state;

	for (size_t i = 0; samples && i < samples->count; i++)
		if (*samples->items[i].host.name && !samples->items[i].problem)
			write(&samples->items[i], &writer->out);
	latest_free(writer);
}

static void end_text(struct writer *writer)
{
	write_each(writer, write_text);
}

static void end_json(struct writer *writer)
{
	write_each(writer, write_json);
}

const struct format *format_topology_as(const struct format *format)
{
	static const struct format as_table = { "table", true, latest_keep, .end = end_text };
	static const struct format as_json = { "json", true, latest_keep, .end = end_json };

	return format == &format_json ? &as_json : &as_table;
}
