#include "data/entity.h"
#include "util/text.h"

const struct kind_def kinds[KIND_COUNT] = {
	[KIND_PORT] = { "ports", .filtered = true },
	[KIND_NETDEV] = { "netdevs", .recorded_flag = 1 },
	[KIND_GPU] = { "gpus", .recorded_flag = 1 << 6, .own_line = "gpu" },
};

const char *const port_text_names[PORT_TEXT_COUNT] = {
	[PORT_DEVICE] = "device",
	[PORT_NETDEV] = "netdev",
	[PORT_LINK_LAYER] = "link_layer",
	[PORT_PROTOCOL] = "protocol",
	[PORT_DRIVER] = "driver",
	[PORT_FIRMWARE] = "firmware",
	[PORT_BOARD] = "board",
	[PORT_GUID] = "guid",
	[PORT_PARENT] = "parent",
	[PORT_PCI_ADDRESS] = "pci_address",
	[PORT_BOND_MEMBER] = "bond_member",
	[PORT_BOND_MEMBERS] = "bond_members",
	[GPU_VENDOR] = "vendor",
	[GPU_NAME] = "name",
	[GPU_PROBLEM] = "problem",
	[GPU_PIDS] = "pids",
	[GPU_NEAREST_PORTS] = "nearest_ports",
	[GPU_PORTS_AT + PATH_PIX] = "pix_ports",
	[GPU_PORTS_AT + PATH_PXB] = "pxb_ports",
	[GPU_PORTS_AT + PATH_PHB] = "phb_ports",
	[GPU_PORTS_AT + PATH_NODE] = "node_ports",
	[GPU_PORTS_AT + PATH_SYS] = "sys_ports",
};

struct entity *entity_new(uint32_t device_id, const char *device, uint32_t number)
{
	struct entity *entity = calloc(1, sizeof(*entity));

	if (!entity)
		return NULL;
	atomic_init(&entity->references, 1);
	entity->device_id = device_id;
	entity->number = number;
	entity_set(entity, PORT_DEVICE, *device ? device : "?");
	return entity;
}

struct entity *entity_copy(const struct entity *entity)
{
	struct entity *copy =
		entity_new(entity->device_id, entity->text[PORT_DEVICE], entity->number);

	if (!copy)
		return NULL;
	copy->kind = entity->kind;
	copy->flags = entity->flags;
	for (enum port_text i = PORT_DEVICE + 1; i < PORT_FIRST_LIST; i++)
		entity_set(copy, i, entity->text[i]);
	for (enum port_text i = PORT_FIRST_LIST; i < PORT_TEXT_COUNT; i++)
		entity_set_list(copy, i, entity_list(entity, i));
	entity_set_facts(copy, &entity->facts);
	vec_each (counter, &entity->counters)
		entity_add(copy, counter->origin, counter->name);
	return copy;
}

void entity_set_list(struct entity *entity, enum port_text which, const strings *items)
{
	strings *list = entity ? &entity->lists[which - PORT_FIRST_LIST] : NULL;

	if (!list)
		return;
	strings_free(list);
	entity->failed |= strings_add_all(list, items) != 0;
	vec_each (item, list)
		text_clean(*item);
	free(entity->text[which]);
	entity->text[which] = list->count ? text_join(list) : NULL;
	entity->failed |= list->count && !entity->text[which];
}

/* Saved state holds each list as one text. */
static void set_joined_list(struct entity *entity, enum port_text which, const char *text)
{
	strings items = { 0 };

	entity->failed |= text_split(&items, text) != 0;
	entity_set_list(entity, which, &items);
	strings_free(&items);
}

void entity_set(struct entity *entity, enum port_text which, const char *text)
{
	if (!entity || !text || !*text)
		return;
	if (which >= PORT_FIRST_LIST) {
		set_joined_list(entity, which, text);
		return;
	}
	free(entity->text[which]);
	entity->text[which] = text_dup(text);
	entity->failed |= !entity->text[which];
}

void entity_set_fact(struct entity *entity, enum fact fact, const char *text)
{
	if (entity)
		entity->failed |= stated_facts_set(&entity->facts, fact, text) < 0;
}

void entity_set_facts(struct entity *entity, const stated_facts *list)
{
	vec_each (own, list)
		entity_set_fact(entity, own->fact, own->text);
}

void entity_add(struct entity *entity, enum origin origin, const char *name)
{
	struct counter counter = { .origin = origin };

	if (!entity)
		return;
	counter.key = counter.name = text_dup(name);
	if (!counter.name || vec_push(&entity->counters, counter)) {
		free(counter.name);
		entity->failed = true;
	}
}

uint32_t entity_find(const struct entity *entity, enum origin origin, const char *name)
{
	vec_each (counter, &entity->counters)
		if (counter->origin == origin && *counter->name == *name &&
		    !strcmp(counter->name, name))
			return (uint32_t)(counter - entity->counters.items);
	return NO_COUNTER;
}

struct entity *entity_ref(struct entity *entity)
{
	if (entity)
		atomic_fetch_add_explicit(&entity->references, 1, memory_order_relaxed);
	return entity;
}

static void free_counters(struct entity *entity)
{
	vec_each (counter, &entity->counters) {
		if (counter->key != counter->name)
			free(counter->key);
		free(counter->name);
	}
	vec_free(&entity->counters);
}

static bool let_go(struct entity *entity)
{
	return entity && atomic_fetch_sub(&entity->references, 1) == 1;
}

void entity_unref(struct entity *entity)
{
	while (let_go(entity)) {
		struct entity *lender = entity->lender;

		if (!lender)
			free_counters(entity);
		array_each (text, entity->text)
			free(*text);
		array_each (list, entity->lists)
			strings_free(list);
		stated_facts_free(&entity->facts);
		vec_free(&entity->flow_counters);
		free(entity->label);
		free(entity);
		entity = lender;
	}
}

void entity_hold(struct entity **holder, struct entity *entity)
{
	struct entity *before = *holder;

	*holder = entity_ref(entity);
	entity_unref(before);
}

static bool has_same_counters(const struct entity *a, const struct entity *b)
{
	if (a->counters.count != b->counters.count)
		return false;
	for (size_t i = 0; i < a->counters.count; i++)
		if (a->counters.items[i].origin != b->counters.items[i].origin ||
		    strcmp(a->counters.items[i].name, b->counters.items[i].name) != 0)
			return false;
	return true;
}

bool entity_equal(const struct entity *a, const struct entity *b)
{
	if (a->kind != b->kind || entity_key(a) != entity_key(b) || a->flags != b->flags)
		return false;
	for (size_t i = 0; i < PORT_TEXT_COUNT; i++)
		if (!text_same(a->text[i], b->text[i]))
			return false;
	return stated_facts_equal(&a->facts, &b->facts) && has_same_counters(a, b);
}

bool entity_share_counters(struct entity *entity, struct entity *other)
{
	if (!has_same_counters(entity, other))
		return false;
	free_counters(entity);
	entity->counters = other->counters;
	entity->judged_count = other->judged_count;
	entity->lender = entity_ref(other->lender ? other->lender : other);
	return true;
}

uint32_t entity_same_counter(const struct entity *from, uint32_t index, const struct entity *to)
{
	const struct counter *counter;
	uint32_t found;

	if (!from || !to || index == NO_COUNTER)
		return NO_COUNTER;
	counter = &from->counters.items[index];
	found = entity_find(to, counter->origin, counter->name);
	if (found == NO_COUNTER || to->counters.items[found].def != counter->def)
		return NO_COUNTER;
	if (counter->origin == ORIGIN_NEIGHBOR &&
	    (!text_same(port_neighbor_key(from), port_neighbor_key(to)) ||
	     !text_same(entity_fact(from, FACT_NEIGHBOR_PORT),
			entity_fact(to, FACT_NEIGHBOR_PORT))))
		return NO_COUNTER;
	/* Another netdev's counters have the same names. */
	if ((counter->origin == ORIGIN_NETDEV || counter->origin == ORIGIN_ETHTOOL) &&
	    !text_same(from->text[PORT_NETDEV], to->text[PORT_NETDEV]))
		return NO_COUNTER;
	if (counter->origin == ORIGIN_ETHTOOL &&
	    !text_same(from->text[PORT_BOND_MEMBER], to->text[PORT_BOND_MEMBER]))
		return NO_COUNTER;
	return found;
}

size_t port_flow_set_end(const struct entity *entity, size_t first)
{
	const struct counter *head = &entity->counters.items[entity->flow_counters.items[first]];
	size_t end = first + 1;

	for (; end < entity->flow_counters.count; end++) {
		const struct counter *counter =
			&entity->counters.items[entity->flow_counters.items[end]];

		if (counter->role != head->role ||
		    counter->def->preference != head->def->preference)
			break;
	}
	return end;
}

bool port_is_same(const struct entity *a, const struct entity *b)
{
	if (a->text[PORT_PCI_ADDRESS] && b->text[PORT_PCI_ADDRESS])
		return a->number == b->number &&
		       !strcmp(a->text[PORT_PCI_ADDRESS], b->text[PORT_PCI_ADDRESS]);
	return !strcmp(a->label, b->label);
}

bool port_counts_in_totals(const struct entity *entity)
{
	return !entity->text[PORT_PARENT] && !(entity->traits & TRAIT_ECHO);
}

double pcie_gbps(int mtps, int lanes)
{
	double coding = mtps <= 5000 ? 8.0 / 10 : mtps <= 32000 ? 128.0 / 130 : 242.0 / 256;

	return mtps > 0 && lanes > 0 ? mtps / 1e3 * lanes * coding : UNKNOWN;
}

static const char *name_in(const char *const *names, size_t count, int value)
{
	if (value == ATTR_UNKNOWN)
		return NULL;
	return (size_t)value < count && names[value] ? names[value] : "UNKNOWN";
}

const char *port_state_name(int state)
{
	static const char *const names[] = { "NOP",   "DOWN",	"INIT",
					     "ARMED", "ACTIVE", "ACTIVE_DEFER" };

	return name_in(names, ARRAY_SIZE(names), state);
}

const char *port_phys_state_name(int phys_state)
{
	static const char *const names[] = { NULL,
					     "Sleep",
					     "Polling",
					     "Disabled",
					     "PortConfigurationTraining",
					     "LinkUp",
					     "LinkErrorRecovery",
					     "Phy Test" };

	return phys_state ? name_in(names, ARRAY_SIZE(names), phys_state) : NULL;
}
