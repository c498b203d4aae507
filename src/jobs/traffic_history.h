/*
 * How many bytes a host had moved by each moment of the last minutes, as a line through some
 * points. Its time runs only while the host is read, so a lost connection leaves no hole.
 */
#pragma once

#include "util/vec.h"

#define HISTORY_MOST_POINTS 512

struct traffic_point {
	double at_s, bytes;
};

/* Zero it to start. */
struct traffic_history {
	VEC(struct traffic_point) points; /* oldest first */
};

/* Append span_s, in which bytes moved evenly. Returns 0 or -ENOMEM. */
int traffic_history_add(struct traffic_history *history, double span_s, double bytes);

/* Drop the points that matter least, until at most this many are left. */
void traffic_history_thin(struct traffic_history *history, size_t most);

/* The rest need a history with points. */
static inline struct traffic_point traffic_history_end(const struct traffic_history *history)
{
	return history->points.items[history->points.count - 1];
}

double traffic_history_bytes_at(const struct traffic_history *history, double at_s);

/* The same for each of first_s, first_s + stride_s and so on. */
void traffic_history_bytes_of(const struct traffic_history *history, double first_s,
			      double stride_s, double *bytes, size_t count);

/* When the total passed each of first, first + stride and so on. */
void traffic_history_times_of(const struct traffic_history *history, double first, double stride,
			      double *times_s, size_t count);

/* How long ago, within the last span_s, the host was furthest ahead of this rate. */
double traffic_history_since_peak_s(const struct traffic_history *history, double per_s,
				    double span_s);
