/*
 * A viewer tells a host what it wants on the host's stdin, a line each time:
 * "rdmatop-wants counters processes". Words that a host does not know are skipped. The viewer sends
 * a first line at once and holds stdin open, so the end of stdin after a line is the viewer's end.
 */
#pragma once

#include "util/base.h"

/* fd does not block. Returns 0 or -errno. */
int wants_send(int fd, unsigned int wants);

/* False for a terminal or a file, which are no viewer, and are never read. */
bool wants_may_come_from(int fd);

/*
 * When fd is ready: take one line. Returns 0, -EPIPE at the end of the input, or -ENOMSG if the
 * input is not from a viewer. Such input is left unread, since it may be for a calling script.
 */
int wants_receive(int fd, unsigned int *wants);
