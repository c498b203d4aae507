/* Frames from a server, in the order of time, which a replay pulls in place of recordings. */
#pragma once

#include "data/frame.h"

/* How the asking of a server is going. Positions are times of the wall clock there. */
struct fetch_state {
	int64_t present_ns;  /* the latest position that the server has samples for */
	int64_t given_ns;    /* the reader has had all the frames up to here; or 0 */
	int64_t lead_ns;     /* how long before its goal a seek should enter, to fill the graphs */
	int64_t interval_ns; /* of the scrapes */
	double share; /* that has been fetched: of the period, or for a screen of its next part */
	bool began_at_present; /* no time of the past was asked for */
	bool is_at_present;    /* it has fetched all that there was */
	struct error trouble;  /* what holds it up; or empty */
};

struct frame_stream {
	/*
	 * Point *frame at the next one, which is the caller's to change until the next call.
	 * Returns 0; -EAGAIN, with what to poll in *fd; -ENODATA at a clean end; or another -errno.
	 */
	int (*read)(struct frame_stream *stream, struct frame **frame, int *fd,
		    struct error *error);

	/* Begin again, at or before the position. */
	void (*enter)(struct frame_stream *stream, int64_t position_ns);

	/* True if that would be quicker than reading on. */
	bool (*can_skip_to)(struct frame_stream *stream, int64_t position_ns);

	/* True once no more hosts are to be expected. */
	bool (*knows_all_hosts)(struct frame_stream *stream);

	void (*describe)(struct frame_stream *stream, struct fetch_state *state);
};

static inline struct fetch_state fetch_state_of(struct frame_stream *stream)
{
	struct fetch_state state;

	stream->describe(stream, &state);
	return state;
}
