/* The event log, newest first, with a row for all the repeats of an event. */
#include "output/columns/finding.h"
#include "tui/views/views.h"
#include "tui/widgets/table.h"
#include "util/text.h"

#define LONGEST_PAUSE_NS (600 * NS_PER_S) /* between two of one row */

static const char *nothing_yet(const struct ui *ui)
{
	return ui->feed->recorded ? "Nothing has happened in the part that has been played."
				  : "Nothing has happened since rdmatop started.";
}

struct event_row {
	struct event event; /* the latest; first, so that the shared columns can read it */
	uint64_t kind;
	int64_t first_wall_ns;
	size_t times;
};

typedef const struct event_row *row;

static enum style style_title(const void *data, int unused)
{
	const struct event *event = data;

	return event->change == CHANGE_CLEARED ? STYLE_GOOD
					       : theme_severity_style(event->finding.severity);
}

static struct cell get_times(const void *data, int unused)
{
	return cell_integer(((row)data)->times);
}

static struct cell get_first(const void *data, int unused)
{
	return ((row)data)->times > 1 ? cell_time(CELL_INSTANT, ((row)data)->first_wall_ns)
				      : cell_text(NULL);
}

static enum style style_times(const void *data, int unused)
{
	return ((row)data)->times > 1 ? STYLE_STRONG : STYLE_DIM;
}

static bool has_repeats(const struct ui *ui)
{
	return ui->events_repeat;
}

/* clang-format off */
static const struct field fields[] = {
	{ &event_column[EVENT_COLUMN_TIME], .priority = 1 },
	{ &event_column[EVENT_COLUMN_HOST], .priority = 3, .shown = ui_has_many_hosts, .joins = true },
	{ &event_column[EVENT_COLUMN_SUBJECT], .priority = 1 },
	{ &event_column[EVENT_COLUMN_TITLE], .priority = 1, .style = style_title },
	{ OWN("times", "TIMES", "How often it has happened", UNIT_PLAIN, get_times, 0), 2, .shown = has_repeats, .style = style_times, .joins = true },
	{ OWN("first", "FIRST", "When it first happened, if it has again since", UNIT_TEXT, get_first, 0), .priority = 5 },
	{ &event_column[EVENT_COLUMN_MESSAGE], .priority = 4, .least = 12, .most = 200 },
};
/* clang-format on */

static const struct table table = { TABLE_EVENTS, FIELDS_OF(fields) };

/* A job's verdict comes from each of its hosts. */
static uint64_t kind_of(const struct event *event)
{
	const struct finding *finding = &event->finding;
	uint64_t kind =
		text_hash(text_hash(TEXT_HASH_START, finding_subject(finding)), finding->names);
	const uint64_t parts[] = { finding->rule, finding->severity, finding->counter,
				   event->change, finding->job ? 0 : event->host };

	array_each (part, parts)
		kind = (kind ^ *part) * UINT64_C(0x100000001b3);
	for (size_t i = 0; finding->job && i < finding->job->suspects.count; i++)
		kind = text_hash(kind, finding->job->suspects.items[i].text[SUSPECT_HOST]);
	return kind;
}

/* The slots are a hash table of 1 + the index of the oldest row of each kind. */
static uint32_t *slot_of(uint32_t *slots, size_t slot_count, row rows, uint64_t kind)
{
	size_t at = kind % slot_count;

	while (slots[at] && rows[slots[at] - 1].kind != kind)
		at = (at + 1) % slot_count;
	return &slots[at];
}

static void gather(struct ui *ui, struct rows *rows)
{
	const struct cluster_state *state = &ui->state;
	size_t count = state->log.count, slot_count = 2 * count + 1;
	struct event_row *data = rows_begin(rows, count, sizeof(*data));
	uint32_t *slots = calloc(slot_count, sizeof(*slots));

	ui->events_repeat = false;
	for (size_t age = 0; data && slots && age < count; age++) {
		const struct event *event = cluster_state_event(state, age);
		uint64_t kind = kind_of(event);
		uint32_t *slot = slot_of(slots, slot_count, data, kind);
		struct event_row *own = *slot && !ui->lists_each_event ? &data[*slot - 1] : NULL;
		bool alarms =
			event->change == CHANGE_RAISED && event->finding.severity > SEVERITY_INFO;

		if (!own || own->first_wall_ns - event->wall_ns > LONGEST_PAUSE_NS) {
			own = &data[rows->list.count];
			*own = (struct event_row){ *event, kind };
			rows_add(rows, 0, own, alarms ? event->finding.severity : SEVERITY_NONE);
			*slot = (uint32_t)rows->list.count;
		}
		if (event->host != own->event.host)
			text_copy(own->event.host_name, sizeof(own->event.host_name), "several");
		own->times += event->host == own->event.host;
		own->first_wall_ns = event->wall_ns;
		rows->list.items[own - data].key = state->logged - age;
		ui->events_repeat |= own->times > 1;
	}
	free(slots);
}

void events_gather_latest(struct ui *ui)
{
	gather(ui, &ui->side_rows);
	table_settle_side(ui, VIEW_EVENTS, &ui->side_rows);
}

void events_draw_latest(const struct ui *ui, struct area area)
{
	draw_heading(&ui->theme, &area, "Events", NULL);
	if (ui->side_rows.list.count)
		table_draw_side(ui, VIEW_EVENTS, &ui->side_rows, area);
	else
		ui_draw_empty(ui, area, nothing_yet(ui));
}

static void update(struct ui *ui)
{
	gather(ui, &ui->rows);
	table_settle(ui);
}

static struct viewport draw(const struct ui *ui, struct area area)
{
	draw_heading(&ui->theme, &area, "Events",
		     ui->lists_each_event ? "each on its own; Enter groups repeats"
					  : "repeats are grouped; Enter lists each");
	return table_draw(ui, area, nothing_yet(ui));
}

static void toggle_groups(struct ui *ui)
{
	ui->lists_each_event = !ui->lists_each_event;
}

const struct view view_events = { "Events", VIEW_HEALTH, 0, &table, update, draw, toggle_groups };
