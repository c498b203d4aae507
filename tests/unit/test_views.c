/* The views and the player over a recording, drawn into curses' memory. */
#include "record/read/replay.h"
#include "site.h"
#include "tui/actions.h"
#include "tui/keys.h"
#include "tui/player.h"
#include "tui/views/views.h"
#include "tui/widgets/table.h"

#include <curses.h>
#include <regex.h>

#define WIDTH 200
#define HEIGHT 40

static struct ui ui;
static struct settings settings;
static targets drawn;
static struct buffer shown;

static void draw(void)
{
	char line[WIDTH + 1];

	ui_focus(&ui)->viewport = chrome_draw(&ui);
	buffer_clear(&shown);
	for (int y = 0; y < LINES; y++) {
		mvinnstr(y, 0, line, WIDTH);
		buffer_printf(&shown, "%s\n", line);
	}
}

/* The keys come at once, as with key repeat. Then the player runs until it has arrived. */
static void press(const char *keys)
{
	bool changed = false;

	for (; *keys; keys++) {
		keys_handle(&ui, *keys);
		ui_update(&ui);
	}
	while (!player_advance(&ui, &changed))
		continue;
	ui_refresh(&ui);
	ui_update(&ui);
	draw();
}

static bool shows(const char *pattern)
{
	regex_t compiled;
	bool found;

	assert_int_equal(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE), 0);
	found = !regexec(&compiled, buffer_string(&shown), 0, NULL, 0);
	regfree(&compiled);
	if (!found)
		fputs(buffer_string(&shown), stderr);
	return found;
}

#define check_shows(pattern) check(shows(pattern), "the screen")

/* Stopped, at the recording's end. */
static void open_replay(const struct site *site)
{
	struct cluster *cluster = cluster_new(&(struct cluster_config){ .keeps_history = true });

	ui = (struct ui){ .feed = replay_bytes(&site->recording, cluster),
			  .settings = &settings,
			  .targets = &drawn,
			  .views = views,
			  .playback = { .shown_ticks = -1, .stopped = true },
			  .zoom = -1 };
	theme_init(&ui.theme, true, false);
	resizeterm(HEIGHT, WIDTH);
	press(">");
}

static int close_replay(void **state)
{
	struct cluster *cluster = ui.feed->cluster;

	replay_close(ui.feed);
	cluster_free(cluster);
	ui_free(&ui);
	settings_free(&settings);
	settings = (struct settings){ 0 };
	buffer_free(&shown);
	return site_teardown(state);
}

#define view_test(test) cmocka_unit_test_setup_teardown(test, site_setup, close_replay)

static int second_shown(void)
{
	return (int)((ui.state.position_ns - ui.playback.first_ns) / NS_PER_S);
}

static void the_rail_map_goes_by_name(void **state)
{
	struct site *site = *state;

	site_add(site, 16, 4);
	site->hosts[4]->ports[1].absent = true;
	rig_counter(&site->hosts[4]->ports[2], "out_of_buffer")->per_s = 5000;
	site_run(site, 10);
	open_replay(site);
	resizeterm(20, WIDTH);
	press("4");
	check_shows("hca1/1 ([+]{7} ){4} {8}([+]{7} ){11} *$");
	check_shows("hca2/1 ([+]{7} ){4}!{7} ([+]{7} ){11} *$");
	check_shows("hca3/1 ([+]{7} ){16} *$");
}

static void a_fault_stays_in_sight_after_it_has_cleared(void **state)
{
	struct site *site = *state;

	site_add(site, 4, 4);
	site_run(site, 3);
	site->hosts[2]->ports[1].attrs[ATTR_STATE] = STATE_DOWN;
	site_run(site, 2);
	site->hosts[2]->ports[1].attrs[ATTR_STATE] = STATE_ACTIVE;
	site_run(site, 40);
	open_replay(site);
	press("4");
	check_shows("NOTE *\n +h2 +recovered .* 1 +hca1/1: link_down until [0-9:]{8}");
}

static void quick_steps_back_each_count_from_the_last(void **state)
{
	struct site *site = *state;

	site_add(site, 3, 1);
	site_run(site, 61);
	open_replay(site);
	assert_int_equal(second_shown(), 60);
	press(",,,");
	assert_int_equal(second_shown(), 57);
	vec_each (host, &ui.state.hosts)
		assert_int_equal((host->sample.position_ns - ui.playback.first_ns) / NS_PER_S, 57);
	press(",,.");
	assert_int_equal(second_shown(), 56);
	keys_handle(&ui, KEY_LEFT);
	press("..");
	assert_int_equal(second_shown(), 48);
}

static void a_rewind_keeps_the_mark(void **state)
{
	struct site *site = *state;
	const struct entity_sample *port;

	site_add(site, 1, 1);
	site_run(site, 21);
	open_replay(site);
	press(",,,,,");
	press("m....");
	press(",");
	port = ui_host(&ui)->sample.ports.items;
	check_equal(
		"since the mark",
		port_history_flow_rise(host_state_history(ui_host(&ui), port), port, FLOW_TX_BYTES),
		3 * 40e9);
	check_shows("mark [0-9]");
}

static void the_log_shows_a_host_that_could_not_be_read(void **state)
{
	struct site *site = *state;

	site_add(site, 2, 1);
	site_run(site, 3);
	site->problems[1] = "No route to host";
	site_run(site, 3);
	open_replay(site);
	press("e");
	check_shows("h1 +node +unreachable +No route to host");
}

static struct cell get_number(const void *row, int number)
{
	return cell_integer(100 + number);
}

static void a_table_may_have_any_number_of_fields(void **state)
{
	struct column columns[40];
	struct field fields[40];
	const struct table table = { TABLE_PORTS, FIELDS_OF(fields) };
	const struct view view = { .table = &table };

	for (int i = 0; i < 40; i++) {
		columns[i] = (struct column){ "n", "N", "", UNIT_PLAIN, get_number, i };
		fields[i] = (struct field){ &columns[i], .priority = 1 };
	}
	site_add(*state, 1, 1);
	site_run(*state, 2);
	open_replay(*state);
	resizeterm(HEIGHT, 300);
	ui.views = (const struct view *[]){ &view };
	table_settle(&ui);
	erase();
	table_draw(&ui, (struct area){ .width = 300, .height = 5 }, "");
	buffer_clear(&shown);
	for (int x = 0; x < 300; x++)
		buffer_printf(&shown, "%c", (char)(mvinch(1, x) & A_CHARTEXT));
	check_shows("100 +101 .* 138 +139");
}

static void random_keys_at_random_sizes_draw_the_same_twice(void **state)
{
	unsigned short random[3] = { 0x330e, 1, 0 };
	struct site *site = *state;

	site_add(site, 3, 3);
	site_run(site, 4);
	site->hosts[0]->ports[1].attrs[ATTR_STATE] = STATE_DOWN;
	site->hosts[1]->ports[0].absent = true;
	site->problems[2] = "silent";
	site_run(site, 4);
	open_replay(site);
	for (int i = 0; i < 3000; i++) {
		const struct binding *binding = &bindings[nrand48(random) % binding_count];
		char *before;

		if (i % 50 == 0)
			resizeterm(1 + nrand48(random) % HEIGHT, 1 + nrand48(random) % WIDTH);
		keys_handle(&ui, binding->keys[0]);
		ui.playback.stopped = true;
		press("");
		before = strdup(buffer_string(&shown));
		draw();
		assert_string_equal(before, buffer_string(&shown));
		free(before);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		view_test(the_rail_map_goes_by_name),
		view_test(a_fault_stays_in_sight_after_it_has_cleared),
		view_test(quick_steps_back_each_count_from_the_last),
		view_test(a_rewind_keeps_the_mark),
		view_test(the_log_shows_a_host_that_could_not_be_read),
		view_test(a_table_may_have_any_number_of_fields),
		view_test(random_keys_at_random_sizes_draw_the_same_twice),
	};
	FILE *nowhere = fopen("/dev/null", "r+");

	if (!nowhere || !newterm("vt100", nowhere, nowhere))
		return 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
