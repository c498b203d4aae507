#include "cluster/verdict.h"
#include "health/rules.h"
#include "util/text.h"
#include "util/units.h"

static bool has_line(const struct verdict_lines *lines, uint64_t key)
{
	for (size_t i = 0; i < lines->count; i++)
		if (lines->items[i].key == key)
			return true;
	return false;
}

/* Or NULL, if the finding does not bear on the check. */
static struct verdict_lines *lines_for(struct verdict *verdict, const struct finding *finding)
{
	if (!verdict->threshold)
		return NULL;
	if (finding->severity < verdict->threshold)
		return finding_is_unknown(finding) ? &verdict->unknowns : NULL;
	return finding->severity == SEVERITY_FAULT ? &verdict->faults : &verdict->warnings;
}

void verdict_note_finding(struct verdict *verdict, const struct host *host,
			  const struct finding *finding)
{
	const char *where = finding->entity	  ? finding->entity->label
			    : verdict->name_hosts ? ""
						  : "the node";
	const char *name = finding_is_of_job(finding) ? "the job" : host->name;
	struct verdict_lines *lines = lines_for(verdict, finding);
	uint64_t key;
	char place[HOST_NAME_SIZE + 96], *text;

	if (!lines)
		return;
	key = text_hash(text_hash(text_hash(TEXT_HASH_START, name), where), finding_name(finding));
	if (has_line(lines, key))
		return;
	lines->has_more |= lines->count == VERDICT_MOST_LINES;
	if (lines->has_more)
		return;
	lines->items[lines->count].key = key;
	text = lines->items[lines->count++].text;
	snprintf(place, sizeof(place), "%s%s%.80s", verdict->name_hosts ? name : "",
		 verdict->name_hosts && *where ? " " : "", where);
	if (lines == &verdict->unknowns)
		snprintf(text, sizeof(lines->items->text), "%s: %s", place,
			 finding_message(finding).text);
	else
		snprintf(text, sizeof(lines->items->text), "%s on %s: %s: %s%s%s",
			 severity_name(finding->severity), place, finding_name(finding),
			 finding_message(finding).text, verdict->tells_times ? ", at " : "",
			 verdict->tells_times ? units_local_time(finding->since_wall_ns).text : "");
}

void verdict_note(struct verdict *verdict, const struct sample *sample)
{
	verdict->samples += !sample->baseline;
	if (!verdict->threshold || sample->baseline)
		return;
	vec_each (finding, &sample->findings)
		verdict_note_finding(verdict, &sample->host, finding);
}

void verdict_print(const struct verdict *verdict, FILE *out)
{
	const struct verdict_lines *lists[] = { &verdict->faults, &verdict->warnings,
						&verdict->unknowns };

	for (size_t kind = 0; kind < ARRAY_SIZE(lists); kind++) {
		const struct verdict_lines *lines = lists[kind];
		const char *result = lines == &verdict->unknowns ? "cannot tell" : "failed";

		/* A warning that became a fault is listed once. */
		for (size_t i = 0; i < lines->count; i++)
			if (!kind || !has_line(&verdict->faults, lines->items[i].key))
				fprintf(out, "rdmatop: check %s: %s\n", result,
					lines->items[i].text);
		if (lines->has_more)
			fprintf(out,
				"rdmatop: check %s: there are more findings than are listed here\n",
				result);
	}
}
