/* A netdev's QoS settings, through DCB netlink. One read is about 30 firmware commands, under rtnl.
 */
#pragma once

#include "source/linux/netdev.h"
#include "util/buffer.h"

#include <linux/dcbnl.h>

#define DSCP_COUNT 64

struct dcb_settings {
	bool has_pfc, has_ets, has_apps;
	struct ieee_pfc pfc;
	struct ieee_ets ets;
	uint8_t priorities_of[DSCP_COUNT]; /* a bit for each; 0 for a DSCP that is not listed */
};

/* Returns 0; -EOPNOTSUPP if the driver has no DCB; or another -errno. */
int dcb_read(struct netlink *route, const struct netdev *netdev, struct dcb_settings *settings);
int dcb_parse(const struct nlmsghdr *message, void *settings_out);

/* A set of priorities, as "3,4" or "off". */
struct number_text dcb_priorities(unsigned int bits);

/* These append a setting as the fact of that name has it, or nothing if it is unknown. */
void dcb_put_pfc(const struct dcb_settings *settings, struct buffer *out);
void dcb_put_trust(const struct dcb_settings *settings, struct buffer *out);
void dcb_put_dscp_map(const struct dcb_settings *settings, struct buffer *out);
void dcb_put_ets(const struct dcb_settings *settings, struct buffer *out);
