#include "reports/episodes.h"
#include "health/rules.h"
#include "util/text.h"

/* Like findings that lie closer together than this are one episode. */
#define JOIN_NS (60 * NS_PER_S)

/* Two jobs' verdicts are one only if they began together, as when one job was taken for two. */
#define TOGETHER_NS (15 * NS_PER_S)

/* While a job recovers, its figures are no longer those of the episode. */
#define RECOVERING_BELOW 0.95

static void free_episode(struct episode *episode)
{
	finding_release(&episode->finding);
	vec_free(&episode->hosts);
	strings_free(&episode->devices);
}

void episodes_free(struct episodes *episodes)
{
	vec_each (episode, &episodes->all)
		free_episode(episode);
	vec_free(&episodes->all);
	vec_each (own, &episodes->open_by_host)
		vec_free(own);
	vec_free(&episodes->open_by_host);
	vec_free(&episodes->open);
}

static int add_device(struct episode *episode, const char *name)
{
	return strings_contain(&episode->devices, name) ? 0 : strings_add(&episode->devices, name);
}

static void take_finding(struct episode *episode, const struct finding *finding)
{
	const struct finding *first = episode->finding.severity && episode->finding.since_wall_ns <=
									   finding->since_wall_ns
					      ? &episode->finding
					      : finding;
	int64_t since_wall_ns = first->since_wall_ns;
	bool is_older = first->is_older;

	finding_replace(&episode->finding, finding);
	episode->finding.since_wall_ns = since_wall_ns;
	episode->finding.is_older = is_older;
	episode->finding.held_ns = 0;
}

/* Returns 0 with *episode NULL past the limit. */
static int begin(struct episodes *episodes, open_episodes *open, size_t limit,
		 struct episode **episode)
{
	*episode = NULL;
	episodes->overflowed |= episodes->all.count >= limit;
	if (episodes->all.count >= limit)
		return 0;
	if (vec_reserve(open, open->count + 1) ||
	    vec_push(&episodes->all, (struct episode){ .until_wall_ns = NEVER, .times = 1 }))
		return -ENOMEM;
	open->items[open->count++] = episodes->all.count - 1;
	*episode = &episodes->all.items[episodes->all.count - 1];
	return 0;
}

static void close_at(struct episodes *episodes, open_episodes *open, size_t at, int64_t wall_ns)
{
	episodes->all.items[open->items[at]].until_wall_ns = wall_ns;
	open->items[at] = open->items[--open->count];
}

static bool is_about(const struct episode *episode, const struct event *event)
{
	const struct entity *own = episode->finding.entity, *other = event->finding.entity;

	if (finding_id(&episode->finding) != finding_id(&event->finding))
		return false;
	return own && other
		       ? entity_key(own) == entity_key(other) || !strcmp(own->label, other->label)
		       : own == other;
}

int episodes_add_event(struct episodes *episodes, const struct event *event)
{
	const struct finding *finding = &event->finding;
	struct episode *episode;
	open_episodes *open;

	if (finding_id(finding) >= FINDING_COUNT || finding->job)
		return 0;
	open = vec_at(&episodes->open_by_host, event->host);
	if (!open)
		return -ENOMEM;
	for (size_t at = 0; at < open->count; at++) {
		episode = &episodes->all.items[open->items[at]];
		if (!is_about(episode, event))
			continue;
		if (event->change == CHANGE_CLEARED)
			close_at(episodes, open, at, finding->seen_wall_ns);
		else if (finding->severity > episode->finding.severity)
			take_finding(episode, finding);
		return 0;
	}
	if (event->change != CHANGE_RAISED)
		return 0;
	if (begin(episodes, open, MOST_EPISODES, &episode))
		return -ENOMEM;
	if (!episode)
		return 0;
	take_finding(episode, finding);
	episode->first_host = event->host;
	if (vec_push(&episode->hosts, event->host)) {
		open->count--;
		return -ENOMEM;
	}
	return finding->entity ? add_device(episode, port_rail_name(finding->entity)) : 0;
}

static bool says_less(const struct finding *verdict, const struct finding *known)
{
	bool is_news;

	/* A stall that ended by itself was none. */
	if (verdict->rule == RULE_JOB_PAUSED)
		return false;
	if (verdict->severity != known->severity)
		return verdict->severity < known->severity;
	if (!verdict->job->suspects.count != !known->job->suspects.count)
		return !verdict->job->suspects.count;
	if (finding_id(verdict) == FINDING_JOB_STALLED)
		return false;
	/* The figures are those of its slowest time, unless there is something new to say. */
	is_news = verdict->rule != known->rule ||
		  !job_verdict_same_rails(verdict->job, known->job) ||
		  !job_verdict_same_suspects(verdict->job, known->job) ||
		  finding_id(verdict) != FINDING_JOB_SLOWED;
	return (is_news ? RECOVERING_BELOW : 1) * verdict->job->pace.per_s > known->job->pace.per_s;
}

static int take_verdict(struct episode *episode, const struct finding *verdict)
{
	if (says_less(verdict, &episode->finding))
		return 0;
	take_finding(episode, verdict);
	strings_free(&episode->devices);
	vec_each (rail, &verdict->job->rails)
		if (add_device(episode, *rail))
			return -ENOMEM;
	return 0;
}

int episodes_add_verdict(struct episodes *episodes, const struct job_summary *job,
			 const host_indexes *hosts, int64_t wall_ns)
{
	struct episode *episode = NULL;

	/* Its hosts may have been taken for several jobs while they were quiet. */
	for (size_t at = 0; job->verdict.rule == RULE_JOB_PAUSED && at < episodes->open.count;
	     at++) {
		struct episode *stall = &episodes->all.items[episodes->open.items[at]];

		vec_each (host, hosts)
			if (finding_id(&stall->finding) == FINDING_JOB_STALLED &&
			    *host == *stall->hosts.items && stall->finding.rule != RULE_JOB_PAUSED)
				take_finding(stall, &job->verdict);
	}
	vec_each (index, &episodes->open)
		if (episodes->all.items[*index].finding.job &&
		    episodes->all.items[*index].finding.job->job == job->serial &&
		    finding_id(&episodes->all.items[*index].finding) == finding_id(&job->verdict))
			episode = &episodes->all.items[*index];
	if (!episode && begin(episodes, &episodes->open, 2 * (size_t)MOST_EPISODES, &episode))
		return -ENOMEM;
	if (!episode)
		return 0;
	if (take_verdict(episode, &job->verdict) ||
	    ((hosts->count >= episode->hosts.count ||
	      finding_id(&job->verdict) != FINDING_JOB_STALLED) &&
	     vec_assign(&episode->hosts, hosts)))
		return -ENOMEM;
	episode->finding.seen_wall_ns = wall_ns;
	text_copy(episode->job_id, sizeof(episode->job_id), job->id);

	return 0;
}

void episodes_close_verdicts(struct episodes *episodes, int64_t wall_ns)
{
	for (size_t at = episodes->open.count; at--;) {
		const struct episode *episode = &episodes->all.items[episodes->open.items[at]];

		if (!episode->finding.job || seconds(wall_ns - episode->finding.seen_wall_ns) <=
						     rules[episode->finding.rule].hold_s)
			continue;
		close_at(episodes, &episodes->open, at, episode->finding.seen_wall_ns);
	}
}

int episodes_blame_switch(struct episodes *episodes, uint32_t host, const char *name)
{
	VEC(struct episode *) links = { 0 };
	int err = 0;

	vec_each (episode, &episodes->all) {
		const struct entity *entity = episode->finding.entity;

		if (!err && finding_id(&episode->finding) == FINDING_LINK_DOWN && entity &&
		    (entity->flags & PORT_LEADS_TO_SWITCH) &&
		    text_same(entity_fact(entity, FACT_NEIGHBOR), name))
			err = vec_push(&links, episode);
	}
	vec_each (link, &links)
		for (size_t i = 0; !(*link)->lost_switch && i < links.count; i++)
			if (links.items[i]->first_host != (*link)->first_host &&
			    llabs(links.items[i]->finding.since_wall_ns -
				  (*link)->finding.since_wall_ns) <= TOGETHER_NS)
				(*link)->lost_switch = host + 1;
	vec_free(&links);
	return err;
}

static int compare_kinds(const struct episode *a, const struct episode *b)
{
	const struct counter *own = finding_counter(&a->finding),
			     *other = finding_counter(&b->finding);

	if (a->finding.severity != b->finding.severity)
		return COMPARE(b->finding.severity, a->finding.severity);
	if (a->lost_switch != b->lost_switch)
		return COMPARE(b->lost_switch, a->lost_switch);
	if (finding_id(&a->finding) != finding_id(&b->finding))
		return COMPARE(finding_id(&a->finding), finding_id(&b->finding));
	if (a->finding.job && b->finding.job)
		return strcmp(a->finding.names, b->finding.names);
	if (a->finding.rule != b->finding.rule)
		return COMPARE(a->finding.rule, b->finding.rule);
	if (a->finding.fact != b->finding.fact)
		return COMPARE(a->finding.fact, b->finding.fact);
	/* An episode has one message, so a fact with another value is another episode. */
	if (a->finding.fact != FACT_NONE)
		return strcmp(a->finding.names, b->finding.names);
	return strcmp(own ? own->key : "", other ? other->key : "");
}

static int by_kind_and_time(const void *left, const void *right)
{
	const struct episode *a = left, *b = right;

	if (compare_kinds(a, b))
		return compare_kinds(a, b);
	if (a->finding.since_wall_ns != b->finding.since_wall_ns)
		return COMPARE(a->finding.since_wall_ns, b->finding.since_wall_ns);
	return COMPARE(a->hosts.items[0], b->hosts.items[0]);
}

static int widest_first(const void *left, const void *right)
{
	const struct episode *a = left, *b = right;

	if (a->finding.severity == b->finding.severity && !a->lost_switch == !b->lost_switch &&
	    a->hosts.count != b->hosts.count)
		return COMPARE(b->hosts.count, a->hosts.count);
	return by_kind_and_time(a, b);
}

static bool belongs_to(const struct episode *later, const struct episode *first)
{
	const struct job_verdict *own = first->finding.job, *other = later->finding.job;

	if (compare_kinds(first, later))
		return false;
	if (!own || !other)
		return later->finding.since_wall_ns - JOIN_NS <= first->until_wall_ns;
	if ((*first->job_id && *later->job_id && strcmp(first->job_id, later->job_id) != 0) ||
	    !job_verdict_same_rails(own, other) ||
	    (own->suspects.count && other->suspects.count &&
	     !job_verdict_same_suspects(own, other)))
		return false;
	return later->finding.since_wall_ns - TOGETHER_NS <=
	       (own->job == other->job ? first->until_wall_ns : first->finding.since_wall_ns);
}

static int absorb(struct episode *first, const struct episode *later)
{
	first->until_wall_ns = MAX(first->until_wall_ns, later->until_wall_ns);
	first->times += !first->finding.job;
	if (first->finding.job && take_verdict(first, &later->finding))
		return -ENOMEM;
	vec_each (device, &later->devices)
		if (add_device(first, *device))
			return -ENOMEM;
	return vec_append(&first->hosts, later->hosts.items, later->hosts.count);
}

static int by_index(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static int by_name(const void *a, const void *b)
{
	return text_compare_natural(*(char *const *)a, *(char *const *)b);
}

void host_indexes_tidy(host_indexes *hosts)
{
	size_t kept = 0;

	vec_sort(hosts, by_index);
	vec_each (host, hosts)
		if (!kept || hosts->items[kept - 1] != *host)
			hosts->items[kept++] = *host;
	hosts->count = kept;
}

int episodes_join(struct episodes *episodes)
{
	struct episode *all = episodes->all.items;
	size_t kept = 0;
	int err = 0;

	episodes->open.count = 0;
	vec_each (own, &episodes->open_by_host)
		own->count = 0;
	vec_sort(&episodes->all, by_kind_and_time);
	vec_each (episode, &episodes->all) {
		if (!kept || !belongs_to(episode, &all[kept - 1])) {
			all[kept++] = *episode;
			continue;
		}
		if (absorb(&all[kept - 1], episode))
			err = -ENOMEM;
		free_episode(episode);
	}
	episodes->all.count = kept;
	vec_each (episode, &episodes->all) {
		host_indexes_tidy(&episode->hosts);
		vec_sort(&episode->devices, by_name);
		/* A pause is told of for a while after its end. */
		if (episode->finding.rule == RULE_JOB_PAUSED)
			episode->until_wall_ns = episode->finding.since_wall_ns +
						 (int64_t)(episode->finding.evidence[0] * 1e9);
	}
	vec_sort(&episodes->all, widest_first);
	return err;
}
