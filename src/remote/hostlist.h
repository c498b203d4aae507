/* The lists that --hosts takes, from the command line and from files. */
#pragma once

#include "remote/hostline.h"

#define HOSTLIST_MOST_FILE_BYTES (128 << 20)

/*
 * Append the hosts of "gpu[001-256,300],user@login,@FILE", leaving out repeats.
 * Returns 0, -EINVAL, -E2BIG, -ENOMEM, or a file's -errno.
 */
int hostlist_add(strings *hosts, struct host_notes *notes, const char *list, struct error *error);

/* The same for the text of a host file, which is changed in place. */
int hostlist_add_file_text(strings *hosts, struct host_notes *notes, char *text, size_t length,
			   struct error *error);

void host_notes_free(struct host_notes *notes);
