/* What the report and the screen both say. */
#include "output/diagnosis/diagnosis.h"
#include "util/ranges.h"

void verdict_put(struct buffer *out, const struct finding *about_job, const char *separator)
{
	const struct job_verdict *verdict = about_job->job;
	struct finding finding = *about_job;
	enum finding_id id = finding_id(&finding);
	const struct job_pace *pace = &verdict->pace;
	struct number_text since = units_time_of_day(finding.since_wall_ns);

	if (id == FINDING_SLOW_RAIL && pace->baseline_s > 0)
		buffer_printf(out, "Steps take %s, up from %s since %s. ",
			      units_seconds(pace->step_s).text,
			      units_seconds(pace->baseline_s).text,
			      units_time_of_day(pace->since_wall_ns).text);
	else if (id == FINDING_SLOW_RAIL && pace->step_s > 0)
		buffer_printf(out, "Steps take %s. ", units_seconds(pace->step_s).text);
	buffer_printf(out, "%s.", finding_headline(&finding).text);
	if (id != FINDING_SLOW_RAIL || !(pace->baseline_s > 0))
		buffer_printf(out, " That %s at %s.",
			      finding.rule >= RULE_JOB_FOUND_STALLED || id == FINDING_SLOW_RAIL
				      ? "was first seen"
				      : "began",
			      since.text);
	buffer_text(out, separator);
	vec_each (suspect, &verdict->suspects) {

		buffer_printf(out, "Suspect: %s%s%s. %s.%s", suspect->host,
			      suspect->device ? " " : "", suspect->device ? suspect->device : "",
			      suspect->why.text, separator);
	}
	if (!verdict->suspects.count)
		buffer_printf(out, "%s %s%s",
			      id != FINDING_SLOW_RAIL	 ? "No suspect."
			      : verdict->rails.count > 1 ? "These rails, host unknown."
							 : "This rail, host unknown.",
			      finding_hint(&finding), separator);
}

void diagnosis_put_hosts(struct buffer *out, const struct diagnosis *diagnosis,
			 const host_indexes *hosts)
{
	VEC(const char *) names = { 0 };

	vec_each (index, hosts)
		out->failed |= vec_push(&names, diagnosis->hosts.items[*index].name) != 0;
	ranges_put(out, names.items, names.count);
	vec_free(&names);
}
