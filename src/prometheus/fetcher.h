/* The thread that asks the server for window after window, and the queue of its frames. */
#pragma once

#include "capture/frame_stream.h"
#include "prometheus/frames.h"
#include "prometheus/pages.h"

#include <pthread.h>

/* A search looks back this far, and so meets at least two scrapes of any target. */
#define PROM_SEARCH_NS (600 * NS_PER_S)

#define PROM_QUEUED_FRAMES 256

struct prom_queued_frame {
	struct frame frame;
	struct error problem;
};

/* While the thread runs, it alone uses all that comes before the lock. */
struct prom_fetcher {
	struct frame_stream stream;
	struct prom_server server;
	struct prom_fleet fleet;
	struct prom_window window;
	struct prom_pager pager;
	struct prom_framer framer;
	double shares[2]; /* the progress before the window at hand, and after it */
	bool is_viewed;
	void (*tell)(const char *why); /* hears of trouble until the thread is started */

	pthread_t thread;
	bool has_thread;
	int stop, ready; /* eventfds */

	pthread_mutex_t lock;
	pthread_cond_t has_room;
	struct prom_queued_frame queue[PROM_QUEUED_FRAMES];
	uint64_t queued, taken,
		released; /* frames so far; the reader holds one that it has taken */
	bool is_stopping;
	int end; /* 0 while more may come */
	struct error error;
	struct fetch_state state;
	int64_t lag_ns;	    /* how far the server's samples are behind our clock */
	int64_t fetched_ns; /* the end of the last window */
	size_t host_count, hosts_taken;
	VEC(bool) was_taken; /* by host; the reader's own */
};

/* Tie a zeroed fetcher's parts together. Returns 0 or -errno; free it either way. */
int prom_fetcher_init(struct prom_fetcher *fetcher);
void prom_fetcher_free(struct prom_fetcher *fetcher);

/* The latest time that the server should have all samples for. */
int64_t prom_fetcher_present_ns(struct prom_fetcher *fetcher);

/* As prom_fleet_search. A search of the present also measures the server's lag. */
int prom_fetcher_search(struct prom_fetcher *fetcher, struct period period, struct error *error);

/* Give the frames of this period, after a lead-in. */
void prom_fetcher_start(struct prom_fetcher *fetcher, struct period period);
void prom_fetcher_stop(struct prom_fetcher *fetcher);
