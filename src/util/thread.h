/* Background threads that never receive the program's signals. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Start run(argument) under a name of up to 15 characters. Returns 0 or -errno. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* Join a thread if it ends within this time. If not, it stays joinable. */
bool thread_ends_within(pthread_t thread, int64_t timeout_ns);
