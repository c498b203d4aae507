#include "source/linux/nldev_resources.h"
#include "util/text.h"

static const struct {
	int command, table;
} dumps[] = {
	[RESOURCE_QP] = { RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_QP },
	[RESOURCE_MR] = { RDMA_NLDEV_CMD_RES_MR_GET, RDMA_NLDEV_ATTR_RES_MR },
	[RESOURCE_PD] = { RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_ATTR_RES_PD },
	[RESOURCE_CONTEXT] = { NLDEV_CMD_RES_CTX_GET, NLDEV_ATTR_RES_CTX },
	[RESOURCE_CM_ID] = { RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_ATTR_RES_CM_ID },
};

static void parse_peer(const struct nlattr *attr, struct resource *resource)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address;

	if (!attr || (size_t)nla_len(attr) < sizeof(address))
		return;
	memcpy(&address, nla_data(attr), sizeof(address));
	if (address.v4.sin_family == AF_INET) {
		inet_ntop(AF_INET, &address.v4.sin_addr, resource->peer_address, INET6_ADDRSTRLEN);
		resource->peer_port = ntohs(address.v4.sin_port);
	} else if (address.v6.sin6_family == AF_INET6) {
		inet_ntop(AF_INET6, &address.v6.sin6_addr, resource->peer_address,
			  INET6_ADDRSTRLEN);
		resource->peer_port = ntohs(address.v6.sin6_port);
	}
}

static struct resource parse_entry(const struct attrs *attrs)
{
	struct resource resource = {
		.thread = attrs_number(attrs, RDMA_NLDEV_ATTR_RES_PID),
		.port = attrs_number(attrs, RDMA_NLDEV_ATTR_PORT_INDEX),
		.qpn = attrs_number(attrs, RDMA_NLDEV_ATTR_RES_LQPN),
		.peer_qpn = attrs_number(attrs, RDMA_NLDEV_ATTR_RES_RQPN),
		.pd = attrs_number(attrs, RDMA_NLDEV_ATTR_RES_PDN),
		.context = attrs_number(attrs, RDMA_NLDEV_ATTR_RES_CTXN),
		.bytes = attrs_number(attrs, RDMA_NLDEV_ATTR_RES_MRLEN),
		.type = attrs_number(attrs, RDMA_NLDEV_ATTR_RES_TYPE),
		.state = attrs_number(attrs, RDMA_NLDEV_ATTR_RES_STATE),
		.psn = { attrs_number(attrs, RDMA_NLDEV_ATTR_RES_SQ_PSN),
			 attrs_number(attrs, RDMA_NLDEV_ATTR_RES_RQ_PSN) },
	};

	/* Older kernels give 0 for an owner that cannot be seen. */
	if (!resource.thread)
		resource.thread = -1;
	text_copy(resource.module, sizeof(resource.module),
		  attrs_text(attrs, RDMA_NLDEV_ATTR_RES_KERN_NAME));
	parse_peer(attrs->of[RDMA_NLDEV_ATTR_RES_DST_ADDR], &resource);
	return resource;
}

int resources_parse(const struct nlmsghdr *message, void *context)
{
	const struct resource_sink *sink = context;
	struct attrs attrs, fields;
	struct nlattr *entry;
	int left;

	if (!attrs_of_message(&attrs, message))
		return -EBADMSG;
	if (!attrs.of[dumps[sink->kind].table])
		return 0;
	nla_for_each_nested (entry, attrs.of[dumps[sink->kind].table], left) {
		struct resource resource;
		int err;

		if (nla_type(entry) == RDMA_NLDEV_ATTR_PAD || !attrs_of_nest(&fields, entry))
			continue;
		resource = parse_entry(&fields);
		err = sink->take(&resource, sink->context);
		if (err)
			return err;
	}
	return 0;
}

/* Without this, EFA's SRD and mlx5's DCI QPs are left out. Older kernels ignore it. */
static int begin(struct netlink *link, int command, bool dump, int64_t index, int64_t port)
{
	int err = nldev_begin(link, command, dump, index, port);

	if (!err)
		nla_put_u8(link->request, NLDEV_ATTR_DRIVER_DETAILS, 1);
	return err;
}

int resources_begin_dump(struct netlink *link, int64_t index, enum resource_kind kind)
{
	return begin(link, dumps[kind].command, true, index, NO_INDEX);
}

int resources_dump(struct netlink *link, int64_t index, struct resource_sink sink)
{
	int err = resources_begin_dump(link, index, sink.kind);

	return err ? err : netlink_exchange(link, resources_parse, &sink);
}

int resources_parse_one(const struct nlmsghdr *message, void *qp)
{
	struct attrs attrs;

	if (!attrs_of_message(&attrs, message))
		return -EBADMSG;
	*(struct resource *)qp = parse_entry(&attrs);
	return 0;
}

int resources_get_qp(struct netlink *link, int64_t index, uint32_t port, uint32_t qpn,
		     struct resource *qp)
{
	int err = nldev_begin(link, RDMA_NLDEV_CMD_RES_QP_GET, false, index, port);

	if (err)
		return err;
	nla_put_u32(link->request, RDMA_NLDEV_ATTR_RES_LQPN, qpn);
	return netlink_exchange(link, resources_parse_one, qp);
}

int resources_parse_qp_count(const struct nlmsghdr *message, void *count)
{
	struct attrs attrs, fields;
	struct nlattr *entry;
	int left;

	if (!attrs_of_message(&attrs, message) || !attrs.of[RDMA_NLDEV_ATTR_RES_SUMMARY])
		return -EBADMSG;
	nla_for_each_nested (entry, attrs.of[RDMA_NLDEV_ATTR_RES_SUMMARY], left)
		if (attrs_of_nest(&fields, entry) &&
		    !strcmp(attrs_text(&fields, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME), "qp"))
			*(int64_t *)count =
				attrs_number(&fields, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR);
	return *(int64_t *)count < 0 ? -EBADMSG : 0;
}

int64_t resources_count_qps(struct netlink *link, int64_t index)
{
	int64_t count = -1;
	int err = begin(link, RDMA_NLDEV_CMD_RES_GET, false, index, NO_INDEX);

	if (!err)
		err = netlink_exchange(link, resources_parse_qp_count, &count);
	return err ? err : count;
}
