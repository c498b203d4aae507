#include "cli/progress.h"
#include "cli/recording_input.h"
#include "cli/signals.h"
#include "util/text.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A host sends nothing while it reads a long file up to the period. */
#define FETCH_TIMEOUT_NS (120 * NS_PER_S)

#define PROGRESS_MS 200

struct fetch {
	struct sink sink;
	struct catalog *catalog;
	VEC(int) files;
	int ended; /* an eventfd */
};

static int take_failure(struct sink *sink, const struct frame *frame)
{
	struct fetch *fetch = container_of(sink, struct fetch, sink);

	fetch->catalog->all.items[frame->host.index].problem = text_dup(frame->problem);
	return 0;
}

static unsigned int wants_nothing(struct sink *sink, uint32_t host)
{
	return 0;
}

static void end(struct sink *sink, int code, const struct error *error)
{
	eventfd_write(container_of(sink, struct fetch, sink)->ended, 1);
}

static int wait_for_hosts(const struct fetch *fetch, struct error *error)
{
	struct pollfd fds[] = { { fetch->ended, POLLIN, 0 }, { signals_fd(), POLLIN, 0 } };
	struct progress_line line = progress_begin(true);

	while (!fds[0].revents && !signals_stop_requested()) {
		double bytes = 0;
		struct stat file;

		poll(fds, ARRAY_SIZE(fds), PROGRESS_MS);
		if (!progress_is_due(&line))
			continue;
		vec_each (fd, &fetch->files)
			bytes += fstat(*fd, &file) ? 0 : (double)file.st_size;
		progress_show(&line, "fetched %s from the hosts", units_bytes(bytes).text);
	}
	progress_end(&line);
	return fds[0].revents ? 0 : error_set(error, -EINTR, "the fetch was cut short");
}

static int copy_from_hosts(struct fetch *fetch, const struct plan *plan, struct error *error)
{
	struct remote_hosts_config config = { .names = &plan->hosts,
					      .route = &plan->route,
					      .command = &plan->remote_command,
					      .sink = &fetch->sink,
					      .files = fetch->files.items,
					      .interval_ns = FETCH_TIMEOUT_NS };
	struct remote_hosts *hosts = NULL;
	struct statvfs disk;
	int err = fstatvfs(*fetch->files.items, &disk) ? -errno : 0;

	if (!err) {
		/* Others on a login node need its temporary folder too. */
		config.most_copied_bytes =
			disk.f_blocks ? disk.f_bavail * disk.f_frsize / 2 : UINT64_MAX;
		err = remote_hosts_open(&hosts, &config);
	}
	err = err ? error_system(error, err, "cannot start") : wait_for_hosts(fetch, error);
	remote_hosts_close(hosts);

	return err;
}

/* A host that failed may have sent only what its login prints. */
static int drop_the_empty(struct catalog *catalog, struct error *error)
{
	const struct recording *first = catalog->all.items;
	bool has_any = false;

	vec_each (recording, &catalog->all) {
		if (recording->problem && !catalog_looks_like_recording(recording->path)) {
			free(recording->path);
			recording->path = NULL;
		}
		has_any |= recording->path != NULL;
	}
	return has_any ? 0
		       : error_set(error, -EHOSTDOWN, "%s%s: %s",
				   catalog->all.count > 1 ? "no host gave a recording. " : "",
				   first->host, first->problem);
}

int fetch_recordings(struct catalog *catalog, const struct plan *plan, struct error *error)
{
	struct fetch fetch = { { take_failure, wants_nothing, end },
			       catalog,
			       .ended = eventfd(0, EFD_CLOEXEC) };
	int err = fetch.ended < 0 ? error_system(error, -errno, "cannot start") : 0;

	for (size_t i = 0; !err && i < plan->hosts.count; i++) {
		err = catalog_add_spool(catalog, plan->hosts.items[i], error);
		if (err)
			break;
		vec_push(&fetch.files, catalog->all.items[i].fd);
		catalog->all.items[i].host = allocated(strdup(plan->hosts.items[i]));
	}
	if (!err && fetch.files.count)
		err = copy_from_hosts(&fetch, plan, error);
	if (fetch.ended >= 0)
		close(fetch.ended);
	vec_free(&fetch.files);
	return err ? err : drop_the_empty(catalog, error);
}
