#include "output/columns/choice.h"
#include "output/columns/facts.h"
#include "output/columns/finding.h"
#include "output/columns/gpu.h"
#include "output/columns/host.h"
#include "output/columns/port_line.h"
#include "output/columns/process.h"
#include "util/text.h"

#define SEPARATORS ", \t"

const struct table_def tables[TABLE_COUNT] = {
	[TABLE_PORTS] = { "ports", { &port_columns, &port_line_columns, &fact_columns[OF_PORT] } },
	[TABLE_PROCESSES] = { "processes", { &process_columns } },
	[TABLE_GPUS] = { "gpus", { &gpu_columns, &fact_columns[OF_GPU] } },
	[TABLE_HOSTS] = { "hosts", { &host_columns, &fact_columns[OF_HOST] } },
	[TABLE_QPS] = { "qps", { &qp_columns } },
	[TABLE_LINKS] = { "links", { &link_columns } },
	[TABLE_FINDINGS] = { "findings", { &finding_columns } },
	[TABLE_EVENTS] = { "events", { &event_columns } },
	[TABLE_COUNTERS] = { "counters" },
	[TABLE_PEERS] = { "peers", { &peer_columns } },
};

/* A name is in lower case, but for the part that is a driver's. */
static int take_name(char name[COLUMN_NAME_SIZE], const char *text, size_t length,
		     struct error *error)
{
	if (length >= COLUMN_NAME_SIZE)
		return error_set(error, -EINVAL, "a column's name has at most %d characters",
				 COLUMN_NAME_SIZE - 1);
	text_copy(name, length + 1, text);
	for (char *at = name; *at && *at != ':'; at++)
		*at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
	return 0;
}

int choice_parse_columns(struct choice *choice, const char *list, struct error *error)
{
	bool adds = list[strspn(list, SEPARATORS)] == '+';
	strings names = { 0 };
	int err = 0;

	while (!err && *(list += strspn(list, SEPARATORS "+"))) {
		size_t length = strcspn(list, SEPARATORS);
		char name[COLUMN_NAME_SIZE];

		err = take_name(name, list, length, error);
		if (!err && !strings_contain(&names, name))
			err = error_system(error, strings_add(&names, name), "cannot keep it");
		if (names.count > CHOICE_MOST_COLUMNS)
			err = error_set(error, -EINVAL, "give at most %d columns",
					CHOICE_MOST_COLUMNS);
		list += length;
	}
	strings_free(err ? &names : &choice->columns);
	if (!err) {
		choice->columns = names;
		choice->adds = adds && names.count;
	}
	return err;
}

int choice_parse_sort(struct choice *choice, const char *text, struct error *error)
{
	const char *name = text + (*text == '-' || *text == '+');
	int err = strpbrk(name, SEPARATORS) ? error_set(error, -EINVAL, "give one column")
					    : take_name(choice->sort, name, strlen(name), error);

	if (!err)
		choice->downward = *text == '-';
	return err;
}

void choice_put_columns(const struct choice *choice, struct buffer *out)
{
	vec_each (name, &choice->columns)
		buffer_printf(out, "%s%s",
			      name > choice->columns.items ? ", "
			      : choice->adds		   ? "+"
							   : "",
			      *name);
}

void choice_put_sort(const struct choice *choice, struct buffer *out)
{
	buffer_printf(out, "%s%s", choice->downward ? "-" : "", choice->sort);
}

unsigned int choice_wants(const struct choice *choice, enum table_id table)
{
	unsigned int wants = port_line_wants(choice->sort);

	vec_each (name, &choice->columns)
		wants |= port_line_wants(*name);
	return table == TABLE_PORTS ? wants : 0;
}

bool column_find(enum table_id table, const char *name, struct column *column)
{
	array_each (list, tables[table].columns) {
		for (size_t i = 0; *list && i < (*list)->count; i++) {
			*column = (*list)->items[i];
			if (column->get && !strcmp(column->name, name))
				return true;
		}
	}
	return table == TABLE_PORTS && counter_column_of(name, column);
}

bool choice_finds_extra(const struct choice *choice, enum table_id table, const char *name,
			struct column *column)
{
	return column_find(table, name, column) && !(choice->adds && column->audience == FOR_ALL);
}

int choice_compare(const struct choice *choice, const struct cell *a, const struct cell *b)
{
	bool are_known = a->kind != CELL_UNKNOWN && b->kind != CELL_UNKNOWN;

	return are_known && cell_is_ranked(a) != choice->downward ? cell_compare(b, a)
								  : cell_compare(a, b);
}
