/* Why a host cannot be read, from what ssh wrote to stderr and how it ended. */
#pragma once

#include "util/base.h"

/* Kinds of line, from the least telling to the most. */
enum ssh_clue {
	CLUE_OTHER,
	CLUE_TURNED_AWAY, /* before the server's banner, as sshd does past its MaxStartups */
	CLUE_NO_PROGRAM,
	CLUE_CAUSE,	   /* which ssh follows with a mere "Connection closed" */
	CLUE_FROM_RDMATOP, /* its first line gives the cause; of any other kind, the last does */
};

/* Zero it for each attempt. */
struct ssh_errors {
	char line[200]; /* the one being read */
	size_t length;
	char said[200]; /* the most telling one so far */
	enum ssh_clue clue;
	bool had_recording; /* on stdout; the caller sets it */
};

/* What another attempt could mend. */
enum ssh_failure { SSH_FAILED, SSH_TURNED_AWAY, SSH_NO_PROGRAM };

void ssh_errors_hear(struct ssh_errors *ssh_errors, const char *bytes, size_t length);

/* status is ssh's, or -1 if it was killed. */
enum ssh_failure ssh_errors_explain(struct ssh_errors *ssh_errors, int status,
				    struct error *reason);
