#include "tui/keys.h"
#include "tui/actions.h"
#include "tui/player.h"
#include "tui/views/views.h"

#include <curses.h>

#define EVERYWHERE (~0U)
#define LISTS (~(IN(VIEW_HELP) | PICKERS))
#define TEXTS (IN(VIEW_HEALTH) | IN(VIEW_EVENTS) | IN(VIEW_HELP))
#define PORTS (IN(VIEW_PORTS) | IN(VIEW_DETAIL))
#define GRAPHS (PORTS | IN(VIEW_GPUS) | IN(VIEW_GPU))
#define CONTROL(letter) ((letter)&0x1f)

static bool can_set_interval(const struct ui *ui)
{
	return ui->feed->set_interval;
}

static bool can_toggle_bursts(const struct ui *ui)
{
	return ui->feed->toggle_bursts;
}

static bool can_start_bursts(const struct ui *ui)
{
	return can_toggle_bursts(ui) && !sample_has_bursts(&ui_host(ui)->sample);
}

static bool can_stop_bursts(const struct ui *ui)
{
	return can_toggle_bursts(ui) && !can_start_bursts(ui);
}

static bool can_seek(const struct ui *ui)
{
	return ui->survey || ui->feed->stream;
}

/* The footer takes these in order, for as long as there is room. */
/* clang-format off */
const struct binding bindings[] = {
	{ { '?', KEY_F(1) }, "?", "Show or close this help", "help", .run = action_help },
	{ { 'q', 'Q', KEY_F(10) }, "q", "Quit", "quit", action_quit, .views = ~PICKERS },
	{ { 'q', 'Q', KEY_F(10) }, .run = action_quit, .views = PICKERS },
	{ { ' ', '\r', '\n', KEY_ENTER }, "Space", "Show or remove the column", "show or remove", action_open, .views = IN(VIEW_COLUMNS) },
	{ { KEY_LEFT, '[', KEY_F(7) }, "Left", "Move the column to the left; also [", "earlier", picker_shift, -1, .views = IN(VIEW_COLUMNS) },
	{ { KEY_RIGHT, ']', KEY_F(8) }, "Right", "Move it to the right; also ]", "later", picker_shift, 1, .views = IN(VIEW_COLUMNS) },
	{ { 'd' }, "d", "Go back to the default columns", "default", picker_reset, .views = IN(VIEW_COLUMNS) },
	{ { '\r', '\n', KEY_ENTER, ' ' }, "Enter", "Sort by the column", "sort", action_open, .views = IN(VIEW_SORT) },
	{ { '/' }, "/", "Find a column or a counter", "find", action_filter, .views = PICKERS },
	{ { CONTROL('['), KEY_BACKSPACE }, "Esc", "Clear that, or close the list", "close", action_back, .views = PICKERS },
	{ { 'c', 'o', KEY_F(2), KEY_F(6) }, .run = picker_close, .views = PICKERS },
	{ { '\r', '\n', KEY_ENTER }, "Enter", "List each event, or group the repeats", "repeats", action_open, .views = IN(VIEW_EVENTS) },
	{ { '\r', '\n', KEY_ENTER }, "Enter", "Open the selected row", "detail", action_open,
	  .views = IN(VIEW_PORTS) | IN(VIEW_PROCESSES) | IN(VIEW_HEALTH) | IN(VIEW_HOSTS) | IN(VIEW_GPUS) },
	{ { CONTROL('['), KEY_BACKSPACE }, "Esc", "Clear the filter, or go back", "back", action_back,
	  .views = IN(VIEW_DETAIL) | IN(VIEW_GPU) | IN(VIEW_QPS) | IN(VIEW_PEERS) | IN(VIEW_EVENTS) | IN(VIEW_HELP) },
	{ { CONTROL('['), KEY_BACKSPACE }, "Esc", "Clear the filter, or go back", .run = action_back,
	  .views = IN(VIEW_PORTS) | IN(VIEW_PROCESSES) | IN(VIEW_HEALTH) | IN(VIEW_HOSTS) | IN(VIEW_GPUS) },
	{ { ' ', 'p' }, "Space", "Play or pause the replay", "play", player_toggle, .mode = WHEN_REPLAYING },
	{ { 'n' }, "n", "Go to the next warning or fault; N to the one before", "next finding", player_find, 1, .mode = WHEN_REPLAYING },
	{ { 'N' }, .run = player_find, .argument = -1, .mode = WHEN_REPLAYING },
	{ { 't' }, "t", "Go to a time, written as for --from", "time", action_ask_time, .mode = WHEN_REPLAYING, .has_use = can_seek },
	{ { '[' }, "[ ]", "Go to the recording's start or end", .run = player_go_to_end, .argument = -1, .mode = WHEN_REPLAYING },
	{ { ']' }, .run = player_go_to_end, .argument = 1, .mode = WHEN_REPLAYING },
	{ { '+', '=' }, "+ -", "Double or halve the replay's speed", "speed", player_speed, 1, .mode = WHEN_REPLAYING },
	{ { '-' }, .run = player_speed, .argument = -1, .mode = WHEN_REPLAYING },
	{ { '.' }, ", .", "Step one sample back or on", "step", player_step, 1, .mode = WHEN_REPLAYING },
	{ { ',' }, .run = player_step, .argument = -1, .mode = WHEN_REPLAYING },
	{ { KEY_RIGHT }, "Left Right", "Seek by 10 seconds", .run = player_seek, .argument = 10, .mode = WHEN_REPLAYING },
	{ { KEY_LEFT }, .run = player_seek, .argument = -10, .mode = WHEN_REPLAYING },
	{ { '>' }, "< >", "Seek by 10 minutes", "seek", player_seek, 600, .mode = WHEN_REPLAYING },
	{ { '<' }, .run = player_seek, .argument = -600, .mode = WHEN_REPLAYING },
	{ { 'R' }, "R", "Read QPs on a kernel where that is a risk; it asks first", "read QPs", qp_consent_ask,
	  .views = IN(VIEW_PROCESSES), .mode = WHEN_LIVE, .has_use = qp_consent_is_needed },
	{ { 'P' }, "P", "List the peers: which client or server the traffic is with", "peers", action_show, VIEW_PEERS, .views = IN(VIEW_PROCESSES) },
	{ { 'e' }, "e", "Show the event log", "events", action_show, VIEW_EVENTS, .views = IN(VIEW_HEALTH) },
	{ { 'e' }, "e", "Show the event log", .run = action_show, .argument = VIEW_EVENTS, .views = ~(IN(VIEW_HEALTH) | IN(VIEW_EVENTS) | PICKERS) },
	{ { 'b' }, "b", "Read bursts, which show steps and slow rails; or stop that", "bursts", action_bursts,
	  .views = IN(VIEW_HOSTS), .mode = WHEN_LIVE, .has_use = can_start_bursts },
	{ { 'b' }, "b", "Read bursts, which show steps and slow rails; or stop that", "stop bursts", action_bursts,
	  .views = IN(VIEW_HOSTS), .mode = WHEN_LIVE, .has_use = can_stop_bursts },
	{ { 'b' }, "b", "Read bursts, which show steps and slow rails; or stop that", .run = action_bursts,
	  .views = ~(IN(VIEW_HOSTS) | PICKERS), .mode = WHEN_LIVE, .has_use = can_toggle_bursts },
	{ { 'o', KEY_F(6) }, "o", "Choose what to sort by; or click a column's title", "sort", picker_open, VIEW_SORT, .views = LISTS },
	{ { 's' }, "s", "Sort by the next column; S by the one before", .run = action_sort, .argument = 1, .views = LISTS },
	{ { 'S' }, .run = action_sort, .argument = -1, .views = LISTS },
	{ { '/', KEY_F(4) }, "/", "Filter by a text such as 200G or warning, or by names: mlx5_*", "filter", action_filter, .views = LISTS },
	{ { 'c', KEY_F(2) }, "c", "Add, remove and move columns", "columns", picker_open, VIEW_COLUMNS, .views = LISTS },
	{ { 'v' }, "v", "Graphs: by the room there is, one for each rail, or the port's", "graphs", action_setting, SETTING_GRAPHS, .views = IN(VIEW_PORTS) },
	{ { 'v' }, "v", "Group the hosts: not at all, by job, by switch, or by their names' prefixes", "group", action_setting, SETTING_GROUPS, .views = IN(VIEW_HOSTS) },
	{ { ' ', 'p' }, "Space", "Pause the screen; the capture goes on", "pause", action_pause, .mode = WHEN_LIVE },
	{ { 'w' }, "w", "Show or hide a panel of the busiest processes", "who", action_panel, PANEL_PROCESSES, .views = IN(VIEW_PORTS) },
	{ { 'x' }, "x", "Show or hide a panel of the GPUs", "GPUs", action_panel, PANEL_GPUS, .views = IN(VIEW_PORTS), .has_use = ui_has_gpus },
	{ { 'm' }, "m", "Mark: count totals and errors from now; M clears it", "mark", action_mark, 1, .views = PORTS },
	{ { 'M' }, .run = action_mark, .argument = 0, .views = PORTS },
	{ { 'z' }, "z", "Zoom the graphs out; Z zooms in", "zoom", action_zoom, 1, .views = GRAPHS },
	{ { 'Z' }, .run = action_zoom, .argument = -1, .views = GRAPHS },
	{ { 'r' }, "r", "Reverse the order", "reverse", action_reverse, .views = LISTS },
	{ { 'h' }, "h", "Hide ports that are down; again, idle ones too", "hide", action_hide, .views = IN(VIEW_PORTS) },
	{ { 'a' }, "a", "Show the ports' mean over 5, 15 or 60 seconds", "mean", action_mean, .views = IN(VIEW_PORTS) },
	{ { 'u' }, "u", "Switch between Gb/s and GB/s", "unit", action_setting, SETTING_UNIT, .views = ~(TEXTS | PICKERS) },
	{ { 'u' }, .run = action_setting, .argument = SETTING_UNIT },
	{ { 'T' }, "T", "Theme: default, dark, light or colorblind", "theme", action_setting, .argument = SETTING_THEME },
	{ { '+', '=' }, "+ -", "Lengthen or shorten the interval", "interval", action_interval, 1, .mode = WHEN_LIVE, .has_use = can_set_interval },
	{ { '-' }, .run = action_interval, .argument = -1, .mode = WHEN_LIVE },
	{ { '1' }, "1 to 5", "Show a tab; Tab shows the next", .run = action_show, .argument = VIEW_PORTS },
	{ { '2' }, .run = action_show, .argument = VIEW_PROCESSES },
	{ { '3' }, .run = action_show, .argument = VIEW_HEALTH },
	{ { '4' }, .run = action_show, .argument = VIEW_HOSTS },
	{ { '5' }, .run = action_show, .argument = VIEW_GPUS },
	{ { '\t' }, .run = action_next_tab },
	{ { KEY_DOWN, 'j' }, "Down Up", "Move the selection; also j, k and the mouse", .run = action_move, .argument = 1, .views = EVERYWHERE },
	{ { KEY_UP, 'k' }, .run = action_move, .argument = -1, .views = EVERYWHERE },
	{ { KEY_NPAGE }, "PgDn PgUp", "Move by a page", .run = action_move, .argument = MOVE_PAGE, .views = EVERYWHERE },
	{ { KEY_PPAGE }, .run = action_move, .argument = -MOVE_PAGE, .views = EVERYWHERE },
	{ { KEY_HOME, 'g' }, "Home End", "Go to the first or last row; also g and G", .run = action_move, .argument = -MOVE_END, .views = EVERYWHERE },
	{ { KEY_END, 'G' }, .run = action_move, .argument = MOVE_END, .views = EVERYWHERE },
	{ { CONTROL('L') }, "Ctrl-L", "Repaint the screen", .run = action_repaint, .views = EVERYWHERE },
};
/* clang-format on */

const size_t binding_count = ARRAY_SIZE(bindings);

static bool applies(const struct binding *binding, const struct ui *ui, enum view_id view)
{
	return ((binding->views ? binding->views : ~PICKERS) & IN(view)) &&
	       (binding->mode == IN_ANY_MODE ||
		(binding->mode == WHEN_REPLAYING) == ui->feed->recorded);
}

bool binding_is_offered(const struct binding *binding, const struct ui *ui, enum view_id view)
{
	if (ui->qp_consent == QP_CONSENT_ASKED && binding->run != action_quit)
		return false;
	return binding->label && applies(binding, ui, view) &&
	       (!binding->has_use || binding->has_use(ui));
}

bool keys_handle(struct ui *ui, int key)
{
	if (key == KEY_MOUSE)
		key = mouse_handle(ui);
	else if (key != KEY_RESIZE && key && !ui->typing)
		*ui->notice = '\0';
	if (key == KEY_RESIZE || !key)
		return true;
	if (ui->qp_consent == QP_CONSENT_ASKED && key != 'q') {
		qp_consent_answer(ui, key);
		return true;
	}
	if (ui->typing && (key <= UINT8_MAX || key == KEY_BACKSPACE || key == KEY_ENTER)) {
		action_type(ui, key);
		return !ui->typing;
	}
	array_each (binding, bindings) {
		array_each (own, binding->keys) {
			if (*own != key || !applies(binding, ui, ui_focus_view(ui)))
				continue;
			/* The rows are not yet those of what has been typed. */
			if (ui->typing)
				ui_update(ui);
			binding->run(ui, binding->argument);
			return true;
		}
	}
	return false;
}
