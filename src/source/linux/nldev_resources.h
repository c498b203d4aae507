/* NETLINK_RDMA's objects: queue pairs, and the others that tell who owns them. */
#pragma once

#include "source/linux/nldev.h"

#include <arpa/inet.h>

enum resource_kind { RESOURCE_QP, RESOURCE_MR, RESOURCE_PD, RESOURCE_CONTEXT, RESOURCE_CM_ID };

/* Whatever an entry of any kind has. A number that it lacks is -1, and a text "". */
struct resource {
	int64_t thread; /* that made it, while it lives and is in our pid namespace */
	int64_t port, qpn, peer_qpn, pd, context, bytes, type, state;
	int64_t psn[2];	 /* send, receive */
	char module[32]; /* for a kernel user */
	char peer_address[INET6_ADDRSTRLEN];
	uint16_t peer_port; /* of that address, or 0 */
};

/* Returns 0, or a -errno that ends the dump. */
typedef int resource_fn(const struct resource *resource, void *context);

struct resource_sink {
	enum resource_kind kind;
	resource_fn *take;
	void *context;
};

/* A netlink_reply_fn whose context is a struct resource_sink. */
int resources_parse(const struct nlmsghdr *message, void *sink);

/* Start a dump's request. Each QP in it costs a firmware command; the other kinds cost none. */
int resources_begin_dump(struct netlink *link, int64_t index, enum resource_kind kind);
int resources_dump(struct netlink *link, int64_t index, struct resource_sink sink);

/* Read one QP. -ENOENT means that it is gone. */
int resources_get_qp(struct netlink *link, int64_t index, uint32_t port, uint32_t qpn,
		     struct resource *qp);

/* How many QPs the device has, without a firmware command; or -errno. */
int64_t resources_count_qps(struct netlink *link, int64_t index);

/* The parsers behind those two. They fill a struct resource, and an int64_t that starts at -1. */
int resources_parse_one(const struct nlmsghdr *message, void *qp);
int resources_parse_qp_count(const struct nlmsghdr *message, void *count);
