/*
 * One line of a host list, as batch systems, MPI launchers and parallel shells write it. Every
 * name that comes out is [USER@]HOST[:PORT], and is safe as an argument of ssh.
 */
#pragma once

#include "data/frame.h"
#include "util/ranges.h"

#define HOSTLIST_MOST_HOSTS RANGES_MOST_NAMES
#define HOSTLIST_INDEX_SIZE (2 * (size_t)HOSTLIST_MOST_HOSTS)

/* What is learnt beside the names, over all lists. Zero it to start. */
struct host_notes {
	bool takes_any_name; /* set it if the names go to no command, and may be switches' */
	strings files;	     /* the paths that have been read */
	VEC(uint16_t) slots; /* for each host, the largest N of a HOST:N, or 0 */
	uint16_t index[HOSTLIST_INDEX_SIZE]; /* a hash table of 1 + each host's place; or 0 */
};

/* Zero it for each list or file, and set hosts and notes. */
struct hostline_reader {
	strings *hosts;
	struct host_notes *notes;
	size_t named, lines;	      /* with repeats; without empty lines */
	char pair[2][HOST_NAME_SIZE]; /* the last line that had two plain names */
};

/* Append the hosts of a line, which is changed in place. Returns 0, -EINVAL, -E2BIG or -ENOMEM. */
int hostline_add(struct hostline_reader *reader, char *line, struct error *error);
