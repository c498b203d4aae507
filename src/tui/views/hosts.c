/* The verdict on the jobs; a row for each host or group, worst first; and a map of them all. */
#include "output/diagnosis/diagnosis.h"
#include "tui/views/host_groups.h"
#include "tui/views/rail_map.h"
#include "tui/views/views.h"
#include "tui/widgets/table.h"
#include "util/text.h"

#define LEAST_TABLE_ROWS 6
#define MOST_VERDICT_ROWS 6
#define LEAST_NOTE_ROWS 2
#define TABLE_ROWS_BESIDE_NOTE 3

typedef const struct host_row *row;

static enum style style_condition(const void *data, int unused)
{
	enum condition condition = ((row)data)->condition;

	return condition == CONDITION_OK ? STYLE_GOOD
					 : theme_severity_style(conditions[condition].severity);
}

static struct cell get_trouble(const void *data, int unused)
{
	int64_t times = -1;

	each_host_row (own, (row)data)
		if (own->host->seen)
			times = MAX(times, 0) + own->host->trouble.times;
	return cell_optional(times);
}

static enum style style_trouble(const void *data, int unused)
{
	const struct host_state *host = ((row)data)->host;

	return host_state_had_trouble(host) ? theme_severity_style(host->trouble.severity)
					    : STYLE_PLAIN;
}

/*
 * The past of a host that cannot be read is not recent, and is left out. A host with a gap counts
 * as the mean of the others, so that the gap does not look like a dip in its group's traffic.
 */
static double recent_sum(row own, int age)
{
	double sum = 0;
	int hosts = 0, known = 0;

	each_host_row (member, own) {
		if (!member->host->seen || member->condition == CONDITION_ABSENT)
			continue;
		hosts++;
		if (!isnan(member->host->recent_per_s[age])) {
			sum += member->host->recent_per_s[age];
			known++;
		}
	}
	return known ? sum * hosts / known : UNKNOWN;
}

static void draw_history(const struct ui *ui, struct pen *pen, const void *data, int unused)
{
	row own = data;
	double full_per_s = own->line.totals.link_gbps * 1e9 / 8;
	int width = MIN(pen_room(pen), HOST_RECENT_BUCKETS);
	double sums[HOST_RECENT_BUCKETS];

	for (int age = 0; age < width; age++) {
		sums[age] = recent_sum(own, age);
		full_per_s = fmax(full_per_s, sums[age]);
	}
	for (int age = width; age--;) {
		double per_s = sums[age];

		if (isnan(per_s))
			pen->x++;
		else
			pen_text(pen, per_s > full_per_s / 100 ? STYLE_TX : STYLE_DIM,
				 theme_level(pen->theme, per_s / full_per_s));
	}
}

static int count_rails(const struct ui *ui)
{
	return (int)ui->rails.count;
}

static bool has_hosts(const struct ui *ui)
{
	return !fabric_is_shown(ui);
}

/* clang-format off */
static const struct field fields[] = {
	{ &host_column[HOST_COLUMN_NAME], .priority = 1 },
	{ &host_column[HOST_COLUMN_CONDITION], .priority = 2, .style = style_condition },
	{ &host_column[HOST_COLUMN_ACTIVE], .priority = 5 },
	{ &host_column[HOST_COLUMN_TX_GBPS], .priority = 3 },
	{ &host_column[HOST_COLUMN_RX_GBPS], .priority = 3 },
	{ OWN("rails", "RAILS", "A cell for each of its rails", UNIT_TEXT, NULL, 0), 1, 10, 34, .shown = has_hosts, .draw = rail_map_draw_row, .content = count_rails },
	{ OWN("links", "LINKS", "On a fabric, a cell for each of its ports", UNIT_TEXT, NULL, 0), 1, 10, 34, .shown = fabric_is_shown, .draw = rail_map_draw_row, .content = count_rails },
	{ OWN("history", "HISTORY", "Its busier direction of late", UNIT_TEXT, NULL, 0), 6, 8, 8, .draw = draw_history },
	{ &host_column[HOST_COLUMN_ERRORS], .priority = 8 },
	{ OWN("trouble", "TROUBLE", "How many warnings and faults it has had", UNIT_PLAIN, get_trouble, 0), .priority = 7, .style = style_trouble },
	{ &host_column[HOST_COLUMN_NOTE], 4, 24, 200 },
};
/* clang-format on */

static const struct table table = { TABLE_HOSTS, FIELDS_OF(fields) };

static int worst_first(const void *left, const void *right)
{
	row a = ((const struct row *)left)->data, b = ((const struct row *)right)->data;

	return a->condition != b->condition ? COMPARE(a->condition, b->condition) : COMPARE(a, b);
}

static void add_row(struct rows *rows, uint64_t key, row own)
{
	bool is_plain =
		own->condition == CONDITION_HELD_UP || own->condition == CONDITION_RECOVERED;

	rows_add(rows, key, own, is_plain ? SEVERITY_NONE : conditions[own->condition].severity);
}

/* The table has the groups, or the hosts of one. The map has those hosts, group by group. */
static void add_groups(struct ui *ui, struct host_row *hosts, size_t count)
{
	struct host_row *groups = hosts + count,
			*end = groups + host_groups_gather(ui, hosts, count, groups);
	row open = groups;

	while (open < end && strcmp(open->group, ui->group) != 0)
		open++;
	if (open == end)
		*ui->group = '\0';
	for (row group = groups; group < end; group++) {
		if (open == end)
			add_row(&ui->rows, host_group_key(group->group), group);
		each_host_row (host, group) {
			if (group == open)
				add_row(&ui->rows, (uint64_t)(host - hosts), host);
			if (group == open || open == end)
				add_row(&ui->side_rows, 0, host);
		}
	}
}

static void update(struct ui *ui)
{
	size_t count = ui_host_count(ui);
	bool has_groups = ui->settings->of[SETTING_GROUPS] != GROUPS_NONE;
	struct host_row *hosts =
		rows_begin(&ui->rows, has_groups ? 2 * count : count, sizeof(*hosts));

	rail_map_gather(ui);
	for (uint32_t i = 0; i < count; i++) {
		host_row_fill(&hosts[i], ui, i);
		if (has_groups)
			continue;
		add_row(&ui->rows, i, &hosts[i]);
		add_row(&ui->side_rows, i, &hosts[i]);
	}
	if (has_groups && count)
		add_groups(ui, hosts, count);
	vec_sort(&ui->rows.list, worst_first);
	for (size_t i = 0; i < ui->rows.list.count; i++)
		ui->rows.list.items[i].place = i;
	table_settle(ui);
	if (ui_selected(ui) && ((row)ui_selected(ui)->data)->members)
		ui->host = ((row)ui_selected(ui)->data)->line.sample->host.index;
	else if (ui_selected(ui))
		ui->host = (uint32_t)ui_selected(ui)->key;
}

/* A job that has just stopped comes before one that runs, and that before other traffic. */
static size_t news_of(const struct job_summary *job)
{
	return ((size_t)(job->is_synchronous + (job->is_synchronous && !job->is_running)) << 24) +
	       job->host_count;
}

/* The one in the worst trouble; and of those, the most newsworthy. NULL if there is none. */
static const struct job_summary *leading_job(const struct ui *ui)
{
	const struct job_summary *best = NULL;

	vec_each (job, &ui->state.jobs)
		if (!best || job->verdict.severity > best->verdict.severity ||
		    (job->verdict.severity == best->verdict.severity &&
		     news_of(job) > news_of(best)))
			best = job;
	return best;
}

static void word_verdict(const struct ui *ui, const struct job_summary *job, struct buffer *text)
{
	if (!job) {
		buffer_text(text, "No job's traffic has been seen yet.");
		return;
	}
	if (ui->state.jobs.count > 1)
		buffer_printf(text, "One of %zu jobs, on %zu hosts: ", ui->state.jobs.count,
			      job->host_count);
	if (job->is_synchronous && !job->is_running && job->quiet_s > 0 &&
	    (!job->verdict.severity || finding_id(&job->verdict) != FINDING_JOB_STALLED)) {
		buffer_printf(text, "No data for %s.", units_duration(round(job->quiet_s)).text);
		if (job->step_s > 0)
			buffer_printf(text, " Steps took %s.", units_seconds(job->step_s).text);
		buffer_text(text, " It is too early to tell a stall from a pause.");
		return;
	}
	if (job->verdict.severity)
		verdict_put(text, &job->verdict, " ");
	else if (job->is_synchronous)
		job_put_what_was_seen(text, job);
	else
		buffer_text(text, ui->feed->stream ? "Scrapes show no steps and no slow rail."
						   : "No steps are seen yet.");
	if (job->verdict.severity > SEVERITY_INFO && !job->verdict.job->suspects.count &&
	    !job->reads_gpus && finding_id(&job->verdict) <= FINDING_JOB_SLOWED &&
	    !ui->feed->recorded)
		buffer_text(text, "With --gpus, an idle or a slow GPU could be named.");
	if (!job->verdict.severity && !ui->feed->stream && !sample_has_bursts(&ui_host(ui)->sample))
		buffer_text(
			text,
			ui->feed->recorded
				? " A slow rail shows only in bursts, which this recording lacks."
				: " Press b to read bursts, without which a slow rail is missed.");
}

static void draw_verdict(const struct ui *ui, struct area *area)
{
	const struct job_summary *job = leading_job(ui);
	enum severity severity = job ? job->verdict.severity : SEVERITY_NONE;
	struct area room = { area->y, area->x + 2,
			     CLAMP(area->height - LEAST_TABLE_ROWS, 0, MOST_VERDICT_ROWS),
			     area->width - 2 };
	struct pen gutter = pen_at(&ui->theme, *area, 0);
	struct buffer text = { 0 };

	word_verdict(ui, job, &text);
	if (severity && room.height)
		pen_text(&gutter, theme_severity_style(severity), theme_severity_mark(severity));
	area_take_top(area, draw_paragraph(&ui->theme, room,
					   severity > SEVERITY_INFO ? theme_severity_style(severity)
					   : severity		    ? STYLE_PLAIN
								    : STYLE_DIM,
					   buffer_string(&text)));
	buffer_free(&text);
}

/* The map has the rows that the table leaves; or up to two thirds, if that must scroll anyway. */
static void draw_map(const struct ui *ui, struct area *area, int rows)
{
	int table_rows = (int)ui->rows.list.count + 1, least = rail_map_height(ui, area->width, 0);
	int room = table_rows > rows ? MAX(2 * rows / 3, least)
				     : rows - MAX(table_rows, LEAST_TABLE_ROWS);

	if (ui->rails.count && ui->side_rows.list.count > 2 && room >= least &&
	    rows - least >= LEAST_TABLE_ROWS)
		rail_map_draw(ui, area_take_bottom(area, rail_map_height(ui, area->width, room)));
}

/* The rows that the text takes in this area, which is left blank. */
static int measure_paragraph(const struct theme *theme, struct area area, const char *text)
{
	int rows = draw_paragraph(theme, area, STYLE_PLAIN, text);

	for (int i = 0; i < rows; i++) {
		struct pen pen = pen_at(theme, area, i);

		pen_left(&pen, STYLE_PLAIN, area.width, "");
	}
	return rows;
}

static const char *legend(const struct ui *ui)
{
	return fabric_is_shown(ui)
		       ? "A cell is a port, as high as it is full. X is a fault, ! a warning, and "
			 "? a silent switch. Enter shows a switch's ports."
		       : "A cell is a rail, as high as it is full. X is a fault, ! a warning, ? an "
			 "unreachable host, and < a slow rail. TROUBLE counts its warnings and "
			 "faults.";
}

/* The selected row's whole note, or else the legend. A long note takes rows from the table. */
static void draw_note(const struct ui *ui, struct area *area)
{
	row own = ui_selected(ui) ? ui_selected(ui)->data : NULL;
	struct area room = { area->y, area->x + 2,
			     MAX(area->height - TABLE_ROWS_BESIDE_NOTE, LEAST_NOTE_ROWS),
			     area->width - 2 };
	struct buffer text = { 0 };
	int rows;

	if (own && *own->line.note)
		buffer_printf(&text, "%s: %s", own->line.name, own->line.note);
	else if (own)
		buffer_text(&text, legend(ui));
	rows = measure_paragraph(&ui->theme, room, buffer_string(&text));
	room.height = MAX(rows, LEAST_NOTE_ROWS);
	room.y = area_take_bottom(area, room.height).y;
	draw_paragraph(&ui->theme, room, own && *own->line.note ? STYLE_STRONG : STYLE_DIM,
		       buffer_string(&text));
	buffer_free(&text);
}

static struct viewport draw(const struct ui *ui, struct area area)
{
	bool has_note = area.height > 8;

	if (fabric_is_shown(ui))
		fabric_draw_links(ui, &area);
	else
		draw_verdict(ui, &area);
	draw_map(ui, &area, area.height - (has_note ? LEAST_NOTE_ROWS : 0));
	if (has_note)
		draw_note(ui, &area);
	return table_draw(ui, area, "Waiting for the first host.");
}

static void select_worst_port(struct ui *ui)
{
	enum severity worst = SEVERITY_INFO;

	vec_each (port, &ui_host(ui)->sample.ports) {
		if (port_severity(port) <= worst)
			continue;
		worst = port_severity(port);
		ui->lists[VIEW_PORTS].key = port->serial;
		ui->lists[VIEW_PORTS].anchored = true;
	}
}

static void open_row(struct ui *ui)
{
	row selected = ui_selected(ui)->data;

	if (selected->members) {
		text_copy(ui->group, sizeof(ui->group), selected->group);
		list_reset(ui_list(ui));
		return;
	}
	ui_list(ui)->anchored = true;
	if (fabric_is_shown(ui))
		select_worst_port(ui);
	ui_show(ui, VIEW_PORTS);
}

const struct view view_hosts = { "Hosts", VIEW_HOSTS, 0, &table, update, draw, open_row };
