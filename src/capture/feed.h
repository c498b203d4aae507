/* Where a consumer gets its samples: a ring that a producer fills, or a recording that it pulls. */
#pragma once

#include "capture/frame_stream.h"
#include "cluster/cluster.h"

struct feed {
	/*
	 * Point *sample at the next one, which is valid until the next call. Returns 0; -EAGAIN if
	 * there is none yet; -ENODATA at a clean end; or a failure that *error describes.
	 */
	int (*read)(struct feed *feed, const struct sample **sample, struct error *error);
	int fd;			 /* to poll after -EAGAIN */
	struct cluster *cluster; /* which the samples have passed through */

	/* Each of these is NULL where the feed cannot do it. */
	void (*set_wants)(struct feed *feed, uint32_t host, unsigned int wants); /* of no other */
	bool (*toggle_bursts)(struct feed *feed); /* of every host; returns whether they are on */
	void (*set_interval)(struct feed *feed, int64_t interval_ns);
	/* Like read, but only say where the next sample lies. */
	int (*peek)(struct feed *feed, int64_t *position_ns, struct error *error);
	/* Empty the cluster, and give the samples from this position on. It may have had some
	 * before. */
	int (*restart_at)(struct feed *feed, int64_t position_ns, struct error *error);
	bool (*can_skip_to)(const struct feed *feed,
			    int64_t position_ns); /* so that is quicker than reading on */
	int64_t (*position_of)(const struct feed *feed, int64_t wall_ns);
	/* After its end: have the next read look for what a recorder has added since. */
	void (*read_on)(struct feed *feed);
	struct frame_stream *stream; /* where its frames are fetched from a server */

	int64_t interval_ns;  /* 0 where only the samples tell */
	const strings *hosts; /* the names of those that are expected, by index; or NULL */
	bool recorded;	      /* it has no pace of its own, and can be peeked at */
};
