/* Opening, reading and closing a monitor. */
#include "lib/monitor.h"
#include "lib/span_totals.h"

#include <stdatomic.h>

#define LONGEST_WAIT_NS (3 * NS_PER_S)

/* How many forks lie between the first process and this one. A new child has one thread. */
static unsigned int forks;

static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static struct rdmatop *open_monitors;

static void enter_child(void)
{
	forks++;
	pthread_mutex_init(&open_lock, NULL);
	open_monitors = NULL;
	*span_stack_own() = (struct span_stack){ .depth = 0 };
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, enter_child);
}

static void note_open(struct rdmatop *monitor)
{
	pthread_mutex_lock(&open_lock);
	monitor->next = open_monitors;
	open_monitors = monitor;
	pthread_mutex_unlock(&open_lock);
}

/* Where the list holds this monitor, or else its end. */
static struct rdmatop **place_of(uint64_t serial)
{
	struct rdmatop **place = &open_monitors;

	while (*place && (*place)->serial != serial)
		place = &(*place)->next;
	return place;
}

static void note_closed(const struct rdmatop *monitor)
{
	pthread_mutex_lock(&open_lock);
	*place_of(monitor->serial) = monitor->next;
	pthread_mutex_unlock(&open_lock);
}

void monitors_forget_closed(struct span_stack *stack)
{
	pthread_mutex_lock(&open_lock);
	for (int at = stack->depth - 1; at >= 0; at--)
		if (!*place_of(stack->spans[at].monitor))
			span_stack_remove(stack, at);
	pthread_mutex_unlock(&open_lock);
}

/* Its threads stayed in the parent, and may have left any lock held or any list half changed. */
static bool is_inherited(const struct rdmatop *monitor)
{
	return monitor->forks != forks;
}

int monitor_check(const struct rdmatop *monitor)
{
	if (!monitor)
		return FAIL(-EINVAL, "the monitor is NULL");
	if (is_inherited(monitor))
		return FAIL(-ECHILD, "this monitor is the parent process's: open one in the child");
	return 0;
}

static int take_frame(struct sink *sink, const struct frame *frame)
{
	struct rdmatop *monitor = container_of(sink, struct rdmatop, sink);
	const struct sample *sample;
	int err = cluster_add(monitor->cluster, frame, 0, &sample);

	if (err)
		return err;
	pthread_mutex_lock(&monitor->lock);
	if (sample->baseline) {
		monitor->host = sample->host;
		monitor->wall_offset_ns = sample->start_wall_ns - sample->start_ns;
	}
	err = sample_buffer_add(&monitor->samples, sample);
	span_totals_share_out(&monitor->span_totals, sample, clock_now_ns());
	monitor->started = true;
	pthread_cond_broadcast(&monitor->progress);
	pthread_mutex_unlock(&monitor->lock);
	return err == -ENOBUFS && monitor->config.when_full == RDMATOP_STOP_WHEN_FULL ? err : 0;
}

static unsigned int want_nothing(struct sink *sink, uint32_t host)
{
	return 0;
}

static void end_frames(struct sink *sink, int code, const struct error *error)
{
	struct rdmatop *monitor = container_of(sink, struct rdmatop, sink);

	pthread_mutex_lock(&monitor->lock);
	monitor->end = error_set(&monitor->error, code ? code : -ENODATA, "%s",
				 code ? error->text
				      : "the capture has stopped, and every sample has been read");
	pthread_cond_broadcast(&monitor->progress);
	pthread_mutex_unlock(&monitor->lock);
}

/* Wait for the end of the capture, or only for its start. */
static void await(struct rdmatop *monitor, bool start)
{
	pthread_mutex_lock(&monitor->lock);
	while (!monitor->end && !(start && monitor->started))
		clock_wait(&monitor->progress, &monitor->lock, NEVER);
	pthread_mutex_unlock(&monitor->lock);
}

void monitor_await_samples(struct rdmatop *monitor, int64_t until_ns)
{
	int64_t deadline_ns = until_ns + LONGEST_WAIT_NS;

	pthread_mutex_lock(&monitor->lock);
	while (!monitor->end && !stretch_is_sampled(&monitor->samples, until_ns) &&
	       clock_now_ns() < deadline_ns)
		clock_wait(&monitor->progress, &monitor->lock, deadline_ns);
	pthread_mutex_unlock(&monitor->lock);
}

static int start(struct rdmatop *monitor)
{
	const struct rdmatop_config *config = &monitor->config;
	struct capture_config capture = { .source = monitor->source,
					  .clock = clock_system(),
					  .sink = &monitor->sink,
					  .interval_ns = config->interval_ns };
	size_t ports = monitor->source->port_count;
	int err = sample_buffer_init(&monitor->samples, (config->port_samples + ports - 1) / ports,
				     config->when_full == RDMATOP_OVERWRITE_OLDEST);

	monitor->sink = (struct sink){ take_frame, want_nothing, end_frames };
	monitor->cluster = cluster_new(&(struct cluster_config){ .host_count = 1 });
	if (!err)
		err = monitor->cluster ? capture_open(&monitor->capture, &capture) : -ENOMEM;
	return FAIL_SYSTEM(err, "cannot start the capture");
}

int rdmatop_open(rdmatop **out, const rdmatop_config *config)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static atomic_uint_fast64_t serials;
	struct rdmatop *monitor;
	int err;

	if (!out)
		return FAIL(-EINVAL, "the place for the monitor is NULL");
	*out = NULL;
	monitor = calloc(1, sizeof(*monitor));
	if (!monitor)
		return FAIL_SYSTEM(-ENOMEM, "cannot open a monitor");
	pthread_once(&once, watch_forks);
	monitor->forks = forks;
	monitor->serial = ++serials;
	pthread_mutex_init(&monitor->lock, NULL);
	note_open(monitor);
	pthread_mutex_init(&monitor->probe.lock, NULL);
	clock_cond_init(&monitor->progress);
	err = FAIL_SYSTEM(config_copy(&monitor->config, config), "cannot open a monitor");
	if (!err)
		err = config_open_source(&monitor->config, &monitor->source);
	if (!err)
		err = start(monitor);
	if (err) {
		rdmatop_close(monitor);
		return err;
	}
	await(monitor, true);
	*out = monitor;
	return 0;
}

int rdmatop_stop(rdmatop *monitor)
{
	if (!monitor)
		return FAIL(-EINVAL, "the monitor is NULL");
	if (is_inherited(monitor))
		return 0;
	capture_finish(monitor->capture);
	await(monitor, false);
	return 0;
}

void rdmatop_close(rdmatop *monitor)
{
	if (!monitor || is_inherited(monitor))
		return;
	capture_close(monitor->capture);
	note_closed(monitor);
	source_close(monitor->source);
	source_close(monitor->probe.source);
	model_free(&monitor->probe.model);
	frame_free(&monitor->probe.frame);
	sample_free(&monitor->probe.sample);
	cluster_free(monitor->cluster);
	sample_buffer_free(&monitor->samples);
	span_totals_free(&monitor->span_totals);
	config_release(&monitor->config);
	pthread_cond_destroy(&monitor->progress);
	pthread_mutex_destroy(&monitor->probe.lock);
	pthread_mutex_destroy(&monitor->lock);
	free(monitor);
}

int rdmatop_read(rdmatop *monitor, rdmatop_sample *sample, int timeout_ms)
{
	int64_t deadline_ns = timeout_ms < 0 ? NEVER : clock_now_ns() + timeout_ms * NS_PER_MS;
	int err = monitor_check(monitor);

	if (err)
		return err;
	if (!sample)
		return FAIL(-EINVAL, "the sample is NULL");
	pthread_mutex_lock(&monitor->lock);
	while ((err = sample_buffer_read(&monitor->samples, &sample->sample)) == -EAGAIN &&
	       !monitor->end && clock_now_ns() < deadline_ns)
		clock_wait(&monitor->progress, &monitor->lock, deadline_ns);
	if (err != -EAGAIN)
		err = FAIL_SYSTEM(err, "cannot copy a sample");
	else if (monitor->end)
		err = FAIL(monitor->end, "%s", monitor->error.text);
	else
		err = FAIL(err, "there is no new sample yet");
	pthread_mutex_unlock(&monitor->lock);
	return err;
}

static uint64_t read_count(struct rdmatop *monitor, bool lost)
{
	uint64_t count;

	if (!monitor || is_inherited(monitor))
		return 0;
	pthread_mutex_lock(&monitor->lock);
	count = lost ? monitor->samples.lost : monitor->samples.accepted;
	pthread_mutex_unlock(&monitor->lock);
	return count;
}

uint64_t rdmatop_accepted(rdmatop *monitor)
{
	return read_count(monitor, false);
}

uint64_t rdmatop_lost(rdmatop *monitor)
{
	return read_count(monitor, true);
}
