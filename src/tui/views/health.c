/* The current findings, worst first, above the latest events. */
#include "tui/views/views.h"

/* At least, so that the log below it seldom moves. */
#define EXPLANATION_ROWS 5

typedef const struct finding_row *row;

static enum style style_severity(const void *data, int unused)
{
	return theme_severity_style(((row)data)->finding->severity);
}

static const struct field fields[] = {
	{ &finding_column[FINDING_COLUMN_HOST], .priority = 1, .shown = ui_has_many_hosts,
	  .joins = true },
	{ &finding_column[FINDING_COLUMN_SUBJECT], .priority = 1 },
	{ &finding_column[FINDING_COLUMN_SEVERITY], .priority = 2, .style = style_severity },
	{ &finding_column[FINDING_COLUMN_ID], .priority = 1 },
	{ &finding_column[FINDING_COLUMN_SINCE], .priority = 3 },
	{ &finding_column[FINDING_COLUMN_MESSAGE], .priority = 4, .least = 16, .most = 200 },
};

static const struct table table = { TABLE_FINDINGS, FIELDS_OF(fields) };

static void update(struct ui *ui)
{
	findings_gather(ui, NULL, &ui->rows);
	table_settle(ui);
	events_gather_latest(ui);
}

static const char *why_empty(const struct ui *ui)
{
	vec_each (host, &ui->state.hosts)
		if (host->sample.problem)
			return "No findings on the hosts that can be read. Some cannot: see the "
			       "log, and tab 4.";
	return "No findings: nothing that can be read looks wrong.";
}

static struct viewport draw(const struct ui *ui, struct area area)
{
	const struct row *selected = ui_selected(ui);
	int rows = CLAMP((int)MIN(ui->rows.list.count, 1000) + 1, 4, MAX(area.height * 2 / 5, 4));
	struct viewport viewport = table_draw(ui, area_take_top(&area, rows), why_empty(ui));

	if (selected) {
		int used;

		area_take_top(&area, area.height > EXPLANATION_ROWS);
		used = findings_draw_in_full(ui, area, ((row)selected->data)->finding);
		area_take_top(&area, MAX(used, EXPLANATION_ROWS - 1));
	}
	if (area.height >= 3)
		events_draw_latest(ui, area);
	return viewport;
}

static void open_port(struct ui *ui)
{
	row own = ui_selected(ui)->data;
	const struct entity *entity = own->finding->entity;

	if (entity && entity->kind == KIND_GPU) {
		ui->host = own->host->index;
		ui->gpu_index = entity->number;
		ui_show(ui, VIEW_GPU);
		return;
	}
	vec_each (port, &ui_host_at(ui, own->host->index)->sample.ports) {
		if (port->entity != own->finding->entity)
			continue;
		ui->host = own->host->index;
		ui->port_serial = ui->lists[VIEW_PORTS].key = port->serial;
		ui->lists[VIEW_PORTS].anchored = true;
		ui_show(ui, VIEW_DETAIL);
	}
}

const struct view view_health = { "Health", VIEW_HEALTH, 0, &table, update, draw, open_port };
