/* A header, then one row a port or a GPU a sample; or one row an event. */
#include "output/columns/finding.h"
#include "output/columns/gpu.h"
#include "output/columns/port.h"
#include "output/csv_parts.h"
#include "output/format.h"

void csv_put_first(struct buffer *out, const char *text)
{
	bool quoted = strpbrk(text, ",\"");

	buffer_text(out, quoted ? "\"" : "");
	/* A spreadsheet would run such a name as a formula. */
	if (*text && strchr("=+-@", *text))
		buffer_text(out, "'");
	for (; *text; text++)
		buffer_repeat(out, *text, *text == '"' ? 2 : 1);
	buffer_text(out, quoted ? "\"" : "");
}

static void put_text(struct buffer *out, const char *text)
{
	buffer_text(out, ",");
	csv_put_first(out, text);
}

void csv_put_name(struct buffer *out, const char *prefix, const char *name)
{
	buffer_printf(out, ",%s", prefix);
	csv_put_first(out, name);
}

void csv_put_cell(struct buffer *out, struct cell cell)
{
	struct number_text room;

	if (cell.kind == CELL_TEXT) {
		put_text(out, cell.text);
		return;
	}
	buffer_text(out, ",");
	if (cell.kind != CELL_UNKNOWN)
		buffer_text(out, cell_spell(&cell, &room));
}

static bool is_in_csv(const struct column *column)
{
	return column->audience == FOR_ALL || column->audience == FOR_CSV;
}

/* host is NULL for the row's own, and port for the row's own or for none. */
static void list(struct buffer *words, const char *change, const struct finding *finding,
		 const char *host, const char *port)
{
	buffer_printf(words, "%s%s%s%s%s%s%s%s", words->bytes.count ? " " : "", change,
		      *change ? ":" : "", finding_name(finding), host || port ? "@" : "",
		      host ? host : "", host && port ? ":" : "", port ? port : "");
}

static void list_findings(struct buffer *words, const struct sample *sample,
			  const struct entity_sample *port)
{
	for (size_t i = 0; port && i < port->findings.count; i++)
		list(words, "", &port->findings.items[i], NULL, NULL);
	vec_each (finding, &sample->host_findings)
		list(words, "", finding, sample->host.name, NULL);
}

static bool is_about(const struct event *event, const struct sample *sample,
		     const struct entity_sample *port)
{
	return port && event->host == sample->host.index && event->finding.entity &&
	       !strcmp(event->finding.entity->label, port->entity->label);
}

static bool has_row(const struct writer *writer, const struct event *event,
		    const struct sample *sample)
{
	vec_each (port, &sample->ports)
		if (is_about(event, sample, port))
			return true;
	vec_each (gpu, &sample->gpus)
		if (writer->options.gpus && is_about(event, sample, gpu))
			return true;
	return false;
}

static void list_events(const struct writer *writer, struct buffer *words,
			const struct sample *sample, const struct entity_sample *port)
{
	vec_each (event, &sample->events) {
		const struct entity *entity = event->finding.entity;

		if (is_about(event, sample, port))
			list(words, change_name(event->change), &event->finding, NULL, NULL);
		else if ((!port || port == sample->ports.items) && !has_row(writer, event, sample))
			list(words, change_name(event->change), &event->finding,
			     entity && event->host == sample->host.index ? NULL : event->host_name,
			     entity ? entity->label : NULL);
	}
}

static void put_list(struct writer *writer, enum port_column column, const struct sample *sample,
		     const struct entity_sample *port)
{
	struct buffer words = { 0 }, *out = &writer->out;

	if (column == COLUMN_FINDINGS)
		list_findings(&words, sample, port);
	else
		list_events(writer, &words, sample, port);
	put_text(out, words.bytes.count ? buffer_string(&words) : "");
	out->failed |= words.failed;
	buffer_free(&words);
}

/* A GPU's row has only its name and its address among the ports' columns. */
static struct cell port_cell(const struct entity_sample *port, enum port_column column)
{
	return port && (!port->gpu || column == COLUMN_DEVICE || column == COLUMN_PCI_ADDRESS)
		       ? column_get(&port_column[column], port)
		       : cell_text(NULL);
}

/* port is NULL in the row of a sample that has events and no ports. */
static void put_row(struct writer *writer, const struct sample *sample,
		    const struct entity_sample *port)
{
	struct buffer *out = &writer->out;

	buffer_number_text(out, units_timestamp(sample->start_wall_ns, true));
	put_text(out, sample->host.name);
	put_text(out, host_source_name(&sample->host));
	csv_put_cell(out, cell_number(sample_interval_s(sample)));
	csv_put_cell(out, cell_integer(sample->lost));
	for (enum port_column i = 0; i < PORT_COLUMN_COUNT; i++) {
		if (port_column[i].audience == FOR_ALL)
			csv_put_cell(out, port_cell(port, i));
		else if (port_column[i].audience == FOR_CSV)
			put_list(writer, i, sample, port);
	}
	array_each (column, gpu_column)
		if (writer->options.gpus && is_in_csv(column))
			csv_put_cell(out, port && port->gpu ? column_get(column, port)
							    : cell_text(NULL));
	buffer_text(out, "\n");
}

static void write_sample(struct writer *writer, const struct sample *sample)
{
	struct buffer *out = &writer->out;

	if (!writer->samples) {
		buffer_text(out, "time,host,source,interval_s,lost");
		array_each (column, port_column)
			if (is_in_csv(column))
				put_text(out, column->name);
		array_each (column, gpu_column)
			if (writer->options.gpus && is_in_csv(column))
				buffer_printf(out, ",gpu_%s", column->name);
		buffer_text(out, "\n");
	}
	vec_each (port, &sample->ports)
		put_row(writer, sample, port);
	vec_each (gpu, &sample->gpus)
		if (writer->options.gpus)
			put_row(writer, sample, gpu);
	if (!sample->ports.count && sample->events.count)
		put_row(writer, sample, NULL);
}

/* The names if event is NULL. */
static void put_event(struct buffer *out, const struct event *event, const char *source)
{
	buffer_text(out, event ? units_timestamp(event->wall_ns, true).text : "time");
	array_each (column, event_column)
		if (column != &event_column[EVENT_COLUMN_TIME] && is_in_csv(column))
			csv_put_cell(out,
				     event ? column_get(column, event) : cell_text(column->name));
	put_text(out, source);
	buffer_text(out, "\n");
}

static void write_events(struct writer *writer, const struct sample *sample)
{
	if (!writer->samples)
		put_event(&writer->out, NULL, "source");
	vec_each (event, &sample->events)
		put_event(&writer->out, event, host_source_name(&sample->host));
}

const struct format format_csv = { "csv", .sample = write_sample, .events = write_events };
