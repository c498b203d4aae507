/* What the options mean together. */
#include "cli/options.h"
#include "source/demo/cluster_story.h"
#include "util/text.h"

#define CHECK_WATCH_NS (10 * NS_PER_S)
#define DIAGNOSE_WATCH_NS (60 * NS_PER_S)
#define COMMAND_INTERVAL_NS (100 * NS_PER_MS)

#define BIT(name) (UINT64_C(1) << OPTION_##name)
#define LIMITS (BIT(ONCE) | BIT(COUNT) | BIT(DURATION))

static const struct {
	enum option_id option;
	uint64_t excludes, needs; /* sets of options; one of needs is enough */
} relations[] = {
	{ OPTION_SYSFS, .excludes = BIT(DEMO) | BIT(PROCESSES) | BIT(QPS) },
	{ OPTION_ONCE, .excludes = BIT(COUNT) | BIT(DURATION) },
	{ OPTION_REPLAY,
	  .excludes = BIT(DEMO) | BIT(SYSFS) | BIT(LISTEN) | BIT(QP_RATE) | BIT(NO_ETHTOOL) },
	{ OPTION_FROM, .needs = BIT(REPLAY) },
	{ OPTION_TO, .needs = BIT(REPLAY) },
	{ OPTION_KEEP, .needs = BIT(RECORD) },
	{ OPTION_COMMAND_REPORT,
	  .excludes = LIMITS | BIT(EVENTS) | BIT(DIAGNOSE) | BIT(PROCESSES) | BIT(QPS),
	  .needs = BIT(REPLAY) },
	{ OPTION_LISTEN, .excludes = BIT(ONCE) | BIT(CHECK) },
	{ OPTION_QUIET, .needs = BIT(CHECK) },
	{ OPTION_JOB, .excludes = BIT(HOSTS) },
	{ OPTION_SSH, .excludes = BIT(EXEC), .needs = BIT(HOSTS) | BIT(JOB) },
	{ OPTION_EXEC, .needs = BIT(HOSTS) | BIT(JOB) },
	{ OPTION_REMOTE_PATH, .needs = BIT(HOSTS) | BIT(JOB) },
	{ OPTION_DIAGNOSE, .excludes = BIT(LISTEN) | BIT(EVENTS) },
	{ OPTION_AGAINST, .needs = BIT(DIAGNOSE) },
	{ OPTION_TOPOLOGY,
	  .excludes = ~(BIT(TOPOLOGY) | BIT(GPUS) | BIT(SYSFS) | BIT(DEMO) | BIT(FORMAT) |
			BIT(JSON) | BIT(OUTPUT) | BIT(NO_ETHTOOL) | BIT(ASCII) | BIT(COLOR)) },
};

static const uint64_t command_excludes =
	LIMITS | BIT(REPLAY) | BIT(HOSTS) | BIT(JOB) | BIT(LISTEN) | BIT(EVENTS) | BIT(TOPOLOGY);

static uint64_t given_among(const struct options *options, uint64_t set)
{
	uint64_t given = 0;

	for (enum option_id id = 0; id < OPTION_TOTAL; id++)
		given |= (uint64_t)options_have(options, id) << id;
	return given & set;
}

static const char *first_name(uint64_t set)
{
	return option_specs[__builtin_ctzll(set)].name;
}

static int check_relations(const struct options *options, struct error *error)
{
	array_each (relation, relations) {
		const char *name = option_specs[relation->option].name;
		uint64_t clashes = given_among(options, relation->excludes);

		if (options_have(options, relation->option) && clashes)
			return error_set(error, -EINVAL, "--%s and --%s do not go together", name,
					 first_name(clashes));
		if (options_have(options, relation->option) && relation->needs &&
		    !given_among(options, relation->needs))
			return error_set(error, -EINVAL, "--%s means nothing without --%s", name,
					 first_name(relation->needs));
	}
	if (options->command && given_among(options, command_excludes))
		return error_set(error, -EINVAL, "--%s does not go with a command",
				 first_name(given_among(options, command_excludes)));
	if (options_have_story(options) &&
	    (options->command || given_among(options, BIT(HOSTS) | BIT(JOB))))
		return error_set(
			error, -EINVAL,
			"--demo=%s has hosts of its own, so it takes no --hosts, --job or command",
			options->given[OPTION_DEMO]);
	if (options_have(options, OPTION_KEEP) && !options_record_to_folder(options))
		return error_set(error, -EINVAL,
				 "--keep needs a folder: end the path of --record with a slash");
	if (strings_contain(&options->replays, "-") && given_among(options, BIT(HOSTS) | BIT(JOB)))
		return error_set(error, -EINVAL,
				 "the hosts cannot replay stdin: give the path that each has");
	if (!options->command && options_have(options, OPTION_ONE_PER_NODE))
		return error_set(error, -EINVAL, "--one-per-node means nothing without a command");
	return 0;
}

static int check_outputs(const struct options *options, struct error *error)
{
	const struct format *format = options->format;
	const char *output = options->given[OPTION_OUTPUT];
	uint64_t unshown = 0, reports = given_among(options, BIT(DIAGNOSE) | BIT(COMMAND_REPORT) |
								     BIT(TOPOLOGY));

	if (options_have(options, OPTION_EVENTS) && format && !format->events)
		return error_set(error, -EINVAL, "with --events, -f takes table, json or csv");
	if (given_among(options, BIT(COLUMNS) | BIT(SORT)) && !options_show_table(options))
		return error_set(error, -EINVAL,
				 "--%s is only for the screen and the table of samples",
				 first_name(given_among(options, BIT(COLUMNS) | BIT(SORT))));
	if (options_have(options, OPTION_READABLE) && format != &format_perfetto)
		return error_set(error, -EINVAL, "--readable means nothing without -f perfetto");
	if (reports && format && format != &format_table && format != &format_json)
		return error_set(error, -EINVAL, "with --%s, -f takes table or json",
				 first_name(reports));
	if (format == &format_csv || format == &format_perfetto ||
	    options_have(options, OPTION_EVENTS))
		unshown = BIT(COUNTERS);
	if (unshown || format == &format_prometheus || options->command ||
	    (!format && options_have(options, OPTION_LISTEN)))
		unshown |= BIT(PROCESSES) | BIT(QPS);
	if (options_have(options, OPTION_DIAGNOSE))
		unshown = BIT(COUNTERS) | BIT(QPS);
	if (given_among(options, unshown) && !options_have(options, OPTION_RECORD))
		return error_set(error, -EINVAL,
				 "this output has no place for --%s: use --json or --record",
				 first_name(given_among(options, unshown)));
	if (options->command && (format == &format_csv || format == &format_prometheus ||
				 (format == &format_perfetto && !output)))
		return error_set(error, -EINVAL,
				 "with a command, -f takes table, json, or perfetto with -o");
	if (text_same(options->given[OPTION_RECORD], "-") &&
	    (options->command || text_same(output, "-") ||
	     ((format || given_among(options, BIT(EVENTS) | BIT(COMMAND_REPORT))) && !output)))
		return error_set(error, -EINVAL,
				 "--record - takes stdout, which is in use: record to a file");
	return 0;
}

int options_check(struct options *options, struct error *error)
{
	bool one_snapshot = options->format && options->format->snapshot &&
			    !options_have(options, OPTION_OUTPUT);
	int err = check_relations(options, error);

	if (options_have(options, OPTION_ONCE) ||
	    (one_snapshot && !given_among(options, LIMITS | BIT(CHECK) | BIT(REPLAY))))
		options->count = 1;
	if (options_want_last_only(options))
		options->duration_ns = CHECK_WATCH_NS;
	if (options_have(options, OPTION_DIAGNOSE) && !options->command &&
	    !given_among(options, LIMITS) &&
	    (options->check || !options_have(options, OPTION_REPLAY)))
		options->duration_ns = DIAGNOSE_WATCH_NS;
	if (options->command && !options_have(options, OPTION_INTERVAL))
		options->interval_ns = COMMAND_INTERVAL_NS;
	if (!err && !options->route.words.count && strings_add(&options->route.words, "ssh"))
		err = error_system(error, -ENOMEM, "cannot start");
	if (!err && options_have_story(options))
		err = hostlist_add(&options->hosts, &options->host_notes, DEMO_HOST_NAMES, error);
	if (!err && options_have(options, OPTION_ONE_PER_NODE) && options->launch.rank > 0 &&
	    options->launch.local_rank < 0)
		err = options_warn(options, error,
				   "the launcher gives no local rank, so this one measures too: "
				   "set LOCAL_RANK for --one-per-node");
	return err ? err : check_outputs(options, error);
}

bool options_have_story(const struct options *options)
{
	return options_have(options, OPTION_DEMO) && *options->given[OPTION_DEMO];
}

bool options_have_period(const struct options *options)
{
	return options->from.kind || options->to.kind;
}

bool options_record_to_folder(const struct options *options)
{
	return options->record && *options->record && strchr(options->record, '\0')[-1] == '/';
}

bool options_are_bounded(const struct options *options)
{
	return options->count || options->duration_ns;
}

bool options_want_last_only(const struct options *options)
{
	return options->check && !options->command && !given_among(options, LIMITS | BIT(DIAGNOSE));
}

bool options_want_diagnosis(const struct options *options)
{
	return options_have(options, OPTION_DIAGNOSE) &&
	       (!text_same(options->given[OPTION_RECORD], "-") ||
		given_among(options, BIT(OUTPUT) | BIT(CHECK)));
}

bool options_want_text(const struct options *options)
{
	if (options_have(options, OPTION_DIAGNOSE) && !options_have(options, OPTION_QUIET) &&
	    !text_same(options->given[OPTION_RECORD], "-"))
		return true;
	return options->format ||
	       given_among(options, BIT(OUTPUT) | BIT(EVENTS) | BIT(COMMAND_REPORT)) ||
	       !given_among(options, BIT(RECORD) | BIT(LISTEN) | BIT(QUIET));
}

bool options_show_table(const struct options *options)
{
	return options_want_text(options) && !options->command &&
	       (!options->format || options->format == &format_table) &&
	       !given_among(options,
			    BIT(EVENTS) | BIT(DIAGNOSE) | BIT(COMMAND_REPORT) | BIT(TOPOLOGY));
}

bool options_allow_screen(const struct options *options)
{
	return !options->format && !options->command &&
	       !given_among(options, LIMITS | BIT(OUTPUT) | BIT(CHECK) | BIT(RECORD) | BIT(LISTEN) |
					     BIT(EVENTS) | BIT(DIAGNOSE) | BIT(COMMAND_REPORT));
}

bool options_judge_jobs(const struct options *options)
{
	return given_among(options, BIT(BURSTS) | BIT(DIAGNOSE));
}

unsigned int options_wants(const struct options *options)
{
	bool processes =
		options_have(options, OPTION_PROCESSES) || options_have(options, OPTION_QPS);

	return options->column_wants |
	       (options_have(options, OPTION_COUNTERS) ? WANT_COUNTERS | WANT_ALL_COUNTERS : 0) |
	       (processes ? WANT_PROCESSES : 0) | (options_judge_jobs(options) ? WANT_BURSTS : 0) |
	       (given_among(options, BIT(GPUS) | BIT(DIAGNOSE)) ? WANT_GPUS : 0) |
	       (options_have(options, OPTION_DIAGNOSE) ? WANT_PROCESSES_IF_SAFE : 0);
}

bool options_want_color(const struct options *options, bool on_terminal)
{
	const char *no_color = getenv("NO_COLOR");

	if (options->color != COLOR_AUTO)
		return options->color == COLOR_ALWAYS;
	return on_terminal && !(no_color && *no_color);
}
