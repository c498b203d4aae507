/* The loop: take samples, take keys, and redraw when either has changed something. */
#include "tui/app.h"
#include "tui/actions.h"
#include "tui/keys.h"
#include "tui/player.h"
#include "tui/terminal.h"
#include "tui/views/views.h"
#include "tui/widgets/table.h"
#include "util/clock.h"

#include <curses.h>

#define REDRAW_NS (100 * NS_PER_MS)
#define SURVEY_REDRAW_NS (250 * NS_PER_MS)

/* With many hosts, some sample is always new. */
#define MANY_HOSTS_REDRAW_NS (500 * NS_PER_MS)

/* Input that is always ready and never gives a key is a terminal that has gone. */
#define MOST_EMPTY_READS 100

#define SAVE_AFTER_NS NS_PER_S /* the last key */
#define LAST_SAVE_NS (5 * NS_PER_S)
#define LOCK_RETRY_NS (20 * NS_PER_MS)

/* A paste comes in pieces, so drawing waits this long for more of one. */
#define PASTE_KEYS 16
#define PASTE_PAUSE_NS (20 * NS_PER_MS)
#define LONGEST_PASTE_NS NS_PER_S

static void draw(struct ui *ui)
{
	struct viewport viewport = chrome_draw(ui);

	ui_focus(ui)->viewport = viewport;
	/* In the last corner the cursor is out of the way, and marks the end of a frame. */
	move(LINES - 1, COLS - 1);
	refresh();
}

/* A resize counts, since curses reports it as a key. */
static bool paste_goes_on(struct terminal *terminal)
{
	enum terminal_wakeup wakeup =
		terminal_wait(terminal, -1, -1, clock_now_ns() + PASTE_PAUSE_NS);

	return wakeup == WOKEN_BY_KEY || wakeup == WOKEN_BY_SIGNAL;
}

/* Returns how many there were. */
static int take_keys(struct ui *ui, struct terminal *terminal)
{
	int64_t until_ns = clock_now_ns() + LONGEST_PASTE_NS;
	enum view_id drawn = ui_focus_view(ui);
	bool is_updated = true;
	int count = 0, before;

	do {
		before = count;
		for (int key; !ui->quit && (key = getch()) != ERR; count++) {
			/* Each key acts on the layout and the rows as they now are. */
			if (ui_focus_view(ui) != drawn && count <= PASTE_KEYS) {
				drawn = ui_focus_view(ui);
				draw(ui);
			}
			is_updated = keys_handle(ui, key);
			if (is_updated)
				ui_update(ui);
		}
	} while (!ui->quit && count >= PASTE_KEYS && count > before && clock_now_ns() < until_ns &&
		 paste_goes_on(terminal));
	if (!is_updated)
		ui_update(ui);
	return count;
}

/* Returns when to try again. A failure is told once, and the last save tells it too. */
static int64_t save(struct ui *ui, struct settings_file *file, bool *has_failed)
{
	struct error why;
	int err = *has_failed ? 0 : settings_file_save(file, ui->settings, &why);

	if (err == -EAGAIN)
		return clock_now_ns() + SAVE_AFTER_NS;
	if (err) {
		*has_failed = true;
		ui_notify(ui, "Settings last only for this run: %s", why.text);
		draw(ui);
	}
	return NEVER;
}

static void save_last(const struct tui_config *config)
{
	int64_t until_ns = clock_now_ns() + LAST_SAVE_NS;
	struct error why;
	int err;

	while ((err = settings_file_save(config->file, config->settings, &why)) == -EAGAIN &&
	       clock_now_ns() < until_ns)
		clock_sleep_until(clock_now_ns() + LOCK_RETRY_NS);
	if (err)
		fprintf(stderr, "rdmatop: warning: the settings are not saved: %s\n", why.text);
}

static void loop(struct ui *ui, struct terminal *terminal, const struct tui_config *config)
{
	int64_t drawn_ns = 0, save_ns = NEVER;
	bool changed = true, surveys = ui->survey, offered_hosts = false, cannot_save = false;
	int empty_reads = 0;

	while (!ui->quit && empty_reads < MOST_EMPTY_READS) {
		int64_t wake_ns = player_advance(ui, &changed), now_ns = clock_now_ns();
		int64_t redraw_ns = ui_host_count(ui) > 16 ? MANY_HOSTS_REDRAW_NS : REDRAW_NS;
		enum terminal_wakeup wakeup;

		if (ui->settles_ns && now_ns >= ui->settles_ns)
			ui_settle(ui);
		if (ui->settles_ns)
			wake_ns = MIN(wake_ns, ui->settles_ns);
		if (surveys) {
			surveys = !survey_has_ended(ui->survey);
			changed |= !surveys || now_ns >= drawn_ns + SURVEY_REDRAW_NS;
			wake_ns = MIN(wake_ns, now_ns + SURVEY_REDRAW_NS);
		}
		changed |= drawn_ns < ui_stale_ns(ui) && now_ns >= ui_stale_ns(ui);
		if (changed && now_ns >= drawn_ns + redraw_ns &&
		    now_ns >= ui->playback.hidden_until_ns) {
			ui_refresh(ui);
			/* A recording shows only as it is read that it has many hosts. */
			if (!offered_hosts && ui_is_cluster(ui)) {
				ui_show(ui, VIEW_HOSTS);
				offered_hosts = true;
			}
			ui_update(ui);
			draw(ui);
			drawn_ns = now_ns;
			changed = false;
		}
		if (changed || now_ns < ui_stale_ns(ui))
			wake_ns = MIN(wake_ns, changed ? drawn_ns + redraw_ns : ui_stale_ns(ui));
		if (now_ns >= save_ns)
			save_ns = save(ui, config->file, &cannot_save);
		/* Samples that come before the next drawing need not wake us. */
		wakeup = terminal_wait(terminal, config->stop_fd,
				       ui->playback.starved && (!changed || ui->feed->recorded)
					       ? ui->feed->fd
					       : -1,
				       MIN(wake_ns, save_ns));
		if (wakeup == WOKEN_TO_STOP ||
		    (wakeup == WOKEN_BY_CTRL_Z && !terminal_suspend(terminal, config->stop_fd)))
			return;
		if (wakeup == WOKEN)
			continue;
		empty_reads =
			take_keys(ui, terminal) || wakeup != WOKEN_BY_KEY ? 0 : empty_reads + 1;
		save_ns = clock_now_ns() + SAVE_AFTER_NS;
		draw(ui);
	}
}

int tui_run(const struct tui_config *config, struct error *error)
{
	targets drawn = { 0 };
	struct ui ui = { .settings = config->settings,
			 .targets = &drawn,
			 .feed = config->feed,
			 .survey = config->survey,
			 .views = views,
			 .playback.shown_ticks = -1,
			 .view = config->on_processes ? VIEW_PROCESSES
				 : config->on_gpus    ? VIEW_GPUS
						      : VIEW_PORTS,
			 .zoom = -1,
			 .fed_ns = clock_now_ns() };
	struct terminal terminal;
	int err;

	if (!terminal_await_foreground(config->stop_fd))
		return 0;
	err = terminal_open(&terminal, error);
	if (err)
		return err;
	theme_init(&ui.theme, config->ascii || terminal.ascii, config->color);
	theme_choose(&ui.theme, ui.settings->of[SETTING_THEME]);
	if (config->notice)
		ui_notify(&ui, "%s", config->notice);
	loop(&ui, &terminal, config);
	terminal_close(&terminal);
	save_last(config);
	ui_free(&ui);
	if (!ui.failure || ui.failure == -ENODATA)
		return 0;
	return error_set(error, ui.failure, "%s", ui.error.text);
}

static const struct table *table_of(enum table_id id)
{
	const struct view *const *view = views;

	while (!(*view)->table || (*view)->table->id != id)
		view++;
	return (*view)->table;
}

bool tui_has_column(enum table_id table, const char *name)
{
	struct column column;

	return table_column(table_of(table), name, &column);
}

bool tui_sorts_by(enum table_id table, const char *name)
{
	const struct field *field = table_field(table_of(table), name);

	return field ? !field->draw : tui_has_column(table, name);
}
