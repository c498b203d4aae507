/* The combinations of options that are refused. */
#include "cli/options.h"

#include "prometheus/server.h"
#include "util/text.h"

#define HOSTS_OPTIONS (BIT(HOSTS) | BIT(JOB) | BIT(SSH) | BIT(EXEC) | BIT(REMOTE_PATH))

/* Every host that swept the fabric would add to its load; and a switch has no processes or GPUs. */
#define NOT_WITH_FABRIC                                                                            \
	(BIT(PROMETHEUS) | BIT(HOSTS) | BIT(JOB) | BIT(REPLAY) | BIT(SYSFS) | BIT(PROCESSES) |     \
	 BIT(QPS) | BIT(GPUS) | BIT(EXPECT_GPUS) | BIT(BURSTS) | BIT(DIAGNOSE) | BIT(TOPOLOGY))

static const struct {
	enum option_id option;
	uint64_t excludes, needs; /* sets of options; one of needs is enough */
} relations[] = {
	{ OPTION_SYSFS, .excludes = BIT(DEMO) | BIT(PROCESSES) | BIT(QPS) },
	{ OPTION_FABRIC, .excludes = NOT_WITH_FABRIC | BIT(DEMO) },
	{ OPTION_NEIGHBORS, .excludes = BIT(REPLAY) | BIT(PROMETHEUS) },
	{ OPTION_NODE_NAME_MAP, .needs = BIT(FABRIC) | BIT(NEIGHBORS) | BIT(CABLING) },
	{ OPTION_ONCE, .excludes = BIT(COUNT) | BIT(DURATION) },
	{ OPTION_REPLAY,
	  .excludes = BIT(DEMO) | BIT(SYSFS) | BIT(LISTEN) | BIT(QP_RATE) | BIT(NO_ETHTOOL) },
	{ OPTION_ONLY_HOSTS, .excludes = BIT(HOSTS) | BIT(JOB), .needs = BIT(REPLAY) },
	{ OPTION_SUMMARY,
	  .excludes = BIT(EVENTS) | BIT(DIAGNOSE) | BIT(COMMAND_REPORT) | BIT(LISTEN) },
	{ OPTION_PROMETHEUS, .excludes = BIT(DEMO) | BIT(SYSFS) | BIT(REPLAY) | BIT(SSH) |
					 BIT(EXEC) | BIT(REMOTE_PATH) | BIT(NO_ETHTOOL) |
					 BIT(QP_RATE) | BIT(PROCESSES) | BIT(QPS) | BIT(BURSTS) |
					 BIT(FOR_VIEWER) },
	{ OPTION_MATCH, .needs = BIT(PROMETHEUS) },
	{ OPTION_CURL_CONFIG, .needs = BIT(PROMETHEUS) },
	{ OPTION_FROM, .excludes = BIT(LISTEN), .needs = BIT(REPLAY) | BIT(PROMETHEUS) },
	{ OPTION_TO, .excludes = BIT(LISTEN), .needs = BIT(REPLAY) | BIT(PROMETHEUS) },
	{ OPTION_KEEP, .needs = BIT(RECORD) },
	{ OPTION_FOR_VIEWER, .needs = BIT(RECORD) },
	{ OPTION_COMMAND_REPORT, .excludes = LIMITS | BIT(EVENTS) | BIT(DIAGNOSE) | BIT(QPS),
	  .needs = BIT(REPLAY) },
	{ OPTION_LISTEN, .excludes = BIT(ONCE) | BIT(CHECK) },
	{ OPTION_QUIET, .needs = BIT(CHECK) },
	{ OPTION_JOB, .excludes = BIT(HOSTS) },
	{ OPTION_SSH, .excludes = BIT(EXEC), .needs = BIT(HOSTS) | BIT(JOB) },
	{ OPTION_EXEC, .needs = BIT(HOSTS) | BIT(JOB) },
	{ OPTION_REMOTE_PATH, .needs = BIT(HOSTS) | BIT(JOB) },
	{ OPTION_DIAGNOSE, .excludes = BIT(LISTEN) | BIT(EVENTS) },
	{ OPTION_AGAINST, .needs = BIT(DIAGNOSE) },
	{ OPTION_INVENTORY, .excludes = BIT(LISTEN) | BIT(EVENTS) | BIT(DIAGNOSE) |
					BIT(COMMAND_REPORT) | BIT(PROCESSES) | BIT(QPS) |
					BIT(COUNTERS) | BIT(SORT) | BIT(QUIET) | BIT(SUMMARY) |
					BIT(SINCE) },
	{ OPTION_TOPOLOGY, .excludes = ~(BIT(TOPOLOGY) | BIT(GPUS) | BIT(SYSFS) | BIT(DEMO) |
					 BIT(FORMAT) | BIT(JSON) | BIT(OUTPUT) | BIT(NO_ETHTOOL) |
					 BIT(ASCII) | BIT(COLOR) | HOSTS_OPTIONS | BIT(FOR_VIEWER) |
					 BIT(RECORD) | BIT(INTERVAL) | BIT(COUNT)) },
};

static const uint64_t command_excludes = LIMITS | BIT(REPLAY) | BIT(PROMETHEUS) | BIT(HOSTS) |
					 BIT(JOB) | BIT(LISTEN) | BIT(EVENTS) | BIT(TOPOLOGY) |
					 BIT(INVENTORY);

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
	if (options->plan.command && given_among(options, command_excludes))
		return error_set(error, -EINVAL, "--%s does not go with a command",
				 first_name(given_among(options, command_excludes)));
	if (options->plan.story &&
	    (options->plan.command || given_among(options, BIT(HOSTS) | BIT(JOB))))
		return error_set(
			error, -EINVAL,
			"--demo=%s has hosts of its own, so it takes no --hosts, --job or command",
			options->given[OPTION_DEMO]);
	if (plan_watches_fabric(&options->plan) && options->plan.command)
		return error_set(
			error, -EINVAL,
			"a fabric is not watched around a command: use --record beside the job");
	if (text_same(options->given[OPTION_DEMO], "fabric") &&
	    given_among(options, NOT_WITH_FABRIC))
		return error_set(error, -EINVAL, "--demo=fabric and --%s do not go together",
				 first_name(given_among(options, NOT_WITH_FABRIC)));
	if (options_have(options, OPTION_KEEP) && !options->plan.records_to_folder)
		return error_set(error, -EINVAL,
				 "--keep needs a folder: end the path of --record with a slash");
	if (strings_contain(&options->plan.replays, "-") &&
	    given_among(options, BIT(HOSTS) | BIT(JOB)))
		return error_set(error, -EINVAL,
				 "the hosts cannot replay stdin: give the path that each has");
	if (route_names_job(&options->plan.route) && !options_have(options, OPTION_JOB))
		return error_set(error, -EINVAL,
				 "--exec has {job}, which means nothing without --job");
	if (!options->plan.command && options_have(options, OPTION_ONE_PER_NODE))
		return error_set(error, -EINVAL, "--one-per-node means nothing without a command");
	return options->plan.prometheus ? prom_check_url(options->plan.prometheus, error) : 0;
}

static int check_outputs(const struct options *options, struct error *error)
{
	const struct format *format =
		given_among(options, BIT(FORMAT) | BIT(JSON)) ? options->plan.format : NULL;
	const char *output = options->given[OPTION_OUTPUT];
	uint64_t unshown = 0, reports = given_among(options, BIT(DIAGNOSE) | BIT(COMMAND_REPORT) |
								     BIT(SUMMARY) | BIT(TOPOLOGY));

	if (options_have(options, OPTION_EVENTS) && format && !format->events)
		return error_set(error, -EINVAL, "with --events, -f takes table, json or csv");
	if (options_have(options, OPTION_INVENTORY) && format && !format->events)
		return error_set(error, -EINVAL, "with --inventory, -f takes table, json or csv");
	if (options_have(options, OPTION_SORT) && !plan_shows_table(&options->plan))
		return error_set(error, -EINVAL,
				 "--sort is only for the screen and the table of samples");
	if (options_have(options, OPTION_COLUMNS) && !plan_shows_table(&options->plan) &&
	    (options->plan.product != PRODUCT_SAMPLES ||
	     (format != &format_csv && format != &format_json)))
		return error_set(error, -EINVAL,
				 "--columns is only for the screen, and for samples or the "
				 "inventory as a table, CSV or JSON");
	if (options_have(options, OPTION_READABLE) && format != &format_perfetto)
		return error_set(error, -EINVAL, "--readable means nothing without -f perfetto");
	if (reports && format && format != &format_table && format != &format_json)
		return error_set(error, -EINVAL, "with --%s, -f takes table or json",
				 first_name(reports));
	if (format == &format_csv || format == &format_perfetto ||
	    options_have(options, OPTION_EVENTS))
		unshown = BIT(COUNTERS);
	if (unshown)
		unshown |= BIT(PROCESSES) | BIT(QPS);
	if (options->plan.command || options_have(options, OPTION_SUMMARY))
		unshown |= BIT(QPS);
	if (format == &format_csv && strings_contain(&options->choice.columns, "address"))
		unshown &= ~BIT(PROCESSES);
	if (format == &format_prometheus || (!format && options_have(options, OPTION_LISTEN)))
		unshown |= BIT(QPS);
	if (options_have(options, OPTION_DIAGNOSE))
		unshown = BIT(COUNTERS) | BIT(QPS);
	if (given_among(options, unshown) && !options_have(options, OPTION_RECORD))
		return error_set(error, -EINVAL, "this output has no place for --%s: %s",
				 first_name(given_among(options, unshown)),
				 format == &format_csv && options_have(options, OPTION_PROCESSES)
					 ? "use --json or --record; or for the peers, --columns "
					   "address,service,sq_pps,rq_pps"
					 : "use --json for samples, or --record");
	if (options->plan.command && (format == &format_csv || format == &format_prometheus ||
				      (format == &format_perfetto && !output)))
		return error_set(error, -EINVAL,
				 "with a command, -f takes table, json, or perfetto with -o");
	if (text_same(options->given[OPTION_RECORD], "-") &&
	    (options->plan.command || text_same(output, "-") ||
	     ((format || given_among(options, BIT(EVENTS) | BIT(SUMMARY) | BIT(COMMAND_REPORT) |
						      BIT(INVENTORY))) &&
	      !output)))
		return error_set(error, -EINVAL,
				 "--record - takes stdout, which is in use: record to a file");
	return 0;
}

int options_check(const struct options *options, struct error *error)
{
	int err = check_relations(options, error);

	return err ? err : check_outputs(options, error);
}
