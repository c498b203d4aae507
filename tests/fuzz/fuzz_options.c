/*
 * Text taken as a command line with a word on each line, as a host file, as --ssh's value,
 * as a time and as a segment's name.
 */
#include "cli/options.h"
#include "fuzz.h"
#include "remote/hostlist.h"
#include "remote/ssh.h"

#include <ctype.h>

#define MOST_WORDS 32

static void require_safe_hosts(const strings *hosts)
{
	require(hosts->count <= HOSTLIST_MOST_HOSTS);
	vec_each (host, hosts)
		require(**host && **host != '-' && !strpbrk(*host, " \t\n'\"`$;&|<>()\\"));
}

static void require_sound_period(const struct plan *plan)
{
	static const struct period spans[] = { { 1800000000 * NS_PER_S, 1800003600 * NS_PER_S },
					       { 1800000000 * NS_PER_S, 1830000000 * NS_PER_S } };
	struct error error = { "" };
	struct period found;
	struct moment again;

	array_each (span, spans)
		require(period_find(&found, &plan->from, &plan->to, *span, &error)
				? *error.text != 0
				: found.from_ns <= found.to_ns && found.from_ns <= span->to_ns &&
					  found.to_ns >= span->from_ns);
	require(!plan->from.kind ||
		!moment_parse(&again, moment_spell(&plan->from, spans->to_ns).text, &error));
}

static void parse_time(const char *text)
{
	struct plan plan = { .count = 0 };
	struct error error = { "" };

	if (moment_parse(&plan.from, text, &error))
		return;
	require_sound_period(&plan);
	plan.to = plan.from;
	require_sound_period(&plan);
}

static void parse_command_line(char *text)
{
	char *argv[MOST_WORDS + 1] = { "rdmatop" };
	struct error error = { "" };
	struct options options;
	int argc = 1;

	/* Only --hosts @FILE would open a file, so an @ is kept only inside a word. */
	for (char *at = text; (at = strchr(at, '@')); at++)
		if (at == text || !isalnum((unsigned char)at[-1]))
			*at = '_';
	while (text && argc < MOST_WORDS)
		argv[argc++] = strsep(&text, "\n");
	if (options_parse(&options, argc, argv, &error) ||
	    options_resolve(&options, false, &error)) {
		require(*error.text);
	} else {
		require((options.plan.interval_ns > 0 || plan_replays(&options.plan)) &&
			options.plan.duration_ns >= 0);
		require_sound_period(&options.plan);
	}
	require_safe_hosts(&options.plan.hosts);
	filter_admits(&options.plan.filter, "mlx5_0", 1, NULL);
	options_free(&options);
}

static void parse_host_file(char *text, size_t length)
{
	struct error error = { "" };
	struct host_notes notes = { 0 };
	strings hosts = { 0 };

	require(hostlist_add_file_text(&hosts, &notes, text, length, &error) ? *error.text != 0
									     : hosts.count > 0);
	require_safe_hosts(&hosts);
	strings_free(&hosts);
	host_notes_free(&notes);
}

static void parse_ssh_command(const char *text)
{
	struct error error = { "" };
	strings words = { 0 };

	require(ssh_split(text, &words, &error) ? *error.text != 0 : words.count > 0);
	strings_free(&words);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *command_line = fuzz_text(data, size), *file = fuzz_text(data, size);
	struct segment segment;

	require(!segment_parse(file, &segment) || !strcmp(segment_name(segment).text, file));
	parse_time(file);
	parse_ssh_command(command_line);
	parse_command_line(command_line);
	parse_host_file(file, size);
	free(command_line);
	free(file);
	return 0;
}
