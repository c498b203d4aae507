/* Growable arrays. They keep their memory when emptied, so a steady state allocates nothing. */
#pragma once

#include "util/base.h"

#include <stdlib.h>
#include <string.h>

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/*
 * The program sets this to a function that ends the process, so code that only the program runs
 * (record/, remote/, prometheus/, tui/ and cli/) checks no vector, buffer or allocated() pointer
 * for failure. The library leaves it NULL, and its code returns -ENOMEM.
 */
extern void (*on_no_memory)(void);

/* Returns the result of an allocation, after calling on_no_memory if it is NULL. */
void *allocated(void *pointer);

/* The functions behind the macros; items_address is the address of the items pointer. */
int vec_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);
void vec_shrink(void *items_address, size_t *capacity, size_t count, size_t item_size);
void *vec_extend(void *items_address, size_t *count, size_t *capacity, size_t index,
		 size_t item_size);

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

/* Make room for n items. Returns 0 or -ENOMEM. */
#define vec_reserve(vec, n)                                                                        \
	((n) <= (vec)->capacity                                                                    \
		 ? 0                                                                               \
		 : vec_grow(&(vec)->items, &(vec)->capacity, n, vec_item_size(vec)))

/* Append one item. Returns 0 or -ENOMEM. */
#define vec_push(vec, ...)                                                                         \
	(vec_reserve(vec, (vec)->count + 1) ? -ENOMEM                                              \
					    : ((vec)->items[(vec)->count++] = (__VA_ARGS__), 0))

/* Append n items from an array. Returns 0 or -ENOMEM. */
#define vec_append(vec, from, n)                                                                   \
	(!(n) ? 0                                                                                  \
	 : vec_reserve(vec, (vec)->count + (n))                                                    \
		 ? -ENOMEM                                                                         \
		 : (memcpy((vec)->items + (vec)->count, from, (n)*vec_item_size(vec)),             \
		    (vec)->count += (n), 0))

/* The address of an item, after adding zeroed items up to it; or NULL without memory. */
#define vec_at(vec, index)                                                                         \
	((__typeof__((vec)->items))vec_extend(&(vec)->items, &(vec)->count, &(vec)->capacity,      \
					      index, vec_item_size(vec)))

#define vec_assign(vec, other) ((vec)->count = 0, vec_append(vec, (other)->items, (other)->count))

#define vec_sort(vec, compare)                                                                     \
	((vec)->count ? qsort((vec)->items, (vec)->count, vec_item_size(vec), compare) : (void)0)

/* Give back the room beyond its items. */
#define vec_trim(vec) vec_shrink(&(vec)->items, &(vec)->capacity, (vec)->count, vec_item_size(vec))

#define vec_free(vec) (free((vec)->items), memset(vec, 0, sizeof(*(vec))))

#define vec_each(item, vec)                                                                        \
	for (__typeof__(*(vec)->items) *item = (vec)->items;                                       \
	     item && item < (vec)->items + (vec)->count; item++)

/* A list of strings that it owns. */
typedef VEC(char *) strings;

int strings_add(strings *list, const char *text);
int strings_add_all(strings *list, const strings *from);
bool strings_contain(const strings *list, const char *text);
void strings_free(strings *list);
