#include "source/linux/dcb.h"

#include <linux/rtnetlink.h>
#include <stdio.h>

#define DSCPS_A_PRIORITY 8

static void take_apps(struct nlattr *table, struct dcb_settings *settings)
{
	struct nlattr *entry;
	int left;

	settings->has_apps = true;
	nla_for_each_nested (entry, table, left) {
		struct dcb_app app;

		if (nla_type(entry) != DCB_ATTR_IEEE_APP || nla_len(entry) < (int)sizeof(app))
			continue;
		memcpy(&app, nla_data(entry), sizeof(app));
		if (app.selector == IEEE_8021QAZ_APP_SEL_DSCP && app.protocol < DSCP_COUNT &&
		    app.priority < IEEE_8021QAZ_MAX_TCS)
			settings->priorities_of[app.protocol] |= 1U << app.priority;
	}
}

int dcb_parse(const struct nlmsghdr *message, void *settings_out)
{
	static const struct nla_policy policy[DCB_ATTR_IEEE_MAX + 1] = {
		[DCB_ATTR_IEEE_ETS] = { .minlen = sizeof(struct ieee_ets) },
		[DCB_ATTR_IEEE_PFC] = { .minlen = sizeof(struct ieee_pfc) },
	};
	struct nlattr *all = nlmsg_valid_hdr(message, sizeof(struct dcbmsg))
				     ? nlmsg_find_attr((struct nlmsghdr *)message,
						       sizeof(struct dcbmsg), DCB_ATTR_IEEE)
				     : NULL;
	struct dcb_settings *settings = settings_out;
	struct nlattr *of[DCB_ATTR_IEEE_MAX + 1];

	*settings = (struct dcb_settings){ .has_pfc = false };
	if (!all || nla_parse_nested(of, DCB_ATTR_IEEE_MAX, all, policy))
		return -EBADMSG;
	settings->has_pfc =
		nla_memcpy(&settings->pfc, of[DCB_ATTR_IEEE_PFC], sizeof(settings->pfc));
	settings->has_ets =
		nla_memcpy(&settings->ets, of[DCB_ATTR_IEEE_ETS], sizeof(settings->ets));
	if (of[DCB_ATTR_IEEE_APP_TABLE])
		take_apps(of[DCB_ATTR_IEEE_APP_TABLE], settings);
	return 0;
}

int dcb_read(struct netlink *route, const struct netdev *netdev, struct dcb_settings *settings)
{
	struct dcbmsg request = { .dcb_family = AF_UNSPEC, .cmd = DCB_CMD_IEEE_GET };
	int err = netlink_begin(route, RTM_GETDCB, false);

	if (err)
		return err;
	if (nlmsg_append(route->request, &request, sizeof(request), NLMSG_ALIGNTO) ||
	    nla_put_string(route->request, DCB_ATTR_IFNAME, netdev->name))
		return -ENOMEM;
	return netlink_exchange(route, dcb_parse, settings);
}

struct number_text dcb_priorities(unsigned int bits)
{
	struct number_text list = { "off" };
	int length = 0;

	for (int priority = 0; priority < IEEE_8021QAZ_MAX_TCS; priority++)
		if (bits >> priority & 1)
			length += snprintf(list.text + length, sizeof(list.text) - length, "%s%d",
					   length ? "," : "", priority);
	return list;
}

void dcb_put_pfc(const struct dcb_settings *settings, struct buffer *out)
{
	if (settings->has_pfc)
		buffer_text(out, dcb_priorities(settings->pfc.pfc_en).text);
}

static int count_listed(const struct dcb_settings *settings)
{
	int count = 0;

	array_each (priorities, settings->priorities_of)
		count += *priorities != 0;
	return count;
}

/* mlx5, bnxt_en and ice list DSCPs only while they trust them. */
void dcb_put_trust(const struct dcb_settings *settings, struct buffer *out)
{
	if (settings->has_apps && settings->has_pfc)
		buffer_text(out, count_listed(settings) ? "dscp" : "pcp");
}

void dcb_put_dscp_map(const struct dcb_settings *settings, struct buffer *out)
{
	bool is_whole = count_listed(settings) == DSCP_COUNT;
	const char *separator = is_whole ? "," : "";

	buffer_text(out, is_whole ? "default" : "");
	for (int dscp = 0; dscp < DSCP_COUNT; dscp++) {
		for (int priority = 0; priority < IEEE_8021QAZ_MAX_TCS; priority++) {
			if (!(settings->priorities_of[dscp] >> priority & 1) ||
			    (is_whole &&
			     settings->priorities_of[dscp] == 1 << dscp / DSCPS_A_PRIORITY))
				continue;
			buffer_printf(out, "%s%d:%d", separator, dscp, priority);
			separator = ",";
		}
	}
}

void dcb_put_ets(const struct dcb_settings *settings, struct buffer *out)
{
	const struct ieee_ets *ets = &settings->ets;
	int last = 0;

	if (!settings->has_ets)
		return;
	array_each (class, ets->prio_tc) {
		buffer_printf(out, "%x", MIN(*class, 15));
		last = MAX(last, MIN(*class, IEEE_8021QAZ_MAX_TCS - 1));
	}
	for (int class = 0; class <= last; class ++) {
		buffer_text(out, class ? "," : "/");
		if (ets->tc_tsa[class] == IEEE_8021QAZ_TSA_ETS)
			buffer_printf(out, "%u", ets->tc_tx_bw[class]);
		else
			buffer_text(out, ets->tc_tsa[class] == IEEE_8021QAZ_TSA_STRICT ? "s" : "v");
	}
}
