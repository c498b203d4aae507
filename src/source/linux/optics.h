/* A transceiver's identity, temperature and light levels, held against its own thresholds. */
#pragma once

#include "util/buffer.h"

#define OPTIC_MOST_LANES 8

/* Where bytes are in a transceiver. Offsets from 128 on are in the page. */
struct optic_place {
	uint8_t address, page, offset;
};

/* Returns 0 or -errno. */
typedef int optic_read_fn(void *context, struct optic_place place, uint8_t *bytes, size_t length);

/* In degrees Celsius or in milliwatts. Each may be UNKNOWN. */
struct optic_limits {
	double high_alarm, low_alarm, high_warning, low_warning;
};

struct optic_measure {
	double values[OPTIC_MOST_LANES];
	size_t count; /* 0 if it is not measured */
	struct optic_limits limits;
};

struct optic {
	char vendor[17], part[17], serial[17];
	struct optic_measure celsius, rx, tx;
};

enum optic_level { OPTIC_SOUND, OPTIC_WARNING, OPTIC_ALARM };

/*
 * It reads no byte that is cleared by being read. Returns 0; -EMEDIUMTYPE for a kind of
 * transceiver that it does not know; or the reader's -errno.
 */
int optic_read(struct optic *optic, optic_read_fn *read, void *context);

/* The lanes' levels in dBm, such as -1.2,-0.8,dark,dark; or nothing if they are not measured. */
void optic_put_dbm(const struct optic_measure *measure, bool has_link, struct buffer *out);

/* The worst level, which is put into words unless it is OPTIC_SOUND. */
enum optic_level optic_judge(const struct optic *optic, bool has_link, struct buffer *out);
