/* Which rails the hosts have on each switch, to find a cable that breaks the pattern. */
#pragma once

#include "data/sample.h"

/* The hosts that have one rail on one switch. */
struct rail_on_switch {
	uint64_t switch_key, rail_key;
	unsigned int hosts;
	char rail[32];
};

/* Zero it to start. A rail is known by its name, and again by its PCI address. */
struct switch_census {
	struct rail_count {
		VEC(struct rail_on_switch) items;
		bool has_pattern;
	} by[2];
};

/* Clear it, add each host's latest sample, and sum it up. Adding returns 0 or -ENOMEM. */
void switch_census_clear(struct switch_census *census);
int switch_census_add(struct switch_census *census, const struct sample *sample);
void switch_census_sum_up(struct switch_census *census);
void switch_census_free(struct switch_census *census);

/* The rail that this port's switch serves, if that is plainly not the port's own; or NULL. */
const struct rail_on_switch *switch_census_other_rail(const struct switch_census *census,
						      const struct entity *port, size_t host_rails);
