#include "util/vec.h"

void (*on_no_memory)(void);

void *allocated(void *pointer)
{
	if (!pointer && on_no_memory)
		on_no_memory();
	return pointer;
}

int vec_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = MAX(wanted, *capacity + *capacity / 2);
	void *items;

	memcpy(&items, items_address, sizeof(items));
	items = allocated(reallocarray(items, grown, item_size));
	if (!items)
		return -ENOMEM;
	memcpy(items_address, &items, sizeof(items));
	*capacity = grown;
	return 0;
}

void vec_shrink(void *items_address, size_t *capacity, size_t count, size_t item_size)
{
	void *items;

	memcpy(&items, items_address, sizeof(items));
	items = count && count < *capacity ? reallocarray(items, count, item_size) : NULL;
	if (!items)
		return;
	memcpy(items_address, &items, sizeof(items));
	*capacity = count;
}

void *vec_extend(void *items_address, size_t *count, size_t *capacity, size_t index,
		 size_t item_size)
{
	char *items;

	if (index >= *capacity && vec_grow(items_address, capacity, index + 1, item_size))
		return NULL;
	memcpy(&items, items_address, sizeof(items));
	if (index >= *count) {
		memset(items + *count * item_size, 0, (index + 1 - *count) * item_size);
		*count = index + 1;
	}
	return items + index * item_size;
}

int strings_add(strings *list, const char *text)
{
	char *copy = allocated(strdup(text));

	if (copy && !vec_push(list, copy))
		return 0;
	free(copy);
	return -ENOMEM;
}

int strings_add_all(strings *list, const strings *from)
{
	vec_each (item, from)
		if (strings_add(list, *item))
			return -ENOMEM;
	return 0;
}

bool strings_contain(const strings *list, const char *text)
{
	vec_each (item, list)
		if (!strcmp(*item, text))
			return true;
	return false;
}

void strings_free(strings *list)
{
	vec_each (item, list)
		free(*item);
	vec_free(list);
}
