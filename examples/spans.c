/*
 * Measure the steps of a C or C++ program with librdmatop.
 *
 *   cc spans.c $(pkg-config --cflags --libs rdmatop) -o spans && ./spans [--demo]
 */
#include <rdmatop.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void check(int status)
{
	if (status < 0) {
		fprintf(stderr, "spans: %s\n", rdmatop_error());
		exit(1);
	}
}

static void step(rdmatop *monitor, int64_t bytes)
{
	const char *parameter = "bytes";

	check(rdmatop_span_begin(monitor, "step", RDMATOP_SPAN_CHEAP, 0, NULL, NULL));
	usleep(20000); /* compute */
	check(rdmatop_span_begin(monitor, "all_reduce", RDMATOP_SPAN_EXACT, 1, &parameter, &bytes));
	usleep(30000); /* communicate */
	check(rdmatop_span_end(monitor, "all_reduce"));
	check(rdmatop_span_end(monitor, "step"));
}

int main(int argc, char **argv)
{
	rdmatop_config *config = rdmatop_config_new();
	rdmatop_sample *sample = rdmatop_sample_new();
	rdmatop *monitor;

	if (argc > 1 && strcmp(argv[1], "--demo") == 0)
		check(rdmatop_config_use_demo(config));
	check(rdmatop_config_set_interval_ns(config, 50000000));
	check(rdmatop_open(&monitor, config));
	rdmatop_config_free(config);

	for (int i = 0; i < 3; i++)
		step(monitor, 1 << 20);

	check(rdmatop_stop(monitor));
	check(rdmatop_write_spans(monitor, RDMATOP_FORMAT_TABLE, STDOUT_FILENO));
	while (rdmatop_read(monitor, sample, 0) == 0)
		if (rdmatop_sample_port_count(sample) > 0)
			printf("%s sent %.1f Gb/s\n", rdmatop_sample_text(sample, 0, "device"),
			       rdmatop_sample_number(sample, 0, "tx_gbps"));
	rdmatop_sample_free(sample);
	rdmatop_close(monitor);
	return 0;
}
