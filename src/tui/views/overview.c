/* The Ports view's page: the ports, the worst findings, graphs, and the panels that are on. */
#include "tui/views/views.h"
#include "tui/widgets/graph.h"
#include "tui/widgets/plot.h"

#define MOST_FINDING_ROWS 7
#define MOST_PANEL_ROWS 10
#define TWO_GRAPHS_WIDTH 72
#define TWO_PANELS_WIDTH 180
#define BOTH_STYLES_HEIGHT 20

typedef const struct port_row *row;

static void update(struct ui *ui)
{
	ports_gather(ui);
	table_settle(ui);
	findings_gather(ui, ui_host(ui), &ui->side_rows);
	array_each (rows, ui->panel_rows)
		rows->list.count = 0;
	if (ui->panels[PANEL_GPUS]) {
		gpus_gather(ui, &ui->panel_rows[PANEL_GPUS]);
		table_settle_side(ui, VIEW_GPUS, &ui->panel_rows[PANEL_GPUS]);
	}
	if (ui->panels[PANEL_PROCESSES]) {
		processes_gather(ui, NULL, &ui->panel_rows[PANEL_PROCESSES]);
		table_settle_side(ui, VIEW_PROCESSES, &ui->panel_rows[PANEL_PROCESSES]);
	}
}

static void draw_pair(const struct ui *ui, struct area area, row selected)
{
	const struct host_state *host = ui_host(ui);
	struct totals totals = sample_totals(&host->sample);

	if (host->sample.ports.count > 1 && area.width >= TWO_GRAPHS_WIDTH)
		graph_draw(ui, area_take_right_half(&area),
			   &(struct graph){ "node", NULL, &host->total, totals.per_s });
	graph_draw_port(ui, area, &selected->line.port, selected->history);
}

/* The listed ports that are rails; or all of them, where fewer than two are. */
static void draw_rails(const struct ui *ui, struct area area)
{
	struct rail_graph *graphs = calloc(ui->rows.list.count, sizeof(*graphs));
	size_t rails = 0, count = 0;

	vec_each (each, &ui->rows.list)
		rails += ((row)each->data)->line.port.role == PORT_ROLE_RAIL;
	for (size_t i = 0; graphs && i < ui->rows.list.count; i++) {
		row own = ui->rows.list.items[i].data;

		if (rails < 2 || own->line.port.role == PORT_ROLE_RAIL)
			graphs[count++] =
				(struct rail_graph){ &own->line.port, &own->history->bytes, i };
	}
	rail_graphs_draw(ui, area, rails < 2 ? "Ports" : "Rails", graphs, count);
	free(graphs);
}

static void draw_graphs(const struct ui *ui, struct area area, row selected)
{
	int style = ui->settings->of[SETTING_GRAPHS];

	if (style == GRAPHS_RAILS) {
		draw_rails(ui, area);
		return;
	}
	if (style == GRAPHS_AUTO && area.height >= BOTH_STYLES_HEIGHT && ui->rows.list.count > 2)
		draw_rails(ui, area_take_top(&area, area.height - area.height / 4 * 2));
	draw_pair(ui, area, selected);
}

static int rows_for_findings(const struct ui *ui, int width)
{
	int rows = 0;

	for (size_t i = 0; i < ui->side_rows.list.count && rows < MOST_FINDING_ROWS; i++) {
		const struct finding_row *own = ui->side_rows.list.items[i].data;
		int room = width - 4 - draw_width(&ui->theme, finding_subject(own->finding));

		rows += 1 + MAX(draw_width(&ui->theme, own->message.text) - 1, 0) / MAX(room, 1);
	}
	return CLAMP(rows, 1, MOST_FINDING_ROWS);
}

static void draw_findings(const struct ui *ui, struct area area)
{
	const struct sample *sample = &ui_host(ui)->sample;
	size_t count = ui->side_rows.list.count;
	struct pen note;

	area_take_top(&area, area.height > rows_for_findings(ui, area.width));
	note = pen_at(&ui->theme, area, 0);
	if (sample->ports.count && !count)
		pen_text(&note, STYLE_DIM,
			 sample->baseline ? "  The first rates come after one interval."
					  : "  No findings.");
	for (size_t i = 0; area.height > 0 && i < count; i++) {
		struct area own = area;

		note = pen_at(&ui->theme, area, 0);
		if (i && area.height == 1 && count - i > 1) {
			pen_printf(&note, STYLE_DIM, "  and %zu more, in the Health tab",
				   count - i);
			return;
		}
		/* A long one is wrapped, but not at the cost of the first line of another. */
		own.height = MAX(area.height - (int)MIN(count - i - 1, MOST_FINDING_ROWS), 1);
		area_take_top(&area, findings_draw_brief(&ui->theme, own,
							 ui->side_rows.list.items[i].data));
	}
}

static void draw_panel(const struct ui *ui, struct area area, enum panel panel)
{
	static const struct {
		enum view_id view;
		const char *(*why_empty)(const struct ui *ui);
	} defs[PANEL_COUNT] = { [PANEL_GPUS] = { VIEW_GPUS, gpus_why_empty },
				[PANEL_PROCESSES] = { VIEW_PROCESSES, processes_why_empty } };
	const struct rows *rows = &ui->panel_rows[panel];
	struct buffer note = { 0 };

	if (area.height > 2 && rows->list.count > (size_t)area.height - 2)
		buffer_printf(&note, "%d of %zu", area.height - 2, rows->list.count);
	draw_heading(&ui->theme, &area, ui->views[defs[panel].view]->title,
		     note.bytes.count ? buffer_string(&note) : NULL);
	if (rows->list.count)
		table_draw_side(ui, defs[panel].view, rows, area);
	else
		ui_draw_empty(ui, area, defs[panel].why_empty(ui));
	buffer_free(&note);
}

/* They take at most that many rows off the bottom. */
static void draw_panels(const struct ui *ui, struct area *area, int most)
{
	int heights[PANEL_COUNT];

	for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
		heights[panel] =
			ui->panels[panel] *
			(int)CLAMP(ui->panel_rows[panel].list.count + 2, 3, MOST_PANEL_ROWS);
	if (heights[0] && heights[1] && area->width >= TWO_PANELS_WIDTH) {
		struct area both = area_take_bottom(area, MIN(MAX(heights[0], heights[1]), most));

		draw_panel(ui, area_take_right_half(&both), PANEL_PROCESSES);
		draw_panel(ui, both, PANEL_GPUS);
		return;
	}
	for (int panel = PANEL_COUNT; panel--;)
		if (heights[panel])
			draw_panel(ui,
				   area_take_bottom(area, MIN(heights[panel],
							      most / (1 + !!heights[!panel]))),
				   panel);
}

static const char *why_empty(const struct host_state *host)
{
	if (host->sample.problem)
		return host->sample.problem;
	if (!host->seen)
		return "Waiting for the first reading.";
	return host->sample.ports.count
		       ? "Every port is hidden. Press h to show them."
		       : "There is no RDMA port now. One that appears will be shown.";
}

/* The ports come first, but a list that scrolls in any case still leaves a small graph. */
static int rows_for_graphs(int height, int table_rows, int finding_rows)
{
	int spare = height - table_rows;

	if (spare > GRAPH_LEAST_HEIGHT)
		return MAX(spare - finding_rows, GRAPH_LEAST_HEIGHT) / 2 * 2;
	return height >= 20 && spare <= 0 ? MAX(height / 4, GRAPH_LEAST_HEIGHT) / 2 * 2 : 0;
}

static struct viewport draw(const struct ui *ui, struct area area)
{
	const struct row *selected = ui_selected(ui);
	int table_rows = (int)MIN(ui->rows.list.count, 10000) + 1, graph_rows;
	int finding_rows = rows_for_findings(ui, area.width);
	struct area graphs, notes;

	draw_panels(ui, &area, MAX(area.height - table_rows - 1, area.height * 2 / 5));
	graph_rows = selected ? rows_for_graphs(area.height, table_rows, finding_rows) : 0;
	graphs = area_take_bottom(&area, graph_rows);
	/* Only a finding may cost a port its row. */
	notes = area_take_bottom(
		&area, selected ? MAX(area.height - table_rows, ui->side_rows.list.count > 0)
				: finding_rows);
	if (graph_rows)
		draw_graphs(ui, graphs, selected->data);
	draw_findings(ui, notes);
	return table_draw(ui, area, why_empty(ui_host(ui)));
}

static void open_port(struct ui *ui)
{
	ui->port_serial = ui_list(ui)->key;
	ui_show(ui, VIEW_DETAIL);
}

const struct view view_ports = { "Ports", VIEW_PORTS, 0, &ports_table, update, draw, open_port };
