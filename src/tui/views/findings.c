#include "tui/views/views.h"
#include "util/text.h"

#include <stdio.h>

/* A job's verdict is in the sample of each of its hosts, and is listed once. */
static bool is_listed(const struct finding_row *data, size_t count, const struct finding *finding)
{
	for (size_t i = 0; finding->job && i < count; i++)
		if (data[i].finding->job && data[i].finding->job->job == finding->job->job &&
		    finding_id(data[i].finding) == finding_id(finding))
			return true;
	return false;
}

static void add_host(struct rows *rows, struct finding_row *data, const struct sample *sample,
		     enum severity severity)
{
	vec_each (finding, &sample->findings) {
		struct finding_row *row = &data[rows->list.count];
		uint64_t key;

		if (finding->severity != severity || is_listed(data, rows->list.count, finding))
			continue;
		*row = finding_row_of(finding, &sample->host);
		key = finding->job ? finding->job->job
				   : text_hash(text_hash(TEXT_HASH_START, sample->host.name),
					       finding_subject(finding));
		rows_add(rows, text_hash(key, finding_name(finding)), row, severity);
	}
}

void findings_gather(const struct ui *ui, const struct host_state *only, struct rows *rows)
{
	struct finding_row *data;
	size_t count = 0;

	vec_each (host, &ui->state.hosts)
		count += !only || host == only ? host->sample.findings.count : 0;
	data = rows_begin(rows, count, sizeof(*data));
	for (enum severity severity = SEVERITY_FAULT; data && severity > SEVERITY_NONE; severity--)
		vec_each (host, &ui->state.hosts)
			if (!only || host == only)
				add_host(rows, data, &host->sample, severity);
}

int findings_draw_brief(const struct theme *theme, struct area area, const struct finding_row *row)
{
	enum severity severity = row->finding->severity;
	struct pen pen = pen_at(theme, area, 0);

	pen_printf(&pen, theme_severity_style(severity), "%s %s  ", theme_severity_mark(severity),
		   finding_subject(row->finding));
	if (draw_width(theme, row->message.text) <= pen_room(&pen) || area.height == 1) {
		pen_text(&pen, severity > SEVERITY_INFO ? STYLE_PLAIN : STYLE_DIM,
			 row->message.text);
		pen_whole(&pen, STYLE_DIM, "  since %s%s",
			  units_zoned_time(row->finding->since_wall_ns).text,
			  finding_or_earlier(row->finding));
		return 1;
	}
	area.width -= pen.x - area.x;
	area.x = pen.x;
	return draw_paragraph(theme, area, severity > SEVERITY_INFO ? STYLE_PLAIN : STYLE_DIM,
			      row->message.text);
}

int findings_draw_in_full(const struct ui *ui, struct area area, const struct finding *finding)
{
	enum style style = theme_severity_style(finding->severity);
	struct pen gutter = pen_at(&ui->theme, area, 0);
	char text[sizeof(struct sentence) + 96];
	int rows;

	pen_text(&gutter, style, theme_severity_mark(finding->severity));
	area.x += 2;
	area.width -= 2;
	snprintf(text, sizeof(text), "%s (since %s%s)", finding_message(finding).text,
		 units_zoned_time(finding->since_wall_ns).text, finding_or_earlier(finding));
	rows = draw_paragraph(&ui->theme, area,
			      finding->severity > SEVERITY_INFO ? style : STYLE_PLAIN, text);
	area_take_top(&area, rows);
	return rows + draw_paragraph(&ui->theme, area, STYLE_PLAIN, finding_hint(finding));
}

void findings_draw_of(const struct ui *ui, struct area *area, const struct findings *findings)
{
	struct area room = *area;

	room.height = area->height / 3;
	for (size_t i = 0; i < findings->count && room.height > 1; i++) {
		int rows = findings_draw_in_full(ui, room, &findings->items[i]);

		area_take_top(&room, rows);
		area_take_top(area, rows);
	}
}
