/* Writing JSON into a buffer. Commas are placed by looking at what was written last. */
#pragma once

#include "util/buffer.h"

/* key is NULL inside an array and at the top. */
void json_key(struct buffer *out, const char *key);
void json_open(struct buffer *out, const char *key, char bracket);
void json_close(struct buffer *out, char bracket);

/* Text must be valid UTF-8, as all cleaned text is. NULL and UNKNOWN become null. */
void json_put_text(struct buffer *out, const char *key, const char *text);
void json_put_number(struct buffer *out, const char *key, double number);
void json_put_integer(struct buffer *out, const char *key, wide_count integer);
void json_put_signed(struct buffer *out, const char *key, int64_t integer);
void json_put_raw(struct buffer *out, const char *key, const char *json);
void json_put_list(struct buffer *out, const char *key, const strings *list);
