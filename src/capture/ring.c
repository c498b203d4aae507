#include "capture/ring.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Each spare grows in time to the largest sample, so only a few are kept. */
#define MOST_SPARES 8

struct entry {
	struct sample sample;
	struct entry *older, *newer; /* of any host */
	struct entry *next;	     /* of the same host */
};

struct host_queue {
	struct entry *first, *last;
};

struct ring {
	pthread_mutex_t lock;
	struct entry ends; /* the newest comes before it, and the oldest after */
	VEC(struct host_queue) hosts;
	size_t count, capacity, events;
	struct entry *lent; /* to the consumer */
	struct entry *spares[MOST_SPARES];
	size_t spare_count;
	int fd;
	bool waiting, woken;
	int end; /* 0 until it has ended */
	struct error error;
};

struct ring *ring_new(size_t capacity)
{
	struct ring *ring = calloc(1, sizeof(*ring));

	if (!ring)
		return NULL;
	ring->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (ring->fd < 0) {
		free(ring);
		return NULL;
	}
	pthread_mutex_init(&ring->lock, NULL);
	ring->ends.older = ring->ends.newer = &ring->ends;
	ring->capacity = capacity;
	return ring;
}

static void free_entry(struct entry *entry)
{
	if (entry)
		sample_free(&entry->sample);
	free(entry);
}

static void recycle(struct ring *ring, struct entry *entry)
{
	if (ring->spare_count == MOST_SPARES) {
		free_entry(entry);
		return;
	}
	sample_clear(&entry->sample);
	ring->spares[ring->spare_count++] = entry;
}

/* Take out the oldest entry of a host. */
static struct entry *unlink_first(struct ring *ring, struct host_queue *queue)
{
	struct entry *entry = queue->first;

	queue->first = entry->next;
	entry->older->newer = entry->newer;
	entry->newer->older = entry->older;
	ring->count--;
	return entry;
}

static void link_last(struct ring *ring, struct host_queue *queue, struct entry *entry)
{
	entry->next = NULL;
	entry->older = ring->ends.older;
	entry->newer = &ring->ends;
	entry->older->newer = ring->ends.older = entry;
	if (queue->first)
		queue->last->next = entry;
	else
		queue->first = entry;
	queue->last = entry;
	ring->count++;
}

void ring_free(struct ring *ring)
{
	if (!ring)
		return;
	vec_each (queue, &ring->hosts)
		while (queue->first)
			free_entry(unlink_first(ring, queue));
	while (ring->spare_count)
		free_entry(ring->spares[--ring->spare_count]);
	free_entry(ring->lent);
	vec_free(&ring->hosts);
	close(ring->fd);
	pthread_mutex_destroy(&ring->lock);
	free(ring);
}

static void wake(struct ring *ring)
{
	if (ring->waiting)
		eventfd_write(ring->fd, 1);
	ring->woken |= ring->waiting;
	ring->waiting = false;
}

static int drop_first(struct ring *ring, struct host_queue *queue)
{
	struct sample *dropped = &queue->first->sample, *next = &queue->first->next->sample;

	if (events_prepend(&next->events, &dropped->events))
		return -ENOMEM;
	next->lost += dropped->lost + !dropped->baseline;
	recycle(ring, unlink_first(ring, queue));
	return 0;
}

static int add(struct ring *ring, const struct sample *sample)
{
	struct host_queue *queue;
	struct entry *entry;

	if (!vec_at(&ring->hosts, sample->host.index))
		return -ENOMEM;
	queue = &ring->hosts.items[sample->host.index];
	entry = ring->spare_count ? ring->spares[--ring->spare_count] : calloc(1, sizeof(*entry));
	if (!entry || sample_copy(&entry->sample, sample, WANT_COUNTERS)) {
		free_entry(entry);
		return -ENOMEM;
	}
	link_last(ring, queue, entry);
	ring->events += sample->events.count;
	return ring->count > ring->capacity && queue->first != entry ? drop_first(ring, queue) : 0;
}

void ring_push(struct ring *ring, const struct sample *sample)
{
	pthread_mutex_lock(&ring->lock);
	if (!ring->end && ring->events >= RING_MOST_EVENTS)
		ring->end = error_set(&ring->error, -ENOBUFS,
				      "the output was blocked until %d events were waiting",
				      RING_MOST_EVENTS);
	if (!ring->end)
		ring->end = error_system(&ring->error, add(ring, sample), "cannot keep a sample");
	wake(ring);
	pthread_mutex_unlock(&ring->lock);
}

void ring_end(struct ring *ring, int code, const struct error *error)
{
	pthread_mutex_lock(&ring->lock);
	if (!ring->end && code)
		ring->error = *error;
	if (!ring->end)
		ring->end = code ? code : -ENODATA;
	wake(ring);
	pthread_mutex_unlock(&ring->lock);
}

int ring_fd(const struct ring *ring)
{
	return ring->fd;
}

static int read_locked(struct ring *ring, const struct sample **sample, struct error *error)
{
	eventfd_t ignored;

	if (ring->lent)
		recycle(ring, ring->lent);
	ring->lent = NULL;
	if (ring->count) {
		ring->lent =
			unlink_first(ring, &ring->hosts.items[ring->ends.newer->sample.host.index]);
		ring->events -= ring->lent->sample.events.count;
		*sample = &ring->lent->sample;
		return 0;
	}
	if (ring->end)
		return error_set(error, ring->end, "%s", ring->error.text);
	if (ring->woken)
		eventfd_read(ring->fd, &ignored);
	ring->woken = false;
	ring->waiting = true;
	return -EAGAIN;
}

int ring_read(struct ring *ring, const struct sample **sample, struct error *error)
{
	int err;

	pthread_mutex_lock(&ring->lock);
	err = read_locked(ring, sample, error);
	pthread_mutex_unlock(&ring->lock);
	return err;
}
