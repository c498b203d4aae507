#include "tui/actions.h"
#include "tui/player.h"
#include "tui/widgets/table.h"

#include <curses.h>

#ifndef BUTTON5_PRESSED
#define BUTTON5_PRESSED 0
#endif

static bool is_in(struct area area, const MEVENT *event)
{
	return event->y >= area.y && event->y < area.y + area.height && event->x >= area.x &&
	       event->x < area.x + area.width;
}

/* The first click selects a row, and the next one opens it. A picker's rows need only one. */
static int click_row(struct ui *ui, size_t index)
{
	struct list *list = ui_focus(ui);
	bool opens = list->index == index || ui->picker.view;

	if (index >= list->count)
		return 0;
	action_select(ui, (int)index);
	ui_update(ui);
	return opens ? KEY_ENTER : 0;
}

static int click(struct ui *ui, const struct target *target, const MEVENT *event)
{
	const struct table *table = ui->views[ui->view]->table;

	switch (target->kind) {
	case TARGET_KEY:
		return target->argument;
	case TARGET_TAB:
		action_show(ui, target->argument);
		break;
	case TARGET_ROW:
		return click_row(ui, target->argument);
	case TARGET_TIMELINE:
		player_go_to_part(ui, event->x - target->area.x, target->area.width);
		break;
	case TARGET_TITLE:
		if (table && (size_t)target->argument < ui->arrangements[table->id].fields.count)
			table_sort_by(ui, ui->arrangements[table->id]
						  .fields.items[target->argument]
						  .column->name);
		break;
	}
	return 0;
}

int mouse_handle(struct ui *ui)
{
	const struct viewport *viewport = &ui_focus(ui)->viewport;
	const struct target *target = NULL;
	MEVENT event;

	if (getmouse(&event) != OK)
		return 0;
	vec_each (each, ui->targets)
		target = is_in(each->area, &event) ? each : target;
	if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED)) {
		if (target && target->kind == TARGET_TIMELINE)
			return event.bstate & BUTTON4_PRESSED ? KEY_LEFT : KEY_RIGHT;
		return event.bstate & BUTTON4_PRESSED ? KEY_UP : KEY_DOWN;
	}
	if (!(event.bstate & BUTTON1_PRESSED))
		return 0;
	ui->typing = TYPING_NOTHING;
	ui_update(ui);
	if (target)
		return click(ui, target, &event);
	return is_in(viewport->body, &event)
		       ? click_row(ui, viewport->top + event.y - viewport->body.y)
		       : 0;
}
