/* Running a command on another host, through the user's own ssh or what stands in for it. */
#pragma once

#include "data/frame.h"
#include "remote/child.h"
#include "util/buffer.h"

#define TEMPLATE_HOST "{}"
#define TEMPLATE_JOB "{job}"

/* How hosts are reached. */
struct route {
	strings words;
	bool is_template; /* as --exec gives it; otherwise it is an ssh */
	strings jobs;	  /* for TEMPLATE_JOB: each host's Slurm job, as 81723 or 81723+1 */
};

/* True for a template that has TEMPLATE_JOB. */
bool route_names_job(const struct route *route);
void route_free(struct route *route);

/* Split a command at blanks, honouring quotes and backslashes. Returns 0 or -errno. */
int ssh_split(const char *command, strings *words, struct error *error);

/* Append a word to a remote command, so that the remote shell takes it as that one word. */
void ssh_quote(struct buffer *command, const char *word);

/*
 * For a host of a host list, as child_start with input: an ssh gets OPTION... HOST and the
 * command quoted for a shell, and a template gets its name and job filled in and the command's
 * words as they are.
 */
int ssh_start(struct child *child, const struct route *route, const struct host *host,
	      const strings *command);
