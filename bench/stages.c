/*
 * stages FILE: times each stage of the pipeline on a day of the demo's eight rails, at 1 s, and
 * leaves that day's recording in FILE. Prints a name and microseconds a sample on each line.
 */
#include "cluster/cluster.h"
#include "output/format.h"
#include "rails.h"
#include "rdmatop.h"
#include "record/format/encoder.h"
#include "util/clock.h"

#include <fcntl.h>
#include <stdio.h>

#define SAMPLES 86400
#define SPANS 1000000
#define FORMAT_COUNT 5

/* The formats are slow beside the rest, and an hour of them is enough. */
#define SAMPLES_TO_FORMAT 3600

static void report(const char *name, int64_t ns, int count)
{
	printf("%s %.3f\n", name, (double)ns / 1e3 / count);
}

static int64_t time_format(struct writer *writer, struct cluster *cluster,
			   const struct sample *sample)
{
	static struct cluster_state state;
	int64_t began_ns = clock_now_ns();

	if (!writer->format->snapshot)
		writer_sample(writer, sample);
	else if (!cluster_snapshot(cluster, &state, NO_HOST, WANT_COUNTERS))
		writer->format->snapshot(writer, &state);
	buffer_clear(&writer->out);
	return clock_now_ns() - began_ns;
}

static int time_pipeline(struct source *source, int fd)
{
	struct cluster *cluster = cluster_new(&(struct cluster_config){ .keeps_history = true });
	struct encoder *encoder = encoder_new((struct recording_header){ 0 });
	int64_t model_ns = 0, record_ns = 0, format_ns[FORMAT_COUNT] = { 0 };
	struct writer writers[FORMAT_COUNT] = { 0 };
	const struct sample *sample = NULL;
	struct frame frame = { 0 };
	struct buffer text = { 0 };
	int err = !cluster || !encoder;

	for (int n = 0; !err && n <= SAMPLES; n++) {
		int64_t began_ns, modelled_ns;

		err = rails_read(source, n, &frame);
		began_ns = clock_now_ns();
		err = err || cluster_add(cluster, &frame, WANT_COUNTERS, &sample);
		modelled_ns = clock_now_ns();
		encoder_add(encoder, &frame, &text);
		model_ns += modelled_ns - began_ns;
		record_ns += clock_now_ns() - modelled_ns;
		err = err || buffer_write(&text, fd, NULL);
		buffer_clear(&text);
		for (int i = 0; !err && n < SAMPLES_TO_FORMAT && i < FORMAT_COUNT; i++) {
			writers[i].format = formats[i];
			format_ns[i] += time_format(&writers[i], cluster, sample);
		}
	}
	report("cluster", model_ns, SAMPLES);
	report("recorder", record_ns, SAMPLES);
	for (int i = 0; i < FORMAT_COUNT; i++)
		report(formats[i]->name, format_ns[i], SAMPLES_TO_FORMAT);
	return err;
}

static int time_spans(void)
{
	rdmatop_config *config = rdmatop_config_new();
	const char *name = "bytes";
	rdmatop *monitor = NULL;
	int err = rdmatop_config_use_demo(config) || rdmatop_open(&monitor, config);
	int64_t began_ns = clock_now_ns();

	for (int64_t i = 0; !err && i < SPANS; i++)
		err = rdmatop_span_begin(monitor, "all_reduce", RDMATOP_SPAN_CHEAP, 1, &name,
					 &(int64_t){ i % 16 }) ||
		      rdmatop_span_end(monitor, NULL);
	report("span", clock_now_ns() - began_ns, SPANS);
	rdmatop_close(monitor);
	rdmatop_config_free(config);
	return err;
}

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0666) : -1;
	struct source *source;

	return fd < 0 || rails_open(&source) || time_pipeline(source, fd) || time_spans();
}
