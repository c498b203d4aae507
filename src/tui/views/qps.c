/* One process's queue pairs on one port. Failed ones come first. */
#include "tui/views/views.h"
#include "tui/widgets/table.h"

#include <stdio.h>

static enum style style_state(const void *qp, int unused)
{
	return qp_has_failed(qp) ? STYLE_FAULT : STYLE_PLAIN;
}

static enum style style_rate(const void *qp, int column)
{
	return theme_direction_style(column == QP_RQ_PPS);
}

static struct cell get_peer_host(const void *data, int unused)
{
	return cell_text(((const struct qp_row *)data)->peer_name);
}

static const struct process_row *find_process(const struct ui *ui)
{
	vec_each (row, &ui->side_rows.list)
		if (row->key == ui->process_key)
			return row->data;
	return NULL;
}

static bool has_peer_ports(const struct ui *ui)
{
	const struct process_row *found = find_process(ui);

	for (size_t i = 0; found && i < found->process->qp_count; i++)
		if (found->process->qps[i].peer_port)
			return true;
	return false;
}

static const struct field fields[] = {
	{ &qp_column[QP_NUMBER], .priority = 1 },
	{ &qp_column[QP_PEER], .priority = 3 },
	{ OWN("peer_host", "PEER HOST", "The host at its far end, where that is certain", UNIT_TEXT,
	      get_peer_host, 0),
	  .priority = 2, .shown = ui_has_many_hosts },
	{ &qp_column[QP_ADDRESS], .priority = 5 },
	{ &qp_column[QP_PEER_PORT], .priority = 6, .shown = has_peer_ports },
	{ &qp_column[QP_TYPE], .priority = 4 },
	{ &qp_column[QP_STATE], .priority = 1, .style = style_state },
	{ &qp_column[QP_SQ_PPS], .priority = 1, .style = style_rate },
	{ &qp_column[QP_RQ_PPS], .priority = 1, .style = style_rate },
	{ &qp_column[QP_IDLE], .priority = 2, .least = 6 },
};

static const struct table table = { TABLE_QPS, FIELDS_OF(fields) };

static void draw_owner(const struct ui *ui, struct area *area, const struct process_row *row)
{
	static const enum process_column labels[] = { PROCESS_PID,	 PROCESS_USER,
						      PROCESS_JOB,	 PROCESS_RANK,
						      PROCESS_CONTAINER, PROCESS_MEMORY };
	struct pen pen;

	draw_heading(&ui->theme, area, "Queue pairs", row->entity->label);
	pen = pen_at(&ui->theme, area_take_top(area, 1), 0);
	pen_printf(&pen, STYLE_STRONG, "  %s", row->process->owner->text[OWNER_COMMAND]);
	pen = pen_at(&ui->theme, area_take_top(area, area->height > 6 ? 2 : 0), 0);
	array_each (fact, labels) {
		const struct column *column = &process_column[*fact];
		struct cell cell = column_get(column, row);
		struct number_text room;

		if (cell.kind != CELL_UNKNOWN)
			pen_whole(&pen, STYLE_DIM, "  %s %s", column->title,
				  cell_show(&cell, column->unit, &room));
	}
}

static void update(struct ui *ui)
{
	const struct process_row *found;
	struct qp_row *rows;
	size_t count;

	processes_gather(ui, NULL, &ui->side_rows);
	found = find_process(ui);
	count = found ? found->process->qp_count : 0;
	rows = rows_begin(&ui->rows, count, sizeof(*rows));
	for (size_t i = 0; rows && i < count; i++)
		rows[i] = (struct qp_row){ found->process->qps[i], NO_HOST };
	if (rows && ui_has_many_hosts(ui) && peers_can_be_told(&ui->state, ui_host_count(ui)))
		peers_find(&ui->state, ui->host, rows, count);
	for (int failed = 1; rows && failed >= 0; failed--) {
		for (struct qp_row *own = rows; own < rows + count; own++) {
			own->peer_name =
				own->peer_host == NO_HOST ? NULL : ui_host_name(ui, own->peer_host);
			if (qp_has_failed(&own->qp) == failed)
				rows_add(&ui->rows, own->qp.qpn, own,
					 failed ? SEVERITY_FAULT : SEVERITY_NONE);
		}
	}
	table_settle(ui);
}

static const char *why_empty(const struct process_row *found)
{
	if (!found)
		return "This process has gone. Esc goes back.";
	if (found->process->has_unread_qps)
		return "QPs are not read. Esc goes back.";
	return "The kernel lists no QP of this process. Those made through DEVX are never listed.";
}

static struct viewport draw(const struct ui *ui, struct area area)
{
	const struct process_row *found = find_process(ui);

	if (found)
		draw_owner(ui, &area, found);
	if (found && ui_has_many_hosts(ui) && area.height > 4) {
		struct pen pen = pen_at(&ui->theme, area_take_bottom(&area, 1), 0);

		pen_text(&pen, STYLE_DIM,
			 peers_can_be_told(&ui->state, ui_host_count(ui))
				 ? "  A peer's host is named only where the QPs' numbers leave no "
				   "doubt."
				 : "  Peers are named once every host lists its QPs, as with "
				   "--processes.");
	}
	return table_draw(ui, area, why_empty(found));
}

const struct view view_qps = { "Queue pairs", VIEW_PROCESSES, WANT_SAFE_PROCESSES | WANT_GPUS,
			       &table,	      update,	      draw,
			       NULL };
