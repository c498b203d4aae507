#include "tui/views/host_rows.h"

#include <stdio.h>

const struct condition_def conditions[CONDITION_OK + 1] = {
	[CONDITION_FAULT] = { "fault", SEVERITY_FAULT },
	[CONDITION_ABSENT] = { "unreachable", SEVERITY_FAULT },
	[CONDITION_SUSPECT] = { "suspect", SEVERITY_WARNING },
	[CONDITION_WARNING] = { "warning", SEVERITY_WARNING },
	[CONDITION_UNKNOWN] = { "unknown", SEVERITY_INFO },
	[CONDITION_RECOVERED] = { "recovered", SEVERITY_INFO },
	[CONDITION_WAITING] = { "waiting", SEVERITY_INFO },
	[CONDITION_HELD_UP] = { "held up", SEVERITY_INFO },
	[CONDITION_OK] = { "ok", SEVERITY_NONE },
};

static const struct suspect *suspect_of(const struct host_row *row)
{
	for (size_t i = 0; row->verdict && i < row->verdict->suspects.count; i++)
		if (!strcmp(row->verdict->suspects.items[i].text[SUSPECT_HOST], row->line.name))
			return &row->verdict->suspects.items[i];
	return NULL;
}

/* Adds a note where the host's own findings give none. */
static enum condition assess(struct host_row *row, bool is_late, bool is_recorded)
{
	const struct trouble *trouble = &row->host->trouble;
	enum severity severity = host_own_severity(&row->host->sample);
	struct host_line *line = &row->line;
	const struct suspect *suspect = suspect_of(row);

	if (row->host->sample.problem)
		return CONDITION_ABSENT;
	if (!row->host->seen || is_late) {
		line->totals.per_s[FLOW_TX_BYTES] = line->totals.per_s[FLOW_RX_BYTES] = UNKNOWN;
		if (is_recorded && row->host->seen)
			snprintf(line->note, sizeof(line->note), "nothing is recorded after %s",
				 units_zoned_time(row->host->sample.end_wall_ns).text);
		else
			snprintf(line->note, sizeof(line->note),
				 row->host->seen ? "its sample is overdue" : "connecting");
		return is_recorded && row->host->seen ? CONDITION_UNKNOWN : CONDITION_WAITING;
	}
	if (suspect && !severity) {
		const char *device = suspect->text[SUSPECT_DEVICE];

		snprintf(line->note, sizeof(line->note), "%s%s%s", device ? device : "",
			 device ? ": " : "", suspect->text[SUSPECT_WHY]);
	}
	if (severity == SEVERITY_FAULT)
		return CONDITION_FAULT;
	if (suspect || severity)
		return suspect ? CONDITION_SUSPECT : CONDITION_WARNING;
	if (sample_has_unknown(&row->host->sample))
		return CONDITION_UNKNOWN;
	if (row->verdict || !host_state_had_trouble(row->host))
		return row->verdict ? CONDITION_HELD_UP : CONDITION_OK;
	snprintf(line->note, sizeof(line->note), "%s%s%s until %s", trouble->port,
		 *trouble->port ? ": " : "", finding_id_name(trouble->id),
		 units_zoned_time(trouble->wall_ns).text);
	return CONDITION_RECOVERED;
}

/* Its rates are those of the period that all hosts are compared over. */
static void take_digest(struct host_line *line, const struct host_digest *digest)
{
	line->totals = digest->totals;
	line->errors_per_s = digest->errors_per_s;
	for (int i = 0; i < 2; i++)
		line->totals.per_s[byte_flows[i]] = digest->mean_per_s[i];
}

void host_row_fill(struct host_row *row, const struct ui *ui, uint32_t index)
{
	const struct host_state *host = ui_host_at(ui, index);
	const struct job_summary *job = cluster_state_job(&ui->state, host);
	int64_t allowed_ns =
		ui->feed->recorded
			? COVERAGE_LEAST_GAP_NS +
				  (ui->feed->stream ? 3 : 2) *
					  MAX(host->sample.end_ns - host->sample.start_ns,
					      ui->feed->interval_ns)
			: ui_stale_after_ns(ui);

	if (host->seen) {
		host_line_begin(&row->line, &host->sample, ui_host_name(ui, index));
		take_digest(&row->line, &host->digest);
	} else {
		host_line_fill(&row->line, &host->sample, ui_host_name(ui, index));
	}
	row->host = host;
	row->members = row->next_member = NULL;
	row->verdict = job && job->verdict.severity > SEVERITY_INFO ? job->verdict.job : NULL;
	row->condition = assess(row, ui->state.position_ns - host->sample.position_ns > allowed_ns,
				ui->feed->recorded);
	row->line.condition = conditions[row->condition].name;
	row->line.gravity = CONDITION_OK - (int)row->condition;
}

void conditions_put(struct buffer *out, const size_t counts[CONDITION_OK + 1])
{
	const char *comma = "";

	for (enum condition condition = 0; condition <= CONDITION_OK; condition++) {
		if (!counts[condition])
			continue;
		buffer_printf(out, "%s%zu %s", comma, counts[condition],
			      conditions[condition].name);
		comma = ", ";
	}
}
