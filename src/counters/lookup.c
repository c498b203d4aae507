#include "counters/counters.h"
#include "util/text.h"

#include <string.h>

static bool matches(const char *pattern, const char *name)
{
	uint64_t number;

	for (; *pattern && name; pattern++) {
		if (*pattern == '#')
			name = text_scan_u64(name, &number);
		else if (*pattern != *name++)
			return false;
	}
	return name && !*name;
}

const struct counter_def *counter_lookup(const char *name, enum origin origin, unsigned int traits)
{
	static const struct counter_def unknown = { 0 };
	/* In switchdev mode mlx5 prefixes the names that it otherwise has. */
	const char *bare = text_after(name, "vport_");

	if (bare)
		name = bare;
	/* A bond's other members have theirs under their own names. */
	if (origin == ORIGIN_ETHTOOL && strchr(name, '/'))
		name = strchr(name, '/') + 1;
	for (size_t i = 0; i < counter_table_size; i++) {
		const struct counter_def *def = &counter_table[i];

		if (!(def->origins & 1U << origin) || (def->when & ~traits))
			continue;
		for (const char *const *pattern = def->names; *pattern; pattern++)
			if ((**pattern == *name || **pattern == '#') && matches(*pattern, name))
				return def;
	}
	return &unknown;
}

const char *counter_name_of_figure(int figure, bool of_link)
{
	const struct counter_def *def = counter_table;

	while (def->origins != 1U << ORIGIN_GPU || def->figure != figure || def->of_link != of_link)
		def++;
	return *def->names;
}
