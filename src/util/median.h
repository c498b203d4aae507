/* The middle of some numbers, none of which may be UNKNOWN. */
#pragma once

#include "util/base.h"

void sort_upward(double *values, size_t count);

/* Sorts them upward. UNKNOWN if there are none. */
double median_of(double *values, size_t count);
