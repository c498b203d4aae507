#include "output/backlog.h"

static int follow_absence(struct backlog *backlog, const struct sample *sample)
{
	struct host *unread = backlog->unread.items;
	size_t at = 0, count = backlog->unread.count;
	bool listed, is_back = false;

	vec_each (event, &sample->events)
		is_back |= event->finding.rule == RULE_UNREACHABLE && !sample->problem;
	while (at < count && unread[at].index < sample->host.index)
		at++;
	listed = at < count && unread[at].index == sample->host.index;
	if (listed && is_back)
		memmove(&unread[at], &unread[at + 1],
			(--backlog->unread.count - at) * sizeof(*unread));
	if (listed || !sample->problem)
		return 0;
	if (vec_reserve(&backlog->unread, count + 1))
		return -ENOMEM;
	unread = backlog->unread.items;
	memmove(&unread[at + 1], &unread[at], (backlog->unread.count++ - at) * sizeof(*unread));
	unread[at] = sample->host;
	return 0;
}

static int move(events *to, events *from)
{
	int err = events_add(to, from->items, from->count);

	events_free(from);
	return err;
}

int backlog_keep(struct backlog *backlog, const struct sample *sample)
{
	struct host_backlog *host;

	if (!vec_at(&backlog->hosts, sample->host.index))
		return -ENOMEM;
	host = &backlog->hosts.items[sample->host.index];
	host->lost += sample->lost;
	if (events_add(&host->events, sample->events.items, sample->events.count) ||
	    follow_absence(backlog, sample))
		return -ENOMEM;
	return sample->problem ? move(&backlog->of_unread, &host->events) : 0;
}

int backlog_attach(struct backlog *backlog, const struct sample *sample, struct sample *whole)
{
	struct host_backlog *host;

	events_clear(&backlog->due);
	if (backlog_keep(backlog, sample))
		return -ENOMEM;
	host = &backlog->hosts.items[sample->host.index];
	if (move(&backlog->due, &backlog->of_unread) || move(&backlog->due, &host->events))
		return -ENOMEM;
	*whole = *sample;
	whole->events = backlog->due;
	whole->lost = host->lost;
	host->lost = 0;
	return 0;
}

void backlog_free(struct backlog *backlog)
{
	vec_each (host, &backlog->hosts)
		events_free(&host->events);
	vec_free(&backlog->hosts);
	events_free(&backlog->of_unread);
	events_free(&backlog->due);
	vec_free(&backlog->unread);
}
