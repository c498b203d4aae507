#include "tui/views/views.h"
#include "tui/widgets/graph.h"

#define IDLE_AFTER_NS (5 * NS_PER_S)

typedef const struct port_row *row;

static struct cell get_moved(const void *data, int flow)
{
	return cell_number(port_history_flow_rise(((row)data)->history, data, flow));
}

static struct cell get_errors_since(const void *data, int unused)
{
	row own = data;
	uint64_t sum = 0;
	bool has_gaps = false;
	struct cell cell;

	for (enum error_class which = 0; which < CLASS_COUNT; which++) {
		if (which == CLASS_CONGESTION)
			continue;
		sum += port_history_class_rise(own->history, &own->line.port, which);
		has_gaps |= port_history_has_gaps(own->history, &own->line.port, which);
	}
	if (!sum && column_get(&port_column[COLUMN_ERRORS], own).kind == CELL_UNKNOWN)
		return cell_text(NULL);
	cell = cell_integer(sum);
	cell.footnote = has_gaps ? FOOTNOTE_PARTIAL : 0;
	return cell;
}

static enum style style_state(const void *data, int unused)
{
	const struct entity_sample *port = data;

	if (port->stale)
		return STYLE_WARNING;
	if (port_is_up(port))
		return STYLE_GOOD;
	return port_severity(port) == SEVERITY_FAULT ? STYLE_FAULT : STYLE_DIM;
}

static enum style style_of_finding(const struct finding *finding)
{
	return finding && finding->severity > SEVERITY_INFO
		       ? theme_severity_style(finding->severity)
		       : STYLE_PLAIN;
}

static enum style style_link(const void *data, int unused)
{
	vec_each (finding, &((row)data)->line.port.findings)
		if (finding_id(finding) == FINDING_LINK_DEGRADED)
			return style_of_finding(finding);
	return STYLE_PLAIN;
}

/* The worst finding about a class of errors, or with CLASS_COUNT about any but congestion. */
static const struct finding *finding_of_class(row own, int class)
{
	static const struct {
		enum finding_id id;
		int class;
	} classes[] = {
		{ FINDING_DROPS, CLASS_DROPS },
		{ FINDING_RETRANSMITS, CLASS_RETRANSMITS },
		{ FINDING_RETRIES_EXCEEDED, CLASS_RETRANSMITS },
		{ FINDING_PEER_UNRESPONSIVE, CLASS_RETRANSMITS },
		{ FINDING_CONGESTION, CLASS_CONGESTION },
		{ FINDING_LINK_ERRORS, CLASS_LINK_ERRORS },
		{ FINDING_LINK_FLAP, CLASS_LINK_ERRORS },
		{ FINDING_APP_ERRORS, CLASS_APP_ERRORS },
	};

	vec_each (finding, &own->line.port.findings)
		array_each (each, classes)
			if (each->id == finding_id(finding) && finding->rule != RULE_CREDIT_WAIT &&
			    (class < CLASS_COUNT ? each->class == class
						 : each->class != CLASS_CONGESTION))
				return finding;
	return NULL;
}

static enum style style_class(const void *data, int class)
{
	return style_of_finding(finding_of_class(data, class));
}

static bool is_congested(const void *data, int unused)
{
	return finding_of_class(data, CLASS_CONGESTION);
}

static bool waits_for_credits(const void *data, int unused)
{
	vec_each (finding, &((row)data)->line.port.findings)
		if (finding->rule == RULE_CREDIT_WAIT)
			return true;
	return false;
}

static void draw_bar(const struct ui *ui, struct pen *pen, const void *port, int flow)
{
	pen_bar(pen, theme_direction_style(flow == FLOW_RX_BYTES),
		gbps(((row)port)->line.port.flows[flow].per_s) / port_capacity_gbps(port));
}

static void draw_history(const struct ui *ui, struct pen *pen, const void *port, int unused)
{
	graph_draw_sparkline(ui, pen, &((row)port)->history->bytes,
			     port_capacity_gbps(port) * 1e9 / 8);
}

static bool is_marked(const struct ui *ui)
{
	return ui->state.mark_wall_ns;
}

static bool has_several_roles(const struct ui *ui)
{
	vec_each (port, &ui_host(ui)->sample.ports)
		if (port->role != ui_host(ui)->sample.ports.items->role)
			return true;
	return false;
}

static bool has_near_gpus(const struct ui *ui)
{
	vec_each (gpu, &ui_host(ui)->sample.gpus)
		if (gpu->entity->text[GPU_NEAREST_PORTS])
			return true;
	return false;
}

static bool has_neighbors(const struct ui *ui)
{
	return sample_has_neighbors(&ui_host(ui)->sample);
}

static bool has_netdevs(const struct ui *ui)
{
	return !sample_is_of_switch(&ui_host(ui)->sample);
}

static bool has_bursts(const struct ui *ui)
{
	return sample_has_bursts(&ui_host(ui)->sample);
}

/* clang-format off */
static const struct field fields[] = {
	{ &port_column[COLUMN_LABEL], .priority = 1 },
	{ &port_column[COLUMN_NETDEV], .priority = 8, .shown = has_netdevs },
	{ &port_line_column[LINE_FAR_END], 3, 20, 48, .shown = has_neighbors },
	{ &port_column[COLUMN_CONDITION], .priority = 2, .least = 6, .style = style_state },
	{ &port_column[COLUMN_LINK], .priority = 3, .style = style_link },
	{ &port_column[COLUMN_TX_GBPS], .priority = 1 },
	{ OWN("tx_bar", "", "What is sent, as a share of the link", UNIT_TEXT, NULL, FLOW_TX_BYTES), 5, 6, 32, .draw = draw_bar },
	{ &port_column[COLUMN_RX_GBPS], .priority = 1 },
	{ OWN("rx_bar", "", "What is received, as a share of the link", UNIT_TEXT, NULL, FLOW_RX_BYTES), 5, 6, 32, .draw = draw_bar },
	{ &port_column[COLUMN_BUSY_SHARE], .priority = 3, .least = 4, .shown = has_bursts },
	{ &port_column[COLUMN_BUSY_GBPS], .priority = 3, .least = 9, .shown = has_bursts },
	{ &port_column[COLUMN_TX_PEAK], .priority = 8, .shown = has_bursts },
	{ &port_column[COLUMN_RX_PEAK], .priority = 8, .shown = has_bursts },
	{ &port_column[COLUMN_TX_PPS], .priority = 4 },
	{ &port_column[COLUMN_RX_PPS], .priority = 6 },
	{ &port_column[COLUMN_ERRORS], .priority = 3, .style = style_class },
	{ OWN("tx_bytes", "SENT", "The bytes sent since the mark or the start", UNIT_BYTES, get_moved, FLOW_TX_BYTES), 2, 7, .shown = is_marked, .joins = true },
	{ OWN("rx_bytes", "RECEIVED", "The bytes received since then", UNIT_BYTES, get_moved, FLOW_RX_BYTES), 2, 7, .shown = is_marked, .joins = true },
	{ OWN("errors", "ERRORS", "Its errors since then", UNIT_COUNT, get_errors_since, 0), 2, .shown = is_marked, .joins = true },
	{ &port_column[COLUMN_DROPS], .priority = 9, .style = style_class },
	{ &port_column[COLUMN_RETRANSMITS], .priority = 9, .style = style_class },
	{ &port_column[COLUMN_CONGESTION], .priority = 9, .style = style_class, .shows_trouble = is_congested },
	{ &port_column[COLUMN_LINK_ERRORS], .priority = 9, .style = style_class },
	{ &port_column[COLUMN_APP_ERRORS], .priority = 9, .style = style_class },
	{ &port_column[COLUMN_XMIT_WAIT], .priority = 9, .shows_trouble = waits_for_credits },
	{ &port_line_column[LINE_GPUS], .priority = 4, .shown = has_near_gpus },
	{ &port_column[COLUMN_PURPOSE], .priority = 6, .shown = has_several_roles },
	{ OWN("history", "HISTORY", "Its busier direction of late", UNIT_TEXT, NULL, 0), 7, 10, 90, .draw = draw_history },
};
/* clang-format on */

const struct table ports_table = { TABLE_PORTS, FIELDS_OF(fields) };

static bool is_hidden(const struct ui *ui, const struct sample *sample, row own)
{
	const struct entity_sample *port = &own->line.port;
	bool idle =
		!own->history->busy_ns || sample->end_ns - own->history->busy_ns > IDLE_AFTER_NS;
	bool measured = !isnan(
		add_known(port->flows[FLOW_TX_BYTES].per_s, port->flows[FLOW_TX_PACKETS].per_s));

	/* A finding is never hidden, and unknown is not idle. */
	if (port_severity(port) > SEVERITY_INFO)
		return false;
	return (ui->hiding >= HIDE_DOWN && port_is_down(port)) ||
	       (ui->hiding == HIDE_IDLE && idle && measured);
}

void ports_gather(struct ui *ui)
{
	const struct host_state *host = ui_host(ui);
	const struct sample *sample = &host->sample;
	struct port_row *rows = rows_begin(&ui->rows, sample->ports.count, sizeof(*rows));

	for (size_t i = 0; rows && i < sample->ports.count; i++) {
		const struct entity_sample *port = &sample->ports.items[i];
		struct entity_sample mean;

		rows[i].history = host_state_history(host, port);
		mean = port_history_mean(rows[i].history, port, ui->mean_s);
		rows[i].line = port_line_of(sample, &mean);
		if (!is_hidden(ui, sample, &rows[i]))
			rows_add(&ui->rows, port->serial, &rows[i], port_severity(port));
	}
}
