#include "health/alarm.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>

/* How long one counter's evidence stands before a lesser counter's may replace it. */
#define EVIDENCE_STANDS_NS (5 * NS_PER_S)

void alarm_log(struct rule_context *context, const struct finding *finding, enum change change,
	       const char *message)
{
	const struct frame *frame = context->frame;
	struct event event = { *finding, change, frame->host.index, frame->wall_ns };

	event.finding.severity = policy_severity(&context->by.policy, finding);
	if (!event.finding.severity)
		return;
	text_copy(event.host_name, sizeof(event.host_name), frame->host.name);
	if (message)
		text_copy(event.message.text, sizeof(event.message.text), message);
	else if (change == CHANGE_CLEARED)
		snprintf(event.message.text, sizeof(event.message.text), "Cleared after %s",
			 units_duration(
				 round(seconds(MAX(frame->wall_ns - finding->since_wall_ns, 0))))
				 .text);
	else
		event.message = finding_message(finding);
	context->failed |= events_add(&context->sample->events, &event, 1) != 0;
}

static void stamp(const struct rule_context *context, const struct subject *subject,
		  struct finding *finding)
{
	finding->entity = subject->entity;
	finding->holder = holder_of(&context->sample->qp_snapshots);
	finding->seen_wall_ns = context->frame->wall_ns;
	/* A job's verdict knows when its trouble began. */
	if (finding->since_wall_ns)
		return;
	finding->since_wall_ns = finding->seen_wall_ns;
	finding->is_older = context->is_first_look && finding->rule >= RULE_FIRST_CONDITION;
}

void alarm_note(struct rule_context *context, const struct subject *subject, struct finding finding)
{
	stamp(context, subject, &finding);
	alarm_log(context, &finding, CHANGE_NOTED, NULL);
}

enum severity alarm_severity(const struct subject *subject, enum finding_id id)
{
	vec_each (alarm, &subject->alarms)
		if (finding_id(&alarm->finding) == id)
			return alarm->finding.severity;
	return SEVERITY_NONE;
}

/* The alarm for this id, which is added if there is none; or NULL without memory. */
static struct alarm *alarm_for(struct subject *subject, enum finding_id id)
{
	size_t at = 0, count = subject->alarms.count;
	struct alarm *alarm;

	while (at < count && finding_id(&subject->alarms.items[at].finding) < id)
		at++;
	if (at < count && finding_id(&subject->alarms.items[at].finding) == id)
		return &subject->alarms.items[at];
	if (vec_reserve(&subject->alarms, count + 1))
		return NULL;
	alarm = &subject->alarms.items[at];
	memmove(alarm + 1, alarm, (subject->alarms.count++ - at) * sizeof(*alarm));
	*alarm = (struct alarm){ .held = false };
	return alarm;
}

/* Work that failed for any reason says less than a counter of the reason. */
static bool is_vague(const struct finding *finding)
{
	return finding_counter(finding) && finding_counter(finding)->def->minus;
}

static bool speaks_for(const struct finding *finding, const struct alarm *alarm, int64_t now_ns)
{
	const struct finding *shown = &alarm->finding;

	if (finding->severity != shown->severity || finding->rule >= RULE_FIRST_CONDITION ||
	    alarm->held)
		return true;
	if (finding->is_total != shown->is_total)
		return finding->is_total;
	if (is_vague(finding) != is_vague(shown) && now_ns == alarm->seen_ns)
		return is_vague(shown);
	return finding->counter == shown->counter || finding->evidence[0] > shown->evidence[0] ||
	       now_ns - alarm->seen_ns > EVIDENCE_STANDS_NS || now_ns > alarm->until_ns;
}

void alarm_raise(struct rule_context *context, struct subject *subject, struct finding finding)
{
	alarm_raise_for(context, subject, finding, rules[finding.rule].hold_s);
}

void alarm_raise_for(struct rule_context *context, struct subject *subject, struct finding finding,
		     double hold_s)
{
	int64_t until_ns = context->now_ns + (int64_t)(hold_s * 1e9);
	struct alarm *alarm = alarm_for(subject, finding_id(&finding));
	bool is_new, is_news;

	context->failed |= !alarm;
	if (!alarm ||
	    (finding.severity < alarm->finding.severity && context->now_ns <= alarm->until_ns))
		return;
	is_new = finding.severity != alarm->finding.severity;
	is_news = policy_severity(&context->by.policy, &finding) !=
		  policy_severity(&context->by.policy, &alarm->finding);
	stamp(context, subject, &finding);
	if (!is_news) {
		finding.since_wall_ns = alarm->finding.since_wall_ns;
		finding.is_older = alarm->finding.is_older;
	}
	if (speaks_for(&finding, alarm, context->now_ns)) {
		job_verdict_ref(finding.job);
		job_verdict_unref(alarm->finding.job);
		alarm->finding = finding;
		alarm->seen_ns = context->now_ns;
		alarm->held = false;
	}
	alarm->until_ns = is_new ? until_ns : MAX(alarm->until_ns, until_ns);
	if (is_news)
		alarm_log(context, &finding, CHANGE_RAISED, NULL);
}

void alarm_keep(const struct rule_context *context, struct subject *subject, enum finding_id id)
{
	vec_each (alarm, &subject->alarms)
		if (finding_id(&alarm->finding) == id)
			alarm->until_ns = MAX(alarm->until_ns, context->now_ns);
}

void alarm_restore(struct rule_context *context, struct subject *subject, const struct alarm *old)
{
	struct alarm *alarm = alarm_for(subject, finding_id(&old->finding));

	context->failed |= !alarm;
	if (!alarm)
		return;
	*alarm = *old;
	alarm_log(context, &alarm->finding, CHANGE_RAISED, NULL);
}

void alarms_expire(struct rule_context *context, struct subject *subject, int64_t by_ns)
{
	alarms_expire_saying(context, subject, by_ns, NULL);
}

void alarms_expire_saying(struct rule_context *context, struct subject *subject, int64_t by_ns,
			  const char *message)
{
	size_t kept = 0;

	vec_each (alarm, &subject->alarms) {
		if (alarm->until_ns >= by_ns) {
			subject->alarms.items[kept++] = *alarm;
			continue;
		}
		alarm_log(context, &alarm->finding, CHANGE_CLEARED, message);
		job_verdict_unref(alarm->finding.job);
	}
	subject->alarms.count = kept;
}

void alarms_emit(struct rule_context *context, const struct subject *subject)
{
	for (enum severity severity = SEVERITY_FAULT; severity > SEVERITY_NONE; severity--) {
		vec_each (alarm, &subject->alarms) {
			struct finding finding = alarm->finding;

			finding.held_ns = alarm->held ? context->now_ns - alarm->seen_ns : 0;
			finding.severity = policy_severity(&context->by.policy, &finding);
			if (finding.severity != severity)
				continue;
			if (vec_push(&context->sample->findings, finding))
				context->failed = true;
			else
				job_verdict_ref(finding.job);
		}
	}
}
