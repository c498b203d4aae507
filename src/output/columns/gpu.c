#include "output/columns/gpu.h"
#include "util/text.h"

#include <stdio.h>

typedef const struct entity_sample *row;

static void add_index(struct number_text *list, const struct entity *gpu)
{
	size_t length = strlen(list->text);
	char item[16];

	if (length + snprintf(item, sizeof(item), "%s%u", length ? "," : "", gpu->number) <
	    sizeof(list->text))
		memcpy(list->text + length, item, strlen(item) + 1);
}

struct number_text gpus_near_port(const struct sample *sample, const struct entity *port)
{
	struct number_text list = { "" };

	vec_each (gpu, &sample->gpus)
		if (strings_contain(entity_list(gpu_nearest(gpu), GPU_NEAREST_PORTS), port->label))
			add_index(&list, gpu->entity);
	return list;
}

struct number_text gpus_of_process(const struct sample *sample, int64_t pid)
{
	struct number_text list = { "" };

	vec_each (gpu, &sample->gpus)
		if (gpu_runs(gpu->entity, pid))
			add_index(&list, gpu->entity);
	return list;
}

static const char *problem_of(row gpu)
{
	return gpu_problem(gpu->entity, gpu->stale);
}

void gpu_notes(const struct sample *sample, struct buffer *out)
{
	if (!sample->gpus.count && sample->host.replayed)
		buffer_text(out, "A recording has GPUs only if it was made with --gpus.\n");
	vec_each (gpu, &sample->gpus) {
		struct number_text list = { "" };
		bool is_first = true;

		vec_each (other, &sample->gpus) {
			if (!text_same(problem_of(other), problem_of(gpu)))
				continue;
			is_first &= other >= gpu;
			add_index(&list, other->entity);
		}
		if (is_first && problem_of(gpu))
			buffer_printf(out, "GPU%s: %s\n", list.text, problem_of(gpu));
	}
}

static struct cell get_text(const void *gpu, int which)
{
	return cell_text(((row)gpu)->entity->text[which]);
}

static struct cell get_index(const void *gpu, int unused)
{
	return cell_integer(((row)gpu)->entity->number);
}

static struct cell get_level(const void *gpu, int figure)
{
	return cell_whole(((row)gpu)->gpu->of[figure]);
}

static struct cell get_busy(const void *gpu, int unused)
{
	return cell_number(((row)gpu)->gpu->of[GPU_BUSY_PERCENT] / 100);
}

static struct cell get_power(const void *gpu, int unused)
{
	return cell_number(((row)gpu)->gpu->of[GPU_POWER_MW] / 1000);
}

static struct cell get_throttled(const void *data, int unused)
{
	const struct gpu_figures *gpu = ((row)data)->gpu;

	return cell_text(isnan(gpu->of[GPU_SLOWDOWNS]) ? NULL : gpu->throttled);
}

static struct cell get_link_rate(const void *gpu, int direction)
{
	return cell_number(gbps(((row)gpu)->gpu->link_per_s[direction]));
}

static struct cell get_is_estimate(const void *data, int unused)
{
	row gpu = data;

	return cell_bool((gpu->entity->flags & GPU_PCIE_IS_ESTIMATE) &&
			 !isnan(add_known(gpu->gpu->of[GPU_PCIE_TX], gpu->gpu->of[GPU_PCIE_RX])));
}

static struct cell get_pcie_rate(const void *gpu, int direction)
{
	struct cell cell = cell_number(gbps(((row)gpu)->gpu->of[GPU_PCIE_TX + direction]));

	cell.footnote = ((row)gpu)->entity->flags & GPU_PCIE_IS_ESTIMATE ? FOOTNOTE_ESTIMATE : 0;
	return cell;
}

static struct cell get_nearest(const void *gpu, int unused)
{
	const struct entity *entity = gpu_nearest(gpu);
	struct cell cell =
		cell_text(entity->text[GPU_NEAREST_PORTS] ? entity->text[GPU_NEAREST_PORTS] : "");

	cell.list = entity_list(entity, GPU_NEAREST_PORTS);
	return cell;
}

static struct cell get_stale(const void *gpu, int unused)
{
	return cell_bool(((row)gpu)->stale);
}

static struct cell get_problem(const void *gpu, int unused)
{
	return cell_text(problem_of(gpu));
}

static struct cell get_link(const void *data, int column)
{
	const struct gpu_link *link = data;

	switch (column) {
	case LINK_COLUMN_NUMBER:
		return cell_integer(link->number);
	case LINK_COLUMN_STATE:
		return cell_text(gpu_link_state_name(link));
	case LINK_COLUMN_SPEED:
		return cell_number(link->of[LINK_MBPS] / 1e3);
	case LINK_COLUMN_TX:
	case LINK_COLUMN_RX:
		return cell_number(gbps(link->per_s[column - LINK_COLUMN_TX]));
	default:
		return cell_whole(link->of[LINK_DAMAGES + column - LINK_COLUMN_ERRORS]);
	}
}

/* clang-format off */
const struct column gpu_column[GPU_COLUMN_COUNT] = {
	[GPU_COLUMN_LABEL] = { "label", "GPU", "GPU and its index", UNIT_TEXT, get_text, PORT_DEVICE, FOR_PEOPLE },
	[GPU_COLUMN_INDEX] = { "index", NULL, "Its place by PCI address, NVIDIA's first. That is nvidia-smi's on the host, and need not be CUDA's", UNIT_PLAIN, get_index },
	[GPU_COLUMN_VENDOR] = { "vendor", NULL, "nvidia or amd", UNIT_TEXT, get_text, GPU_VENDOR },
	[GPU_COLUMN_NAME] = { "name", "NAME", "Its model", UNIT_TEXT, get_text, GPU_NAME },
	[GPU_COLUMN_PCI_ADDRESS] = { "pci_address", NULL, "Its PCI address", UNIT_TEXT, get_text, PORT_PCI_ADDRESS },
	[GPU_COLUMN_BUSY] = { "busy_share", "BUSY", "The share of the last moment in which a kernel ran, from 0 to 1. One that waits in a collective counts", UNIT_SHARE, get_busy },
	[GPU_COLUMN_MEMORY_USED] = { "memory_used_bytes", "MEMORY", "Its memory in use", UNIT_BYTES, get_level, GPU_MEMORY_USED },
	[GPU_COLUMN_MEMORY_TOTAL] = { "memory_total_bytes", "TOTAL", "All of its memory", UNIT_BYTES, get_level, GPU_MEMORY_TOTAL },
	[GPU_COLUMN_CLOCK] = { "clock_mhz", "MHz", "The clock of its compute units", UNIT_WHOLE, get_level, GPU_CLOCK_MHZ },
	[GPU_COLUMN_POWER] = { "power_w", "WATTS", "The power that it draws", UNIT_WHOLE, get_power },
	[GPU_COLUMN_TEMPERATURE] = { "temperature_c", "TEMP C", "In Celsius; on AMD, that of its hottest spot", UNIT_WHOLE, get_level, GPU_CELSIUS },
	[GPU_COLUMN_THROTTLED] = { "throttled", "THROTTLED", "A list of what holds its clock down: thermal, power_brake and hw_slowdown, which are trouble; and power_cap, sync_boost and application_clocks", UNIT_TEXT, get_throttled, .is_list = true },
	[GPU_COLUMN_LINK_TX] = { "link_tx_gbps", "LINK TX %s", "Data sent over NVLink or XGMI, in 10^9 bits a second", UNIT_GBPS, get_link_rate, 0 },
	[GPU_COLUMN_LINK_RX] = { "link_rx_gbps", "LINK RX %s", "Data received over them", UNIT_GBPS, get_link_rate, 1 },
	[GPU_COLUMN_PCIE_TX] = { "pcie_tx_gbps", "PCIe TX %s", "Traffic from the GPU over PCIe; unknown on AMD", UNIT_GBPS, get_pcie_rate, 0 },
	[GPU_COLUMN_PCIE_RX] = { "pcie_rx_gbps", "PCIe RX %s", "Traffic to it", UNIT_GBPS, get_pcie_rate, 1 },
	[GPU_COLUMN_PCIE_IS_ESTIMATE] = { "pcie_is_estimate", NULL, "True if those two are of only 20 ms each, as before Hopper; tables mark that with ~", UNIT_PLAIN, get_is_estimate },
	[GPU_COLUMN_NEAREST_PORTS] = { "nearest_ports", "NEAREST", "A list of the rails that are nearest to it on PCIe; empty where that cannot be told", UNIT_TEXT, get_nearest },
	[GPU_COLUMN_STALE] = { "stale", NULL, "True while its read is overdue", UNIT_PLAIN, get_stale },
	[GPU_COLUMN_PROBLEM] = { "problem", NULL, "Why it cannot be read, for people; or unknown", UNIT_TEXT, get_problem },
};

const struct column link_column[LINK_COLUMN_COUNT] = {
	[LINK_COLUMN_NUMBER] = { "link", "LINK", "Its number on this GPU, which says nothing of its far end", UNIT_PLAIN, get_link, LINK_COLUMN_NUMBER },
	[LINK_COLUMN_STATE] = { "state", "STATE", "up, down or asleep. An XGMI link is up or unknown", UNIT_TEXT, get_link, LINK_COLUMN_STATE },
	[LINK_COLUMN_SPEED] = { "speed_gbps", "SPEED", "Its speed each way", UNIT_LINK, get_link, LINK_COLUMN_SPEED },
	[LINK_COLUMN_TX] = { "tx_gbps", "TX %s", "Data sent", UNIT_GBPS, get_link, LINK_COLUMN_TX },
	[LINK_COLUMN_RX] = { "rx_gbps", "RX %s", "Data received", UNIT_GBPS, get_link, LINK_COLUMN_RX },
	[LINK_COLUMN_ERRORS] = { "errors", "ERRORS", "CRC errors, or from NVLink 5 on symbol and packet errors, since the driver began to count", UNIT_COUNT, get_link, LINK_COLUMN_ERRORS },
	[LINK_COLUMN_REPLAYS] = { "replays", "REPLAYS", "Likewise, the times that it sent something again", UNIT_COUNT, get_link, LINK_COLUMN_REPLAYS },
	[LINK_COLUMN_RECOVERIES] = { "recoveries", "RECOVERIES", "Likewise, the times that it retrained", UNIT_COUNT, get_link, LINK_COLUMN_RECOVERIES },
};
/* clang-format on */

const struct columns gpu_columns = { gpu_column, GPU_COLUMN_COUNT };
const struct columns link_columns = { link_column, LINK_COLUMN_COUNT };
