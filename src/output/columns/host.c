#include "output/columns/host.h"
#include "health/rules.h"
#include "output/columns/port.h"

#include <stdio.h>

typedef const struct host_line *row;

/* Of the worst findings, a port's says more than the host's. */
static const struct finding *worst_of(const struct sample *sample)
{
	const struct finding *worst = NULL;

	vec_each (finding, &sample->findings)
		if (finding->severity > SEVERITY_INFO && !finding->job &&
		    (!worst || finding->severity > worst->severity ||
		     (finding->severity == worst->severity && !worst->entity && finding->entity)))
			worst = finding;
	return worst;
}

enum severity host_own_severity(const struct sample *sample)
{
	return worst_of(sample) ? worst_of(sample)->severity : SEVERITY_NONE;
}

void host_line_begin(struct host_line *line, const struct sample *sample, const char *name)
{
	const struct finding *worst = worst_of(sample);
	enum severity severity = worst ? worst->severity : SEVERITY_NONE;

	line->sample = sample;
	line->name = name;
	line->condition = sample->problem ? "unreachable" : severity_name(severity);
	line->gravity = sample->problem ? SEVERITY_FAULT : (int)severity;
	*line->note = '\0';
	line->errors_are_partial = false;
	vec_each (finding, &sample->findings) {
		if (worst || !finding_is_unknown(finding))
			continue;
		worst = finding;
		line->condition = "unknown";
		line->gravity = SEVERITY_INFO;
	}
	if (sample->problem)
		snprintf(line->note, sizeof(line->note), "%s", sample->problem);
	else if (worst)
		snprintf(line->note, sizeof(line->note), "%.60s%s%s",
			 worst->entity ? worst->entity->label : "", worst->entity ? ": " : "",
			 finding_message(worst).text);
}

void host_line_fill(struct host_line *line, const struct sample *sample, const char *name)
{
	host_line_begin(line, sample, name);
	line->totals = sample_totals(sample);
	line->errors_per_s = sample_errors_per_s(sample);
}

static struct cell get_name(const void *data, int unused)
{
	return cell_text(((row)data)->name);
}

static struct cell get_condition(const void *data, int unused)
{
	return cell_ranked(((row)data)->condition, ((row)data)->gravity);
}

static struct cell get_active(const void *data, int unused)
{
	return cell_optional(
		((row)data)->sample->ports.count ? (int64_t)((row)data)->totals.active_ports : -1);
}

static struct cell get_rate(const void *data, int column)
{
	return port_column_total(&port_column[column], &((row)data)->totals);
}

static struct cell get_errors(const void *data, int unused)
{
	struct cell cell = cell_number(((row)data)->errors_per_s);

	cell.footnote = ((row)data)->errors_are_partial ? FOOTNOTE_PARTIAL : 0;
	return cell;
}

static struct cell get_note(const void *data, int unused)
{
	return cell_text(((row)data)->note);
}

/* clang-format off */
const struct column host_column[HOST_COLUMN_COUNT] = {
	[HOST_COLUMN_NAME] = { "host", "HOST", "Its name", UNIT_TEXT, get_name, 0, FOR_PEOPLE },
	[HOST_COLUMN_CONDITION] = { "condition", "STATE", "How it is doing, in a word", UNIT_TEXT, get_condition, 0, FOR_PEOPLE },
	[HOST_COLUMN_ACTIVE] = { "active_ports", "UP", "Its ports that are active", UNIT_PLAIN, get_active, 0, FOR_PEOPLE },
	[HOST_COLUMN_TX_GBPS] = { "tx_gbps", "TX %s", "Data sent by all its ports", UNIT_GBPS, get_rate, COLUMN_TX_GBPS, FOR_PEOPLE },
	[HOST_COLUMN_RX_GBPS] = { "rx_gbps", "RX %s", "Data received by them", UNIT_GBPS, get_rate, COLUMN_RX_GBPS, FOR_PEOPLE },
	[HOST_COLUMN_ERRORS] = { "errors_per_s", "ERR/s", "Their errors a second, without congestion", UNIT_COUNT, get_errors, 0, FOR_PEOPLE },
	[HOST_COLUMN_NOTE] = { "note", "NOTE", "Its worst finding, or why it cannot be read", UNIT_TEXT, get_note, 0, FOR_PEOPLE },
};
/* clang-format on */

const struct columns host_columns = { host_column, HOST_COLUMN_COUNT };
