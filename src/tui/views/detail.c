/* One port: what it is, what is wrong with it, and every counter. */
#include "tui/views/views.h"
#include "tui/widgets/graph.h"
#include "util/text.h"

#include <stdio.h>

#define GROUP_TRAFFIC 0
#define GROUP_OTHER (CLASS_COUNT + 1)
#define SIDE_BY_SIDE_WIDTH 150
#define GRAPH_FROM_HEIGHT 36

struct counter_row {
	const struct counter *counter;
	const struct counter_value *value;
	uint64_t since;
	bool class_has_risen; /* something in its class has risen */
	size_t place;	      /* within its class */
};

typedef const struct counter_row *row;

static int group_of(const struct counter *counter)
{
	if (role_is_error(counter->role))
		return 1 + (int)role_class(counter->role);
	return role_is_flow(counter->role) ? GROUP_TRAFFIC : GROUP_OTHER;
}

static struct cell get_name(const void *data, int unused)
{
	return cell_text(((row)data)->counter->key);
}

static struct cell get_class(const void *data, int unused)
{
	int group = group_of(((row)data)->counter);

	return cell_text(group == GROUP_TRAFFIC ? "traffic"
			 : group == GROUP_OTHER ? "other"
						: class_names[group - 1]);
}

static struct cell get_total(const void *data, int unused)
{
	const struct counter_value *value = ((row)data)->value;
	struct cell cell = value->known ? cell_integer(value->value) : cell_text(NULL);

	cell.footnote = value->saturated ? FOOTNOTE_PARTIAL : 0;
	return cell;
}

static struct cell get_rate(const void *data, int unused)
{
	return cell_number(((row)data)->value->per_s);
}

static struct cell get_bytes_rate(const void *data, int unused)
{
	const struct counter *counter = ((row)data)->counter;

	return role_is_bytes(counter->role)
		       ? cell_number(((row)data)->value->per_s * counter->scale)
		       : cell_text("");
}

static struct cell get_since(const void *data, int unused)
{
	row own = data;

	if (!own->value->known || own->value->saturated || (own->counter->flags & COUNTER_GAUGE))
		return cell_text(NULL);
	return cell_integer(own->since);
}

static enum style style_name(const void *data, int unused)
{
	return ((row)data)->since ? STYLE_PLAIN : STYLE_DIM;
}

static enum style style_quiet(const void *data, int unused)
{
	return STYLE_DIM;
}

/* clang-format off */
static const struct field fields[] = {
	{ OWN("counter", "COUNTER", "The driver's name for it", UNIT_TEXT, get_name, 0), .priority = 1, .style = style_name },
	{ OWN("class", "CLASS", "What kind of thing it counts", UNIT_TEXT, get_class, 0), .priority = 4, .style = style_quiet },
	{ OWN("value", "TOTAL", "Its value, in the unit of the driver", UNIT_PLAIN, get_total, 0), .priority = 3, .style = style_name },
	{ OWN("per_s", "PER SEC", "Its rise a second", UNIT_COUNT, get_rate, 0), .priority = 1 },
	{ OWN("bytes_per_s", "BYTES/s", "The same in bytes, for a counter of data. Some drivers count words of four bytes", UNIT_BYTES, get_bytes_rate, 0), .priority = 2 },
	{ OWN("rise", "RISE", "Its rise since the mark or the start", UNIT_COUNT, get_since, 0), .priority = 2, .least = 6 },
};
/* clang-format on */

static const struct table table = { TABLE_COUNTERS, FIELDS_OF(fields) };

/* Classes in which something has moved come first, and so do those counters within them. */
static int moving_first(const void *left, const void *right)
{
	row a = left, b = right;

	if (a->class_has_risen != b->class_has_risen)
		return COMPARE(b->class_has_risen, a->class_has_risen);
	if (group_of(a->counter) != group_of(b->counter))
		return COMPARE(group_of(a->counter), group_of(b->counter));
	if (!a->since != !b->since)
		return a->since ? -1 : 1;
	return COMPARE(a->place, b->place);
}

static enum severity severity_of(const struct entity_sample *port, const struct counter *counter)
{
	vec_each (finding, &port->findings)
		if (finding_counter(finding) == counter)
			return finding->severity;
	return SEVERITY_NONE;
}

static void gather(struct ui *ui, const struct entity_sample *port)
{
	const struct port_history *history = host_state_history(ui_host(ui), port);
	const struct entity *entity = port->entity;
	size_t count = port->counters ? entity->counters.count : 0;
	struct counter_row *rows = rows_begin(&ui->rows, count, sizeof(*rows));
	bool has_risen[GROUP_OTHER + 1] = { false };

	if (!rows)
		return;
	for (uint32_t i = 0; i < count; i++) {
		const struct counter *counter = &entity->counters.items[i];

		rows[i] = (struct counter_row){ counter, &port->counters[i],
						port_history_counter_rise(history, port, i),
						.place = i };
		has_risen[group_of(counter)] |=
			rows[i].since > 0 && group_of(counter) != GROUP_OTHER;
	}
	for (size_t i = 0; i < entity->flow_counters.count; i++)
		rows[entity->flow_counters.items[i]].place = i;
	for (size_t i = 0; i < count; i++)
		rows[i].class_has_risen = has_risen[group_of(rows[i].counter)];
	qsort(rows, count, sizeof(*rows), moving_first);
	for (row own = rows; own < rows + count; own++)
		rows_add(&ui->rows, text_hash(TEXT_HASH_START, own->counter->key), own,
			 severity_of(port, own->counter));
}

static void add_number(struct labels *labels, const char *label, int value)
{
	if (value != ATTR_UNKNOWN)
		labels_add(labels, label, units_integer(value).text);
}

static void add_measure(struct labels *labels, const char *label, double speed, const char *unit,
			int lanes)
{
	char text[96];

	snprintf(text, sizeof(text), lanes > 0 ? "%s %s x%d" : "%s %s",
		 units_trimmed(speed, 1).text, unit, lanes);
	labels_add(labels, label, speed > 0 ? text : NULL);
}

static void add_pcie(struct labels *labels, const int *attrs)
{
	struct buffer text = { 0 };

	for (int most = 0; most < 2; most++) {
		int mtps = attrs[most ? ATTR_PCIE_MAX_MTPS : ATTR_PCIE_MTPS];
		int lanes = attrs[most ? ATTR_PCIE_MAX_LANES : ATTR_PCIE_LANES];

		if (mtps <= 0)
			continue;
		buffer_printf(&text, "%s%s%s GT/s", text.bytes.count ? ", " : "",
			      most ? "at most " : "", units_trimmed(mtps / 1e3, 1).text);
		if (lanes > 0)
			buffer_printf(&text, " x%d", lanes);
	}
	labels_add(labels, "PCIe", text.bytes.count ? buffer_string(&text) : NULL);
	buffer_free(&text);
}

static int draw_identity(const struct ui *ui, struct area area, const struct entity_sample *port)
{
	struct labels labels = labels_begin(&ui->theme, area);
	char *const *text = port->entity->text;
	const int *attrs = port->attrs;

	labels_add(&labels, "role", port_role_name(port->role));
	labels_add(&labels, "state", port->stale ? "STALE" : port_state_name(attrs[ATTR_STATE]));
	labels_add(&labels, "physical", port_phys_state_name(attrs[ATTR_PHYS_STATE]));
	add_measure(&labels, "link", port_link_gbps(port), "Gb/s", attrs[ATTR_LANES]);
	add_number(&labels, "LID", attrs[ATTR_LID]);
	labels_add(&labels, "netdev", text[PORT_NETDEV]);
	labels_add(&labels, "members",
		   text[PORT_BOND_MEMBERS] ? text[PORT_BOND_MEMBERS] : text[PORT_BOND_MEMBER]);
	labels_add(&labels, "driver", text[PORT_DRIVER]);
	labels_add(&labels, "version", entity_fact(port->entity, FACT_DRIVER_VERSION));
	labels_add(&labels, "firmware", text[PORT_FIRMWARE]);
	labels_add(&labels, "board", text[PORT_BOARD]);
	labels_add(&labels, "GUID", text[PORT_GUID]);
	labels_add(&labels, port->entity->flags & PORT_IS_VIRTUAL ? "PCI (virtual)" : "PCI",
		   text[PORT_PCI_ADDRESS]);
	add_number(&labels, "NUMA", attrs[ATTR_NUMA_NODE]);
	add_pcie(&labels, attrs);
	add_measure(&labels, "adapter", attrs[ATTR_CHIP_MILLIDEGREES] / 1e3, "C", 0);
	add_measure(&labels, "transceiver", attrs[ATTR_MODULE_MILLIDEGREES] / 1e3, "C", 0);
	labels_add_facts(&labels, port, FACT_IOMMU_TYPE);
	labels_add(&labels, "part of", text[PORT_PARENT]);
	labels_add(&labels, "bytes",
		   port->bytes_source == BYTES_NETDEV ? "the netdev's, with other traffic" : NULL);
	return labels.line + 1;
}

static struct viewport draw_counters(const struct ui *ui, struct area area)
{
	/* A replay counts from where it has entered the recording. */
	int64_t mark_wall_ns = ui->state.mark_wall_ns || !ui->feed->recorded
				       ? ui->state.mark_wall_ns
				       : ui_host(ui)->first_wall_ns;
	struct pen pen = pen_at(&ui->theme, area_take_bottom(&area, 1), 0);
	const struct row *selected = ui_selected(ui);
	const struct counter *counter;
	struct viewport viewport;
	char note[96];

	snprintf(note, sizeof(note), "RISE is since %s",
		 mark_wall_ns ? units_zoned_time(mark_wall_ns).text : "the start");
	draw_heading(&ui->theme, &area, "Counters", note);
	viewport = table_draw(ui, area, "This port has no counters that can be read.");
	if (!selected)
		return viewport;
	counter = ((row)selected->data)->counter;
	pen.x += 2;
	pen_text(&pen, STYLE_STRONG,
		 counter->def->help ? counter->def->help
				    : "A counter of this driver's own, shown raw");
	if (((row)selected->data)->value->saturated)
		pen_text(&pen, STYLE_WARNING, " (saturated)");
	if (counter->def->check)
		pen_whole(&pen, STYLE_DIM, "  %s", counter->def->check);
	return viewport;
}

static void update(struct ui *ui)
{
	const struct entity_sample *port = sample_find_port(&ui_host(ui)->sample, ui->port_serial);

	if (port) {
		gather(ui, port);
		processes_gather(ui, port->entity, &ui->side_rows);
		table_settle_side(ui, VIEW_PROCESSES, &ui->side_rows);
	}
	table_settle(ui);
}

static struct viewport draw(const struct ui *ui, struct area area)
{
	const struct host_state *host = ui_host(ui);
	const struct entity_sample *port = sample_find_port(&host->sample, ui->port_serial);
	const struct port_history *history;
	struct area side, notes;

	if (!port) {
		ui_draw_empty(ui, area,
			      host->sample.problem ? host->sample.problem
						   : "This port is gone. Esc goes back.");
		return (struct viewport){ 0 };
	}
	history = host_state_history(host, port);
	draw_heading(&ui->theme, &area, port->entity->label, port->entity->text[PORT_LINK_LAYER]);
	notes = area;
	notes.height = MAX(area.height - 4, 0);
	area_take_top(&area, MIN(draw_identity(ui, notes, port), notes.height));
	findings_draw_of(ui, &area, &port->findings);
	processes_draw_of_port(ui, &area, port, area.height / 4);
	side = area;
	if (area.width >= SIDE_BY_SIDE_WIDTH && area.height >= GRAPH_LEAST_HEIGHT) {
		area.width = MAX(area.width * 2 / 5, 84);
		side.x += area.width + 2;
		side.width -= area.width + 2;
		graph_draw_port(ui, side, port, history);
	} else if (area.height >= GRAPH_FROM_HEIGHT - 8) {
		graph_draw_port(ui, area_take_top(&area, 10), port, history);
	}
	return draw_counters(ui, area);
}

const struct view view_detail = { "Port", VIEW_PORTS, WANT_ALL_COUNTERS | WANT_SAFE_PROCESSES,
				  &table, update,     draw,
				  NULL };
