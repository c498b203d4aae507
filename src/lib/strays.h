/*
 * An exact span's counters are read just outside its own time, so its bytes include any that moved
 * during those reads. We call these strays. Where they may be many, the span has no rate.
 *
 * For example, reads that add 1 ms to a span of 10 ms inflate steady traffic by 10%. They add
 * nothing to a collective that lies inside the span. One more read after the span tells the two
 * apart.
 */
#pragma once

#include "lib/amounts.h"

/*
 * Set the strays of a span's change as if its traffic was steady. Returns true if that leaves a
 * rate unknown which a quiet link at the span's end would make known.
 */
bool strays_assume_steady(port_amounts_list *change, int64_t duration_ns);

/* Set them instead by what each port moved just after the span's last read. */
void strays_follow_aftermath(port_amounts_list *change, int64_t duration_ns,
			     const port_amounts_list *aftermath);
