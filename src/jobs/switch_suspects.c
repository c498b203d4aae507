/*
 * A switch as the suspect. Ports that fail or slow together, and have one switch in common, point
 * at that switch and not at their hosts. And where a fabric's recording lies beside the job's, its
 * bad links are suspects for a slow rail that no host explains.
 *
 * For example, rail mlx5_3 is slow on 32 sound hosts, which hang on leaf03 and leaf11. The fabric
 * shows symbol errors on the link from leaf11 to spine02, so that link is named. Had all 32 hung on
 * leaf03, their traffic would not have crossed a spine, and leaf03 itself would be named.
 */
#include "health/rules.h"
#include "jobs/attribution.h"
#include "util/buffer.h"
#include "util/text.h"

#include <stdio.h>

/* Two slow ports are the ends of one transfer, and two old faults may be a coincidence. */
#define LEAST_PORTS 3

struct rail_port {
	const struct job_host *host;
	const struct entity *entity;
};

typedef VEC(struct rail_port) rail_ports;

static bool is_about_link(const struct finding *finding)
{
	enum finding_id id = finding_id(finding);

	/* This rule's packets were damaged on another link. */
	if (!finding->entity || finding->rule == RULE_LINK_ERRORS ||
	    rules[finding->rule].blame <= BLAME_PEER)
		return false;
	return id == FINDING_LINK_DOWN || id == FINDING_LINK_FLAP || id == FINDING_LINK_INACTIVE ||
	       id == FINDING_LINK_DEGRADED || id == FINDING_LINK_ERRORS;
}

static bool is_on_same_switch(const struct entity *a, const struct entity *b)
{
	return port_neighbor_key(a) && text_same(port_neighbor_key(a), port_neighbor_key(b));
}

/* The ports of one host have its adapters, its power and its software in common too. */
static size_t count_hosts(const rail_ports *ports)
{
	size_t count = 0;

	vec_each (port, ports) {
		const struct rail_port *first = ports->items;

		while (first->host != port->host)
			first++;
		count += first == port;
	}
	return count;
}

static int accuse(struct job_verdict *verdict, struct suspect suspect, struct buffer *why,
		  struct buffer *action)
{
	int err;

	array_each (number, suspect.number)
		*number = -1;
	suspect.text[SUSPECT_WHY] = (char *)buffer_string(why);
	suspect.text[SUSPECT_ACTION] = (char *)buffer_string(action);
	err = why->failed || action->failed ? -ENOMEM : job_verdict_accuse(verdict, &suspect);
	buffer_free(why);
	buffer_free(action);
	return err;
}

static int accuse_switch(struct job_verdict *verdict, const rail_ports *ports, const char *trouble)
{
	const struct entity *first = ports->items->entity;
	struct suspect suspect = { { [SUSPECT_HOST] = (char *)entity_fact(first, FACT_NEIGHBOR),
				     [SUSPECT_GUID] =
					     (char *)entity_fact(first, FACT_NEIGHBOR_ID) },
				   .witness = ports->items->host->sample->host.index + 1 };
	struct buffer why = { 0 }, action = { 0 };
	char numbers[NAME_LIST_SIZE] = "";

	vec_each (port, ports)
		if (entity_fact(port->entity, FACT_NEIGHBOR_PORT))
			text_add_to_list(numbers, sizeof(numbers),
					 entity_fact(port->entity, FACT_NEIGHBOR_PORT));
	buffer_printf(&why, "%zu ports of %zu hosts %s, and all are cabled to this switch%s",
		      ports->count, count_hosts(ports), trouble,
		      first->flags & PORT_NEIGHBOR_IS_PLANNED ? ", by the plan" : "");
	buffer_printf(&action,
		      "Have the switch %s checked. Read its log, and the counters of %s%s.",
		      suspect.text[SUSPECT_HOST], *numbers ? "its ports " : "its ports", numbers);
	return accuse(verdict, suspect, &why, &action);
}

static bool has_port(const rail_ports *ports, const struct clue *clue)
{
	vec_each (port, ports)
		if (port->host == clue->host &&
		    entity_key(port->entity) == entity_key(clue->finding.entity))
			return true;
	return false;
}

int switch_accuse_by_clues(const struct clue *tied, size_t count, struct job_verdict *verdict)
{
	rail_ports ports = { 0 };
	bool is_shared = true;
	int err = 0;

	for (const struct clue *clue = tied; !err && is_shared && clue < tied + count; clue++) {
		is_shared =
			is_about_link(&clue->finding) &&
			is_on_same_switch(clue->finding.entity, tied->finding.entity) &&
			seconds(llabs(clue->position_ns - tied->position_ns)) <= COUNTED_WITHIN_S;
		if (is_shared && !has_port(&ports, clue))
			err = vec_push(&ports,
				       (struct rail_port){ clue->host, clue->finding.entity });
	}
	/* Links that were seen to fail at one moment are no coincidence, even if they are two. */
	if (!err && is_shared && count_hosts(&ports) >= (count && tied->is_past ? 2 : LEAST_PORTS))
		err = accuse_switch(verdict, &ports, "had trouble with their links together");
	vec_free(&ports);
	return err;
}

int switch_accuse_far_end(const struct clue *clue, struct job_verdict *verdict)
{
	const struct entity *entity = clue->finding.entity;
	const char *host = job_host_name(clue->host);
	struct finding finding = clue->finding;
	struct buffer why = { 0 }, action = { 0 };
	char device[32], adapter[2 * HOST_NAME_SIZE];
	struct number_text number = units_integer(entity->number);
	struct suspect suspect = { { [SUSPECT_HOST] = (char *)entity_fact(entity, FACT_NEIGHBOR),
				     [SUSPECT_DEVICE] = device,
				     [SUSPECT_GUID] = (char *)entity_fact(entity, FACT_NEIGHBOR_ID),
				     [SUSPECT_NEIGHBOR] = adapter,
				     [SUSPECT_NEIGHBOR_PORT] = number.text },
				   .witness = clue->host->sample->host.index + 1 };

	finding.held_ns = 0;
	snprintf(device, sizeof(device), "port %.20s", entity_fact(entity, FACT_NEIGHBOR_PORT));
	snprintf(adapter, sizeof(adapter), "%s %.100s", host, entity->text[PORT_DEVICE]);
	buffer_printf(&why, "It is the far end of %s %s: %s (since %s)", host,
		      port_rail_name(entity), finding_headline(&finding).text,
		      units_time_of_day(finding.since_wall_ns).text);
	buffer_printf(&action, "Have the cable at %s %s checked. %s Until then, drain %s.",
		      suspect.text[SUSPECT_HOST], device, finding_hint(&finding), host);
	return accuse(verdict, suspect, &why, &action);
}

/* With a fabric's recording */

/* The host may know its neighbour; or else the switch knows it as "gpu11 mlx5_3". */
static bool are_cabled(const struct rail_port *port, const struct sample *of_switch,
		       const struct entity *switch_port)
{
	const char *host = job_host_name(port->host),
		   *far = entity_fact(switch_port, FACT_NEIGHBOR);
	size_t length = strcspn(host, ".");

	if (far && !strncmp(far, host, length) && (far[length] == ' ' || far[length] == '.') &&
	    text_same(strrchr(far, ' ') ? strrchr(far, ' ') + 1 : NULL,
		      port->entity->text[PORT_DEVICE]))
		return true;
	return text_same(entity_fact(port->entity, FACT_NEIGHBOR), of_switch->host.name) &&
	       text_same(entity_fact(port->entity, FACT_NEIGHBOR_PORT),
			 units_integer(switch_port->number).text);
}

static bool leads_to_one_of(const rail_ports *slow, const struct sample *of_switch,
			    const struct entity *switch_port)
{
	vec_each (port, slow)
		if (!(switch_port->flags & PORT_LEADS_TO_SWITCH) &&
		    are_cabled(port, of_switch, switch_port))
			return true;
	return false;
}

/* True if the switch has some of the slow ports and not all, so that their traffic leaves it. */
static bool sends_rail_upward(const rail_ports *slow, const struct sample *of_switch)
{
	size_t count = 0;

	vec_each (port, &of_switch->ports)
		count += leads_to_one_of(slow, of_switch, port->entity);
	return count && count < slow->count;
}

static bool is_uplink_of_rail(const struct reviewed_job *job, const rail_ports *slow,
			      const struct sample *of_switch, const struct entity *link)
{
	if (!(link->flags & PORT_LEADS_TO_SWITCH))
		return false;
	vec_each (other, job->switches)
		if ((other->sample == of_switch ||
		     text_same(other->sample->host.name, entity_fact(link, FACT_NEIGHBOR))) &&
		    sends_rail_upward(slow, other->sample))
			return true;
	return false;
}

struct bad_link {
	const struct sample *of_switch;
	const struct finding *finding;
};

static bool is_other_end(struct bad_link a, struct bad_link b)
{
	return text_same(entity_fact(a.finding->entity, FACT_NEIGHBOR), b.of_switch->host.name) &&
	       text_same(entity_fact(a.finding->entity, FACT_NEIGHBOR_PORT),
			 units_integer(b.finding->entity->number).text);
}

static int accuse_link(struct job_verdict *verdict, struct bad_link link, const rail_ports *slow)
{
	const struct entity *entity = link.finding->entity;
	struct finding finding = *link.finding;
	struct buffer why = { 0 }, action = { 0 };
	char device[24];
	struct suspect suspect = {
		{ [SUSPECT_HOST] = (char *)link.of_switch->host.name,
		  [SUSPECT_DEVICE] = device,
		  [SUSPECT_GUID] = entity->text[PORT_GUID],
		  [SUSPECT_NEIGHBOR] = (char *)entity_fact(entity, FACT_NEIGHBOR),
		  [SUSPECT_NEIGHBOR_PORT] = (char *)entity_fact(entity, FACT_NEIGHBOR_PORT) },
		.witness = slow->items->host->sample->host.index + 1
	};

	finding.held_ns = 0;
	snprintf(device, sizeof(device), "port %u", entity->number);
	buffer_printf(&why, "%s (since %s)%s", finding_message(&finding).text,
		      units_time_of_day(finding.since_wall_ns).text,
		      entity->flags & PORT_LEADS_TO_SWITCH
			      ? ". The slow rail's leaves use this link"
			      : "");
	buffer_printf(&action, "Have the cable at %s %s checked. %s", link.of_switch->host.name,
		      device, finding_hint(&finding));
	return accuse(verdict, suspect, &why, &action);
}

/*
 * A link that was bad while the rail was still fast is not what slowed it, and nor is one that was
 * seen to be sound well after the rail was slow.
 */
static bool began_in_time(const struct reviewed_job *job, const struct finding *finding,
			  int64_t onset_wall_ns, bool was_fast, int64_t watched_wall_ns)
{
	double near_s = COUNTED_WITHIN_S + NEAR_S + 2 * fmax(job->pace.step_s, job->window_s);

	return (!was_fast || seconds(onset_wall_ns - finding->since_wall_ns) <= near_s) &&
	       seconds(finding->since_wall_ns - MAX(onset_wall_ns, watched_wall_ns)) <= near_s;
}

static int accuse_links(const struct reviewed_job *job, const rail_ports *slow,
			bool between_switches, const struct finding *symptom, bool was_fast)
{
	struct bad_link links[MOST_SUSPECTS];
	size_t count = 0;

	vec_each (of_switch, job->switches) {
		vec_each (finding, &of_switch->sample->findings) {
			struct bad_link link = { of_switch->sample, finding };
			bool is_new = finding->severity > SEVERITY_INFO && is_about_link(finding) &&
				      began_in_time(job, finding, symptom->since_wall_ns, was_fast,
						    of_switch->first_wall_ns);

			for (size_t i = 0; is_new && i < count; i++)
				is_new = links[i].finding->entity != finding->entity &&
					 !is_other_end(links[i], link);
			if (!is_new ||
			    !(between_switches
				      ? is_uplink_of_rail(job, slow, of_switch->sample,
							  finding->entity)
				      : leads_to_one_of(slow, of_switch->sample, finding->entity)))
				continue;
			if (count == MOST_SUSPECTS)
				return 0;
			links[count++] = link;
		}
	}
	for (size_t i = 0; i < count; i++)
		if (accuse_link(symptom->job, links[i], slow))
			return -ENOMEM;
	return 0;
}

/* Without any clue */

/* On a switch that also has the job's fast rails, a slow one says nothing about the switch. */
static bool fill_their_switch(const struct reviewed_job *job, const rail_ports *slow)
{
	size_t working = 0;

	vec_each (port, slow)
		if (!is_on_same_switch(port->entity, slow->items->entity))
			return false;
	vec_each (host, &job->hosts) {
		vec_each (port, &host->sample->ports) {
			const struct rail_speed *speed =
				rail_speed_of(&host->workload->rails, port);

			working += speed && speed->works &&
				   is_on_same_switch(port->entity, slow->items->entity);
		}
	}
	return 2 * slow->count > working;
}

int switch_accuse_for_rails(const struct reviewed_job *job, const struct finding *verdict,
			    bool hosts_are_clean)
{
	rail_ports slow = { 0 };
	bool was_fast = false, are_all_slow = true;
	int err = 0;

	vec_each (host, &job->hosts) {
		vec_each (port, &host->sample->ports) {
			const struct rail_speed *speed =
				rail_speed_of(&host->workload->rails, port);
			bool is_slow =
				rail_is_slow(speed) &&
				strings_contain(&verdict->job->rails, port_rail_name(port->entity));

			are_all_slow &= is_slow || !speed || !speed->works;
			was_fast |= is_slow && speed->baseline_rounds > SLOW_ROUNDS;
			if (is_slow && !err)
				err = vec_push(&slow, (struct rail_port){ host, port->entity });
		}
	}
	for (int between_switches = 0; between_switches < 2; between_switches++)
		if (!err && slow.count && !verdict->job->suspects.count)
			err = accuse_links(job, &slow, between_switches, verdict, was_fast);
	/* Where every port of the job is slow, the switch is only one of all that they share. */
	if (!err && slow.count && !verdict->job->suspects.count && hosts_are_clean &&
	    !are_all_slow && fill_their_switch(job, &slow) && count_hosts(&slow) >= LEAST_PORTS)
		err = accuse_switch(verdict->job, &slow, "are slow with no cause on those hosts");
	vec_free(&slow);
	return err;
}
