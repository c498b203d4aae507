/* Which client is loading this server: a row for each address at the far end of the host's QPs. */
#include "tui/views/views.h"

static enum style style_rate(const void *data, int direction)
{
	return theme_direction_style(direction);
}

static const struct field fields[] = {
	{ &peer_column[PEER_ADDRESS], .priority = 1 },
	{ &peer_column[PEER_SERVICE], .priority = 2 },
	{ &peer_column[PEER_LABEL], .priority = 3 },
	{ &peer_column[PEER_QPS], .priority = 4 },
	{ &peer_column[PEER_SQ_PPS], .priority = 1, .style = style_rate },
	{ &peer_column[PEER_RQ_PPS], .priority = 1, .style = style_rate },
};

static const struct table table = { TABLE_PEERS, FIELDS_OF(fields),
				    OWN("load", NULL, NULL, UNIT_COUNT, peer_load, 0) };

static void update(struct ui *ui)
{
	processes_gather(ui, NULL, &ui->side_rows);
	processes_gather_peers(ui, &ui->rows);
	table_settle(ui);
}

static struct viewport draw(const struct ui *ui, struct area area)
{
	struct pen pen = pen_at(&ui->theme, area_take_bottom(&area, area.height > 8), 0);

	pen_text(&pen, STYLE_DIM,
		 "  A server's SEND includes what clients write to it, since it reads their data.");
	draw_heading(&ui->theme, &area, "Peers",
		     "the QPs, added up by the address at their far end");
	return table_draw(
		ui, area,
		qp_snapshots_have_qps(&ui_host(ui)->sample.qp_snapshots)
			? "No QP has a peer's address. The kernel knows one only for connections "
			  "that were made through the RDMA CM, as those of storage are."
			: "Peers are known only while QPs are read. Esc goes back to the "
			  "processes.");
}

const struct view view_peers = { "Peers", VIEW_PROCESSES, WANT_SAFE_PROCESSES, &table, update, draw,
				 NULL };
