#include "cli/session.h"
#include "core/text.h"
#include "source/demo.h"
#include "source/kernel.h"

#include <sys/resource.h>

/* Left for the readers' sockets and folders, and for output. */
#define RESERVED_FDS 320
#define MOST_FDS 65536

/* The ring is transport, and only has to ride out a consumer's hiccup. */
#define RING_BYTES (2 << 20)
#define RING_BYTES_A_PORT 768
#define RING_BYTES_FOR_COUNTERS 2048
#define LEAST_RING_SAMPLES 8

#define SETTLE_NS (100 * NS_PER_MS)

static struct session *session_of(struct feed *feed)
{
	return container_of(feed, struct session, ring_feed);
}

static int read_ring(struct feed *feed, struct sample *out, struct error *error)
{
	return ring_read(session_of(feed)->reader, out, error);
}

static void set_wants(struct feed *feed, unsigned int wants)
{
	ring_reader_set_wants(session_of(feed)->reader, wants);
	capture_nudge(session_of(feed)->capture);
}

static void set_interval(struct feed *feed, int64_t interval_ns)
{
	feed->interval_ns = interval_ns;
	capture_set_interval(session_of(feed)->capture, interval_ns);
}

/* Raise the limit on open files as far as we may, and say how many are to spare. */
static size_t spare_fds(void)
{
	struct rlimit limit, raised;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return 0;
	raised = (struct rlimit){ MAX(limit.rlim_cur, MIN(limit.rlim_max, MOST_FDS)),
				  limit.rlim_max };
	if (!setrlimit(RLIMIT_NOFILE, &raised))
		limit = raised;
	return MIN(limit.rlim_cur, MOST_FDS) - MIN(limit.rlim_cur, RESERVED_FDS);
}

static int open_source(struct session *session, struct error *error)
{
	const struct options *options = session->options;
	struct kernel_config config = { .sysfs = options->given[OPTION_SYSFS],
					.filter = &options->filter,
					.qps_per_s = (unsigned int)options->qps_per_s };

	if (options_have(options, OPTION_DEMO))
		return demo_open(&session->source, &options->filter, error);
	config.spare_fds = spare_fds();
	return kernel_open(&session->source, &config, error);
}

int session_open(struct session *session, const struct options *options, unsigned int wants,
		 struct error *error)
{
	*session = (struct session){ .options = options, .feed = &session->ring_feed };
	session->ring = ring_new(RING_OVERWRITE);
	session->reader = session->ring ? ring_reader_new(session->ring, wants) : NULL;
	if (!session->reader)
		return error_system(error, -errno, "cannot start");
	session->ring_feed = (struct feed){ .read = read_ring,
					    .fd = ring_reader_fd(session->reader),
					    .set_wants = set_wants,
					    .set_interval = set_interval,
					    .interval_ns = options->interval_ns };
	return open_source(session, error);
}

static size_t ring_capacity(struct ring *ring, size_t ports)
{
	size_t port_bytes = RING_BYTES_A_PORT +
			    (ring_wants(ring) & WANT_COUNTERS ? RING_BYTES_FOR_COUNTERS : 0);

	return MAX(RING_BYTES / (sizeof(struct sample) + ports * port_bytes), LEAST_RING_SAMPLES);
}

int session_start(struct session *session, struct error *error)
{
	const struct options *options = session->options;
	struct capture_config config = { .source = session->source,
					 .clock = clock_system(),
					 .ring = session->ring,
					 .expect = options->expect,
					 .interval_ns = options->interval_ns,
					 .duration_ns = options->duration_ns,
					 .count = options->count };
	int err = ring_allocate(session->ring,
				ring_capacity(session->ring, session->source->port_count));

	if (!err)
		err = capture_open(&session->capture, &config);
	return err ? error_system(error, err, "cannot start the capture") : 0;
}

void session_close(struct session *session, char *stuck, size_t size)
{
	int64_t until_ns = clock_now_ns() + SETTLE_NS;
	const char *busy = NULL;

	capture_close(session->capture);
	/* A reader that is merely in the middle of a pass is not stuck. */
	while (session->source && (busy = kernel_busy_device(session->source)) &&
	       clock_now_ns() < until_ns)
		clock_sleep_until(clock_now_ns() + NS_PER_MS);
	text_copy(stuck, size, busy ? busy : "");
	source_close(session->source);
	ring_free(session->ring);
}
