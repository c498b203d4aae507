#include "tui/terminal.h"
#include "util/clock.h"
#include "util/text.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define ESCAPE_DELAY_MS 25

static const int fatal_signals[] = { SIGQUIT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };

/* Not safe in a handler by the letter, but the process is lost and the terminal need not be. */
static void restore_and_die(int number)
{
	endwin(); /* NOLINT(bugprone-signal-handler) */
	raise(number);
}

void terminal_restore(void)
{
	if (stdscr && !isendwin())
		endwin();
}

static void handle_fatal_signals(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = (int)SA_RESETHAND };

	array_each (number, fatal_signals)
		sigaction(*number, &action, NULL);
}

static volatile sig_atomic_t wants_suspension;

static void on_ctrl_z(int number)
{
	wants_suspension = true;
}

/*
 * Curses leaves SIGTSTP alone if it finds a handler, and otherwise ignores it while drawing. That
 * loses the key, and can hang: when Ctrl-Z flushes the line under a write that waits for room, only
 * the signal wakes that write. So we must not block it while drawing either.
 */
static void catch_ctrl_z(struct terminal *terminal)
{
	struct sigaction action = { .sa_handler = on_ctrl_z, .sa_flags = SA_RESTART };

	sigaction(SIGTSTP, NULL, &terminal->inherited_ctrl_z);
	if (terminal->inherited_ctrl_z.sa_handler != SIG_IGN)
		sigaction(SIGTSTP, &action, NULL);
}

/* Returns the mask as it was. */
static sigset_t block_signal(int number)
{
	sigset_t set, before;

	sigemptyset(&set);
	sigaddset(&set, number);
	pthread_sigmask(SIG_BLOCK, &set, &before);
	return before;
}

static void open_keyboard(struct terminal *terminal)
{
	/* stdin may be a recording, or nothing. */
	terminal->input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	terminal->has_keyboard = terminal->input != NULL;
	if (!terminal->input)
		terminal->input = fopen("/dev/null", "re");
}

static SCREEN *open_screen(const char *name, FILE *input)
{
	SCREEN *screen = newterm(name, stdout, input);

#ifdef RDMATOP_STATIC
	/* Curses takes a compiled description from $TERMINFO itself. */
	static const struct {
		const char *name, *description;
	} built_in[] = {
#include "terminfo.inc"
	};

	array_each (entry, built_in)
		if (!screen && !strcmp(entry->name, name) &&
		    !setenv("TERMINFO", entry->description, 1))
			screen = newterm(name, stdout, input);
#endif
	return screen;
}

int terminal_open(struct terminal *terminal, struct error *error)
{
	const char *name = getenv("TERM");

	*terminal = (struct terminal){ 0 };
	name = name ? name : "";
	setlocale(LC_CTYPE, "");
	terminal->ascii = strcmp(nl_langinfo(CODESET), "UTF-8") != 0 || text_after(name, "linux") ||
			  (text_after(name, "vt") && !text_after(name, "vte"));

	/* Curses learns of a resize only while we wait, and so never in the middle of drawing. */
	terminal->mask = block_signal(SIGWINCH);
	catch_ctrl_z(terminal);
	open_keyboard(terminal);
	if (terminal->input && *name)
		terminal->screen = open_screen(name, terminal->input);
	if (!terminal->screen || !tigetstr("cup")) {
		terminal_close(terminal);
		return error_set(error, -ENOTTY,
				 "cannot draw on a terminal of type '%.60s': set TERM, to xterm "
				 "for example, or use --once",
				 name);
	}
	/* Until it has resumed once, curses makes a write of every move of the cursor. */
	endwin();
	doupdate();
	handle_fatal_signals(restore_and_die);
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	typeahead(-1);
	mouseinterval(0);
#ifdef BUTTON5_PRESSED
	mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
#endif
	return 0;
}

void terminal_close(struct terminal *terminal)
{
	if (terminal->screen) {
		handle_fatal_signals(SIG_DFL);
		if (!isendwin())
			endwin();
		delscreen(terminal->screen);
	}
	sigaction(SIGTSTP, &terminal->inherited_ctrl_z, NULL);
	if (terminal->input && terminal->input != stdin)
		fclose(terminal->input);
	pthread_sigmask(SIG_SETMASK, &terminal->mask, NULL);
}

enum terminal_wakeup terminal_wait(struct terminal *terminal, int stop_fd, int feed_fd,
				   int64_t deadline_ns)
{
	struct pollfd fds[] = { { terminal->has_keyboard ? fileno(terminal->input) : -1, POLLIN,
				  0 },
				{ STDOUT_FILENO, 0, 0 },
				{ stop_fd, POLLIN, 0 },
				{ feed_fd, POLLIN, 0 } };
	int64_t left_ns = MAX(deadline_ns - clock_now_ns(), 0);
	struct timespec timeout = { left_ns / NS_PER_S, left_ns % NS_PER_S };
	sigset_t mask = block_signal(SIGTSTP); /* or one between the test and the wait is missed */
	bool is_signalled = wants_suspension ||
			    ppoll(fds, ARRAY_SIZE(fds), deadline_ns == NEVER ? NULL : &timeout,
				  &terminal->mask) < 0;

	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (fds[2].revents || ((fds[0].revents | fds[1].revents) & (POLLHUP | POLLERR | POLLNVAL)))
		return WOKEN_TO_STOP;
	if (wants_suspension)
		return WOKEN_BY_CTRL_Z;
	return is_signalled ? WOKEN_BY_SIGNAL : fds[0].revents ? WOKEN_BY_KEY : WOKEN;
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0;
}

bool terminal_await_foreground(int stop_fd)
{
	if (!is_readable(stop_fd))
		tcdrain(STDOUT_FILENO); /* in the background, this stops us until fg or kill */
	return !is_readable(stop_fd);
}

bool terminal_suspend(struct terminal *terminal, int stop_fd)
{
	/* If a script around us has stopped first, the shell has the terminal already. */
	sigset_t mask = block_signal(SIGTTOU);

	endwin();
	block_signal(SIGTSTP); /* so that a second Ctrl-Z and ours make one stop */
	sigaction(SIGTSTP, &terminal->inherited_ctrl_z, NULL);
	raise(SIGTSTP);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	wants_suspension = false;
	catch_ctrl_z(terminal);
	if (!terminal_await_foreground(stop_fd))
		return false;
	flushinp();
	def_shell_mode();
	doupdate();
	return true;
}
