/* What the report and the screen both say. */
#include "output/diagnosis/diagnosis.h"
#include "util/ranges.h"

/* More of a list of hosts would bury what is said about them. */
#define LONGEST_HOST_LIST 100

static void put_symptom(struct buffer *out, const struct finding *finding)
{
	enum finding_id id = finding_id(finding);
	const struct job_pace *pace = &finding->job->pace;
	bool tells_steps =
		id != FINDING_JOB_STALLED && id != FINDING_JOB_SLOWED && pace->step_s > 0;

	if (tells_steps && pace->baseline_s > 0)
		buffer_printf(out, "Steps take %s, up from %s since %s. ",
			      units_seconds(pace->step_s).text,
			      units_seconds(pace->baseline_s).text,
			      units_time_of_day(pace->since_wall_ns).text);
	else if (tells_steps)
		buffer_printf(out, "Steps take %s. ", units_seconds(pace->step_s).text);
	buffer_printf(out, "%s.", finding_headline(finding).text);
	if (id > FINDING_JOB_SLOWED || (tells_steps && pace->baseline_s > 0))
		return;
	buffer_printf(out, " That %s at %s.",
		      finding->rule >= RULE_JOB_FOUND_STALLED || id == FINDING_SLOW_RAIL
			      ? "was first seen"
			      : "began",
		      units_time_of_day(finding->since_wall_ns).text);
}

/* Its action, with what identifies it after the first sentence: "Drain gpu11 (PCI ..., pid 7)." */
static void put_action(struct buffer *out, const struct suspect *suspect)
{
	const char *action = suspect->text[SUSPECT_ACTION], *rest = strstr(action, ". "),
		   *comma = " (";

	buffer_text(out, "Action: ");
	buffer_add(out, action, rest ? (size_t)(rest - action) : strlen(action));
	for (enum suspect_text i = 0; i < SUSPECT_TEXT_COUNT; i++) {
		if (!suspect_texts[i].word || !suspect->text[i])
			continue;
		buffer_printf(out, "%s%s %s", comma, suspect_texts[i].word, suspect->text[i]);
		comma = ", ";
	}
	for (enum suspect_number i = 0; i < SUSPECT_NUMBER_COUNT; i++) {
		if (suspect->number[i] < 0)
			continue;
		buffer_printf(out, "%s%s %lld", comma, suspect_numbers[i].word,
			      (long long)suspect->number[i]);
		comma = ", ";
	}
	buffer_printf(out, "%s%s", *comma == ',' ? ")" : "", rest ? rest : "");
}

void verdict_put(struct buffer *out, const struct finding *about_job, const char *separator)
{
	const struct job_verdict *verdict = about_job->job;
	enum finding_id id = finding_id(about_job);

	put_symptom(out, about_job);
	buffer_text(out, separator);
	vec_each (suspect, &verdict->suspects) {
		const char *device = suspect->text[SUSPECT_DEVICE];

		buffer_printf(out, "Suspect: %s%s%s. %s.%s", suspect->text[SUSPECT_HOST],
			      device ? " " : "", device ? device : "", suspect->text[SUSPECT_WHY],
			      separator);
	}
	vec_each (suspect, &verdict->suspects) {
		put_action(out, suspect);
		buffer_text(out, separator);
	}
	if (verdict->suspects.count)
		return;
	if (id == FINDING_SLOW_RAIL)
		buffer_text(out, verdict->rails.count > 1 ? "These rails, host unknown. "
							  : "This rail, host unknown. ");
	else if (id <= FINDING_SLOW_HOST && about_job->rule != RULE_JOB_PAUSED)
		buffer_text(out, "No suspect. ");
	buffer_printf(out, "%s%s", finding_hint(about_job), separator);
}

void job_put_what_was_seen(struct buffer *out, const struct job_summary *job)
{
	if (job->unread_hosts && job->unread_hosts >= job->host_count) {
		buffer_text(
			out,
			"No verdict: the job's traffic can no longer be read on any of its hosts.");
		return;
	}
	if (job->step_s > 0)
		buffer_printf(out, "Steps take %s. ", units_seconds(job->step_s).text);
	else if (job->is_synchronous)
		buffer_text(out, "The job's traffic is steady, and shows no steps. ");
	if (job->has_muted_verdict)
		buffer_text(out, "No verdict: the one that held is turned off with --severity.");
	else if (!job->is_synchronous)
		buffer_text(out, "No verdict: the traffic was not seen to be a synchronous job's.");
	else if (!job->has_baseline)
		buffer_text(out, "No verdict: too few steps were seen to tell a change of pace.");
	else
		buffer_printf(out, "The job was not seen to slow down or stall%s.",
			      job->compares_rails ? ", and no rail was slow"
						  : "; its rails could not be compared");
	if (job->unread_hosts)
		buffer_printf(out, " But %zu of its hosts could not always be read.",
			      job->unread_hosts);
}

void diagnosis_put_hosts(struct buffer *out, const struct diagnosis *diagnosis,
			 const host_indexes *hosts)
{
	VEC(const char *) names = { 0 };
	struct buffer list = { 0 };

	if (!hosts->count)
		return;
	vec_each (index, hosts)
		out->failed |= vec_push(&names, diagnosis->hosts.items[*index].name) != 0;
	ranges_put(&list, names.items, names.count);
	if (list.bytes.count > LONGEST_HOST_LIST && names.count > 1)
		buffer_printf(out, "%s and %zu other host%s", *names.items, names.count - 1,
			      names.count > 2 ? "s" : "");
	else
		buffer_text(out, buffer_string(&list));
	out->failed |= list.failed;
	buffer_free(&list);
	vec_free(&names);
}

void episode_put_message(struct buffer *out, const struct diagnosis *diagnosis,
			 const struct episode *episode, bool counts)
{
	const struct entity *entity = episode->finding.entity;

	if (episode->lost_switch) {
		buffer_printf(out,
			      "The switch %s was lost: its links to these ports went down "
			      "together, and it could not be read",
			      diagnosis->hosts.items[episode->lost_switch - 1].name);
		return;
	}
	/* The far end in the message is that of one port alone. */
	if (entity && entity_fact(entity, FACT_NEIGHBOR) &&
	    (episode->hosts.count > 1 || episode->devices.count > 1))
		buffer_printf(out, "The first of %zu, on %s %s: ", episode->times,
			      diagnosis->hosts.items[episode->first_host].name,
			      port_rail_name(entity));
	else if (counts && episode->times > 1)
		buffer_printf(out, "The first of %zu: ", episode->times);
	buffer_text(out, finding_message(&episode->finding).text);
}

const char *episode_hint(const struct episode *episode)
{
	return episode->lost_switch ? "Check that switch's power, and read its log for a restart."
				    : finding_hint(&episode->finding);
}
