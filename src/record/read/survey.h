/*
 * One pass over a whole replay, on a thread of its own, for the screen: where its findings are. It
 * also copies files into temporary segments, which are quick to seek in.
 */
#pragma once

#include "record/read/replay.h"

#define OVERVIEW_CELLS 1024

struct overview {
	struct period span; /* to_ns is 0 until it is known */
	struct overview_cell {
		bool is_recorded;
		uint8_t standing, raised; /* The worst finding that stood, and that was raised. */
	} cells[OVERVIEW_CELLS];
	int64_t reached_wall_ns; /* NEVER at the end */
	int64_t last_wall_ns;	 /* The last sample's time; 0 until the survey has ended. */
};

/* Which of `count` equal parts of the span a time lies in. */
int overview_part(struct period span, int64_t wall_ns, int count);

struct survey;

/* Both are as for the screen's own replay, whose catalog has no pipe. Returns 0 or -errno. */
int survey_open(struct survey **survey, const struct replay_config *replay,
		const struct cluster_config *cluster, struct error *error);
void survey_close(struct survey *survey);

/*
 * For a replay that follows, on the thread that reads it: refresh their catalog, and survey what is
 * new in it.
 */
void survey_read_on(struct survey *survey);

bool survey_has_ended(struct survey *survey);
void survey_overview(struct survey *survey, struct overview *overview);

/*
 * The position of the nearest warning or fault that is raised after this one, or with a direction
 * of -1 before it. Returns 0, -ENOENT, or -EAGAIN while that is not known.
 */
int survey_find_alarm(struct survey *survey, int64_t position_ns, int direction, int64_t *found_ns);

/* Give a cluster that begins again at this position the events from before it. */
void survey_fill_log(struct survey *survey, struct cluster *cluster, int64_t position_ns);
