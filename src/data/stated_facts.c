#include "data/fact.h"
#include "util/text.h"

int stated_facts_set(stated_facts *list, enum fact fact, const char *text)
{
	struct stated_fact own = { fact };
	size_t at = 0;

	text = text && *text ? text : NULL;
	if (text_same(stated_facts_get(list, fact), text))
		return 0;
	if (text && (vec_reserve(list, list->count + 1) || !(own.text = text_dup(text))))
		return -ENOMEM;
	while (at < list->count && list->items[at].fact < fact)
		at++;
	if (at < list->count && list->items[at].fact == fact) {
		free(list->items[at].text);
		memmove(list->items + at, list->items + at + 1, (--list->count - at) * sizeof(own));
	}
	if (text) {
		memmove(list->items + at + 1, list->items + at, (list->count++ - at) * sizeof(own));
		list->items[at] = own;
	}
	return 1;
}

const char *stated_facts_get(const stated_facts *list, enum fact fact)
{
	vec_each (own, list)
		if (own->fact == fact)
			return own->text;
	return NULL;
}

bool stated_facts_equal(const stated_facts *a, const stated_facts *b)
{
	vec_each (own, a)
		if (!text_same(own->text, stated_facts_get(b, own->fact)))
			return false;
	return a->count == b->count;
}

void stated_facts_free(stated_facts *list)
{
	vec_each (own, list)
		free(own->text);
	vec_free(list);
}
