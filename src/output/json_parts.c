#include "output/json_parts.h"
#include "health/rules.h"
#include "output/columns/finding.h"
#include "util/text.h"

void json_open_line(struct buffer *out, const char *type, const struct host *host, int64_t wall_ns)
{
	json_open(out, NULL, '{');
	json_put_integer(out, "version", JSON_VERSION);
	json_put_text(out, "type", type);
	json_put_text(out, "host", host->name);
	json_put_text(out, "source", host_source_name(host));
	json_put_text(out, "time", units_timestamp(wall_ns, true).text);
}

static void put_words(struct buffer *out, const char *key, const char *text)
{
	strings words = { 0 };

	out->failed |= text_split(&words, text) != 0;
	json_put_list(out, key, &words);
	strings_free(&words);
}

void json_put_column(struct buffer *out, const struct column *column, const void *row)
{
	struct cell cell = column_get(column, row);
	struct number_text room;

	if (cell.list)
		json_put_list(out, column->name, cell.list);
	else if (cell.kind == CELL_TEXT && column->is_list)
		put_words(out, column->name, cell.text);
	else if (cell.kind == CELL_UNKNOWN || cell.kind == CELL_TEXT || cell_is_time(&cell))
		json_put_text(out, column->name, cell_spell(&cell, &room));
	else
		json_put_raw(out, column->name, cell_spell(&cell, &room));
}

void json_put_columns(struct buffer *out, const struct columns *columns, const void *row)
{
	vec_each (column, columns)
		if (column->audience == FOR_ALL)
			json_put_column(out, column, row);
}

void json_put_evidence(struct buffer *out, const struct finding *finding)
{
	const char *const *names = finding_evidence_names(finding);

	if (finding->fact)
		json_put_text(out, "fact", fact_table[finding->fact].name);
	json_open(out, "evidence", '{');
	for (int i = 0; i < FINDING_MOST_EVIDENCE && names[i]; i++)
		if (fabs(finding->evidence[i]) < 1e30)
			json_put_number(out, names[i], finding->evidence[i]);
	json_close(out, '}');
}

void json_put_event(struct buffer *out, const struct event *event)
{
	json_put_columns(out, &event_columns, event);
	json_put_evidence(out, &event->finding);
}

void json_put_findings(struct buffer *out, const struct findings *findings)
{
	json_open(out, "findings", '[');
	vec_each (finding, findings) {
		struct finding_row row;

		if (!finding->severity)
			continue;
		row = finding_row_of(finding, NULL);
		json_open(out, NULL, '{');
		json_put_columns(out, &finding_columns, &row);
		json_put_evidence(out, finding);
		json_close(out, '}');
	}
	json_close(out, ']');
}

void json_put_events(struct buffer *out, const events *list)
{
	json_open(out, "events", '[');
	vec_each (event, list) {
		json_open(out, NULL, '{');
		json_put_event(out, event);
		json_close(out, '}');
	}
	json_close(out, ']');
}

void json_put_neighbor(struct buffer *out, const struct entity *port)
{
	if (!entity_fact(port, FACT_NEIGHBOR)) {
		json_put_raw(out, "neighbor", "null");
		return;
	}
	json_open(out, "neighbor", '{');
	json_put_text(out, "name", entity_fact(port, FACT_NEIGHBOR));
	json_put_text(out, "port", entity_fact(port, FACT_NEIGHBOR_PORT));
	json_put_text(out, "id", entity_fact(port, FACT_NEIGHBOR_ID));
	json_put_raw(out, "from_plan", port->flags & PORT_NEIGHBOR_IS_PLANNED ? "true" : "false");
	json_close(out, '}');
}

void json_put_peers(struct buffer *out, const peer_rows *peers)
{
	json_open(out, "peers", '[');
	vec_each (peer, peers) {
		json_open(out, NULL, '{');
		json_put_columns(out, &peer_columns, peer);
		json_close(out, '}');
	}
	json_close(out, ']');
}
