#include "cli/remote_command.h"
#include "util/clock.h"

#include <sys/stat.h>

/* The options that mean the same there as here. */
static const enum option_id forwarded[] = { OPTION_SYSFS,    OPTION_NO_ETHTOOL, OPTION_DEMO,
					    OPTION_COUNTERS, OPTION_PROCESSES,	OPTION_QPS,
					    OPTION_QP_RATE };
static const enum option_id novelties[] = { OPTION_BURSTS, OPTION_DIAGNOSE, OPTION_GPUS };

/* With "=", a value that starts with a dash stays a value. */
static int add_option(strings *words, enum option_id id, const char *value)
{
	struct buffer word = { 0 };
	int err;

	buffer_printf(&word, "--%s%s%s", option_specs[id].name, *value ? "=" : "", value);
	err = strings_add(words, buffer_string(&word)) || word.failed ? -ENOMEM : 0;
	buffer_free(&word);
	return err;
}

static int add_time(strings *words, enum option_id id, int64_t ns)
{
	return add_option(words, id, units_trimmed(seconds(ns), 9).text);
}

static int add_given(strings *words, const struct options *options, const enum option_id *ids,
		     size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (options_have(options, ids[i]) &&
		    add_option(words, ids[i], options->given[ids[i]]))
			return -ENOMEM;
	return 0;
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
static int add_own_program(strings *words)
{
	static const char *const guard[] = { "sh", "-c",
					     "test -O \"$0\" || exit 127; exec \"$0\" \"$@\"" };
	char *path = realpath("/proc/self/exe", NULL);
	bool guarded = path && is_in_public_folder(path);
	int err = 0;

	for (size_t i = 0; guarded && !err && i < ARRAY_SIZE(guard); i++)
		err = strings_add(words, guard[i]);
	if (path && !err)
		err = strings_add(words, path);
	free(path);
	return err;
}

static int add_live_arguments(strings *words, const struct options *options)
{
	return add_time(words, OPTION_INTERVAL, options->interval_ns) ||
	       (options->count &&
		add_option(words, OPTION_COUNT, units_integer(options->count).text)) ||
	       (options->duration_ns && add_time(words, OPTION_DURATION, options->duration_ns)) ||
	       ((options->column_wants & WANT_COUNTERS) &&
		add_option(words, OPTION_COUNTERS, "")) ||
	       ((options->column_wants & WANT_BURSTS) && !options_have(options, OPTION_BURSTS) &&
		add_option(words, OPTION_BURSTS, "")) ||
	       add_given(words, options, forwarded, ARRAY_SIZE(forwarded));
}

static int add_moment(strings *words, enum option_id id, const struct moment *moment)
{
	return moment->kind && add_option(words, id, moment_spell(moment, clock_wall_ns()).text);
}

static int add_replay_arguments(strings *words, const struct options *options)
{
	vec_each (path, &options->replays)
		if (add_option(words, OPTION_REPLAY, *path))
			return -ENOMEM;
	return add_moment(words, OPTION_FROM, &options->from) ||
	       add_moment(words, OPTION_TO, &options->to) ||
	       (options_have(options, OPTION_INTERVAL) &&
		add_time(words, OPTION_INTERVAL, options->interval_ns));
}

static int add_arguments(strings *words, const struct options *options)
{
	if (strings_add(words, "--record") || strings_add(words, "-") ||
	    (options->replays.count ? add_replay_arguments : add_live_arguments)(words, options))
		return -ENOMEM;
	vec_each (item, &options->filter.items)
		if (add_option(words, item->exclude ? OPTION_EXCLUDE : OPTION_DEVICE, item->text))
			return -ENOMEM;
	return 0;
}

int remote_command_spell(struct remote_command *command, const struct options *options)
{
	const char *path = options->given[OPTION_REMOTE_PATH];

	if (strings_add(&command->program, path ? path : "rdmatop") ||
	    (!path && add_own_program(&command->other_program)) ||
	    add_arguments(&command->arguments, options) ||
	    (!options->replays.count &&
	     add_given(&command->novelties, options, novelties, ARRAY_SIZE(novelties))))
		return -ENOMEM;
	if (!(options_wants(options) & WANT_PROCESSES) && !options_have(options, OPTION_SYSFS))
		return add_option(&command->processes, OPTION_PROCESSES, "");
	return 0;
}

void remote_command_free(struct remote_command *command)
{
	strings_free(&command->program);
	strings_free(&command->other_program);
	strings_free(&command->arguments);
	strings_free(&command->novelties);
	strings_free(&command->processes);
}
