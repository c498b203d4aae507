#include "output/columns/port_line.h"
#include "health/rules.h"
#include "output/columns/gpu.h"
#include "util/text.h"

#include <stdio.h>

typedef const struct port_line *row;

static void spell_far_end(struct port_line *line)
{
	const struct entity *entity = line->port.entity;
	const char *port =
		port_leads_to_switch(entity) ? entity_fact(entity, FACT_NEIGHBOR_PORT) : NULL;

	if (!entity_fact(entity, FACT_NEIGHBOR))
		return;
	snprintf(line->far_end, sizeof(line->far_end), "%.90s%s%.30s",
		 entity_fact(entity, FACT_NEIGHBOR), port ? " port " : "", port ? port : "");
	text_clean(line->far_end);
}

struct port_line port_line_of(const struct sample *sample, const struct entity_sample *port)
{
	struct port_line line = { *port, sample->host.name, gpus_near_port(sample, port->entity) };
	int mtps = port->attrs[ATTR_PCIE_MTPS], lanes = port->attrs[ATTR_PCIE_LANES];

	if (mtps > 0 && lanes > 0)
		snprintf(line.pcie_link, sizeof(line.pcie_link), "%.6sGT/s x%d",
			 units_trimmed(mtps / 1e3, 1).text, lanes);
	vec_each (finding, &port->findings) {
		const char *id = finding_id_name(rules[finding->rule].id);
		size_t length = strlen(line.finding_ids);

		if (!strstr(line.finding_ids, id))
			snprintf(line.finding_ids + length, sizeof(line.finding_ids) - length,
				 "%s%s", length ? "," : "", id);
	}
	spell_far_end(&line);
	return line;
}

static struct cell get_finding_ids(const void *data, int unused)
{
	return cell_text(((row)data)->finding_ids);
}

static struct cell get_far_end(const void *line, int unused)
{
	const char *text = ((const struct port_line *)line)->far_end;

	return cell_text(*text ? text : NULL);
}

static struct cell get_gpus(const void *data, int unused)
{
	return cell_text(*((row)data)->gpus.text ? ((row)data)->gpus.text : NULL);
}

static struct cell get_pcie_link(const void *data, int unused)
{
	return cell_text(*((row)data)->pcie_link ? ((row)data)->pcie_link : NULL);
}

static struct cell get_attr(const void *data, int attr)
{
	return cell_optional(((row)data)->port.attrs[attr]);
}

static struct cell get_celsius(const void *data, int attr)
{
	int millidegrees = ((row)data)->port.attrs[attr];

	return cell_number(millidegrees > 0 ? millidegrees / 1e3 : UNKNOWN);
}

static struct cell get_host(const void *data, int unused)
{
	return cell_text(((row)data)->host);
}

/* clang-format off */
const struct column port_line_column[] = {
	[LINE_GPUS] = { "gpus", "GPU", "The GPUs that it is nearest to on PCIe", UNIT_TEXT, get_gpus, 0, FOR_PEOPLE },
	[LINE_FAR_END] = { "far_end", "FAR END", "Its neighbour's name, and for a switch its port", UNIT_TEXT, get_far_end, 0, FOR_PEOPLE },
	{ "host", "HOST", "Its host", UNIT_TEXT, get_host, 0, FOR_PEOPLE },
	{ "findings", "FINDINGS", "The ids of its findings, the worst first", UNIT_TEXT, get_finding_ids, 0, FOR_PEOPLE },
	{ "pcie_link", "PCIe", "The speed and width of the adapter's own PCIe link", UNIT_TEXT, get_pcie_link, 0, FOR_PEOPLE },
	{ "temperature_c", "TEMP", "The adapter's temperature in Celsius", UNIT_WHOLE, get_celsius, ATTR_CHIP_MILLIDEGREES, FOR_PEOPLE },
	{ "module_temperature_c", "MODULE", "The transceiver's temperature in Celsius", UNIT_WHOLE, get_celsius, ATTR_MODULE_MILLIDEGREES, FOR_PEOPLE },
	{ "lid", "LID", "Its address on an InfiniBand fabric", UNIT_PLAIN, get_attr, ATTR_LID, FOR_PEOPLE },
};
/* clang-format on */

const struct columns port_line_columns = { port_line_column, ARRAY_SIZE(port_line_column) };

uint32_t counter_column_index(const struct column *column, const struct entity *port)
{
	for (uint32_t i = 0; i < port->counters.count; i++) {
		const char *key = port->counters.items[i].key;

		if (!strncmp(key, column->name + strlen(COUNTER_PREFIX), column->argument) &&
		    !key[column->argument])
			return i;
	}
	return NO_COUNTER;
}

static struct cell get_counter(const void *data, const struct column *column)
{
	const struct entity_sample *port = data;
	uint32_t index = port->counters ? counter_column_index(column, port->entity) : NO_COUNTER;
	const struct counter_value *value = index == NO_COUNTER ? NULL : &port->counters[index];
	struct cell cell;

	if (!value || !value->known)
		return cell_text(NULL);
	if (column->unit == UNIT_COUNT)
		return cell_number(port->stale ? UNKNOWN : value->per_s);
	cell = cell_integer(value->value);
	cell.footnote = value->saturated ? FOOTNOTE_PARTIAL : 0;
	return cell;
}

bool counter_column_of(const char *name, struct column *column)
{
	const char *key = text_after(name, COUNTER_PREFIX);
	const char *suffix = key ? strrchr(key, ':') : NULL;
	bool is_total = text_same(suffix, TOTAL_SUFFIX);

	if (!key || !*key)
		return false;
	*column = (struct column){ name,
				   .help = is_total ? "The counter's value" : "Its rise a second",
				   .unit = is_total ? UNIT_PLAIN : UNIT_COUNT,
				   .argument = (int)(is_total ? suffix - key : (long)strlen(key)),
				   .audience = FOR_PEOPLE,
				   .get_counter = get_counter };
	return true;
}

unsigned int port_line_wants(const char *name)
{
	for (enum port_column i = COLUMN_FIRST_OF_BURSTS; i < PORT_COLUMN_COUNT; i++)
		if (!strcmp(name, port_column[i].name))
			return WANT_BURSTS;
	if (!strcmp(name, port_line_column[LINE_GPUS].name))
		return WANT_GPU_PLACES;
	return text_after(name, COUNTER_PREFIX) ? WANT_COUNTERS | WANT_ALL_COUNTERS : 0;
}
