/* From the options that were given to the plan: what each one implies is decided here, once. */
#include "cli/options.h"
#include "fabric/fabric.h"
#include "output/trace.h"
#include "source/demo/cluster_story.h"
#include "util/text.h"

#define CHECK_WATCH_NS (10 * NS_PER_S)
#define DIAGNOSE_WATCH_NS (60 * NS_PER_S)
#define CHECK_LOOK_BACK_NS (60 * NS_PER_S)
#define DIAGNOSE_LOOK_BACK_NS (600 * NS_PER_S)
#define COMMAND_INTERVAL_NS (100 * NS_PER_MS)
#define INVENTORY_INTERVAL_NS (100 * NS_PER_MS)

/* Any of these takes the place of the screen. */
#define NO_SCREEN                                                                                  \
	(LIMITS | BIT(FORMAT) | BIT(JSON) | BIT(OUTPUT) | BIT(CHECK) | BIT(RECORD) | BIT(LISTEN))

/* With any of these, samples are printed only if a format or an output is given. */
#define NO_SAMPLES (BIT(RECORD) | BIT(LISTEN) | BIT(QUIET))

static const struct {
	uint64_t options;
	unsigned int wants;
} wants_of_options[] = {
	{ BIT(COUNTERS), WANT_COUNTERS | WANT_ALL_COUNTERS },
	{ BIT(PROCESSES) | BIT(QPS), WANT_PROCESSES },
	{ BIT(SUMMARY), WANT_COUNTERS },
	{ BIT(GPUS), WANT_GPUS },
	{ BIT(NEIGHBORS), WANT_OPTICS },
	{ BIT(BURSTS), WANT_BURSTS | WANT_RANKS },
	{ BIT(DIAGNOSE), WANT_BURSTS | WANT_RANKS | WANT_GPUS | WANT_PROCESSES_IF_SAFE },
};

static const struct {
	enum option_id option;
	enum product product;
} products_of_options[] = {
	{ OPTION_TOPOLOGY, PRODUCT_SAMPLES },
	{ OPTION_INVENTORY, PRODUCT_SAMPLES },
	{ OPTION_DIAGNOSE, PRODUCT_DIAGNOSIS },
	{ OPTION_EVENTS, PRODUCT_EVENTS },
	{ OPTION_COMMAND_REPORT, PRODUCT_COMMAND_REPORT },
};

static int resolve_input(struct options *options, struct error *error)
{
	struct plan *plan = &options->plan;
	const char *demo = options->given[OPTION_DEMO];

	plan->prometheus = options->given[OPTION_PROMETHEUS];
	plan->curl_config = options->given[OPTION_CURL_CONFIG];
	buffer_string(&plan->matchers);
	if (plan->prometheus)
		plan->input = INPUT_PROMETHEUS;
	else if (given_among(options, BIT(HOSTS) | BIT(JOB)))
		plan->input = plan->replays.count ? INPUT_FETCH : INPUT_HOSTS;
	else
		plan->input = plan->replays.count ? INPUT_REPLAY : demo ? INPUT_DEMO : INPUT_LOCAL;
	plan->sysfs = options->given[OPTION_SYSFS];
	if (plan->input == INPUT_LOCAL && options_have(options, OPTION_FABRIC))
		plan->input = INPUT_FABRIC;
	if (plan->input == INPUT_DEMO && text_same(demo, "fabric"))
		plan->input = INPUT_DEMO_FABRIC;
	plan->story = demo && *demo && !text_same(demo, "fabric") ? demo : NULL;
	plan->reads_neighbors = given_among(options, BIT(NEIGHBORS) | BIT(CABLING)) &&
				(plan->input == INPUT_LOCAL || plan->input == INPUT_DEMO);
	plan->cabling = options->given[OPTION_CABLING];
	plan->name_map = options->given[OPTION_NODE_NAME_MAP];
	plan->no_ethtool = given_among(options, BIT(NO_ETHTOOL) | BIT(TOPOLOGY));
	plan->needs_no_device = given_among(options, BIT(TOPOLOGY) | BIT(EXPECT_GPUS));
	if (!plan->route.words.count)
		strings_add(&plan->route.words, "ssh");
	if (options_have(options, OPTION_ONE_PER_NODE)) {
		plan->only_runs_command = plan->launch.local_rank > 0;
		if (plan->launch.rank > 0 && plan->launch.local_rank < 0)
			options_warn(options,
				     "the launcher gives no local rank, so this one measures too: "
				     "set LOCAL_RANK for --one-per-node");
	}
	return plan->story ? hostlist_add(&plan->hosts, &plan->host_notes, DEMO_HOST_NAMES, error)
			   : 0;
}

static enum product product_of(const struct options *options, bool on_terminal)
{
	const struct plan *plan = &options->plan;
	bool asks_for_text = plan->format || plan->output;

	/* A host that records for --diagnose only reads what its viewer's diagnosis needs. */
	if (options_have(options, OPTION_DIAGNOSE) && text_same(plan->record, "-") &&
	    !plan->output && !plan->check)
		return PRODUCT_NONE;
	if (options_have(options, OPTION_TOPOLOGY) && options_have(options, OPTION_FOR_VIEWER))
		return PRODUCT_NONE;
	array_each (row, products_of_options)
		if (options_have(options, row->option))
			return row->product;
	if (!plan->command && options_have(options, OPTION_SUMMARY))
		return PRODUCT_SUMMARY;
	if (plan->command && plan->format != &format_perfetto)
		return asks_for_text || !options_have(options, OPTION_QUIET)
			       ? PRODUCT_COMMAND_REPORT
			       : PRODUCT_NONE;
	if (on_terminal && !given_among(options, NO_SCREEN))
		return PRODUCT_SCREEN;
	return asks_for_text || !given_among(options, NO_SAMPLES) ? PRODUCT_SAMPLES : PRODUCT_NONE;
}

static void resolve_product(struct options *options, bool on_terminal)
{
	struct plan *plan = &options->plan;
	const char *no_color = getenv("NO_COLOR");
	bool is_quiet = !plan->format && !plan->output &&
			(options_have(options, OPTION_QUIET) || text_same(plan->record, "-"));

	plan->product = product_of(options, on_terminal);
	plan->prints = plan->product != PRODUCT_NONE && plan->product != PRODUCT_SCREEN &&
		       !(plan_reports_at_end(plan) && is_quiet);
	if (!plan->format)
		plan->format = &format_table;
	plan->format_options = (struct format_options){
		.counters = options_have(options, OPTION_COUNTERS),
		.processes = given_among(options, BIT(PROCESSES) | BIT(QPS)),
		.qps = options_have(options, OPTION_QPS),
		.gpus = options_have(options, OPTION_GPUS),
		.events = plan->product == PRODUCT_EVENTS,
		.choices = options->preferences.settings.choices,
		.many_hosts = given_among(options, BIT(HOSTS) | BIT(JOB) | BIT(PROMETHEUS)) ||
			      plan->story || plan_watches_fabric(plan),
		.neighbors = given_among(options, BIT(NEIGHBORS) | BIT(CABLING)) ||
			     plan_watches_fabric(plan),
	};
	if (plan->color == COLOR_AUTO && no_color && *no_color)
		plan->color = COLOR_NEVER;
	plan->ascii = options_have(options, OPTION_ASCII);
	plan->records_to_folder = plan->record && strchr(plan->record, '\0')[-1] == '/';
	plan->has_viewer = options_have(options, OPTION_FOR_VIEWER);
	plan->listen = options->given[OPTION_LISTEN];
}

static void resolve_limits(struct options *options)
{
	struct plan *plan = &options->plan;
	bool diagnoses = options_have(options, OPTION_DIAGNOSE);
	bool is_open = !plan->command && !given_among(options, LIMITS);
	bool is_live = !plan_replays(plan);
	bool is_of_present = is_live || (plan->prometheus && !plan_has_period(plan));

	if (options_have(options, OPTION_ONCE)) {
		plan->count = 1;
		plan->shown = SHOW_ONLY_SAMPLE;
	} else if (is_open && (plan->check || diagnoses)) {
		/* It watches for a while, or reads all of a recording. */
		plan->duration_ns = !is_live ? 0 : diagnoses ? DIAGNOSE_WATCH_NS : CHECK_WATCH_NS;
		plan->look_back_ns = diagnoses ? DIAGNOSE_LOOK_BACK_NS : CHECK_LOOK_BACK_NS;
		plan->shown = SHOW_LAST_SAMPLE;
		plan->stops_when_sure = is_live && plan->product == PRODUCT_DIAGNOSIS &&
					!plan->check && !plan->record;
	} else if (is_open && is_of_present && plan->format->snapshot && !plan->output) {
		plan->count = 1;
	}
	if (given_among(options, BIT(INVENTORY) | BIT(TOPOLOGY))) {
		plan->shown = SHOW_LAST_SAMPLE;
		plan->count += is_of_present && !plan_is_bounded(plan);
		if (is_live && !plan->interval_ns && plan->count == 1)
			plan->interval_ns = INVENTORY_INTERVAL_NS;
	}
	if (plan->input == INPUT_FABRIC && !options_have(options, OPTION_INTERVAL))
		plan->interval_ns = FABRIC_LEAST_INTERVAL_NS;
	if (is_live && !plan->interval_ns)
		plan->interval_ns = plan->command ? COMMAND_INTERVAL_NS : NS_PER_S;
	plan->needs_every_host = plan_is_bounded(plan) || plan->check || plan->input == INPUT_FETCH;
}

int options_resolve(struct options *options, bool on_terminal, struct error *error)
{
	struct plan *plan = &options->plan;
	int err = resolve_input(options, error);

	resolve_product(options, on_terminal);
	resolve_limits(options);
	array_each (row, wants_of_options)
		plan->wants |= given_among(options, row->options) ? row->wants : 0;
	if (plan->command)
		plan->wants |= WANT_COUNTERS | WANT_ALL_COUNTERS;
	/* Ranks are safe to read and nearly free, and without them a hang looks like a job's end.
	 */
	if (!plan_replays(plan) && (plan->product == PRODUCT_SCREEN || plan->records_to_folder))
		plan->wants |= WANT_RANKS;
	/* A column may need bursts too, but adds no verdict. */
	plan->judges_jobs = given_among(options, BIT(BURSTS) | BIT(DIAGNOSE));
	plan->asks_for_gpus = options_have(options, OPTION_GPUS);
	if (options_have(options, OPTION_TOPOLOGY)) {
		plan->wants = WANT_GPU_PLACES;
		plan->asks_for_gpus = false;
	}
	if (!err)
		err = options_check(options, error);
	if (options_have(options, OPTION_READABLE))
		plan->format = &format_readable_trace;
	if (options_have(options, OPTION_INVENTORY))
		plan->format = format_inventory_as(plan->format);
	if (options_have(options, OPTION_TOPOLOGY))
		plan->format = format_topology_as(plan->format);
	if (err)
		return err;
	/* A table that a script may be reading is the same for everyone. */
	return options_choose(
		options,
		on_terminal && plan_shows_table(plan) &&
			!given_among(options, BIT(CHECK) | BIT(OUTPUT) | BIT(RECORD) | BIT(LISTEN)),
		error);
}
