/* Text from outside: device names, command lines, host names. Nothing here depends on the locale.
 */
#pragma once

#include "util/vec.h"

/* Decode one UTF-8 character. Returns its length, or 0 if the bytes are invalid. */
size_t text_decode(const char *text, uint32_t *code);

/* Replace with '?' invalid UTF-8 and whatever would steer a terminal or reorder a line. */
void text_clean(char *text);

/* Copy as much as fits, and clean it. */
void text_copy(char *to, size_t size, const char *from);

/* A cleaned copy for the caller to free, or NULL without memory. */
char *text_dup(const char *text);

/* Append an item after ", ". A list that it does not fit ends in "...". */
void text_add_to_list(char *list, size_t size, const char *item);

bool text_list_has(const char *list, const char *item);

/* All the items with ", " between, for the caller to free; or NULL without memory. */
char *text_join(const strings *items);

/* The reverse, for lists that were saved as text. It appends clean items. Returns 0 or -ENOMEM. */
int text_split(strings *items, const char *list);

/* strcmp, but mlx5_2 comes before mlx5_10. */
int text_compare_natural(const char *a, const char *b);

/* Equality, where NULL equals only NULL. */
bool text_same(const char *a, const char *b);

/* What follows prefix in text, or NULL if text does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* Read decimal digits. Returns what follows them, or NULL for no digit or an overflow. */
const char *text_scan_u64(const char *text, uint64_t *value);

/* Likewise for "2.5" or ".5": no sign, exponent or special value. */
const char *text_scan_decimal(const char *text, double *value);

#define TEXT_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t text_hash(uint64_t hash, const char *text);
