/* What a GPU did in the time of a report. */
#include "output/columns/gpu.h"
#include "reports/command_report.h"

static struct cell get_gpu_memory(const void *gpu, int unused)
{
	return cell_whole(((const struct report_gpu *)gpu)->peak_memory);
}

static struct cell show_gpu_moved(const void *data, int direction)
{
	const struct report_gpu *gpu = data;
	struct cell cell = cell_whole(gpu->link_bytes[direction]);

	cell.footnote = gpu->is_partial ? FOOTNOTE_PARTIAL : 0;
	return cell;
}

static struct cell get_gpu_moved(const void *gpu, int direction)
{
	struct cell cell = show_gpu_moved(gpu, direction);

	return cell.footnote ? cell_text(NULL) : cell;
}

static struct cell get_gpu_text(const void *gpu, int which)
{
	return cell_text(((const struct report_gpu *)gpu)->entity->text[which]);
}

static struct cell get_gpu_index(const void *gpu, int unused)
{
	return cell_integer(((const struct report_gpu *)gpu)->entity->number);
}

static struct cell get_gpu_busy(const void *data, int unused)
{
	const struct report_gpu *gpu = data;

	return cell_number(gpu->known_s > 0 ? gpu->busy_s / gpu->known_s : UNKNOWN);
}

static const struct column column[] = {
	{ "label", "GPU", NULL, UNIT_TEXT, get_gpu_text, PORT_DEVICE, FOR_PEOPLE },
	{ "index", NULL, NULL, UNIT_PLAIN, get_gpu_index, 0 },
	{ "pci_address", NULL, NULL, UNIT_TEXT, get_gpu_text, PORT_PCI_ADDRESS },
	{ "busy_share", "BUSY", NULL, UNIT_SHARE, get_gpu_busy, 0 },
	{ "memory_peak_bytes", "MEMORY peak", NULL, UNIT_BYTES, get_gpu_memory, 0 },
	{ "link_tx_bytes", NULL, NULL, UNIT_BYTES, get_gpu_moved, 0 },
	{ "link_tx_bytes", "LINK SENT", NULL, UNIT_BYTES, show_gpu_moved, 0, FOR_PEOPLE },
	{ "link_rx_bytes", NULL, NULL, UNIT_BYTES, get_gpu_moved, 1 },
	{ "link_rx_bytes", "LINK RECEIVED", NULL, UNIT_BYTES, show_gpu_moved, 1, FOR_PEOPLE },
};

const struct columns report_gpu_columns = { column, ARRAY_SIZE(column) };
