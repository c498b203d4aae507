/* What the keys do. */
#pragma once

#include "tui/ui.h"

/* action_move's arguments, beside 1 and -1. Negate them to go up. */
#define MOVE_PAGE 2
#define MOVE_END 3

void action_quit(struct ui *ui, int unused);
void action_help(struct ui *ui, int unused);
void action_show(struct ui *ui, int view);
void action_next_tab(struct ui *ui, int unused);
void action_open(struct ui *ui, int unused);
void action_back(struct ui *ui, int unused);
void action_move(struct ui *ui, int how);
void action_select(struct ui *ui, int index);
void action_sort(struct ui *ui, int step);
void action_reverse(struct ui *ui, int unused);
void action_filter(struct ui *ui, int unused);
void action_ask_time(struct ui *ui, int unused);
void action_hide(struct ui *ui, int unused);
void action_pause(struct ui *ui, int unused);
void action_mark(struct ui *ui, int set);
void action_interval(struct ui *ui, int step);
void action_mean(struct ui *ui, int unused);
void action_bursts(struct ui *ui, int unused);
void action_setting(struct ui *ui, int setting);
void action_panel(struct ui *ui, int panel);
void action_zoom(struct ui *ui, int step);
void action_repaint(struct ui *ui, int unused);

/* A key while a filter or a time is being typed. */
void action_type(struct ui *ui, int key);

/* chrome.c. What surrounds every view: the top line, the tabs and the footer. */

/* Draw everything, without refreshing the terminal. Returns the view's viewport. */
struct viewport chrome_draw(const struct ui *ui);

/* mouse.c. What a click or the wheel does, by the targets that the last drawing left. */

/* Take the event that KEY_MOUSE announces. Returns the key that it stands for, or 0. */
int mouse_handle(struct ui *ui);
