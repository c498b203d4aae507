/* The command line. One table drives parsing, --help, the man page's list and the completions. */
#pragma once

#include "data/filter.h"
#include "output/format.h"
#include "record/write/folder.h"
#include "remote/hostlist.h"
#include "remote/ssh.h"
#include "tui/settings_file.h"
#include "util/launcher.h"
#include "util/moment.h"

#include <stdio.h>

enum status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_FINDING = 3,
};

enum option_id {
	OPTION_DEVICE,
	OPTION_EXCLUDE,
	OPTION_SYSFS,
	OPTION_NO_ETHTOOL,
	OPTION_DEMO,
	OPTION_REPLAY,
	OPTION_HOSTS,
	OPTION_JOB,
	OPTION_SSH,
	OPTION_EXEC,
	OPTION_REMOTE_PATH,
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
	OPTION_COMMAND_REPORT,
	OPTION_COUNTERS,
	OPTION_PROCESSES,
	OPTION_QPS,
	OPTION_QP_RATE,
	OPTION_GPUS,
	OPTION_TOPOLOGY,
	OPTION_DIAGNOSE,
	OPTION_AGAINST,
	OPTION_BURSTS,
	OPTION_CHECK,
	OPTION_EXPECT_PORTS,
	OPTION_EXPECT_GBPS,
	OPTION_SEVERITY,
	OPTION_SINCE,
	OPTION_QUIET,
	OPTION_ASCII,
	OPTION_COLOR,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_TOTAL
};

enum color_mode { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct options {
	const char *given[OPTION_TOTAL]; /* each one's last argument, "" for a flag, or NULL */
	struct filter filter;
	strings hosts, replays;
	struct moment from, to;
	struct keep keep;
	struct route route;
	const char *running_job; /* the id of one that runs on all the hosts; or NULL */
	char *const *command;	 /* or NULL */
	struct launch launch;
	char *output, *record, *since,
		*against; /* the paths, with their % letters filled in; or NULL */
	struct host_notes host_notes;
	strings warnings; /* for the user, before the run begins */
	strings unseen;	  /* sentences on what was asked about and is known to be out of reach */
	int64_t interval_ns, duration_ns, burst_period_ns;
	uint64_t count;
	uint64_t qps_per_s;
	const struct format *format; /* NULL unless one was asked for */
	enum severity check;
	struct expectations expect;
	struct policy policy;
	enum color_mode color;
	struct choice choice;	  /* as --columns and --sort give it */
	struct settings settings; /* the saved ones that apply, with that choice over them */
	struct settings_file settings_file;
	strings settings_warnings;
	unsigned int column_wants; /* of a printed table; the screen asks for its own */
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

/* Add to options->warnings. Returns 0 or -ENOMEM. */
int options_warn(struct options *options, struct error *error, const char *format, ...)
	PRINTF_LIKE(3);

/*
 * The rest is in options_check.c. After the parsing, and unless help or the version is asked for:
 * refuse combinations that mean nothing, and apply what one option implies.
 */
int options_check(struct options *options, struct error *error);

static inline bool options_have(const struct options *options, enum option_id id)
{
	return options->given[id] != NULL;
}

/* True for --demo=STORY. */
bool options_have_story(const struct options *options);

/* True for --from or --to, and where a job's times stand in for them. */
bool options_have_period(const struct options *options);

bool options_record_to_folder(const struct options *options);

/* True if the run ends by itself. */
bool options_are_bounded(const struct options *options);

/* True for a bare --check, which prints only its last sample. */
bool options_want_last_only(const struct options *options);

/* False for --record, --listen and --quiet without a format, which print nothing. */
bool options_want_text(const struct options *options);

/* True for the screen, and for samples as a printed table. */
bool options_show_table(const struct options *options);

/* True if nothing is asked for that takes the place of the screen. */
bool options_allow_screen(const struct options *options);

/* False for --diagnose with --record -, which only reads what a diagnosis needs. */
bool options_want_diagnosis(const struct options *options);

/* True for --bursts and --diagnose. A column may need bursts too, but adds no verdict. */
bool options_judge_jobs(const struct options *options);

/* What they ask to have in each sample, as a set of enum want. */
unsigned int options_wants(const struct options *options);

bool options_want_color(const struct options *options, bool on_terminal);

/* In job_option.c, after the check: ask Slurm for the hosts of --job. Returns 0 or -errno. */
int options_find_job(struct options *options, struct error *error);

/* In choice_option.c, after the check: load the settings, and apply --columns and --sort. */
int options_choose(struct options *options, bool on_terminal, struct error *error);

/* In help.c. */
void help_print(FILE *out);
void help_print_version(FILE *out);
