#include "waiting.h"
#include "check.h"

#include <poll.h>
#include <time.h>

#define LIMIT_S 30

void await_post(sem_t *semaphore)
{
	struct timespec deadline = { .tv_sec = time(NULL) + LIMIT_S };

	check(!sem_timedwait(semaphore, &deadline), "no post");
}

int await_sample(struct ring_reader *reader, struct sample *out, struct error *error)
{
	struct pollfd ready = { .fd = ring_reader_fd(reader), .events = POLLIN };
	int err;

	while ((err = ring_read(reader, out, error)) == -EAGAIN)
		check(poll(&ready, 1, LIMIT_S * 1000) == 1, "no sample");
	return err;
}
