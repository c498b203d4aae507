/* Several simulated hosts, their frames in turn, and the recording of those. */
#pragma once

#include "capture/feed.h"
#include "record/format/encoder.h"
#include "reports/check.h"
#include "rig.h"

#define SITE_MOST_HOSTS 16

struct site {
	struct rig *hosts[SITE_MOST_HOSTS];
	size_t host_count;
	const char *problems[SITE_MOST_HOSTS]; /* why each cannot be read now, or NULL */
	struct cluster *cluster;	       /* which keeps history, and feeds the verdict */
	struct check verdict;
	struct cluster_state state; /* after the last site_run, with every host's history */
	struct encoder *encoder;
	struct buffer recording;
};

int site_setup(void **state);
int site_teardown(void **state);
#define site_test(test) cmocka_unit_test_setup_teardown(test, site_setup, site_teardown)

/* Add hosts h0, h1, ... with busy mlx5 ports hca0, hca1, ... */
void site_add(struct site *site, size_t hosts, size_t ports);

/* Take this many frames of each host through the cluster and into the recording. */
void site_run(struct site *site, int frames);

/* A replay of these bytes. Close it with replay_close, and then free the cluster. */
struct feed *replay_bytes(const struct buffer *bytes, struct cluster *cluster);
