/*
 * folders write DIR/ SECONDS: leaves what a recorder at 1 s would have.
 * folders seek PATH: prints the seconds of the slowest of the screen's seeks and steps back.
 */
#include "rails.h"
#include "record/write/recorder.h"
#include "tui/player.h"
#include "tui/views/views.h"
#include "util/clock.h"

#include <stdio.h>

#define SEEKS 100

static int write_folder(const char *path, long last_second)
{
	struct recorder_config config = { .name = path,
					  .cluster = cluster_new(
						  &(struct cluster_config){ .saves_state = true }),
					  .replays = true };
	const struct sample *sample;
	struct recorder *recorder = NULL;
	struct frame frame = { 0 };
	struct source *source;
	int err = rails_open(&source) ||
		  folder_open(&config.folder,
			      &(struct folder_config){ .path = path, .interval_ns = NS_PER_S },
			      NULL) ||
		  recorder_open(&recorder, &config);

	for (int second = 0; !err && second <= last_second; second++)
		err = rails_read(source, second, &frame) ||
		      cluster_add(config.cluster, &frame, 0, &sample) ||
		      !recorder_add(recorder, &frame, false);
	return err || recorder_close(recorder, NULL) || folder_close(config.folder);
}

static int64_t time_arrival(struct ui *ui, int64_t began_ns)
{
	bool changed = false;

	do
		player_advance(ui, &changed);
	while (ui->playback.goal != SEEK_NONE);
	return clock_now_ns() - began_ns;
}

static int time_seeks(const char *path)
{
	static struct catalog catalog;
	static struct settings settings;
	static struct ui ui = { .settings = &settings,
				.views = views,
				.playback = { .shown_ticks = -1, .stopped = true } };
	struct cluster_config cluster = { .keeps_history = true, .judges_jobs = true };
	struct replay_config config = { &catalog, .cluster = cluster_new(&cluster), WANT_BURSTS };
	struct overview overview;
	int64_t slowest_ns = 0;

	if (catalog_add(&catalog, path, NULL) || replay_open(&ui.feed, &config, NULL) ||
	    survey_open(&ui.survey, &config, &cluster, NULL))
		return 1;
	while (!survey_has_ended(ui.survey))
		clock_sleep_until(clock_now_ns() + 100 * NS_PER_MS);
	survey_overview(ui.survey, &overview);
	time_arrival(&ui, 0);
	for (int i = 0; i < SEEKS; i++) {
		int64_t wall_ns = overview.span.from_ns +
				  (int64_t)(drand48() *
					    (double)(overview.span.to_ns - overview.span.from_ns));
		int64_t began_ns = clock_now_ns(), took_ns;

		player_go_to(&ui, units_timestamp(wall_ns, false).text);
		took_ns = time_arrival(&ui, began_ns);
		slowest_ns = MAX(slowest_ns, took_ns);
		began_ns = clock_now_ns();
		player_step(&ui, -1);
		took_ns = time_arrival(&ui, began_ns);
		slowest_ns = MAX(slowest_ns, took_ns);
		if (llabs(ui_wall_ns(&ui) - wall_ns) > 3 * NS_PER_S)
			return 1;
	}
	printf("%.4f\n", seconds(slowest_ns));
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "write"))
		return write_folder(argv[2], strtol(argv[3], NULL, 10));
	return argc == 3 && !strcmp(argv[1], "seek") ? time_seeks(argv[2]) : 2;
}
