/* A header, then one row a port or a GPU a sample; or one row an event. */
#include "output/columns/finding.h"
#include "output/columns/gpu.h"
#include "output/columns/port_line.h"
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

/* Whichever of the ports and the GPUs has chosen columns; or NULL. */
static const struct choice *find_choice(const struct writer *writer, enum table_id *table)
{
	const struct choice *choices = writer->options.choices;

	*table = choices && choices[TABLE_GPUS].columns.count ? TABLE_GPUS : TABLE_PORTS;
	return choices && choices[*table].columns.count ? &choices[*table] : NULL;
}

/* The names if sample is NULL. */
static void put_chosen(struct writer *writer, const struct sample *sample,
		       const struct entity_sample *entity)
{
	enum table_id table;
	const struct choice *choice = find_choice(writer, &table);
	struct port_line line;
	struct column column;
	bool is_own = entity && !entity->gpu == (table == TABLE_PORTS);

	if (!choice)
		return;
	if (is_own && !entity->gpu)
		line = port_line_of(sample, entity);
	vec_each (name, &choice->columns) {
		if (!strcmp(*name, "host") || (choice->adds && !strcmp(*name, "findings")) ||
		    !choice_finds_extra(choice, table, *name, &column))
			continue;
		if (!sample)
			csv_put_name(&writer->out,
				     choice->adds && table == TABLE_GPUS ? "gpu_" : "", *name);
		else if (!is_own)
			csv_put_cell(&writer->out, cell_text(NULL));
		else
			csv_put_cell(
				&writer->out,
				column_get(&column, entity->gpu ? (const void *)entity : &line));
	}
}

static void put_usual(struct writer *writer, const struct sample *sample,
		      const struct entity_sample *port)
{
	struct buffer *out = &writer->out;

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
}

/* port is NULL in the row of a sample that has events and no ports. */
static void put_row(struct writer *writer, const struct sample *sample,
		    const struct entity_sample *port, bool with_usual)
{
	buffer_number_text(&writer->out, units_timestamp(sample->start_wall_ns, true));
	put_text(&writer->out, sample->host.name);
	if (with_usual)
		put_usual(writer, sample, port);
	put_chosen(writer, sample, port);
	buffer_text(&writer->out, "\n");
}

static void put_header(struct writer *writer, bool with_usual)
{
	struct buffer *out = &writer->out;

	buffer_text(out, with_usual ? "time,host,source,interval_s,lost" : "time,host");
	array_each (column, port_column)
		if (with_usual && is_in_csv(column))
			put_text(out, column->name);
	array_each (column, gpu_column)
		if (with_usual && writer->options.gpus && is_in_csv(column))
			csv_put_name(out, "gpu_", column->name);
	put_chosen(writer, NULL, NULL);
	buffer_text(out, "\n");
}

/* Chosen columns of the peers make a row of each peer, in place of each port. */
static void write_peers(struct writer *writer, const struct sample *sample, const strings *names)
{
	struct buffer *out = &writer->out;
	struct column column;

	if (!writer->samples) {
		buffer_text(out, "time,host");
		vec_each (name, names)
			put_text(out, *name);
		buffer_text(out, "\n");
	}
	writer_gather_processes(writer, sample);
	vec_each (peer, &writer->peers) {
		buffer_number_text(out, units_timestamp(sample->start_wall_ns, true));
		put_text(out, sample->host.name);
		vec_each (name, names)
			if (column_find(TABLE_PEERS, *name, &column))
				csv_put_cell(out, column_get(&column, peer));
		buffer_text(out, "\n");
	}
}

static void write_sample(struct writer *writer, const struct sample *sample)
{
	enum table_id table;
	const struct choice *choice = find_choice(writer, &table);
	bool with_usual = !choice || choice->adds;

	if (writer->options.choices && writer->options.choices[TABLE_PEERS].columns.count) {
		write_peers(writer, sample, &writer->options.choices[TABLE_PEERS].columns);
		return;
	}
	if (!writer->samples)
		put_header(writer, with_usual);
	vec_each (port, &sample->ports)
		if (with_usual || table == TABLE_PORTS)
			put_row(writer, sample, port, with_usual);
	vec_each (gpu, &sample->gpus)
		if (writer->options.gpus && (with_usual || table == TABLE_GPUS))
			put_row(writer, sample, gpu, with_usual);
	if (with_usual && !sample->ports.count && sample->events.count)
		put_row(writer, sample, NULL, true);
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
