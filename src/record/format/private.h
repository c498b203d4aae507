/* What the encoder and the decoder are made of. Nothing outside this folder needs it. */
#pragma once

#include "data/filter.h"
#include "data/frame.h"
#include "record/format/line.h"

/* burst_fields.c: one port's entry in a frame's "bursts". */

/* bursts is NULL for a port that has none. */
void burst_fields_put(struct buffer *out, const struct bursts *bursts);

/* Returns false if it is malformed. */
bool burst_fields_read(const struct json *fields, struct bursts *bursts);

/* side_lines.c: the lines that go with the next frame of their host. */

/* A command whose words are its own. Zero it to start. */
struct recorded_command {
	struct command command;
	strings words;
};

/* Each puts its keys into a line that is open. */
void state_line_put(struct buffer *out, const struct saved_state *saved);
void command_line_put(struct buffer *out, const struct command *command);

/* Each replaces what its first argument held. They return 0 or -EBADMSG. */
int state_line_read(struct saved_state *saved, const struct json *line);
int command_line_read(struct recorded_command *recorded, const struct json *line);

void recorded_command_free(struct recorded_command *recorded);

/* host_decoder.c: the lines of one host become frames. */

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
	bool live;	 /* The host has been introduced, and has not failed since. */
	uint64_t frames; /* The frames since it was introduced. */
	VEC(struct decoded_port) ports;
	VEC(struct decoded_qp_snapshot) qp_snapshots;
	size_t next;		      /* Where the next search for a port starts. */
	size_t counters;	      /* The sum over all its ports. */
	int64_t time_ns, position_ns; /* Those of the host's last frame. */
	bool damaged;		      /* A line was damaged since that frame. */
	int64_t doubtful_until_ns;
	uint64_t lost;
	uint32_t joins; /* How many of its host lines had the key "joins". */
	struct expectations expect;
	struct entity *description; /* a reference to the host's facts, or NULL */

	/* These go with the host's next frame, and last until the one after. */
	struct saved_state saved;
	struct recorded_command command;
	bool has_saved_state, has_command;
};

/*
 * Each takes one line's object. They return 0; -EBADMSG for one that breaks the format; or
 * -E2BIG for one that is past a limit. The reason is in *why.
 */
int host_decoder_add_port(struct host_decoder *decoder, const struct json *line,
			  struct filter *filter, struct error *why);
int host_decoder_add_qp_snapshot(struct host_decoder *decoder, const struct json *line,
				 struct error *why);
/* frame->expect.ports becomes 0 if the filter leaves a port out. */
int host_decoder_read_frame(struct host_decoder *decoder, const struct json *line,
			    struct frame *frame, struct error *why);

/* After damage: a value that is said to be unchanged may have changed in a line that we missed. */
void host_decoder_doubt_values(struct host_decoder *decoder);

/* Forget everything but the host. */
void host_decoder_reset(struct host_decoder *decoder);

/* wrong_format.c: true, with advice in *error, for a line that cannot be a login banner. */
bool wrong_format_line(const char *line, size_t length, struct error *error);

/* In rank_fields.c: a frame's "ranks", if they were read. A malformed list leaves them unknown. */
void rank_fields_put(struct buffer *out, const struct frame *frame);
void rank_fields_read(const struct json *fields, struct frame *frame);
