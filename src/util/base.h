/* What every module needs: time units, small macros and the error message carrier. */
#pragma once

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RDMATOP_RELEASE "0.2.0"

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define NEVER INT64_MAX

/* A rate that is not known. It survives arithmetic and fails every comparison. */
#define UNKNOWN ((double)NAN)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define array_each(item, array)                                                                    \
	for (__typeof__(&(array)[0]) item = (array); item < (array) + ARRAY_SIZE(array); item++)
#define container_of(pointer, type, member)                                                        \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* A 64-bit count of 8-byte words does not fit in 64 bits of bytes. */
__extension__ typedef unsigned __int128 wide_count;

static inline double seconds(int64_t ns)
{
	return (double)ns / 1e9;
}

static inline double gbps(double bytes_per_s)
{
	return bytes_per_s * 8 / 1e9;
}

/* Add to a sum that is unknown until its first known term. */
static inline double add_known(double sum, double term)
{
	if (isnan(term))
		return sum;
	return isnan(sum) ? term : sum + term;
}

/* What failed, on what, and what to try; for a person to read. */
struct error {
	char text[1024];
};

/* Fill *error, which may be NULL, and return code. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);

/* Likewise "WHAT: the system's words for -code". A code of 0 is passed through. */
int error_system(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);
