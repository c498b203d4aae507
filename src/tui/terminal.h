/* Taking over the terminal, and giving it back on every way out. */
#pragma once

#include "util/base.h"

#include <signal.h>
#include <stdio.h>

struct terminal {
	void *screen;
	FILE *input;
	bool has_keyboard;
	bool ascii;    /* the locale or the terminal has no box or Braille characters */
	sigset_t mask; /* the one to wait under: it lets a resize and Ctrl-Z in */
	struct sigaction inherited_ctrl_z;
};

/* Returns 0 or -errno. */
int terminal_open(struct terminal *terminal, struct error *error);
void terminal_close(struct terminal *terminal);

/* After a resize's signal, and after a suspension, curses may have a key to report. */
enum terminal_wakeup { WOKEN, WOKEN_BY_KEY, WOKEN_BY_SIGNAL, WOKEN_BY_CTRL_Z, WOKEN_TO_STOP };

/* Wait for a key, a resize, either descriptor or deadline_ns. A lost terminal means stop. */
enum terminal_wakeup terminal_wait(struct terminal *terminal, int stop_fd, int feed_fd,
				   int64_t deadline_ns);

/* Returns false if stop_fd was set first. */
bool terminal_await_foreground(int stop_fd);

/* Give the terminal back until fg. Returns false, without it, if stop_fd was set meanwhile. */
bool terminal_suspend(struct terminal *terminal, int stop_fd);

/* For a process that is about to end at once: leave the screen, if one is open. */
void terminal_restore(void);
