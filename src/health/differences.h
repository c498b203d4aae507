/* The one comparison of facts: with a port's or a GPU's peers, with other hosts, and with the past.
 */
#pragma once

#include "health/usual.h"

enum basis {
	BASIS_PEERS, /* peer rails or GPUs, on this host and the others */
	BASIS_HOSTS, /* the other hosts, or what is in the same slot of each */
	BASIS_PAST,
};

struct difference {
	const struct entity_sample *entity; /* NULL for the host */
	enum fact fact;
	enum basis basis;
	struct fact_value own, usual;	   /* their texts last as long as what was compared */
	unsigned int with_usual, compared; /* the peers that have the usual value; and all */
	enum severity severity;		   /* before a site's policy */
};

typedef VEC(struct difference) differences;

/* After usual_sum_up: add each host's facts, and then sum up usual->facts. 0 or -ENOMEM. */
int differences_add_host(struct usual *usual, const struct sample *sample);

/*
 * Append what is odd about a host that has been added, in the order of its sample. usual and past
 * may each be NULL. Returns 0 or -ENOMEM.
 */
int differences_find(const struct usual *usual, const struct sample *sample,
		     const struct sample *past, differences *found);

/* Such as "MTU is 1500, and 9000 on the other 511 rails". */
struct sentence difference_message(const struct difference *difference);
