/* --listen: /metrics from the latest samples. A scrape never causes a driver call. */
#pragma once

#include "output/format.h"

#include <netinet/in.h>

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct exporter;

/* Parse [ADDRESS:]PORT. Returns 0 or -EINVAL. */
int exporter_parse_endpoint(const char *text, union endpoint *endpoint, struct error *error);

bool exporter_is_built_in(void);

/* Start serving on a thread of libmicrohttpd's. Returns 0 or -errno. */
int exporter_open(struct exporter **exporter, const char *endpoint, struct format_options options,
		  struct error *error);

/* Take a sample that has its counters. */
void exporter_add(struct exporter *exporter, const struct sample *sample);

/* At least once a second: cut off connections that have had their time. */
void exporter_sweep(struct exporter *exporter);
void exporter_close(struct exporter *exporter);
