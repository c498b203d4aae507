#include "output/columns/finding.h"
#include "health/rules.h"

#include <stdio.h>

struct finding_row finding_row_of(const struct finding *finding, const struct host *host)
{
	struct finding_row row = { finding, host, finding_message(finding) };

	if (finding->job)
		snprintf(row.job_hosts.text, sizeof(row.job_hosts.text), "%zu host%s",
			 finding->job->host_count, finding->job->host_count > 1 ? "s" : "");
	return row;
}

static struct cell counter_of(const struct finding *finding)
{
	const struct counter *counter = finding_counter(finding);

	return cell_text(counter ? counter->key : NULL);
}

static struct cell get_finding(const void *data, int column)
{
	const struct finding_row *row = data;
	const struct finding *finding = row->finding;

	switch (column) {
	case FINDING_COLUMN_HOST:
		return cell_text(finding->job ? row->job_hosts.text : row->host->name);
	case FINDING_COLUMN_SUBJECT:
		return cell_text(finding_subject(finding));
	case FINDING_COLUMN_ID:
		return cell_text(finding_name(finding));
	case FINDING_COLUMN_SEVERITY:
		return cell_ranked(severity_name(finding->severity), finding->severity);
	case FINDING_COLUMN_COUNTER:
		return counter_of(finding);
	case FINDING_COLUMN_SINCE:
		return cell_time(CELL_SECOND, finding->since_wall_ns);
	case FINDING_COLUMN_HINT:
		return cell_text(finding_hint(finding));
	case FINDING_COLUMN_HELD:
		return cell_bool(finding->held_ns);
	case FINDING_COLUMN_LAST_SEEN:
		return cell_time(CELL_SECOND, finding->seen_wall_ns);
	default:
		return cell_text(row->message.text);
	}
}

static struct cell get_event(const void *data, int column)
{
	const struct event *event = data;
	const struct entity *entity = event->finding.entity;

	switch (column) {
	case EVENT_COLUMN_TIME:
		return cell_time(CELL_INSTANT, event->wall_ns);
	case EVENT_COLUMN_HOST:
		return cell_text(event->host_name);
	case EVENT_COLUMN_SUBJECT:
		return cell_text(finding_subject(&event->finding));
	case EVENT_COLUMN_DEVICE:
		return cell_text(entity ? entity->text[PORT_DEVICE] : NULL);
	case EVENT_COLUMN_PORT:
		return cell_optional(entity && entity->kind == KIND_PORT ? (int64_t)entity->number
									 : -1);
	case EVENT_COLUMN_ID:
		return cell_text(finding_name(&event->finding));
	case EVENT_COLUMN_TITLE:
		return cell_text(event_title(event));
	case EVENT_COLUMN_SEVERITY:
		return cell_ranked(severity_name(event->finding.severity), event->finding.severity);
	case EVENT_COLUMN_CHANGE:
		return cell_text(change_name(event->change));
	case EVENT_COLUMN_COUNTER:
		return counter_of(&event->finding);
	default:
		return cell_text(event->message.text);
	}
}

/* clang-format off */
#define OF_FINDING(which, name, title, help, audience) \
	[FINDING_COLUMN_##which] = { name, title, help, UNIT_TEXT, get_finding, FINDING_COLUMN_##which, audience }
#define OF_EVENT(which, name, title, help, audience) \
	[EVENT_COLUMN_##which] = { name, title, help, UNIT_TEXT, get_event, EVENT_COLUMN_##which, audience }

const struct column finding_column[FINDING_COLUMN_COUNT] = {
	OF_FINDING(HOST, "host", "HOST", "The host, or how many hosts a job has", FOR_SCREEN),
	OF_FINDING(SUBJECT, "subject", "PORT", "The port, or node", FOR_SCREEN),
	OF_FINDING(ID, "id", "FINDING", "One of the ids under FINDINGS", FOR_ALL),
	OF_FINDING(SEVERITY, "severity", "SEVERITY", "info, warning or fault", FOR_ALL),
	OF_FINDING(COUNTER, "counter", NULL, "The counter behind it, if there is one", FOR_ALL),
	OF_FINDING(SINCE, "since", "SINCE", "When it was raised to this severity", FOR_ALL),
	OF_FINDING(MESSAGE, "message", "MESSAGE", "What was found, for people", FOR_ALL),
	OF_FINDING(HINT, "hint", NULL, "What to check", FOR_ALL),
	OF_FINDING(HELD, "held", NULL, "True if it is no longer seen, and stays a while so as not to flicker", FOR_ALL),
	OF_FINDING(LAST_SEEN, "last_seen", NULL, "When its message and its evidence were true", FOR_ALL),
};

const struct column event_column[EVENT_COLUMN_COUNT] = {
	OF_EVENT(TIME, "time", "TIME", "The end of the sample in which it was seen", FOR_ALL),
	OF_EVENT(HOST, "host", "HOST", "The host that it is about", FOR_ALL),
	OF_EVENT(SUBJECT, "subject", "PORT", "The port, or node", FOR_SCREEN),
	OF_EVENT(DEVICE, "device", NULL, "The device's name, or GPU and its index; unknown for an event of the host's", FOR_ALL),
	OF_EVENT(PORT, "port", NULL, "The port's number; unknown for a GPU too", FOR_ALL),
	OF_EVENT(ID, "id", NULL, "A finding's id, or one of those under EVENTS", FOR_ALL),
	OF_EVENT(TITLE, "title", "EVENT", "A word or two", FOR_SCREEN),
	OF_EVENT(SEVERITY, "severity", NULL, "That of the finding, also when it is cleared", FOR_ALL),
	OF_EVENT(CHANGE, "change", NULL, "raised, which includes a change of severity; cleared; or noted", FOR_ALL),
	OF_EVENT(MESSAGE, "message", "MESSAGE", "What happened, for people", FOR_ALL),
	OF_EVENT(COUNTER, "counter", NULL, "The counter behind it, if there is one", FOR_ALL),
};
/* clang-format on */

const struct columns finding_columns = { finding_column, FINDING_COLUMN_COUNT };
const struct columns event_columns = { event_column, EVENT_COLUMN_COUNT };
