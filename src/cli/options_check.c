/* What the options mean together. */
#include "cli/options.h"

#define CHECK_WATCH_NS (10 * NS_PER_S)

static const struct {
	enum option_id one, other;
} conflicts[] = {
	{ OPTION_DEMO, OPTION_SYSFS },	  { OPTION_SYSFS, OPTION_PROCESSES },
	{ OPTION_SYSFS, OPTION_QPS },	  { OPTION_ONCE, OPTION_COUNT },
	{ OPTION_ONCE, OPTION_DURATION },
};

static bool have_limit(const struct options *options)
{
	return options_have(options, OPTION_ONCE) || options_have(options, OPTION_COUNT) ||
	       options_have(options, OPTION_DURATION);
}

static int check_format(const struct options *options, struct error *error)
{
	if (options->format == &format_csv && options_wants(options))
		return error_set(error, -EINVAL,
				 "CSV has fixed columns: use --json for counters and processes");
	return 0;
}

int options_check(struct options *options, struct error *error)
{
	array_each (conflict, conflicts)
		if (options_have(options, conflict->one) && options_have(options, conflict->other))
			return error_set(error, -EINVAL, "--%s and --%s do not go together",
					 option_specs[conflict->one].name,
					 option_specs[conflict->other].name);
	if (options_have(options, OPTION_ONCE))
		options->count = 1;
	if (options_want_last_only(options))
		options->duration_ns = CHECK_WATCH_NS;
	return check_format(options, error);
}

bool options_are_bounded(const struct options *options)
{
	return options->count || options->duration_ns;
}

bool options_want_last_only(const struct options *options)
{
	return options->check && !have_limit(options);
}

bool options_want_text(const struct options *options)
{
	return options->format || options_have(options, OPTION_OUTPUT) || options->check ||
	       have_limit(options);
}

unsigned int options_wants(const struct options *options)
{
	bool processes =
		options_have(options, OPTION_PROCESSES) || options_have(options, OPTION_QPS);

	return (options_have(options, OPTION_COUNTERS) ? WANT_COUNTERS | WANT_ALL_COUNTERS : 0) |
	       (processes ? WANT_PROCESSES : 0);
}

bool options_want_color(const struct options *options, bool on_terminal)
{
	const char *no_color = getenv("NO_COLOR");

	if (options->color != COLOR_AUTO)
		return options->color == COLOR_ALWAYS;
	return on_terminal && !(no_color && *no_color);
}
