/* A row a GPU, and the selected one's graphs; and one GPU with its links. */
#include "output/columns/gpu.h"
#include "tui/views/views.h"
#include "tui/widgets/graph.h"

#include <stdio.h>

#define TWO_GRAPHS_WIDTH 72
#define MOST_NOTES 4

typedef const struct entity_sample *row;

static enum style style_throttled(const void *data, int unused)
{
	return ((row)data)->gpu->of[GPU_SLOWDOWNS] > 0 ? STYLE_WARNING : STYLE_DIM;
}

static void draw_busy(const struct ui *ui, struct pen *pen, const void *gpu, int unused)
{
	pen_bar(pen, STYLE_GOOD, ((row)gpu)->gpu->of[GPU_BUSY_PERCENT] / 100);
}

static void draw_history(const struct ui *ui, struct pen *pen, const void *gpu, int unused)
{
	graph_draw_sparkline(ui, pen, &host_state_history(ui_host(ui), gpu)->bytes, UNKNOWN);
}

/* clang-format off */
static const struct field gpu_fields[] = {
	{ &gpu_column[GPU_COLUMN_LABEL], .priority = 1 },
	{ &gpu_column[GPU_COLUMN_NAME], .priority = 8 },
	{ &gpu_column[GPU_COLUMN_BUSY], .priority = 1 },
	{ OWN("busy_bar", "", "Its busy share, as a bar", UNIT_TEXT, NULL, 0), 7, 6, 16, .draw = draw_busy },
	{ &gpu_column[GPU_COLUMN_MEMORY_USED], .priority = 5 },
	{ &gpu_column[GPU_COLUMN_MEMORY_TOTAL], .priority = 7 },
	{ &gpu_column[GPU_COLUMN_CLOCK], .priority = 3 },
	{ &gpu_column[GPU_COLUMN_POWER], .priority = 6 },
	{ &gpu_column[GPU_COLUMN_TEMPERATURE], .priority = 3 },
	{ &gpu_column[GPU_COLUMN_THROTTLED], 2, 9, 24, .style = style_throttled },
	{ &gpu_column[GPU_COLUMN_LINK_TX], .priority = 1 },
	{ &gpu_column[GPU_COLUMN_LINK_RX], .priority = 1 },
	{ &gpu_column[GPU_COLUMN_PCIE_TX], .priority = 4 },
	{ &gpu_column[GPU_COLUMN_PCIE_RX], .priority = 4 },
	{ &gpu_column[GPU_COLUMN_NEAREST_PORTS], 3, 8, 48 },
	{ OWN("history", "HISTORY", "Its busier direction of late", UNIT_TEXT, NULL, 0), 9, 10, 60, .draw = draw_history },
};
/* clang-format on */

static const struct table gpu_table = { TABLE_GPUS, FIELDS_OF(gpu_fields) };

void gpus_gather(struct ui *ui, struct rows *rows)
{
	vec_each (gpu, &ui_host(ui)->sample.gpus)
		rows_add(rows, gpu->entity->number, gpu, port_severity(gpu));
}

static void update_gpus(struct ui *ui)
{
	gpus_gather(ui, &ui->rows);
	table_settle(ui);
}

/* Side by side; or where there is no room for that, the links' alone if it has any. */
static void draw_graphs(const struct ui *ui, struct area area, row gpu)
{
	static const struct history none;
	const struct port_history *history = host_state_history(ui_host(ui), gpu);
	bool has_links = gpu->gpu->links.count, has_both = area.width >= TWO_GRAPHS_WIDTH;
	struct area pcie = area;
	char title[96];

	if (has_links && has_both)
		pcie = area_take_right_half(&area);
	snprintf(title, sizeof(title), "%.60s %s", gpu->entity->label, gpu_link_name(gpu->entity));
	if (has_links)
		graph_draw(ui, area,
			   &(struct graph){ title, gpu->entity, &history->bytes,
					    gpu->gpu->link_per_s });
	if (!has_links || has_both)
		graph_draw(ui, pcie,
			   &(struct graph){ gpu->entity->flags & GPU_PCIE_IS_ESTIMATE
						    ? "PCIe, estimated"
						    : "PCIe",
					    gpu->entity, history->second ? history->second : &none,
					    &gpu->gpu->of[GPU_PCIE_TX] });
}

/* Its findings, and why any cannot be read. They take rows from the top of *area. */
static void draw_notes(const struct ui *ui, struct area *area)
{
	const struct sample *sample = &ui_host(ui)->sample;
	struct buffer notes = { 0 };
	int left = MOST_NOTES;
	const char *line;

	vec_each (gpu, &sample->gpus) {
		for (size_t i = 0; i < gpu->findings.count && left; i++, left--) {
			struct finding_row own = finding_row_of(&gpu->findings.items[i], NULL);

			findings_draw_brief(&ui->theme, area_take_top(area, 1), &own);
		}
	}
	gpu_notes(sample, &notes);
	for (line = buffer_string(&notes); *line && left; left--) {
		struct pen pen = pen_at(&ui->theme, area_take_top(area, 1), 0);
		int length = (int)strcspn(line, "\n");

		pen_printf(&pen, STYLE_PLAIN, "i %.*s", length, line);
		line += length + 1;
	}
	buffer_free(&notes);
}

const char *gpus_why_empty(const struct ui *ui)
{
	if (ui_host(ui)->sample.problem)
		return ui_host(ui)->sample.problem;
	if (ui->feed->stream)
		return "No GPUs are read. The server must scrape dcgm-exporter, and a large fleet "
		       "needs --gpus.";
	return ui->feed->recorded ? "These samples have no GPUs. Record with --gpus to have them."
				  : "No GPU is seen on this host.";
}

static struct viewport draw_gpus(const struct ui *ui, struct area area)
{
	const struct row *selected = ui_selected(ui);
	int rows = (int)MIN(ui->rows.list.count, 1000) + 1;
	struct viewport viewport =
		table_draw(ui, selected ? area_take_top(&area, rows) : area, gpus_why_empty(ui));

	if (!selected)
		return viewport;
	area_take_top(&area, area.height > GRAPH_LEAST_HEIGHT + MOST_NOTES);
	draw_notes(ui, &area);
	if (area.height >= GRAPH_LEAST_HEIGHT)
		draw_graphs(ui, area_take_bottom(&area, area.height - area.height % 2),
			    selected->data);
	return viewport;
}

static void open_gpu(struct ui *ui)
{
	ui->gpu_index = (uint32_t)ui_list(ui)->key;
	ui_show(ui, VIEW_GPU);
}

const struct view view_gpus = { "GPUs",	     VIEW_GPUS, WANT_GPUS, &gpu_table,
				update_gpus, draw_gpus, open_gpu };

static enum style style_state(const void *link, int unused)
{
	return ((const struct gpu_link *)link)->of[LINK_STATE] == LINK_UP ? STYLE_GOOD : STYLE_DIM;
}

static void draw_bar(const struct ui *ui, struct pen *pen, const void *data, int direction)
{
	const struct gpu_link *link = data;

	pen_bar(pen, theme_direction_style(direction),
		gbps(link->per_s[direction]) * 1e3 / link->of[LINK_MBPS]);
}

/* clang-format off */
static const struct field link_fields[] = {
	{ &link_column[LINK_COLUMN_NUMBER], .priority = 1 },
	{ &link_column[LINK_COLUMN_STATE], .priority = 1, .style = style_state },
	{ &link_column[LINK_COLUMN_SPEED], .priority = 3 },
	{ &link_column[LINK_COLUMN_TX], .priority = 1 },
	{ OWN("tx_bar", "", "What is sent, as a share of the link", UNIT_TEXT, NULL, 0), 5, 6, 32, .draw = draw_bar },
	{ &link_column[LINK_COLUMN_RX], .priority = 1 },
	{ OWN("rx_bar", "", "What is received, as a share of the link", UNIT_TEXT, NULL, 1), 5, 6, 32, .draw = draw_bar },
	{ &link_column[LINK_COLUMN_ERRORS], .priority = 2 },
	{ &link_column[LINK_COLUMN_REPLAYS], .priority = 4 },
	{ &link_column[LINK_COLUMN_RECOVERIES], .priority = 4 },
};
/* clang-format on */

static const struct table link_table = { TABLE_LINKS, FIELDS_OF(link_fields) };

static row opened_gpu(const struct ui *ui)
{
	vec_each (gpu, &ui_host(ui)->sample.gpus)
		if (gpu->entity->number == ui->gpu_index)
			return gpu;
	return NULL;
}

static void update_links(struct ui *ui)
{
	row gpu = opened_gpu(ui);

	for (size_t i = 0; gpu && i < gpu->gpu->links.count; i++)
		rows_add(&ui->rows, gpu->gpu->links.items[i].number, &gpu->gpu->links.items[i],
			 SEVERITY_NONE);
	table_settle(ui);
}

static int draw_labels(const struct ui *ui, struct area area, row gpu)
{
	static const struct {
		const char *label;
		enum gpu_column column;
		const char *unit;
	} shown[] = { { "PCI", GPU_COLUMN_PCI_ADDRESS },
		      { "busy", GPU_COLUMN_BUSY },
		      { "memory", GPU_COLUMN_MEMORY_USED },
		      { "of", GPU_COLUMN_MEMORY_TOTAL },
		      { "clock", GPU_COLUMN_CLOCK, " MHz" },
		      { "power", GPU_COLUMN_POWER, " W" },
		      { "temperature", GPU_COLUMN_TEMPERATURE, " C" },
		      { "throttled", GPU_COLUMN_THROTTLED },
		      { "problem", GPU_COLUMN_PROBLEM } };
	struct labels labels = labels_begin(&ui->theme, area);

	array_each (fact, shown) {
		struct cell cell = column_get(&gpu_column[fact->column], gpu);
		struct number_text room;
		const char *text = cell_show(&cell, gpu_column[fact->column].unit, &room);
		char measure[sizeof(room.text) + 8];

		if (cell.kind == CELL_UNKNOWN || !*text)
			continue;
		snprintf(measure, sizeof(measure), "%s%s", text, fact->unit ? fact->unit : "");
		labels_add(&labels, fact->label, fact->unit ? measure : text);
	}
	labels_add_facts(&labels, gpu, FACT_GPU_DRIVER_VERSION);
	labels_add(&labels, "pids", gpu->entity->text[GPU_PIDS]);
	for (enum pci_path path = 0; path < PATH_UNKNOWN; path++)
		labels_add(&labels, pci_path_name(path), gpu->entity->text[GPU_PORTS_AT + path]);
	return labels.line + 1;
}

static struct viewport draw_links(const struct ui *ui, struct area area)
{
	row gpu = opened_gpu(ui);
	struct area notes;
	int spare;

	if (!gpu) {
		ui_draw_empty(ui, area, gpus_why_empty(ui));
		return (struct viewport){ 0 };
	}
	draw_heading(&ui->theme, &area, gpu->entity->label, gpu->entity->text[GPU_NAME]);
	notes = area;
	notes.height = MAX(area.height - 4, 0);
	area_take_top(&area, MIN(draw_labels(ui, notes, gpu), notes.height));
	findings_draw_of(ui, &area, &gpu->findings);
	spare = area.height - (int)MAX(gpu->gpu->links.count, 1) - 2;
	if (spare >= GRAPH_LEAST_HEIGHT)
		draw_graphs(ui, area_take_top(&area, spare - spare % 2), gpu);
	draw_heading(&ui->theme, &area, gpu_link_name(gpu->entity),
		     "errors are since the driver began to count");
	return table_draw(ui, area, "No link of this GPU can be read.");
}

const struct view view_gpu = { "GPU",	     VIEW_GPUS,	 WANT_GPUS, &link_table,
			       update_links, draw_links, NULL };
