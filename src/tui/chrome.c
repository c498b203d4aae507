/* What surrounds every view: the top line, the tabs and the footer. */
#include "core/clock.h"
#include "tui/keys.h"

#include <curses.h>

static bool is_stale(const struct ui *ui)
{
	const struct sample *sample = &ui_node(ui)->sample;
	size_t stale = 0;

	vec_each (port, &sample->ports)
		stale += port->stale;
	return ui->failure || (stale && stale == sample->ports.count) ||
	       clock_now_ns() >= ui_stale_ns(ui);
}

static void draw_mode(struct ui *ui, struct pen *pen)
{
	if (ui->paused)
		pen_text(pen, STYLE_SELECTED, " PAUSED ");
	else if (is_stale(ui))
		pen_text(pen, STYLE_WARNING, "STALE");
	else
		pen_text(pen, STYLE_GOOD, "LIVE");
	pen_whole(pen, STYLE_DIM, " %s", units_duration(seconds(ui_interval_ns(ui))).text);
}

static void draw_totals(struct ui *ui, struct pen *pen)
{
	const struct node *node = ui_node(ui);
	struct totals totals = sample_totals(&node->sample);
	char parts[2][80];
	int width = (int)strlen(ui_unit(ui));

	for (int i = 0; i < 2; i++) {
		double sum = UNKNOWN;

		for (size_t port = 0; port < node->sample.ports.count; port++)
			if (port_counts_in_totals(node->sample.ports.items[port].desc))
				sum = add_known(sum, record_mean(node->records.items[port],
								 &node->sample.ports.items[port],
								 ui->mean_s)
							     .flows[i]
							     .per_s);
		snprintf(parts[i], sizeof(parts[i]), "  %s %s %s%s",
			 theme_glyph(&ui->theme, GLYPH_TX + i), i ? "RX" : "TX",
			 units_rate(ui_rate(ui, sum)).text,
			 totals.partial[i] && !isnan(sum) ? "+" : "");
		width += draw_width(&ui->theme, parts[i]);
	}
	if (width + 1 > pen_room(pen))
		return;
	pen->x = pen->end - width - 1;
	pen_text(pen, STYLE_TX, parts[0]);
	pen_text(pen, STYLE_RX, parts[1]);
	pen_printf(pen, STYLE_DIM, " %s", ui_unit(ui));
}

static void draw_top_line(struct ui *ui, struct area area)
{
	const struct host *host = &ui_node(ui)->sample.host;
	struct pen pen = pen_at(&ui->theme, area, 0);

	pen_text(&pen, STYLE_STRONG, "rdmatop  ");
	if (host->demo)
		pen_text(&pen, STYLE_WARNING, "DEMO  ");
	if (*host->name && strcmp(host->name, "demo") != 0) {
		pen_left(&pen, STYLE_PLAIN, MIN(draw_width(&ui->theme, host->name), area.width / 4),
			 host->name);
		pen.x += 2;
	}
	draw_mode(ui, &pen);
	draw_totals(ui, &pen);
}

static void draw_health_count(struct ui *ui, struct pen *pen)
{
	enum severity worst = SEVERITY_NONE;
	size_t count = 0;

	vec_each (node, &ui_store(ui)->nodes) {
		worst = MAX(worst, sample_severity(&node->sample));
		count += node->sample.findings.count;
	}
	if (count)
		pen_whole(pen, theme_severity_style(worst), "(%zu) ", count);
}

/* The settings that change what the numbers or the rows mean. */
static void draw_settings(struct ui *ui, struct pen *pen)
{
	static const char *const hidings[] = { "", "  hiding down", "  hiding idle" };
	const struct list *list = ui_list(ui);
	int64_t mark_wall_ns = ui_store(ui)->mark_wall_ns;
	struct buffer text = { 0 };

	if (*list->filter)
		buffer_printf(&text, "  /%s", list->filter);
	if (ui->mean_s)
		buffer_printf(&text, "  mean %ds", ui->mean_s);
	if (mark_wall_ns)
		buffer_printf(&text, "  mark %s", units_time_of_day(mark_wall_ns).text);
	buffer_text(&text, ui->view == VIEW_PORTS ? hidings[ui->hiding] : "");
	if (ui->view != VIEW_HELP && list->count > (size_t)list->body.height)
		buffer_printf(&text, "  %zu of %zu", list->index + 1, list->count);
	pen->x = MAX(pen->x, pen->end - draw_width(&ui->theme, buffer_string(&text)));
	pen_text(pen, STYLE_STRONG, buffer_string(&text));
	buffer_free(&text);
}

static void draw_tabs(struct ui *ui, struct area area)
{
	struct pen pen = pen_at(&ui->theme, area, 0);

	for (enum view_id id = 0; id < VIEW_COUNT; id++) {
		bool current = views[ui->view]->tab == id;

		if (!ui_is_tab(ui, id))
			continue;
		pen_whole(&pen, current ? STYLE_SELECTED : STYLE_DIM, " %d %s ", id + 1,
			  views[id]->title);
		if (id == VIEW_HEALTH)
			draw_health_count(ui, &pen);
	}
	draw_settings(ui, &pen);
}

static void draw_footer(struct ui *ui, struct area area)
{
	struct pen pen = pen_at(&ui->theme, area, 0);

	/* Writing the last cell would scroll some terminals. */
	pen.end--;
	if (ui->typing) {
		pen_printf(&pen, STYLE_STRONG, "/%s", ui_list(ui)->filter);
		pen_text(&pen, STYLE_SELECTED, " ");
		pen_whole(&pen, STYLE_DIM, "  Enter keeps it, Esc clears it");
		return;
	}
	for (size_t i = 0; i < binding_count; i++) {
		const struct binding *binding = &bindings[i];

		if (!binding->footer || !binding_applies(binding, ui))
			continue;
		if ((*ui->notice && i > 1) ||
		    (int)(strlen(binding->label) + 1 + strlen(binding->footer)) > pen_room(&pen))
			break;
		pen_text(&pen, STYLE_KEY, binding->label);
		pen_printf(&pen, STYLE_DIM, " %s", binding->footer);
		pen.x += 2;
	}
	pen_text(&pen, STYLE_STRONG, ui->notice);
}

void chrome_draw(struct ui *ui)
{
	struct area screen = { 0, 0, LINES, COLS }, top, footer;
	char text[96];

	erase();
	if (COLS < UI_LEAST_WIDTH || LINES < UI_LEAST_HEIGHT) {
		snprintf(text, sizeof(text), "Too small: %dx%d, needs %dx%d", COLS, LINES,
			 UI_LEAST_WIDTH, UI_LEAST_HEIGHT);
		draw_paragraph(&ui->theme, screen, STYLE_STRONG, text);
		return;
	}
	top = area_take_top(&screen, LINES >= 30 ? 3 : 2);
	footer = area_take_bottom(&screen, 1);
	if (ui->failure && ui->failure != -ENODATA)
		draw_paragraph(&ui->theme, area_take_bottom(&screen, 2), STYLE_FAULT,
			       ui->error.text);
	views[ui->view]->draw(ui, screen);
	draw_top_line(ui, area_take_top(&top, 1));
	draw_tabs(ui, top);
	draw_footer(ui, footer);
}
