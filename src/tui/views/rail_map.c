#include "tui/views/rail_map.h"
#include "util/text.h"

#include <stdio.h>

#define MAP_LABEL_WIDTH 11

/* Beyond this many names the hosts have too little in common to line up their ports. */
#define MOST_RAILS 128

typedef const struct host_row *row;

/* One rail's cell. Where a cell stands for several, the first in this order is drawn. */
struct rail {
	enum {
		RAIL_FAULT,
		RAIL_WARNING,
		RAIL_SLOW,
		RAIL_ABSENT,
		RAIL_FILLED,
		RAIL_UNKNOWN,
		RAIL_NONE
	} kind;
	double share; /* of its link, if filled */
};

/* By name and not by place, or a host that has lost an adapter would shift its later rails. */
static const struct entity_sample *port_named(const struct sample *sample, const char *name)
{
	vec_each (port, &sample->ports)
		if (!strcmp(port->entity->label, name))
			return port;
	return NULL;
}

static struct rail rail_of(row own, const char *name)
{
	const struct entity_sample *port = port_named(&own->host->sample, name);
	double share;

	if (own->condition == CONDITION_ABSENT)
		return (struct rail){ RAIL_ABSENT };
	if (own->condition == CONDITION_WAITING)
		return (struct rail){ RAIL_UNKNOWN };
	if (!port)
		return (struct rail){ RAIL_NONE };
	if (port_severity(port) > SEVERITY_INFO)
		return (struct rail){ port_severity(port) == SEVERITY_FAULT ? RAIL_FAULT
									    : RAIL_WARNING };
	if (own->verdict && strings_contain(&own->verdict->rails, port_rail_name(port->entity)))
		return (struct rail){ RAIL_SLOW };
	share = gbps(fmax(port->flows[FLOW_TX_BYTES].per_s, port->flows[FLOW_RX_BYTES].per_s)) /
		port_capacity_gbps(port);
	return isnan(share) ? (struct rail){ RAIL_UNKNOWN } : (struct rail){ RAIL_FILLED, share };
}

static void draw_rail(struct pen *pen, struct rail rail)
{
	static const struct {
		enum style style;
		const char *text;
	} marks[] = {
		[RAIL_FAULT] = { STYLE_FAULT, "X" },  [RAIL_WARNING] = { STYLE_WARNING, "!" },
		[RAIL_SLOW] = { STYLE_WARNING, "<" }, [RAIL_ABSENT] = { STYLE_FAULT, "?" },
		[RAIL_UNKNOWN] = { STYLE_DIM, "-" },  [RAIL_NONE] = { STYLE_PLAIN, " " },
	};

	if (rail.kind == RAIL_FILLED)
		pen_text(pen, rail.share < 0.01 ? STYLE_DIM : STYLE_TX,
			 theme_level(pen->theme, rail.share));
	else
		pen_text(pen, marks[rail.kind].style, marks[rail.kind].text);
}

void rail_map_draw_row(const struct ui *ui, struct pen *pen, const void *data, int unused)
{
	const struct sample *sample = &((row)data)->host->sample;
	size_t count =
		ui->rails.count && sample->ports.count ? ui->rails.count : sample->ports.count;

	for (size_t i = 0; i < count && pen_room(pen); i++) {
		const char *name =
			ui->rails.count ? ui->rails.items[i] : sample->ports.items[i].entity->label;

		if (pen_room(pen) == 1 && i + 1 < count)
			pen_glyph(pen, STYLE_DIM, GLYPH_MORE, 1);
		else
			draw_rail(pen, rail_of(data, name));
	}
}

static int by_name(const void *a, const void *b)
{
	return text_compare_natural(*(const char *const *)a, *(const char *const *)b);
}

/* Returns false if there are too many. */
static bool gather(struct ui *ui)
{
	ui->rails.count = 0;
	vec_each (host, &ui->state.hosts) {
		for (size_t i = 0; i < host->sample.ports.count; i++) {
			const char *name = host->sample.ports.items[i].entity->label;
			size_t tried = 0, count = ui->rails.count;

			while (tried < count &&
			       strcmp(ui->rails.items[(i + tried) % count], name) != 0)
				tried++;
			if (tried == count && (count == MOST_RAILS || vec_push(&ui->rails, name)))
				return false;
		}
	}
	vec_sort(&ui->rails, by_name);
	return true;
}

void rail_map_gather(struct ui *ui)
{
	if (!gather(ui))
		ui->rails.count = 0;
}

static void draw_map_heading(const struct ui *ui, struct area *area, row rows, size_t count,
			     size_t group)
{
	char summary[160] = "", scale[48];
	int length = 0;

	for (enum condition condition = 0; condition <= CONDITION_OK; condition++) {
		size_t hosts = 0;

		for (size_t i = 0; i < count; i++)
			hosts += rows[i].condition == condition;
		if (hosts)
			length += snprintf(summary + length, sizeof(summary) - length, "%s%zu %s",
					   length ? ", " : "", hosts, conditions[condition].name);
	}
	snprintf(scale, sizeof(scale), "a column is the worst of %zu hosts", group);
	draw_heading(&ui->theme, area, summary, group > 1 ? scale : "a column is a host");
}

/* Hosts run across in their listed order, so a bad rack is a block and a bad switch a stripe. */
void rail_map_draw(const struct ui *ui, struct area area, row rows, size_t count)
{
	size_t room = (size_t)MAX(area.width - MAP_LABEL_WIDTH - 1, 1);
	size_t group = (count + room - 1) / room;
	struct pen pen;

	draw_map_heading(ui, &area, rows, count, group);
	for (size_t rail = 0; rail < ui->rails.count; rail++) {
		pen = pen_at(&ui->theme, area, (int)rail);
		pen_right(&pen, STYLE_DIM, MAP_LABEL_WIDTH,
			  draw_width(&ui->theme, ui->rails.items[rail]) <= MAP_LABEL_WIDTH
				  ? ui->rails.items[rail]
				  : units_integer(rail).text);
		pen.x++;
		for (size_t first = 0; first < count; first += group) {
			struct rail worst = { RAIL_NONE };

			for (size_t i = first; i < MIN(first + group, count); i++) {
				struct rail next = rail_of(&rows[i], ui->rails.items[rail]);

				if (next.kind < worst.kind ||
				    (next.kind == worst.kind && next.share < worst.share))
					worst = next;
			}
			draw_rail(&pen, worst);
		}
	}
	pen = pen_at(&ui->theme, area, area.height - 1);
	for (size_t column = 0; column * group < count; column += 4) {
		int x = area.x + MAP_LABEL_WIDTH + 1 + (int)column;

		if (column && x < pen.x + 4)
			continue;
		pen.x = x;
		pen_whole(&pen, STYLE_DIM, "%s", rows[column * group].line.name);
	}
}
