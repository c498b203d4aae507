/* The command line. One table drives parsing, --help, the man page's list and the completions. */
#pragma once

#include "cli/plan.h"

enum option_id {
	OPTION_DEVICE,
	OPTION_EXCLUDE,
	OPTION_SYSFS,
	OPTION_NO_ETHTOOL,
	OPTION_DEMO,
	OPTION_REPLAY,
	OPTION_ONLY_HOSTS,
	OPTION_HOSTS,
	OPTION_JOB,
	OPTION_SSH,
	OPTION_EXEC,
	OPTION_REMOTE_PATH,
	OPTION_PROMETHEUS,
	OPTION_MATCH,
	OPTION_CURL_CONFIG,
	OPTION_FABRIC,
	OPTION_NEIGHBORS,
	OPTION_CABLING,
	OPTION_NODE_NAME_MAP,
	OPTION_INTERVAL,
	OPTION_ONCE,
	OPTION_COUNT,
	OPTION_DURATION,
	OPTION_FROM,
	OPTION_TO,
	OPTION_ONE_PER_NODE,
	OPTION_FORMAT,
	OPTION_JSON,
	OPTION_COLUMNS,
	OPTION_SORT,
	OPTION_READABLE,
	OPTION_OUTPUT,
	OPTION_RECORD,
	OPTION_KEEP,
	OPTION_LISTEN,
	OPTION_EVENTS,
	OPTION_SUMMARY,
	OPTION_COMMAND_REPORT,
	OPTION_COUNTERS,
	OPTION_PROCESSES,
	OPTION_QPS,
	OPTION_QP_RATE,
	OPTION_GPUS,
	OPTION_TOPOLOGY,
	OPTION_INVENTORY,
	OPTION_DIAGNOSE,
	OPTION_AGAINST,
	OPTION_BURSTS,
	OPTION_CHECK,
	OPTION_EXPECT_PORTS,
	OPTION_EXPECT_GBPS,
	OPTION_EXPECT_GPUS,
	OPTION_SEVERITY,
	OPTION_SINCE,
	OPTION_QUIET,
	OPTION_ASCII,
	OPTION_COLOR,
	OPTION_FOR_VIEWER,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_TOTAL
};

/* A command line on its way to a plan. Only the files that are named here see it. */
struct options {
	const char *given[OPTION_TOTAL]; /* each one's last argument, "" for a flag, or NULL */
	bool wants_brief_help;		 /* -h, and not --help */
	struct host_notes only_hosts_notes;
	struct choice choice; /* as --columns and --sort give it */
	struct plan plan;
	struct preferences preferences;
};

/* What a shell should offer for an option's argument. */
enum completion {
	COMPLETE_NOTHING,
	COMPLETE_WORDS,
	COMPLETE_DEVICE,
	COMPLETE_FILE,
	COMPLETE_FOLDER,
	COMPLETE_HOST
};

/* What becomes of a second, different value. */
enum repetition { REPEAT_IS_FINE, REPEAT_WARNS, REPEAT_IS_REFUSED };

struct option_spec {
	const char *section;	     /* set on the first option of each */
	const char *name, *argument; /* argument is NULL for a flag */
	const char *help;
	const char *brief; /* for -h, which has only the everyday options; or NULL */
	const char *words; /* the values that it takes, with spaces between */
	/* Optional. Returns 0, or -EINVAL with what a valid value is in *error. */
	int (*parse)(struct options *options, const char *text, struct error *error);
	enum completion completion;
	enum repetition repetition;
	char letter;
	bool optional; /* the argument */
};

extern const struct option_spec option_specs[OPTION_TOTAL];

/* The strings in *options are argv's. Returns 0 or -errno; free it either way. */
int options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_free(struct options *options);

/* Add to the plan's warnings. */
void options_warn(struct options *options, const char *format, ...) PRINTF_LIKE(2);

static inline bool options_have(const struct options *options, enum option_id id)
{
	return options->given[id] != NULL;
}

/* Sets of options, as in BIT(ONCE) | BIT(COUNT). */
#define BIT(name) (UINT64_C(1) << OPTION_##name)
#define LIMITS (BIT(ONCE) | BIT(COUNT) | BIT(DURATION))
_Static_assert(OPTION_TOTAL <= 64, "a set of options is 64 bits");

/* Those of a set that were given. */
uint64_t given_among(const struct options *options, uint64_t set);

/*
 * In options_resolve.c. After the parsing, and unless help or the version is asked for: refuse
 * combinations that mean nothing, and complete the plan. on_terminal is about stdout.
 */
int options_resolve(struct options *options, bool on_terminal, struct error *error);

/* In options_check.c: the refusals, once the plan has its product. Returns 0 or -EINVAL. */
int options_check(const struct options *options, struct error *error);

/* In choice_option.c: load the saved settings if they apply, then apply --columns and --sort. */
int options_choose(struct options *options, bool uses_settings, struct error *error);

/* In job_option.c, after the resolving: ask Slurm for the hosts of --job. Returns 0 or -errno. */
int options_find_job(struct options *options, struct error *error);

/* In remote_command.c, last of all: spell what the hosts run. */
void options_spell_remote_command(struct options *options);

/* In help.c. */
void help_print(FILE *out);
void help_print_brief(FILE *out);
void help_print_version(FILE *out);
