/* The loop: take samples, take keys, and redraw when either has changed something. */
#include "core/clock.h"
#include "tui/keys.h"
#include "tui/terminal.h"

#include <curses.h>

#define REDRAW_NS (100 * NS_PER_MS)

/* Keys get their turn after this long, however fast samples come. */
#define LONGEST_INTAKE_NS (20 * NS_PER_MS)

/* Input that is always ready and never gives a key is a terminal that has gone. */
#define MOST_EMPTY_READS 100

/* Returns when there will be more to take, if the feed's descriptor does not say so first. */
static int64_t take_samples(struct ui *ui, bool *changed)
{
	int64_t until_ns = clock_now_ns() + LONGEST_INTAKE_NS;

	while (!ui->failure) {
		int err = ui->feed->read(ui->feed, &ui->incoming, &ui->error);

		if (err == -EAGAIN)
			break;
		if (!err && store_add(&ui->live, &ui->incoming))
			err = error_system(&ui->error, -ENOMEM, "cannot keep the history");
		ui->failure = err;
		ui->fed_ns = clock_now_ns();
		*changed |= !ui->paused || err;
		if (ui->fed_ns >= until_ns)
			return 0;
	}
	return NEVER;
}

/* Returns how many there were. */
static int take_keys(struct ui *ui)
{
	int count = 0;

	for (int key; !ui->quit && (key = getch()) != ERR; count++) {
		keys_handle(ui, key);
		/* The next key acts on the rows as they now are. */
		chrome_draw(ui);
	}
	return count;
}

static void loop(struct ui *ui, struct terminal *terminal, int stop_fd)
{
	int64_t drawn_ns = 0;
	bool changed = true;
	int empty_reads = 0;

	while (!ui->quit && empty_reads < MOST_EMPTY_READS) {
		int64_t wake_ns = take_samples(ui, &changed), now_ns = clock_now_ns();
		enum terminal_wakeup wakeup;

		changed |= drawn_ns < ui_stale_ns(ui) && now_ns >= ui_stale_ns(ui);
		if (changed && now_ns >= drawn_ns + REDRAW_NS) {
			chrome_draw(ui);
			refresh();
			drawn_ns = now_ns;
			changed = false;
		}
		if (changed || now_ns < ui_stale_ns(ui))
			wake_ns = MIN(wake_ns, changed ? drawn_ns + REDRAW_NS : ui_stale_ns(ui));
		wakeup = terminal_wait(terminal, stop_fd, ui->failure ? -1 : ui->feed->fd, wake_ns);
		if (wakeup == WOKEN_TO_STOP)
			return;
		if (wakeup != WOKEN_BY_KEY)
			continue;
		empty_reads = take_keys(ui) ? 0 : empty_reads + 1;
		refresh();
	}
}

int tui_run(const struct tui_config *config, struct error *error)
{
	struct ui ui = { .feed = config->feed,
			 .wants = config->wants,
			 .view = config->wants & WANT_PROCESSES ? VIEW_PROCESSES : VIEW_PORTS,
			 .zoom = -1,
			 .fed_ns = clock_now_ns() };
	struct terminal terminal;
	int err = terminal_open(&terminal, error);

	if (err)
		return err;
	theme_init(&ui.theme, config->ascii || terminal.ascii, config->color);
	loop(&ui, &terminal, config->stop_fd);
	terminal_close(&terminal);
	store_free(&ui.live);
	store_free(&ui.frozen);
	sample_free(&ui.incoming);
	vec_free(&ui.rows);
	vec_free(&ui.processes);
	vec_free(&ui.scratch);
	if (!ui.failure || ui.failure == -ENODATA)
		return 0;
	return error_set(error, ui.failure, "%s", ui.error.text);
}
