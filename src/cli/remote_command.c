/* What --hosts runs on each host. Every word is quoted for the remote shell. */
#include "cli/session.h"
#include "core/text.h"
#include "remote/ssh.h"

/* The options that mean the same there as here. */
static const enum option_id forwarded[] = { OPTION_SYSFS,     OPTION_DEMO, OPTION_COUNTERS,
					    OPTION_PROCESSES, OPTION_QPS,  OPTION_QP_RATE };

/* With "=", a value that starts with a dash stays a value. */
static void add_option(struct buffer *command, enum option_id id, const char *value)
{
	buffer_printf(command, " --%s", option_specs[id].name);
	if (option_specs[id].argument) {
		buffer_text(command, "=");
		ssh_quote(command, value);
	}
}

static void add_time(struct buffer *command, enum option_id id, int64_t ns)
{
	add_option(command, id, units_trimmed(seconds(ns), 9).text);
}

void session_spell_remote_command(const struct options *options, bool with_processes,
				  struct buffer *command)
{
	const char *path = options_have(options, OPTION_REMOTE_PATH)
				   ? options->given[OPTION_REMOTE_PATH]
				   : "rdmatop";
	const char *in_home = text_after(path, "~/");

	buffer_text(command, in_home ? "~/" : "");
	ssh_quote(command, in_home ? in_home : path);
	buffer_text(command, " --record -");
	add_time(command, OPTION_INTERVAL, options->interval_ns);
	if (options->count)
		add_option(command, OPTION_COUNT, units_integer(options->count).text);
	if (options->duration_ns)
		add_time(command, OPTION_DURATION, options->duration_ns);
	array_each (id, forwarded)
		if (options_have(options, *id))
			add_option(command, *id, options->given[*id]);
	if (with_processes)
		add_option(command, OPTION_PROCESSES, NULL);
	vec_each (item, &options->filter.items)
		add_option(command, item->exclude ? OPTION_EXCLUDE : OPTION_DEVICE, item->text);
}
