#include "util/median.h"

#include <stdlib.h>

static int upward(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

void sort_upward(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), upward);
}

double median_of(double *values, size_t count)
{
	if (!count)
		return UNKNOWN;
	sort_upward(values, count);
	return (values[count / 2] + values[(count - 1) / 2]) / 2;
}
