/* Which tables --columns and --sort are for, and where the saved settings apply. */
#include "cli/options.h"
#include "tui/app.h"
#include "util/text.h"

#define TABLES_WITH_OPTIONS (TABLE_PEERS + 1)

static const char *const adding_options[TABLES_WITH_OPTIONS] = {
	[TABLE_PROCESSES] = "--processes",
	[TABLE_PEERS] = "--processes",
	[TABLE_GPUS] = "--gpus",
	[TABLE_HOSTS] = "--hosts and --once",
};

static bool is_printed(const struct options *options, enum table_id table)
{
	const bool printed[TABLES_WITH_OPTIONS] = {
		[TABLE_PORTS] = true,
		[TABLE_PEERS] = options->plan.format_options.processes,
		[TABLE_PROCESSES] = options->plan.format_options.processes &&
				    options->plan.format != &format_csv,
		[TABLE_GPUS] = options->plan.format_options.gpus,
		[TABLE_HOSTS] = (plan_shows_table(&options->plan) &&
				 (options->plan.format_options.many_hosts ||
				  options->plan.replays.count)) ||
				options_have(options, OPTION_INVENTORY),
	};

	return printed[table];
}

static bool has(enum table_id table, const char *name, bool on_screen)
{
	struct column column;

	return on_screen ? tui_has_column(table, name) : column_find(table, name, &column);
}

/* How many of the first names the table has. */
static size_t count_known(enum table_id table, const strings *names, bool on_screen)
{
	size_t count = 0;

	while (count < names->count && has(table, names->items[count], on_screen))
		count++;
	return count;
}

static int refuse(const struct options *options, const char *option, enum table_id table,
		  const char *name, bool on_screen, struct error *error)
{
	struct buffer names = { 0 };

	if (tui_has_column(table, name))
		return error_set(error, -EINVAL, "--%s: %s is only %s", option, name,
				 on_screen ? "a picture" : "on the screen");
	for (enum table_id other = 0; other < TABLES_WITH_OPTIONS; other++)
		if (has(other, name, on_screen))
			return error_set(error, -EINVAL, "--%s: %s is a column of the %s%s%s",
					 option, name, tables[other].name,
					 on_screen || is_printed(options, other)
						 ? ", and the others are of the "
						 : ": add ",
					 on_screen || is_printed(options, other)
						 ? tables[table].name
						 : adding_options[other]);
	array_each (list, tables[table].columns)
		for (size_t i = 0; *list && i < (*list)->count; i++)
			if ((*list)->items[i].get)
				buffer_printf(&names, " %s", (*list)->items[i].name);
	error_set(error, 0, "--%s: there is no column '%.60s'; the %s have:%s%s", option, name,
		  tables[table].name, buffer_string(&names),
		  table == TABLE_PORTS ? " counter:NAME counter:NAME:total" : "");
	buffer_free(&names);
	return -EINVAL;
}

/* They go to the first table that has them all. One that an option adds comes before the ports. */
static int apply_columns(struct options *options, bool on_screen, struct error *error)
{
	strings *names = &options->choice.columns, before;
	enum table_id best = TABLE_PORTS;
	size_t most = 0;

	for (enum table_id table = 0; table < TABLES_WITH_OPTIONS; table++) {
		size_t count = count_known(table, names, on_screen);
		bool leads = table < TABLE_HOSTS && is_printed(options, table);

		if ((on_screen || is_printed(options, table)) &&
		    (count > most || (count == most && leads))) {
			best = table;
			most = count;
		}
	}
	if (most < names->count)
		return refuse(options, "columns", best, names->items[most], on_screen, error);
	if (!on_screen && best == TABLE_PROCESSES && strings_contain(names, "gpus") &&
	    !options_have(options, OPTION_GPUS))
		return error_set(error, -EINVAL,
				 "--columns: for the gpus of processes, add --gpus");
	before = options->preferences.settings.choices[best].columns;
	/* Or a change to this list would replace the user's own. */
	if (before.count)
		options->preferences.file.unsaved |= UINT64_C(1) << settings_columns_key(best);
	options->preferences.settings.choices[best].columns = *names;
	options->preferences.settings.choices[best].adds = options->choice.adds;
	*names = before;
	return 0;
}

static int apply_sort(struct options *options, bool on_screen, struct error *error)
{
	const char *name = options->choice.sort;
	bool is_applied = false;

	for (enum table_id table = 0; table < TABLES_WITH_OPTIONS; table++) {
		struct choice *choice = &options->preferences.settings.choices[table];

		if (on_screen ? !tui_sorts_by(table, name)
			      : !is_printed(options, table) || !has(table, name, false))
			continue;
		text_copy(choice->sort, sizeof(choice->sort), name);
		choice->downward = options->choice.downward;
		is_applied = true;
	}
	return is_applied ? 0 : refuse(options, "sort", TABLE_PORTS, name, on_screen, error);
}

int options_choose(struct options *options, bool uses_settings, struct error *error)
{
	bool on_screen = options->plan.product == PRODUCT_SCREEN;
	int err = 0;

	if (uses_settings)
		settings_file_load(&options->preferences.file, &options->preferences.settings,
				   tui_has_column, &options->preferences.warnings);
	vec_each (warning, &options->preferences.warnings)
		options_warn(options, "%s", *warning);
	if (options_have(options, OPTION_COLUMNS))
		err = apply_columns(options, on_screen, error);
	if (!err && options_have(options, OPTION_SORT))
		err = apply_sort(options, on_screen, error);
	settings_file_accept(&options->preferences.file, &options->preferences.settings);
	if (!on_screen)
		options->plan.wants |= choice_wants(
			&options->preferences.settings.choices[TABLE_PORTS], TABLE_PORTS);

	return err;
}
