/* A live run's sink: each frame goes through the cluster stage, to the recorder and to the ring. */
#pragma once

#include "capture/editor.h"
#include "capture/ring.h"
#include "capture/sink.h"
#include "capture/source.h"
#include "cluster/cluster.h"

/* What the consumer needs from the ring. It can take anything else from a snapshot. */
enum delivery {
	DELIVER_SAMPLES,
	DELIVER_TIMES, /* every sample, without its ports, findings and processes */
	DELIVER_NEWS,  /* likewise, but only those with events, a baseline or a risk */
};

/* Zero it, and set the first part. All of that is borrowed. */
struct pipeline {
	struct cluster *cluster;
	struct ring *ring;
	enum delivery delivery;
	unsigned int wants; /* of every host */
	/* Optional. routine is as in the frame's sample. */
	bool (*record)(void *recorder, const struct frame *frame, bool routine);
	void *recorder;
	struct frame_editor *editor; /* optional */
	struct source *source;	     /* optional: the one that its frames come from */

	struct sink sink;
	atomic_bool with_bursts;    /* beyond its wants; any thread may set it */
	atomic_uint_fast64_t focus; /* a host, and what more is wanted of it */
};

struct sink *pipeline_sink(struct pipeline *pipeline);

/* Any thread: want more of this host, and no more of any other. */
void pipeline_set_wants(struct pipeline *pipeline, uint32_t host, unsigned int wants);
