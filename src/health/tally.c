#include "health/tally.h"
#include "util/text.h"

#define LEAST_SLOTS 256

uint64_t tally_mix(uint64_t hash, uint64_t more)
{
	hash = (hash ^ more) * UINT64_C(0x9e3779b97f4a7c15);
	return (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93) + 1;
}

uint64_t tally_key(struct fact_value value)
{
	uint64_t bits;

	if (isnan(value.number))
		return text_hash(TEXT_HASH_START, value.text);
	memcpy(&bits, &value.number, sizeof(bits));
	return bits;
}

void tally_clear(struct tally *tally)
{
	tally->values.count = tally->groups.count = 0;
	if (tally->slots.count)
		memset(tally->slots.items, 0, tally->slots.count * sizeof(*tally->slots.items));
}

void tally_free(struct tally *tally)
{
	vec_free(&tally->values);
	vec_free(&tally->slots);
	vec_free(&tally->groups);
}

/* The value's slot, or the empty one where it belongs. */
static uint32_t *slot_of(const struct tally *tally, uint64_t group, uint64_t key)
{
	for (size_t at = tally_mix(group, key) >> 32;; at++) {
		uint32_t *slot = &tally->slots.items[at & (tally->slots.count - 1)];

		if (!*slot || (tally->values.items[*slot - 1].group == group &&
			       tally->values.items[*slot - 1].key == key))
			return slot;
	}
}

static int grow(struct tally *tally)
{
	size_t count = MAX(2 * tally->slots.count, LEAST_SLOTS);

	if (vec_reserve(&tally->slots, count))
		return -ENOMEM;
	tally->slots.count = count;
	memset(tally->slots.items, 0, count * sizeof(*tally->slots.items));
	for (uint32_t i = 0; i < tally->values.count; i++)
		*slot_of(tally, tally->values.items[i].group, tally->values.items[i].key) = i + 1;
	return 0;
}

int tally_add(struct tally *tally, uint64_t group, struct fact_value value)
{
	uint64_t key = tally_key(value);
	uint32_t *slot;

	if (2 * tally->values.count >= tally->slots.count && grow(tally))
		return -ENOMEM;
	slot = slot_of(tally, group, key);
	if (!*slot) {
		struct tally_value first = { group, key, value.number };

		text_copy(first.text, sizeof(first.text), value.text ? value.text : "");
		if (vec_push(&tally->values, first))
			return -ENOMEM;
		*slot = (uint32_t)tally->values.count;
	}
	tally->values.items[*slot - 1].count++;
	return 0;
}

/* No fact is negative, so the bits of numbers are in the order of their values. */
static int by_group_and_downward(const void *left, const void *right)
{
	const struct tally_value *a = left, *b = right;

	return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(b->key, a->key);
}

/* The value that has this many above it. */
static const struct tally_value *at_rank(const struct tally_value *value, unsigned int above)
{
	for (; above >= value->count; value++)
		above -= value->count;
	return value;
}

static struct tally_group sum_up(const struct tally_value *first, const struct tally_value *end)
{
	struct tally_group group = { first->group, first->count, first, .highest = first };

	for (const struct tally_value *value = first + 1; value < end; value++) {
		group.count += value->count;
		if (value->count > group.commonest->count) {
			group.runner_up = group.commonest;
			group.commonest = value;
		} else if (!group.runner_up || value->count > group.runner_up->count) {
			group.runner_up = value;
		}
	}
	group.median = at_rank(first, (group.count - 1) / 2);
	group.upper_quartile = at_rank(first, MIN(MAX(group.count / 4, 1), group.count - 1));
	return group;
}

int tally_sum_up(struct tally *tally)
{
	const struct tally_value *values = tally->values.items;

	vec_sort(&tally->values, by_group_and_downward);
	for (size_t first = 0, end = 0; first < tally->values.count; first = end) {
		while (end < tally->values.count && values[end].group == values[first].group)
			end++;
		if (vec_push(&tally->groups, sum_up(&values[first], &values[end])))
			return -ENOMEM;
	}
	return 0;
}

const struct tally_group *tally_find(const struct tally *tally, uint64_t group)
{
	size_t low = 0, high = tally->groups.count;

	while (low < high) {
		const struct tally_group *middle = &tally->groups.items[(low + high) / 2];

		if (middle->key == group)
			return middle;
		if (middle->key < group)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}
	return NULL;
}
