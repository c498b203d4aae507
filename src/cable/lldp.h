/* The neighbours on Ethernet, as lldpd has heard them. */
#pragma once

#include "fabric/node_names.h"

#include <net/if.h>

struct lldp_neighbor {
	char netdev[IF_NAMESIZE];
	struct node_name name, port, id;
	bool is_switch; /* it says that it bridges or routes */
};

typedef VEC(struct lldp_neighbor) lldp_neighbors;

/* Append those in the output of lldpcli -f json0 show neighbors. Returns 0 or -EINVAL. */
int lldp_parse(const char *text, size_t length, lldp_neighbors *list);

/* Replace the list, within a few seconds. Returns NULL, or a sentence on why it cannot be read. */
const char *lldp_read(lldp_neighbors *list);

/* NULL if there is none, or if several could be the switch. netdev may be NULL. */
const struct lldp_neighbor *lldp_find(const lldp_neighbors *list, const char *netdev);
