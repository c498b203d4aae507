/* The top of the Hosts view on a fabric: its worst links, and then its busiest. */
#include "tui/views/views.h"
#include "util/text.h"

#include <stdio.h>

#define MOST_WORST 6
#define MOST_BUSIEST 4
#define ROWS_A_LINK 5 /* of the area's height, for each link in either list */

struct link {
	const struct sample *sample;
	const struct entity_sample *port;
	double rank;
};

/* The highest ranks first. */
struct ranking {
	struct link items[MOST_WORST];
	size_t count, most, all;
};

static void rank(struct ranking *ranking, struct link link)
{
	size_t at = MIN(ranking->count, ranking->most - 1);

	ranking->all++;
	if (ranking->count == ranking->most && link.rank <= ranking->items[at].rank)
		return;
	for (; at && ranking->items[at - 1].rank < link.rank; at--)
		ranking->items[at] = ranking->items[at - 1];
	ranking->items[at] = link;
	ranking->count = MIN(ranking->count + 1, ranking->most);
}

static double busier_gbps(const struct entity_sample *port)
{
	return gbps(fmax(port->flows[FLOW_TX_BYTES].per_s, port->flows[FLOW_RX_BYTES].per_s));
}

/* The other switch's end of a link between two, if it is in the snapshot. */
static const struct entity_sample *far_port(const struct ui *ui, const struct entity *entity)
{
	if (!(entity->flags & PORT_LEADS_TO_SWITCH))
		return NULL;
	vec_each (host, &ui->state.hosts) {
		if (!text_same(host->sample.host.name, entity_fact(entity, FACT_NEIGHBOR)))
			continue;
		vec_each (port, &host->sample.ports)
			if (text_same(units_integer(port->entity->number).text,
				      entity_fact(entity, FACT_NEIGHBOR_PORT)))
				return port;
	}
	return NULL;
}

/* A link between switches is listed once, by the end whose name comes first. */
static bool is_second_end(struct link link)
{
	const char *far = entity_fact(link.port->entity, FACT_NEIGHBOR);

	return (link.port->entity->flags & PORT_LEADS_TO_SWITCH) && far &&
	       strcmp(far, link.sample->host.name) < 0;
}

static bool is_told_by_far_end(const struct ui *ui, struct link link)
{
	const struct entity_sample *far =
		is_second_end(link) ? far_port(ui, link.port->entity) : NULL;

	return far && far->findings.count &&
	       finding_id(far->findings.items) == finding_id(link.port->findings.items);
}

static void rank_link(const struct ui *ui, struct link link, struct ranking *worst,
		      struct ranking *busiest)
{
	double errors_per_s = fmax(link.port->class_per_s[CLASS_LINK_ERRORS], 0);

	link.rank = port_severity(link.port) + errors_per_s / (errors_per_s + 1000);
	if (port_severity(link.port) > SEVERITY_INFO && !is_told_by_far_end(ui, link))
		rank(worst, link);
	link.rank = busier_gbps(link.port) / port_capacity_gbps(link.port);
	if (link.rank > 0 && !is_second_end(link))
		rank(busiest, link);
}

static int name_width(const struct ui *ui, const struct ranking *ranking, int width)
{
	for (size_t i = 0; i < ranking->count; i++)
		width = MAX(width, draw_width(&ui->theme, ranking->items[i].sample->host.name));
	return width;
}

static struct pen begin_line(const struct ui *ui, struct area *area, struct link link, int width)
{
	struct pen pen = pen_at(&ui->theme, area_take_top(area, 1), 0);
	enum severity severity = port_severity(link.port);

	pen_left(&pen, theme_severity_style(severity), 2,
		 severity > SEVERITY_INFO ? theme_severity_mark(severity) : "");
	pen_left(&pen, STYLE_STRONG, width + 1, link.sample->host.name);
	pen_left(&pen, STYLE_PLAIN, 9, link.port->entity->label);
	return pen;
}

static void draw_load(struct pen *pen, struct link link)
{
	const struct entity *entity = link.port->entity;
	const char *far = entity_fact(entity, FACT_NEIGHBOR);
	const char *far_number = entity_fact(entity, FACT_NEIGHBOR_PORT);

	pen_right(pen, STYLE_STRONG, 4, units_percent(round(link.rank * 100) / 100).text);
	pen_whole(pen, STYLE_PLAIN, " of %sG  ", units_trimmed(port_link_gbps(link.port), 1).text);
	if (link.port->xmit_wait_per_s > 0)
		pen_whole(pen, STYLE_PLAIN, "%s waits/s  ",
			  units_count(link.port->xmit_wait_per_s).text);
	if (far)
		pen_printf(pen, STYLE_DIM, "far end: %s", far);
	if (far && far_number && port_leads_to_switch(entity))
		pen_printf(pen, STYLE_DIM, " port %s", far_number);
}

bool fabric_is_shown(const struct ui *ui)
{
	bool has_switch = false;

	vec_each (host, &ui->state.hosts) {
		if (host->sample.ports.count && !sample_is_of_switch(&host->sample))
			return false;
		has_switch |= host->sample.ports.count > 0;
	}
	return has_switch;
}

void fabric_draw_links(const struct ui *ui, struct area *area)
{
	size_t room = (size_t)MAX(area->height / ROWS_A_LINK, 1);
	struct ranking worst = { .most = MIN(room, MOST_WORST) };
	struct ranking busiest = { .most = MIN(MAX(room - 1, 1), MOST_BUSIEST) };
	char note[48] = "none has a warning";
	int width;

	vec_each (host, &ui->state.hosts)
		vec_each (port, &host->sample.ports)
			rank_link(ui, (struct link){ &host->sample, port }, &worst, &busiest);
	width = MIN(name_width(ui, &worst, name_width(ui, &busiest, 0)), area->width / 3);
	if (worst.all)
		snprintf(note, sizeof(note), "%zu of %zu", worst.count, worst.all);
	draw_heading(&ui->theme, area, "Worst links", note);
	for (size_t i = 0; i < worst.count; i++) {
		struct pen pen = begin_line(ui, area, worst.items[i], width);

		pen_text(&pen, theme_severity_style(port_severity(worst.items[i].port)),
			 finding_message(worst.items[i].port->findings.items).text);
	}
	if (busiest.count)
		draw_heading(&ui->theme, area, "Busiest links", "by their busier direction");
	for (size_t i = 0; i < busiest.count; i++) {
		struct pen pen = begin_line(ui, area, busiest.items[i], width);

		draw_load(&pen, busiest.items[i]);
	}
}
