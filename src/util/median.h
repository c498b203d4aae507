/* The middle of some numbers, none of which may be UNKNOWN. */
#pragma once

#include "util/base.h"

void sort_upward(double *values, size_t count);

/* The value that sorting would put at index n, found several times as fast. It reorders them. */
double select_nth(double *values, size_t count, size_t n);

/* Sorts them upward. UNKNOWN if there are none. */
double median_of(double *values, size_t count);
