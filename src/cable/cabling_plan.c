#include "cable/cabling_plan.h"
#include "util/text.h"

#include <ctype.h>
#include <stdio.h>

#define MOST_PORT_NUMBERS 4
#define DIGITS "0123456789"

/* One way to look up an end: by GUID or by name, and with its port or as a whole node. */
struct plan_key {
	uint64_t hash;
	uint32_t cable;
	uint8_t end;
	bool is_of_node;
};

struct port_numbers {
	unsigned long items[MOST_PORT_NUMBERS];
	size_t count;
};

/* gpu01.cluster.example is gpu01, in any case. An address stays whole. */
static size_t short_length(const char *name)
{
	return name[strspn(name, DIGITS ".")] ? strcspn(name, ".") : strlen(name);
}

static uint64_t hash_folded(uint64_t hash, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		hash = text_hash(hash, (char[]){ (char)tolower((unsigned char)text[i]), '\0' });
	return text_hash(hash, "\n");
}

static uint64_t node_hash(const struct cable_end *end, bool by_guid)
{
	if (by_guid)
		return text_hash(TEXT_HASH_START, guid_text(end->guid).text);
	return hash_folded(TEXT_HASH_START + end->is_switch, end->node, short_length(end->node));
}

static uint64_t port_hash(const struct cable_end *end, bool by_guid)
{
	uint64_t hash = node_hash(end, by_guid);

	if (end->device && !by_guid)
		hash = hash_folded(hash, end->device, strlen(end->device));
	return hash_folded(hash, end->port ? end->port : "", end->port ? strlen(end->port) : 0);
}

static int by_hash(const void *left, const void *right)
{
	const struct plan_key *a = left, *b = right;

	return a->hash != b->hash ? COMPARE(a->hash, b->hash) : COMPARE(a->cable, b->cable);
}

static const struct cable_end *other_end(const struct cabling_plan *plan,
					 const struct plan_key *key)
{
	return &plan->cables.items[key->cable].ends[!key->end];
}

/* The first key with this hash, or NULL. */
static const struct plan_key *find(const struct cabling_plan *plan, uint64_t hash)
{
	size_t low = 0, high = plan->keys.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (plan->keys.items[middle].hash < hash)
			low = middle + 1;
		else
			high = middle;
	}
	return low < plan->keys.count && plan->keys.items[low].hash == hash ? &plan->keys.items[low]
									    : NULL;
}

static bool is_same_end(const struct cable_end *a, const struct cable_end *b)
{
	return a->guid == b->guid && port_hash(a, a->guid) == port_hash(b, a->guid);
}

/* A later key with the same hash, whose cable leads elsewhere; or NULL. */
static const struct plan_key *find_rival(const struct cabling_plan *plan,
					 const struct plan_key *key)
{
	const struct plan_key *end = plan->keys.items + plan->keys.count;

	for (const struct plan_key *next = key + 1; next < end && next->hash == key->hash; next++)
		if (!is_same_end(other_end(plan, key), other_end(plan, next)))
			return next;
	return NULL;
}

const struct cable_end *cabling_plan_far_end(const struct cabling_plan *plan,
					     const struct cable_end *port)
{
	for (int by_guid = port->guid != 0; by_guid >= 0; by_guid--) {
		const struct plan_key *key = find(plan, port_hash(port, by_guid));

		if (key && !find_rival(plan, key))
			return other_end(plan, key);
		/* The plan knows this very node, so a namesake's cables are not its own. */
		if (by_guid && find(plan, node_hash(port, true)))
			break;
	}
	return NULL;
}

/* Comparing ends */

/*
 * The numbers in a port's name, such as swp17s0, et-0/0/17 or 100GE1/0/17. It has none if it is
 * some other text, as when LLDP gives an address, or a description such as "to gpu11 mlx5_3".
 */
static struct port_numbers numbers_of(const char *text)
{
	const char *after_speed = text_after(text + strspn(text, DIGITS), "GE");
	struct port_numbers numbers = { .count = 0 };

	text = after_speed ? after_speed : text;
	text += strcspn(text, DIGITS " ");
	text += *text == ' ';
	if (text[strspn(text, DIGITS "/:.-spSP")])
		return numbers;

	while (*(text += strcspn(text, DIGITS)) && numbers.count < MOST_PORT_NUMBERS) {
		numbers.items[numbers.count++] = strtoul(text, NULL, 10);
		text += strspn(text, DIGITS);
	}
	return numbers;
}

/* Whether the longer list is the shorter with 0s or 1s around it, as 0/0/17 or 17/1 is 17. */
static bool is_padded(const struct port_numbers *longer, const struct port_numbers *shorter)
{
	for (size_t start = 0; start + shorter->count <= longer->count; start++) {
		bool fits = true;

		for (size_t i = 0; i < longer->count; i++)
			fits &= i >= start && i - start < shorter->count
					? longer->items[i] == shorter->items[i - start]
					: longer->items[i] <= 1;
		if (fits)
			return true;
	}
	return false;
}

static bool may_be_same_port(const char *planned, const char *found, bool is_infiniband)
{
	struct port_numbers a = numbers_of(planned), b = numbers_of(found);

	if (!a.count || !b.count)
		return true;
	/* The label 1/9/2 or sw9p2 on an NDR switch is the second port of cage 9, and so port 18.
	 */
	if (is_infiniband && a.count == 3 && b.count == 1)
		return 2 * (a.items[1] - 1) + a.items[2] == b.items[0];
	if (is_infiniband && a.count == 2 && b.count == 1 &&
	    2 * (a.items[0] - 1) + a.items[1] == b.items[0])
		return true;
	return a.count > b.count ? is_padded(&a, &b) : is_padded(&b, &a);
}

static bool is_same_node(const struct cabling_plan *plan, const struct cable_end *planned,
			 const struct cable_end *found)
{
	/* This is a switch without a name of its own. */
	bool is_nameless = found->guid && strstr(found->node, guid_text(found->guid).text + 2);

	if (planned->guid && found->guid && find(plan, node_hash(found, true)))
		return planned->guid == found->guid;
	if (node_hash(planned, false) == node_hash(found, false))
		return !planned->device || !found->device ||
		       !strcmp(planned->device, found->device) ||
		       !find(plan, port_hash(found, false));
	if (!found->is_switch && !planned->is_switch)
		return !find(plan, node_hash(found, false));
	return found->is_switch && planned->is_switch && is_nameless && !planned->guid;
}

bool cabling_plan_agrees(const struct cabling_plan *plan, const struct cable_end *planned,
			 const struct cable_end *found)
{
	return is_same_node(plan, planned, found) &&
	       (!planned->port || !found->port || (!planned->is_switch && !planned->guid) ||
		may_be_same_port(planned->port, found->port, found->guid));
}

/* Building it */

static char *copy_of(const char *text)
{
	return text && *text ? allocated(text_dup(text)) : NULL;
}

void cabling_plan_add(struct cabling_plan *plan, struct cable_end a, struct cable_end b,
		      size_t line)
{
	struct planned_cable cable = { { a, b }, line };

	for (uint8_t i = 0; i < 2; i++) {
		struct cable_end *end = &cable.ends[i];

		end->node = allocated(text_dup(end->node));
		end->device = copy_of(end->device);
		end->port = copy_of(end->port);
		for (int by_guid = end->guid != 0; by_guid >= 0; by_guid--) {
			struct plan_key key = { port_hash(end, by_guid),
						(uint32_t)plan->cables.count, i };

			vec_push(&plan->keys, key);
			key.hash = node_hash(end, by_guid);
			key.is_of_node = true;
			vec_push(&plan->keys, key);
		}
	}
	vec_push(&plan->cables, cable);
}

/* In ibnetdiscover's output many adapters may have one description, and their GUIDs tell. */
static int refuse_conflicts(const struct cabling_plan *plan, struct error *error)
{
	vec_each (key, &plan->keys) {
		const struct planned_cable *cable = &plan->cables.items[key->cable];
		const struct cable_end *end = &cable->ends[key->end];
		const struct plan_key *rival;

		if (key->is_of_node || end->is_switch || end->guid ||
		    (key > plan->keys.items && key[-1].hash == key->hash))
			continue;
		rival = find_rival(plan, key);
		if (rival)
			return error_set(
				error, -EINVAL,
				"lines %zu and %zu give %s %s different cables; name a "
				"second port as %s/2, and a bond's members by their netdevs",
				cable->line, plan->cables.items[rival->cable].line, end->node,
				end->device, end->device);
	}
	return 0;
}

int cabling_plan_finish(struct cabling_plan *plan, struct error *error)
{
	vec_sort(&plan->keys, by_hash);
	if (!plan->cables.count)
		return error_set(error, -EINVAL,
				 "it lists no cable: give the output of ibnetdiscover, or CSV with "
				 "the columns host, device, switch and port");
	return refuse_conflicts(plan, error);
}

void cabling_plan_free(struct cabling_plan *plan)
{
	vec_each (cable, &plan->cables) {
		array_each (end, cable->ends) {
			free(end->node);
			free(end->device);
			free(end->port);
		}
	}
	vec_free(&plan->cables);
	vec_free(&plan->keys);
}
