#include "output/grid.h"
#include "health/rules.h"
#include "util/text.h"

/* In characters, since a table's layout must not depend on the locale. */
static int width_of(const char *text, size_t length)
{
	int width = 0;

	for (size_t i = 0; i < length; i++)
		width += (text[i] & 0xc0) != 0x80;
	return width;
}

void grid_add(struct grid *grid, const char *text, bool on_right)
{
	size_t column = grid->column, start = grid->cells.bytes.count, length;

	if (column == GRID_MOST_COLUMNS)
		return;
	buffer_text(&grid->cells, text);
	buffer_string(&grid->cells);
	if (grid->cells.failed)
		return;
	/* A cell that was cut to fit a field may end inside a character. */
	text_clean(grid->cells.bytes.items + start);
	length = strlen(grid->cells.bytes.items + start);
	grid->cells.bytes.count = start + length;
	grid->widths[column] =
		MAX(grid->widths[column], width_of(grid->cells.bytes.items + start, length));
	grid->on_right[column] = on_right;
	grid->column++;
	buffer_text(&grid->cells, "\t");
}

void grid_add_cell(struct grid *grid, struct cell cell, enum unit unit)
{
	struct number_text room;

	grid_add(grid, cell_show(&cell, unit, &room), unit != UNIT_TEXT);
	grid->has_netdev_mark |= cell.kind != CELL_UNKNOWN && cell.footnote == FOOTNOTE_NETDEV;
	grid->has_partial_mark |= cell.kind != CELL_UNKNOWN && cell.footnote == FOOTNOTE_PARTIAL;
	grid->has_estimate_mark |= cell.kind != CELL_UNKNOWN && cell.footnote == FOOTNOTE_ESTIMATE;
}

void grid_end_row(struct grid *grid)
{
	buffer_text(&grid->cells, "\n");
	grid->column = 0;
}

void grid_add_columns(struct grid *grid, const struct columns *columns, const void *row)
{
	for (size_t i = 0; i < columns->count; i++) {
		const struct column *column = &columns->items[i];

		if (grid_shows(column))
			grid_add_cell(grid,
				      row ? column_get(column, row)
					  : cell_text(column_title(column).text),
				      column->unit);
	}
}

/* The first `keys` columns, and those from first up to end. */
struct part {
	size_t keys, first, end;
};

static void put_part(struct grid *grid, struct buffer *out, int indent, struct part part)
{
	int owed = indent; /* spaces, which are dropped at the end of a line */
	size_t column = 0;

	for (const char *at = buffer_string(&grid->cells); *at; at++) {
		size_t length = strcspn(at, "\t\n");
		int padding;

		if (*at == '\n') {
			buffer_text(out, "\n");
			owed = indent;
			column = 0;
			continue;
		}
		if (column >= part.keys && (column < part.first || column >= part.end)) {
			column++;
			at += length;
			continue;
		}
		padding = grid->widths[column] - width_of(at, length);
		owed += grid->on_right[column] ? padding : 0;
		if (length) {
			buffer_repeat(out, ' ', owed);
			buffer_add(out, at, length);
			owed = 0;
		}
		owed += 2 + (grid->on_right[column++] ? 0 : padding);
		at += length;
	}
}

static void finish(struct grid *grid, struct buffer *out)
{
	if (grid->has_netdev_mark)
		buffer_printf(out, "%c the netdev's bytes, which include other traffic\n",
			      FOOTNOTE_NETDEV);
	if (grid->has_partial_mark)
		buffer_printf(out, "%c at least this much: a part is unknown\n", FOOTNOTE_PARTIAL);
	if (grid->has_estimate_mark)
		buffer_printf(out, "%c an estimate, from 20 ms of the interval\n",
			      FOOTNOTE_ESTIMATE);
	out->failed |= grid->cells.failed;
	buffer_clear(&grid->cells);
	*grid = (struct grid){ .cells = grid->cells };
}

void grid_print(struct grid *grid, struct buffer *out, int indent)
{
	put_part(grid, out, indent, (struct part){ .end = GRID_MOST_COLUMNS });
	finish(grid, out);
}

void grid_print_within(struct grid *grid, struct buffer *out, int width, size_t keys)
{
	struct part part = { keys, keys, keys };
	size_t count = GRID_MOST_COLUMNS;
	int keys_width = 0, used;

	while (count && !grid->widths[count - 1])
		count--;
	for (size_t i = 0; i < keys; i++)
		keys_width += grid->widths[i] + 2;
	for (used = keys_width; part.end < count; part.end++) {
		if (width && keys && part.end > part.first &&
		    used + grid->widths[part.end] > width) {
			put_part(grid, out, 0, part);
			buffer_text(out, "\n");
			part.first = part.end;
			used = keys_width;
		}
		used += grid->widths[part.end] + 2;
	}
	put_part(grid, out, 0, part);
	finish(grid, out);
}

void grid_free(struct grid *grid)
{
	buffer_free(&grid->cells);
}

void grid_put_severity(struct buffer *out, enum severity severity, bool color)
{
	static const char *const colors[] = { [SEVERITY_INFO] = "\033[2m",
					      [SEVERITY_WARNING] = "\033[33m",
					      [SEVERITY_FAULT] = "\033[1;31m" };

	buffer_printf(out, "%s%s%s", color ? colors[severity] : "", severity_name(severity),
		      color ? "\033[0m" : "");
}

void grid_print_findings(struct buffer *out, const struct findings *findings, bool color)
{
	vec_each (finding, findings) {
		if (!finding->severity)
			continue;
		grid_put_severity(out, finding->severity, color);
		buffer_printf(out, " %s %s: %s (since %s%s)\n    %s\n", finding_subject(finding),
			      finding_name(finding), finding_message(finding).text,
			      units_timestamp(finding->since_wall_ns, false).text,
			      finding_or_earlier(finding), finding_hint(finding));
	}
}

void grid_print_event(struct buffer *out, const struct event *event, bool color)
{
	buffer_printf(out, "%s  %s  %s  %s ", units_timestamp(event->wall_ns, false).text,
		      event->host_name, finding_subject(&event->finding),
		      change_name(event->change));
	grid_put_severity(out, event->finding.severity, color && event->change != CHANGE_CLEARED);
	buffer_printf(out, " %s: %s\n", finding_name(&event->finding), event->message.text);
}
