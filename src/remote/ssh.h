/* Running a command on another host, through the user's own ssh or what stands in for it. */
#pragma once

#include "remote/child.h"
#include "util/buffer.h"

#define TEMPLATE_HOST "{}"

/* How hosts are reached. */
struct route {
	strings words;
	bool is_template; /* as --exec gives it; otherwise it is an ssh */
};

/* Split a command at blanks, honouring quotes and backslashes. Returns 0 or -errno. */
int ssh_split(const char *command, strings *words, struct error *error);

/* Append a word to a remote command, so that the remote shell takes it as that one word. */
void ssh_quote(struct buffer *command, const char *word);

/*
 * For a name from a host list, as child_start with input: an ssh gets OPTION... HOST and the
 * command quoted for a shell, and a template gets the name filled in and the command's words as
 * they are.
 */
int ssh_start(struct child *child, const struct route *route, const char *host,
	      const strings *command);
