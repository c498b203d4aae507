#include "tui/actions.h"
#include "tui/keys.h"
#include "tui/views/views.h"
#include "tui/widgets/plot.h"
#include "tui/widgets/table.h"
#include "util/clock.h"

#include <curses.h>

/* Narrower than this, the date and the zone go under the top line. */
#define WIDTH_FOR_DATE 110
#define SHOWN_FILTER_BYTES 32
#define HEIGHT_FOR_TIMELINE 12
#define FOOTER_KEYS_WIDTH 17 /* beside a notice */

static bool is_stale(const struct ui *ui)
{
	const struct sample *sample = &ui_host(ui)->sample;
	size_t stale = 0;

	vec_each (port, &sample->ports)
		stale += port->stale;
	if (ui->view != VIEW_HOSTS &&
	    ui->state.position_ns - sample->position_ns > ui_stale_after_ns(ui))
		return true;
	return ui->failure || (ui->view != VIEW_HOSTS && stale && stale == sample->ports.count) ||
	       clock_now_ns() >= ui_stale_ns(ui);
}

static bool is_fetching(const struct ui *ui)
{
	return ui->feed->stream && ui->playback.starved && !ui->playback.fetch.is_at_present &&
	       (!ui->playback.stopped || ui->playback.seeking);
}

static bool is_live(const struct ui *ui)
{
	return !ui->feed->recorded || ui->playback.is_live;
}

static void draw_replay_mode(const struct ui *ui, struct pen *pen)
{
	const struct playback *playback = &ui->playback;
	int64_t wall_ns = ui_wall_ns(ui);

	pen_text(pen, STYLE_SELECTED, " REPLAY ");
	if (is_fetching(ui))
		pen_printf(pen, STYLE_STRONG, " FETCHING %.0f%%",
			   floor(playback->fetch.share * 100));
	else if (ui->failure || playback->seeking || playback->stopped)
		pen_text(pen, STYLE_STRONG,
			 ui->failure	     ? " END"
			 : playback->seeking ? " SEEKING"
					     : " PAUSED");
	else
		pen_printf(pen, STYLE_STRONG, " x%s",
			   units_trimmed(ldexp(1, playback->speed), 4).text);
	if (wall_ns)
		pen_whole(pen, STYLE_PLAIN, " %s",
			  (COLS >= WIDTH_FOR_DATE ? units_local_time : units_time_of_day)(wall_ns)
				  .text);
}

static void draw_mode(const struct ui *ui, struct pen *pen)
{
	if (ui->paused)
		pen_text(pen, STYLE_SELECTED, " PAUSED ");
	else if (is_fetching(ui))
		pen_printf(pen, STYLE_STRONG, "FETCHING %.0f%%",
			   floor(ui->playback.fetch.share * 100));
	else if (is_stale(ui) || *ui->playback.fetch.trouble.text)
		pen_text(pen, STYLE_WARNING, "STALE");
	else
		pen_text(pen, STYLE_GOOD, "LIVE");
	pen_whole(pen, STYLE_DIM, " %s", units_duration(seconds(ui_interval_ns(ui))).text);
}

/* In the hosts view, of every host. */
static double total_of(const struct ui *ui, enum flow flow, bool *partial)
{
	double sum = UNKNOWN;

	vec_each (host, &ui->state.hosts) {
		if (ui->view != VIEW_HOSTS && host != ui_host(ui))
			continue;
		*partial |= host->sample.baseline || host->digest.totals.partial[flow];
		if (ui->view == VIEW_HOSTS) {
			sum = add_known(sum, host->digest.totals.per_s[flow]);
			continue;
		}
		vec_each (port, &host->sample.ports)
			if (port_counts_in_totals(port->entity))
				sum = add_known(sum,
						port_history_mean(host_state_history(host, port),
								  port, ui->mean_s)
							.flows[flow]
							.per_s);
	}
	return sum;
}

/* At the pen's end, which it moves before them. */
static void draw_totals(const struct ui *ui, struct pen *pen)
{
	struct pen right = *pen;
	char parts[2][80];
	int width = (int)strlen(ui_unit(ui));

	for (int i = 0; i < 2; i++) {
		bool partial = false;
		double sum = total_of(ui, byte_flows[i], &partial);

		snprintf(parts[i], sizeof(parts[i]), "  %s %s %s%s",
			 theme_glyph(&ui->theme, i ? GLYPH_RX : GLYPH_TX), i ? "RX" : "TX",
			 units_rate(ui_rate(ui, sum)).text, partial && !isnan(sum) ? "+" : "");
		width += draw_width(&ui->theme, parts[i]);
	}
	if (width + 1 > pen_room(pen))
		return;
	right.x = pen->end -= width + 1;
	pen_text(&right, STYLE_TX, parts[0]);
	pen_text(&right, STYLE_RX, parts[1]);
	pen_printf(&right, STYLE_DIM, " %s", ui_unit(ui));
}

static void draw_top_line(const struct ui *ui, struct area area)
{
	const char *name = ui_host_name(ui, ui->host);
	struct pen pen = pen_at(&ui->theme, area, 0);
	bool demo = false;

	vec_each (host, &ui->state.hosts)
		demo |= host->sample.host.demo;
	pen_text(&pen, STYLE_STRONG, "rdmatop  ");
	if (demo)
		pen_text(&pen, STYLE_WARNING, "DEMO  ");
	if (ui->view == VIEW_HOSTS) {
		pen_printf(&pen, STYLE_PLAIN, "%zu %s%s  ", ui_host_count(ui),
			   fabric_is_shown(ui) ? "switch" : "host",
			   ui_host_count(ui) == 1 ? ""
			   : fabric_is_shown(ui)  ? "es"
						  : "s");
	} else if (*name && strcmp(name, "demo") != 0) {
		pen_left(&pen, STYLE_PLAIN, MIN(draw_width(&ui->theme, name), area.width / 4),
			 name);
		pen.x += 2;
	}
	(is_live(ui) ? draw_mode : draw_replay_mode)(ui, &pen);
	draw_totals(ui, &pen);
	if (is_live(ui) && ui_wall_ns(ui))
		pen_whole(&pen, STYLE_DIM, "  %s", units_zoned_time(ui_wall_ns(ui)).text);
}

static void draw_health_count(const struct ui *ui, struct pen *pen)
{
	enum severity worst = SEVERITY_NONE;
	size_t count = 0;

	vec_each (host, &ui->state.hosts) {
		worst = MAX(worst, sample_severity(&host->sample));
		vec_each (finding, &host->sample.findings)
			count += !finding->job;
	}
	vec_each (job, &ui->state.jobs)
		count += job->verdict.severity != SEVERITY_NONE;
	if (count)
		pen_whole(pen, theme_severity_style(worst), "(%zu) ", count);
}

/* The settings that change what the numbers or the rows mean. */
static void draw_settings(const struct ui *ui, struct pen *pen, struct viewport viewport)
{
	static const char *const hidings[] = { "", "  hiding down", "  hiding idle" };
	const struct table *table = ui->views[ui->view]->table;
	const struct list *list = ui_focus(ui);
	int64_t mark_wall_ns = ui->state.mark_wall_ns;
	struct buffer text = { 0 };

	if (*list->filter)
		buffer_printf(&text, "  /%.*s%s", SHOWN_FILTER_BYTES, list->filter,
			      strlen(list->filter) > SHOWN_FILTER_BYTES
				      ? theme_glyph(&ui->theme, GLYPH_MORE)
				      : "");
	if (table && ui->arrangements[table->id].sort.name &&
	    !arrangement_field(&ui->arrangements[table->id], ui_choice(ui)->sort))
		buffer_printf(&text, "  by %s%s", ui_choice(ui)->downward ? "-" : "",
			      ui_choice(ui)->sort);
	if (ui->mean_s && ui->view != VIEW_HOSTS)
		buffer_printf(&text, "  mean %ds", ui->mean_s);
	if (mark_wall_ns)
		buffer_printf(&text, "  mark %s", units_zoned_time(mark_wall_ns).text);
	buffer_text(&text, ui->view == VIEW_PORTS ? hidings[ui->hiding] : "");
	if (ui->view != VIEW_HELP && list->count > (size_t)viewport.body.height)
		buffer_printf(&text, "  %zu of %zu", list->index + 1, list->count);
	if (!is_live(ui) && COLS < WIDTH_FOR_DATE && ui_wall_ns(ui)) {
		struct number_text time = units_local_time(ui_wall_ns(ui));

		buffer_printf(&text, "  %.10s%s", time.text, strrchr(time.text, ' '));
	}
	pen->x = MAX(pen->x, pen->end - draw_width(&ui->theme, buffer_string(&text)));
	pen_text(pen, STYLE_STRONG, buffer_string(&text));
	buffer_free(&text);
}

static void draw_tabs(const struct ui *ui, struct area area, struct viewport viewport)
{
	struct pen pen = pen_at(&ui->theme, area, 0);

	for (enum view_id id = 0; id < VIEW_COUNT; id++) {
		bool current = ui->views[ui->view]->tab == id;
		int x = pen.x;

		if (!ui_is_tab(ui, id))
			continue;
		pen_whole(&pen, current ? STYLE_SELECTED : STYLE_DIM, " %d %s ", id + 1,
			  id == VIEW_HOSTS && fabric_is_shown(ui) ? "Switches"
								  : ui->views[id]->title);
		if (id == VIEW_HEALTH)
			draw_health_count(ui, &pen);
		ui_add_target(ui, (struct area){ pen.y, x, 1, pen.x - x }, TARGET_TAB, (int)id);
	}
	draw_settings(ui, &pen, viewport);
}

/* Of a long text, its end. */
static void draw_prompt(struct pen *pen, const char *prompt, const char *text, const char *hint)
{
	size_t room = (size_t)MAX(pen_room(pen) - (int)strlen(prompt) - 2, 1),
	       length = strlen(text);

	pen_text(pen, STYLE_STRONG, prompt);
	if (length > room) {
		pen_glyph(pen, STYLE_DIM, GLYPH_MORE, 1);
		for (text += length - room; (*text & 0xc0) == 0x80;)
			text++;
	}
	pen_text(pen, STYLE_STRONG, text);
	pen_text(pen, STYLE_SELECTED, " ");
	pen_whole(pen, STYLE_DIM, "  %s", hint);
}

static void draw_keys(const struct ui *ui, struct pen *pen, size_t most)
{
	for (size_t i = 0; i < binding_count && most; i++) {
		const struct binding *binding = &bindings[i];
		struct area area = { pen->y, pen->x, 1 };

		if (!binding->footer || !binding_is_offered(binding, ui, ui_focus_view(ui)))
			continue;
		area.width = (int)(strlen(binding->label) + 1 + strlen(binding->footer));
		if (area.width > pen_room(pen))
			break;
		ui_add_target(ui, area, TARGET_KEY, binding->keys[0]);
		/* A label such as "+ -" names two keys. */
		if (strlen(binding->label) == 3 && binding->label[1] == ' ')
			for (int at = 0; at < 3; at += 2)
				ui_add_target(ui, (struct area){ area.y, area.x + at, 1, 1 },
					      TARGET_KEY, binding->label[at]);
		pen_text(pen, STYLE_KEY, binding->label);
		pen_printf(pen, STYLE_DIM, " %s", binding->footer);
		pen->x += 2;
		most--;
	}
}

static void draw_footer(const struct ui *ui, struct area area, const char *notice)
{
	struct pen pen = pen_at(&ui->theme, area, 0);

	/* Writing the last cell would scroll some terminals. */
	pen.end--;
	if (ui->typing == TYPING_TIME) {
		draw_prompt(&pen, "Go to: ", ui->typed_time,
			    "such as 03:00, 2026-12-25 03:00 or -10m");
	} else if (ui->typing) {
		draw_prompt(&pen, "/", ui_focus(ui)->filter, "Enter keeps it, Esc clears it");
	} else {
		draw_keys(ui, &pen, *notice ? 2 : binding_count);
		pen_text(&pen, STYLE_STRONG, notice);
	}
}

struct viewport chrome_draw(const struct ui *ui)
{
	struct area screen = { 0, 0, LINES, COLS }, top, footer;
	struct viewport viewport = ui_focus(ui)->viewport;
	const char *notice = clock_now_ns() < ui->notice_until_ns ? ui->notice : "";
	bool is_long =
		(*notice && (ui->typing || ui->picker.view)) ||
		draw_width(&ui->theme, notice) > MAX(COLS - FOOTER_KEYS_WIDTH, UI_LEAST_WIDTH);
	char text[96];

	erase();
	ui->targets->count = 0;
	if (COLS < UI_LEAST_WIDTH || LINES < UI_LEAST_HEIGHT) {
		snprintf(text, sizeof(text), "Too small: %dx%d, needs %dx%d", COLS, LINES,
			 UI_LEAST_WIDTH, UI_LEAST_HEIGHT);
		draw_paragraph(&ui->theme, screen, STYLE_STRONG, text);
		return viewport;
	}
	top = area_take_top(&screen, LINES >= 30 ? 3 : 2);
	footer = area_take_bottom(&screen, 1);
	if (ui->survey && LINES >= HEIGHT_FOR_TIMELINE && ui_focus_view(ui) < VIEW_HELP)
		timeline_draw(ui, area_take_bottom(&screen, 1));
	if (is_long)
		draw_paragraph(
			&ui->theme,
			area_take_bottom(&screen, draw_width(&ui->theme, notice) / (COLS - 10) + 1),
			STYLE_STRONG, notice);
	if (ui->failure && ui->failure != -ENODATA)
		draw_paragraph(&ui->theme, area_take_bottom(&screen, 2), STYLE_FAULT,
			       ui->error.text);
	else if (*ui->playback.fetch.trouble.text)
		draw_paragraph(&ui->theme, area_take_bottom(&screen, 2), STYLE_WARNING,
			       ui->playback.fetch.trouble.text);
	viewport = ui->views[ui_focus_view(ui)]->draw(ui, screen);
	draw_top_line(ui, area_take_top(&top, 1));
	draw_tabs(ui, top, viewport);
	draw_footer(ui, footer, is_long ? "" : notice);
	return viewport;
}
