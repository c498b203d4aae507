/*
 * A cabling plan as a spreadsheet saves it. Commas, semicolons or tabs divide the cells, and the
 * row of titles may come after a heading, be in any order, and have more columns:
 *
 *	Rack 12;;;;
 *	Switch;Switch Port;Length;Host;Device
 *	leaf03;17;"3 m; copper";gpu11;mlx5_3
 *
 * Without titles, the columns are host, device, switch and port.
 */
#include "cable/cabling_plan.h"
#include "util/buffer.h"
#include "util/text.h"

#include <ctype.h>

#define MOST_ROWS_BEFORE_TITLES 20
#define NO_BREAK_SPACE "\xc2\xa0"
#define NO_COLUMN SIZE_MAX

enum field { FIELD_HOST, FIELD_DEVICE, FIELD_SWITCH, FIELD_PORT, FIELD_COUNT };

/* In lower case and without spaces. An earlier title wins, so "switch port" does over "port". */
static const char *const titles[FIELD_COUNT][6] = {
	[FIELD_HOST] = { "host", "hostname", "node", "nodename", "server" },
	[FIELD_DEVICE] = { "device", "hca", "adapter", "nic", "interface", "netdev" },
	[FIELD_SWITCH] = { "switch", "switchname", "leaf" },
	[FIELD_PORT] = { "switchport", "leafport", "port" },
};

struct reader {
	const char *at;
	char separator;
	size_t line, row_line; /* where it is, and where the last row began */
	strings cells;
	bool has_open_quote;
};

static const char *trimmed(struct buffer *cell)
{
	char *start = (char *)buffer_string(cell), *end = strchr(start, '\0');

	for (char *at = start; (at = strstr(at, NO_BREAK_SPACE));)
		memset(at, ' ', strlen(NO_BREAK_SPACE));
	while (end > start && isspace((unsigned char)end[-1]))
		*--end = '\0';
	return start + strspn(start, " \t\n");
}

static void read_cell(struct reader *reader, struct buffer *cell)
{
	const char *at = reader->at + strspn(reader->at, " ");
	bool is_quoted = *at == '"';

	for (at += is_quoted; *at && (is_quoted || (*at != reader->separator && *at != '\n'));
	     at++) {
		if (is_quoted && *at == '"' && at[1] != '"') {
			is_quoted = false;
			continue;
		}
		at += is_quoted && *at == '"';
		reader->line += *at == '\n';
		buffer_add(cell, at, 1);
	}
	reader->has_open_quote = is_quoted;
	reader->at = at;
}

/* Returns false at the end. */
static bool read_row(struct reader *reader)
{
	struct buffer cell = { 0 };

	strings_free(&reader->cells);
	while (*reader->at == '#' || *reader->at == '\n') {
		reader->at += strcspn(reader->at, "\n");
		reader->at += *reader->at != '\0';
		reader->line++;
	}
	if (!*reader->at)
		return false;
	reader->row_line = reader->line++;
	do {
		buffer_clear(&cell);
		read_cell(reader, &cell);
		strings_add(&reader->cells, trimmed(&cell));
	} while (*reader->at && *reader->at++ == reader->separator);
	buffer_free(&cell);
	return true;
}

static bool is_title(const char *cell, const char *title)
{
	for (; *cell; cell++)
		if (isalnum((unsigned char)*cell) && tolower((unsigned char)*cell) != *title++)
			return false;
	return !*title;
}

/* Returns how many of the four it has. */
static int find_titles(const strings *cells, size_t columns[FIELD_COUNT])
{
	int found = 0;

	for (enum field field = 0; field < FIELD_COUNT; field++) {
		columns[field] = NO_COLUMN;
		array_each (title, titles[field])
			for (size_t i = 0;
			     *title && columns[field] == NO_COLUMN && i < cells->count; i++)
				if (is_title(cells->items[i], *title))
					columns[field] = i;
		found += columns[field] != NO_COLUMN;
	}
	/* With two columns called "port", the switch's is the one after the switch. */
	for (size_t i = columns[FIELD_SWITCH] + 1;
	     found == FIELD_COUNT && columns[FIELD_PORT] < columns[FIELD_SWITCH] &&
	     i < cells->count;
	     i++)
		if (is_title(cells->items[i], "port") &&
		    is_title(cells->items[columns[FIELD_PORT]], "port"))
			columns[FIELD_PORT] = i;
	return found;
}

/* Leave the reader at the first row of cables. */
static int find_layout(struct reader *reader, const char *text, size_t columns[FIELD_COUNT],
		       struct error *error)
{
	char untitled = '\0';

	for (const char *separator = ",;\t"; *separator; separator++) {
		*reader = (struct reader){ text, *separator, 1, .cells = reader->cells };
		for (int row = 0; row < MOST_ROWS_BEFORE_TITLES && read_row(reader); row++) {
			int found = find_titles(&reader->cells, columns);

			if (found == FIELD_COUNT)
				return 0;
			for (enum field field = 0; found >= 2 && field < FIELD_COUNT; field++)
				if (columns[field] == NO_COLUMN)
					return error_set(error, -EINVAL,
							 "line %zu has titles, but no column is "
							 "called %s",
							 reader->row_line,
							 field == FIELD_PORT ? "port"
									     : *titles[field]);
			if (!row && reader->cells.count == FIELD_COUNT && !untitled)
				untitled = *separator;
		}
	}
	*reader = (struct reader){ untitled ? text : "", untitled, 1, .cells = reader->cells };
	for (enum field field = 0; field < FIELD_COUNT; field++)
		columns[field] = field;
	return 0;
}

/* A program that takes a column for numbers writes 17 as 17.0. */
static void drop_decimals(char *port)
{
	char *mark = port + strspn(port, "0123456789");

	if (mark > port && (*mark == '.' || *mark == ',') && !mark[1 + strspn(mark + 1, "0")])
		*mark = '\0';
}

static int add_row(struct cabling_plan *plan, const struct reader *reader,
		   const size_t columns[FIELD_COUNT], struct node_name *host, struct error *error)
{
	char none[1] = "", first_port[] = "1", *cells[FIELD_COUNT], *port;
	size_t titled[FIELD_COUNT];
	struct node_name name;

	for (enum field field = 0; field < FIELD_COUNT; field++)
		cells[field] = columns[field] < reader->cells.count
				       ? reader->cells.items[columns[field]]
				       : none;
	if (reader->has_open_quote)
		return error_set(error, -EINVAL, "line %zu opens a quote that never ends",
				 reader->row_line);
	/* A cell that is merged over a host's rows is saved only in the first of them. */
	if (*cells[FIELD_HOST])
		text_copy(host->text, sizeof(host->text), cells[FIELD_HOST]);
	if (reader->cells.count == 1 && strpbrk(*reader->cells.items, ",;\t"))
		return error_set(error, -EINVAL, "line %zu has another separator than those before",
				 reader->row_line);
	if ((!*cells[FIELD_SWITCH] && !*cells[FIELD_PORT]) ||
	    find_titles(&reader->cells, titled) == FIELD_COUNT)
		return 0;
	if (!*host->text || !*cells[FIELD_DEVICE] || !*cells[FIELD_SWITCH])
		return error_set(error, -EINVAL, "line %zu has no %s", reader->row_line,
				 !*host->text		? "host"
				 : *cells[FIELD_DEVICE] ? "switch"
							: "device");
	port = strpbrk(cells[FIELD_DEVICE], "/:");
	if (port)
		*port++ = '\0';
	drop_decimals(cells[FIELD_PORT]);
	name = node_name_of(NULL, 0, cells[FIELD_SWITCH]);
	cabling_plan_add(plan,
			 (struct cable_end){ host->text, cells[FIELD_DEVICE],
					     port && *port ? port : first_port },
			 (struct cable_end){ name.text, NULL, cells[FIELD_PORT],
					     guid_parse(cells[FIELD_SWITCH]), true },
			 reader->row_line);
	return *cells[FIELD_DEVICE]
		       ? 0
		       : error_set(error, -EINVAL, "line %zu has no device", reader->row_line);
}

int cabling_parse_csv(struct cabling_plan *plan, const char *text, struct error *error)
{
	struct reader reader = { 0 };
	size_t columns[FIELD_COUNT];
	struct node_name host = { "" };
	int err = find_layout(&reader, text, columns, error);

	while (!err && read_row(&reader))
		err = add_row(plan, &reader, columns, &host, error);
	strings_free(&reader.cells);
	return err;
}
