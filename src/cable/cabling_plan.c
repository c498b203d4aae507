#include "cable/cabling_plan.h"
#include "util/text.h"
#include "util/units.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define DIGITS "0123456789"

/* One way to look up an end: by GUID or by name, and with its port or as a whole node. */
struct plan_key {
	uint64_t hash;
	uint32_t cable;
	uint8_t end;
	bool is_of_node;
};

/* gpu01.cluster.example is gpu01, in any case. An address stays whole. */
static size_t short_length(const char *name)
{
	return name[strspn(name, DIGITS ".")] ? strcspn(name, ".") : strlen(name);
}

/* For two names that are the same without their domains. rack1.leaf.a is not rack1.leaf.b. */
static bool is_same_name(const struct cable_end *a, const struct cable_end *b)
{
	return !a->is_switch ||
	       !strncasecmp(a->node, b->node, MIN(strlen(a->node), strlen(b->node)));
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
	const char *label = end->port ? end->port : "";
	unsigned long number = port_label_number(label);
	uint64_t hash = node_hash(end, by_guid);

	if (end->device && !by_guid)
		hash = hash_folded(hash, end->device, strlen(end->device));
	return text_hash(text_hash(hash, "port "), number ? units_integer(number).text : label);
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
	return a->guid == b->guid && node_hash(a, a->guid) == node_hash(b, a->guid) &&
	       (a->guid || (is_same_name(a, b) && text_same(a->device, b->device))) &&
	       text_same(a->port, b->port);
}

/* From this key on, the first that has its hash and is about this port; or NULL. */
static const struct plan_key *find_own(const struct cabling_plan *plan, const struct plan_key *key,
				       const struct cable_end *port, bool by_guid)
{
	const struct plan_key *end = plan->keys.items + plan->keys.count;

	for (const struct plan_key *next = key; next && next < end && next->hash == key->hash;
	     next++)
		if (by_guid || is_same_name(&plan->cables.items[next->cable].ends[next->end], port))
			return next;
	return NULL;
}

/* A later key for the same port, whose cable leads elsewhere; or NULL. */
static const struct plan_key *find_rival(const struct cabling_plan *plan,
					 const struct plan_key *key, const struct cable_end *port,
					 bool by_guid)
{
	const struct plan_key *end = plan->keys.items + plan->keys.count;

	for (const struct plan_key *next = key + 1; next < end && next->hash == key->hash; next++)
		if (find_own(plan, next, port, by_guid) == next &&
		    !is_same_end(other_end(plan, key), other_end(plan, next)))
			return next;
	return NULL;
}

/* A port's GUID is its adapter's on mlx5, and on older adapters that plus the port's number. */
uint64_t cabling_plan_guid(const struct cabling_plan *plan, const struct cable_end *end)
{
	if (!plan->has_port_guids || end->is_switch || !end->guid || !end->port ||
	    find(plan, node_hash(end, true)))
		return end->guid;
	return end->guid + port_label_number(end->port);
}

const struct cable_end *cabling_plan_far_end(const struct cabling_plan *plan,
					     const struct cable_end *port)
{
	for (int by_guid = port->guid != 0; by_guid >= 0; by_guid--) {
		const struct plan_key *key =
			find_own(plan, find(plan, port_hash(port, by_guid)), port, by_guid);

		if (key && !find_rival(plan, key, port, by_guid))
			return other_end(plan, key);
		/* The plan knows this very node, so a namesake's cables are not its own. */
		if (by_guid && find(plan, node_hash(port, true)))
			break;
	}
	return NULL;
}

const struct cable_end *cabling_plan_next_far_end(const struct cabling_plan *plan,
						  const struct cable_end *node, size_t *done)
{
	const struct plan_key *first = find(plan, node_hash(node, false));
	size_t at = first ? (size_t)(first - plan->keys.items) + (*done)++ : plan->keys.count;

	return at < plan->keys.count && plan->keys.items[at].hash == first->hash
		       ? other_end(plan, &plan->keys.items[at])
		       : NULL;
}

/* Comparing ends */

static enum match match_switches(const struct cable_end *planned, const struct cable_end *found)
{
	/* This is a switch without a name of its own. */
	bool is_nameless = found->guid && strstr(found->node, guid_text(found->guid).text + 2);

	if (node_hash(planned, false) == node_hash(found, false))
		return is_same_name(planned, found) ? MATCH_YES : MATCH_UNSURE;
	return is_nameless && !planned->guid ? MATCH_BY_PORT : MATCH_NO;
}

/* A description that the plan lacks, such as "localhost HCA-1", may be any adapter's. */
static enum match match_adapters(const struct cabling_plan *plan, const struct cable_end *planned,
				 const struct cable_end *found)
{
	bool is_same_host = node_hash(planned, false) == node_hash(found, false);

	if (port_hash(planned, false) == port_hash(found, false))
		return MATCH_YES;
	return find(plan, is_same_host ? port_hash(found, false) : node_hash(found, false))
		       ? MATCH_NO
		       : MATCH_UNSURE;
}

enum match cabling_plan_match(const struct cabling_plan *plan, const struct cable_end *planned,
			      const struct cable_end *found)
{
	enum match port = port_labels_match(planned->port, found->port, found->guid), node;

	if (planned->guid && found->guid && find(plan, node_hash(found, true)))
		return planned->guid == found->guid ? port : MATCH_NO;
	if (planned->is_switch != found->is_switch)
		return MATCH_NO;
	if (!planned->is_switch)
		return match_adapters(plan, planned, found);
	node = match_switches(planned, found);
	return MIN(node, port);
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

		end->cable = (uint32_t)plan->cables.count;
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
		rival = find_rival(plan, key, end, false);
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
