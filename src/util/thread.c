#include "util/thread.h"
#include "util/clock.h"

#include <signal.h>

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!err)
		pthread_setname_np(*thread, name);
	return -err;
}

bool thread_ends_within(pthread_t thread, int64_t timeout_ns)
{
	int64_t until_ns = clock_wall_ns() + timeout_ns;

	return !pthread_timedjoin_np(
		thread, NULL, &(struct timespec){ until_ns / NS_PER_S, until_ns % NS_PER_S });
}
