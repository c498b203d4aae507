/* The pieces that samples and reports share in JSON. */
#pragma once

#include "data/sample.h"
#include "output/columns/column.h"
#include "output/columns/process.h"
#include "util/json_writer.h"

#define JSON_VERSION 1

/* Open the top object, with the keys from "version" to "time". */
void json_open_line(struct buffer *out, const char *type, const struct host *host, int64_t wall_ns);

/* These are keys of the object that is open. */

void json_put_column(struct buffer *out, const struct column *column, const void *row);
void json_put_columns(struct buffer *out, const struct columns *columns, const void *row);
void json_put_evidence(struct buffer *out, const struct finding *finding);
void json_put_event(struct buffer *out, const struct event *event);

/* The object "neighbor", or null. */
void json_put_neighbor(struct buffer *out, const struct entity *port);

/* The lists "findings", "events" and "peers". A finding without a severity is left out. */
void json_put_findings(struct buffer *out, const struct findings *findings);
void json_put_events(struct buffer *out, const events *list);
void json_put_peers(struct buffer *out, const peer_rows *peers);
