/*
 * The description of a port, a GPU or a host, as its series give it. A fleet has few kinds of port,
 * so all the hosts share one entity for each kind.
 */
#pragma once

#include "prometheus/window.h"

#define QUANTITY_WORDS (PROM_MOST_QUANTITIES / 64)
#define PLACE_OF_HOST UINT32_MAX

struct prom_shape_key {
	uint64_t quantities[QUANTITY_WORDS]; /* a bit for each that the port has shown */
	uint32_t place;			     /* or PLACE_OF_HOST */
	uint32_t unmet;			     /* the enum prom_need that a port has no series for */

	/* These are a host's. */
	uint32_t gpu_count, interval_ms;
	uint16_t exporter, gpu_exporter; /* enum prom_exporter_id; a key must have no padding */
	uint32_t namesakes;		 /* the other targets that give ports under its name */

	/* Each is 1 + the index of a description, or 0. */
	uint32_t descriptions[PART_COUNT], facts;
};

/* Which reading a quantity gives. */
struct prom_field {
	uint32_t index, quantity;
};

struct prom_shape {
	struct prom_shape_key key;
	struct entity *entity;
	VEC(struct prom_field) fields; /* in the order of their indexes */
};

/* *shapes is a tree of tsearch, and starts as NULL. The result lasts as long as the tree. */
const struct prom_shape *prom_shape_for(void **shapes, const struct prom_shape_key *key,
					const struct prom_window *window);
void prom_shapes_free(void *shapes);

static inline bool quantities_have(const uint64_t *bits, uint32_t quantity)
{
	return bits[quantity / 64] >> quantity % 64 & 1;
}

static inline void quantities_add(uint64_t *bits, uint32_t quantity)
{
	bits[quantity / 64] |= UINT64_C(1) << quantity % 64;
}
