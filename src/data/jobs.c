#include "data/jobs.h"
#include "util/text.h"

const struct suspect_field suspect_texts[SUSPECT_TEXT_COUNT] = {
	{ "host" },	    { "device" }, { "why" },  { "action" }, { "pci_address", "PCI" },
	{ "guid", "GUID" }, { "name" },	  { "port" },
};
const struct suspect_field suspect_numbers[SUSPECT_NUMBER_COUNT] = {
	{ "gpu", "GPU" },
	{ "rank", "rank" },
	{ "pid", "pid" },
};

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
	vec_each (suspect, &verdict->suspects)
		array_each (text, suspect->text)
			free(*text);
	vec_free(&verdict->suspects);
	strings_free(&verdict->rails);
	free(verdict->hint);
	free(verdict);
}

int job_verdict_accuse(struct job_verdict *verdict, const struct suspect *suspect)
{
	struct suspect copy = *suspect;
	bool failed = false;

	array_each (text, copy.text)
		failed |= *text && !(*text = strdup(*text));
	if (!failed && !vec_push(&verdict->suspects, copy))
		return 0;
	array_each (text, copy.text)
		free(*text);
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
		for (enum suspect_text which = SUSPECT_HOST; which <= SUSPECT_DEVICE; which++)
			same &= text_same(a->suspects.items[i].text[which],
					  b->suspects.items[i].text[which]);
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
