/*
 * The past and the present are read alike: a window of time for all hosts, then its frames, then
 * the next window. At the present the windows are one scrape interval long. Each reaches a little
 * into the one before, for the samples that the server had not yet stored, and the framer drops
 * the repeats.
 */
#include "prometheus/fetcher.h"
#include "prometheus/search.h"
#include "util/clock.h"
#include "util/thread.h"

#include <sys/eventfd.h>
#include <unistd.h>

/* The rules settle in this many intervals, and a host that is silent is known to be. */
#define LEAD_IN_INTERVALS 3
#define LEAST_LEAD_IN_NS (60 * NS_PER_S)

/* The screen fills its graphs with up to this many scrapes, of one host and of all together. */
#define MOST_LEAD_SCRAPES 120
#define LEAD_SCRAPES_OF_ALL 20000
#define LEAST_LEAD_SCRAPES 2

#define SEARCH_AGAIN_NS (300 * NS_PER_S)
#define LONGEST_LAG_NS (120 * NS_PER_S)	 /* beyond this, the server has stopped scraping */
#define LONGEST_SCRAPE_NS (5 * NS_PER_S) /* a scrape is stored at its end, under its start */
#define LONGEST_RETRY_NS (60 * NS_PER_S)
#define LONGEST_DELAY_NS (60 * NS_PER_S) /* of some series behind the others, by remote write */

static struct prom_fetcher *fetcher_of(struct frame_stream *stream)
{
	return container_of(stream, struct prom_fetcher, stream);
}

static int64_t overlap_ns(const struct prom_fetcher *fetcher)
{
	return fetcher->fleet.interval_ns * 3 / 2;
}

/* A window reaches back to the scrape of a host whose next one is late, if the server can bear it.
 */
static int64_t window_start_ns(const struct prom_fetcher *fetcher, int64_t fetched_ns)
{
	int64_t awaited_ns =
		fetcher->pager.most_scrapes ? NEVER : prom_framer_awaited_ns(&fetcher->framer);

	return MIN(fetched_ns - overlap_ns(fetcher), awaited_ns - NS_PER_MS);
}

int64_t prom_fetcher_present_ns(struct prom_fetcher *fetcher)
{
	return clock_wall_ns() - fetcher->lag_ns;
}

static void tell_trouble(void *context, const char *text)
{
	struct prom_fetcher *fetcher = context;

	if (fetcher->tell && *text)
		fetcher->tell(text);
	pthread_mutex_lock(&fetcher->lock);
	error_set(&fetcher->state.trouble, 0, "%s", text);
	pthread_mutex_unlock(&fetcher->lock);
	eventfd_write(fetcher->ready, 1);
}

static void tell_progress(void *context, double share)
{
	struct prom_fetcher *fetcher = context;

	pthread_mutex_lock(&fetcher->lock);
	fetcher->state.share =
		fetcher->shares[0] + share * (fetcher->shares[1] - fetcher->shares[0]);
	pthread_mutex_unlock(&fetcher->lock);
	eventfd_write(fetcher->ready, 1);
}

int prom_fetcher_search(struct prom_fetcher *fetcher, struct period period, struct error *error)
{
	struct prom_fleet *fleet = &fetcher->fleet;
	bool is_of_present = period.to_ns >= prom_fetcher_present_ns(fetcher) - SEARCH_AGAIN_NS;
	int err;

	period.to_ns = is_of_present ? clock_wall_ns() : period.to_ns;
	err = prom_fleet_search(fleet, period, error);
	if (err || !fleet->interval_ns)
		return err;
	pthread_mutex_lock(&fetcher->lock);
	if (is_of_present) {
		int64_t late_ns = period.to_ns - fleet->newest_ns - fleet->interval_ns;

		fetcher->lag_ns = (late_ns > 0 && late_ns <= LONGEST_LAG_NS ? late_ns : 0) +
				  MIN(fleet->interval_ns / 2, LONGEST_SCRAPE_NS);
	}
	fetcher->host_count = fleet->hosts.count;
	fetcher->state.interval_ns = fleet->interval_ns;
	fetcher->state.lead_ns =
		fleet->interval_ns * (int64_t)CLAMP(LEAD_SCRAPES_OF_ALL / fleet->hosts.count,
						    LEAST_LEAD_SCRAPES, MOST_LEAD_SCRAPES);
	pthread_mutex_unlock(&fetcher->lock);
	return 0;
}

/* Listed hosts that are all being read cannot have moved to other targets. */
static bool needs_search(struct prom_fetcher *fetcher, struct period window)
{
	struct period known = fetcher->fleet.searched;
	bool may_change = !fetcher->fleet.listed->count;

	if (window.from_ns < known.from_ns)
		return true;
	vec_each (host, &fetcher->framer.hosts)
		may_change |= host->pace.told != ABSENCE_NONE;
	return (may_change || !fetcher->framer.hosts.count) &&
	       window.to_ns > known.to_ns + (fetcher->state.is_at_present ? SEARCH_AGAIN_NS : 0);
}

/* whole is the time that the progress is a share of. */
static int fill_window(struct prom_fetcher *fetcher, struct period window, struct period whole,
		       struct error *error)
{
	struct period searched = { window.from_ns - PROM_SEARCH_NS,
				   MAX(window.to_ns, window.from_ns + PROM_SEARCH_NS) };
	int err;

	fetcher->shares[0] = fetcher->is_viewed ? 0 : fetcher->state.share;
	fetcher->shares[1] = fetcher->is_viewed ? 1
						: (double)(window.to_ns - whole.from_ns) /
							  (double)(whole.to_ns - whole.from_ns);
	tell_progress(fetcher, 0);
	err = needs_search(fetcher, window) ? prom_fetcher_search(fetcher, searched, error) : 0;
	if (!err)
		err = prom_pager_fill(&fetcher->pager, window, error);

	return err;
}

/* Returns 0 or -EINTR. */
static int queue_frames(struct prom_fetcher *fetcher, struct period window)
{
	bool has_frame = true, is_stopping = false;

	prom_framer_begin(&fetcher->framer, window,
			  prom_fetcher_present_ns(fetcher) - LONGEST_DELAY_NS);
	while (has_frame && !is_stopping) {
		struct prom_queued_frame *slot =
			&fetcher->queue[fetcher->queued % PROM_QUEUED_FRAMES];

		frame_clear(&slot->frame);
		has_frame = prom_framer_next(&fetcher->framer, &slot->frame, &slot->problem);
		pthread_mutex_lock(&fetcher->lock);
		if (has_frame && fetcher->queued++ == fetcher->taken)
			eventfd_write(fetcher->ready, 1);
		while (fetcher->queued - fetcher->released == PROM_QUEUED_FRAMES &&
		       !fetcher->is_stopping)
			pthread_cond_wait(&fetcher->has_room, &fetcher->lock);
		is_stopping = fetcher->is_stopping;
		pthread_mutex_unlock(&fetcher->lock);
	}
	return is_stopping ? -EINTR : 0;
}

/* A server that does not answer leaves all the hosts unknown. */
static void fail_all_hosts(struct prom_fetcher *fetcher, const struct error *why)
{
	for (uint32_t host = 0; host < fetcher->fleet.hosts.count; host++)
		prom_window_clear(&fetcher->window, host)->failure = allocated(strdup(why->text));
}

static void note_fetched(struct prom_fetcher *fetcher, int64_t until_ns, bool is_at_present)
{
	pthread_mutex_lock(&fetcher->lock);
	fetcher->fetched_ns = until_ns;
	fetcher->state.is_at_present = is_at_present;
	pthread_mutex_unlock(&fetcher->lock);
	eventfd_write(fetcher->ready, 1);
}

/* Returns -ENODATA at the period's end; or what has stopped it. */
static int fetch_windows(struct prom_fetcher *fetcher, struct error *error)
{
	struct period asked = fetcher->framer.asked;
	int64_t start_ns = asked.from_ns -
			   MAX(LEAD_IN_INTERVALS * fetcher->fleet.interval_ns, LEAST_LEAD_IN_NS);
	/* The last sample that begins in the period ends after it. */
	int64_t end_ns = asked.to_ns == NEVER ? NEVER
					      : MIN(asked.to_ns + overlap_ns(fetcher),
						    prom_fetcher_present_ns(fetcher));
	int64_t from_ns = start_ns, retry_ns = 0;

	for (bool is_first = true; from_ns < end_ns;) {
		int64_t began_ns = clock_now_ns(),
			present_ns = end_ns == NEVER ? prom_fetcher_present_ns(fetcher) : end_ns;
		struct period window = { is_first ? from_ns : window_start_ns(fetcher, from_ns),
					 MIN(from_ns + prom_pager_window_ns(&fetcher->pager),
					     present_ns) };
		bool is_at_present = end_ns == NEVER && window.to_ns == present_ns;
		int err = window.to_ns > window.from_ns
				  ? fill_window(fetcher, window,
						(struct period){ start_ns, present_ns }, error)
				  : -EAGAIN;
		int64_t took_ns = clock_now_ns() - began_ns;

		if (err == -ERANGE)
			continue;
		if (err == -EINTR || err == -EOVERFLOW || (err && end_ns != NEVER) ||
		    (err && is_first && !fetcher->is_viewed))
			return err;
		tell_trouble(fetcher, err && err != -EAGAIN ? error->text : "");
		retry_ns = err ? CLAMP(2 * retry_ns, NS_PER_S, LONGEST_RETRY_NS) : 0;
		if (err && err != -EAGAIN && is_at_present)
			fail_all_hosts(fetcher, error);
		if (!err || (err != -EAGAIN && is_at_present)) {
			if (queue_frames(fetcher, window))
				return -EINTR;
			if (is_first && prom_framer_check_filter(&fetcher->framer, error))
				return -ENODEV;
			from_ns = window.to_ns;
			is_first = false;
			note_fetched(fetcher, from_ns, is_at_present);
		}
		/* The server never works for us for more than half of the time that we watch. */
		if (prom_server_pause(
			    &fetcher->server,
			    MAX(retry_ns, is_at_present
						  ? MAX(began_ns + fetcher->fleet.interval_ns -
								clock_now_ns(),
							took_ns)
						  : 0)))
			return -EINTR;
	}
	return -ENODATA;
}

static void *run(void *argument)
{
	struct prom_fetcher *fetcher = argument;
	struct error error = { "" };
	int end = fetch_windows(fetcher, &error);

	pthread_mutex_lock(&fetcher->lock);
	fetcher->end = end;
	fetcher->error = error;
	pthread_mutex_unlock(&fetcher->lock);
	eventfd_write(fetcher->ready, 1);
	return NULL;
}

void prom_fetcher_start(struct prom_fetcher *fetcher, struct period period)
{
	eventfd_t count;

	eventfd_read(fetcher->stop, &count);
	prom_framer_restart(&fetcher->framer);
	fetcher->framer.asked = period;
	fetcher->tell = NULL;
	fetcher->server.stop_fd = fetcher->stop;
	fetcher->queued = fetcher->taken = fetcher->released = 0;
	fetcher->is_stopping = fetcher->state.is_at_present = false;
	fetcher->state.share = 0;
	fetcher->state.given_ns = 0;
	fetcher->fetched_ns = period.from_ns;
	fetcher->hosts_taken = fetcher->was_taken.count = 0;
	fetcher->end = 0;
	fetcher->has_thread = !thread_start(&fetcher->thread, "rdmatop-fetch", run, fetcher);
	if (!fetcher->has_thread)
		fetcher->end = error_set(&fetcher->error, -EIO, "cannot start a thread");
}

void prom_fetcher_stop(struct prom_fetcher *fetcher)
{
	if (!fetcher->has_thread)
		return;
	pthread_mutex_lock(&fetcher->lock);
	fetcher->is_stopping = true;
	pthread_cond_signal(&fetcher->has_room);
	pthread_mutex_unlock(&fetcher->lock);
	eventfd_write(fetcher->stop, 1);
	pthread_join(fetcher->thread, NULL);
	fetcher->has_thread = false;
}

static int read_frame(struct frame_stream *stream, struct frame **frame, int *fd,
		      struct error *error)
{
	struct prom_fetcher *fetcher = fetcher_of(stream);
	eventfd_t count;
	int err = 0;

	pthread_mutex_lock(&fetcher->lock);
	fetcher->released = fetcher->taken;
	/* The thread is woken for many frames at once. */
	if (fetcher->queued - fetcher->released <= PROM_QUEUED_FRAMES / 2)
		pthread_cond_signal(&fetcher->has_room);
	if (fetcher->taken < fetcher->queued) {
		bool *was_taken;

		*frame = &fetcher->queue[fetcher->taken++ % PROM_QUEUED_FRAMES].frame;
		was_taken = vec_at(&fetcher->was_taken, (*frame)->host.index);
		fetcher->hosts_taken += !*was_taken;
		*was_taken = true;
	} else if (fetcher->end) {
		err = error_set(error, fetcher->end, "%s", fetcher->error.text);
	} else {
		eventfd_read(fetcher->ready, &count);
		fetcher->state.given_ns = fetcher->fetched_ns;
		*fd = fetcher->ready;
		err = -EAGAIN;
	}
	pthread_mutex_unlock(&fetcher->lock);
	return err;
}

static void enter(struct frame_stream *stream, int64_t position_ns)
{
	struct prom_fetcher *fetcher = fetcher_of(stream);

	prom_fetcher_stop(fetcher);
	prom_fetcher_start(fetcher,
			   (struct period){ MIN(position_ns, prom_fetcher_present_ns(fetcher) -
								     fetcher->state.lead_ns),
					    NEVER });
}

/* Frames that have been fetched are quicker to read on through than a new window is to fetch. */
static bool can_skip_to(struct frame_stream *stream, int64_t position_ns)
{
	struct prom_fetcher *fetcher = fetcher_of(stream);
	bool gains;

	pthread_mutex_lock(&fetcher->lock);
	gains = position_ns > fetcher->fetched_ns + fetcher->state.lead_ns;
	pthread_mutex_unlock(&fetcher->lock);
	return gains;
}

static bool knows_all_hosts(struct frame_stream *stream)
{
	struct prom_fetcher *fetcher = fetcher_of(stream);
	bool knows;

	pthread_mutex_lock(&fetcher->lock);
	knows = fetcher->hosts_taken == fetcher->host_count;
	pthread_mutex_unlock(&fetcher->lock);
	return knows;
}

static void describe(struct frame_stream *stream, struct fetch_state *state)
{
	struct prom_fetcher *fetcher = fetcher_of(stream);

	pthread_mutex_lock(&fetcher->lock);
	*state = fetcher->state;
	state->present_ns = prom_fetcher_present_ns(fetcher);
	pthread_mutex_unlock(&fetcher->lock);
}

int prom_fetcher_init(struct prom_fetcher *fetcher)
{
	fetcher->stream =
		(struct frame_stream){ read_frame, enter, can_skip_to, knows_all_hosts, describe };
	fetcher->server.tell = tell_trouble;
	fetcher->server.context = fetcher;
	fetcher->fleet.server = &fetcher->server;
	fetcher->window.fleet = &fetcher->fleet;
	fetcher->pager =
		(struct prom_pager){ &fetcher->fleet, &fetcher->window, tell_progress, fetcher };
	fetcher->framer.window = &fetcher->window;
	pthread_mutex_init(&fetcher->lock, NULL);
	pthread_cond_init(&fetcher->has_room, NULL);
	fetcher->stop = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	fetcher->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return fetcher->stop < 0 || fetcher->ready < 0 ? -errno : 0;
}

void prom_fetcher_free(struct prom_fetcher *fetcher)
{
	prom_fetcher_stop(fetcher);
	array_each (slot, fetcher->queue)
		frame_free(&slot->frame);
	vec_free(&fetcher->was_taken);
	prom_framer_free(&fetcher->framer);
	prom_window_free(&fetcher->window);
	prom_fleet_free(&fetcher->fleet);
	prom_server_free(&fetcher->server);
	if (fetcher->stop >= 0)
		close(fetcher->stop);
	if (fetcher->ready >= 0)
		close(fetcher->ready);
	pthread_cond_destroy(&fetcher->has_room);
	pthread_mutex_destroy(&fetcher->lock);
}
