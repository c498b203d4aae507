/* Sends Gets and collects their replies, within limits that keep the load on a fabric low. */
#pragma once

#include "fabric/mad.h"
#include "util/clock.h"
#include "util/vec.h"

#include <stdatomic.h>

#define MAD_SAFE_PER_S 2000
#define MAD_SMP_WINDOW 2
#define MAD_PMA_WINDOW 16
#define MAD_TIMEOUT_MS 200

/* A local port, a simulated fabric, or a test's script. */
struct mad_transport {
	/* Returns 0 or -errno. */
	int (*send)(struct mad_transport *transport, const uint8_t mad[MAD_SIZE], uint16_t lid);
	/* Returns 0 with a reply; -ETIMEDOUT with a Get that got none; or -EAGAIN with nothing. */
	int (*receive)(struct mad_transport *transport, uint8_t mad[MAD_SIZE], int timeout_ms);
	void (*close)(struct mad_transport *transport);
	uint8_t port;  /* its number on our adapter */
	char name[40]; /* such as mlx5_0/1 */
};

struct query {
	struct mad_get get;
	void *subject; /* the caller's own */

	/*
	 * Queries that follow each other and have the same agent are sent one at a time, and are
	 * given up after two in a row, or eight in all, got no answer. NULL stands for an agent of
	 * its own.
	 */
	const void *agent;

	/* 0; -ETIMEDOUT; -EREMOTEIO if it was refused; or -ECANCELED if it was never sent. */
	int result;
	int64_t time_ns; /* of the reply */
	uint8_t data[MAD_DATA_SIZE];
};

typedef VEC(struct query) queries;

/* Set the first three, and zero the rest. One thread uses it, but any may set is_interrupted. */
struct exchange {
	struct mad_transport *transport;
	struct clock *clock;
	unsigned int per_s; /* the most datagrams to send; 0 for no limit */

	bool (*must_stop)(void); /* optional */
	atomic_bool is_interrupted;
	uint64_t sent;
	int64_t next_send_ns;
};

void queries_add_smp(queries *list, struct smp_route route, enum mad_attribute attribute,
		     unsigned int port, const void *agent, void *subject);
void queries_add_pma(queries *list, uint16_t lid, enum mad_attribute attribute, unsigned int port,
		     const void *agent, void *subject);

/* Fill in the result of each. They must all be of one class. */
void exchange_run(struct exchange *exchange, queries *list);

bool exchange_is_stopped(struct exchange *exchange);

static inline int64_t exchange_now_ns(const struct exchange *exchange)
{
	return exchange->clock->now_ns(exchange->clock);
}

/* When to ask again after silence. The wait doubles from least_ns up to most_ns. */
struct backoff {
	unsigned int failures;
	int64_t due_ns;
};

void backoff_fail(struct backoff *backoff, int64_t now_ns, int64_t least_ns, int64_t most_ns);
