#include "util/name_index.h"
#include "util/text.h"

#define LEAST_CAPACITY 16

/* The name's own slot, or the free one that it would take. At least half of all are free. */
static struct indexed_name *slot_for(const struct name_index *index, const char *name)
{
	uint64_t hash = text_hash(TEXT_HASH_START, name);
	size_t at = (hash ^ hash >> 32) & (index->capacity - 1);

	while (index->slots[at].name && strcmp(index->slots[at].name, name) != 0)
		at = (at + 1) & (index->capacity - 1);
	return &index->slots[at];
}

uint32_t name_index_find(const struct name_index *index, const char *name)
{
	const struct indexed_name *slot = index->count ? slot_for(index, name) : NULL;

	return slot && slot->name ? slot->number : NOT_INDEXED;
}

static int grow(struct name_index *index)
{
	struct name_index grown = { NULL, index->count, MAX(2 * index->capacity, LEAST_CAPACITY) };

	grown.slots = allocated(calloc(grown.capacity, sizeof(*grown.slots)));
	if (!grown.slots)
		return -ENOMEM;
	for (size_t i = 0; i < index->capacity; i++)
		if (index->slots[i].name)
			*slot_for(&grown, index->slots[i].name) = index->slots[i];
	free(index->slots);
	*index = grown;
	return 0;
}

int name_index_set(struct name_index *index, const char *name, uint32_t number)
{
	struct indexed_name *slot;

	if (2 * index->count >= index->capacity && grow(index))
		return -ENOMEM;
	slot = slot_for(index, name);
	if (!slot->name) {
		slot->name = allocated(strdup(name));
		index->count += slot->name != NULL;
	}
	slot->number = number;
	return slot->name ? 0 : -ENOMEM;
}

void name_index_free(struct name_index *index)
{
	for (size_t i = 0; i < index->capacity; i++)
		free(index->slots[i].name);
	free(index->slots);
	*index = (struct name_index){ NULL };
}
