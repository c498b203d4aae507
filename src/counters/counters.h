/* What each driver's counters mean. */
#pragma once

#include "data/counter.h"
#include "data/entity.h"

/* classify.c. Finishing a description: what each of its counters means, on this kind of port. */

/* Returns the finished description; or NULL, having freed it, if it or this lacked memory. */
struct entity *entity_seal(struct entity *entity);

/* Likewise, but quicker and smaller if the other has the same counters. That one may be NULL. */
struct entity *entity_seal_like(struct entity *entity, struct entity *other);

/* True if the port should have traffic counters, and this namespace's sysfs hides them. */
bool port_counters_hidden(const struct entity *entity);

/* counter_table.c. What each counter's name means. */

/* The first row that fits. Never NULL: a name that we do not know gets a row without a role. */
const struct counter_def *counter_lookup(const char *name, enum origin origin, unsigned int traits);

/* The name of a GPU's counter. That of a link's has # for the link's number. */
const char *counter_name_of_figure(int figure, bool of_link);

extern const struct counter_def counter_table[];
extern const size_t counter_table_size;

/* drivers.c. Recognise a port's kind from its counters, protocol and driver; never from the
 * device's name. */

/* The bits of enum trait. Works on a description that is still being built. */
unsigned int traits_of(const struct entity *entity);

/* The driver's name, or else the driver that its counters point to, or NULL. */
const char *traits_family(const struct entity *entity);
