#include "data/jobs.h"
#include "util/text.h"

struct job_verdict *job_verdict_new(uint64_t job, size_t host_count, struct job_pace pace)
{
	struct job_verdict *verdict = malloc(sizeof(*verdict));

	if (verdict)
		*verdict = (struct job_verdict){
			.references = 1, .job = job, .host_count = host_count, .pace = pace
		};
	return verdict;
}

struct job_verdict *job_verdict_ref(struct job_verdict *verdict)
{
	if (verdict)
		atomic_fetch_add_explicit(&verdict->references, 1, memory_order_relaxed);
	return verdict;
}

void job_verdict_unref(struct job_verdict *verdict)
{
	if (!verdict || atomic_fetch_sub(&verdict->references, 1) > 1)
		return;
	vec_each (suspect, &verdict->suspects) {
		free(suspect->host);
		free(suspect->device);
	}
	vec_free(&verdict->suspects);
	strings_free(&verdict->rails);
	free(verdict->hint);
	free(verdict);
}

int job_verdict_accuse(struct job_verdict *verdict, const char *host, const char *device,
		       struct sentence why)
{
	struct suspect suspect = { strdup(host), device ? strdup(device) : NULL, why };

	if (suspect.host && (suspect.device || !device) && !vec_push(&verdict->suspects, suspect))
		return 0;
	free(suspect.host);
	free(suspect.device);
	return -ENOMEM;
}

bool job_verdict_same_rails(const struct job_verdict *a, const struct job_verdict *b)
{
	bool same = a->rails.count == b->rails.count;

	for (size_t i = 0; same && i < a->rails.count; i++)
		same = !strcmp(a->rails.items[i], b->rails.items[i]);
	return same;
}

bool job_verdict_same_suspects(const struct job_verdict *a, const struct job_verdict *b)
{
	bool same = a->suspects.count == b->suspects.count;

	for (size_t i = 0; same && i < a->suspects.count; i++)
		same = !strcmp(a->suspects.items[i].host, b->suspects.items[i].host) &&
		       text_same(a->suspects.items[i].device, b->suspects.items[i].device);
	return same;
}

void finding_hold(const struct finding *finding)
{
	entity_ref(finding->entity);
	job_verdict_ref(finding->job);
}

void finding_release(const struct finding *finding)
{
	entity_unref(finding->entity);
	job_verdict_unref(finding->job);
}

void finding_replace(struct finding *held, const struct finding *by)
{
	finding_hold(by);
	finding_release(held);
	*held = *by;
}

int job_summaries_copy(job_summaries *to, const job_summaries *from)
{
	job_summaries_clear(to);
	if (vec_assign(to, from))
		return -ENOMEM;
	vec_each (summary, to)
		finding_hold(&summary->verdict);
	return 0;
}

void job_summaries_clear(job_summaries *summaries)
{
	vec_each (summary, summaries)
		finding_release(&summary->verdict);
	summaries->count = 0;
}
