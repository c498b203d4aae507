#include "site.h"
#include "record/read/replay.h"

#include <stdio.h>
#include <unistd.h>

int site_setup(void **state)
{
	struct site *site = *state = calloc(1, sizeof(*site));

	if (!site)
		return -1;
	site->verdict = (struct check){ .threshold = SEVERITY_WARNING, .name_hosts = true };
	site->cluster = cluster_new(&(struct cluster_config){ .keeps_history = true });
	cluster_observe(site->cluster, check_observer(&site->verdict));
	return 0;
}

int site_teardown(void **state)
{
	struct site *site = *state;

	for (size_t i = 0; i < site->host_count; i++)
		rig_teardown((void **)&site->hosts[i]);
	cluster_free(site->cluster);
	check_free(&site->verdict);
	cluster_state_free(&site->state);
	encoder_free(site->encoder);
	buffer_free(&site->recording);
	free(site);
	return 0;
}

void site_add(struct site *site, size_t hosts, size_t ports)
{
	check(site->host_count + hosts <= SITE_MOST_HOSTS, "hosts");
	while (hosts--) {
		struct rig **rig = &site->hosts[site->host_count];

		assert_int_equal(rig_setup((void **)rig), 0);
		(*rig)->host = (struct host){ .index = site->host_count, .remote = true };
		snprintf((*rig)->host.name, sizeof((*rig)->host.name), "h%zu", site->host_count++);
		rig_add_busy(*rig, &mlx5_ib, ports);
	}
}

void site_run(struct site *site, int frames)
{
	if (!site->encoder)
		site->encoder = encoder_new((struct recording_header){ .hosts = site->host_count });
	while (frames--) {
		for (size_t i = 0; i < site->host_count; i++) {
			const struct frame *frame =
				site->problems[i]
					? rig_absent_frame(site->hosts[i], site->problems[i])
					: rig_next_frame(site->hosts[i]);
			const struct sample *sample;

			assert_int_equal(cluster_add(site->cluster, frame, 0, &sample), 0);
			encoder_add(site->encoder, frame, &site->recording);
		}
	}
	assert_int_equal(cluster_snapshot(site->cluster, &site->state, EVERY_HOST, WANT_COUNTERS),
			 0);
}

struct feed *replay_bytes(const struct buffer *bytes, struct cluster *cluster)
{
	static struct catalog catalog;
	struct replay_config config = { .catalog = &catalog, .cluster = cluster };
	struct feed *feed;

	catalog_free(&catalog);
	assert_int_equal(catalog_add_spool(&catalog, "the recording", NULL), 0);
	assert_int_equal(buffer_write(bytes, catalog.all.items->fd, NULL), 0);
	assert_int_equal(replay_open(&feed, &config, NULL), 0);
	return feed;
}
