/*
 * --inventory: the facts of each host's latest sample, with a row for each host, port and GPU. They
 * are compared once more at the end, so that a difference is marked however young or harmless it
 * is.
 */
#include "health/differences.h"
#include "output/chosen_grid.h"
#include "output/columns/facts.h"
#include "output/columns/host.h"
#include "output/columns/port_line.h"
#include "output/csv_parts.h"
#include "output/json_parts.h"
#include "output/latest.h"
#include "util/text.h"

#include <stdio.h>

#define DIFFERS_MARK "!"

static const struct {
	enum table_id table;
	enum kind kind;
	const char *csv_prefix;
	const char *names_for_people[5], *names[8]; /* of the columns before the facts */
} owners[FACT_OWNER_COUNT] = {
	[OF_PORT] = { TABLE_PORTS,
		      KIND_PORT,
		      "",
		      { "label", "role", "state", "netdev", "pci_address" },
		      { "device", "port", "role", "state", "netdev", "pci_address",
			"link_layer" } },
	[OF_GPU] = { TABLE_GPUS,
		     KIND_GPU,
		     "gpu_",
		     { "label", "pci_address" },
		     { "index", "vendor", "pci_address" } },
	[OF_HOST] = { TABLE_HOSTS, .csv_prefix = "" },
};

struct row {
	const struct sample *sample;
	const struct entity_sample *entity;	   /* NULL for the host */
	size_t first_difference, difference_count; /* its host's */
};

struct inventory {
	struct writer *writer;
	struct usual usual;
	differences differences;
	VEC(struct row) hosts;
	column_list columns[FACT_OWNER_COUNT];
	bool is_chosen[FACT_OWNER_COUNT]; /* --columns has replaced its usual columns */
	bool is_shown[FACT_OWNER_COUNT];
};

/* What the columns of any owner read. */
union line {
	struct port_line port;
	struct entity_sample gpu;
	struct host_line host;
};

static void fill_line(union line *line, const struct row *row)
{
	if (!row->entity)
		host_line_fill(&line->host, row->sample, row->sample->host.name);
	else if (row->entity->gpu)
		line->gpu = *row->entity;
	else
		line->port = port_line_of(row->sample, row->entity);
}

static size_t count_rows(const struct row *host, enum fact_owner of)
{
	return of == OF_HOST ? 1 : host->sample->entities[owners[of].kind].count;
}

static struct row row_at(const struct row *host, enum fact_owner of, size_t index)
{
	struct row row = *host;

	row.entity = of == OF_HOST ? NULL : &host->sample->entities[owners[of].kind].items[index];
	return row;
}

/* Preparing */

static int by_host_name(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return text_compare_natural(a->sample->host.name, b->sample->host.name);
}

static int compare(struct inventory *inventory, const latest_samples *samples)
{
	vec_each (sample, samples)
		if (*sample->host.name && (vec_push(&inventory->hosts, (struct row){ sample }) ||
					   usual_add(&inventory->usual, sample)))
			return -ENOMEM;
	/* A recording has its hosts in the order in which they answered. */
	vec_sort(&inventory->hosts, by_host_name);
	usual_sum_up(&inventory->usual);
	vec_each (host, &inventory->hosts)
		if (!host->sample->problem && differences_add_host(&inventory->usual, host->sample))
			return -ENOMEM;
	if (tally_sum_up(&inventory->usual.facts))
		return -ENOMEM;
	vec_each (host, &inventory->hosts) {
		host->first_difference = inventory->differences.count;
		if (!host->sample->problem && differences_find(&inventory->usual, host->sample,
							       NULL, &inventory->differences))
			return -ENOMEM;
		host->difference_count = inventory->differences.count - host->first_difference;
	}
	return 0;
}

/* A table for people has no room for a fact that nobody has. */
static bool is_ever_known(const struct inventory *inventory, enum fact fact)
{
	vec_each (host, &inventory->hosts) {
		for (size_t i = 0; i < count_rows(host, fact_table[fact].of); i++) {
			struct row row = row_at(host, fact_table[fact].of, i);

			if (!host->sample->problem &&
			    fact_is_known(fact_get(fact, row.entity ? (const void *)row.entity
								    : row.sample)))
				return true;
		}
	}
	return false;
}

static int add_named(column_list *columns, enum fact_owner of, const char *name)
{
	struct column column;

	vec_each (known, columns)
		if (!strcmp(known->name, name))
			return 0;
	/* Each format has the host's name in a place of its own. */
	if (!strcmp(name, "host") || !column_find(owners[of].table, name, &column))
		return 0;
	return vec_push(columns, column);
}

static int choose_columns(struct inventory *inventory, enum fact_owner of, bool for_people)
{
	const struct choice *choice = &inventory->writer->options.choices[owners[of].table];
	const char *const *names = for_people ? owners[of].names_for_people : owners[of].names;
	size_t most = for_people ? ARRAY_SIZE(owners->names_for_people) : ARRAY_SIZE(owners->names);
	column_list *columns = &inventory->columns[of];
	int err = 0;

	inventory->is_chosen[of] = !choice_keeps_usual(choice);
	for (size_t i = 0; !inventory->is_chosen[of] && i < most && names[i]; i++)
		err |= add_named(columns, of, names[i]);
	vec_each (column, &fact_columns[of])
		if (!inventory->is_chosen[of] &&
		    (!for_people || (!fact_table[column->argument].is_problem &&
				     is_ever_known(inventory, column->argument))))
			err |= vec_push(columns, *column);
	vec_each (name, &choice->columns)
		err |= add_named(columns, of, *name);
	return err;
}

static void write_with(struct writer *writer, void (*write)(struct inventory *inventory),
		       bool for_people)
{
	struct inventory inventory = { writer };
	bool any_is_chosen = false;

	if (!writer->state)
		return;
	writer->out.failed |= compare(&inventory, writer->state) != 0;
	for (enum fact_owner of = 0; of < FACT_OWNER_COUNT; of++) {
		writer->out.failed |= choose_columns(&inventory, of, for_people) != 0;
		any_is_chosen |= inventory.is_chosen[of];
	}
	for (enum fact_owner of = 0; of < FACT_OWNER_COUNT; of++)
		inventory.is_shown[of] = any_is_chosen ? inventory.is_chosen[of]
						       : of != OF_GPU || writer->options.gpus;
	if (!writer->out.failed)
		write(&inventory);
	array_each (columns, inventory.columns)
		vec_free(columns);
	vec_free(&inventory.hosts);
	vec_free(&inventory.differences);
	usual_free(&inventory.usual);
	latest_free(writer);
}

static bool differs(const struct inventory *inventory, const struct row *row, enum fact fact)
{
	for (size_t i = 0; i < row->difference_count; i++) {
		const struct difference *own =
			&inventory->differences.items[row->first_difference + i];

		if (own->entity == row->entity && own->fact == fact)
			return true;
	}
	return false;
}

/* A table */

static void add_row(const struct inventory *inventory, struct grid *grid, const struct row *row,
		    enum fact_owner of)
{
	union line line;

	fill_line(&line, row);
	grid_add(grid, row->sample->host.name, false);
	vec_each (column, &inventory->columns[of]) {
		struct cell cell = column_get(column, &line);
		struct buffer text = { 0 };
		struct number_text room;

		buffer_text(&text, cell_show(&cell, column->unit, &room));
		if (row->difference_count && differs(inventory, row, column_fact(of, column)))
			buffer_text(&text, DIFFERS_MARK);
		grid_add(grid, buffer_string(&text), false);
		buffer_free(&text);
	}
	grid_end_row(grid);
}

static void put_table(const struct inventory *inventory, enum fact_owner of, struct buffer *out)
{
	struct grid grid = { 0 };
	size_t rows = 0;

	grid_add(&grid, "HOST", false);
	vec_each (column, &inventory->columns[of])
		grid_add(&grid, column_title(column).text, false);
	grid_end_row(&grid);
	vec_each (host, &inventory->hosts) {
		for (size_t i = 0; !host->sample->problem && i < count_rows(host, of);
		     i++, rows++) {
			struct row row = row_at(host, of, i);

			add_row(inventory, &grid, &row, of);
		}
	}
	if (rows)
		grid_print_within(&grid, out, inventory->writer->options.width,
				  inventory->is_chosen[of] ? 0
				  : of == OF_HOST	   ? 1
							   : 2);
	else
		buffer_printf(out, "No %s is seen.\n",
			      of == OF_GPU    ? "GPU"
			      : of == OF_PORT ? "port"
					      : "host");
	grid_free(&grid);
}

static bool say_the_same(const struct difference *a, const struct difference *b)
{
	return a->fact == b->fact &&
	       !strcmp(difference_message(a).text, difference_message(b).text);
}

/* The ports or GPUs of a host that differ in the same way share a line. */
static void put_difference(const struct inventory *inventory, const struct row *host, size_t index,
			   struct buffer *out)
{
	const struct difference *all = &inventory->differences.items[host->first_difference];
	const struct difference *own = &all[index];
	size_t alike = 0;

	for (size_t i = 0; i < host->difference_count; i++) {
		if (!say_the_same(own, &all[i]))
			continue;
		if (i < index)
			return;
		alike++;
	}
	buffer_printf(out, "  %s", host->sample->host.name);
	if (alike > 1)
		buffer_printf(out, ", %zu %s", alike, own->entity->gpu ? "GPUs" : "ports");
	else if (own->entity)
		buffer_printf(out, " %s", own->entity->entity->label);
	buffer_printf(out, ": %s\n", difference_message(own).text);
}

static void put_differences(const struct inventory *inventory, struct buffer *out)
{
	const char *heading = "\nLeft out, since they cannot be read:\n";

	if (inventory->differences.count)
		buffer_text(out, "\n" DIFFERS_MARK " differs from its peers:\n");
	vec_each (host, &inventory->hosts)
		for (size_t i = 0; i < host->difference_count; i++)
			put_difference(inventory, host, i, out);
	vec_each (host, &inventory->hosts) {
		if (!host->sample->problem)
			continue;
		buffer_printf(out, "%s  %s: %s\n", heading, host->sample->host.name,
			      host->sample->problem);
		heading = "";
	}
}

static void write_table(struct inventory *inventory)
{
	static const enum fact_owner order[] = { OF_HOST, OF_PORT, OF_GPU };
	struct buffer *out = &inventory->writer->out;
	bool is_first = true;

	if (inventory->hosts.count && inventory->hosts.items->sample->host.demo)
		buffer_text(out, "DEMO (simulated)\n");
	array_each (of, order) {
		if (!inventory->is_shown[*of])
			continue;
		buffer_text(out, is_first ? "" : "\n");
		put_table(inventory, *of, out);
		is_first = false;
	}
	/* Chosen columns are mostly for a script. */
	if (inventory->is_shown[OF_HOST] && inventory->is_shown[OF_PORT])
		put_differences(inventory, out);
}

/* JSON */

static void put_keys(const struct inventory *inventory, const struct row *row, enum fact_owner of)
{
	struct buffer *out = &inventory->writer->out;
	union line line;

	fill_line(&line, row);
	vec_each (column, &inventory->columns[of])
		json_put_column(out, column, &line);
	if (of == OF_PORT && !inventory->is_chosen[of])
		json_put_neighbor(out, row->entity->entity);
	json_open(out, "differs", '[');
	each_fact (fact, of)
		if (differs(inventory, row, fact))
			json_put_text(out, NULL, fact_table[fact].name);
	json_close(out, ']');
}

static void put_list(const struct inventory *inventory, const struct row *host, enum fact_owner of)
{
	struct buffer *out = &inventory->writer->out;

	json_open(out, kinds[owners[of].kind].plural, '[');
	for (size_t i = 0; i < count_rows(host, of); i++) {
		struct row row = row_at(host, of, i);

		if (of == OF_GPU && !inventory->writer->options.gpus)
			break;
		json_open(out, NULL, '{');
		put_keys(inventory, &row, of);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void write_json(struct inventory *inventory)
{
	struct buffer *out = &inventory->writer->out;

	vec_each (host, &inventory->hosts) {
		json_open_line(out, "inventory", &host->sample->host, host->sample->end_wall_ns);
		json_put_text(out, "problem", host->sample->problem);
		if (!host->sample->problem)
			put_keys(inventory, host, OF_HOST);
		put_list(inventory, host, OF_PORT);
		put_list(inventory, host, OF_GPU);
		buffer_text(out, "}\n");
	}
}

/* CSV, where a row has its host's facts too, and a GPU's has its name in the column device. */

static void put_csv_row(const struct inventory *inventory, const struct row *row,
			enum fact_owner own)
{
	struct buffer *out = &inventory->writer->out, odd = { 0 };
	struct row host = row_at(row, OF_HOST, 0);

	csv_put_first(out, row->sample->host.name);
	for (enum fact_owner of = 0; of < FACT_OWNER_COUNT; of++) {
		const struct row *about = of == own ? row : of == OF_HOST ? &host : NULL;
		union line line;

		if (!inventory->is_shown[of])
			continue;
		if (about)
			fill_line(&line, about);
		vec_each (column, &inventory->columns[of]) {
			bool is_name = own == OF_GPU && !strcmp(column->name, "device");

			csv_put_cell(out, about ? column_get(column, &line)
						: cell_text(is_name ? row->entity->entity->label
								    : NULL));
			if (about && about->difference_count &&
			    differs(inventory, about, column_fact(of, column)))
				buffer_printf(&odd, "%s%s%s", odd.bytes.count ? " " : "",
					      owners[of].csv_prefix, column->name);
		}
	}
	if (inventory->is_shown[OF_HOST] && inventory->is_shown[OF_PORT])
		csv_put_cell(out, cell_text(buffer_string(&odd)));
	buffer_text(out, "\n");
	buffer_free(&odd);
}

static void write_csv(struct inventory *inventory)
{
	struct buffer *out = &inventory->writer->out;

	buffer_text(out, "host");
	for (enum fact_owner of = 0; of < FACT_OWNER_COUNT; of++)
		vec_each (column, &inventory->columns[of])
			if (inventory->is_shown[of])
				csv_put_name(out,
					     inventory->is_chosen[of] ? "" : owners[of].csv_prefix,
					     column->name);
	buffer_text(out, inventory->is_shown[OF_HOST] && inventory->is_shown[OF_PORT] ? ",differs\n"
										      : "\n");
	vec_each (host, &inventory->hosts) {
		bool has_row = host->sample->problem;

		for (enum fact_owner of = 0; of < FACT_OWNER_COUNT; of++) {
			if (!inventory->is_shown[of] || (of == OF_HOST && has_row))
				continue;
			for (size_t i = 0; i < count_rows(host, of); i++) {
				struct row row = row_at(host, of, i);

				put_csv_row(inventory, &row, of);
				has_row = true;
			}
		}
	}
}

static void end_table(struct writer *writer)
{
	write_with(writer, write_table, true);
}

static void end_json(struct writer *writer)
{
	write_with(writer, write_json, false);
}

static void end_csv(struct writer *writer)
{
	write_with(writer, write_csv, false);
}

const struct format *format_inventory_as(const struct format *format)
{
	static const struct format as_table = { "table", true, latest_keep, .end = end_table };
	static const struct format as_json = { "json", true, latest_keep, .end = end_json };
	static const struct format as_csv = { "csv", true, latest_keep, .end = end_csv };

	return format == &format_json ? &as_json : format == &format_csv ? &as_csv : &as_table;
}
