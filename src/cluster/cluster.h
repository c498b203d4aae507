/*
 * The stage that every frame passes through, and that outlives connections and files. It runs on
 * the producer's thread, where no consumer can hide a fault from it, and takes time only from
 * frames. One node is a cluster of one.
 */
#pragma once

#include "cluster/observer.h"
#include "cluster/state.h"

struct cluster_config {
	struct expectations expect; /* each that is 0 is taken from the frames */
	struct policy policy;
	bool asks_for_gpus;		   /* so one that cannot be read is unknown */
	const struct cluster_state *since; /* optional and borrowed, with its counters */
	size_t host_count;		   /* those that are expected, where that is known */
	bool keeps_history;		   /* for graphs, peaks and the log */
	bool judges_jobs;	/* a replay also does, from the first frame of a run that did */
	bool asks_for_verdicts; /* so they may fail a check; likewise */
	bool saves_state;	/* so each host's job is followed, if not judged */
	const char *job; /* optional and borrowed: the id of one that all hosts are known to run */
	bool is_asked_about; /* someone waits for a diagnosis, so a silent job is taken to be in
				trouble */
	unsigned int viewed_wants; /* read only while a viewer looks at them, and so no evidence
				      about jobs */
	bool serves_peaks;	   /* of every port's last minute, however many hosts there are */
};

struct cluster;

/* NULL without memory. */
struct cluster *cluster_new(const struct cluster_config *config);
void cluster_free(struct cluster *cluster);

/* Before the first frame. The observer is borrowed; read it only once the frames have ended. */
void cluster_observe(struct cluster *cluster, struct observer *observer);

/*
 * One thread: make a sample with the parts in wants, which is valid until its next call.
 * Returns 0 or -ENOMEM.
 */
int cluster_add(struct cluster *cluster, const struct frame *frame, unsigned int wants,
		const struct sample **sample);

/* Once the frames have ended: judge the jobs once more, and end the observers. 0 or -ENOMEM. */
int cluster_conclude(struct cluster *cluster);

/* That thread: the frames begin again. The mark is set again when they reach it. */
void cluster_restart(struct cluster *cluster);

/* That thread: append what is remembered of a host that has had a frame. 0 or -ENOMEM. */
int cluster_save_state(struct cluster *cluster, uint32_t host, struct saved_state *saved);

/* That thread: log an event from before the frames begin. 0 or -ENOMEM. */
int cluster_log(struct cluster *cluster, const struct event *event);

/* The rest are for any thread. These two are as cluster_state_copy and cluster_state_mark. */
int cluster_snapshot(struct cluster *cluster, struct cluster_state *to, uint32_t detailed,
		     unsigned int wants);
int cluster_mark(struct cluster *cluster, int64_t wall_ns);

/* From now on keep this host's whole history, however many hosts there are. */
void cluster_open_host(struct cluster *cluster, uint32_t host);

/* How many it has taken, which tells whether a snapshot is still current. */
uint64_t cluster_frames(struct cluster *cluster);
