/* The lists that --hosts takes. Every name that comes out is safe as an argument of ssh. */
#pragma once

#include "core/vec.h"

#define HOSTLIST_MOST_HOSTS 4096
#define HOSTLIST_MOST_FILE_BYTES (16 << 20)

/*
 * Append the hosts of "gpu[001-256,300],user@login,@FILE", leaving out repeats.
 * Returns 0, -EINVAL, -E2BIG, -ENOMEM, or a file's -errno.
 */
int hostlist_add(strings *hosts, const char *list, struct error *error);

/* The same for the text of a host file, which is changed in place. */
int hostlist_add_file_text(strings *hosts, char *text, size_t length, struct error *error);
