/* Frames through the encoder and the decoder, with damage and with a later release's lines. */
#include "record/format/decoder.h"
#include "record/read/replay.h"
#include "site.h"

#include <stdio.h>

/* What a whole recording has given. */
struct result {
	int frames[SITE_MOST_HOSTS];
	size_t ports[SITE_MOST_HOSTS]; /* in the last frame */
	struct frame last;
	struct error error;
	int end;
};

/* It takes a few bytes at a time, as from a pipe. */
static struct result decode(const struct buffer *bytes, const char *devices)
{
	struct result result = { .end = -EAGAIN };
	struct filter filter = { 0 };
	struct frame frame = { 0 }, spare;
	struct decoder *decoder;

	if (devices)
		assert_int_equal(filter_add(&filter, devices, false, NULL), 0);
	decoder = decoder_new(&(struct decoder_config){ &filter, SITE_MOST_HOSTS });
	for (size_t at = 0, length; result.end == -EAGAIN; at += length) {
		length = MIN(bytes->bytes.count - at, 997);
		decoder_add(decoder, bytes->bytes.items + at, length);
		while (!(result.end = decoder_next(decoder, &frame, &result.error))) {
			result.frames[frame.host.index]++;
			result.ports[frame.host.index] = frame.ports.count;
			spare = result.last;
			result.last = frame;
			frame = spare;
		}
	}
	decoder_free(decoder);
	filter_free(&filter);
	frame_free(&frame);
	return result;
}

static char *find_line(struct buffer *bytes, const char *start)
{
	char *line = memmem(bytes->bytes.items, bytes->bytes.count, start, strlen(start));

	check(line, "%s", start);
	return line;
}

/* Replace text in every line, as the release that wrote it might have. */
static void rewrite(struct buffer *bytes, const char *text, const char *with)
{
	char *rest = strdup(buffer_string(bytes)), *all = rest;
	uint64_t number = 0;

	buffer_clear(bytes);
	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		size_t start = bytes->bytes.count;

		*strstr(line, ",\"n\":") = '\0';
		for (char *found; (found = strstr(line, text)); line = found + strlen(text))
			buffer_printf(bytes, "%.*s%s", (int)(found - line), line, with);
		buffer_text(bytes, line);
		line_seal(bytes, start, ++number);
	}
	free(all);
}

static void a_frame_comes_back_as_it_was(void **state)
{
	struct site *site = *state;
	const struct frame *frame;
	struct result result;

	site_add(site, 1, 2);
	frame = &site->hosts[0]->frame;
	rig_counter(site->hosts[0]->ports, "port_xmit_data")->value = UINT64_MAX / 2;
	rig_counter(site->hosts[0]->ports, "out_of_buffer")->failing = true;
	site_run(site, 70);
	result = decode(&site->recording, NULL);
	assert_int_equal(result.end, -ENODATA);
	assert_int_equal(result.frames[0], 70);
	assert_int_equal(result.last.wall_ns, frame->wall_ns);
	assert_true(entity_equal(result.last.ports.items[1].entity, frame->ports.items[1].entity));
	assert_int_equal(result.last.readings.count, frame->readings.count);
	assert_memory_equal(result.last.readings.items, frame->readings.items,
			    frame->readings.count * sizeof(struct reading));
	frame_free(&result.last);
}

static void a_damaged_description_costs_only_the_start(void **state)
{
	static const char *const lines[] = { "{\"type\":\"port\",\"h\":1",
					     "{\"type\":\"host\",\"h\":1" };
	struct site *site = *state;

	site_add(site, 2, 2);
	site_run(site, 30);
	array_each (start, lines) {
		char *line = find_line(&site->recording, *start);
		struct result result;

		line[30] ^= 1;
		result = decode(&site->recording, NULL);
		line[30] ^= 1;
		check(result.frames[0] == 30 && result.frames[1] >= 29 && result.ports[1] == 2,
		      "%s", *start);
		assert_int_equal(result.end, -EBADMSG);
		check(strstr(result.error.text, "left out"), "%s", result.error.text);
		frame_free(&result.last);
	}
}

static void after_damage_an_old_rate_is_not_shown_as_the_present_one(void **state)
{
	struct site *site = *state;
	struct cluster *cluster = cluster_new(&(struct cluster_config){ 0 });
	const struct sample *sample;
	struct feed *feed;
	int notes = 0;

	site_add(site, 1, 1);
	site_run(site, 7);
	rig_set_traffic(site->hosts[0]->ports, 0);
	site_run(site, 1);
	site->recording.bytes.items[site->recording.bytes.count - 40] ^= 1;
	site_run(site, 8);
	feed = replay_bytes(&site->recording, cluster);
	for (int second = 0; !feed->read(feed, &sample, NULL); second++) {
		if (second >= 7)
			check_equal("rate", sample->ports.items->flows[FLOW_TX_BYTES].per_s,
				    UNKNOWN);
		assert_int_equal(sample->findings.count, 0);
		notes += sample->events.count && sample->events.items->finding.rule == RULE_DAMAGED;
	}
	assert_int_equal(notes, 1);
	replay_close(feed);
	cluster_free(cluster);
}

static void what_a_later_release_adds_is_skipped(void **state)
{
	static const char *const changes[][2] = {
		{ "\"type\":\"host_again\",\"h\":0", "\"type\":\"index\"" },
		{ "\"type\":\"host_again\"", "\"type\":\"switch\"" },
		{ "[\"pma\",\"VL15_dropped\"]", "[\"optics\",\"rx_power\"]" },
		{ "\"type\":\"frame\"", "\"type\":\"frame\",\"later\":[{}]" },
	};
	struct site *site = *state;

	site_add(site, 2, 2);
	site_run(site, 5);
	array_each (change, changes) {
		struct result result;

		find_line(&site->recording, (*change)[0]);
		rewrite(&site->recording, (*change)[0], (*change)[1]);
		result = decode(&site->recording, NULL);
		check(result.end == -ENODATA, "%s: %s", (*change)[1], result.error.text);
		check(result.frames[0] == 5 && result.ports[0] == 2, "%s", (*change)[1]);
		frame_free(&result.last);
	}
}

static void a_device_need_only_be_on_some_host(void **state)
{
	struct site *site = *state;
	struct result result;

	site_add(site, 1, 1);
	site_add(site, 1, 2);
	site_run(site, 3);
	result = decode(&site->recording, "hca1");
	assert_int_equal(result.end, -ENODATA);
	assert_int_equal(result.ports[0], 0);
	assert_int_equal(result.ports[1], 1);
	frame_free(&result.last);
	result = decode(&site->recording, "hca2");
	assert_int_equal(result.end, -ENODEV);
	check(strstr(result.error.text, "hca0, hca1"), "%s", result.error.text);
	frame_free(&result.last);
}

static void a_filter_that_leaves_ports_out_lifts_their_expected_number(void **state)
{
	static const struct {
		const char *devices;
		unsigned int expected;
	} cases[] = { { NULL, 2 }, { "hca*", 2 }, { "hca0", 0 } };
	struct site *site = *state;

	site_add(site, 1, 2);
	site->encoder = encoder_new((struct recording_header){ .expect = { 2, 400 } });
	site_run(site, 3);
	array_each (c, cases) {
		struct result result = decode(&site->recording, c->devices);

		assert_int_equal(result.last.expect.ports, c->expected);
		check_equal("speed", result.last.expect.gbps, 400);
		frame_free(&result.last);
	}
}

static void a_recording_cut_anywhere_keeps_its_whole_frames(void **state)
{
	struct site *site = *state;
	struct buffer cut;
	int frames = 0;

	site_add(site, 1, 1);
	site_run(site, 4);
	cut = site->recording;
	cut.bytes.count = find_line(&cut, "{\"type\":\"host\"") - cut.bytes.items;
	for (; cut.bytes.count < site->recording.bytes.count + 7; cut.bytes.count += 7) {
		struct buffer part = cut;
		struct result result;

		part.bytes.count = MIN(cut.bytes.count, site->recording.bytes.count);
		result = decode(&part, NULL);
		check(result.end == -ENODATA, "at %zu: %s", cut.bytes.count, result.error.text);
		assert_in_range(result.frames[0], frames, frames + 1);
		frames = result.frames[0];
		frame_free(&result.last);
	}
	assert_int_equal(frames, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		site_test(a_frame_comes_back_as_it_was),
		site_test(a_damaged_description_costs_only_the_start),
		site_test(after_damage_an_old_rate_is_not_shown_as_the_present_one),
		site_test(what_a_later_release_adds_is_skipped),
		site_test(a_device_need_only_be_on_some_host),
		site_test(a_filter_that_leaves_ports_out_lifts_their_expected_number),
		site_test(a_recording_cut_anywhere_keeps_its_whole_frames),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
