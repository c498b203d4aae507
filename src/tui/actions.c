#include "tui/actions.h"
#include "tui/player.h"
#include "tui/views/host_groups.h"
#include "tui/views/views.h"
#include "tui/widgets/table.h"
#include "util/clock.h"

#include <curses.h>

#define KEY_ESCAPE 27
#define KEY_DELETE 127

void action_quit(struct ui *ui, int unused)
{
	ui->quit = true;
}

void action_help(struct ui *ui, int unused)
{
	if (ui->view != VIEW_HELP)
		ui->before_help = ui->view;
	ui_show(ui, ui->view == VIEW_HELP ? ui->before_help : VIEW_HELP);
}

void action_show(struct ui *ui, int view)
{
	enum view_id from = ui->view == VIEW_HELP ? ui->before_help : ui->view;

	if (view == VIEW_EVENTS && from != VIEW_EVENTS)
		ui->before_events = from;
	if ((view != VIEW_HOSTS && view != VIEW_GPUS) || ui_is_tab(ui, view))
		ui_show(ui, view);
}

void action_next_tab(struct ui *ui, int unused)
{
	enum view_id next = ui->views[ui->view]->tab;

	do
		next = (next + 1) % VIEW_COUNT;
	while (!ui_is_tab(ui, next));
	ui_pass_through(ui, next);
}

void action_open(struct ui *ui, int unused)
{
	const struct view *view = ui->views[ui_focus_view(ui)];

	if (view->open && ui_focus(ui)->count)
		view->open(ui);
}

void action_back(struct ui *ui, int unused)
{
	if (*ui_focus(ui)->filter)
		*ui_focus(ui)->filter = '\0';
	else if (ui->picker.view)
		picker_close(ui, 0);
	else if (ui->view == VIEW_HOSTS && *ui->group)
		hosts_leave_group(ui);
	else if (ui->view == VIEW_HELP)
		ui_show(ui, ui->before_help);
	else if (ui->view == VIEW_EVENTS)
		ui_show(ui, ui->before_events);
	else if (ui->view != ui->views[ui->view]->tab)
		ui_show(ui, ui->views[ui->view]->tab);
	else
		ui_show(ui, ui_is_cluster(ui) ? VIEW_HOSTS : VIEW_PORTS);
}

void action_select(struct ui *ui, int index)
{
	struct list *list = ui_focus(ui);

	list->index = (size_t)CLAMP(index, 0, MAX((long)list->count - 1, 0));
	list->anchored = false;
}

void action_move(struct ui *ui, int how)
{
	const struct list *list = ui_focus(ui);
	const long steps[] = { 0, 1, MAX(list->viewport.body.height - 1, 1), (long)list->count };

	action_select(ui, (int)((long)list->index + (how < 0 ? -steps[-how] : steps[how])));
}

void action_sort(struct ui *ui, int step)
{
	table_step_sort(ui, step);
}

void action_reverse(struct ui *ui, int unused)
{
	table_reverse(ui);
}

void action_filter(struct ui *ui, int unused)
{
	ui->typing = TYPING_FILTER;
}

void action_ask_time(struct ui *ui, int unused)
{
	*ui->typed_time = '\0';
	ui->typing = TYPING_TIME;
}

void action_type(struct ui *ui, int key)
{
	char *text = ui->typing == TYPING_TIME ? ui->typed_time : ui_focus(ui)->filter;
	size_t length = strlen(text);

	if (key == KEY_ESCAPE)
		*text = '\0';
	if (key == KEY_ESCAPE || key == '\r' || key == '\n' || key == KEY_ENTER) {
		if (ui->typing == TYPING_TIME && *text)
			player_go_to(ui, text);
		ui->typing = TYPING_NOTHING;
	} else if (key == KEY_BACKSPACE || key == KEY_DELETE || key == '\b') {
		while (length && (text[--length] & 0xc0) == 0x80)
			continue;
		text[length] = '\0';
	} else if (key == ('U' & 0x1f)) {
		*text = '\0';
	} else if (length + 1 == TYPED_SIZE) {
		ui_notify(ui, "At most %d bytes can be typed: the rest is left out",
			  TYPED_SIZE - 1);
	} else if (key >= ' ' && key <= UINT8_MAX) {
		text[length] = (char)key;
		text[length + 1] = '\0';
	}
}

void action_hide(struct ui *ui, int unused)
{
	ui->hiding = (ui->hiding + 1) % HIDING_COUNT;
}

void action_pause(struct ui *ui, int unused)
{
	ui->paused = !ui->paused;
	if (ui->paused && cluster_snapshot(ui->feed->cluster, &ui->state, EVERY_HOST, 0)) {
		ui_notify(ui, "Not enough memory to pause");
		ui->paused = false;
	}
	ui_refresh(ui);
}

void action_mark(struct ui *ui, int set)
{
	int64_t wall_ns;

	ui_refresh(ui);
	wall_ns = ui_host(ui)->seen && !ui->paused ? ui_host(ui)->sample.end_wall_ns
						   : clock_wall_ns();
	ui->playback.mark_ns = set ? ui->state.position_ns : 0;
	if (cluster_mark(ui->feed->cluster, set ? wall_ns : 0) ||
	    (ui->paused && cluster_state_mark(&ui->state, set ? wall_ns : 0)))
		ui_notify(ui, "Not enough memory for a mark");
	ui_refresh(ui);
}

void action_interval(struct ui *ui, int step)
{
	static const double ladder_s[] = { 1e-4, 1e-3, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5,
					   1,	 2,    5,     10,   30,	  60,	300, 3600 };
	int64_t now_ns = ui->feed->interval_ns, chosen_ns = now_ns;

	if (!ui->feed->set_interval) {
		ui_notify(ui, "The interval of other hosts is set with -i");
		return;
	}
	array_each (rung, ladder_s) {
		int64_t rung_ns = llround(*rung * 1e9);

		if (step < 0 ? rung_ns < now_ns : rung_ns > now_ns && chosen_ns == now_ns)
			chosen_ns = rung_ns;
	}
	ui->feed->set_interval(ui->feed, chosen_ns);
	ui->fed_ns = clock_now_ns();
}

void action_mean(struct ui *ui, int unused)
{
	ui->mean_s = ui->mean_s == ROLLING_SECONDS ? 0
		     : ui->mean_s == 15		   ? ROLLING_SECONDS
		     : ui->mean_s		   ? 15
						   : 5;
}

void action_bursts(struct ui *ui, int unused)
{
	if (!ui->feed->toggle_bursts)
		ui_notify(ui, "Bursts stay on, as --bursts asks");
	else if (ui->feed->toggle_bursts(ui->feed))
		ui_notify(ui, "Bursts are on: the byte counters are read every 10 ms");
	else if (ui->wants & WANT_BURSTS)
		ui_notify(ui, "Bursts stay on for a chosen column or sort: see c and o");
	else
		ui_notify(ui, "Bursts are off");
}

void action_setting(struct ui *ui, int setting)
{
	const char *word = settings_step(ui->settings, setting);

	if (setting == SETTING_THEME)
		theme_choose(&ui->theme, ui->settings->of[setting]);
	if (setting == SETTING_GROUPS)
		*ui->group = '\0';
	if (setting != SETTING_UNIT)
		ui_notify(ui, "%s: %s",
			  setting == SETTING_THEME    ? "Theme"
			  : setting == SETTING_GROUPS ? "Groups"
						      : "Graphs",
			  word);
}

void action_panel(struct ui *ui, int panel)
{
	ui->panels[panel] = !ui->panels[panel];
}

void action_zoom(struct ui *ui, int step)
{
	int level = CLAMP(ui_zoom(ui) + step, 0, HISTORY_LEVELS - 1);

	if (step > 0 || ui_host(ui)->total.levels[level].buckets)
		ui->zoom = level;
	ui_notify(ui, "Each point of a graph is %s",
		  units_duration(seconds(history_bucket_ns[ui_zoom(ui)])).text);
}

void action_repaint(struct ui *ui, int unused)
{
	clearok(curscr, TRUE);
}
