/*
 * In a rail-optimised fabric each leaf serves one rail of many hosts. If 15 hosts have mlx5_4 on
 * leaf04, one host has mlx5_3 there, and the others have mlx5_3 on a leaf without mlx5_4, then that
 * one cable is wrong. Where a host's rails share a switch, or are cabled freely, there is no such
 * pattern, and nothing is found.
 *
 * The kernel numbers devices as it finds them, so a missing adapter shifts the later names. A port
 * must therefore break the pattern both by its name and by its PCI address.
 */
#include "health/switch_census.h"
#include "util/text.h"

#define LEAST_HOSTS 3	   /* on one switch, for a rail to belong there */
#define ODD_BELOW_ONE_IN 4 /* of the hosts that the switch's main rail has */

/* The share of the ports that are where they belong: of all, and of those on one switch. */
#define PATTERN_SHARE 0.85
#define SWITCH_SHARE 0.7

typedef const struct rail_on_switch *entry;

static struct rail_on_switch entry_of(const struct entity *port, bool by_address)
{
	const char *address = by_address ? port->text[PORT_PCI_ADDRESS] : NULL;
	struct rail_on_switch own = {
		text_hash(TEXT_HASH_START, port_neighbor_key(port)),
		text_hash(TEXT_HASH_START + port->number,
			  address ? address : port->text[PORT_DEVICE]),
		1,
	};

	text_copy(own.rail, sizeof(own.rail), port_rail_name(port));
	return own;
}

void switch_census_clear(struct switch_census *census)
{
	array_each (count, census->by)
		count->items.count = 0;
}

void switch_census_free(struct switch_census *census)
{
	array_each (count, census->by)
		vec_free(&count->items);
}

int switch_census_add(struct switch_census *census, const struct sample *sample)
{
	vec_each (port, &sample->ports)
		for (int by_address = 0; by_address < 2; by_address++)
			if (port->role == PORT_ROLE_RAIL && port_neighbor_key(port->entity) &&
			    vec_push(&census->by[by_address].items,
				     entry_of(port->entity, by_address)))
				return -ENOMEM;
	return 0;
}

static int by_switch_and_rail(const void *left, const void *right)
{
	entry a = left, b = right;

	return a->switch_key != b->switch_key ? COMPARE(a->switch_key, b->switch_key)
					      : COMPARE(a->rail_key, b->rail_key);
}

static entry find(const struct rail_count *count, uint64_t switch_key, uint64_t rail_key)
{
	struct rail_on_switch key = { switch_key, rail_key };

	return bsearch(&key, count->items.items, count->items.count, sizeof(key),
		       by_switch_and_rail);
}

static bool is_share(size_t part, size_t all, double share)
{
	return all && (double)part >= share * (double)all;
}

static bool is_rare_beside(entry rare, entry common)
{
	return common->hosts >= LEAST_HOSTS &&
	       (!rare || ODD_BELOW_ONE_IN * rare->hosts <= common->hosts + 1);
}

struct switch_use {
	entry main;   /* the rail with the most hosts there */
	size_t rails; /* that belong there, having nearly as many */
	size_t ports, ports_in_place;
};

static struct switch_use use_of(const struct rail_count *count, entry own)
{
	entry first = own, end = own, last = count->items.items + count->items.count;
	struct switch_use use = { own };

	while (first > count->items.items && first[-1].switch_key == own->switch_key)
		first--;
	while (end < last && end->switch_key == own->switch_key)
		end++;
	for (entry at = first; at < end; at++)
		use.main = at->hosts > use.main->hosts ? at : use.main;
	for (entry at = first; at < end; at++) {
		bool belongs = at->hosts >= LEAST_HOSTS &&
			       is_share(at->hosts, use.main->hosts, SWITCH_SHARE);

		use.rails += belongs;
		use.ports += at->hosts;
		use.ports_in_place += belongs ? at->hosts : 0;
	}
	return use;
}

void switch_census_sum_up(struct switch_census *census)
{
	array_each (count, census->by) {
		size_t all = count->items.count, kept = 0, in_place = 0;

		vec_sort(&count->items, by_switch_and_rail);
		vec_each (item, &count->items) {
			if (kept && !by_switch_and_rail(item, &count->items.items[kept - 1]))
				count->items.items[kept - 1].hosts++;
			else
				count->items.items[kept++] = *item;
		}
		count->items.count = kept;
		vec_each (item, &count->items)
			if (item == count->items.items || item[-1].switch_key != item->switch_key)
				in_place += use_of(count, item).ports_in_place;
		count->has_pattern = is_share(in_place, all, PATTERN_SHARE);
	}
}

static entry other_rail(const struct rail_count *count, struct rail_on_switch key,
			size_t host_rails)
{
	entry own = count->has_pattern ? find(count, key.switch_key, key.rail_key) : NULL;
	struct switch_use use;

	if (!own)
		return NULL;
	use = use_of(count, own);
	if (!is_rare_beside(own, use.main) || 2 * use.rails > host_rails ||
	    !is_share(use.ports_in_place, use.ports, SWITCH_SHARE))
		return NULL;
	vec_each (home, &count->items)
		if (home->rail_key == own->rail_key &&
		    is_rare_beside(find(count, home->switch_key, use.main->rail_key), home))
			return use.main;
	return NULL;
}

const struct rail_on_switch *switch_census_other_rail(const struct switch_census *census,
						      const struct entity *port, size_t host_rails)
{
	if (!port_neighbor_key(port) ||
	    !other_rail(&census->by[1], entry_of(port, true), host_rails))
		return NULL;
	return other_rail(&census->by[0], entry_of(port, false), host_rails);
}
