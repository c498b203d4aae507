/* A recording, replayed into every output format. */
#include "cluster/cluster.h"
#include "fuzz.h"
#include "output/format.h"
#include "record/format/decoder.h"
#include "record/format/line.h"

#include <jansson.h>

#define MOST_FORMATS 8
#define CHUNK_BYTES 1000

/*
 * No mutation would survive a checksum, so each line that starts an object and ends in a comma
 * is given its number and its seal here. Other lines go in as they are.
 */
static void seal_lines(const char *text, size_t size, struct buffer *out)
{
	uint64_t number = 0;

	for (const char *end = text + size, *stop; text < end; text = stop + 1) {
		size_t start = out->bytes.count;

		stop = memchr(text, '\n', end - text);
		stop = stop ? stop : end;
		if (*text == '{' && stop[-1] == ',') {
			number = text_after(text, RECORDING_MARK) ? 1 : number + 1;
			buffer_add(out, text, stop - text - 1);
			line_seal(out, start, number);
		} else {
			buffer_add(out, text, stop - text + (stop < end));
		}
	}
}

static void check_output(struct writer *writer)
{
	char *text = (char *)buffer_string(&writer->out);

	if (writer->format == &format_json && *text) {
		json_t *parsed = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);

		require(parsed);
		json_decref(parsed);
	}
	require(!strpbrk(text, "\033\a\b"));
	buffer_clear(&writer->out);
}

static void replay(const struct buffer *input, struct cluster *cluster, struct writer *writers)
{
	struct decoder *decoder = decoder_new(&(struct decoder_config){ .most_hosts = 8 });
	const struct sample *sample;
	struct frame frame = { 0 };
	struct error error = { "" };
	size_t given = 0;
	int err;

	require(decoder);
	while (!(err = decoder_next(decoder, &frame, &error)) || err == -EAGAIN) {
		size_t length = err ? MIN(input->bytes.count - given, CHUNK_BYTES) : 0;

		if (err)
			decoder_add(decoder, length ? input->bytes.items + given : "", length);
		given += length;
		require(err || !cluster_add(cluster, &frame, WANT_COUNTERS, &sample));
		if (!err && frame.saved) {
			struct saved_state memory = { .failed = false };

			require(!cluster_save_state(cluster, frame.host.index, &memory));
			saved_state_free(&memory);
		}
		for (struct writer *writer = writers; !err && writer->format; writer++) {
			if (writer->format->sample)
				writer_sample(writer, sample);
			check_output(writer);
		}
	}
	require(err == -ENODATA || (*error.text && fuzz_is_clean(error.text)));
	frame_free(&frame);
	decoder_free(decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct writer writers[MOST_FORMATS] = { 0 };
	char *text = fuzz_text(data, size);
	struct cluster *cluster = cluster_new(
		&(struct cluster_config){ .keeps_history = true, .judges_jobs = size % 4 < 2 });
	struct cluster_state state = { 0 };
	struct buffer input = { 0 };

	for (size_t i = 0; formats[i]; i++)
		writers[i] = (struct writer){ formats[i],
					      { .counters = true,
						.processes = true,
						.qps = true,
						.gpus = true,
						.many_hosts = size % 2 } };
	seal_lines(text, size, &input);
	replay(&input, cluster, writers);
	require(!cluster_snapshot(cluster, &state, EVERY_HOST, WANT_COUNTERS));
	for (struct writer *writer = writers; writer->format; writer++) {
		if (writer->format->snapshot)
			writer->format->snapshot(writer, &state);
		check_output(writer);
		writer_free(writer);
	}
	cluster_state_free(&state);
	cluster_free(cluster);
	buffer_free(&input);
	free(text);
	return 0;
}
