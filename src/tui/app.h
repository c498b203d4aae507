/* The screen. */
#pragma once

#include "record/read/survey.h"
#include "tui/settings_file.h"

struct tui_config {
	struct feed *feed;     /* its cluster must keep history */
	struct survey *survey; /* of a replay that can be sought in; or NULL */
	struct settings *settings;
	struct settings_file *file; /* which they are saved to */
	const char *notice;	    /* to begin with; or NULL */
	int stop_fd;		    /* readable when it is time to leave */
	bool on_processes, on_gpus; /* it opens on that view */
	bool ascii, color;
};

/*
 * Run until the user quits. Returns 0; or -errno if the terminal is unusable, or if the feed
 * failed, which the screen shows until then.
 */
int tui_run(const struct tui_config *config, struct error *error);

/* Whether that table can show a column of this name on the screen; and be sorted by it. */
bool tui_has_column(enum table_id table, const char *name);
bool tui_sorts_by(enum table_id table, const char *name);
