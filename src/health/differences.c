/*
 * Each value of a fact is counted in a group, whose members should agree. A group is the fact on
 * hosts of one kind, and for a port or a GPU also one model and one role; some facts have a group
 * for each slot. So 64 hosts with 8 rails make one group of 512 MTUs and 8 groups of 64 NUMA nodes.
 * A value is then judged against its group's summary alone, which keeps the time linear in the
 * hosts.
 */
#include "health/differences.h"
#include "util/text.h"

#include <stdio.h>

/* With fewer rails than this, a host's ports may well serve different networks. */
#define LEAST_LIKE_RAILS 3

#define FAR_ABOVE 10

/* A port, a GPU or a host, with the keys of the groups that it belongs to. */
struct member {
	enum fact_owner of;
	const void *owner;
	const struct entity_sample *entity; /* NULL for the host */
	uint64_t hosts, model, place;
	uint64_t network; /* for a rail, the model that most of its host's rails have; or 0 */
	bool by_place;	  /* it is compared only with the same slot of other hosts */
	bool is_minor;	  /* so no difference of its is more than an info */
};

typedef int member_fn(const struct member *member, void *context);

/* Names move when a device is missing, and a virtual function's address is its hypervisor's choice.
 */
static uint64_t place_of(const struct entity *entity)
{
	const char *address = entity->text[PORT_PCI_ADDRESS];

	if (!address || (entity->flags & PORT_IS_VIRTUAL))
		address = entity->label;
	return tally_mix(text_hash(TEXT_HASH_START, address),
			 entity->kind == KIND_PORT ? entity->number : 0);
}

/* Two halves of different models may serve two networks, so it takes a majority. Or 0. */
static uint64_t network_of(const struct sample *sample)
{
	uint64_t model = rail_model_of(sample);
	int lead = 0;

	vec_each (port, &sample->ports)
		if (port->role == PORT_ROLE_RAIL)
			lead += port->entity->peer_group == model ? 1 : -1;
	return lead > 0 ? tally_mix(model, PORT_ROLE_RAIL) : 0;
}

static int each_member(const struct usual *usual, const struct sample *sample, member_fn *take,
		       void *context)
{
	const struct usual_host *like = usual_for_host(usual, sample);
	uint64_t hosts = like ? like->model : text_hash(TEXT_HASH_START, sample->host.name);
	uint64_t network = network_of(sample);
	unsigned int rails = 0;
	int err = take(&(struct member){ OF_HOST, sample, NULL, hosts }, context);

	vec_each (port, &sample->ports)
		rails += port->role == PORT_ROLE_RAIL;
	rails = like ? like->most_rails : rails;
	vec_each (port, &sample->ports) {
		bool is_rail = port->role == PORT_ROLE_RAIL, are_few = rails < LEAST_LIKE_RAILS;

		if (err || !port_is_up(port) || !port->entity->peer_group ||
		    (!is_rail && port->role != PORT_ROLE_OTHER))
			continue;
		err = take(&(struct member){ OF_PORT, port, port, hosts,
					     tally_mix(port->entity->peer_group, port->role),
					     place_of(port->entity),
					     .network = is_rail ? network : 0,
					     .by_place = !is_rail || (are_few && like),
					     .is_minor = !is_rail || (are_few && !like) },
			   context);
	}
	vec_each (gpu, &sample->gpus) {
		const char *name = gpu->entity->text[GPU_NAME];

		if (!err && name)
			err = take(&(struct member){ OF_GPU, gpu, gpu, hosts,
						     text_hash(TEXT_HASH_START, name),
						     place_of(gpu->entity) },
				   context);
	}
	return err;
}

static bool is_by_place(const struct member *member, enum fact fact)
{
	return member->by_place || fact_table[fact].peers == PEERS_SAME_PLACE;
}

static uint64_t group_of(const struct member *member, enum fact fact, bool by_place)
{
	uint64_t group = tally_mix(member->hosts, fact);
	uint64_t model =
		fact_table[fact].is_of_network && member->network ? member->network : member->model;

	group = tally_mix(group, fact_table[fact].is_model ? 0 : model);
	return tally_mix(group, by_place ? member->place : 0);
}

/* A slot may be built narrower than its neighbours, which the same slot of other hosts shows. */
static bool may_be_by_design(const struct member *member, enum fact fact)
{
	return fact_table[fact].test == ODD_IF_BELOW_BEST && !is_by_place(member, fact);
}

static int add_member(const struct member *member, void *tally)
{
	each_fact (fact, member->of) {
		struct fact_value value;

		if (!fact_table[fact].peers ||
		    !fact_is_known(value = fact_get(fact, member->owner)))
			continue;
		if (tally_add(tally, group_of(member, fact, is_by_place(member, fact)), value) ||
		    (may_be_by_design(member, fact) &&
		     tally_add(tally, group_of(member, fact, true), value)))
			return -ENOMEM;
	}
	return 0;
}

int differences_add_host(struct usual *usual, const struct sample *sample)
{
	return each_member(usual, sample, add_member, &usual->facts);
}

struct search {
	const struct usual *usual;
	const struct sample *sample, *past;
	differences *found;
};

static bool is_below(struct fact_value value, double number)
{
	return value.number < number * (1 - value.tolerance);
}

/* The value of its peers' that makes this one odd; or NULL. */
static const struct tally_value *odd_against(enum fact fact, struct fact_value value,
					     const struct tally_group *group)
{
	const struct tally_value *usual = group->median;

	switch (fact_table[fact].test) {
	case ODD_IF_RARER:
		if (group->commonest->key != tally_key(value))
			return group->commonest;
		return group->runner_up && group->runner_up->count == group->commonest->count
			       ? group->runner_up
			       : NULL;
	case ODD_IF_FAR_ABOVE:
		usual = group->upper_quartile;
		return value.number >= MAX(fact_table[fact].least, FAR_ABOVE * usual->number)
			       ? usual
			       : NULL;
	case ODD_IF_BELOW_BEST:
		usual = group->count > 2 ? group->upper_quartile : group->highest;
		break;
	default:
		break;
	}
	return is_below(value, usual->number) ? usual : NULL;
}

/* One of two rails does not pass for a rail once its card is replaced by another board. */
static bool fills_every_slot(const struct search *search, const struct usual_host *like)
{
	unsigned int filled = 0;

	vec_each (port, &search->sample->ports) {
		const struct usual_port *slot = usual_for_port(search->usual, like, port->entity);

		filled += slot && 2 * slot->as_rail > like->hosts && port_is_up(port) &&
			  port_is_same(port->entity, slot->entity) &&
			  text_same(port->entity->text[PORT_LINK_LAYER],
				    slot->entity->text[PORT_LINK_LAYER]) &&
			  port->attrs[ATTR_LINK_MBPS] >= slot->most_mbps;
	}
	return filled >= like->most_rails;
}

static bool differs_from_peers(const struct search *search, const struct member *member,
			       struct difference *difference)
{
	const struct tally *tally = &search->usual->facts;
	enum fact fact = difference->fact;
	bool by_place = is_by_place(member, fact);
	const struct tally_group *group = tally_find(tally, group_of(member, fact, by_place)),
				 *slot;
	const struct usual_host *like;
	const struct tally_value *usual;

	if (!group || group->count < 2)
		return false;
	difference->basis = by_place || !member->entity ? BASIS_HOSTS : BASIS_PEERS;
	difference->compared = group->count;
	like = !member->entity && fact_table[fact].follows_links
		       ? usual_for_host(search->usual, search->sample)
		       : NULL;
	if (like && fills_every_slot(search, like))
		return false;
	/* Most hosts may each lack another rail, so that the median has too few. */
	if (like && fact == FACT_ACTIVE_RAILS && like->most_rails > group->median->number) {
		difference->usual = (struct fact_value){ NULL, like->most_rails };
		return is_below(difference->own, like->most_rails);
	}
	usual = odd_against(fact, difference->own, group);
	if (!usual)
		return false;
	slot = may_be_by_design(member, fact) ? tally_find(tally, group_of(member, fact, true))
					      : NULL;
	difference->usual = (struct fact_value){ *usual->text ? usual->text : NULL, usual->number };
	difference->with_usual = usual->count;
	return !slot || slot->count < 2 || is_below(difference->own, slot->highest->number);
}

/* The GPUs after one that has gone are numbered anew, so only their addresses tell them apart. */
static const void *past_of(const struct sample *past, const struct member *member)
{
	if (!past || !*past->host.name || past->problem)
		return NULL;
	if (!member->entity)
		return past;
	vec_each (then, &past->entities[member->entity->entity->kind])
		if (place_of(then->entity) == member->place &&
		    (member->of != OF_PORT || port_is_up(then)))
			return then;
	return NULL;
}

static bool differs_from_past(const void *past, struct difference *difference)
{
	const struct fact_def *def = &fact_table[difference->fact];

	if (!past || !def->is_lasting)
		return false;
	difference->basis = BASIS_PAST;
	difference->usual = fact_get(difference->fact, past);
	if (!fact_is_known(difference->usual))
		return false;
	return def->test == ODD_IF_RARER
		       ? tally_key(difference->own) != tally_key(difference->usual)
		       : is_below(difference->own, difference->usual.number);
}

static int judge_member(const struct member *member, void *context)
{
	const struct search *search = context;
	const void *past = past_of(search->past, member);

	each_fact (fact, member->of) {
		struct difference difference = { member->entity, fact };

		if (!fact_table[fact].peers ||
		    !fact_is_known(difference.own = fact_get(fact, member->owner)))
			continue;
		difference.severity = fact_table[fact].severity;
		if (differs_from_past(past, &difference)) {
			if (member->of == OF_PORT && member->entity->role != PORT_ROLE_RAIL)
				difference.severity = MIN(difference.severity, SEVERITY_INFO);
		} else if (!search->usual || !differs_from_peers(search, member, &difference)) {
			continue;
		} else if (member->is_minor) {
			difference.severity = MIN(difference.severity, SEVERITY_INFO);
		}
		if (vec_push(search->found, difference))
			return -ENOMEM;
	}
	return 0;
}

int differences_find(const struct usual *usual, const struct sample *sample,
		     const struct sample *past, differences *found)
{
	return each_member(usual, sample, judge_member,
			   &(struct search){ usual, sample, past, found });
}

/* Such as "on the other 7 rails". */
static struct number_text whose(const struct difference *difference)
{
	const char *noun = difference->basis == BASIS_HOSTS	       ? "host"
			   : fact_table[difference->fact].of == OF_GPU ? "GPU"
								       : "rail";
	unsigned int count = difference->with_usual;
	struct number_text words;

	if (difference->basis == BASIS_PAST)
		snprintf(words.text, sizeof(words.text), "in the recording");
	else if (!count || fact_table[difference->fact].test == ODD_IF_FAR_ABOVE)
		snprintf(words.text, sizeof(words.text), "on most other %ss", noun);
	else if (count + 1 < difference->compared)
		snprintf(words.text, sizeof(words.text), "on %u other %s%s", count, noun,
			 count > 1 ? "s" : "");
	else if (count > 1)
		snprintf(words.text, sizeof(words.text), "on the other %u %ss", count, noun);
	else
		snprintf(words.text, sizeof(words.text), "on the other %s", noun);
	return words;
}

struct sentence difference_message(const struct difference *difference)
{
	const struct fact_def *def = &fact_table[difference->fact];
	char own[TALLY_TEXT_SIZE], usual[TALLY_TEXT_SIZE], start[128];
	struct sentence message;
	struct number_text room;

	text_copy(own, sizeof(own), fact_spell(difference->fact, difference->own, &room));
	text_copy(usual, sizeof(usual), fact_spell(difference->fact, difference->usual, &room));
	if (def->type == TYPE_YES_NO) {
		snprintf(message.text, sizeof(message.text), "It has %s %s, and there is %s %s",
			 difference->own.number != 0 ? "a" : "no", def->says,
			 difference->own.number != 0 ? "none" : "one", whose(difference).text);
		return message;
	}
	snprintf(start, sizeof(start), def->says, own);
	snprintf(message.text, sizeof(message.text), "%s%s, and %s%s %s", start,
		 def->test == ODD_IF_FAR_ABOVE ? " since boot" : "",
		 def->test == ODD_IF_FAR_ABOVE && difference->usual.number > 0 ? "at most " : "",
		 usual, whose(difference).text);
	return message;
}
