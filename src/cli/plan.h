/*
 * What one run does: its input, its limits, what it reads and judges, and its product. The options
 * are resolved into a plan once (see options.h), and everything after that reads only the plan.
 */
#pragma once

#include "data/filter.h"
#include "output/format.h"
#include "output/report_text.h"
#include "record/write/folder.h"
#include "remote/hostlist.h"
#include "remote/hosts.h"
#include "tui/settings_file.h"
#include "util/launcher.h"
#include "util/moment.h"

#include <stdio.h>

enum status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_FINDING = 3,
	STATUS_OUR_FAILURE = 125, /* with a COMMAND, whose own statuses take the others' place */
};

enum input {
	INPUT_LOCAL,
	INPUT_DEMO,
	INPUT_FABRIC, /* the switches, by management datagrams */
	INPUT_DEMO_FABRIC,
	INPUT_HOSTS,	  /* live, from rdmatop on each host */
	INPUT_REPLAY,	  /* recordings here */
	INPUT_FETCH,	  /* recordings on the hosts */
	INPUT_PROMETHEUS, /* what a server has scraped from the hosts, live or in the past */
};

enum product {
	PRODUCT_NONE, /* the run only records, serves metrics or checks */
	PRODUCT_SCREEN,
	PRODUCT_SAMPLES,
	PRODUCT_EVENTS,
	PRODUCT_DIAGNOSIS,
	PRODUCT_COMMAND_REPORT,
	PRODUCT_SUMMARY,
};

/* Which samples are printed. */
enum shown_samples {
	SHOW_EVERY_SAMPLE,
	SHOW_ONLY_SAMPLE, /* each host has just one, so a table can open with a line for each host
			   */
	SHOW_LAST_SAMPLE,
};

enum color_mode { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

/* A path or a text that was not given is NULL. */
struct plan {
	/* The input. */
	enum input input;
	struct filter filter;
	const char *sysfs;
	const char *story; /* of the demo, whose hosts are then named in hosts */
	bool no_ethtool;
	bool needs_no_device; /* a node without any RDMA device still has an answer */
	strings hosts, replays;
	struct host_notes host_notes;
	struct route route;
	struct remote_command remote_command;
	const char *prometheus, *curl_config;
	struct buffer matchers;	 /* of --match, as a query takes them */
	const char *running_job; /* the id of a Slurm job that runs on all the hosts */
	char *const *command;
	struct launch launch;
	bool only_runs_command; /* another rank of this node measures it */

	/* The limits. Each is 0 where there is none, and a replay's interval is 0 unless it thins.
	 */
	int64_t interval_ns, duration_ns;
	uint64_t count;
	struct moment from, to;
	int64_t look_back_ns;  /* a server has the time that a live run would have to watch */
	bool needs_every_host; /* so one that cannot be read fails the run */
	bool stops_when_sure;  /* a diagnosis without a limit of its own ends once it has its answer
				*/

	/* What is read and judged. */
	unsigned int wants; /* a set of enum want */
	int64_t burst_period_ns;
	uint64_t qps_per_s;
	/* By name, so a verdict can fail a check. Any run that reads ranks gives verdicts too. */
	bool judges_jobs;
	bool reads_neighbors;
	const char *cabling, *name_map;
	bool asks_for_gpus;  /* by name, so a GPU that cannot be read is unknown */
	enum severity check; /* the least that fails the run; or SEVERITY_NONE */
	struct expectations expect;
	struct policy policy;
	char *since, *against;

	/* The product, and what is written beside it. Paths have their % letters filled in. */
	enum product product;
	bool prints; /* false for the screen, for no product and for a quiet diagnosis */
	enum shown_samples shown;
	const struct format *format;
	struct format_options format_options; /* without the colour, which depends on the output */
	enum color_mode color;
	bool ascii;
	char *output, *record;
	bool records_to_folder;
	bool has_viewer; /* the recording goes to the rdmatop that started this one */
	struct keep keep;
	const char *listen;

	strings warnings; /* for the user, before the run begins */
	strings unseen;	  /* sentences on what was asked about and is known to be out of reach */
};

/* The screen changes these as it runs, so they are no part of the plan. */
struct preferences {
	struct settings
		settings; /* the saved ones that apply, with --columns and --sort over them */
	struct settings_file file;
	strings warnings;
};

/* True where the frames exist before the run does, and are pulled through a replay. */
static inline bool plan_replays(const struct plan *plan)
{
	return plan->input == INPUT_REPLAY || plan->input == INPUT_FETCH ||
	       plan->input == INPUT_PROMETHEUS;
}

/* Reports list the hosts by name, since a recording gives them in the order of their first frames.
 */
static inline bool plan_sorts_hosts(const struct plan *plan)
{
	return plan->prometheus || (plan_replays(plan) && !plan->hosts.count);
}

static inline bool plan_watches_fabric(const struct plan *plan)
{
	return plan->input == INPUT_FABRIC || plan->input == INPUT_DEMO_FABRIC;
}

/* True for --from or --to, and where a job's times stand in for them. */
static inline bool plan_has_period(const struct plan *plan)
{
	return plan->from.kind || plan->to.kind;
}

static inline bool plan_is_bounded(const struct plan *plan)
{
	return plan->count || plan->duration_ns;
}

/* True for the screen, and for samples as a printed table. */
static inline bool plan_shows_table(const struct plan *plan)
{
	return plan->product == PRODUCT_SCREEN ||
	       (plan->product == PRODUCT_SAMPLES && plan->format == &format_table);
}

/* True for a product that is written once, when the frames have ended. */
static inline bool plan_reports_at_end(const struct plan *plan)
{
	return plan->product == PRODUCT_DIAGNOSIS || plan->product == PRODUCT_SUMMARY;
}

static inline struct report_style plan_report_style(const struct plan *plan, bool color)
{
	return (struct report_style){ plan->format == &format_json, color,
				      plan->format_options.counters,
				      plan->format_options.processes };
}

static inline bool plan_has_color(const struct plan *plan, bool on_terminal)
{
	return plan->color == COLOR_AUTO ? on_terminal : plan->color == COLOR_ALWAYS;
}
