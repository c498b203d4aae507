/* The producer that the plan names, the stage and recorder behind it, and their feed. */
#pragma once

#include "cable/cabling.h"
#include "capture/capture.h"
#include "capture/feed.h"
#include "capture/pipeline.h"
#include "cli/recorded_runs.h"
#include "cli/recording_input.h"
#include "cli/recording_output.h"
#include "prometheus/notes.h"
#include "prometheus/source.h"
#include "record/read/survey.h"
#include "remote/hosts.h"
#include "reports/check.h"
#include "reports/command_report.h"
#include "reports/coverage.h"
#include "reports/diagnosis.h"

/* Zero it, and set the plan. */
struct session {
	const struct plan *plan;

	/* The observers, which are whole after session_conclude. */
	struct check check;
	struct report report; /* of a COMMAND */
	struct summary summary;

	struct cluster_state since;
	struct coverage coverage;
	struct prom_notes notes;
	struct observer notes_observer;
	strings unseen; /* sentences on what was asked about and not seen */

	struct diagnosis diagnosis, against;
	struct cluster *cluster;
	struct feed *feed; /* a replay, or else ring_feed */
	struct feed ring_feed;
	struct pipeline pipeline;
	struct source *source; /* with its capture; or else the hosts */
	struct capture *capture;
	struct remote_hosts *hosts;
	struct prom_source *prometheus;
	struct cabling *cabling;

	struct recording_output output;
	struct recording_input input;
	struct recorded_runs runs;
	struct survey *survey; /* of a replay on the screen, unless it is from a pipe */

	bool has_warned;
	VEC(uint64_t) absences; /* by host: a hash of why it was said to be unread; or 0 */
	strings problems;	/* with cables; each is said once, for the first host that has it */
	bool stuck;		/* after the close: a reader is still inside a call */
	struct error stuck_with;
};

/* Find the devices, and create the recording. Returns 0 or -errno; close it either way. */
int session_open(struct session *session, struct error *error);

/* Begin to sample; and end that, which the close does in any case. */
int session_start(struct session *session, struct error *error);
void session_stop(struct session *session);

/*
 * After the stop: end the observers, and fill in unseen. If the plan prints a diagnosis or a
 * summary, that is appended to the writer's text; writer may be NULL. Returns 0 or -errno.
 */
int session_conclude(struct session *session, bool has_read_all, struct writer *writer,
		     struct error *error);

/* For a consumer without a screen: say on stderr what a sample shows to be lost or at risk. */
void session_warn(struct session *session, const struct sample *sample);

/* The file that is being recorded to, or -1. */
int session_recording_fd(const struct session *session);

/* Free everything but the check and unseen. Returns 0, or the -errno of a recording that failed. */
int session_close(struct session *session, struct error *error);

/* In prometheus_input.c: open the source and set the period; and stop it, and take its report. */
int prometheus_input_open(struct session *session, struct error *error);
void prometheus_input_conclude(struct session *session);

/* Likewise: gather what scrapes could not show, from a server or a recording of one; and tell it.
 */
void prometheus_notes_observe(struct session *session);
void prometheus_notes_conclude(struct session *session);
