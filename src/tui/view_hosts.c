/* A row a host, worst first, with a cell for each of its rails. */
#include "tui/table.h"

#include <stdio.h>

/* Worse conditions sort first. */
enum condition {
	CONDITION_FAULT,
	CONDITION_ABSENT,
	CONDITION_WARNING,
	CONDITION_LAGGING,
	CONDITION_WAITING,
	CONDITION_OK
};

static const struct {
	const char *name;
	enum severity severity;
} conditions[] = {
	[CONDITION_FAULT] = { "fault", SEVERITY_FAULT },
	[CONDITION_ABSENT] = { "unreachable", SEVERITY_FAULT },
	[CONDITION_WARNING] = { "warning", SEVERITY_WARNING },
	[CONDITION_LAGGING] = { "lagging", SEVERITY_WARNING },
	[CONDITION_WAITING] = { "waiting", SEVERITY_INFO },
	[CONDITION_OK] = { "ok", SEVERITY_NONE },
};

struct host_row {
	const struct node *node;
	const char *name;
	enum condition condition;
	struct totals totals;
	char note[320];
};

typedef const struct host_row *row;

static struct cell get_name(const void *data, int unused)
{
	return cell_text(((row)data)->name);
}

static struct cell get_condition(const void *data, int unused)
{
	return cell_text(conditions[((row)data)->condition].name);
}

static struct cell get_active(const void *data, int unused)
{
	return cell_optional(((row)data)->node->sample.ports.count
				     ? (int64_t)((row)data)->totals.active_ports
				     : -1);
}

static struct cell get_rate(const void *data, int flow)
{
	struct cell cell = cell_number(gbps(((row)data)->totals.per_s[flow]));

	cell.mark = ((row)data)->totals.partial[flow] ? MARK_PARTIAL : 0;
	return cell;
}

static struct cell get_note(const void *data, int unused)
{
	return cell_text(((row)data)->note);
}

static enum style style_condition(const void *data, int unused)
{
	enum condition condition = ((row)data)->condition;

	return condition == CONDITION_OK ? STYLE_GOOD
					 : theme_severity_style(conditions[condition].severity);
}

static void draw_rails(const struct ui *ui, struct pen *pen, const void *data, int unused)
{
	const struct node *node = ((row)data)->node;

	for (size_t i = 0; i < node->sample.ports.count && pen_room(pen); i++) {
		const struct port_sample *port = &node->sample.ports.items[i];
		double share = gbps(fmax(port->flows[FLOW_TX_BYTES].per_s,
					 port->flows[FLOW_RX_BYTES].per_s)) /
			       port_capacity_gbps(port);

		if (pen_room(pen) == 1 && i + 1 < node->sample.ports.count)
			pen_glyph(pen, STYLE_DIM, GLYPH_MORE, 1);
		else if (port->severity > SEVERITY_INFO)
			pen_text(pen, theme_severity_style(port->severity),
				 theme_severity_mark(port->severity));
		else if (!isnan(norms_lag(&ui->norms, node, i)))
			pen_text(pen, STYLE_WARNING, "<");
		else if (isnan(share))
			pen_text(pen, STYLE_DIM, "-");
		else
			pen_text(pen, share < 0.01 ? STYLE_DIM : STYLE_TX,
				 theme_level(pen->theme,
					     (int)lround(MIN(share, 1) * (THEME_LEVELS - 2))));
	}
}

static const struct field fields[] = {
	{ OWN("HOST", UNIT_TEXT, get_name, 0), .priority = 1 },
	{ OWN("STATE", UNIT_TEXT, get_condition, 0), .priority = 2, .style = style_condition },
	{ OWN("UP", UNIT_PLAIN, get_active, 0), .priority = 5 },
	{ OWN("TX Gb/s", UNIT_GBPS, get_rate, FLOW_TX_BYTES), .priority = 3 },
	{ OWN("RX Gb/s", UNIT_GBPS, get_rate, FLOW_RX_BYTES), .priority = 3 },
	{ OWN("RAILS", UNIT_TEXT, NULL, 0), 1, 10, 18, .draw = draw_rails },
	{ OWN("NOTE", UNIT_TEXT, get_note, 0), 4, 12, 200 },
};

static const struct table table = TABLE_OF(fields);

static void note_finding(struct host_row *own, enum severity severity)
{
	const struct sample *sample = &own->node->sample;

	own->condition = severity == SEVERITY_FAULT ? CONDITION_FAULT : CONDITION_WARNING;
	vec_each (port, &sample->ports) {
		if (port->severity == severity) {
			snprintf(own->note, sizeof(own->note), "%.60s: %s", port->desc->label,
				 finding_message(&sample->findings.items[port->first_finding],
						 port->desc)
					 .text);
			return;
		}
	}
	snprintf(own->note, sizeof(own->note), "%s",
		 finding_message(&sample->findings.items[sample->first_host_finding], NULL).text);
}

static void note_lag(const struct ui *ui, struct host_row *own)
{
	const struct sample *sample = &own->node->sample;
	size_t lagging = 0, worst = 0;
	double lowest = 1;

	for (size_t i = 0; i < sample->ports.count; i++) {
		double share = norms_lag(&ui->norms, own->node, i);

		lagging += !isnan(share);
		worst = share < lowest ? i : worst;
		lowest = fmin(lowest, share);
	}
	own->condition = lagging ? CONDITION_LAGGING : CONDITION_OK;
	if (lagging > 1)
		snprintf(own->note, sizeof(own->note),
			 "%zu rails lag; the slowest carries %.0f%% of its like", lagging,
			 lowest * 100);
	else if (lagging)
		snprintf(own->note, sizeof(own->note), "%.60s carries %.0f%% of its like",
			 sample->ports.items[worst].desc->label, lowest * 100);
}

static void assess(const struct ui *ui, struct host_row *own, const struct node *node,
		   const char *name)
{
	enum severity severity = sample_severity(&node->sample);
	bool late = !ui->feed->recorded &&
		    ui_store(ui)->position_ns - node->sample.position_ns > ui_patience_ns(ui);

	*own = (struct host_row){ node, name, CONDITION_WAITING, sample_totals(&node->sample), "" };
	if (sample_problem(&node->sample)) {
		own->condition = CONDITION_ABSENT;
		snprintf(own->note, sizeof(own->note), "%s", sample_problem(&node->sample));
	} else if (!node->seen || late) {
		own->totals.per_s[FLOW_TX_BYTES] = own->totals.per_s[FLOW_RX_BYTES] = UNKNOWN;
		snprintf(own->note, sizeof(own->note),
			 node->seen ? "its sample is overdue" : "connecting");
	} else if (severity > SEVERITY_INFO) {
		note_finding(own, severity);
	} else {
		note_lag(ui, own);
	}
}

static void draw(struct ui *ui, struct area area)
{
	size_t count = ui_host_count(ui);
	struct host_row *rows = ui_begin_rows(ui, count, sizeof(*rows));
	struct area explanation = area_take_bottom(&area, area.height > 8 ? 2 : 0);
	const struct row *selected;

	norms_measure(&ui->norms, ui_store(ui));
	for (uint32_t i = 0; rows && i < count; i++)
		assess(ui, &rows[i], ui_node_at(ui, i), ui_host_name(ui, i));
	for (enum condition condition = 0; rows && condition <= CONDITION_OK; condition++)
		for (size_t i = 0; i < count; i++)
			if (rows[i].condition == condition)
				ui_add_row(ui, i, &rows[i], conditions[condition].severity);
	selected = table_prepare(ui, &table);
	table_draw(ui, area, "Waiting for the first host.");
	if (!selected)
		return;
	ui->host = (uint32_t)selected->key;
	explanation.x += 2;
	explanation.width -= 2;
	if (*((row)selected->data)->note)
		draw_paragraph(&ui->theme, explanation, STYLE_STRONG, ((row)selected->data)->note);
	else
		draw_paragraph(&ui->theme, explanation, STYLE_DIM,
			       "A cell is a rail, as high as it is full. X is a fault, ! a "
			       "warning, and < a rail under 60% of the median of its like.");
}

static void open_host(struct ui *ui)
{
	ui_list(ui)->anchored = true;
	ui_show(ui, VIEW_PORTS);
}

const struct view view_hosts = { "Hosts", VIEW_HOSTS, 0, draw, open_host };
