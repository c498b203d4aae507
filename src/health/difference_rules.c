#include "health/health.h"
#include "util/text.h"

#include <stdio.h>

/* What is changed everywhere at once shows on one port first, since most facts are read every 4 s.
 */
#define USUAL_SETTLE_S 6

/* Speeds that are a rounding apart are the same. */
#define SLOWER_BELOW 0.95

void comparison_free(struct comparison *comparison)
{
	vec_free(&comparison->noticed);
	usual_free(&comparison->alone);
	vec_free(&comparison->found);
	vec_free(&comparison->told);
}

static enum rule_id rule_of(enum fact fact)
{
	return fact_table[fact].rule ? fact_table[fact].rule : RULE_CONFIG_DIFFERS;
}

static struct subject *subject_of(struct health *health, const struct difference *difference)
{
	return difference->entity ? &health->by_handle.items[difference->entity->handle]->subject
				  : &health->host;
}

/* Which differences are told */

static void follow_links(struct health *health, const struct sample *sample)
{
	struct comparison *own = &health->comparison;
	double rails = fmax(fact_get(FACT_ACTIVE_RAILS, sample).number, 0);
	double rails_gbps = fmax(fact_get(FACT_RAILS_GBPS, sample).number, 0);

	if (!health->started) {
		own->first_rails = rails;
		own->first_gbps = rails_gbps;
	}
	own->links_have_changed |= rails != own->first_rails || rails_gbps != own->first_gbps;
}

/* One that was there from the start has lasted, and a last frame has read everything afresh. */
static bool has_lasted(struct comparison *own, struct rule_context *context,
		       const struct difference *difference)
{
	bool follows_links = fact_table[difference->fact].follows_links;
	double settle_s = fact_table[difference->fact].settle_s;
	int64_t now_ns = context->frame->position_ns;
	struct noticed_difference first = { difference->entity ? difference->entity->serial : 0,
					    difference->fact,
					    now_ns + (int64_t)((settle_s > 0 ? settle_s
									     : USUAL_SETTLE_S) *
							       1e9) },
				  *noticed = NULL;

	vec_each (known, &own->noticed)
		if (known->serial == first.serial && known->fact == first.fact)
			noticed = known;
	if (!noticed && vec_push(&own->noticed, first)) {
		context->failed = true;
		return false;
	}
	noticed = noticed ? noticed : &own->noticed.items[own->noticed.count - 1];
	noticed->stands = true;
	if (difference->basis == BASIS_PAST || (context->frame->last && !follows_links) ||
	    (!own->has_compared && !(follows_links && own->links_have_changed)))
		noticed->settles_ns = INT64_MIN;
	return (context->peer_hosts ? context->peer_hosts->position_ns : now_ns) >=
	       noticed->settles_ns;
}

static void forget_gone(struct comparison *own)
{
	size_t kept = 0;

	vec_each (noticed, &own->noticed) {
		if (!noticed->stands)
			continue;
		noticed->stands = false;
		own->noticed.items[kept++] = *noticed;
	}
	own->noticed.count = kept;
}

/*
 * A milder finding must not take the place of a difference, or a worse node would pass. But a
 * subject has only one finding of each id.
 */
static bool is_covered(const struct rule_context *context, const struct told_difference *told)
{
	enum rule_id cover = fact_table[told->difference->fact].covered_by;

	vec_each (alarm, &told->subject->alarms)
		if (cover && !alarm->finding.fact && finding_id(&alarm->finding) == rules[cover].id)
			return rules[cover].id == rules[told->rule].id ||
			       told->severity == SEVERITY_INFO ||
			       told->severity <=
				       policy_severity(&context->by.policy, &alarm->finding);
	return false;
}

/* What is said of them */

static bool has_active(const struct sample *sample, const struct entity *like, bool by_address)
{
	vec_each (port, &sample->ports)
		if (!port_is_down(port) && (by_address ? port_is_same(port->entity, like)
						       : !strcmp(port->entity->label, like->label)))
			return true;
	return false;
}

/* The kernel numbers devices as it finds them, so after a missing one the names may have moved. */
static void name_lacking(const struct rule_context *context, double lacking,
			 char names[NAME_LIST_SIZE])
{
	for (int by_address = 1; by_address >= 0; by_address--) {
		unsigned int found = 0;

		*names = '\0';
		vec_each (usual, &context->by.usual->ports) {
			const struct entity *like = usual->entity;
			char name[NAME_LIST_SIZE];

			if (usual->model != context->peer_hosts->model ||
			    2 * usual->as_rail < context->peer_hosts->hosts ||
			    has_active(context->sample, like, by_address))
				continue;
			snprintf(name, sizeof(name),
				 has_active(context->sample, like, false) ? "the others' %s at %s"
									  : "%s",
				 like->label, like->text[PORT_PCI_ADDRESS]);
			text_add_to_list(names, NAME_LIST_SIZE, name);
			found++;
		}
		if (found == lacking)
			return;
	}
	*names = '\0';
}

static void name_slower(const struct rule_context *context, char names[NAME_LIST_SIZE])
{
	vec_each (port, &context->sample->ports) {
		const struct usual_port *usual =
			usual_for_port(context->by.usual, context->peer_hosts, port->entity);

		if (usual && usual->as_rail &&
		    port_link_gbps(port) * 1e3 < usual->mbps * SLOWER_BELOW)
			text_add_to_list(names, NAME_LIST_SIZE, port->entity->label);
	}
}

static double first_gid_index(const struct sample *sample)
{
	vec_each (port, &sample->ports)
		if (port->role == PORT_ROLE_RAIL && fact_is_known(fact_get(FACT_GID_INDEX, port)))
			return fact_get(FACT_GID_INDEX, port).number;
	return UNKNOWN;
}

/* A finding on the host says which of its ports or GPUs it is about. */
static void write_message(const struct told_difference *told, unsigned int alike,
			  char names[NAME_LIST_SIZE])
{
	const struct entity_sample *entity = told->difference->entity;
	char text[2 * sizeof(struct sentence)], who[96] = "";

	if (entity && !told->subject->entity && alike > 1)
		snprintf(who, sizeof(who), "%u %s: ", alike,
			 entity->gpu			  ? "GPUs"
			 : entity->role == PORT_ROLE_RAIL ? "rails"
							  : "ports");
	else if (entity && !told->subject->entity)
		snprintf(who, sizeof(who), "%.40s: ", entity->entity->label);
	snprintf(text, sizeof(text), "%s%s", who, difference_message(told->difference).text);
	text_copy(names, NAME_LIST_SIZE, text);
}

static void add_other_facts(const struct told_difference *first, const struct told_difference *end,
			    char names[NAME_LIST_SIZE])
{
	size_t length = strlen(names), start = length + strlen("; also ");

	for (const struct told_difference *other = first + 1; other < end; other++) {
		enum fact fact = other->difference->fact;

		if (start + sizeof("...") > NAME_LIST_SIZE || fact == other[-1].difference->fact ||
		    fact == first->difference->fact)
			continue;
		if (!names[length])
			memcpy(names + length, "; also ", sizeof("; also "));
		text_add_to_list(names + start, NAME_LIST_SIZE - start, fact_table[fact].name);
	}
}

/* These are a subject's differences with one id, the worst first. */
static void tell(struct rule_context *context, const struct told_difference *first,
		 const struct told_difference *end)
{
	const struct difference *difference = first->difference;
	struct finding finding = FINDING(
		first->rule, NO_COUNTER, difference->own.text ? UNKNOWN : difference->own.number,
		difference->usual.text ? UNKNOWN : difference->usual.number);
	unsigned int alike = 0;

	finding.severity = difference->severity;
	finding.fact = difference->fact;
	for (const struct told_difference *other = first; other < end; other++)
		alike += other->difference->fact == difference->fact &&
			 tally_key(other->difference->own) == tally_key(difference->own);
	if (finding.rule == RULE_FEWER_RAILS) {
		name_lacking(context, difference->usual.number - difference->own.number,
			     finding.names);
	} else if (finding.rule == RULE_SLOWER_RAILS) {
		name_slower(context, finding.names);
	} else {
		write_message(first, alike, finding.names);
		add_other_facts(first, end, finding.names);
	}
	if (finding.rule == RULE_GID_MISSING)
		finding.evidence[0] = first_gid_index(context->sample);
	alarm_raise(context, first->subject, finding);
}

static uint64_t key_of(const struct told_difference *told)
{
	return (told->subject->entity ? told->difference->entity->serial : 0) * FINDING_COUNT +
	       rules[told->rule].id;
}

/* A host's own facts come before those of its ports. */
static int by_subject_and_worst(const void *left, const void *right)
{
	const struct told_difference *a = left, *b = right;
	enum fact a_fact = a->difference->fact, b_fact = b->difference->fact;

	if (key_of(a) != key_of(b))
		return COMPARE(key_of(a), key_of(b));
	if (a->severity != b->severity)
		return COMPARE(b->severity, a->severity);
	if (fact_table[a_fact].of != fact_table[b_fact].of)
		return COMPARE(fact_table[b_fact].of, fact_table[a_fact].of);
	return a_fact != b_fact ? COMPARE(a_fact, b_fact) : COMPARE(a->difference, b->difference);
}

/* What all of a host's rails or GPUs have alike is said once, of the host. */
static void move_to_host(struct health *health, const struct sample *sample)
{
	struct {
		uint64_t key;
		size_t count;
	} alike[FACT_COUNT] = { { 0 } };
	size_t all[FACT_OWNER_COUNT] = { [OF_GPU] = sample->gpus.count };

	vec_each (port, &sample->ports)
		all[OF_PORT] += port->role == PORT_ROLE_RAIL && port_is_up(port);
	for (int moves = 0; moves < 2; moves++) {
		vec_each (told, &health->comparison.told) {
			const struct difference *difference = told->difference;
			enum fact fact = difference->fact;

			if (!difference->entity || (!difference->entity->gpu &&
						    difference->entity->role != PORT_ROLE_RAIL))
				continue;
			if (!alike[fact].count)
				alike[fact].key = tally_key(difference->own);
			if (!moves)
				alike[fact].count += alike[fact].key == tally_key(difference->own);
			else if (alike[fact].count > 1 &&
				 alike[fact].count == all[fact_table[fact].of])
				told->subject = &health->host;
		}
	}
}

static void choose(struct health *health, struct rule_context *context)
{
	struct comparison *own = &health->comparison;

	own->told.count = 0;
	vec_each (difference, &own->found) {
		struct told_difference told = { subject_of(health, difference), difference,
						rule_of(difference->fact) };
		struct finding finding = { .rule = told.rule,
					   .severity = difference->severity,
					   .fact = difference->fact };

		told.severity = policy_severity(&context->by.policy, &finding);
		if (!told.severity || !has_lasted(own, context, difference) ||
		    is_covered(context, &told))
			continue;
		if (rules[told.rule].id == FINDING_HOST_DIFFERS)
			told.subject = &health->host;
		context->failed |= vec_push(&own->told, told) != 0;
	}
	move_to_host(health, context->sample);
	vec_sort(&own->told, by_subject_and_worst);
}

/* What the host is compared with; or NULL while too few of the other hosts are known. */
static const struct usual *find_peers(struct comparison *own, struct rule_context *context)
{
	const struct usual *usual = context->by.usual;

	if (usual)
		return !context->sample->baseline && (usual->is_complete || context->frame->last)
			       ? usual
			       : NULL;
	usual_clear(&own->alone);
	context->failed |= differences_add_host(&own->alone, context->sample) ||
			   tally_sum_up(&own->alone.facts);
	return context->failed ? NULL : &own->alone;
}

static void keep_told(const struct rule_context *context, struct subject *subject)
{
	vec_each (alarm, &subject->alarms)
		if (alarm->finding.fact)
			alarm_keep(context, subject, finding_id(&alarm->finding));
}

void difference_rules_review(struct health *health, struct rule_context *context)
{
	struct comparison *own = &health->comparison;
	const struct usual *usual = context->frame->partial ? NULL : find_peers(own, context);

	if (!context->frame->partial)
		follow_links(health, context->sample);
	if (!usual) {
		keep_told(context, &health->host);
		array_each (list, health->entities)
			vec_each (port, list)
				keep_told(context, &(*port)->subject);
		return;
	}
	own->found.count = 0;
	context->failed |=
		differences_find(usual, context->sample, context->by.since, &own->found) != 0;
	choose(health, context);
	for (size_t first = 0, end = 0; first < own->told.count; first = end) {
		while (end < own->told.count &&
		       key_of(&own->told.items[end]) == key_of(&own->told.items[first]))
			end++;
		tell(context, &own->told.items[first], &own->told.items[end]);
	}
	forget_gone(own);
	own->has_compared |= !context->sample->baseline;
}
