/* Asking a Prometheus server, or one with its API, through the curl program. */
#pragma once

#include "util/buffer.h"

struct prom_label {
	const char *name, *value;
};

/* One series of a reply. Its texts last until the next query. */
struct prom_series {
	VEC(struct prom_label) labels;
	VEC(int64_t) times_ns;
	VEC(double) values;
};

/* Or "". */
const char *prom_series_label(const struct prom_series *series, const char *name);

/* Zero it, and set the first part. */
struct prom_server {
	const char *url;
	int stop_fd; /* when it is readable, a query is given up */
	/* Optional: told why and for how long nothing is asked, and "" when that is over. */
	void (*tell)(void *context, const char *text);
	void *context;

	struct buffer curl_config, reply;
	struct prom_series series;
	struct error refusal;	  /* why the last query failed */
	int64_t refuses_until_ns; /* the end of a pause that it has asked for */
};

/* Returns 0, or -EINVAL without repeating the text, which may hold a password. */
int prom_check_url(const char *url, struct error *error);

/* The file is read once, so it may be a pipe. Returns 0 or -errno. */
int prom_server_read_curl_config(struct prom_server *server, const char *path, struct error *error);

typedef void prom_series_fn(void *context, const struct prom_series *series);

/*
 * Make one instant query, and wait while the server says that it is busy. Returns 0; -E2BIG where a
 * smaller query may succeed; -EINTR; or -EIO. After a failure, what `take` got must be dropped.
 */
int prom_server_ask(struct prom_server *server, const char *query, int64_t wall_ns,
		    prom_series_fn *take, void *context, struct error *error);

/* Returns 0, or -EINTR as soon as the stop_fd is readable. */
int prom_server_pause(const struct prom_server *server, int64_t pause_ns);

void prom_server_free(struct prom_server *server);

/* In reply.c: read the JSON of a reply in place. Returns 0, -EBADMSG, or -EREMOTE for its error. */
int prom_read_reply(char *text, struct prom_series *scratch, prom_series_fn *take, void *context,
		    struct error *error);
