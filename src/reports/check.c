#include "reports/check.h"
#include "health/rules.h"
#include "util/text.h"
#include "util/units.h"

static bool has_line(const struct check_lines *lines, uint64_t key)
{
	for (size_t i = 0; i < lines->count; i++)
		if (lines->items[i].key == key)
			return true;
	return false;
}

/* Or NULL, if the finding does not bear on the check. */
static struct check_lines *lines_for(struct check *check, const struct finding *finding)
{
	if (!check->threshold || !finding_may_fail_node(finding))
		return NULL;
	if (finding->severity < check->threshold)
		return finding_is_unknown(finding) ? &check->unknowns : NULL;
	return finding->severity == SEVERITY_FAULT ? &check->faults : &check->warnings;
}

/* A stall that ended by itself was a pause, so its line is taken back. */
static void drop_pause(struct check_lines *lines, uint64_t key, const struct finding *pause)
{
	size_t kept = 0;

	for (size_t i = 0; i < lines->count; i++)
		if (lines->items[i].key != key ||
		    fabs(seconds(lines->items[i].since_wall_ns - pause->since_wall_ns)) > NEAR_S)
			lines->items[kept++] = lines->items[i];
	lines->count = kept;
}

static void note_finding(struct check *check, const struct host *host,
			 const struct finding *finding)
{
	const char *where = finding->entity	? finding->entity->label
			    : check->name_hosts ? ""
						: "the node";
	const char *name = finding->job ? "the job" : host->name;
	struct check_lines *lines = lines_for(check, finding);
	uint64_t key;
	char place[HOST_NAME_SIZE + 96], *text;

	if (!lines && finding->rule != RULE_JOB_PAUSED)
		return;
	key = text_hash(text_hash(text_hash(TEXT_HASH_START, name), where), finding_name(finding));
	if (finding->rule == RULE_JOB_PAUSED) {
		drop_pause(&check->warnings, key, finding);
		drop_pause(&check->faults, key, finding);
	}
	if (!lines || has_line(lines, key))
		return;
	lines->has_more |= lines->count == CHECK_MOST_LINES;
	if (lines->has_more)
		return;
	lines->items[lines->count].key = key;
	lines->items[lines->count].since_wall_ns = finding->since_wall_ns;
	text = lines->items[lines->count++].text;
	snprintf(place, sizeof(place), "%s%s%.80s", check->name_hosts ? name : "",
		 check->name_hosts && *where ? " " : "", where);
	text_clean(place);
	if (lines == &check->unknowns)
		snprintf(text, sizeof(lines->items->text), "%s: %s", place,
			 finding_message(finding).text);
	else
		snprintf(text, sizeof(lines->items->text), "%s on %s: %s: %s%s%s",
			 severity_name(finding->severity), place, finding_name(finding),
			 finding_message(finding).text,
			 !check->tells_times ? ""
			 : finding->is_older ? "; it was already so at "
					     : ", at ",
			 check->tells_times ? units_local_time(finding->since_wall_ns).text : "");
}

static int take_sample(struct observer *observer, const struct sample *sample)
{
	struct check *check = container_of(observer, struct check, observer);

	while (sample->problem && check->was_absent.count <= sample->host.index)
		if (vec_push(&check->was_absent, false))
			return -ENOMEM;
	if (sample->problem) {
		check->absences += !check->was_absent.items[sample->host.index];
		check->was_absent.items[sample->host.index] = true;
	}
	check->samples += !sample->baseline;
	for (size_t i = 0; !sample->baseline && i < sample->findings.count; i++)
		note_finding(check, &sample->host, &sample->findings.items[i]);
	return 0;
}

/* The hosts' samples show a verdict only after the review that gives it. */
static int take_last_verdicts(struct observer *observer, const struct jobs *jobs,
			      const job_summaries *summaries)
{
	vec_each (job, summaries)
		if (job->verdict.severity)
			note_finding(container_of(observer, struct check, observer), NULL,
				     &job->verdict);
	return 0;
}

struct observer *check_observer(struct check *check)
{
	check->observer = (struct observer){ .sample = take_sample, .end = take_last_verdicts };
	return &check->observer;
}

void check_without_ports(struct check *check, struct expectations expect,
			 const struct policy *policy)
{
	struct finding finding = { .rule = RULE_NAMED_PORT_ABSENT,
				   .severity = SEVERITY_FAULT,
				   .counter = NO_COUNTER };

	finding.severity = policy_severity(policy, &finding);
	check->name_hosts = check->tells_times = false;
	if (expect.ports)
		note_finding(check, &(struct host){ "" }, &finding);
}

void check_free(struct check *check)
{
	vec_free(&check->was_absent);
}

void check_print(const struct check *check, FILE *out)
{
	const struct check_lines *lists[] = { &check->faults, &check->warnings, &check->unknowns };

	for (size_t kind = 0; kind < ARRAY_SIZE(lists); kind++) {
		const struct check_lines *lines = lists[kind];
		const char *result = lines == &check->unknowns ? "cannot tell" : "failed";

		/* A warning that became a fault is listed once. */
		for (size_t i = 0; i < lines->count; i++)
			if (!kind || !has_line(&check->faults, lines->items[i].key))
				fprintf(out, "rdmatop: check %s: %s\n", result,
					lines->items[i].text);
		if (lines->has_more)
			fprintf(out,
				"rdmatop: check %s: there are more findings than are listed here\n",
				result);
	}
}
