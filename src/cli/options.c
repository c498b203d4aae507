#include "cli/options.h"
#include "capture/capture.h"
#include "cli/exporter.h"
#include "cli/file_name.h"
#include "prometheus/promql.h"
#include "remote/slurm.h"
#include "source/demo/cluster_story.h"
#include "util/text.h"

#include <getopt.h>
#include <stdarg.h>

#define FIRST_LONG_CODE 256
#define LONGEST_BURST_PERIOD_NS (250 * NS_PER_MS)
#define LONGEST_DURATION_NS (NS_PER_S * 86400 * 3650)

void options_warn(struct options *options, const char *format, ...)
{
	struct error warning;
	va_list args;

	va_start(args, format);
	vsnprintf(warning.text, sizeof(warning.text), format, args);
	va_end(args);
	text_clean(warning.text);
	strings_add(&options->plan.warnings, warning.text);
}

uint64_t given_among(const struct options *options, uint64_t set)
{
	uint64_t given = 0;

	for (enum option_id id = 0; id < OPTION_TOTAL; id++)
		given |= (uint64_t)options_have(options, id) << id;
	return given & set;
}

static int parse_device(struct options *options, const char *text, struct error *error)
{
	return filter_add(&options->plan.filter, text, false, error);
}

static int parse_exclude(struct options *options, const char *text, struct error *error)
{
	return filter_add(&options->plan.filter, text, true, error);
}

static int parse_hosts(struct options *options, const char *text, struct error *error)
{
	return hostlist_add(&options->plan.hosts, &options->plan.host_notes, text, error);
}

/* A recording that --hosts has made has a host under the name that it was listed by. */
static int parse_only_hosts(struct options *options, const char *text, struct error *error)
{
	options->only_hosts_notes.takes_any_name = true;
	return hostlist_add(&options->plan.filter.hosts, &options->only_hosts_notes, text, error);
}

static int parse_ssh(struct options *options, const char *text, struct error *error)
{
	strings_free(&options->plan.route.words);
	return ssh_split(text, &options->plan.route.words, error);
}

static int parse_exec(struct options *options, const char *text, struct error *error)
{
	options->plan.route.is_template = true;
	if (!strstr(text, TEMPLATE_HOST))
		return error_set(
			error, -EINVAL,
			"it needs a {} for the host's name, as in 'kubectl exec -i {} --'");
	return parse_ssh(options, text, error);
}

static int parse_job(struct options *options, const char *text, struct error *error)
{
	return slurm_is_job_id(text) ? 0
				     : error_set(error, -EINVAL,
						 "give a Slurm job's id, such as 81723 or 81723_4");
}

static int parse_match(struct options *options, const char *text, struct error *error)
{
	return promql_add_matchers(&options->plan.matchers, text, error);
}

static int parse_file_name(struct options *options, const char *text, char **path,
			   struct error *error)
{
	struct buffer name = { 0 };
	char unknown = file_name_expand(&name, text, &options->plan.launch);

	buffer_string(&name);
	free(*path);
	*path = name.bytes.items;

	if (!*text)
		return error_set(error, -EINVAL, "the value is empty");
	if (unknown)
		options_warn(options,
			     "%%%c in %s stays as it is: %%h, %%p, %%r, %%j and %%%% are filled in",
			     unknown, text);
	return 0;
}

static int parse_output(struct options *options, const char *text, struct error *error)
{
	return parse_file_name(options, text, &options->plan.output, error);
}

static int parse_record(struct options *options, const char *text, struct error *error)
{
	return parse_file_name(options, text, &options->plan.record, error);
}

static int parse_list(struct options *options, const char *text,
		      int (*parse)(struct options *options, char *item, struct error *error),
		      struct error *error)
{
	char *copy = allocated(strdup(text)), *rest = copy;
	int err = 0;

	while (!err && rest)
		err = parse(options, strsep(&rest, ","), error);
	free(copy);
	return err;
}

static int parse_keep(struct options *options, const char *text, struct error *error)
{
	return keep_parse(&options->plan.keep, text, error);
}

static int parse_replay(struct options *options, const char *text, struct error *error)
{
	if (!*text)
		return error_set(error, -EINVAL, "the value is empty");
	return strings_add(&options->plan.replays, text);
}

static int refuse_second_end(struct error *error)
{
	return error_set(error, -EINVAL,
			 "--from is a range, which has its own end: leave out --to");
}

/* The end of a range has the same text as its start. */
static bool has_range(const struct options *options)
{
	return options->plan.to.kind && options->plan.to.text == options->plan.from.text;
}

static int parse_from(struct options *options, const char *text, struct error *error)
{
	struct moment end;
	int err;

	if (has_range(options))
		options->plan.to.kind = MOMENT_NONE;
	err = moment_parse_range(&options->plan.from, &end, text, error);
	if (err || !end.kind)
		return err;
	if (options->plan.to.kind)
		return refuse_second_end(error);
	options->plan.to = end;
	return 0;
}

static int parse_to(struct options *options, const char *text, struct error *error)
{
	return has_range(options) ? refuse_second_end(error)
				  : moment_parse(&options->plan.to, text, error);
}

static int parse_since(struct options *options, const char *text, struct error *error)
{
	return parse_file_name(options, text, &options->plan.since, error);
}

static int parse_against(struct options *options, const char *text, struct error *error)
{
	return parse_file_name(options, text, &options->plan.against, error);
}

static int parse_one_severity(struct options *options, char *item, struct error *error)
{
	const char *name = strsep(&item, "=");
	enum severity level = SEVERITY_FAULT;
	enum finding_id id = 0;
	bool is_fact = false;

	while (id < FINDING_COUNT && strcmp(name, finding_id_name(id)) != 0)
		id++;
	while (level > SEVERITY_NONE && !text_same(item, severity_name(level)))
		level--;
	for (enum fact fact = FACT_NONE + 1; fact < FACT_COUNT; fact++) {
		if (!fact_table[fact].severity || strcmp(name, fact_table[fact].name) != 0)
			continue;
		options->plan.policy.of_fact[fact].is_set = is_fact = true;
		options->plan.policy.of_fact[fact].severity = level;
	}
	if (id == FINDING_COUNT && !is_fact && item)
		return error_set(
			error, -EINVAL,
			"there is no finding '%.40s', nor such a fact: man rdmatop lists them",
			name);
	if (!level && !text_same(item, "off"))
		return error_set(error, -EINVAL,
				 "give ID=LEVEL, where LEVEL is fault, warning, info or off");
	if (is_fact)
		return 0;
	options->plan.policy.of[id].is_set = true;
	options->plan.policy.of[id].severity = level;
	return 0;
}

static int parse_severity(struct options *options, const char *text, struct error *error)
{
	return parse_list(options, text, parse_one_severity, error);
}

static int parse_listen(struct options *options, const char *text, struct error *error)
{
	union endpoint endpoint;

	return exporter_parse_endpoint(text, &endpoint, error);
}

static int parse_time(const char *text, int64_t most_ns, const char *most, int64_t *ns,
		      struct error *error)
{
	if (units_parse_duration(text, ns) || *ns < CAPTURE_LEAST_INTERVAL_NS || *ns > most_ns)
		return error_set(error, -EINVAL, "give a time from 100us to %s, such as %s", most,
				 most_ns > NS_PER_S ? "0.5, 100ms or 2s" : "5ms");
	return 0;
}

static int parse_interval(struct options *options, const char *text, struct error *error)
{
	return parse_time(text, CAPTURE_MOST_INTERVAL_NS, "1h", &options->plan.interval_ns, error);
}

static int parse_duration(struct options *options, const char *text, struct error *error)
{
	return parse_time(text, LONGEST_DURATION_NS, "3650d", &options->plan.duration_ns, error);
}

static int parse_bursts(struct options *options, const char *text, struct error *error)
{
	return *text ? parse_time(text, LONGEST_BURST_PERIOD_NS, "250ms",
				  &options->plan.burst_period_ns, error)
		     : 0;
}

static int parse_whole(const char *text, uint64_t most, uint64_t *value, struct error *error)
{
	const char *end = text_scan_u64(text, value);

	if (!end || *end || !*value || *value > most)
		return error_set(error, -EINVAL, "give a whole number from 1 to %s",
				 units_integer(most).text);
	return 0;
}

static int parse_count(struct options *options, const char *text, struct error *error)
{
	return parse_whole(text, UINT64_C(1000000000000), &options->plan.count, error);
}

static int parse_qp_rate(struct options *options, const char *text, struct error *error)
{
	return parse_whole(text, 10000000, &options->plan.qps_per_s, error);
}

static int parse_expect_ports(struct options *options, const char *text, struct error *error)
{
	uint64_t ports = 0;
	int err = parse_whole(text, 1000000, &ports, error);

	options->plan.expect.ports = (unsigned int)ports;
	return err;
}

static int parse_expect_gpus(struct options *options, const char *text, struct error *error)
{
	uint64_t gpus = 0;
	int err = parse_whole(text, 1000, &gpus, error);

	options->plan.expect.gpus = (unsigned int)gpus;
	options->given[OPTION_GPUS] = "";
	return err;
}

static int parse_expect_gbps(struct options *options, const char *text, struct error *error)
{
	const char *end = text_scan_decimal(text, &options->plan.expect.gbps);

	if (!end || *end || options->plan.expect.gbps < 0.001 || options->plan.expect.gbps > 1e6)
		return error_set(error, -EINVAL,
				 "give a speed in Gb/s from 0.001 to 1000000, such as 400");
	return 0;
}

static int parse_format(struct options *options, const char *text, struct error *error)
{
	const struct format *format = format_find(*text ? text : "json");

	if (options->plan.format && options->plan.format != format)
		return error_set(error, -EINVAL, "the format is already %s",
				 options->plan.format->name);
	options->plan.format = format;
	return 0;
}

static int parse_columns(struct options *options, const char *text, struct error *error)
{
	int err = choice_parse_columns(&options->choice, text, error);

	return err || options->choice.columns.count
		       ? err
		       : error_set(error, -EINVAL, "give names, such as label,tx_gbps");
}

static int parse_sort(struct options *options, const char *text, struct error *error)
{
	int err = choice_parse_sort(&options->choice, text, error);

	return err || *options->choice.sort
		       ? err
		       : error_set(error, -EINVAL, "give a name, such as -tx_gbps");
}

static int parse_check(struct options *options, const char *text, struct error *error)
{
	options->plan.check = strcmp(text, "warning") != 0 ? SEVERITY_FAULT : SEVERITY_WARNING;
	return 0;
}

static int parse_color(struct options *options, const char *text, struct error *error)
{
	options->plan.color = !strcmp(text, "always")  ? COLOR_ALWAYS
			      : !strcmp(text, "never") ? COLOR_NEVER
						       : COLOR_AUTO;
	return 0;
}

/* clang-format off */
const struct option_spec option_specs[OPTION_TOTAL] = {
	[OPTION_DEVICE] = { .section = "What to watch", .letter = 'd', .name = "device", .argument = "LIST",
		.parse = parse_device, .completion = COMPLETE_DEVICE,
		.help = "Only these: mlx5_0, mlx5_0/1, mlx5_0:1, mlx5_[8-11], a glob or a netdev's name, with commas or repeated",
		.brief = "Only these devices or ports, such as mlx5_0,mlx5_1" },
	[OPTION_EXCLUDE] = { .letter = 'x', .name = "exclude", .argument = "LIST",
		.parse = parse_exclude, .completion = COMPLETE_DEVICE,
		.help = "Not these; they get no driver call" },
	[OPTION_SYSFS] = { .name = "sysfs", .argument = "DIR", .completion = COMPLETE_FOLDER, .repetition = REPEAT_WARNS,
		.help = "Read this in place of /sys and netlink: a host's /sys in a container, or a saved tree. Ranks are read from the proc beside it" },
	[OPTION_NO_ETHTOOL] = { .name = "no-ethtool",
		.help = "Make no call that takes the kernel's rtnl lock, and do without Ethernet's statistics" },
	[OPTION_DEMO] = { .name = "demo", .argument = "STORY", .optional = true, .completion = COMPLETE_WORDS,
		.words = DEMO_STORY_NAMES " fabric",
		.help = "Watch a simulated node; or sixteen, with a STORY: healthy, slow-rail, straggler, hang, stuck-rank, or cluster for one fault after another; or with fabric, their switches",
		.brief = "Try it without hardware" },
	[OPTION_REPLAY] = { .name = "replay", .argument = "PATH...", .parse = parse_replay, .completion = COMPLETE_FILE,
		.help = "Play recordings, merged by time: files, gzip files or folders; - is stdin. With --hosts or --job, each host reads its own",
		.brief = "Play a recording" },
	[OPTION_ONLY_HOSTS] = { .name = "only-hosts", .argument = "LIST", .parse = parse_only_hosts, .completion = COMPLETE_HOST,
		.help = "Replay only these hosts, by the names that the recording has for them: gpu[01-04], with commas, or @FILE" },
	[OPTION_HOSTS] = { .name = "hosts", .argument = "LIST", .parse = parse_hosts, .completion = COMPLETE_HOST,
		.help = "Watch these hosts through ssh: gpu[001-256], user@host, host:SLOTS, host:2222 or @FILE, with commas; at most 16384",
		.brief = "Watch many hosts through ssh, such as 'gpu[01-64]'" },
	[OPTION_JOB] = { .name = "job", .argument = "ID", .parse = parse_job, .repetition = REPEAT_WARNS,
		.help = "Watch the hosts of this Slurm job, running or ended",
		.brief = "Watch the hosts of a Slurm job" },
	[OPTION_SSH] = { .name = "ssh", .argument = "COMMAND", .parse = parse_ssh, .completion = COMPLETE_FILE,
		.help = "Reach the hosts with COMMAND instead of ssh" },
	[OPTION_EXEC] = { .name = "exec", .argument = "TEMPLATE", .parse = parse_exec, .completion = COMPLETE_FILE,
		.help = "Reach a host with this command instead of ssh. {} is its name, and rdmatop's words follow, with no shell" },
	[OPTION_REMOTE_PATH] = { .name = "remote-path", .argument = "PATH", .completion = COMPLETE_FILE,
		.help = "Where rdmatop is on the hosts" },
	[OPTION_PROMETHEUS] = { .name = "prometheus", .argument = "URL",
		.help = "Read the hosts from this Prometheus server through curl: live, or the past with --from and --to. --hosts and --job choose among them, and nothing is run there",
		.brief = "Read a whole fleet from its Prometheus server" },
	[OPTION_MATCH] = { .name = "match", .argument = "SELECTOR", .parse = parse_match,
		.help = "With --prometheus, only series with these labels, such as cluster=\"a\"; with commas or repeated" },
	[OPTION_CURL_CONFIG] = { .name = "curl-config", .argument = "FILE", .completion = COMPLETE_FILE, .repetition = REPEAT_IS_REFUSED,
		.help = "With --prometheus, curl's own options: for tokens, certificates and tenants" },
	[OPTION_FABRIC] = { .section = "Cables and switches", .name = "fabric",
		.help = "Watch the InfiniBand switches, each as a host, through the first active port or the one that -d names. It takes root, and sends only queries" },
	[OPTION_NEIGHBORS] = { .name = "neighbors",
		.help = "Also read what is at the far end of each cable, and the optics, as far as this user may" },
	[OPTION_CABLING] = { .name = "cabling", .argument = "FILE", .completion = COMPLETE_FILE, .repetition = REPEAT_IS_REFUSED,
		.help = "What each port should be cabled to: the output of ibnetdiscover, or CSV with the columns host, device, switch and port. It reads the neighbours too" },
	[OPTION_NODE_NAME_MAP] = { .name = "node-name-map", .argument = "FILE", .completion = COMPLETE_FILE, .repetition = REPEAT_WARNS,
		.help = "Take the switches' names from FILE, and not from /etc/rdma/ib-node-name-map" },
	[OPTION_INTERVAL] = { .section = "For how long", .letter = 'i', .name = "interval", .argument = "T",
		.parse = parse_interval,
		.help = "Time between samples, such as 0.5, 100ms or 1m; from 100us to 1h, default 1s. It thins a replay",
		.brief = "Time between samples, such as 100ms; default 1s" },
	[OPTION_ONCE] = { .name = "once", .help = "Print the rates over one interval, then exit",
		.brief = "Print the rates over one interval, then exit" },
	[OPTION_COUNT] = { .letter = 'n', .name = "count", .argument = "N", .parse = parse_count,
		.help = "Print N samples, then exit" },
	[OPTION_DURATION] = { .name = "duration", .argument = "T", .parse = parse_duration,
		.help = "Print samples for T, then exit",
		.brief = "Print samples for this long, then exit" },
	[OPTION_FROM] = { .name = "from", .argument = "TIME", .parse = parse_from, .repetition = REPEAT_WARNS,
		.help = "Read from this time: 03:00, 3am, 'yesterday 03:00', '2026-12-25 03:00', '10m ago', a time from date or a log, @ and seconds since 1970, -10m before the end or +20m after the start; or a range such as 02:50-03:10. Local time unless a zone is given",
		.brief = "Replay from this time, such as 03:00 or -10m" },
	[OPTION_TO] = { .name = "to", .argument = "TIME", .parse = parse_to, .repetition = REPEAT_WARNS,
		.help = "Read up to this time, which may be now; +20m counts from --from" },
	[OPTION_ONE_PER_NODE] = { .name = "one-per-node",
		.help = "With a COMMAND under srun or mpirun: only the node's first rank measures, and the others just run it" },
	[OPTION_FORMAT] = { .section = "What to write", .letter = 'f', .name = "format", .argument = "F",
		.parse = parse_format, .completion = COMPLETE_WORDS, .words = "table json csv prometheus perfetto",
		.help = "Print table, json, csv, prometheus or perfetto instead of the screen" },
	[OPTION_JSON] = { .name = "json", .parse = parse_format, .help = "Short for -f json",
		.brief = "Print JSON, one line a sample" },
	[OPTION_COLUMNS] = { .name = "columns", .argument = "LIST", .parse = parse_columns, .repetition = REPEAT_WARNS,
		.help = "The columns of the screen, a table, CSV or JSON, by their JSON keys or a fact's name, counter:NAME for a rate or counter:NAME:total; +LIST adds to the usual ones" },
	[OPTION_SORT] = { .name = "sort", .argument = "COLUMN", .parse = parse_sort, .repetition = REPEAT_WARNS,
		.help = "Sort their rows by this column; -COLUMN sorts downward" },
	[OPTION_READABLE] = { .name = "readable",
		.help = "With -f perfetto: put the traffic first, leave flat error tracks out, and draw findings as slices" },
	[OPTION_OUTPUT] = { .letter = 'o', .name = "output", .argument = "FILE", .completion = COMPLETE_FILE,
		.parse = parse_output, .repetition = REPEAT_IS_REFUSED,
		.help = "Write to FILE, replacing it unless it is a recording; %h is the host's name, %j the job, %r the rank, %p the pid and %% a percent sign" },
	[OPTION_RECORD] = { .name = "record", .argument = "PATH", .completion = COMPLETE_FILE,
		.parse = parse_record, .repetition = REPEAT_IS_REFUSED,
		.help = "Write the raw counters to a new file, for --replay; - is stdout, and a name in .gz is compressed. With a final slash, write compressed segments into that folder",
		.brief = "Record to a file, or to a folder that ends in /" },
	[OPTION_KEEP] = { .name = "keep", .argument = "LIMIT", .parse = parse_keep,
		.help = "Remove this host's oldest segments in the folder past a size such as 500MB, an age such as 7d, or both with a comma" },
	[OPTION_LISTEN] = { .name = "listen", .argument = "[ADDRESS:]PORT", .parse = parse_listen,
		.repetition = REPEAT_WARNS,
		.help = "Serve /metrics for Prometheus, and /healthz; the address is 127.0.0.1 unless given" },
	[OPTION_EVENTS] = { .name = "events",
		.help = "Print the event log instead of samples, as table, json or csv" },
	[OPTION_SUMMARY] = { .name = "summary",
		.help = "Print one report for the whole run or period: each port's bytes, mean and peak, and the error counters that rose",
		.brief = "Print one report for the whole run or period" },
	[OPTION_COMMAND_REPORT] = { .name = "command-report",
		.help = "Print only the report of the COMMAND that a recording was made with, as table or json" },
	[OPTION_COUNTERS] = { .name = "counters", .help = "Add every raw counter" },
	[OPTION_PROCESSES] = { .name = "processes",
		.help = "Add the processes and the peers, with their packet rates; to a report, only the peers. A read counts as the reader's send, though its data flows the other way",
		.brief = "Add the processes and peers that send" },
	[OPTION_QPS] = { .name = "qps", .help = "Add the processes with their queue pairs" },
	[OPTION_QP_RATE] = { .name = "qp-rate", .argument = "N", .parse = parse_qp_rate,
		.help = "Read at most N queue pairs a second on each device; default 2000" },
	[OPTION_GPUS] = { .name = "gpus",
		.help = "Add the GPUs, with their links. An NVIDIA GPU cannot be reset meanwhile",
		.brief = "Add the GPUs and their links" },
	[OPTION_TOPOLOGY] = { .name = "topology",
		.help = "Print how GPUs and ports are connected, as table or json, and exit" },
	[OPTION_INVENTORY] = { .name = "inventory",
		.help = "Print every fact of each port, and with --gpus of each GPU, as table, json or csv; mark what differs, and exit" },
	[OPTION_DIAGNOSE] = { .section = "Why a job is slow", .name = "diagnose",
		.help = "Watch for up to 60s, or for --duration, read a recording or run a COMMAND; then print one report. Live, it reads bursts, GPUs and ranks, and QPs where that is safe",
		.brief = "Say why a job is slow or hung" },
	[OPTION_AGAINST] = { .name = "against", .argument = "FILE", .parse = parse_against, .completion = COMPLETE_FILE,
		.repetition = REPEAT_IS_REFUSED,
		.help = "With --diagnose, compare with this recording of an earlier run" },
	[OPTION_BURSTS] = { .name = "bursts", .argument = "T", .optional = true, .parse = parse_bursts,
		.help = "Also read the byte counters every T, default 10ms; sum that up in each sample, and judge the job" },
	[OPTION_CHECK] = { .section = "Health checks", .name = "check", .argument = "LEVEL", .optional = true,
		.parse = parse_check, .completion = COMPLETE_WORDS, .words = "warning fault",
		.help = "Exit 3 on a finding of LEVEL or worse: warning, or fault (default). Watches for 10s unless told otherwise, or for as long as a COMMAND runs",
		.brief = "Check the health: exit 3 on a fault, 1 if unknown" },
	[OPTION_EXPECT_PORTS] = { .name = "expect-ports", .argument = "N", .parse = parse_expect_ports,
		.help = "Fewer than N active ports is a fault; and so is a rail that is not active, if the rails number N" },
	[OPTION_EXPECT_GBPS] = { .name = "expect-gbps", .argument = "G", .parse = parse_expect_gbps,
		.help = "An active port slower than G Gb/s is a fault. With --expect-ports only a rail is, and slower ports do not count" },
	[OPTION_EXPECT_GPUS] = { .name = "expect-gpus", .argument = "N", .parse = parse_expect_gpus,
		.help = "Fewer than N working GPUs is a fault. It implies --gpus" },
	[OPTION_SEVERITY] = { .name = "severity", .argument = "ID=LEVEL", .parse = parse_severity,
		.help = "Make a finding, or a difference in one fact, a fault, warning or info, or turn it off; with commas or repeated" },
	[OPTION_SINCE] = { .name = "since", .argument = "FILE", .parse = parse_since, .completion = COMPLETE_FILE,
		.repetition = REPEAT_IS_REFUSED,
		.help = "Also judge what rose since the end of this recording, as from --once --record in a prolog" },
	[OPTION_QUIET] = { .letter = 'q', .name = "quiet", .help = "With --check, print only what set the status" },
	[OPTION_ASCII] = { .section = "Other", .name = "ascii", .help = "Draw with ASCII only" },
	[OPTION_COLOR] = { .name = "color", .argument = "WHEN", .parse = parse_color,
		.completion = COMPLETE_WORDS, .words = "auto always never",
		.help = "Use colour: auto (default; honours NO_COLOR), always or never" },
	[OPTION_FOR_VIEWER] = { .name = "for-viewer",
		.help = "With --record -, as --hosts runs it on each host: take the viewer's requests from stdin, and end when the viewer does" },
	[OPTION_HELP] = { .letter = 'h', .name = "help", .help = "Show this help; -h shows only the everyday options" },
	[OPTION_VERSION] = { .letter = 'V', .name = "version", .help = "Show the version and what was built in" },
};
/* clang-format on */

static bool is_among(const char *word, const char *words)
{
	for (; *words; words += strspn(words, " ")) {
		size_t length = strcspn(words, " ");

		if (length == strlen(word) && !strncmp(words, word, length))
			return true;
		words += length;
	}
	return false;
}

static int check_repetition(struct options *options, enum option_id id, const char *text,
			    struct error *error)
{
	const struct option_spec *spec = &option_specs[id];
	const char *before = options->given[id];

	if (spec->repetition == REPEAT_IS_FINE || !before || text_same(before, text))
		return 0;
	if (spec->repetition == REPEAT_WARNS) {
		options_warn(options, "--%s is given twice, so '%.100s' is not used", spec->name,
			     before);
		return 0;
	}
	return error_set(error, -EINVAL,
			 "--%s is given twice, as '%.100s' and '%.100s': it takes one file",
			 spec->name, before, text);
}

static int take(struct options *options, enum option_id id, const char *text, struct error *error)
{
	const struct option_spec *spec = &option_specs[id];
	struct error why = { "" };
	int err = check_repetition(options, id, text, error);

	if (err)
		return err;
	if (text && spec->words && !is_among(text, spec->words))
		err = error_set(&why, -EINVAL, "give one of: %s", spec->words);
	else if (spec->parse)
		err = spec->parse(options, text ? text : "", &why);
	else if (text && !*text)
		err = error_set(&why, -EINVAL, "the value is empty");
	options->given[id] = text ? text : "";
	if (err && text)
		return error_set(error, err, "--%s '%.100s': %s", spec->name, text, why.text);
	return err ? error_set(error, err, "--%s: %s", spec->name, why.text) : 0;
}

static void make_getopt_tables(struct option *longs, char *letters)
{
	/* Stop at the first word that is no option, and tell a missing argument apart. */
	letters = stpcpy(letters, "+:");
	for (int id = 0; id < OPTION_TOTAL; id++) {
		const struct option_spec *spec = &option_specs[id];
		int has = spec->optional   ? optional_argument
			  : spec->argument ? required_argument
					   : no_argument;

		longs[id] = (struct option){ spec->name, has, NULL, FIRST_LONG_CODE + id };
		if (spec->letter)
			*letters++ = spec->letter;
		if (spec->letter && spec->argument)
			*letters++ = ':';
	}
}

static int id_of(int code)
{
	for (int id = 0; id < OPTION_TOTAL; id++)
		if (code == FIRST_LONG_CODE + id || (code && code == option_specs[id].letter))
			return id;
	return -1;
}

static int refuse(int code, const char *word, struct error *error)
{
	int id = id_of(optopt);

	if (id >= 0)
		return error_set(error, -EINVAL,
				 code == ':' ? "--%s needs a value" : "--%s takes no value",
				 option_specs[id].name);
	if (optopt)
		return error_set(error, -EINVAL, "unknown option '-%c'", optopt);
	return error_set(error, -EINVAL, "unknown or ambiguous option '%.100s'", word);
}

static bool lost_its_value(const struct options *options, enum option_id id, const char *word)
{
	const struct option_spec *spec = &option_specs[id];
	int64_t ns;

	return spec->optional && options_have(options, id) &&
	       (spec->words ? is_among(word, spec->words) : !units_parse_duration(word, &ns));
}

int options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	struct option longs[OPTION_TOTAL + 1] = { { 0 } };
	char letters[2 * OPTION_TOTAL + 3] = "";
	const char *last_value = NULL;
	int code, err = 0;

	*options = (struct options){ .plan.launch = launcher_read_own() };
	make_getopt_tables(longs, letters);
	optind = opterr = 0;
	while (!err && (code = getopt_long(argc, argv, letters, longs, NULL)) != -1) {
		int id = id_of(code);

		last_value = optarg;
		options->wants_brief_help |= code == 'h';

		err = id < 0 ? refuse(code, argv[optind - 1], error)
			     : take(options, id, option_specs[id].argument ? optarg : NULL, error);
		/* A shell's pattern gives many paths. */
		while (!err && id == OPTION_REPLAY && optind < argc && *argv[optind] != '-')
			err = take(options, id, argv[optind++], error);
	}
	if (err || options_have(options, OPTION_HELP) || options_have(options, OPTION_VERSION))
		return err;
	if (optind > 1 && !strcmp(argv[optind - 1], "--") && argv[optind - 1] != last_value) {
		options->plan.command = argv + optind;
		return optind < argc ? 0 : error_set(error, -EINVAL, "a command must follow --");
	}
	for (enum option_id id = 0; optind < argc && id < OPTION_TOTAL; id++)
		if (lost_its_value(options, id, argv[optind]))
			return error_set(error, -EINVAL, "write --%s=%.100s, with an equals sign",
					 option_specs[id].name, argv[optind]);
	if (optind < argc && last_value &&
	    (last_value == options->plan.from.text || last_value == options->plan.to.text))
		return error_set(error, -EINVAL, "a time with a space needs quotes: '%.64s %.64s'",
				 last_value, argv[optind]);
	if (optind < argc)
		return error_set(
			error, -EINVAL,
			"unexpected '%.100s': a device follows -d, and a command follows --",
			argv[optind]);
	return 0;
}

void options_free(struct options *options)
{
	struct plan *plan = &options->plan;

	filter_free(&plan->filter);
	strings_free(&plan->hosts);
	strings_free(&plan->replays);
	route_free(&plan->route);
	remote_command_free(&plan->remote_command);
	host_notes_free(&plan->host_notes);
	host_notes_free(&options->only_hosts_notes);
	buffer_free(&plan->matchers);
	strings_free(&plan->warnings);
	strings_free(&plan->unseen);
	free(plan->output);
	free(plan->record);
	free(plan->since);
	free(plan->against);
	strings_free(&options->choice.columns);
	settings_free(&options->preferences.settings);
	settings_file_free(&options->preferences.file);
	strings_free(&options->preferences.warnings);
}
