/* The mean rate over a span or a command, given only where the counters can know it. */
#pragma once

#include "data/sample.h"

/* A mean rate is unknown if more than this share of its bytes may belong to another time. */
#define MOST_DOUBTFUL_SHARE 0.02

/* A counter that is refreshed once a second says nothing about a shorter time than this. */
#define SHORTEST_STEPPED_NS (5 * NS_PER_S)

/* The most that the port can carry, or UNKNOWN where the speed that it states is no limit. */
double port_limit_gbps(const struct entity_sample *port);

/* How many of these bytes a link with this limit, which may be UNKNOWN, cannot have carried. */
double bytes_over_limit(double bytes, int64_t duration_ns, double limit_gbps);

/* Never above the limit. Bytes over the limit count as doubtful too. */
double mean_gbps(double bytes, double doubtful_bytes, int64_t duration_ns, double limit_gbps);
