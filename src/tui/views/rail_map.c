#include "tui/views/rail_map.h"
#include "util/text.h"

#include <stdio.h>

#define MAP_LABEL_WIDTH 11
#define WIDEST_CELL 8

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

static uint64_t hash_of(const char *label)
{
	return text_hash(TEXT_HASH_START, label);
}

/* By name and not by place, or a host that has lost an adapter would shift its later rails. */
static struct rail rail_of(row own, uint64_t label_hash)
{
	const struct host_digest *digest = &own->host->digest;
	const struct rail_digest *rail;
	size_t place = 0;

	if (own->condition == CONDITION_ABSENT)
		return (struct rail){ RAIL_ABSENT };
	if (own->condition == CONDITION_WAITING)
		return (struct rail){ RAIL_UNKNOWN };
	while (place < digest->rails.count && digest->rails.items[place].label_hash != label_hash)
		place++;
	if (place == digest->rails.count)
		return (struct rail){ RAIL_NONE };
	rail = &digest->rails.items[place];
	if (rail->severity > SEVERITY_INFO)
		return (struct rail){ rail->severity == SEVERITY_FAULT ? RAIL_FAULT
								       : RAIL_WARNING };
	if (own->verdict && own->verdict->rails.count &&
	    strings_contain(&own->verdict->rails,
			    port_rail_name(own->host->sample.ports.items[place].entity)))
		return (struct rail){ RAIL_SLOW };
	return (struct rail){ isnan(rail->share) ? RAIL_UNKNOWN : RAIL_FILLED, rail->share };
}

static struct rail worse(struct rail a, struct rail b)
{
	return b.kind < a.kind || (b.kind == a.kind && b.share < a.share) ? b : a;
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
	const struct host_digest *digest = &((row)data)->host->digest;
	size_t all = ui->rails.count ? ui->rails.count : digest->rails.count;
	size_t count = MIN(all, (size_t)CLAMP(pen_room(pen), 0, MOST_RAILS));
	uint64_t labels[MOST_RAILS];
	struct rail worst[MOST_RAILS];

	for (size_t i = 0; i < count; i++) {
		labels[i] = ui->rails.count ? hash_of(ui->rails.items[i])
					    : digest->rails.items[i].label_hash;
		worst[i] = (struct rail){ RAIL_NONE };
	}
	each_host_row (host, (row)data)
		for (size_t i = 0; i < count; i++)
			worst[i] = worse(worst[i], rail_of(host, labels[i]));
	for (size_t i = 0; i < count; i++)
		if (i + 1 == count && count < all)
			pen_glyph(pen, STYLE_DIM, GLYPH_MORE, 1);
		else
			draw_rail(pen, worst[i]);
}

static int by_name(const void *a, const void *b)
{
	return text_compare_natural(*(const char *const *)a, *(const char *const *)b);
}

/* Returns false if there are too many. */
static bool gather(struct ui *ui)
{
	uint64_t labels[MOST_RAILS] = { 0 };

	ui->rails.count = 0;
	vec_each (host, &ui->state.hosts) {
		for (size_t i = 0; i < host->digest.rails.count; i++) {
			uint64_t label = host->digest.rails.items[i].label_hash;
			size_t place = 0, count = ui->rails.count;

			while (place < count && labels[place] != label)
				place++;
			if (place == count &&
			    (count == MOST_RAILS ||
			     vec_push(&ui->rails, host->sample.ports.items[i].entity->label)))
				return false;
			labels[place] = label;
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

/* The hosts run across in bands, as the words of a text do in lines. */
struct map {
	const struct row *hosts;
	size_t count;
	size_t cells, hosts_a_cell; /* in a whole band */
	int bands, cell_width;
};

/* A row for each rail, and one for the hosts' names. */
static int band_height(const struct ui *ui)
{
	return (int)ui->rails.count + 1;
}

static struct map lay_out(const struct ui *ui, int width, int height)
{
	struct map map = { ui->side_rows.list.items, MAX(ui->side_rows.list.count, 1) };
	size_t room = (size_t)MAX(width - MAP_LABEL_WIDTH - 1, 1);
	size_t bands = (size_t)MAX((height - 1) / band_height(ui), 1), cells;

	map.hosts_a_cell = (map.count + room * bands - 1) / (room * bands);
	cells = (map.count + map.hosts_a_cell - 1) / map.hosts_a_cell;
	map.bands = (int)((cells + room - 1) / room);
	map.cells = (cells + map.bands - 1) / map.bands;
	map.cell_width = (int)MIN(room / map.cells, WIDEST_CELL);
	return map;
}

int rail_map_height(const struct ui *ui, int width, int most)
{
	return 1 + lay_out(ui, width, most).bands * band_height(ui);
}

static void draw_map_heading(const struct ui *ui, struct area *area, const struct map *map)
{
	struct period compared = ui->state.compared;
	size_t counts[CONDITION_OK + 1] = { 0 };
	struct buffer summary = { 0 }, scale = { 0 };

	for (size_t i = 0; i < map->count; i++)
		counts[((row)map->hosts[i].data)->condition]++;
	buffer_printf(&summary, "%s%s", ui->group, *ui->group ? ": " : "");
	conditions_put(&summary, counts);
	buffer_printf(&scale, "mean of %s; a column is ",
		      units_duration(round(seconds(compared.to_ns - compared.from_ns))).text);
	if (map->hosts_a_cell > 1)
		buffer_printf(&scale, "the worst of %zu hosts", map->hosts_a_cell);
	else
		buffer_text(&scale, "a host");
	draw_heading(&ui->theme, area, buffer_string(&summary), buffer_string(&scale));
	buffer_free(&summary);
	buffer_free(&scale);
}

static void draw_cell(const struct ui *ui, struct area area, const struct map *map, size_t first)
{
	for (size_t rail = 0; rail < ui->rails.count; rail++) {
		struct pen pen = pen_at(&ui->theme, area, (int)rail);
		uint64_t label = hash_of(ui->rails.items[rail]);
		struct rail worst = { RAIL_NONE };

		for (size_t i = first; i < MIN(first + map->hosts_a_cell, map->count); i++)
			worst = worse(worst, rail_of(map->hosts[i].data, label));
		/* Wide cells have a gap between them. */
		for (int i = map->cell_width > 2; i < map->cell_width; i++)
			draw_rail(&pen, worst);
	}
}

static void draw_band(const struct ui *ui, struct area area, const struct map *map, size_t first)
{
	struct pen names = pen_at(&ui->theme, area, area.height - 1);

	for (size_t rail = 0; rail < ui->rails.count; rail++) {
		struct pen pen = pen_at(&ui->theme, area, (int)rail);

		pen_right(&pen, STYLE_DIM, MAP_LABEL_WIDTH,
			  draw_width(&ui->theme, ui->rails.items[rail]) <= MAP_LABEL_WIDTH
				  ? ui->rails.items[rail]
				  : units_integer(rail).text);
	}
	for (size_t cell = 0; cell < map->cells && first < map->count;
	     cell++, first += map->hosts_a_cell) {
		int x = area.x + MAP_LABEL_WIDTH + 1 + (int)cell * map->cell_width;

		draw_cell(ui, (struct area){ area.y, x, area.height, map->cell_width }, map, first);
		if ((map->cell_width == 1 && cell % 4) ||
		    x < names.x + (map->cell_width > 2 ? 1 : 4))
			continue;
		names.x = x;
		pen_whole(&names, STYLE_DIM, "%s", ((row)map->hosts[first].data)->line.name);
	}
}

/* The hosts keep their listed order, so a bad rack is a block and a bad switch a stripe. */
void rail_map_draw(const struct ui *ui, struct area area)
{
	struct map map = lay_out(ui, area.width, area.height);

	draw_map_heading(ui, &area, &map);
	for (int band = 0; band < map.bands; band++)
		draw_band(ui, area_take_top(&area, band_height(ui)), &map,
			  (size_t)band * map.cells * map.hosts_a_cell);
}
