/* One object a line, one line a sample. */
#include "output/columns/gpu.h"
#include "output/columns/port_line.h"
#include "output/columns/process.h"
#include "output/format.h"
#include "output/json_parts.h"

static const struct choice *choice_of(const struct writer *writer, enum table_id table)
{
	static const struct choice none;

	return writer->options.choices ? &writer->options.choices[table] : &none;
}

static void put_chosen(struct writer *writer, enum table_id table, const struct columns *usual,
		       const void *row)
{
	const struct choice *choice = choice_of(writer, table);
	struct column column;

	if (choice_keeps_usual(choice))
		json_put_columns(&writer->out, usual, row);
	vec_each (name, &choice->columns)
		/* These two are lists, which are written in any case. */
		if (strcmp(*name, "findings") != 0 &&
		    (table != TABLE_PROCESSES || strcmp(*name, "gpus") != 0) &&
		    choice_finds_extra(choice, table, *name, &column))
			json_put_column(&writer->out, &column, row);
}

static void put_counters(struct buffer *out, const struct entity_sample *port)
{
	const struct counter_value *values = port->counters;

	json_open(out, "counters", '{');
	for (size_t i = 0; values && i < port->entity->counters.count; i++) {
		json_open(out, port->entity->counters.items[i].key, '{');
		json_put_raw(out, "value",
			     values[i].known ? units_integer(values[i].value).text : "null");
		json_put_number(out, "per_s", values[i].per_s);
		if (values[i].known && values[i].saturated)
			json_put_raw(out, "saturated", "true");
		json_close(out, '}');
	}
	json_close(out, '}');
}

static void put_scans(struct buffer *out, const struct sample *sample,
		      const struct entity_sample *port)
{
	const struct qp_snapshot *qp_snapshot = qp_snapshot_of(sample, port->entity);

	json_put_number(out, "unexplained_share", port_unexplained(sample, port));
	json_put_number(out, "qps_listed", qp_snapshot ? (double)qp_snapshot->qps.count : UNKNOWN);
	json_put_number(out, "qps_total", qp_snapshot ? (double)qp_snapshot->qp_total : UNKNOWN);
	json_put_number(out, "qp_refresh_s",
			qp_snapshot ? seconds(qp_snapshot->refresh_ns) : UNKNOWN);
}

static void put_processes(struct writer *writer, const struct sample *sample)
{
	struct buffer *out = &writer->out;

	writer_gather_processes(writer, sample);
	json_put_peers(out, &writer->peers);
	json_open(out, "processes", '[');
	vec_each (row, &writer->processes) {
		json_open(out, NULL, '{');
		put_chosen(writer, TABLE_PROCESSES, &process_columns, row);
		if (writer->options.gpus) {
			json_open(out, "gpus", '[');
			buffer_text(out, row->gpus.text);
			json_close(out, ']');
		}
		if (writer->options.qps) {
			json_open(out, "qps", '[');
			for (size_t i = 0; i < row->process->qp_count; i++) {
				json_open(out, NULL, '{');
				json_put_columns(out, &qp_columns, &row->process->qps[i]);
				json_close(out, '}');
			}
			json_close(out, ']');
		}
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_links(struct buffer *out, const struct gpu_figures *gpu)
{
	json_open(out, "links", '[');
	vec_each (link, &gpu->links) {
		json_open(out, NULL, '{');
		json_put_columns(out, &link_columns, link);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_entity(struct writer *writer, const struct sample *sample,
		       const struct entity_sample *entity)
{
	struct buffer *out = &writer->out;
	bool is_port = entity->entity->kind == KIND_PORT;
	const struct choice *choice = choice_of(writer, is_port ? TABLE_PORTS : TABLE_GPUS);

	json_open(out, NULL, '{');
	if (is_port && choice->columns.count) {
		struct port_line line = port_line_of(sample, entity);

		put_chosen(writer, TABLE_PORTS, &port_columns, &line);
	} else if (entity->gpu) {
		put_chosen(writer, TABLE_GPUS, &gpu_columns, entity);
	} else {
		json_put_columns(out, columns_of_kind[entity->entity->kind], entity);
	}
	if (entity->gpu && choice_keeps_usual(choice))
		put_links(out, entity->gpu);
	if (is_port && choice_keeps_usual(choice) &&
	    (writer->options.neighbors || port_neighbor_key(entity->entity)))
		json_put_neighbor(out, entity->entity);
	json_put_findings(out, &entity->findings);
	if (is_port && writer->options.counters)
		put_counters(out, entity);
	if (is_port && writer->options.processes)
		put_scans(out, sample, entity);
	json_close(out, '}');
}

static void write_sample(struct writer *writer, const struct sample *sample)
{
	struct buffer *out = &writer->out;

	json_open_line(out, "sample", &sample->host, sample->start_wall_ns);
	json_put_number(out, "interval_s", sample_interval_s(sample));
	json_put_integer(out, "lost", sample->lost);
	json_put_number(out, "net_tx_gbps", sample_net_gbps(sample, FLOW_TX_BYTES));
	json_put_number(out, "net_rx_gbps", sample_net_gbps(sample, FLOW_RX_BYTES));
	json_put_findings(out, &sample->host_findings);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		if (kind == KIND_GPU && !writer->options.gpus)
			continue;
		json_open(out, kinds[kind].plural, '[');
		vec_each (entity, &sample->entities[kind])
			put_entity(writer, sample, entity);
		json_close(out, ']');
	}
	json_put_events(out, &sample->events);
	if (sample->host.remote) {
		json_open(out, "unread_hosts", '[');
		vec_each (host, &writer->backlog.unread)
			json_put_text(out, NULL, host->name);
		json_close(out, ']');
	}
	if (writer->options.processes)
		put_processes(writer, sample);
	buffer_text(out, "}\n");
}

static void write_events(struct writer *writer, const struct sample *sample)
{
	struct buffer *out = &writer->out;

	vec_each (event, &sample->events) {
		json_open(out, NULL, '{');
		json_put_integer(out, "version", JSON_VERSION);
		json_put_text(out, "type", "event");
		json_put_text(out, "source", host_source_name(&sample->host));
		json_put_event(out, event);
		buffer_text(out, "}\n");
	}
}

const struct format format_json = { "json", .sample = write_sample, .events = write_events };
