/* A plain table a sample, for people and their logs. */
#include "health/rules.h"
#include "output/chosen_grid.h"
#include "output/columns/gpu.h"
#include "output/columns/host.h"
#include "output/columns/port_line.h"
#include "output/format.h"
#include "reports/coverage.h"

#include <stdio.h>

_Static_assert(PORT_COLUMN_COUNT + 1 + CHOICE_MOST_COLUMNS <= GRID_MOST_COLUMNS,
	       "the widest table fits a grid");

/* Room that is kept between samples. */
struct room {
	struct grid grid;
	column_list columns;
	VEC(struct port_line) ports;
};

static struct room *room_of(struct writer *writer)
{
	if (!writer->state)
		writer->state = calloc(1, sizeof(struct room));
	writer->out.failed |= !writer->state;
	return writer->state;
}

static void add_rows(struct writer *writer, enum table_id table, const struct columns *usual,
		     const void *rows, size_t count, size_t size)
{
	static const struct choice none;
	const struct choice *choice =
		writer->options.choices ? &writer->options.choices[table] : &none;
	struct room *room = writer->state;

	writer->out.failed |= chosen_columns(&room->columns, choice, table, usual) != 0;
	chosen_add_rows(&room->grid, &room->columns, choice, table, rows, count, size);
}

#define ADD_ROWS(writer, table, usual, list)                                                       \
	add_rows(writer, table, usual, (list)->items, (list)->count, vec_item_size(list))

static void put_heading(struct writer *writer, const struct sample *sample)
{
	struct buffer *out = &writer->out;
	bool color = writer->options.color;

	buffer_printf(out, "%s%s%s  %s  %s  over %s%s", writer->samples ? "\n" : "",
		      color ? "\033[1m" : "", sample->host.name,
		      sample->host.demo ? "DEMO (simulated)" : host_source_name(&sample->host),
		      units_timestamp(sample->start_wall_ns, false).text,
		      units_duration(sample_interval_s(sample)).text, color ? "\033[0m" : "");
	if (sample->lost)
		buffer_printf(out, "  (%s samples lost before this one)",
			      units_integer(sample->lost).text);
	buffer_text(out, "\n");
}

/* So that a mistyped name is not taken for a counter that cannot be read. */
static void note_absent_counter(struct buffer *out, const struct column *column,
				const struct sample *sample)
{
	vec_each (port, &sample->ports)
		if (counter_column_index(column, port->entity) != NO_COUNTER)
			return;
	buffer_printf(out, "No port here has %s: --counters lists the available counters\n",
		      column->name);
}

static void put_ports(struct writer *writer, struct room *room, const struct sample *sample)
{
	struct totals totals = sample_totals(sample);
	struct columns usual = { port_column, sample_has_bursts(sample) ? PORT_COLUMN_COUNT
									: COLUMN_FIRST_OF_BURSTS };
	struct column with_far_end[PORT_COLUMN_COUNT + 1];
	bool has_sums = false;
	struct column sort;

	if (sample_has_neighbors(sample)) {
		memcpy(with_far_end, usual.items, usual.count * sizeof(*usual.items));
		with_far_end[usual.count] = port_line_column[LINE_FAR_END];
		usual = (struct columns){ with_far_end, usual.count + 1 };
	}
	room->ports.count = 0;
	vec_each (port, &sample->ports)
		writer->out.failed |= vec_push(&room->ports, port_line_of(sample, port)) != 0;
	ADD_ROWS(writer, TABLE_PORTS, &usual, &room->ports);
	vec_each (column, &room->columns)
		has_sums |= port_column_total(column, &totals).kind != CELL_TEXT;
	/* A row of sums needs a first column that can say so. */
	if (sample->ports.count > 1 && has_sums &&
	    port_column_total(room->columns.items, &totals).kind == CELL_TEXT) {
		vec_each (column, &room->columns)
			grid_add_cell(&room->grid,
				      column == room->columns.items
					      ? cell_text("total")
					      : port_column_total(column, &totals),
				      column->unit);
		grid_end_row(&room->grid);
	}
	grid_print(&room->grid, &writer->out, 0);
	vec_each (column, &room->columns)
		if (column->get_counter)
			note_absent_counter(&writer->out, column, sample);
	if (writer->options.choices &&
	    !strings_contain(&writer->options.choices[TABLE_PORTS].columns,
			     writer->options.choices[TABLE_PORTS].sort) &&
	    counter_column_of(writer->options.choices[TABLE_PORTS].sort, &sort))
		note_absent_counter(&writer->out, &sort, sample);
}

static void put_gpus(struct writer *writer, struct grid *grid, const struct sample *sample)
{
	struct buffer *out = &writer->out;

	buffer_text(out, sample->gpus.count ? "\n" : "\nNo GPU is seen.\n");
	if (sample->gpus.count)
		ADD_ROWS(writer, TABLE_GPUS, &gpu_columns, &sample->gpus);
	grid_print(grid, out, 0);
	gpu_notes(sample, out);
}

/* True for the raising of a finding that the sample shows in any case. */
static bool is_shown(const struct event *event, const struct sample *sample)
{
	vec_each (finding, &sample->findings)
		if (event->change == CHANGE_RAISED && event->finding.entity == finding->entity &&
		    finding_id(&event->finding) == finding_id(finding) &&
		    event->finding.since_wall_ns == finding->since_wall_ns)
			return true;
	return false;
}

static void put_findings(struct writer *writer, const struct sample *sample)
{
	struct findings all = { sample->findings.items, sample->findings.count };

	grid_print_findings(&writer->out, &all, writer->options.color);
	vec_each (event, &sample->events)
		if (!is_shown(event, sample))
			grid_print_event(&writer->out, event, writer->options.color);
}

static void put_counters(struct buffer *out, struct grid *grid, const struct entity_sample *port)
{
	const struct counter_value *values = port->counters;

	if (!values || !port->entity->counters.count)
		return;
	buffer_printf(out, "\n%s\n", port->entity->label);
	grid_add(grid, "COUNTER", false);
	grid_add(grid, "VALUE", true);
	grid_add(grid, "PER SECOND", true);
	grid_end_row(grid);
	for (size_t i = 0; i < port->entity->counters.count; i++) {
		grid_add(grid, port->entity->counters.items[i].key, false);
		grid_add_cell(grid,
			      values[i].known ? cell_integer(values[i].value) : cell_text(NULL),
			      UNIT_PLAIN);
		grid_add_cell(grid, cell_number(values[i].per_s), UNIT_COUNT);
		grid_add(grid, values[i].known && values[i].saturated ? "saturated" : "", false);
		grid_end_row(grid);
	}
	grid_print(grid, out, 2);
}

static void put_qps(struct buffer *out, struct grid *grid, const struct process_row *row)
{
	struct cell pid = column_get(&process_column[PROCESS_PID], row);
	struct number_text room;

	buffer_printf(out, "\n%s  pid %s  %s\n",
		      column_get(&process_column[PROCESS_LABEL], row).text,
		      cell_show(&pid, UNIT_PLAIN, &room), row->process->owner->text[OWNER_COMMAND]);
	for (size_t i = 0; i <= row->process->qp_count; i++) {
		grid_add_columns(grid, &qp_columns, i ? &row->process->qps[i - 1] : NULL);
		grid_end_row(grid);
	}
	grid_print(grid, out, 2);
}

static void put_processes(struct writer *writer, struct grid *grid, const struct sample *sample)
{
	struct buffer *out = &writer->out;
	struct column usual[1 + PROCESS_COLUMN_COUNT] = { process_column[PROCESS_GPUS] };

	usual[0].audience = writer->options.gpus ? FOR_PEOPLE : FOR_SCREEN;
	memcpy(usual + 1, process_column, sizeof(process_column));
	writer_gather_processes(writer, sample);
	buffer_text(out, "\n");
	ADD_ROWS(writer, TABLE_PROCESSES, (&(struct columns){ usual, ARRAY_SIZE(usual) }),
		 &writer->processes);
	grid_print(grid, out, 0);
	process_notes(sample, out);
	if (writer->peers.count) {
		buffer_text(out, "\n");
		ADD_ROWS(writer, TABLE_PEERS, &peer_columns, &writer->peers);
		grid_print(grid, out, 0);
	}
	vec_each (row, &writer->processes)
		if (writer->options.qps && row->process->qp_count)
			put_qps(out, grid, row);
}

static void write_sample(struct writer *writer, const struct sample *sample)
{
	struct room *room = room_of(writer);
	struct grid *grid;

	if (!room)
		return;
	grid = &room->grid;
	put_heading(writer, sample);
	put_ports(writer, room, sample);
	if (writer->options.gpus)
		put_gpus(writer, grid, sample);
	put_findings(writer, sample);
	if (writer->options.processes)
		put_processes(writer, grid, sample);
	if (writer->options.counters)
		vec_each (port, &sample->ports)
			put_counters(&writer->out, grid, port);
}

/* A host's last sample may be sound, though a part of the run was not seen or was not sound. */
static void recall_run(const struct writer *writer, struct host_line *line)
{
	uint32_t index = line->sample->host.index;
	const struct coverage *coverage = writer->coverage;
	const struct event *worst = NULL;
	bool is_unknown = false;

	if (line->gravity)
		return;
	if (coverage && index < coverage->hosts.count && coverage->hosts.items[index].gaps) {
		line->condition = "unknown";
		line->gravity = SEVERITY_INFO;
		snprintf(line->note, sizeof(line->note), "a part of the time is missing");
		return;
	}
	if (index >= writer->backlog.hosts.count)
		return;
	vec_each (event, &writer->backlog.hosts.items[index].events) {
		const struct finding *finding = &event->finding;

		if (event->change != CHANGE_CLEARED || finding->job)
			continue;
		if (finding->rule == RULE_UNREACHABLE || finding_is_unknown(finding)) {
			worst = event;
			is_unknown = true;
		} else if (!is_unknown && finding->severity > SEVERITY_INFO &&
			   (!worst || finding->severity >= worst->finding.severity)) {
			worst = event;
		}
	}
	if (!worst)
		return;
	line->condition = is_unknown ? "unknown" : "recovered";
	line->gravity = SEVERITY_INFO;
	snprintf(line->note, sizeof(line->note), "%.60s%s%s until %s",
		 worst->finding.entity ? worst->finding.entity->label : "",
		 worst->finding.entity ? ": " : "", finding_name(&worst->finding),
		 units_zoned_time(worst->wall_ns).text);
}

static void write_overview(struct writer *writer, const struct sample *samples, size_t count)
{
	struct room *room = room_of(writer);
	VEC(struct host_line) lines = { 0 };

	if (!room)
		return;
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		struct host_line line;

		host_line_fill(&line, sample, sample->host.name);
		if (*line.name)
			recall_run(writer, &line);
		writer->out.failed |= *line.name && vec_push(&lines, line);
	}
	ADD_ROWS(writer, TABLE_HOSTS, &host_columns, &lines);
	grid_print(&room->grid, &writer->out, 0);
	vec_free(&lines);
	writer->samples++;
}

static void write_events(struct writer *writer, const struct sample *sample)
{
	if (sample->host.demo && !writer->samples)
		buffer_text(&writer->out, "DEMO (simulated)\n");
	vec_each (event, &sample->events)
		grid_print_event(&writer->out, event, writer->options.color);
}

static void end(struct writer *writer)
{
	struct room *room = writer->state;

	if (!room)
		return;
	grid_free(&room->grid);
	vec_free(&room->columns);
	vec_free(&room->ports);
	free(room);
}

const struct format format_table = { "table", .sample = write_sample, .events = write_events,
				     .overview = write_overview, .end = end };
