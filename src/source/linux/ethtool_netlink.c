#include "source/linux/ethtool_netlink.h"

#include <linux/genetlink.h>

/* These are linux/ethtool_netlink.h's, which the headers of older kernels lack. */
enum command { GET_LINK_STATE = 6, GET_FEC = 29, GET_MODULE_EEPROM = 31 };
enum { HEADER = 1, HEADER_INDEX = 1, HEADER_FLAGS = 3, FLAG_COMPACT = 1, FLAG_STATISTICS = 4 };
enum { LINK_STATE_REASON = 5 };
enum { FEC_STATISTICS = 5, FEC_STATISTIC_CORRECTED = 2, FEC_STATISTIC_UNCORRECTABLE };
enum { EEPROM_OFFSET = 2, EEPROM_LENGTH, EEPROM_PAGE, EEPROM_ADDRESS = 6, EEPROM_DATA };

/* The one attribute that is wanted of a reply. */
struct wanted {
	int type;
	uint8_t bytes[1024];
	int length; /* or -1 if the reply lacks it */
};

static int take_reply(const struct nlmsghdr *message, void *context)
{
	struct wanted *wanted = context;
	struct nlattr *found =
		nlmsg_valid_hdr(message, GENL_HDRLEN)
			? nlmsg_find_attr((struct nlmsghdr *)message, GENL_HDRLEN, wanted->type)
			: NULL;

	if (found) {
		wanted->length = MIN(nla_len(found), (int)sizeof(wanted->bytes));
		memcpy(wanted->bytes, nla_data(found), wanted->length);
	}
	return 0;
}

static int begin(struct netlink *link, int family, uint8_t command)
{
	struct genlmsghdr header = { command, 1 };
	int err = netlink_begin(link, family, false);

	if (!err && nlmsg_append(link->request, &header, sizeof(header), NLMSG_ALIGNTO))
		err = -ENOMEM;
	return err;
}

static int find_family(struct ethtool_netlink *ethtool)
{
	struct wanted id = { CTRL_ATTR_FAMILY_ID, .length = -1 };
	int err = begin(&ethtool->link, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);

	if (!err && nla_put_string(ethtool->link.request, CTRL_ATTR_FAMILY_NAME, "ethtool"))
		err = -ENOMEM;
	if (!err)
		err = netlink_exchange(&ethtool->link, take_reply, &id);
	if (!err && id.length == sizeof(ethtool->family))
		memcpy(&ethtool->family, id.bytes, sizeof(ethtool->family));
	return ethtool->family ? 0 : err && err != -ENOENT ? err : -EOPNOTSUPP;
}

static int begin_request(struct ethtool_netlink *ethtool, enum command command,
			 const struct netdev *netdev, uint32_t flags)
{
	int err = ethtool->family ? 0 : find_family(ethtool);
	struct nlattr *header;

	if (!err)
		err = begin(&ethtool->link, ethtool->family, command);
	if (err)
		return err;
	header = nla_nest_start(ethtool->link.request, HEADER | NLA_F_NESTED);
	if (!header || nla_put_u32(ethtool->link.request, HEADER_INDEX, (uint32_t)netdev->index) ||
	    nla_put_u32(ethtool->link.request, HEADER_FLAGS, flags) ||
	    nla_nest_end(ethtool->link.request, header))
		return -ENOMEM;
	return 0;
}

int ethtool_down_reason(struct ethtool_netlink *ethtool, const struct netdev *netdev,
			const char **reason)
{
	/* In the order of enum ethtool_link_ext_state. */
	static const char *const reasons[] = {
		"autonegotiation failed",
		"link training failed",
		"the two ends do not match, as in their FEC",
		"bad signal integrity",
		"no cable",
		"the cable is faulty or not supported",
		"the transceiver's EEPROM cannot be read",
		"calibration failed",
		"the transceiver draws too much power",
		"overheated",
		"the transceiver is not ready",
	};
	struct wanted state = { LINK_STATE_REASON, .length = -1 };
	int err = begin_request(ethtool, GET_LINK_STATE, netdev, 0);

	if (!err)
		err = netlink_exchange(&ethtool->link, take_reply, &state);
	*reason = !err && state.length == 1 && *state.bytes < ARRAY_SIZE(reasons)
			  ? reasons[*state.bytes]
			  : NULL;
	return err;
}

/* Each statistic is a list: the total, and then the lanes' parts. */
int ethtool_fec_blocks(struct ethtool_netlink *ethtool, const struct netdev *netdev,
		       uint64_t totals[FEC_BLOCK_KINDS])
{
	struct wanted nest = { FEC_STATISTICS, .length = -1 };
	int err = begin_request(ethtool, GET_FEC, netdev, FLAG_COMPACT | FLAG_STATISTICS);

	if (!err)
		err = netlink_exchange(&ethtool->link, take_reply, &nest);
	for (enum fec_blocks kind = 0; kind < FEC_BLOCK_KINDS; kind++) {
		struct nlattr *list = nla_find((void *)nest.bytes, MAX(nest.length, 0),
					       FEC_STATISTIC_CORRECTED + (int)kind);

		totals[kind] = UINT64_MAX;
		if (!err && list && nla_len(list) >= (int)sizeof(*totals))
			memcpy(&totals[kind], nla_data(list), sizeof(*totals));
	}
	return err;
}

int ethtool_read_optic(struct ethtool_netlink *ethtool, const struct netdev *netdev,
		       struct optic_place place, uint8_t *bytes, size_t length)
{
	struct wanted data = { EEPROM_DATA, .length = -1 };
	int err = begin_request(ethtool, GET_MODULE_EEPROM, netdev, 0);
	struct nl_msg *request = ethtool->link.request;

	if (err)
		return err;
	if (nla_put_u32(request, EEPROM_OFFSET, place.offset) ||
	    nla_put_u32(request, EEPROM_LENGTH, (uint32_t)length) ||
	    nla_put_u8(request, EEPROM_PAGE, place.page) ||
	    nla_put_u8(request, EEPROM_ADDRESS, place.address))
		return -ENOMEM;
	err = netlink_exchange(&ethtool->link, take_reply, &data);
	if (!err && data.length != (int)length)
		return -ENODATA;
	if (!err)
		memcpy(bytes, data.bytes, length);
	return err;
}
