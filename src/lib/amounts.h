/* What the ports moved, or counted, over a stretch of time. */
#pragma once

#include "data/sample.h"

#define AMOUNT_COUNT (FLOW_COUNT + CLASS_COUNT)

/* One port's bytes, packets and errors. Each may be UNKNOWN. */
struct port_amounts {
	struct entity *entity; /* a reference */
	uint64_t serial;
	double amounts[AMOUNT_COUNT];
	double margins[2]; /* how far off its bytes may be */
	double strays[2];  /* how many of its bytes may have moved while its counters were read */
	double limit_gbps; /* of its link, or UNKNOWN */
	bool is_in_total;  /* false if others count its bytes, or it has none to count */
	bool is_stepped;
	unsigned int classes; /* a bit for each class of errors that it counts */

	/* Only in a snapshot. */
	uint32_t gaps[AMOUNT_COUNT];
	int64_t asked_ns; /* a fresh value was taken between this moment and its read_ns */
	int64_t read_ns[FLOW_COUNT], known_ns[FLOW_COUNT]; /* the second is when a sample had it */

	/* Only in a change: the least and the most time that lies between its bytes' two values. */
	int64_t shortest_ns[2], longest_ns[2];

	/* Only in a row of spans: the time for which it is unknown, and that awaits a reading. */
	int64_t missed_ns[AMOUNT_COUNT], owed_ns[FLOW_COUNT];
};

typedef VEC(struct port_amounts) port_amounts_list;

/* A port's rises. Its entity is borrowed. */
struct port_amounts amounts_of_port(const struct entity_sample *port);

/* These return 0 or -ENOMEM. Replace *to with the ports' rises; or with their change since before.
 */
int amounts_snapshot(port_amounts_list *to, const struct sample *sample);
int amounts_since(port_amounts_list *to, const port_amounts_list *before,
		  const struct sample *sample);
int amounts_push(port_amounts_list *to, struct port_amounts port);

/* Or NULL. Lists mostly have the same order, so the search starts at a likely place. */
struct port_amounts *amounts_find(const port_amounts_list *list, uint64_t serial, size_t from);

/* Firmware that rewrites its counters once a second resolves no short stretch. */
void amounts_allow_for_refresh(port_amounts_list *list, int64_t duration_ns);
void amounts_forget_errors(port_amounts_list *list);

/* The sum over the ports, without an entity. It is unknown if a part of it is. */
struct port_amounts amounts_total(const port_amounts_list *list);

/* One port's mean rate, and that of the sum over the ports; or UNKNOWN. */
double amounts_port_gbps(const struct port_amounts *port, int direction, int64_t duration_ns);
double amounts_total_gbps(const port_amounts_list *list, int direction, int64_t duration_ns);

void amounts_clear(port_amounts_list *list);
void amounts_free(port_amounts_list *list);
