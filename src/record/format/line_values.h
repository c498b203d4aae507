/* Reading the numbers in a recording's line. */
#pragma once

#include "util/base.h"

#include <jansson.h>

/* Sums and differences of two such numbers cannot overflow. */
#define LARGEST_NUMBER (INT64_C(1) << 62)

/* A number, or a string of digits. */
bool line_exact(const json_t *value, uint64_t *number);

/* A time or an id, or fallback if it is absent, negative or absurdly large. */
int64_t line_number(const json_t *value, int64_t fallback);
