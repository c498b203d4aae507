/* Which ports to watch, by the items of -d and -x; and which hosts of a recording. */
#pragma once

#include "util/vec.h"

struct filter_item {
	char *text;	  /* as it was typed */
	strings patterns; /* globs for a device or a netdev: one for each number of a range */
	int64_t port;	  /* or -1 for all */
	bool is_literal;  /* no pattern is a glob, and they are sorted */
	bool exclude;
	bool matched;
};

struct filter {
	VEC(struct filter_item) items;
	strings hosts; /* empty for all; filter_copy leaves them out */
};

/* Add a comma-separated list. Returns 0, -EINVAL or -ENOMEM. */
int filter_add(struct filter *filter, const char *list, bool exclude, struct error *error);
int filter_copy(struct filter *to, const struct filter *from);
void filter_free(struct filter *filter);

/* True if a host of this name is meant by an item, which may lack the name's domain. */
bool filter_names_host(const struct filter *filter, const char *item, const char *name);
bool filter_admits_host(const struct filter *filter, const char *name);

/* Whether to watch this port, whose netdevs may be NULL. Notes the items that matched. */
bool filter_admits(struct filter *filter, const char *device, uint32_t port,
		   const strings *netdevs);

/*
 * After every port has been offered: 0, or -ENODEV if an item of -d matched nothing or no port
 * was admitted. existing lists the devices that there are.
 */
int filter_check(const struct filter *filter, size_t admitted, const strings *existing,
		 struct error *error);
