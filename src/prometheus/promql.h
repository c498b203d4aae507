/* Writing queries, in which text from outside stays text. */
#pragma once

#include "util/buffer.h"

/*
 * Append the matchers of a selector as people type it, such as cluster="a", {job=~'node.*'} or
 * cluster=a, each with a comma after it. Returns 0 or -EINVAL.
 */
int promql_add_matchers(struct buffer *matchers, const char *typed, struct error *error);

/* Append LABEL=~"a|b", and a comma. It matches just these values; "" stands for no such label. */
void promql_put_any_of(struct buffer *query, const char *label, const strings *values);

/* Append a range such as [90000ms]. */
void promql_put_range(struct buffer *query, int64_t length_ns);
