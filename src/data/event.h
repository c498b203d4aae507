/* Something that happened. Samples may be dropped on their way to an output, and events never. */
#pragma once

#include "data/finding.h"
#include "data/frame.h"

/* Returned by value, like a number_text. */
struct sentence {
	char text[384];
};

enum change { CHANGE_RAISED, CHANGE_CLEARED, CHANGE_NOTED };

struct event {
	struct finding finding; /* as it was raised or last seen; in a list, it is held */
	enum change change;
	uint32_t host;
	int64_t wall_ns;
	char host_name[HOST_NAME_SIZE];
	struct sentence message;
};

typedef VEC(struct event) events;

/* These return 0, or -ENOMEM with nothing changed. */
int events_add(events *to, const struct event *items, size_t count);

/* Put the earlier ones before those of *to, and leave *earlier empty. */
int events_prepend(events *to, events *earlier);

void events_clear(events *list);
void events_free(events *list);

const char *change_name(enum change change);
