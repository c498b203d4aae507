/* One host's part of a recording: its lines become frames. Private to the decoder. */
#pragma once

#include "data/filter.h"
#include "data/frame.h"
#include "record/format/line.h"
#include "record/format/line_values.h"
#include "record/format/side_lines.h"

#include <jansson.h>

struct decoded_port {
	uint64_t id;
	struct entity *entity;
	uint64_t *values; /* the last one for each reading index */
	bool *known;
	bool admitted, used;
};

struct decoded_qp_snapshot {
	uint64_t id;
	struct qp_snapshot *qp_snapshot;
	bool used;
};

struct host_decoder {
	struct host host;
	bool live;	 /* it has been introduced, and has not failed since */
	uint64_t frames; /* since then */
	VEC(struct decoded_port) ports;
	VEC(struct decoded_qp_snapshot) qp_snapshots;
	size_t next;		      /* where the search for a port starts */
	size_t counters;	      /* on all its ports */
	int64_t time_ns, position_ns; /* of its last frame */
	bool damaged;		      /* since its last frame */
	int64_t doubtful_until_ns;
	uint64_t lost;
	uint32_t joins; /* recordings that its lines say have followed each other */
	struct expectations expect;
	bool resumes; /* it is a copy, whose reader has had no frame */

	/* These go with its next frame, and last until the one after. */
	struct saved_state saved;
	struct recorded_command command;
	bool has_saved_state, has_command;
};

/*
 * Each takes one line's object. They return 0; -EBADMSG for one that breaks the format, or
 * -E2BIG for one that is past a limit, with the reason in *why; or -ENOMEM.
 */
int host_decoder_add_port(struct host_decoder *decoder, const json_t *line, struct filter *filter,
			  struct error *why);
int host_decoder_add_qp_snapshot(struct host_decoder *decoder, const json_t *line,
				 struct error *why);
/* frame->expect.ports becomes 0 if the filter leaves a port out. */
int host_decoder_read_frame(struct host_decoder *decoder, const json_t *line, struct frame *frame,
			    struct error *why);

/* After damage: a value that is said to be unchanged may have changed in a line that we missed. */
void host_decoder_doubt_values(struct host_decoder *decoder);

/* To go on from here later. *to must be reset afterwards in any case. Returns 0 or -ENOMEM. */
int host_decoder_copy(struct host_decoder *to, const struct host_decoder *from);

/* Forget everything but the host. */
void host_decoder_reset(struct host_decoder *decoder);
