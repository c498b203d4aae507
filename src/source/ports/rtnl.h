/*
 * The calls that hold the kernel's rtnl lock: ethtool, and the port query of most Ethernet
 * drivers. One that sticks in an adapter's firmware stops all network configuration on the host,
 * and every other such call with it. So they have one reader to themselves, and are made only to
 * a device that has just answered promptly. The capture thread calls all of this.
 */
#pragma once

#include "source/ports/device.h"

/* While the device's own task is idle: trade news with it, and add the calls that are due. */
int rtnl_offer(struct pool *pool, struct device *device, const struct pass *pass);

/* Start what was added, and give it a small part of the interval unless the reader is held up. */
void rtnl_run(struct pool *pool, const struct pass *pass);

/* Take in finished calls: port->shown gains the statistics, and port->late the readings. */
int rtnl_collect(struct device *device, const struct pass *pass);

/* If the port is this device's, its optic is read again with the next calls. */
void rtnl_recheck(struct device *device, const struct entity *port);

/* Where the device's calls are. */
enum rtnl_wait { RTNL_IDLE, RTNL_IN_DRIVER, RTNL_AT_LOCK };
enum rtnl_wait rtnl_waiting(const struct device *device);

void rtnl_drop(struct pool *pool, struct device *device);
