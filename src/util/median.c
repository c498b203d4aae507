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

double select_nth(double *values, size_t count, size_t n)
{
	ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, nth = (ptrdiff_t)n;

	/* Hoare's selection: part the values around one of them, and go on in the part that holds
	 * n. */
	while (low < high) {
		double pivot = values[nth];
		ptrdiff_t left = low, right = high;

		while (left <= right) {
			while (values[left] < pivot)
				left++;
			while (pivot < values[right])
				right--;
			if (left <= right) {
				double swapped = values[left];

				values[left++] = values[right];
				values[right--] = swapped;
			}
		}
		low = right < nth ? left : low;
		high = nth < left ? right : high;
	}
	return values[n];
}

double median_of(double *values, size_t count)
{
	if (!count)
		return UNKNOWN;
	sort_upward(values, count);
	return (values[count / 2] + values[(count - 1) / 2]) / 2;
}
