/*
 * A cabling plan as ibnetdiscover prints it. Every cable ends at a switch, so only the switches'
 * blocks are read:
 *
 *	Switch	40 "S-0002c90300a1b2c3"		# "leaf03" enhanced port 0 lid 4 lmc 0
 *	[17]	"H-0002c90300d4e5f6"[1](2c90300d4e5f7)	# "gpu11 mlx5_3" lid 14 4xHDR
 *
 * With --ports it prints a line for each port, and those that start with SW are read:
 *
 *	SW  4 17 0x0002c90300a1b2c3 4x HDR - CA 14 1 0x0002c90300d4e5f7 ( 'leaf03' - 'gpu11 mlx5_3'
 *)
 */
#include "cable/cabling_plan.h"
#include "util/text.h"

#include <stdio.h>

#define LINE_SIZE 512

struct node {
	struct node_name name;
	uint64_t guid;
	bool is_switch;
};

static bool is_node_line(const char *line, char *type, char id[NODE_NAME_SIZE])
{
	return sscanf(line, "%7[A-Za-z]%*[ \t]%*[0-9]%*[ \t]\"%95[^\"\n]\"", type, id) == 2 &&
	       (!strcmp(type, "Switch") || !strcmp(type, "Ca") || !strcmp(type, "Hca") ||
		!strcmp(type, "Rt"));
}

static bool is_ports_line(const char *line)
{
	int length = 0;

	return sscanf(line, "SW %*[0-9] %*[0-9] 0x%n", &length) != EOF && length;
}

/* Copy a line, as far as it fits, and return the next. */
static const char *take_line(const char *text, char line[LINE_SIZE])
{
	size_t length = strcspn(text, "\n");

	snprintf(line, LINE_SIZE, "%.*s", (int)MIN(length, LINE_SIZE), text);
	return text + length + (text[length] != '\0');
}

bool cabling_is_topology(const char *text)
{
	char line[LINE_SIZE], type[8], id[NODE_NAME_SIZE];

	while (*text) {
		text = take_line(text, line);
		if (is_node_line(line, type, id) || is_ports_line(line))
			return true;
	}
	return false;
}

/* A description may hold quotes itself, so it ends at the line's last one. */
static struct node node_of(const char *id, const char *line, const name_map *names)
{
	const char *comment = strchr(line, '#'), *open = comment ? strchr(comment, '"') : NULL;
	const char *close = strrchr(line, '"');
	struct node node = { .guid = id[0] && id[1] == '-' ? guid_parse(id + 2) : 0,
			     .is_switch = text_after(id, "S-") };
	char description[NODE_NAME_SIZE];

	if (open && close > open)
		snprintf(description, sizeof(description), "%.*s", (int)(close - open - 1),
			 open + 1);
	else
		snprintf(description, sizeof(description), "%s", node.guid ? "" : id);
	node.name = node_name_of(names, node.guid, description);
	return node;
}

static void add_cable(struct cabling_plan *plan, struct node *own, char *own_port, struct node *far,
		      char *far_port, size_t line)
{
	char *device = far->is_switch ? NULL : strchr(far->name.text, ' ');

	if (device)
		*device++ = '\0';
	cabling_plan_add(
		plan, (struct cable_end){ own->name.text, NULL, own_port, own->guid, true },
		(struct cable_end){ far->name.text, device, far_port, far->guid, far->is_switch },
		line);
}

static bool add_port_line(struct cabling_plan *plan, const char *line, size_t number,
			  struct node *own, const name_map *names)
{
	char own_port[4], far_port[4], id[NODE_NAME_SIZE];
	struct node far;

	if (sscanf(line, "[%3[0-9]%*[^\"]\"%95[^\"]\"[%3[0-9]", own_port, id, far_port) != 3)
		return false;
	far = node_of(id, line, names);
	add_cable(plan, own, own_port, &far, far_port, number);
	return true;
}

static void add_ports_line(struct cabling_plan *plan, const char *line, size_t number,
			   const name_map *names)
{
	char ports[2][4], guids[2][20], type[3], texts[2][NODE_NAME_SIZE];
	const char *link = strstr(line, " - ");
	struct node ends[2];

	if (!link || sscanf(line, "SW %*[0-9] %3[0-9] %19s", ports[0], guids[0]) != 2 ||
	    sscanf(link, " - %2s %*[0-9] %3[0-9] %19s ( '%95[^']' - '%95[^']", type, ports[1],
		   guids[1], texts[0], texts[1]) != 5)
		return;
	for (int i = 0; i < 2; i++) {
		ends[i].is_switch = !i || !strcmp(type, "SW");
		ends[i].guid = guid_parse(guids[i]);
		ends[i].name = node_name_of(names, ends[i].guid, texts[i]);
	}
	plan->has_port_guids = true;
	add_cable(plan, &ends[0], ports[0], &ends[1], ports[1], number);
}

int cabling_parse_topology(struct cabling_plan *plan, const char *text, const name_map *names,
			   struct error *error)
{
	char line[LINE_SIZE], type[8], id[NODE_NAME_SIZE];
	struct node own = { .is_switch = false };

	for (size_t number = 1; *text; number++) {
		text = take_line(text, line);
		if (is_node_line(line, type, id)) {
			own = node_of(id, line, names);
			own.is_switch = !strcmp(type, "Switch");
		} else if (is_ports_line(line)) {
			add_ports_line(plan, line, number, names);
		} else if (*line == '[' && own.is_switch &&
			   !add_port_line(plan, line, number, &own, names)) {
			return error_set(error, -EINVAL,
					 "line %zu is not a link as ibnetdiscover prints it",
					 number);
		}
	}
	return 0;
}
