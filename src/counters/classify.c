#include "counters/counters.h"
#include "util/text.h"

#include <stdio.h>

static uint8_t counter_bits(const struct counter *counter, unsigned int traits)
{
	bool from_driver = counter->origin == ORIGIN_HW || counter->origin == ORIGIN_DEVICE;
	bool wide = from_driver && (traits & TRAIT_WIDE_EVENTS);

	if ((traits & TRAIT_WIDE_SWITCH) &&
	    (counter->origin == ORIGIN_NEIGHBOR || (traits & TRAIT_SWITCH)))
		return 64;
	if (text_same(strrchr(counter->name, ','), ",32"))
		return 32;
	if (counter->def->bits && !(wide && counter->def->bits == 32))
		return counter->def->bits;
	return from_driver && !wide && role_is_error(counter->def->role) ? 32 : 64;
}

static void stop_counting(struct counter *counter)
{
	counter->flags |= COUNTER_UNCOUNTED;
	counter->rule = RULE_NONE;
	if (role_is_flow(counter->role))
		counter->role = ROLE_OTHER;
}

/* An IPoIB netdev has its Ethernet twin's statistics. Only those of the wire and the bus apply. */
static void apply_ipoib(struct counter *counter)
{
	counter->flags |= COUNTER_UNCOUNTED | COUNTER_UNPROVEN;
	if (counter->rule == RULE_LINK_DOWNED ||
	    (counter->role != ROLE_LINK_ERRORS && counter->role != ROLE_OTHER))
		counter->rule = RULE_NONE;
}

static void apply_table(const struct entity *entity, struct counter *counter)
{
	const struct counter_def *def =
		counter_lookup(counter->name, counter->origin, entity->traits);

	counter->def = def;
	counter->role = def->role;
	counter->rule = def->rule;
	counter->flags = def->flags;
	counter->scale = def->scale ? def->scale : 1;
	counter->bits = counter_bits(counter, entity->traits);
	counter->minus = NO_COUNTER;
	if (def->of_link) {
		unsigned long link =
			strtoul(counter->name + strcspn(counter->name, "0123456789"), NULL, 10);

		counter->link = (uint8_t)MIN(link, UINT8_MAX);
	}
	if (def->minus) {
		char name[64];

		snprintf(name, sizeof(name), "%s%s",
			 text_after(counter->name, "vport_") ? "vport_" : "", def->minus);
		counter->minus = entity_find(entity, counter->origin, name);
	}
	if (counter->origin == ORIGIN_ETHTOOL && (entity->traits & TRAIT_INFINIBAND))
		apply_ipoib(counter);
	if (counter->rule == RULE_RETRANSMITS && (entity->traits & TRAIT_LOSSY))
		counter->rule = RULE_RESENDS;
	if (counter->rule == RULE_LINK_DOWNED && entity->text[PORT_BOND_MEMBER])
		counter->rule = RULE_MEMBER_DOWNED;
	if (def->repeats && entity_find(entity, ORIGIN_HW, def->repeats) != NO_COUNTER)
		stop_counting(counter);
	if (role_is_flow(counter->role) && (entity->traits & TRAIT_ECHO))
		stop_counting(counter);
}

/* Outputs key counters by name, and a device-level namesake repeats the port's own. */
static void tell_apart(struct entity *entity, struct counter *counter)
{
	size_t index = counter - entity->counters.items, namesakes = 0;
	bool same_origin = false;
	int length;

	for (const struct counter *other = entity->counters.items; other < counter; other++) {
		/* Equal names of one origin have one row of the table. */
		if ((other->origin == counter->origin && other->def != counter->def) ||
		    *other->name != *counter->name || strcmp(other->name, counter->name) != 0)
			continue;
		namesakes++;
		same_origin |= other->origin == counter->origin;
	}
	if (!namesakes)
		return;
	if (same_origin || counter->origin == ORIGIN_DEVICE)
		stop_counting(counter);
	length = same_origin ? asprintf(&counter->key, "%zu/%s", index, counter->name)
			     : asprintf(&counter->key, "%s/%s", origin_names[counter->origin],
					counter->name);
	if (length < 0) {
		counter->key = counter->name;
		entity->failed = true;
	}
}

static void list_flow_counters(struct entity *entity)
{
	for (enum role role = ROLE_TX_BYTES; role <= ROLE_RX_PACKETS; role++)
		for (enum preference preference = PREFER_FRESH; preference <= PREFER_NETDEV;
		     preference++)
			vec_each (counter, &entity->counters)
				if (counter->role == role &&
				    counter->def->preference == preference &&
				    vec_push(&entity->flow_counters,
					     (uint32_t)(counter - entity->counters.items)))
					entity->failed = true;
}

static uint64_t peer_group_of(const struct entity *entity)
{
	const char *kind =
		entity->text[PORT_BOARD] ? entity->text[PORT_BOARD] : traits_family(entity);
	const char *layer = entity->text[PORT_LINK_LAYER];

	if (!kind || !port_counts_in_totals(entity))
		return 0;
	return text_hash(text_hash(TEXT_HASH_START, kind), layer ? layer : "") | 1;
}

static void classify_counters(struct entity *entity)
{
	vec_each (counter, &entity->counters) {
		apply_table(entity, counter);
		tell_apart(entity, counter);
		if (counter->rule)
			counter->judged = entity->judged_count++;
	}
}

struct entity *entity_seal_like(struct entity *entity, struct entity *other)
{
	if (!entity)
		return NULL;
	if (!entity->failed) {
		entity->traits = traits_of(entity);
		entity->peer_group = peer_group_of(entity);
		/* These two are all that the table asks about a port, beside its counters' names.
		 */
		if (!other || entity->traits != other->traits ||
		    !entity->text[PORT_BOND_MEMBER] != !other->text[PORT_BOND_MEMBER] ||
		    !entity_share_counters(entity, other))
			classify_counters(entity);
		list_flow_counters(entity);
		if (asprintf(&entity->label, entity->kind == KIND_GPU ? "%s" : "%s/%u",
			     entity->text[PORT_DEVICE], entity->number) < 0)
			entity->label = NULL;
	}
	if (!entity->failed && entity->label)
		return entity;
	entity_unref(entity);
	return NULL;
}

struct entity *entity_seal(struct entity *entity)
{
	return entity_seal_like(entity, NULL);
}

bool port_counters_hidden(const struct entity *entity)
{
	const char *family = traits_family(entity);

	if (!(entity->flags & PORT_HAS_NO_FOLDERS) || entity->flow_counters.count)
		return false;
	return text_same(entity->text[PORT_LINK_LAYER], "InfiniBand") ||
	       (family && text_after(family, "mlx"));
}
