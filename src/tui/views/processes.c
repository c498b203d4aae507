/* Who is sending: a row for each process on each port. */
#include "tui/views/views.h"
#include "tui/widgets/table.h"
#include "util/text.h"

#include <stdio.h>

#define MOST_NOTES 3

static enum style style_command(const void *data, int unused)
{
	return ((const struct process_row *)data)->process->owner->number[OWNER_PID] < 0
		       ? STYLE_DIM
		       : STYLE_PLAIN;
}

static enum style style_rate(const void *data, int direction)
{
	return theme_direction_style(direction);
}

static bool has_gpu_processes(const struct ui *ui)
{
	vec_each (gpu, &ui_host(ui)->sample.gpus)
		if (gpu->entity->text[GPU_PIDS])
			return true;
	return false;
}

static const struct field fields[] = {
	{ &process_column[PROCESS_PID], .priority = 1 },
	{ &process_column[PROCESS_USER], .priority = 4 },
	{ &process_column[PROCESS_JOB], .priority = 6 },
	{ &process_column[PROCESS_RANK], .priority = 5 },
	{ &process_column[PROCESS_GPUS], .priority = 3, .shown = has_gpu_processes },
	{ &process_column[PROCESS_LABEL], .priority = 2 },
	{ &process_column[PROCESS_QPS], .priority = 3 },
	{ &process_column[PROCESS_MEMORY], .priority = 6 },
	{ &process_column[PROCESS_SQ_PPS], .priority = 1, .style = style_rate },
	{ &process_column[PROCESS_RQ_PPS], .priority = 1, .style = style_rate },
	{ &process_column[PROCESS_IDLE], .priority = 2, .least = 5 },
	{ &process_column[PROCESS_CONTAINER], .priority = 7 },
	{ &process_column[PROCESS_COMMAND], .priority = 1, .least = 16, .most = 200,
	  .style = style_command },
};

static struct cell get_load(const void *data, int unused)
{
	const double *per_s = ((const struct process_row *)data)->process->per_s;

	return cell_number(add_known(per_s[0], per_s[1]));
}

static const struct table table = { TABLE_PROCESSES, FIELDS_OF(fields),
				    OWN("load", NULL, NULL, UNIT_COUNT, get_load, 0) };

/* The order of those that are about as busy. The kernel's own come last. */
static int by_pid(const void *left, const void *right)
{
	const struct process_row *a = left, *b = right;
	int order = COMPARE((uint64_t)a->process->owner->number[OWNER_PID],
			    (uint64_t)b->process->owner->number[OWNER_PID]);

	return order ? order : strverscmp(a->entity->label, b->entity->label);
}

void processes_gather(struct ui *ui, const struct entity *only, struct rows *rows)
{
	if (process_rows_of(&ui_host(ui)->sample, &ui->processes))
		ui->processes.count = 0;
	vec_sort(&ui->processes, by_pid);
	vec_each (row, &ui->processes)
		if (!only || row->entity == only)
			rows_add(rows, process_row_key(row), row,
				 row->process->failed_qps ? SEVERITY_FAULT : SEVERITY_NONE);
}

void processes_draw_of_port(const struct ui *ui, struct area *area,
			    const struct entity_sample *port, int most_rows)
{
	const struct sample *sample = &ui_host(ui)->sample;
	double share = port_unexplained(sample, port);
	char note[128];
	int length;

	if (sample->host.qp_race && !sample->qp_snapshots.count && most_rows > 0) {
		draw_heading(&ui->theme, area, "Processes",
			     "not read: that is a risk on this kernel. See tab 2");
		return;
	}
	if (!ui->side_rows.list.count || most_rows < 3)
		return;
	length = snprintf(note, sizeof(note), "%zu in all", ui->side_rows.list.count);
	if (!qp_snapshots_have_qps(&sample->qp_snapshots))
		snprintf(note + length, sizeof(note) - length, "; QPs are not read. See tab 2");
	else if (!isnan(share))
		snprintf(note + length, sizeof(note) - length,
			 "; %.8s of the packets belong to no listed QP", units_percent(share).text);
	draw_heading(&ui->theme, area, "Processes", note);
	table_draw_side(
		ui, VIEW_PROCESSES, &ui->side_rows,
		area_take_top(area, (int)MIN(ui->side_rows.list.count + 1, (size_t)most_rows - 1)));
}

static void draw_notes(const struct ui *ui, struct area *area)
{
	struct buffer notes = { 0 };
	const char *line;

	process_notes(&ui_host(ui)->sample, &notes);
	line = buffer_string(&notes);
	for (int i = 0; *line && i < MIN(MOST_NOTES, area->height - 3); i++) {
		struct pen pen = pen_at(&ui->theme, area_take_bottom(area, 1), 0);
		int length = (int)strcspn(line, "\n");

		pen_printf(&pen, STYLE_PLAIN, "i %.*s", length, line);
		line += length + 1;
	}
	buffer_free(&notes);
}

const char *processes_why_empty(const struct ui *ui)
{
	if (ui_host(ui)->sample.problem)
		return ui_host(ui)->sample.problem;
	if (sample_is_of_switch(&ui_host(ui)->sample))
		return "A switch has no processes.";
	if (qp_snapshots_have_qps(&ui_host(ui)->sample.qp_snapshots))
		return "No process has a QP or registered memory on these ports.";
	if (ui_host(ui)->sample.qp_snapshots.count)
		return "No process was found without reading the QPs.";
	if (qp_consent_is_needed(ui))
		return ui->view == VIEW_PROCESSES
			       ? "QPs are not read, and this host has listed no process without "
				 "them."
			       : "Not read: that is a risk on this kernel. See tab 2.";
	if (ui->feed->set_wants && ui_host(ui)->sample.host.remote)
		return "Processes are listed from the next sample on. If none come, the route "
		       "passes no input to the host: add --processes.";
	if (ui->feed->stream)
		return "Prometheus has no processes. Watch these hosts with --hosts alone to see "
		       "them.";
	if (!ui->feed->set_wants)
		return "These samples have no processes. Add --processes to have them.";
	return "Processes are listed from the next sample on. They need netlink, so --sysfs has "
	       "none.";
}

void processes_gather_peers(struct ui *ui, struct rows *rows)
{
	peer_rows_of(&ui->processes, &ui->peers);
	vec_each (row, &ui->peers)
		rows_add(rows,
			 text_hash(text_hash(text_hash(TEXT_HASH_START, row->address),
					     row->entity->label),
				   row->service ? row->service : ""),
			 row, SEVERITY_NONE);
}

/* Take rows off the bottom of *area for the peers in ui->side_rows, if there are any. */
static void draw_peers(const struct ui *ui, struct area *area)
{
	size_t count = ui->side_rows.list.count;
	int height = (int)MIN(count + 2, (size_t)MAX(area->height - (int)ui->rows.list.count - 1,
						     area->height / 2));
	struct area panel;
	char note[64];

	if (!count || height < 3)
		return;
	panel = area_take_bottom(area, height);
	snprintf(note, sizeof(note), "%zu in all; P lists them", count);
	draw_heading(&ui->theme, &panel, "Peers", note);
	table_draw_side(ui, VIEW_PEERS, &ui->side_rows, panel);
}

static void update(struct ui *ui)
{
	processes_gather(ui, NULL, &ui->rows);
	table_settle(ui);
	processes_gather_peers(ui, &ui->side_rows);
	table_settle_side(ui, VIEW_PEERS, &ui->side_rows);
}

static struct viewport draw(const struct ui *ui, struct area area)
{
	struct pen pen;

	if (ui->qp_consent == QP_CONSENT_ASKED) {
		qp_consent_draw_question(ui, area);
		return ui_list(ui)->viewport;
	}
	pen = pen_at(&ui->theme, area_take_bottom(&area, area.height > 8), 0);
	pen_text(&pen, STYLE_DIM,
		 qp_consent_is_needed(ui) ? "  R reads the QPs all the same. It asks first."
					  : "  A read counts as the reader's SEND, though its data "
					    "flows the other way.");
	qp_consent_draw_risk(ui, &area);
	draw_notes(ui, &area);
	draw_peers(ui, &area);
	return table_draw(ui, area, processes_why_empty(ui));
}

static void open_process(struct ui *ui)
{
	if (qp_consent_is_needed(ui)) {
		qp_consent_ask(ui, 0);
		return;
	}
	ui->process_key = ui_list(ui)->key;
	list_reset(&ui->lists[VIEW_QPS]);
	ui_show(ui, VIEW_QPS);
}

const struct view view_processes = { "Processes", VIEW_PROCESSES, WANT_SAFE_PROCESSES | WANT_GPUS,
				     &table,	  update,	  draw,
				     open_process };
