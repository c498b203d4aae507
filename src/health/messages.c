/* The English of findings and events, made from their records. */
#include "health/rules.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>

static const struct rule total = { .message = "%c rose by %n in the %t since the recording. %h",
				   .evidence = { "rise", "within_s" } };

static const struct rule *wording_of(const struct finding *finding)
{
	return finding->is_total ? &total : &rules[finding->rule];
}

/* The comparison words a difference itself, except where the names are those of a host's rails. */
static const char *message_of(const struct finding *finding)
{
	bool lists_rails = finding->rule == RULE_FEWER_RAILS || finding->rule == RULE_SLOWER_RAILS;

	return finding->fact && !lists_rails ? "%w" : wording_of(finding)->message;
}

const char *const *finding_evidence_names(const struct finding *finding)
{
	return wording_of(finding)->evidence;
}

const char *finding_id_name(enum finding_id id)
{
	static const char *const names[EVENT_ID_COUNT] = {
		[FINDING_JOB_STALLED] = "job_stalled",
		[FINDING_SLOW_RAIL] = "slow_rail",
		[FINDING_JOB_SLOWED] = "job_slowed",
		[FINDING_SLOW_HOST] = "slow_host",
		[FINDING_RDMA_UNUSED] = "rdma_unused",
		[FINDING_RAILS_UNUSED] = "rails_unused",
		[FINDING_LINK_FULL] = "link_full",
		[FINDING_LINK_DOWN] = "link_down",
		[FINDING_RETRIES_EXCEEDED] = "retries_exceeded",
		[FINDING_PORTS_MISSING] = "ports_missing",
		[FINDING_UNREADABLE] = "unreadable",
		[FINDING_LINK_INACTIVE] = "link_inactive",
		[FINDING_OVERHEATING] = "overheating",
		[FINDING_PCIE_ERRORS] = "pcie_errors",
		[FINDING_HOST_DIFFERS] = "host_differs",
		[FINDING_CONFIG_DIFFERS] = "config_differs",
		[FINDING_ERRORS_STAND_OUT] = "errors_stand_out",
		[FINDING_PEER_UNRESPONSIVE] = "peer_unresponsive",
		[FINDING_GID_DIFFERS] = "gid_differs",
		[FINDING_SINCE_UNKNOWN] = "since_unknown",
		[FINDING_LINK_FLAP] = "link_flap",
		[FINDING_LINK_DEGRADED] = "link_degraded",
		[FINDING_PCIE_DEGRADED] = "pcie_degraded",
		[FINDING_MISCABLED] = "miscabled",
		[FINDING_OPTIC_ALARM] = "optic_alarm",
		[FINDING_LINK_ERRORS] = "link_errors",
		[FINDING_DROPS] = "drops",
		[FINDING_RETRANSMITS] = "retransmits",
		[FINDING_APP_ERRORS] = "app_errors",
		[FINDING_IDLE_RAIL] = "idle_rail",
		[FINDING_CONGESTION] = "congestion",
		[FINDING_COUNTERS_HIDDEN] = "counters_hidden",
		[FINDING_COUNTER_SATURATED] = "counter_saturated",
		[FINDING_GPU_LOST] = "gpu_lost",
		[FINDING_GPUS_MISSING] = "gpus_missing",
		[FINDING_GPU_MEMORY_ERRORS] = "gpu_memory_errors",
		[FINDING_GPU_XID] = "gpu_xid",
		[FINDING_GPU_FABRIC] = "gpu_fabric",
		[FINDING_PCIE_SHARED] = "pcie_shared",
		[FINDING_GPU_THROTTLED] = "gpu_throttled",
		[FINDING_GPU_LINK_DOWN] = "gpu_link_down",
		[FINDING_GPU_LINK_ERRORS] = "gpu_link_errors",
		[FINDING_GPU_FAR] = "gpu_far",
		[EVENT_UNREACHABLE] = "unreachable",
		[EVENT_DAMAGED] = "damaged",
		[EVENT_CABLE_UNREAD] = "cable_unread",
		[EVENT_STATE_CHANGED] = "state_changed",
		[EVENT_SPEED_CHANGED] = "speed_changed",
		[EVENT_COUNTER_RESET] = "counter_reset",
		[EVENT_PORT_ADDED] = "port_added",
		[EVENT_PORT_REMOVED] = "port_removed",
		[EVENT_PORT_RENAMED] = "port_renamed",
	};

	return names[id];
}

const char *finding_name(const struct finding *finding)
{
	return finding_id_name(finding_id(finding));
}

const char *event_title(const struct event *event)
{
	const char *title = rules[event->finding.rule].title;

	return title ? title : finding_name(&event->finding);
}

const char *finding_hint(const struct finding *finding)
{
	const struct counter *counter = finding_counter(finding);

	if (finding->job && finding->job->hint)
		return finding->job->hint;
	if (fact_table[finding->fact].hint)
		return fact_table[finding->fact].hint;
	/* A rule that ports share has its hint in their words. */
	if (counter && counter->origin == ORIGIN_GPU && counter->def->check)
		return counter->def->check;
	if (rules[finding->rule].hint_for[finding->holder])
		return rules[finding->rule].hint_for[finding->holder];
	if (rules[finding->rule].hint)
		return rules[finding->rule].hint;
	return counter && counter->def->check ? counter->def->check : "Open the port's counters.";
}

static void append(struct sentence *sentence, const char *text)
{
	size_t length = strlen(sentence->text);

	text_copy(sentence->text + length, sizeof(sentence->text) - length, text);
}

/* Nothing is appended if the fact is unknown. */
static void append_fact(struct sentence *sentence, const char *before, const struct entity *entity,
			enum fact fact)
{
	if (!entity || !entity_fact(entity, fact))
		return;
	append(sentence, before);
	append(sentence, entity_fact(entity, fact));
}

/* An adapter is known by its name alone. */
static void append_neighbor(struct sentence *sentence, const struct entity *entity)
{
	append_fact(sentence, "", entity, FACT_NEIGHBOR);
	if (entity && port_leads_to_switch(entity))
		append_fact(sentence, " port ", entity, FACT_NEIGHBOR_PORT);
}

/* A ticket about a cable needs both of its ends. */
static void append_cable(struct sentence *sentence, const struct finding *finding)
{
	static const enum finding_id of_cable[] = { FINDING_LINK_DOWN,	 FINDING_LINK_INACTIVE,
						    FINDING_LINK_FLAP,	 FINDING_LINK_DEGRADED,
						    FINDING_LINK_ERRORS, FINDING_OPTIC_ALARM,
						    FINDING_CONGESTION };
	const struct entity *entity = finding->entity;

	if (finding_id(finding) == FINDING_LINK_DOWN)
		append_fact(sentence, ". The driver says: ", entity, FACT_DOWN_REASON);
	array_each (id, of_cable) {
		if (!entity || *id != finding_id(finding) || !entity_fact(entity, FACT_NEIGHBOR))
			continue;
		append(sentence, entity->flags & PORT_NEIGHBOR_IS_PLANNED
					 ? ". Far end, by the plan: "
					 : ". Far end: ");
		append_neighbor(sentence, entity);
	}
}

static void append_figure(struct sentence *sentence, char style, double figure)
{
	char power[32];

	switch (style) {
	case 'r':
		append(sentence, units_count(figure < 0.1 ? round(figure * 3600) : figure).text);
		append(sentence, figure < 0.1 ? " an hour" : "/s");
		break;
	case 'a':
		append(sentence, units_count(figure).text);
		append(sentence, figure == 1 ? " lane" : " lanes");
		break;
	case 'e':
		snprintf(power, sizeof(power), "%.0e", figure);
		append(sentence, power);
		break;
	case 'n':
		append(sentence, units_count(figure).text);
		break;
	case 'b':
		append(sentence,
		       (figure < 1000 ? units_count(figure) : units_fixed(figure, 0)).text);
		break;
	case 'p':
		append(sentence, units_percent(figure).text);
		break;
	case 't':
		append(sentence, units_duration(round(figure)).text);
		break;
	case 'd':
		append(sentence, units_seconds(figure).text);
		break;
	case 's':
		append(sentence, port_state_name((int)figure));
		break;
	default:
		append(sentence, units_trimmed(figure, 1).text);
	}
}

struct sentence finding_headline(const struct finding *finding)
{
	const struct counter *counter = finding_counter(finding);
	const double *figure = finding->evidence;
	struct sentence sentence = { "" };

	if (finding->held_ns) {
		double held_s = seconds(finding->held_ns);

		append(&sentence, "Last seen ");
		append(&sentence,
		       units_duration(held_s < 1 ? ceil(held_s * 10) / 10 : round(held_s)).text);
		append(&sentence, " ago: ");
	}
	for (const char *at = message_of(finding); *at; at++) {
		if (*at == '[' && isnan(*figure)) {
			at = strchr(at, ']');
			figure++;
		}
		if (*at == '{' && !*finding->names)
			at = strchr(at, '}');
		if (strchr("[]{}", *at))
			continue;
		if (*at != '%')
			append(&sentence, (char[]){ *at, '\0' });
		else if (*++at == 'c')
			append(&sentence, counter ? counter->key : "a counter");
		else if (*at == 'w')
			append(&sentence, finding->names);
		else if (*at == 'N')
			append_neighbor(&sentence, finding->entity);
		else if (*at == 'P')
			append_fact(&sentence, "", finding->entity, FACT_PLANNED_NEIGHBOR);
		else if (*at == 'T')
			append(&sentence, units_time_of_day(finding->since_wall_ns).text);
		else if (*at == 'l')
			append(&sentence, finding_subject(finding));
		else if (*at == 'h')
			append(&sentence,
			       counter && counter->def->help ? counter->def->help : "Errors");
		else
			append_figure(&sentence, *at, *figure++);
	}
	return sentence;
}

struct sentence finding_message(const struct finding *finding)
{
	struct sentence sentence = finding_headline(finding);
	size_t count = finding->job ? finding->job->suspects.count : 0;
	char *list;

	append_cable(&sentence, finding);
	if (!count)
		return sentence;
	append(&sentence, ". Suspect: ");
	list = strchr(sentence.text, '\0');
	vec_each (suspect, &finding->job->suspects) {
		char name[sizeof(sentence.text)];

		snprintf(name, sizeof(name), "%s%s%s", suspect->text[SUSPECT_HOST],
			 suspect->text[SUSPECT_DEVICE] ? " " : "",
			 suspect->text[SUSPECT_DEVICE] ? suspect->text[SUSPECT_DEVICE] : "");
		text_add_to_list(list, sizeof(sentence.text) - (list - sentence.text), name);
	}
	return sentence;
}
