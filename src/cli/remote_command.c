/* What --hosts runs on each host: the options that do there what the user asks for here. */
#include "cli/options.h"
#include "util/clock.h"

#include <sys/stat.h>

/* The options that mean the same on a live host as here. */
static const enum option_id forwarded[] = {
	OPTION_SYSFS,	  OPTION_NO_ETHTOOL, OPTION_DEMO,     OPTION_COUNTERS,
	OPTION_PROCESSES, OPTION_QPS,	     OPTION_QP_RATE,  OPTION_BURSTS,
	OPTION_DIAGNOSE,  OPTION_GPUS,	     OPTION_TOPOLOGY, OPTION_NODE_NAME_MAP
};

/* With "=", a value that starts with a dash stays a value. */
static void add_option(strings *words, enum option_id id, const char *value)
{
	struct buffer word = { 0 };

	buffer_printf(&word, "--%s%s%s", option_specs[id].name, *value ? "=" : "", value);
	strings_add(words, buffer_string(&word));
	buffer_free(&word);
}

static void add_time(strings *words, enum option_id id, int64_t ns)
{
	if (ns)
		add_option(words, id, units_trimmed(seconds(ns), 9).text);
}

static void add_moment(strings *words, enum option_id id, const struct moment *moment)
{
	if (moment->kind)
		add_option(words, id, moment_spell(moment, clock_wall_ns()).text);
}

/* True under a folder such as /tmp, where on another host anyone could have put a program. */
static bool is_in_public_folder(char *path)
{
	bool found = false;

	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		struct stat folder;

		*slash = '\0';
		found |= !stat(path, &folder) && (folder.st_mode & S_IWOTH);
		*slash = '/';
	}
	return found;
}

/* Most clusters share the folder that the viewer runs from. */
static void add_own_program(strings *words)
{
	static const char *const guard[] = { "sh", "-c",
					     "test -O \"$0\" || exit 127; exec \"$0\" \"$@\"" };
	char *path = realpath("/proc/self/exe", NULL);

	if (path && is_in_public_folder(path))
		array_each (word, guard)
			strings_add(words, *word);
	if (path)
		strings_add(words, path);
	free(path);
}

static void add_live_arguments(strings *words, const struct options *options)
{
	const struct plan *plan = &options->plan;

	if (plan->count)
		add_option(words, OPTION_COUNT, units_integer(plan->count).text);
	add_time(words, OPTION_DURATION, plan->duration_ns);
	array_each (id, forwarded)
		if (options_have(options, *id))
			add_option(words, *id, options->given[*id]);
	/* The plan is applied here, so the hosts need no copy of it. */
	if (given_among(options, BIT(NEIGHBORS) | BIT(CABLING)))
		add_option(words, OPTION_NEIGHBORS, "");
	/* A column may need these too. */
	if ((plan->wants & WANT_COUNTERS) && plan->product != PRODUCT_SUMMARY &&
	    !options_have(options, OPTION_COUNTERS))
		add_option(words, OPTION_COUNTERS, "");
	if ((plan->wants & WANT_BURSTS) && !plan->judges_jobs)
		add_option(words, OPTION_BURSTS, "");
}

void options_spell_remote_command(struct options *options)
{
	struct plan *plan = &options->plan;
	const char *path = options->given[OPTION_REMOTE_PATH];
	strings *words = &plan->remote_command.arguments;

	if (plan->input != INPUT_HOSTS && plan->input != INPUT_FETCH)
		return;
	strings_add(&plan->remote_command.program, path ? path : "rdmatop");
	if (!path)
		add_own_program(&plan->remote_command.other_program);
	strings_add(words, "--record");
	strings_add(words, "-");
	add_time(words, OPTION_INTERVAL, plan->interval_ns);
	add_option(words, OPTION_FOR_VIEWER, "");
	vec_each (replay, &plan->replays)
		add_option(words, OPTION_REPLAY, *replay);
	add_moment(words, OPTION_FROM, &plan->from);
	add_moment(words, OPTION_TO, &plan->to);
	if (plan->input == INPUT_HOSTS)
		add_live_arguments(words, options);
	vec_each (item, &plan->filter.items)
		add_option(words, item->exclude ? OPTION_EXCLUDE : OPTION_DEVICE, item->text);
}
