#include "cli/recording_input.h"
#include "record/read/replay.h"

#include <poll.h>

static int read_through(struct cluster *cluster, const char *path, const struct filter *filter,
			struct error *error)
{
	struct catalog catalog = { .parts = 0 };
	struct replay_config config = { &catalog, filter, cluster };
	const struct sample *sample;
	struct feed *feed = NULL;
	int err;

	err = catalog_add(&catalog, path, error);
	if (!err)
		err = replay_open(&feed, &config, error);
	while (!err) {
		err = feed->read(feed, &sample, error);
		if (err == -EAGAIN && poll(&(struct pollfd){ feed->fd, POLLIN, 0 }, 1, -1) > 0)
			err = 0;
	}
	replay_close(feed);
	catalog_free(&catalog);
	/* Those errors mean that this node lacks its devices. */
	if (err == -ENODEV || err == -ENXIO)
		return -EINVAL;
	return err == -ENODATA ? 0 : err;
}

int earlier_read_since(const struct plan *plan, struct cluster_state *since, struct error *error)
{
	struct cluster *cluster =
		allocated(cluster_new(&(struct cluster_config){ .host_count = 0 }));
	int err = read_through(cluster, plan->since, &plan->filter, error);

	if (!err)
		err = error_system(error, cluster_snapshot(cluster, since, NO_HOST, WANT_COUNTERS),
				   "cannot keep %s", plan->since);
	cluster_free(cluster);
	return err;
}

int earlier_read_against(const struct plan *plan, struct diagnosis *against, struct error *error)
{
	struct cluster *cluster = allocated(cluster_new(
		&(struct cluster_config){ .judges_jobs = true, .is_asked_about = true }));
	int err;

	cluster_observe(cluster, diagnosis_observer(against));
	err = read_through(cluster, plan->against, &plan->filter, error);
	if (!err)
		err = error_system(error, cluster_conclude(cluster), "cannot keep %s",
				   plan->against);
	cluster_free(cluster);
	return err;
}
