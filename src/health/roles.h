/* What each port is for. docs/check.md gives the reasoning. */
#pragma once

#include "health/port_health.h"

#define LEAST_RAIL_SET 4

/* Before a review: give each port its role and its place. It reorders the list. */
void roles_assign(port_healths *ports, const missing_ports *missing,
		  const struct rule_context *context);

/* Rails come in fours, eights, sixteens and so on, one or more for each GPU. */
static inline bool is_full_set(unsigned int count)
{
	return count >= LEAST_RAIL_SET && !(count & (count - 1));
}
