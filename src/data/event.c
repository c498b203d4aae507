#include "data/event.h"

int events_add(events *to, const struct event *items, size_t count)
{
	if (vec_append(to, items, count))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		finding_hold(&items[i].finding);
	return 0;
}

int events_prepend(events *to, events *earlier)
{
	events later = *to;

	if (!earlier->count)
		return 0;
	if (vec_append(earlier, later.items, later.count))
		return -ENOMEM;
	later.count = 0;
	*to = *earlier;
	*earlier = later;
	return 0;
}

void events_clear(events *list)
{
	vec_each (event, list)
		finding_release(&event->finding);
	list->count = 0;
}

void events_free(events *list)
{
	events_clear(list);
	vec_free(list);
}

const char *change_name(enum change change)
{
	static const char *const names[] = { "raised", "cleared", "noted" };

	return names[change];
}
