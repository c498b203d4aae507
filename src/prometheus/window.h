/*
 * The samples of all hosts for a stretch of time. A server gives them a series at a time, and the
 * stage needs them in the order of time, so they wait here in between.
 */
#pragma once

#include "prometheus/fleet.h"

/* Further kinds of counter are left out. */
#define PROM_MOST_QUANTITIES 1024

/* A series' place: a port or a GPU, or with no number a whole device. */
#define PLACE_NUMBERS 4096
#define PLACE_DEVICE(place) ((place) / PLACE_NUMBERS)
#define PLACE_HAS_NUMBER(place) ((place) % PLACE_NUMBERS != 0)
#define PLACE_NUMBER(place) ((place) % PLACE_NUMBERS - 1)

/* What a series measures, such as one counter as one exporter gives it. */
struct prom_quantity {
	enum prom_exporter_id exporter;
	enum meaning meaning;
	enum attr attr;
	enum origin origin;
	unsigned int meets; /* as its metric does */
	char *counter;
};

struct prom_device {
	char *name;
	enum kind kind;
};

struct prom_description {
	char *text[PORT_TEXT_COUNT];
	stated_facts facts;
	bool is_virtual;
};

/* The times of some series' samples. Most of a target's series share one. */
struct prom_timeline {
	uint64_t stream; /* a hash of the target's labels, which tells replicas and jobs apart */
	uint32_t first, count; /* in times_ns */
	enum prom_part part;
	bool has_ports;
	uint32_t series_count; /* those of its ports that every whole scrape has */

	/* These are for whoever walks through the window. */
	uint32_t passed; /* its samples up to the time at hand */
	bool is_hit;	 /* the last of those is to be used */
};

/* One series, in our units. A description's value is its index. */
struct prom_values {
	union {
		double constant;
		size_t first; /* in values, if it varies */
	};
	uint32_t place;
	uint16_t quantity;
	uint16_t timeline : 15, varies : 1;
};

typedef VEC(struct prom_values) prom_values_list;

struct prom_host_window {
	VEC(struct prom_timeline) timelines;
	VEC(int64_t) times_ns;
	prom_values_list series, signs; /* of its ports and GPUs; and of whole scrapes */
	VEC(double) values;
	char *failure; /* why the server did not give its samples; or NULL */
};

/* Zero it, and set the fleet. The lists only grow, so their indexes last from window to window. */
struct prom_window {
	const struct prom_fleet *fleet;

	VEC(struct prom_host_window) hosts;
	VEC(struct prom_quantity) quantities;
	VEC(struct prom_device) devices;
	VEC(struct prom_description) descriptions;
	struct name_index metric_named, quantity_named, device_named, description_named;
	VEC(uint32_t) quantity_of_metric; /* 1 + its index, where no label decides that */
	struct buffer key;
	size_t series_taken; /* a count for the caller to reset */
};

/* A prom_series_fn, whose context is the window. It leaves out what the fleet does not read. */
void prom_window_take(void *window, const struct prom_series *series);

/* Empty one host's part, or give back the room that it does not need. Both return it. */
struct prom_host_window *prom_window_trim(struct prom_window *window, uint32_t host);
struct prom_host_window *prom_window_clear(struct prom_window *window, uint32_t host);
void prom_window_free(struct prom_window *window);

/* True if a host's exporter in this part is asked for the metric. */
bool prom_host_uses(const struct prom_host *host, enum prom_part part,
		    const struct prom_metric *metric);

/* Step the timeline on to this time. Returns the time of its last sample so far, or 0. */
static inline int64_t prom_timeline_pass(struct prom_timeline *timeline,
					 const struct prom_host_window *host, int64_t time_ns)
{
	const int64_t *times_ns = host->times_ns.items + timeline->first;

	while (timeline->passed < timeline->count && times_ns[timeline->passed] <= time_ns)
		timeline->passed++;
	return timeline->passed ? times_ns[timeline->passed - 1] : 0;
}

/* The value at its timeline's last sample so far. */
static inline double prom_value_now(const struct prom_values *series,
				    const struct prom_host_window *host)
{
	return series->varies
		       ? host->values.items[series->first +
					    host->timelines.items[series->timeline].passed - 1]
		       : series->constant;
}
