#include "remote/ssh_errors.h"
#include "util/text.h"

#include <string.h>

#define ANY_STATUS (-2)
#define STATUS_NOT_FOUND 127
#define STATUS_OF_SSH 255

/* The first row that fits wins. The loader and csh also begin a line with our name. */
static const struct {
	const char *text;
	enum ssh_clue clue;
	bool at_start;
} clues[] = {
	{ "shared libraries", CLUE_CAUSE },
	{ "GLIBC_", CLUE_CAUSE },
	{ "rdmatop: Command not found", CLUE_NO_PROGRAM },
	{ "execve(): ", CLUE_NO_PROGRAM },		  /* srun */
	{ "executable file not found", CLUE_NO_PROGRAM }, /* kubectl */
	{ "rdmatop: ", CLUE_FROM_RDMATOP, true },
	{ "denied", CLUE_CAUSE },
	{ "Host key verification", CLUE_CAUSE },
	{ "open failed", CLUE_CAUSE }, /* a jump host cannot reach it */
	{ "Connection reset by", CLUE_TURNED_AWAY },
	{ "Connection closed by", CLUE_TURNED_AWAY },
	{ "ssh: ", CLUE_CAUSE, true },
	{ "exchange_identification", CLUE_TURNED_AWAY },
	{ "MaxStartups", CLUE_TURNED_AWAY },
};

#define NEEDS_STATIC "rdmatop lacks a library there: use the static build, from make STATIC=1"
#define NOT_FOUND "rdmatop is not found there: install it, or give --remote-path"

/* The first row that fits wins. */
static const struct cause {
	int status;
	enum ssh_clue clue; /* or CLUE_OTHER for any */
	const char *said, *advice;
	enum ssh_failure failure;
} causes[] = {
	{ ANY_STATUS, CLUE_CAUSE, "shared libraries", NEEDS_STATIC },
	{ ANY_STATUS, CLUE_CAUSE, "GLIBC_", NEEDS_STATIC },
	{ STATUS_NOT_FOUND, CLUE_OTHER, "", NOT_FOUND, SSH_NO_PROGRAM },
	{ ANY_STATUS, CLUE_NO_PROGRAM, "", NOT_FOUND, SSH_NO_PROGRAM },
	{ 126, CLUE_OTHER, "", "rdmatop cannot be run there: check --remote-path" },
	{ 2, CLUE_FROM_RDMATOP, "",
	  "another version of rdmatop refuses our options: upgrade rdmatop on this host "
	  "to " RDMATOP_RELEASE },
	{ STATUS_OF_SSH, CLUE_CAUSE, "Permission denied",
	  "ssh wants a password, or refuses the key: set up a key" },
	{ STATUS_OF_SSH, CLUE_CAUSE, "Host key verification",
	  "its host key is not accepted: connect once with ssh" },
	{ STATUS_OF_SSH, CLUE_TURNED_AWAY, "",
	  "sshd keeps closing the connection: see its log and MaxStartups, there or on the jump "
	  "host",
	  SSH_TURNED_AWAY },
};

static enum ssh_clue clue_of(const char *line)
{
	array_each (row, clues)
		if (row->at_start ? text_after(line, row->text) : strstr(line, row->text))
			return row->clue;
	return CLUE_OTHER;
}

static void end_line(struct ssh_errors *ssh_errors)
{
	const char *line = ssh_errors->line, *own;
	enum ssh_clue clue;

	ssh_errors->line[ssh_errors->length] = '\0';
	ssh_errors->length = 0;
	own = text_after(line, "rdmatop: ");
	clue = clue_of(line);
	/* What the login printed does not explain an end that comes later. */
	if (ssh_errors->had_recording && ssh_errors->clue != CLUE_FROM_RDMATOP)
		ssh_errors->clue = CLUE_OTHER;
	if (!*line || text_after(line, "rdmatop: warning: ") || clue < ssh_errors->clue ||
	    ssh_errors->clue == CLUE_FROM_RDMATOP)
		return;
	text_copy(ssh_errors->said, sizeof(ssh_errors->said), own ? own : line);
	ssh_errors->clue = clue;
}

void ssh_errors_hear(struct ssh_errors *ssh_errors, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (bytes[i] == '\n' || bytes[i] == '\r')
			end_line(ssh_errors);
		else if (ssh_errors->length + 1 < sizeof(ssh_errors->line))
			ssh_errors->line[ssh_errors->length++] = bytes[i];
	}
}

static bool fits(const struct cause *cause, const struct ssh_errors *ssh_errors, int status)
{
	return (cause->status == ANY_STATUS || cause->status == status) &&
	       (!cause->clue || cause->clue == ssh_errors->clue) &&
	       strstr(ssh_errors->said, cause->said);
}

enum ssh_failure ssh_errors_explain(struct ssh_errors *ssh_errors, int status, struct error *reason)
{
	end_line(ssh_errors);
	array_each (cause, causes) {
		if (ssh_errors->had_recording || !fits(cause, ssh_errors, status))
			continue;
		error_set(reason, 0, *ssh_errors->said ? "%s (%s)" : "%s%s", cause->advice,
			  ssh_errors->said);
		return cause->failure;
	}
	if (!status && !ssh_errors->had_recording)
		error_set(reason, 0,
			  "it sent no recording: check --remote-path and the login shell%s%s",
			  *ssh_errors->said ? "; it said: " : "", ssh_errors->said);
	else if (*ssh_errors->said)
		error_set(reason, 0, "%s", ssh_errors->said);
	else if (status > 0)
		error_set(reason, 0, "ssh ended with status %d", status);
	else
		error_set(reason, 0, "the connection closed");
	return SSH_FAILED;
}
